/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A function that leaves by a tail call returns through code that has no site. But that return
 * can be seen where it lands: at the instruction after the call.
 */
#ifndef ELF_LANDINGS_H
#define ELF_LANDINGS_H

#include "elf/sites.h"

/* For one function, and for one file. */
#define ELF_MAX_LANDINGS      1024
#define ELF_MAX_FILE_LANDINGS 4096

struct elf_callee {
	u64 address;
	struct elf_sites *sites;
};

/*
 * Fills in the landings of @callees, which are by address. A call has one if it is in the same file
 * and by name, and if nothing else leads there, since that might be far more often.
 */
int elf_landings_find(struct elf_functions *functions, const struct elf_callee *callees,
		      size_t count);
/* The same for functions of other files. Each address is that of a word of the GOT. Sorts them. */
int elf_landings_find_imported(struct elf_functions *functions, struct elf_callee *slots,
			       size_t count);

#endif
