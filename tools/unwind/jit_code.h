/* SPDX-License-Identifier: GPL-2.0 */
/* The names of the code that one process has made, at a time that only moves forward. */
#ifndef UNWIND_JIT_CODE_H
#define UNWIND_JIT_CODE_H

#include "base/base.h"

struct jit_range;

/* Zeroed, it is empty. */
struct jit_code {
	void *tree;			/* of ranges that do not overlap */
	struct jit_range *first, *last; /* those whose time has not been asked for yet */
	size_t bytes;
};

/* From @time_ns on, the code at @start is new. It replaces all that it overlaps. */
struct jit_load {
	u64 start, size, time_ns;
	const char *name; /* need not end with a NUL */
	size_t name_len;
	u64 from; /* without a name: it has moved here from there */
};

/* False for want of memory, or if the process has had its share. An absurd one is left out. */
bool jit_code_add(struct jit_code *code, const struct jit_load *load);
/* Returns NULL, or a name that lasts until the next call of any of these. */
const char *jit_code_find(struct jit_code *code, u64 address, u64 time_ns);
void jit_code_deinit(struct jit_code *code);

#endif
