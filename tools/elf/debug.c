// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "elf/cursor.h"
#include "elf/debug.h"
#include "elf/worker.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define MAX_ID_BYTES 64
#define MAX_CRC_SIZE (4ULL << 30)

struct build_id {
	char hex[2 * MAX_ID_BYTES + 1]; /* or "" */
};

static const struct fs_root own_root = { .fd = -1 };

static struct build_id build_id_from(const u8 *bytes, size_t size)
{
	struct build_id id = { "" };

	for (size_t i = 0; size <= MAX_ID_BYTES && i < size; i++)
		sprintf(id.hex + 2 * i, "%02x", bytes[i]);
	return id;
}

static struct build_id build_id_of(const struct elf_file *file)
{
	Elf_Data *data = elf_section_data(elf_file_section(file, ".note.gnu.build-id"));
	size_t name_at, id_at;
	GElf_Nhdr note;

	if (data && gelf_getnote(data, 0, &note, &name_at, &id_at) &&
	    note.n_type == NT_GNU_BUILD_ID)
		return build_id_from((const u8 *)data->d_buf + id_at, note.n_descsz);
	return build_id_from(NULL, 0);
}

/*
 * DWARF 5 has this section both in a supplementary file and in those that use it. Gives the
 * checksum that they share, which serves as a build ID. @path may be NULL.
 */
static struct cursor read_supplement(const Elf_Data *data, const char **path)
{
	/* A version and a flag come first. */
	const size_t path_at = 3;
	const char *text = elf_string_at(data, path_at);
	struct cursor cursor = { .bad = true };

	if (text)
		cursor = cursor_at(data->d_buf, data->d_size, path_at + strlen(text) + 1);
	if (path)
		*path = text;
	return take_part(&cursor, take_leb(&cursor));
}

static struct build_id supplement_id_of(const struct elf_file *file)
{
	struct cursor id =
		read_supplement(elf_section_data(elf_file_section(file, ".debug_sup")), NULL);

	return build_id_from(id.at, id.end - id.at);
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

struct elf_file *elf_debug_open(const struct fs_root *root, const char *path)
{
	int fd = fs_root_open_regular(root, path);
	struct elf_file *file;

