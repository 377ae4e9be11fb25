/* SPDX-License-Identifier: GPL-2.0 */
/* Where the files of split DWARF are sought. What these open may be from another build. */
#ifndef ELF_SPLIT_FILES_H
#define ELF_SPLIT_FILES_H

#include "elf/file.h"

#define SPLIT_PLACES 3

/* Where a .dwo file was when it was compiled. */
struct split_path {
	char folder[1024];
	char name[1024]; /* or "" */
};

/* These give a file, which the caller closes, or NULL. This one gives @file's .dwp. */
struct elf_file *split_open_package(const struct elf_file *file);
/* @place is below SPLIT_PLACES, and the likeliest is 0. @beside is the program's folder. */
struct elf_file *split_open_unit(const struct fs_root *root, const char *beside,
				 const struct split_path *wanted, unsigned int place);

#endif
