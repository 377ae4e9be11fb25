/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of a stripped Go program, as symbols. */
#ifndef ELF_GO_SYMBOLS_H
#define ELF_GO_SYMBOLS_H

#include "elf/symbols.h"

/* Adds those that its table has, if that can be read. Call it before elf_symbols_index(). */
int elf_go_symbols_add(struct elf_symbols *symbols);

#endif
