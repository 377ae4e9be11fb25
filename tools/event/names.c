// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "base/table.h"
#include "event/names.h"

struct name {
	u64 key;
	u64 added_at;
	UT_hash_handle hh;
	char text[];
};

static size_t name_cost(const char *text)
{
	return NAME_OVERHEAD + strlen(text);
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
	names->bytes -= name_cost(name->text);
	names->last_found = NULL;
	table_remove(names->table, name);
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
	if (!table_add(names->table, name)) {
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
	table_clear(names->table, free);
	*names = (struct names){ 0 };
}
