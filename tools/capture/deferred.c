// SPDX-License-Identifier: GPL-2.0
#include "capture/deferred.h"

#include <xxhash.h>

#include "base/error.h"
#include "base/table.h"

/* A ticket is a count above a CPU's number. With a prime, one CPU's tickets reach every slot. */
#define DEFERRED_SLOTS	   524287
#define DEFERRED_BYTES_MAX (32U << 20)

struct deferred_text {
	u64 key;
	UT_hash_handle hh;
	u32 users;
	struct shared_name *name;
};

static void text_destroy(struct deferred_text *text)
{
	shared_name_drop(text->name);
	free(text);
}

static void text_release(struct deferred *deferred, struct deferred_text *text)
{
	if (!text || --text->users)
		return;
	deferred->bytes -= sizeof(*text) + shared_name_bytes(text->name);
	table_remove(deferred->texts, text);
	text_destroy(text);
}

/* Leaves *@held NULL if there are no @lines, or no room for them. */
static int text_hold(struct deferred *deferred, const char *lines, struct deferred_text **held)
{
	size_t len = lines ? strlen(lines) : 0;
	u64 key = XXH3_64bits(lines, len);
	struct deferred_text *text = len ? table_find(deferred->texts, key) : NULL;

	if (!text && len && deferred->bytes > DEFERRED_BYTES_MAX) {
		deferred->lost++;
	} else if (!text && len) {
		text = malloc(sizeof(*text));
		if (!text)
			return fail_memory();
		*text = (struct deferred_text){ .key = key, .name = shared_name_create(lines) };
		if (!text->name || !table_add(deferred->texts, text)) {
			text_destroy(text);
			return fail_memory();
		}
		deferred->bytes += sizeof(*text) + shared_name_bytes(text->name);
	}
	if (text)
		text->users++;
	*held = text;
	return 0;
}

static struct shared_name *name_of(const struct deferred_text *text)
{
	return text ? text->name : NULL;
}

static struct deferred_stacks *deferred_slot(struct deferred *deferred, u64 ticket)
{
	return &deferred->slots[ticket % DEFERRED_SLOTS];
}

int deferred_add(struct deferred *deferred, u64 ticket, u32 tid, const struct hit_stacks *stacks)
{
	struct deferred_stacks *slot;

	deferred->slots = deferred->slots ?: calloc(DEFERRED_SLOTS, sizeof(*slot));
	if (!deferred->slots)
		return fail_memory();
	slot = deferred_slot(deferred, ticket);
	text_release(deferred, slot->user);
	text_release(deferred, slot->lua);
	text_release(deferred, slot->request);
	*slot = (struct deferred_stacks){ .ticket = ticket, .tid = tid };
	if (!stacks)
		return 0;
	slot->coroutine = stacks->place.coroutine;
	return text_hold(deferred, shared_name_text(stacks->lua), &slot->lua) ?:
		       text_hold(deferred, stacks->place.request, &slot->request);
}

struct deferred_stacks *deferred_find(struct deferred *deferred, u64 ticket)
{
	struct deferred_stacks *slot = deferred->slots ? deferred_slot(deferred, ticket) : NULL;

	return slot && ticket && slot->ticket == ticket ? slot : NULL;
}

int deferred_set_user(struct deferred *deferred, struct deferred_stacks *stacks, const char *user)
{
	return stacks->user ? 0 : text_hold(deferred, user, &stacks->user);
}

struct hit_stacks deferred_use(struct deferred *deferred, u64 ticket)
{
	const struct deferred_stacks *stacks = deferred_find(deferred, ticket);

	if (!stacks) {
		deferred->lost += ticket != IOTRACE_DEFERRED_UNKNOWN;
		return (struct hit_stacks){ 0 };
	}
	return (struct hit_stacks){
		.user = name_of(stacks->user),
		.lua = name_of(stacks->lua),
		.place = { .coroutine = stacks->coroutine,
			   .request = shared_name_text(name_of(stacks->request)) },
	};
}

void deferred_deinit(struct deferred *deferred)
{
	table_clear(deferred->texts, text_destroy);
	free(deferred->slots);
}
