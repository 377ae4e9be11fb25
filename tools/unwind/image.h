/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A copy, in memory, of the parts of a file that libdw reads; the rest is holes. It keeps
 * no file system busy, cannot change, and lets the worker read without making any I/O.
 */
#ifndef UNWIND_IMAGE_H
#define UNWIND_IMAGE_H

#include "elf/file.h"

/* These return a descriptor, or -1 if the file has no such data, and add to *@bytes. */
int image_of_frames(const struct elf_file *file, size_t *bytes);
int image_of_debug(const struct elf_file *file, size_t *bytes);

#endif
