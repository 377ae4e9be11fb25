// SPDX-License-Identifier: GPL-2.0
/* heap, snapshot, diff and retained. */
#include "base/array.h"
#include "luajit/debugger/census.h"
#include "luajit/debugger/show.h"
#include "luajit/debugger/snapshot.h"

struct ranked {
	u64 rank; /* lower comes first */
	u32 index;
};

static int compare_ranked(const void *a, const void *b)
{
	const struct ranked *left = a, *right = b;

	return compare_u64(a, b) ?: (left->index > right->index) - (left->index < right->index);
}

/* The items of greatest weight. Zeroed but for its limit, it is empty. */
struct ranking {
	struct ranked *items;
	size_t count;
	u64 limit, offered;
	u64 floor; /* a lighter one has no chance */
};

static void ranking_settle(struct ranking *ranking)
{
	array_sort(ranking->items, ranking->count, sizeof(*ranking->items), compare_ranked);
	if (ranking->count <= ranking->limit)
		return;
	ranking->count = ranking->limit;
	ranking->floor = ~ranking->items[ranking->count - 1].rank + 1;
}

static int ranking_offer(struct ranking *ranking, u32 index, u64 weight)
{
	struct ranked item = { ~weight, index };

	ranking->offered++;
	if (weight < ranking->floor)
		return 0;
	if (ranking->count / 2 > ranking->limit)
		ranking_settle(ranking);
	return array_add(&ranking->items, &ranking->count, &item, sizeof(item));
}

static void print_left_out(struct printer *print, const struct ranking *ranking)
{
	if (ranking->offered > ranking->count)
		print_words(print, "These are %zu of %llu; limit=NUMBER shows more.\n",
			    ranking->count, ranking->offered);
}

static int take_census(struct query *query, struct census *census)
{
	query_copy_heap(query);
	return query_heap_result(query, census_init(census, query->vm)) ?:
		       reach_note_broken(&census->reach);
}

int lua_count_heap(struct query *query)
{
	struct printer *print = &query->print;
	struct shape_sum live;
	struct census census;
	int err = take_census(query, &census);

	err = err ?: shapes_merge(query->shapes, &census.shapes, MOMENT_NOW);
	if (!err) {
		live = shapes_total(&census.shapes, MOMENT_NOW);
		print_begin(print, "heap");
		show_process(query);
		print_number(print, "bytes", "", (s64)census.shapes.heaps[MOMENT_NOW].bytes);
		print_number(print, "live_bytes", " bytes, of which ", (s64)live.bytes);
		print_number(print, "live_count", " are in ", (s64)live.count);
		print_words(print, " live objects");
		if (query->target->pid)
			print_number(print, "paused_ns", NULL, (s64)query->target->paused_ns);
		print_end(print);
	}
	census_deinit(&census);
	return err;
}

static s64 growth(u64 before, u64 now)
{
	return (s64)(now - before);
}

/* As a column, with its sign. */
static void print_growth(struct printer *print, const char *key, int width, u64 before, u64 now)
{
	print_number(print, key, NULL, growth(before, now));
	print_words(print, "%+*lld ", width, growth(before, now));
}

static void print_shape(struct printer *print, const struct shape *shape, bool compares)
{
	const struct shape_sum *now = &shape->sums[MOMENT_NOW];
	const struct shape_sum *before = &shape->sums[MOMENT_BEFORE];
	const char *kind = shape->key.type == LUA_NIL ? "any" : lua_types[shape->key.type].name;

	print_begin(print, compares ? "shape_change" : "shape");
	if (compares) {
		print_growth(print, "bytes_change", 12, before->bytes, now->bytes);
		print_growth(print, "count_change", 10, before->count, now->count);
		print_growth(print, "retained_bytes_change", 12, before->retained, now->retained);
	}
	print_column(print, "bytes", "", 12, (s64)now->bytes);
	print_column(print, "count", compares ? NULL : " ", 10, (s64)now->count);
	print_column(print, "retained_bytes", compares ? NULL : " ", 12, (s64)now->retained);
	print_text(print, "kind", NULL, kind);
	print_words(print, "  %-9s", kind);
	print_text(print, "path", "", shape_path(shape).text);
	print_end(print);
}

