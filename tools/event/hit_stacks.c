// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "event/hit_stacks.h"

static size_t stacks_size(const struct hit_stacks *stacks)
{
	return sizeof(*stacks) + shared_name_bytes(stacks->user) + shared_name_bytes(stacks->lua);
}

struct hit_stacks *hit_stacks_copy(const struct hit_stacks *stacks, size_t *bytes)
{
	struct hit_stacks *copy = malloc(sizeof(*copy));

	if (!copy)
		return NULL;
	*copy = (struct hit_stacks){ .user = shared_name_hold(stacks->user),
				     .lua = shared_name_hold(stacks->lua) };
	*bytes += stacks_size(copy);
	return copy;
}

void hit_stacks_free(struct hit_stacks *copy, size_t *bytes)
{
	if (!copy)
		return;
	*bytes -= stacks_size(copy);
	shared_name_drop(copy->user);
	shared_name_drop(copy->lua);
	free(copy);
}

int hit_stacks_name(struct stream *stream, struct record_hit *hit, const struct hit_stacks *stacks)
{
	struct stack_ids *ids = &((struct record_stacked_hit *)hit)->stacks;

	if (!stacks)
		return 0;
	return shared_name_use(stream, stacks->user, &ids->user) ?:
		       shared_name_use(stream, stacks->lua, &ids->lua);
}
