/* SPDX-License-Identifier: GPL-2.0 */
/* The sections of an image, in a worker. */
#ifndef ELF_SECTIONS_H
#define ELF_SECTIONS_H

#include <elfutils/libdw.h>

#include "elf/cursor.h"

/* Maps the image, and needs @fd no longer. NULL if that is -1. */
struct Elf *sections_open(int fd);
/* The same for one that is mapped, and may be written to. NULL if @size is 0. */
struct Elf *sections_open_memory(void *start, size_t size);
/* Takes NULL. */
void sections_close(Elf *elf);

/* Takes its name away, in @elf alone. */
void section_hide(Elf *elf, const char *name);
/* Uncompressed, or NULL. */
Elf_Data *section_data(Elf *elf, const char *name);
struct cursor section_cursor(Dwarf *dwarf, const char *name, u64 offset);

#endif