	return fd < 0 || elf_file_adopt_data(root, fd, path, &file) ? NULL : file;
}

struct search {
	struct elf_file *file;
	struct build_id id;
	bool is_shared; /* dwz's file is sought, which has no symbols */
	u32 crc;
	struct elf_file *found;
};

static bool try_path(struct search *search, const struct fs_root *root, const char *path)
{
	struct elf_file *debug = elf_debug_open(root, path);
	struct build_id other;
	bool fits;

	if (!debug)
		return false;
	other = build_id_of(debug);
	if (search->is_shared && !*other.hex)
		other = supplement_id_of(debug);
	fits = search->is_shared || elf_file_section_of_type(debug, SHT_SYMTAB);
	if (search->is_shared || (*search->id.hex && *other.hex))
		fits = fits && !strcmp(search->id.hex, other.hex);
	else
		fits = fits && has_crc(debug, search->crc);
	if (fits)
		search->found = debug;
	else
		elf_file_close(debug);
	return fits;
}

/* The target chooses only hex digits of this path, so the tool's own root is safe to try too. */
static bool find_by_id(struct search *search)
{
	const struct fs_root *root = search->file->root;
	const char *hex = search->id.hex;
	char path[PATH_MAX];

	if (!*hex)
		return false;
	snprintf(path, sizeof(path), DEBUG_FOLDER "/.build-id/%.2s/%s.debug", hex, hex + 2);
	return try_path(search, root, path) || (root->fd >= 0 && try_path(search, &own_root, path));
}

static void find_by_download(struct search *search)
{
	struct elf_file *file = search->file;
	const struct download *download = download_ask(search->id.hex, file->downloads);

	if (download && !download_has_ended(download))
		file->awaited = download;
	/* The paths that a server's file holds must not lead into the tool's root. */
	else if (download_path(download) && try_path(search, &own_root, download_path(download)))
		search->found->root = file->root;
}

void elf_debug_folder_of(const struct fs_root *root, int fd, char *folder)
{
	fs_root_path_of(root, fd, folder);
	*(strrchr(folder, '/') ?: folder) = '\0';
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

static void try_link(struct search *search, const struct debug_link *link)
{
	static const char *const places[][2] = { { "", "" },
						 { "", "/.debug" },
						 { DEBUG_FOLDER, "" } };
	const struct elf_file *file = search->file;
	char folder[PATH_MAX], path[PATH_MAX];

	if (link->name[NAME_MAX] || strchr(link->name, '/'))
		return;
	search->crc = link->crc;
	elf_debug_folder_of(file->root, file->fd, folder);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (snprintf(path, sizeof(path), "%s%s%s/%s", places[i][0], folder, places[i][1],
			     link->name) < PATH_MAX &&
		    try_path(search, file->root, path))
			return;
}

static bool find_by_link(struct search *search)
{
	const struct elf_file *file = search->file;
	void *link;

	/* The worker cannot read the file, so this has libelf load the section for it. */
	if (!elf_section_data(elf_file_section(file, ".gnu_debuglink")) ||
	    worker_run(file->name, read_link, file, sizeof(struct debug_link), &link))
		return false;
	try_link(search, link);
	munmap(link, sizeof(struct debug_link));
	return search->found;
}

struct elf_file *elf_debug_file(struct elf_file *file)
{
	struct search search = { .file = file };

	if (file->debug_sought)
		return file->debug;
	search.id = build_id_of(file);
	if (!find_by_id(&search) && !find_by_link(&search))
		find_by_download(&search);
	file->debug_sought = true;
	file->debug = search.found;
	return file->debug;
}

void elf_debug_allow_download(struct elf_file *file, enum download_mode mode)
{
	if (!file->debug && file->downloads != mode)
		file->debug_sought = false;
	file->downloads = mode;
}

struct shared_link {
	char path[PATH_MAX];
	u8 id[MAX_ID_BYTES];
	size_t id_size;
};

/* This runs in the worker. The section has a path, and then a build ID. */
static void read_shared_link(const void *input, void *result)
{
	const Elf_Data *data = input;
	const char *path = elf_string_at(data, 0);
	struct shared_link *link = result;
	size_t id_at = path ? strlen(path) + 1 : data->d_size;

	snprintf(link->path, sizeof(link->path), "%s", path ?: "");
	link->id_size = data->d_size - id_at;
	memcpy(link->id, (const u8 *)data->d_buf + id_at, min_u64(link->id_size, sizeof(link->id)));
}

/* Likewise, for DWARF 5's section. */
static void read_supplement_link(const void *input, void *result)
{
	struct shared_link *link = result;
	const char *path;
	struct cursor id = read_supplement(input, &path);

	snprintf(link->path, sizeof(link->path), "%s", path ?: "");
	link->id_size = id.end - id.at;
	if (link->id_size)
		memcpy(link->id, id.at, min_u64(link->id_size, sizeof(link->id)));
}

static bool try_shared_link(struct search *search, const struct elf_file *holder,
			    const struct shared_link *link)
{
	char folder[PATH_MAX] = "", path[PATH_MAX];

	if (link->path[sizeof(link->path) - 1])
		return false;
	if (*link->path != '/')
		elf_debug_folder_of(holder->root, holder->fd, folder);
	return snprintf(path, sizeof(path), "%s/%s", folder, link->path) < PATH_MAX &&
	       try_path(search, holder->root, path);
}

struct elf_file *elf_debug_open_shared(struct elf_file *file, const struct elf_file *holder)
{
	const Elf_Data *gnu = elf_section_data(elf_file_section(holder, ".gnu_debugaltlink"));
	const Elf_Data *data = gnu ?: elf_section_data(elf_file_section(holder, ".debug_sup"));
	struct search search = { .file = file, .is_shared = true };
	const struct shared_link *link;
	void *result;

	if (!data || worker_run(holder->name, gnu ? read_shared_link : read_supplement_link, data,
				sizeof(*link), &result))
		return NULL;
	link = result;
	search.id = build_id_from(link->id, link->id_size);
	if (*search.id.hex && !find_by_id(&search) && !try_shared_link(&search, holder, link))
		find_by_download(&search);
	munmap(result, sizeof(*link));
	return search.found;
}
