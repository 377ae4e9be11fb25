// SPDX-License-Identifier: GPL-2.0
#include <linux/iotrace.h>

#include "base/array.h"
#include "unwind/stack_parts.h"

int stack_parts_add(struct stack_parts *parts, const struct iotrace_rec_stack_part *part)
{
	struct stack_copy copy;

	if (part->rec.size < sizeof(*part) || part->bytes > part->rec.size - sizeof(*part))
		return 0;
	if (parts->ticket != part->ticket)
		parts->count = parts->size = 0;
	parts->ticket = part->ticket;
	if (parts->size + part->bytes > IOTRACE_MAX_STACK_DEPTH)
		return 0;
	parts->bytes = parts->bytes ?: malloc(IOTRACE_MAX_STACK_DEPTH);
	if (!parts->bytes)
		return fail_memory();
	copy = (struct stack_copy){ part->address, part->bytes,
				    memcpy(parts->bytes + parts->size, part->data, part->bytes) };
	parts->size += part->bytes;
	return array_add(&parts->copies, &parts->count, &copy, sizeof(copy));
}

void stack_parts_deinit(struct stack_parts *parts)
{
	free(parts->copies);
	free(parts->bytes);
}
