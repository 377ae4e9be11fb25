// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "luajit/debugger/fold.h"
#include "luajit/debugger/proto.h"
#include "luajit/debugger/thread.h"

/* A table with more hash slots than these is data, whatever its keys look like. */
#define RECORD_SLOTS_MAX    256
#define NAMESPACE_SLOTS_MAX 1024
/* Of the fields of one shape. Further ones become [*]. */
#define NAMES_MAX  1024
#define NAME_SHOWN 48
#define FRAMES_MAX 64 /* that are searched for a local variable */
#define TURNS_MAX  (1 << 18)
#define ANY_KEY	   "[*]"

/* Remembers where one step from a shape leads, since to put each into words would be slow. */
struct turn {
	struct turn_key {
		u64 what; /* a root's number, or the address of a name, prototype or bytecode */
		u32 from; /* the shape's index */
		u16 index;
		u8 via, type;
	} key;
	struct shape *to;
	UT_hash_handle hh;
};

struct fold {
	const struct vm *vm;
	const struct reach *reach;
	struct shapes *shapes;
	struct turn *turns;
	u64 modules, globals, registry; /* their keys are names, even if no code says so */
};

static u64 hash_slots(const struct vm *vm, u64 table)
{
	return vm_u32(vm, table + LUA_TABLE_NODE_MASK) + 1ULL;
}

/* Whether a programmer chose the string that is this key, as opposed to its being data. */
static bool is_name(const struct fold *fold, u64 table, u64 string)
{
	const struct reach_node *node = reach_find(fold->reach, string);
	u64 slots = hash_slots(fold->vm, table);
	const char *bytes;
	u32 len;

	if (!node || node->type != LUA_STRING)
		return false;
	if (node->in_code)
		return true;
	if (table == fold->modules || table == fold->globals || table == fold->registry)
		return slots <= NAMESPACE_SLOTS_MAX;
	if (slots > RECORD_SLOTS_MAX)
		return false;
	bytes = string_bytes(fold->vm, string, &len);
	for (u32 i = 0; i < len; i++)
		if (i == NAME_SHOWN || !lua_is_letter(bytes[i]))
			return false;
	return len;
}

static struct turn_key turn_of(const struct fold *fold, const struct reach_node *node, u32 from)
{
	struct turn_key key = { .from = from, .via = node->via, .type = node->type };
	u64 holder = fold->reach->nodes[node->parent].object;
	u64 string = node->detail & LUA_ADDRESS_MASK;
	struct lua_frame frame;

	if (node->via == VIA_ROOT) {
		key.what = node->detail;
	} else if (node->via == VIA_FIELD) {
		if (lua_type_of(node->detail) == LUA_STRING && is_name(fold, holder, string))
			key.what = string;
	} else if (node->via == VIA_UPVALUE) {
		key.what = function_proto(fold->vm, holder);
		key.index = node->detail;
	} else if (node->via == VIA_SLOT &&
		   thread_frame_of(fold->vm, holder, node->detail, FRAMES_MAX, &frame) &&
		   node->detail - frame.base < PROTO_SLOTS_MAX * LUA_SLOT) {
		key.what = frame.pc;
		key.index = (node->detail - frame.base) / LUA_SLOT;
	}
	return key;
}

static struct lua_text field_step(const struct vm *vm, u64 string)
{
	struct lua_text name = string_text(vm, string);
	size_t len = strlen(name.text);

	if (len && len <= NAME_SHOWN && lua_name_length(name.text) == len)
		return lua_format(".%s", name.text);
	return lua_format("[\"%.*s\"%s]", NAME_SHOWN, name.text, len > NAME_SHOWN ? "..." : "");
}

/* The folder is left out, since a release may be in a new one. */
static struct lua_text variable_step(const struct vm *vm, const char *kind, const char *name,
				     u64 proto)
{
	struct lua_text place = proto_place(vm, proto, 0);
	const char *file = basename(place.text);

	file += strlen(file) - min_u64(strlen(file), NAME_SHOWN);
	return lua_format(" -> %s %.*s of %s", kind, NAME_SHOWN, *name ? name : "?", file);
}

static struct lua_text step_of(const struct vm *vm, const struct turn_key *key)
{
	struct lua_text name = { "" };
	u64 proto = 0;

