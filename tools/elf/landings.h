/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A function that leaves by a tail call returns through code that has no site. But that return
 * can be seen where it lands: at the instruction after the call.
 */
#ifndef ELF_LANDINGS_H
#define ELF_LANDINGS_H

#include "elf/sites.h"

/* For one function, for one file, and for the calls through its pointers. */
#define ELF_MAX_LANDINGS       1024
#define ELF_MAX_FILE_LANDINGS  4096
#define ELF_MAX_BLIND_LANDINGS 256

/* Set the first three. */
struct elf_callee {
	u64 address;	/* of the function; for an import, of its word of the GOT */
	bool is_public; /* other files may be its only callers */
	void *data;

	u32 found;	/* calls */
	u32 exact;	/* landings */
	bool has_other; /* a jump names it too, or a call that has no exact landing */
};

struct elf_landing {
	u64 offset; /* in the file */
	struct elf_callee *callee;
	bool is_exact; /* only the callee's return leads there, and so it is hit no more often */
};

struct elf_landings {
	struct elf_landing *items;
	size_t count;
};

/*
 * Finds the landings of the calls of @callees, and of the functions that may jump to them. Calls
 * through pointers count too, all or none, if nothing names one of those or if they are few.
 *
 * Every process gets its own copy of a page that has a site, so there are limits. They
 * grow with @sites, which the trace has anyway. The caller frees the items, in either case.
 */
int elf_landings_find(struct elf_functions *functions, struct elf_callee *callees, size_t count,
		      size_t sites, struct elf_landings *landings);

/* Gives the @offset of @address if that follows a call and can be a site, and else 0. */
int elf_landing_at(struct elf_functions *functions, u64 address, u64 *offset);

#endif
