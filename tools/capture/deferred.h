/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stacks of threads whose I/O another submits later, by the ticket of their DEFERRED record.
 * Nothing says when the last such I/O has come, so new tickets take the places of old ones.
 */
#ifndef CAPTURE_DEFERRED_H
#define CAPTURE_DEFERRED_H

#include "event/hit_stacks.h"

struct deferred_text;

struct deferred_stacks {
	u64 ticket, coroutine;
	u32 tid;
	struct deferred_text *user, *lua, *request;
};

/* Zeroed, it is empty. */
struct deferred {
	struct deferred_stacks *slots;
	struct deferred_text *texts; /* each once */
	size_t bytes;		     /* of those */
	u64 lost; /* stacks that had no room, or were gone when an I/O named them */
};

/* @stacks, which may be NULL, has all but the user stack. */
int deferred_add(struct deferred *deferred, u64 ticket, u32 tid, const struct hit_stacks *stacks);
/* NULL if it is not known. */
struct deferred_stacks *deferred_find(struct deferred *deferred, u64 ticket);
int deferred_set_user(struct deferred *deferred, struct deferred_stacks *stacks, const char *user);
/* For an I/O that names @ticket. They are valid until the next change. */
struct hit_stacks deferred_use(struct deferred *deferred, u64 ticket);
void deferred_deinit(struct deferred *deferred);

#endif
