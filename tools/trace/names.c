// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "trace/names.h"
#include "util/error.h"

struct name {
	u64 key;
	u64 added_at;
	UT_hash_handle hh;
	char text[];
};

/* Fixed, not sizeof: what a replay keeps must not depend on who built the tool. */
static size_t name_cost(const char *text)
{
	return 96 + strlen(text);
}

static struct name *names_find(struct names *names, u64 key)
{
	struct name *name = names->last_found;

	if (!name || name->key != key) {
		HASH_FIND(hh, names->table, &key, sizeof(key), name);
		names->last_found = name;
	}
	return name;
}

static void names_remove(struct names *names, struct name *name)
{
	/* HASH_DEL() moves the head on only for a name that has none before it. */
	assert(name != names->table || !name->hh.prev);
	names->bytes -= name_cost(name->text);
	names->last_found = NULL;
	HASH_DEL(names->table, name);
	free(name);
}

int names_set(struct names *names, u64 key, const char *text)
{
	struct name *name = names_find(names, key);
	size_t size = strlen(text) + 1;

	if (name && !strcmp(name->text, text) && names->added - name->added_at < NAMES_BUDGET / 2)
		return 0;
	if (name)
		names_remove(names, name);
	while (names->table && names->bytes + name_cost(text) > NAMES_BUDGET)
		names_remove(names, names->table);

	name = malloc(sizeof(*name) + size);
	if (!name)
		return fail_memory();
	name->key = key;
	name->added_at = names->added;
	memcpy(name->text, text, size);
	HASH_ADD(hh, names->table, key, sizeof(name->key), name);
	if (!name->hh.tbl) {
		free(name);
		return fail_memory();
	}
	names->bytes += name_cost(text);
	names->added += name_cost(text);
	return 1;
}

const char *names_get(struct names *names, u64 key)
{
	struct name *name = names_find(names, key);

	return name ? name->text : NULL;
}

void names_deinit(struct names *names)
{
	struct name *name = names->table, *next;

	HASH_CLEAR(hh, names->table);
	for (; name; name = next) {
		next = name->hh.next;
		free(name);
	}
	*names = (struct names){ 0 };
}
