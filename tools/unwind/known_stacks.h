/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stacks that have been unwound to their end by rules alone. With the same code, such an unwinding
 * follows from a few registers and words. Wherever those are the same, so is its text.
 */
#ifndef UNWIND_KNOWN_STACKS_H
#define UNWIND_KNOWN_STACKS_H

#include "event/shared_name.h"
#include "unwind/rules.h"

#define KNOWN_STACKS_SETS 4096
#define KNOWN_STACKS_WAYS 8

/* Where an unwinding begins. */
struct stack_start {
	u64 space, version; /* the serial of its address space, and the version of that */
	u64 epoch;	    /* changes whenever the same code may give another text */
	u64 ip, sp, code_mask;
};

struct known_stack;

/* Zeroed, it is empty. */
struct known_stacks {
	struct known_stack *sets[KNOWN_STACKS_SETS][KNOWN_STACKS_WAYS]; /* the latest first */
	size_t bytes;
};

/* @state has made no step. Returns a text that lasts until the next addition, or NULL. */
struct shared_name *known_stacks_find(struct known_stacks *known, const struct stack_start *start,
				      const struct unwinding *state);
/* @registers are those from before the first step. It holds @text. */
int known_stacks_add(struct known_stacks *known, const struct stack_start *start,
		     const u64 *registers, const struct stack_inputs *inputs,
		     struct shared_name *text);
void known_stacks_clear(struct known_stacks *known);

#endif
