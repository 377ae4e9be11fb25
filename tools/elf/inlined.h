/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The calls that the compiler has replaced by a copy of the function. Such a copy is mingled with
 * its caller's code, so no site can count or time it, and the user has to be told.
 */
#ifndef ELF_INLINED_H
#define ELF_INLINED_H

#include "elf/functions.h"

#define INLINED_NAME_SIZE 256

struct elf_inlined {
	u64 count;	 /* of places in the code */
	bool is_partial; /* some of the debug data is missing, or there was no time for it */
	bool has_others; /* not all are calls of the function below */
	/* Of the first. Escape them. */
	char name[INLINED_NAME_SIZE];
	char caller[INLINED_NAME_SIZE];
};

/*
 * Counts those of functions that match @glob, and none of @excluded, which may be NULL. Go's table
 * or DWARF tells of them. Without either, or if they are damaged, it finds none.
 */
void elf_inlined_count(const struct elf_functions *functions, const char *glob,
		       const struct strings *excluded, struct elf_inlined *inlined);

#endif
