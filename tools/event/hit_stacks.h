/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stacks of a hit, as text. A call keeps its own until it ends, since the stream may have
 * forgotten their names by then.
 */
#ifndef EVENT_HIT_STACKS_H
#define EVENT_HIT_STACKS_H

#include "event/script_place.h"
#include "event/shared_name.h"

/* Either may be NULL. */
struct hit_stacks {
	struct shared_name *user, *lua;
	struct script_place place; /* a copy has none */
};

/* It holds both names, and adds all their size to *@bytes. NULL for want of memory. */
struct hit_stacks *hit_stacks_copy(const struct hit_stacks *stacks, size_t *bytes);
void hit_stacks_free(struct hit_stacks *copy, size_t *bytes);

/* Makes room in @hit for the IDs of @stacks, unless that is NULL. Returns where its values go. */
static inline u8 *hit_stacks_reserve(struct record_hit *hit, const struct hit_stacks *stacks)
{
	if (likely(!stacks))
		return hit->args;
	hit->flags |= HIT_STACKS;
	memset(hit->args, 0, hit_args_offset(hit) - offsetof(struct record_hit, args));
	return (u8 *)hit + hit_args_offset(hit);
}

/* Puts their names, and fills in that room. */
int hit_stacks_name(struct stream *stream, struct record_hit *hit, const struct hit_stacks *stacks);

#endif
