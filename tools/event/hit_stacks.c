// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "event/hit_stacks.h"

static size_t text_size(const char *text)
{
	return text ? strlen(text) + 1 : 0;
}

static size_t stacks_size(const struct hit_stacks *stacks)
{
	return sizeof(*stacks) + text_size(stacks->user) + text_size(stacks->lua);
}

struct hit_stacks *hit_stacks_copy(const struct hit_stacks *stacks, size_t *bytes)
{
	size_t user_size = text_size(stacks->user);
	struct hit_stacks *copy = malloc(stacks_size(stacks));
	char *texts;

	if (!copy)
		return NULL;
	texts = (char *)(copy + 1);
	copy->place = (struct script_place){ 0 };
	copy->user = stacks->user ? memcpy(texts, stacks->user, user_size) : NULL;
	copy->lua = stacks->lua ? memcpy(texts + user_size, stacks->lua, text_size(stacks->lua)) :
				  NULL;
	*bytes += stacks_size(copy);
	return copy;
}

void hit_stacks_free(struct hit_stacks *copy, size_t *bytes)
{
	*bytes -= copy ? stacks_size(copy) : 0;
	free(copy);
}

int hit_stacks_name(struct stream *stream, struct record_hit *hit, const struct hit_stacks *stacks)
{
	struct stack_ids *ids = &((struct record_stacked_hit *)hit)->stacks;
	int err = stacks && stacks->user ? stream_put_name(stream, stacks->user, &ids->user) : 0;

	return err || !stacks || !stacks->lua ? err :
						stream_put_name(stream, stacks->lua, &ids->lua);
}
