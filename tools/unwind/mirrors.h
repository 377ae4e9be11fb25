/* SPDX-License-Identifier: GPL-2.0 */
/* The tool's copies of the module's mirrors, which iotrace_mirror.h describes. */
#ifndef UNWIND_MIRRORS_H
#define UNWIND_MIRRORS_H

#include <linux/iotrace_mirror.h>

#include "unwind/rules.h"

/* Every other block may be missing, and the mirror's end cuts one more stretch in two. */
#define MIRROR_PARTS_MAX (IOTRACE_MAX_MIRROR_SIZE / IOTRACE_MIRROR_BLOCK / 2 + 2)

struct mirror;

/* Zeroed, it is empty. */
struct mirrors {
	struct mirror *cpus;
	size_t nr_cpus;
	struct stack_copy parts[MIRROR_PARTS_MAX];
};

/* Both fail if the record is damaged, or if one is missing before it. */
int mirrors_change(struct mirrors *mirrors, const struct iotrace_rec_mirror *rec);
/* Sets all of @state but which registers are known. Its memory lasts until the next call of either. */
int mirrors_find(struct mirrors *mirrors, const struct iotrace_rec_mirrored *rec,
		 struct unwinding *state);
void mirrors_deinit(struct mirrors *mirrors);

#endif
