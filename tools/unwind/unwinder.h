/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the module's copy of a stack into text. */
#ifndef UNWIND_UNWINDER_H
#define UNWIND_UNWINDER_H

#include <linux/iotrace_mirror.h>

#include "event/shared_name.h"

struct unwinder;

/* Of a STACK or a MIRRORED. */
static inline u64 stack_ticket(const struct iotrace_rec *rec)
{
	if (rec->type == IOTRACE_REC_STACK)
		return ((const struct iotrace_rec_stack *)rec)->ticket;
	return rec->size < sizeof(struct iotrace_rec_mirrored) ?
		       0 :
		       ((const struct iotrace_rec_mirrored *)rec)->ticket;
}

/* Call before the trace starts: it follows every process from then on. */
int unwinder_create(struct unwinder **unwinder);
/* Takes NULL. */
void unwinder_destroy(struct unwinder *unwinder);

/* Call before each batch of stacks, once the last of them has been taken. */
int unwinder_prepare(struct unwinder *unwinder);
/* Takes every STACK_PART and MIRROR. */
int unwinder_keep(struct unwinder *unwinder, const struct iotrace_rec *rec);
/* Takes a STACK or a MIRRORED. They must come in order of time. The caller drops @text. */
int unwinder_unwind(struct unwinder *unwinder, const struct iotrace_rec *rec, u32 tid,
		    struct shared_name **text);
/* Call after each batch: no stack from before @time_ns is to come. */
int unwinder_advance(struct unwinder *unwinder, u64 time_ns);

#endif
