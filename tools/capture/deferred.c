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
	char text[];
};

static void text_release(struct deferred *deferred, struct deferred_text *text)
{
	if (!text || --text->users)
		return;
	deferred->bytes -= sizeof(*text) + strlen(text->text);
	table_remove(deferred->texts, text);
	free(text);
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
		text = calloc(1, sizeof(*text) + len + 1);
		if (text)
			text->key = key;
		if (!text || !table_add(deferred->texts, text)) {
			free(text);
			return fail_memory();
		}
		memcpy(text->text, lines, len + 1);
		deferred->bytes += sizeof(*text) + len;
	}
	if (text)
		text->users++;
	*held = text;
	return 0;
}

static char *text_of(struct deferred_text *text)
{
	return text ? text->text : NULL;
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
	return text_hold(deferred, stacks->lua, &slot->lua) ?:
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
		.user = text_of(stacks->user),
		.lua = text_of(stacks->lua),
		.place = { .coroutine = stacks->coroutine, .request = text_of(stacks->request) },
	};
}

void deferred_deinit(struct deferred *deferred)
{
	table_clear(deferred->texts, free);
	free(deferred->slots);
}
