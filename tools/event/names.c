// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "base/table.h"
#include "event/names.h"

struct name {
	u64 key;
	u64 added_at;
	UT_hash_handle hh;
	size_t size;
	char text[];
};

static size_t name_cost(size_t size)
{
	return NAME_OVERHEAD + size - 1;
}

static struct name *names_find(struct names *names, u64 key)
{
	struct name *name = names->last_found;

	if (!name || name->key != key) {
		name = table_find(names->table, key);
		names->last_found = name;
	}
	return name;
}

static void names_remove(struct names *names, struct name *name)
{
	names->bytes -= name_cost(name->size);
	names->last_found = NULL;
	table_remove(names->table, name);
	free(name);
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

	name = malloc(sizeof(*name) + size);
	if (!name)
		return fail_memory();
	name->key = key;
	name->size = size;
	name->added_at = names->added;
	memcpy(name->text, text, size);
	if (!table_add(names->table, name)) {
		free(name);
		return fail_memory();
	}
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
	table_clear(names->table, free);
	*names = (struct names){ 0 };
}
