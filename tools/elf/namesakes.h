/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The symbol that an operand names. A note has only the name, which static variables of several
 * source files may share. The one that is meant is in the same source file as the site.
 */
#ifndef ELF_NAMESAKES_H
#define ELF_NAMESAKES_H

#include "elf/symbols.h"

struct variable_units;

/* Zero it, then set the first two. It reads nothing until it is asked. */
struct namesakes {
	struct elf_file *file;
	u64 site;	     /* may be changed between questions */
	int err;	     /* if the symbols could not be read */
	const char *failure; /* of the latest namesakes_find(), to follow "it"; or NULL */

	struct elf_symbols symbols;
	struct variable_units *units;
	bool units_sought;
	u64 work;
};

void namesakes_deinit(struct namesakes *namesakes);

/* NULL if there is none, or if it is not certain which is meant. */
const struct elf_symbol *namesakes_find(struct namesakes *namesakes, const char *name);
/* As elf_symbols_slot(). */
u64 namesakes_slot(struct namesakes *namesakes, const char *name);

#endif
