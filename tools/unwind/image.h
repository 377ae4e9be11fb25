/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A copy, in memory, of the parts of a file that libdw reads; the rest is holes. It keeps
 * no file system busy, cannot change, and lets the worker read without making any I/O.
 */
#ifndef UNWIND_IMAGE_H
#define UNWIND_IMAGE_H

#include "elf/file.h"

/* When a worker fails, the later kinds are given up first. */
enum image_kind {
	IMAGE_FRAMES,
	IMAGE_GO, /* is no ELF file, but a struct go_table */
	IMAGE_DEBUG,
	IMAGE_SHARED,  /* what dwz moved out of that */
	IMAGE_PACKAGE, /* a .dwp file */
	IMAGE_SPLIT,   /* a .dwo file, which is given only when an answer wants it */
	IMAGE_KINDS,
};

/* These return a descriptor, or -1 if the file has no such data, and add to *@bytes. */
int image_of_frames(const struct elf_file *file, size_t *bytes);
int image_of_go(const struct elf_file *file, size_t *bytes);
int image_of_debug(const struct elf_file *file, size_t *bytes);
/* Of a .dwo or a .dwp file. */
int image_of_split(const struct elf_file *file, size_t *bytes);

#endif