/* A heap that is compared with nothing has grown from nothing, so one order serves both. */
static int print_shapes(struct query *query, bool compares)
{
	struct ranking ranking = { .limit = query->limit };
	const struct shapes *shapes = query->shapes;
	int err = 0;

	for (u32 i = 0; !err && i < shapes->count; i++) {
		const struct shape_sum *now = &shapes->items[i]->sums[MOMENT_NOW];
		const struct shape_sum *before = &shapes->items[i]->sums[MOMENT_BEFORE];

		if (now->bytes != before->bytes || now->count != before->count)
			err = ranking_offer(&ranking, i, llabs(growth(before->bytes, now->bytes)));
	}
	ranking_settle(&ranking);
	if (ranking.count)
		print_words(&query->print, "\n%12s %10s %12s%s  %-9s%s\n", "BYTES", "OBJECTS",
			    "RETAINED", compares ? "    BYTES NOW" : "", "TYPE", "PATH");
	for (size_t i = 0; !err && i < ranking.count; i++)
		print_shape(&query->print, shapes->items[ranking.items[i].index], compares);
	print_left_out(&query->print, &ranking);
	free(ranking.items);
	return err;
}

int lua_heap_finish(struct query *query)
{
	return print_shapes(query, false);
}

int lua_snapshot_prepare(struct query *query)
{
	return heap_snapshot_check(query->args[0]);
}

int lua_snapshot_finish(struct query *query)
{
	return heap_snapshot_write(query->shapes, query->args[0]);
}

int lua_diff_prepare(struct query *query)
{
	int err = heap_snapshot_read(query->shapes, MOMENT_BEFORE, query->args[0]);

	if (!err && query->count > 1)
		err = heap_snapshot_read(query->shapes, MOMENT_NOW, query->args[1]);
	return err;
}

int lua_diff_finish(struct query *query)
{
	struct shape_sum before = shapes_total(query->shapes, MOMENT_BEFORE);
	struct shape_sum now = shapes_total(query->shapes, MOMENT_NOW);
	const struct heap_sum *heaps = query->shapes->heaps;
	struct printer *print = &query->print;

	if (heaps[MOMENT_BEFORE].processes != heaps[MOMENT_NOW].processes)
		say("the number of processes was %llu and is %llu, so their sums differ for that alone",
		    heaps[MOMENT_BEFORE].processes, heaps[MOMENT_NOW].processes);
	print_begin(print, "heap_change");
	print_words(print, "change: ");
	print_growth(print, "bytes_change", 0, heaps[MOMENT_BEFORE].bytes, heaps[MOMENT_NOW].bytes);
	print_words(print, "bytes in all, and ");
	print_growth(print, "live_bytes_change", 0, before.bytes, now.bytes);
	print_words(print, "in ");
	print_growth(print, "live_count_change", 0, before.count, now.count);
	print_words(print, "live objects");
	print_end(print);
	return print_shapes(query, true);
}

static void print_retained(struct query *query, const struct census *census, u32 index)
{
	const struct reach_node *node = &census->reach.nodes[index];
	struct printer *print = &query->print;

	print_begin(print, "retained");
	if (query->target->pid)
		print_number(print, "pid", NULL, query->target->pid);
	print_column(print, "retained_bytes", "", 12, (s64)census->retained[index]);
	print_column(print, "bytes", " ", 12,
		     (s64)object_size(query->vm, node->object, node->type));
	print_text(print, "kind", NULL, lua_types[node->type].name);
	print_address(print, "address", "  ", lua_types[node->type].cast, node->object);
	print_text(print, "path", "  ",
		   shape_path(census->shapes.items[census->shape_of[index]]).text);
	print_end(print);
}

static int rank_retainers(struct ranking *ranking, const struct census *census, u64 goal)
{
	const struct reach_node *nodes = census->reach.nodes;
	int err = 0;

	/* Every link of a list retains nearly all of it, and an upvalue little but its value. */
	for (u32 i = 0; !err && i < census->reach.count; i++)
		if (goal ? nodes[i].object == goal :
			   !census->is_inner[i] && nodes[i].type != LUA_UPVALUE)
			err = ranking_offer(ranking, i, census->retained[i]);
	ranking_settle(ranking);
	return err ?: goal && !ranking->count ? reach_fail_garbage(goal) : 0;
}

int lua_retained(struct query *query)
{
	struct ranking ranking = { .limit = query->limit };
	struct census census;
	u64 goal = 0;
	int err = query->count ? query_any_object(query, query->args[0], &goal) : 0;

	if (err)
		return err;
	err = take_census(query, &census) ?: rank_retainers(&ranking, &census, goal);
	if (!err) {
		if (query->is_one_of_many)
			print_words(&query->print, "%s:\n", query->target->name);
		print_words(&query->print, "    RETAINED        BYTES  OBJECT and PATH\n");
		for (size_t i = 0; i < ranking.count; i++)
			print_retained(query, &census, ranking.items[i].index);
		print_left_out(&query->print, &ranking);
	}
	free(ranking.items);
	census_deinit(&census);
	return err;
}
