// SPDX-License-Identifier: GPL-2.0
/*
 * Most events look up a name, and with many names most searches fail. So the keys lie in one array,
 * where a search takes one cache miss; in uthash it takes one for each item of a chain.
 */
#include <utlist.h>

#include "base/error.h"
#include "base/table.h"
#include "event/names.h"

#define FIRST_SLOTS 16

struct name {
	struct name *prev, *next;
	u64 key;
	u64 added_at;
	size_t size;
	char text[];
};

/* A name is in the slot that its key's hash gives, or after it with no free one between. */
struct name_slot {
	u64 key;
	struct name *name; /* NULL if it is free */
};

static size_t name_cost(size_t size)
{
	return NAME_OVERHEAD + size - 1;
}

static size_t names_home(const struct names *names, u64 key)
{
	return (u64)table_hash(&key, sizeof(key)) * names->nr_slots >> 32;
}

/* The one that has @key, or else the free one that would. There are slots. */
static inline struct name_slot *names_slot(const struct names *names, u64 key)
{
	size_t at = names_home(names, key);

	while (names->slots[at].name && names->slots[at].key != key)
		at = (at + 1) & (names->nr_slots - 1);
	return &names->slots[at];
}

static inline struct name *names_find(const struct names *names, u64 key)
{
	return names->count ? names_slot(names, key)->name : NULL;
}

static void names_remove(struct names *names, struct name *name)
{
	size_t hole = names_slot(names, name->key) - names->slots, mask = names->nr_slots - 1;

	for (size_t at = (hole + 1) & mask; names->slots[at].name; at = (at + 1) & mask) {
		if (((at - names_home(names, names->slots[at].key)) & mask) < ((at - hole) & mask))
			continue;
		names->slots[hole] = names->slots[at];
		hole = at;
	}
	names->slots[hole].name = NULL;
	names->count--;
	names->bytes -= name_cost(name->size);
	DL_DELETE(names->table, name);
	free(name);
	/* The oldest are most often the next to go. */
	if (names->table) {
		__builtin_prefetch(&names->slots[names_home(names, names->table->key)]);
		__builtin_prefetch(names->table->next);
	}
}

static int names_grow(struct names *names)
{
	size_t nr_slots = 2 * names->nr_slots ?: FIRST_SLOTS;
	struct name_slot *slots = calloc(nr_slots, sizeof(*slots));

	if (!slots)
		return fail_memory();
	free(names->slots);
	names->slots = slots;
	names->nr_slots = nr_slots;
	for (struct name *name = names->table; name; name = name->next)
		*names_slot(names, name->key) = (struct name_slot){ name->key, name };
	return 0;
}

bool names_is_repeat(struct names *names, u64 key, const char *text, size_t size)
{
	const struct name *name = names_find(names, key);

	return name && name->size == size && !memcmp(name->text, text, size) &&
	       names->added - name->added_at < NAMES_BUDGET / 2;
}

int names_set_bytes(struct names *names, u64 key, const char *text, size_t size)
{
	struct name *name;

	if (names_is_repeat(names, key, text, size))
		return 0;
	name = names_find(names, key);
	if (name)
		names_remove(names, name);
	while (names->table && names->bytes + name_cost(size) > NAMES_BUDGET)
		names_remove(names, names->table);
	if (3 * names->count >= 2 * names->nr_slots && names_grow(names))
		return ERR_FAILED;

	name = malloc(sizeof(*name) + size);
	if (!name)
		return fail_memory();
	name->key = key;
	name->size = size;
	name->added_at = names->added;
	memcpy(name->text, text, size);
	*names_slot(names, key) = (struct name_slot){ key, name };
	DL_APPEND(names->table, name);
	names->count++;
	names->bytes += name_cost(size);
	names->added += name_cost(size);
	return 1;
}

int names_set(struct names *names, u64 key, const char *text)
{
	return names_set_bytes(names, key, text, strlen(text) + 1);
}

const char *names_get(struct names *names, u64 key)
{
	struct name *name = names_find(names, key);

	return name ? name->text : NULL;
}

u64 names_added_at(struct names *names, u64 key)
{
	struct name *name = names_find(names, key);

	return name ? name->added_at : 0;
}

void names_deinit(struct names *names)
{
	for (struct name *name = names->table, *next; name; name = next) {
		next = name->next;
		free(name);
	}
	free(names->slots);
	*names = (struct names){ 0 };
}
