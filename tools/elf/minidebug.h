/* SPDX-License-Identifier: GPL-2.0 */
/* MiniDebugInfo: the symbols that some distributions keep, compressed, in .gnu_debugdata. */
#ifndef ELF_MINIDEBUG_H
#define ELF_MINIDEBUG_H

#include "elf/symbols.h"

/* Adds those of a stripped file, if it has any. Call it before elf_symbols_index(). */
int elf_minidebug_add(struct elf_symbols *symbols);

#endif
