// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>

#include "elf/debug.h"
#include "elf/split_files.h"

struct elf_file *split_open_package(const struct elf_file *file)
{
	char own[PATH_MAX], path[PATH_MAX + sizeof(".dwp")];

	fs_root_path_of(file->root, file->fd, own);
	snprintf(path, sizeof(path), "%s.dwp", own);
	return *own ? elf_debug_open(file->root, path) : NULL;
}

struct elf_file *split_open_unit(const struct fs_root *root, const char *beside,
				 const struct split_path *wanted, unsigned int place)
{
	const char *const places[SPLIT_PLACES][2] = {
		{ *wanted->name == '/' ? "" : wanted->folder, wanted->name },
		{ beside, wanted->name },
		{ beside, basename(wanted->name) },
	};
	char path[2 * PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", places[place][0], places[place][1]);
	return elf_debug_open(root, path);
}
