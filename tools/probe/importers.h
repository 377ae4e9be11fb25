/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The landings of a library's functions in the files that import them. To tell at a jump whether its
 * return address is one, the tool must know where the process has that file. A site on the way out
 * of the file, such as in its PLT, has just shown that.
 */
#ifndef PROBE_IMPORTERS_H
#define PROBE_IMPORTERS_H

#include "probe/fetched.h"

/* A trace has landings in no more files than this, besides those that have the functions. */
#define IMPORTERS_MAX	32
#define IMPORTER_PLACES 1024

struct plan;

/* Where processes have those files. It makes room by forgetting. Zeroed, it is empty. */
struct importer_places {
	struct importer_place {
		const struct elf_file *file;
		u64 start; /* the address of its code, less the offset */
		u32 pid;
	} items[IMPORTER_PLACES];
};

/* For the timed functions that may vanish. */
int plan_importers(struct plan *plan);

/* A hit of a ROLE_IMPORT. */
void importers_note(struct importer_places *places, const struct role *role,
		    const struct values *values);
/* The process has ended, or runs another program. */
void importers_forget(struct importer_places *places, const struct plan *plan, u32 pid);
/* The landing that the process has at @address, or NULL. */
const struct role *importers_landing(struct importer_places *places, const struct plan *plan,
				     u32 pid, u64 address);

#endif
