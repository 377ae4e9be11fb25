// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include <iotrace/lua_layout.h>
#include "base/array.h"
#include "luajit/debugger/shapes.h"

void shapes_deinit(struct shapes *shapes)
{
	table_clear(shapes->table, free);
	free(shapes->items);
}

struct shape_key shape_key(struct shape *parent, u8 type, const char *step)
{
	struct shape_key key = { .parent = parent, .type = type };

	memcpy(key.step, step, strnlen(step, sizeof(key.step) - 1));
	return key;
}

struct shape *shapes_get(struct shapes *shapes, const struct shape_key *key)
{
	struct shape *parent = key->parent, *shape = table_find(shapes->table, *key);
	bool is_full = shapes->count >= SHAPES_MAX || (parent && parent->depth >= SHAPE_DEPTH_MAX);

	if (shape)
		return shape;
	if (parent && parent->key.type == LUA_NIL)
		return parent;
	shape = table_get(shapes->table, is_full ? shape_key(parent, LUA_NIL, SHAPE_REST) : *key);
	if (!shape || shape->depth)
		return shape;
	shape->index = shapes->count;
	shape->depth = parent ? parent->depth + 1 : 1;
	return array_add(&shapes->items, &shapes->count, &shape, sizeof(struct shape *)) ? NULL :
											   shape;
}

int shapes_merge(struct shapes *shapes, const struct shapes *from, enum moment moment)
{
	struct shape **twins = calloc(from->count + 1, sizeof(struct shape *));
	size_t i;

	for (i = 0; twins && i < from->count; i++) {
		const struct shape *shape = from->items[i];
		struct shape_key key = shape->key;
		struct shape_sum *sum;

		key.parent = key.parent ? twins[key.parent->index] : NULL;
		twins[i] = shapes_get(shapes, &key);
		if (!twins[i])
			break;
		twins[i]->repeats |= shape->repeats;
		sum = &twins[i]->sums[moment];
		sum->count += shape->sums[MOMENT_NOW].count;
		sum->bytes += shape->sums[MOMENT_NOW].bytes;
		/* Where both have become the rest, the parent's figure has this one in it. */
		if (twins[i] != key.parent)
			sum->retained += shape->sums[MOMENT_NOW].retained;
		sum->retained = max_u64(sum->retained, sum->bytes);
	}
	free(twins);
	shapes->heaps[moment].processes += from->heaps[MOMENT_NOW].processes;
	shapes->heaps[moment].bytes += from->heaps[MOMENT_NOW].bytes;
	return i == from->count ? 0 : fail_memory();
}

struct shape_sum shapes_total(const struct shapes *shapes, enum moment moment)
{
	struct shape_sum total = { 0 };

	for (size_t i = 0; i < shapes->count; i++) {
		total.count += shapes->items[i]->sums[moment].count;
		total.bytes += shapes->items[i]->sums[moment].bytes;
	}
	return total;
}

struct shape_path shape_path(const struct shape *shape)
{
	const struct shape *steps[SHAPE_DEPTH_MAX + 1];
	struct shape_path path = { "" };
	char *to = path.text;
	size_t count = 0;

	for (; shape; shape = shape->key.parent)
		steps[count++] = shape;
	while (count--)
		to += sprintf(to, steps[count]->repeats ? "(%s)+" : "%s", steps[count]->key.step);
	return path;
}