	if (key->via == VIA_ROOT) {
		name = reach_root_name(key->what);
		return strcmp(name.text, "globals") ? name : lua_format("_G");
	}
	if (key->via == VIA_FIELD)
		return key->what ? field_step(vm, key->what) : lua_format(ANY_KEY);
	if (key->via == VIA_UPVALUE && key->what)
		return variable_step(vm, "upvalue",
				     proto_upvalue_name(vm, key->what, key->index).text, key->what);
	if (key->via == VIA_SLOT && key->what)
		proto = proto_at(vm, key->what);
	if (proto)
		name = proto_local_name(vm, proto, key->what, key->index);
	if (*name.text)
		return variable_step(vm, "local", name.text, proto);
	return lua_format(" -> %s", reach_via_name(key->via));
}

/* Stands for the set of a small table's string keys. 0 for anything else. */
static u64 keys_of(const struct vm *vm, u64 table)
{
	struct table_cursor cursor;
	u64 sum = 0;

	if (object_type(vm, table) != LUA_TABLE || hash_slots(vm, table) > RECORD_SLOTS_MAX)
		return 0;
	cursor = table_open(vm, table);
	for (cursor.next = cursor.array_len; table_next(&cursor);)
		if (lua_type_of(cursor.key) == LUA_STRING)
			sum += table_hash(&cursor.key, sizeof(cursor.key));
	return sum;
}

static bool is_same_step(const struct shape_key *a, const struct shape_key *b)
{
	return a->type == b->type && !strcmp(a->step, b->step);
}

/*
 * Finds the shape above @key that it repeats, as in a list or a tree. One step that comes twice
 * is not enough: in users[*].orders[*], orders are not users.
 */
static struct shape *find_repeat(const struct vm *vm, const struct shape_key *key, u64 holder,
				 bool is_named)
{
	u64 keys = is_named ? keys_of(vm, holder) : 0;

	for (struct shape *above = key->parent; above && above->key.parent;
	     above = above->key.parent) {
		if (!is_same_step(&above->key, key))
			continue;
		if (is_same_step(&above->key.parent->key, &key->parent->key) ||
		    (is_named && above == key->parent) ||
		    (keys && keys == keys_of(vm, above->holder)))
			return above;
	}
	return NULL;
}

static struct shape *take_turn(struct fold *fold, struct turn_key turn,
			       const struct reach_node *node)
{
	struct shape *from = turn.via == VIA_ROOT ? NULL : fold->shapes->items[turn.from], *to;
	struct shape_key key = shape_key(from, turn.type, step_of(fold->vm, &turn).text);
	u64 holder = fold->reach->nodes[node->parent].object;

	if (from && turn.via == VIA_FIELD && turn.what && !table_find(fold->shapes->table, key) &&
	    from->names++ >= NAMES_MAX) {
		key = shape_key(from, turn.type, ANY_KEY);
		turn.what = 0;
	}
	to = find_repeat(fold->vm, &key, holder, turn.what);
	if (to)
		to->repeats = true;
	else
		to = shapes_get(fold->shapes, &key);
	if (to && !to->holder)
		to->holder = holder;
	return to;
}

static struct shape *shape_for(struct fold *fold, const struct reach_node *node, u32 from)
{
	struct turn_key key = turn_of(fold, node, from);
	struct turn *turn = table_find(fold->turns, key);

	if (node->object == fold->modules) {
		struct shape_key root = shape_key(NULL, node->type, "package.loaded");

		return shapes_get(fold->shapes, &root);
	}
	if (turn)
		return turn->to;
	if (HASH_COUNT(fold->turns) >= TURNS_MAX)
		return take_turn(fold, key, node);
	turn = table_get(fold->turns, key);
	if (!turn)
		return NULL;
	turn->to = take_turn(fold, key, node);
	return turn->to;
}

int fold_paths(const struct reach *reach, struct shapes *shapes, u32 *shape_of)
{
	const struct vm *vm = reach->vm;
	struct fold fold = {
		.vm = vm,
		.reach = reach,
		.shapes = shapes,
		.modules = vm_modules(vm),
		.globals = vm_u64(vm, vm->main + LUA_THREAD_ENV),
		.registry = vm_registry(vm),
	};
	size_t i;

	for (i = 0; i < reach->count; i++) {
		const struct reach_node *node = &reach->nodes[i];
		struct shape *shape =
			shape_for(&fold, node, node->via == VIA_ROOT ? 0 : shape_of[node->parent]);

		if (!shape)
			break;
		shape_of[i] = shape->index;
	}
	table_clear(fold.turns, free);
	return i == reach->count ? 0 : fail_memory();
}
