// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "luajit/debugger/exports.h"

/* The start of a file, which holds its headers and build ID, and which cores keep. */
#define IDENTITY_SIZE 1024

struct exports {
	struct Dwfl *dwfl; /* It owns the modules, and frees one that is reported twice. */
};

struct lookup {
	const char *name;
	u64 address;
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

/* Gives the first and the last of the segments that have bytes in the file. */
static bool read_segments(int fd, GElf_Phdr *first, GElf_Phdr *last)
{
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	bool found = false;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !segment.p_filesz)
			continue;
		if (!found)
			*first = segment;
		*last = segment;
		found = true;
	}
	elf_end(elf);
	return found;
}

/*
 * A file's start is also mapped for each later segment that begins in its first page, and by
 * programs that read it as data. Only where it was loaded does its last segment follow in place.
 */
static bool is_loaded_at(const struct target *target, const struct target_file *file, int fd)
{
	const struct target_file *tail;
	GElf_Phdr first, last;
	u64 address;

	if (!read_segments(fd, &first, &last))
		return false;
	address = file->start - (first.p_vaddr - first.p_offset) + last.p_vaddr + last.p_filesz - 1;
	tail = target_file(target, address);
	return tail && !strcmp(tail->path, file->path) &&
	       tail->offset + (address - tail->start) == last.p_offset + last.p_filesz - 1 &&
	       (tail != file || last.p_flags == first.p_flags);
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

		if (fd >= 0 && (!is_loaded_at(target, file, fd) ||
				!dwfl_report_elf(exports->dwfl, basename(file->path), file->path,
						 fd, file->start, false)))
			close(fd);
	}
	dwfl_report_end(exports->dwfl, NULL, NULL);
	return exports;
}

void exports_destroy(struct exports *exports)
{
	if (!exports)
		return;
	dwfl_end(exports->dwfl);
	free(exports);
}

static int look_in_module(Dwfl_Module *module, void **user, const char *file, Dwarf_Addr start,
			  void *data)
{
	int count = dwfl_module_getsymtab(module);
	struct lookup *lookup = data;

	for (int i = 1; i < count; i++) {
		GElf_Word section;
		GElf_Addr address;
		GElf_Sym symbol;
		const char *name =
			dwfl_module_getsym_info(module, i, &symbol, &address, &section, NULL, NULL);

		if (name && section != SHN_UNDEF && !strcmp(name, lookup->name)) {
			lookup->address = address;
			return DWARF_CB_ABORT;
		}
	}
	return DWARF_CB_OK;
}

u64 exports_find(struct exports *exports, const char *name)
{
	struct lookup lookup = { .name = name };

	dwfl_getmodules(exports->dwfl, look_in_module, &lookup, 0);
	return lookup.address;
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
