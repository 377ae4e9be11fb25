/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of a stripped Go program, as symbols, and what else probes must know of Go. */
#ifndef ELF_GO_SYMBOLS_H
#define ELF_GO_SYMBOLS_H

#include "elf/symbols.h"

/* Adds those that its table has, if that can be read. Call it before elf_symbols_index(). */
int elf_go_symbols_add(struct elf_symbols *symbols);

/* Where a goroutine has the number by which Go names it. 0 if the release is not a known one. */
u32 elf_go_id_offset(const struct elf_file *file);

#endif
