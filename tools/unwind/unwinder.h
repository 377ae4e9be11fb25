/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the module's copy of a stack into text. */
#ifndef UNWIND_UNWINDER_H
#define UNWIND_UNWINDER_H

#include <linux/iotrace_record.h>

#include "base/base.h"

struct unwinder;

/* Call before the trace starts: it follows every process from then on. */
int unwinder_create(struct unwinder **unwinder);
/* Takes NULL. */
void unwinder_destroy(struct unwinder *unwinder);

/* Call before each batch of stacks, once the last of them has been taken. */
int unwinder_prepare(struct unwinder *unwinder);
/* Keeps a part of the stack that comes next. */
int unwinder_keep(struct unwinder *unwinder, const struct iotrace_rec_stack_part *part);
/* Stacks must come in order of time. The caller frees @text. */
int unwinder_unwind(struct unwinder *unwinder, const struct iotrace_rec_stack *stack, u32 tid,
		    char **text);
/* Call after each batch: no stack from before @time_ns is to come. */
int unwinder_advance(struct unwinder *unwinder, u64 time_ns);

#endif
