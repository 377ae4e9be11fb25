// SPDX-License-Identifier: GPL-2.0
/* gcpath. */
#include "base/error.h"
#include "base/units.h"
#include "luajit/debugger/proto.h"
#include "luajit/debugger/reach.h"
#include "luajit/debugger/show.h"
#include "luajit/debugger/thread.h"

#define PATHS_MAX 100
/* A path down a linked list can be as long as the heap. This many steps show at each end. */
#define END_STEPS 100

struct match {
	u32 node;
	u64 bytes;
};

/* Names the local variable in @slot, if there is one. */
static void print_local(struct query *query, u64 thread, u64 slot)
{
	struct lua_frame frame;
	struct lua_text name;

	print_address(&query->print, "slot", " ", "TValue", slot);
	if (!thread_frame_of(query->vm, thread, slot, UINT32_MAX, &frame))
		return;
	name = proto_local_name(query->vm, frame.proto, frame.pc, (slot - frame.base) / LUA_SLOT);
	if (*name.text)
		print_text(&query->print, "name", " local ", name.text);
	show_place(query, " at ", frame.proto, frame.pc);
}

static void print_upvalue(struct query *query, u64 function, u64 index)
{
	u64 proto = function_proto(query->vm, function);

	print_number(&query->print, "index", proto ? NULL : " ", (s64)index + 1);
	if (proto)
		print_text(&query->print, "name", " ",
			   proto_upvalue_name(query->vm, proto, index).text);
	print_text(&query->print, "of", " of ", naming_function(&query->naming, function).text);
}

static void print_step(struct query *query, const struct reach *reach, u32 index)
{
	const struct reach_node *node = &reach->nodes[index];
	u64 parent = reach->nodes[node->parent].object;
	struct printer *print = &query->print;

	print_open(print, NULL, '{');
	print_text(print, "via", node->via == VIA_FIELD ? NULL : " -> ", reach_via_name(node->via));
	if (node->via == VIA_FIELD)
		show_key(query, "key", "", node->detail);
	else if (node->via == VIA_UPVALUE)
		print_upvalue(query, parent, node->detail);
	else if (node->via == VIA_SLOT)
		print_local(query, parent, node->detail);
	print_address(print, "to", node->via == VIA_KEY ? " " : NULL, lua_types[node->type].cast,
		      node->object);
	print_words(print, node->via == VIA_FIELD ? "" : " ");
	print_close(print, '}');
}

static void print_path(struct query *query, const struct reach *reach, u32 last)
{
	const struct reach_node *node = &reach->nodes[last];
	struct printer *print = &query->print;
	u32 shown[2 * END_STEPS], at;
	size_t length = 0, skipped, count = 0;

	for (at = last; reach->nodes[at].via != VIA_ROOT; at = reach->nodes[at].parent)
		length++;
	skipped = length - min_u64(length, ARRAY_SIZE(shown));
	at = last;
	for (size_t i = 0; i < length; i++, at = reach->nodes[at].parent)
		if (i < END_STEPS || i >= END_STEPS + skipped)
			shown[count++] = at;

	print_begin(print, "path");
	print_number(print, "bytes", "", (s64)object_size(query->vm, node->object, node->type));
	show_value(query, "object", " bytes: ", lua_value_of(node->type, node->object));
	print_text(print, "root", "\n    ", reach_root_name(reach->nodes[at].detail).text);
	print_open(print, "steps", '[');
	while (count--) {
		print_step(query, reach, shown[count]);
		if (!skipped || count != END_STEPS)
			continue;
		print_open(print, NULL, '{');
		print_text(print, "via", " -> ", "skipped");
		print_number(print, "count", " ", (s64)skipped);
		print_words(print, " steps -> ");
		print_close(print, '}');
	}
	print_close(print, ']');
	print_end(print);
}

static int print_largest(struct query *query, const struct reach *reach, u64 size,
			 enum lua_type type)
{
	struct match largest[PATHS_MAX];
	size_t found = 0, at;

	for (u32 i = 0; i < reach->count; i++) {
		const struct reach_node *node = &reach->nodes[i];
		u64 bytes;

		if (type != LUA_NIL && node->type != type)
			continue;
		bytes = object_size(query->vm, node->object, node->type);
		if (bytes < size || (found++ >= PATHS_MAX && bytes <= largest[PATHS_MAX - 1].bytes))
			continue;
		for (at = min_u64(found, PATHS_MAX) - 1; at && largest[at - 1].bytes < bytes; at--)
			largest[at] = largest[at - 1];
		largest[at] = (struct match){ i, bytes };
	}
	for (at = 0; at < min_u64(found, PATHS_MAX); at++)
		print_path(query, reach, largest[at].node);
	if (!found)
		return strings_add(&query->target->notes,
				   "no live %s has %llu bytes; try a lower size",
				   type == LUA_NIL ? "object" : lua_types[type].name, size);
	if (found > PATHS_MAX)
		return strings_add(&query->target->notes, "these are the largest %d of %zu",
				   PATHS_MAX, found);
	return 0;
}

static int print_goal(struct query *query, const struct reach *reach, u64 goal)
{
	const struct reach_node *node = reach_find(reach, goal);

	if (!node)
		return reach_fail_garbage(goal);
	print_path(query, reach, node - reach->nodes);
	return 0;
}

static int parse_type(const char *word, enum lua_type *type)
{
	for (*type = LUA_STRING; *type <= LUA_USERDATA; ++*type)
		if (!strcmp(word, lua_types[*type].name) ||
		    !strcmp(word, lua_types[*type].abbreviation))
			return 0;
	return fail_usage(
		"'%s' is no type; give str, tab, func, thr, udata, cdata, upval, proto or tr",
		word);
}

static int parse_goal(struct query *query, u64 *goal)
{
	if (query->count > 1)
		return fail_usage("a TYPE goes with a SIZE, not an address; leave off '%s'",
				  query->args[1]);
	return query_any_object(query, query->args[0], goal);
}

int lua_gcpath(struct query *query)
{
	enum lua_type type = LUA_NIL;
	u64 goal = 0, size = 0;
	struct reach reach;
	int err = 0;

	if (query_is_pointer(query->args[0]) || query_is_path(query->args[0]))
		err = parse_goal(query, &goal);
	else if (!parse_size(query->args[0], &size))
		err = fail_usage(
			"'%s' is neither a size, an address nor a path; write 100K, 0x7f12 or a.b",
			query->args[0]);
	else if (query->count > 1)
		err = parse_type(query->args[1], &type);
	if (err)
		return err;

	query_copy_heap(query);
	err = query_heap_result(query, reach_init(&reach, query->vm, goal));
	err = err ?: reach_note_broken(&reach);
	if (!err)
		err = goal ? print_goal(query, &reach, goal) :
			     print_largest(query, &reach, size, type);
	reach_deinit(&reach);
	return err;
}
