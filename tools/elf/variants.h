/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The symbol of an IFUNC, such as memcpy, is a resolver, which the loader runs to choose among
 * variants. Which it chose may differ from one process to the next, so all of them stand for it.
 */
#ifndef ELF_VARIANTS_H
#define ELF_VARIANTS_H

#include "elf/functions.h"

#define ELF_MAX_VARIANTS 32

struct elf_variants {
	/* Each has the name and the symbols of the resolver. */
	struct elf_function items[ELF_MAX_VARIANTS];
	size_t count;
	const char *reason; /* why there are none, to follow "it"; or NULL */
};

/* Finds the functions whose addresses @resolver takes. Fails only for want of memory. */
int elf_variants_find(struct elf_functions *functions, const struct elf_function *resolver,
		      struct elf_variants *variants);

/* Calls @each, until it fails, with the other IFUNCs that may choose one of @variants. */
int elf_variants_sharers(struct elf_functions *functions, const struct elf_variants *variants,
			 int (*each)(void *data, const struct elf_function *sharer), void *data);

#endif
