// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "elf/debug.h"
#include "elf/worker.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define MAX_ID_BYTES 64
#define MAX_CRC_SIZE (4ULL << 30)

struct build_id {
	char hex[2 * MAX_ID_BYTES + 1]; /* or "" */
};

static struct build_id build_id_of(const struct elf_file *file)
{
	Elf_Data *data = elf_section_data(elf_file_section(file, ".note.gnu.build-id"));
	struct build_id id = { "" };
	size_t name_at, id_at;
	GElf_Nhdr note;

	if (data && gelf_getnote(data, 0, &note, &name_at, &id_at) &&
	    note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= MAX_ID_BYTES)
		for (size_t i = 0; i < note.n_descsz; i++)
			sprintf(id.hex + 2 * i, "%02x", ((const u8 *)data->d_buf)[id_at + i]);
	return id;
}

static bool has_crc(const struct elf_file *file, u32 wanted)
{
	uLong crc = 0;
	u8 block[1 << 16];
	ssize_t len;

	if (file->size > MAX_CRC_SIZE)
		return false;
	for (u64 at = 0; at < file->size; at += len) {
		len = pread(file->fd, block, sizeof(block), (off_t)at);
		if (len <= 0)
			return false;
		crc = crc32(crc, block, len);
	}
	return crc == wanted;
}

static bool try_path(struct elf_file *file, const struct fs_root *root, const char *path, u32 crc)
{
	struct build_id id = build_id_of(file), other;
	struct elf_file *debug;

	if (elf_file_open(root, path, &debug))
		return false;
	other = build_id_of(debug);
	if (elf_file_section_of_type(debug, SHT_SYMTAB) &&
	    (*id.hex && *other.hex ? !strcmp(id.hex, other.hex) : has_crc(debug, crc)))
		file->debug = debug;
	else
		elf_file_close(debug);
	return file->debug;
}

/* The target chooses only hex digits of this path, so the tool's own root is safe to try too. */
static bool find_by_id(struct elf_file *file)
{
	static const struct fs_root own = { .fd = -1 };
	struct build_id id = build_id_of(file);
	char path[PATH_MAX];

	if (!*id.hex)
		return false;
	snprintf(path, sizeof(path), DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id.hex, id.hex + 2);
	return try_path(file, file->root, path, 0) ||
	       (file->root->fd >= 0 && try_path(file, &own, path, 0));
}

struct debug_link {
	char name[NAME_MAX + 1];
	GElf_Word crc;
};

/* This runs in the worker. */
static void read_link(const void *input, void *result)
{
	const struct elf_file *file = input;
	struct debug_link *link = result;
	const char *name = dwelf_elf_gnu_debuglink(file->elf, &link->crc);

	snprintf(link->name, sizeof(link->name), "%s", name ?: "");
}

static void try_link(struct elf_file *file, const struct debug_link *link)
{
	static const char *const places[][2] = { { "", "" },
						 { "", "/.debug" },
						 { DEBUG_FOLDER, "" } };
	char folder[PATH_MAX], path[PATH_MAX];

	if (link->name[NAME_MAX] || strchr(link->name, '/'))
		return;
	fs_root_path_of(file->root, file->fd, folder);
	*(strrchr(folder, '/') ?: folder) = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (snprintf(path, sizeof(path), "%s%s%s/%s", places[i][0], folder, places[i][1],
			     link->name) < PATH_MAX &&
		    try_path(file, file->root, path, link->crc))
			return;
}

static void find_by_link(struct elf_file *file)
{
	void *link;

	/* The worker cannot read the file, so this has libelf load the section for it. */
	if (!elf_section_data(elf_file_section(file, ".gnu_debuglink")) ||
	    worker_run(file->name, read_link, file, sizeof(struct debug_link), &link))
		return;
	try_link(file, link);
	munmap(link, sizeof(struct debug_link));
}

struct elf_file *elf_debug_file(struct elf_file *file)
{
	if (!file->debug_sought && !find_by_id(file))
		find_by_link(file);
	file->debug_sought = true;
	return file->debug;
}
