/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps the STACK_PARTs of one stack until its STACK comes. */
#ifndef UNWIND_STACK_PARTS_H
#define UNWIND_STACK_PARTS_H

#include <linux/iotrace_record.h>

#include "unwind/rules.h"

/* Zeroed, it is empty. */
struct stack_parts {
	u64 ticket;
	struct stack_copy *copies; /* whose data is in bytes */
	size_t count;
	u8 *bytes;
	size_t size;
};

/* The parts of an earlier stack are forgotten. */
int stack_parts_add(struct stack_parts *parts, const struct iotrace_rec_stack_part *part);
void stack_parts_deinit(struct stack_parts *parts);

#endif
