// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lua/exports.h"
#include "util/array.h"

/* The start of a file, which holds its headers and build ID, and which cores keep. */
#define IDENTITY_SIZE 1024

struct exports {
	struct Dwfl *dwfl;
	struct Dwfl_Module **modules;
	size_t count;
};

/* This finder looks only at local files, where the standard one may ask a server. */
static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_build_id_find_debuginfo };

int target_open_file(const struct target *target, const char *path)
{
	char whole[PATH_MAX + sizeof(target->root)];
	struct stat status;

	snprintf(whole, sizeof(whole), "%s%s", target->root, path);
	if (stat(whole, &status) || !S_ISREG(status.st_mode))
		return -1;
	return open(whole, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static int open_mapped(struct target *target, const struct target_file *file)
{
	const u8 *mapped = target_at(target, file->start, IDENTITY_SIZE);
	char path[96], start[IDENTITY_SIZE];
	int fd;

	if (target->pid && !mapped)
		return -1;
	if (mapped && memcmp(mapped, ELFMAG, SELFMAG) != 0)
		return -1;
	fd = target_open_file(target, file->path);
	if (fd < 0 && target->pid) {
		/* A package upgrade deletes the files of a running server. */
		snprintf(path, sizeof(path), "/proc/%d/map_files/%llx-%llx", target->pid,
			 file->start, file->end);
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	}
	if (fd >= 0 && mapped &&
	    (pread(fd, start, sizeof(start), 0) != sizeof(start) ||
	     memcmp(start, mapped, sizeof(start)) != 0)) {
		close(fd);
		return -1;
	}
	return fd;
}

struct exports *exports_create(struct target *target)
{
	struct exports *exports = calloc(1, sizeof(*exports));

	if (exports)
		exports->dwfl = dwfl_begin(&callbacks);
	if (!exports || !exports->dwfl) {
		free(exports);
		return NULL;
	}
	for (size_t i = 0; i < target->file_count; i++) {
		const struct target_file *file = &target->files[i];
		int fd = file->offset ? -1 : open_mapped(target, file);
		Dwfl_Module *module;

		if (fd < 0)
			continue;
		module = dwfl_report_elf(exports->dwfl, basename(file->path), file->path, fd,
					 file->start, false);
		if (!module)
			close(fd);
		else
			array_add(&exports->modules, &exports->count, &module, sizeof(void *));
	}
	dwfl_report_end(exports->dwfl, NULL, NULL);
	return exports;
}

void exports_destroy(struct exports *exports)
{
	if (!exports)
		return;
	dwfl_end(exports->dwfl);
	free(exports->modules);
	free(exports);
}

u64 exports_find(struct exports *exports, const char *name)
{
	for (size_t i = 0; i < exports->count; i++) {
		int count = dwfl_module_getsymtab(exports->modules[i]);

		for (int j = 1; j < count; j++) {
			GElf_Word section;
			GElf_Addr address;
			GElf_Sym symbol;
			const char *found = dwfl_module_getsym_info(exports->modules[i], j, &symbol,
								    &address, &section, NULL, NULL);

			if (found && section != SHN_UNDEF && !strcmp(found, name))
				return address;
		}
	}
	return 0;
}

const char *exports_name(struct exports *exports, u64 address)
{
	Dwfl_Module *module = dwfl_addrmodule(exports->dwfl, address);
	const char *name;
	GElf_Off offset;
	GElf_Sym symbol;

	if (!module)
		return NULL;
	name = dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);
	return name && *name && !offset ? name : NULL;
}

void exports_place(struct exports *exports, u64 address, char *text, size_t size)
{
	Dwfl_Module *module = dwfl_addrmodule(exports->dwfl, address);
	Dwarf_Addr start = 0, end = 0;
	const char *file = dwfl_module_info(module, NULL, &start, &end, NULL, NULL, NULL, NULL);

	if (file && address < end)
		snprintf(text, size, "%s+0x%llx", file, address - start);
	else
		snprintf(text, size, "0x%llx", address);
}
