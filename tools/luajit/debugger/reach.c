// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "base/error.h"
#include "luajit/debugger/heap.h"
#include "luajit/debugger/ir.h"
#include "luajit/debugger/reach.h"
#include "luajit/debugger/thread.h"

/* These follow the VM's own roots, in reach_node.detail. */
enum {
	ROOT_GLOBALS = LUA_ROOT_FINALIZERS + 1,
	ROOT_REGISTRY,
	ROOT_MAIN,
	ROOT_RUNNING,
};

struct lua_text reach_root_name(u64 detail)
{
	static const char *const names[] = { "io.input", "io.output",	"finalizers",	 "globals",
					     "registry", "main thread", "running thread" };

	if (detail >= LUA_ROOT_INPUT)
		return lua_format("%s", names[detail - LUA_ROOT_INPUT]);
	if (detail >= LUA_ROOT_METATABLES)
		return lua_format("%s metatable", lua_types[detail - LUA_ROOT_METATABLES].name);
	return lua_format("metamethod names");
}

/* Returns whether @object is new. */
static bool mark(struct reach *reach, const struct target_region *region, u64 object)
{
	u8 **bits = &reach->seen[region - reach->vm->target->regions];
	u64 index = (object - region->start) / 8;

	if (!*bits)
		*bits = calloc((region->end - region->start) / 64 + 1, 1);
	if (!*bits) {
		reach->err = fail_memory();
		return false;
	}
	if ((*bits)[index / 8] & 1 << index % 8)
		return false;
	(*bits)[index / 8] |= 1 << index % 8;
	return true;
}

/* @edge has the parent, and how it holds the object. A @type of LUA_NIL allows any. */
static void follow(struct reach *reach, struct reach_node edge, u64 object, enum lua_type type)
{
	if (!object)
		return;
	edge.object = object;
	edge.type = object_type(reach->vm, object);
	if (edge.type == LUA_NIL || (type != LUA_NIL && edge.type != type)) {
		/* A frame's unused slots may hold anything that was there before. */
		reach->broken += edge.via != VIA_SLOT;
		return;
	}
	if (!mark(reach, target_region(reach->vm->target, object), object))
		return;
	if (reach->count == UINT32_MAX ||
	    array_add(&reach->nodes, &reach->count, &edge, sizeof(edge)))
		reach->err = fail_memory();
}

static void follow_value(struct reach *reach, struct reach_node edge, u64 value)
{
	if (lua_is_object_type(lua_type_of(value)))
		follow(reach, edge, value & LUA_ADDRESS_MASK, lua_type_of(value));
}

static struct reach_node edge(u32 parent, enum reach_via via, u64 detail)
{
	return (struct reach_node){ .parent = parent, .via = via, .detail = detail };
}

static void follow_field(struct reach *reach, u32 from, enum reach_via via, u64 field,
			 enum lua_type type)
{
	follow(reach, edge(from, via, 0), vm_u64(reach->vm, field), type);
}

/* The weakness of the latest metatable, since a class's objects come in crowds. */
struct weakness {
	u64 metatable;
	bool keys, values;
};

static void read_weakness(const struct vm *vm, struct weakness *weak, u64 metatable)
{
	u64 mode = 0;

	if (metatable == weak->metatable)
		return;
	*weak = (struct weakness){ .metatable = metatable };
	/* A metatable remembers that it lacks a metamethod, which spares most searches. */
	if (object_type(vm, metatable) == LUA_TABLE &&
	    !(vm_u8(vm, metatable + LUA_TABLE_ABSENT) & LUA_ABSENT_MODE))
		mode = table_object(vm, metatable, "__mode", LUA_STRING);
	if (mode) {
		struct lua_text text = string_text(vm, mode);

		weak->keys = strchr(text.text, 'k');
		weak->values = strchr(text.text, 'v');
	}
}

static void expand_table(struct reach *reach, u32 from, u64 table, struct weakness *weak)
{
	u64 metatable = vm_u64(reach->vm, table + LUA_TABLE_META);
	struct table_cursor cursor = table_open(reach->vm, table);

	if (metatable)
		read_weakness(reach->vm, weak, metatable);
	/* The collector takes no string out of a weak table. */
	while (table_next(&cursor)) {
		if (!metatable || !weak->values || lua_type_of(cursor.value) == LUA_STRING)
			follow_value(reach, edge(from, VIA_FIELD, cursor.key), cursor.value);
		if (!metatable || !weak->keys || lua_type_of(cursor.key) == LUA_STRING)
			follow_value(reach, edge(from, VIA_KEY, 0), cursor.key);
	}
	follow(reach, edge(from, VIA_METATABLE, 0), metatable, LUA_TABLE);
}

static void expand_function(struct reach *reach, u32 from, u64 function)
{
	const struct vm *vm = reach->vm;
	u64 proto = function_proto(vm, function);
	u64 count = vm_u8(vm, function + LUA_FUNC_UPVALUE_COUNT);

	for (u64 i = 0; i < count; i++) {
		u64 slot = function + LUA_FUNC_C_UPVALUES + i * LUA_SLOT, upvalue;

		if (proto) {
			upvalue = vm_u64(vm, function + LUA_FUNC_UPVALUES + 8 * i);
			follow(reach, edge(from, VIA_UPVALUE, i), upvalue, LUA_UPVALUE);
			slot = vm_peek(vm, upvalue + LUA_UPVALUE_SLOT, 8);
		}
		follow_value(reach, edge(from, VIA_UPVALUE, i), vm_peek(vm, slot, 8));
	}
	follow(reach, edge(from, VIA_PROTO, 0), proto, LUA_PROTO);
}

static void follow_trace(struct reach *reach, u32 from, u64 field)
{
	struct lua_walk reader = vm_reader(reach->vm);

	follow(reach, edge(from, VIA_TRACE, 0), lua_trace_of(&reader, vm_u16(reach->vm, field)),
	       LUA_TRACE);
}

static void expand_proto(struct reach *reach, u32 from, u64 proto)
{
	const struct vm *vm = reach->vm;
	u64 constants = vm_u64(vm, proto + LUA_PROTO_CONSTANTS);
	u64 count = min_u64(vm_u32(vm, proto + LUA_PROTO_OBJECT_COUNT),
			    vm_u32(vm, proto + LUA_PROTO_SIZE) / 8);

	for (u64 i = 1; i <= count && !vm->target->faulted; i++)
		follow_field(reach, from, VIA_CONSTANT, constants - 8 * i, LUA_NIL);
	follow_field(reach, from, VIA_CONSTANT, proto + LUA_PROTO_CHUNK, LUA_STRING);
	follow_trace(reach, from, proto + LUA_PROTO_TRACE);
}

static void expand_trace(struct reach *reach, u32 from, u64 trace)
{
	u32 ref = 0;
	u64 object;

	while ((object = ir_next_object(reach->vm, trace, &ref)))
		follow(reach, edge(from, VIA_CONSTANT, 0), object, LUA_NIL);
	follow_trace(reach, from, trace + LUA_TRACE_LINK);
	follow_trace(reach, from, trace + LUA_TRACE_NEXT_ROOT);
	follow_trace(reach, from, trace + LUA_TRACE_NEXT_SIDE);
	follow_field(reach, from, VIA_PROTO, trace + LUA_TRACE_PROTO, LUA_PROTO);
}

static void expand_thread(struct reach *reach, u32 from, u64 thread)
{
	u64 slot, end;

	for (thread_slots(reach->vm, thread, &slot, &end); slot < end; slot += LUA_SLOT)
		follow_value(reach, edge(from, VIA_SLOT, slot), vm_u64(reach->vm, slot));
}

static void expand_userdata(struct reach *reach, u32 from, u64 userdata)
{
	u64 buffer = userdata + LUA_USERDATA_DATA;

	follow_field(reach, from, VIA_METATABLE, userdata + LUA_USERDATA_META, LUA_TABLE);
	if (vm_u8(reach->vm, userdata + LUA_USERDATA_KIND) != USERDATA_BUFFER)
		return;
	if (vm_u64(reach->vm, buffer + LUA_BUFFER_FLAGS) & LUA_BUFFER_SHARES)
		follow_field(reach, from, VIA_BUFFER, buffer + LUA_BUFFER_SOURCE, LUA_NIL);
	follow_field(reach, from, VIA_BUFFER, buffer + LUA_BUFFER_DICTIONARIES, LUA_TABLE);
	follow_field(reach, from, VIA_BUFFER, buffer + LUA_BUFFER_DICTIONARIES + 8, LUA_TABLE);
}

static void expand(struct reach *reach, u32 index, struct weakness *weak)
{
	u64 object = reach->nodes[index].object;
	enum lua_type type = reach->nodes[index].type;

	if (type == LUA_TABLE)
		expand_table(reach, index, object, weak);
	else if (type == LUA_FUNCTION)
		expand_function(reach, index, object);
	else if (type == LUA_PROTO)
		expand_proto(reach, index, object);
	else if (type == LUA_TRACE)
		expand_trace(reach, index, object);
	else if (type == LUA_THREAD)
		expand_thread(reach, index, object);
	else if (type == LUA_USERDATA)
		expand_userdata(reach, index, object);
	if (object_env(object, type))
		follow_field(reach, index, VIA_ENV, object_env(object, type), LUA_TABLE);
}

static void add_roots(struct reach *reach)
{
	const struct vm *vm = reach->vm;
	u64 roots = vm->layout.global + vm->layout.running + LUA_CUR_ROOTS;

	follow(reach, edge(0, VIA_ROOT, ROOT_GLOBALS), vm_u64(vm, vm->main + LUA_THREAD_ENV),
	       LUA_TABLE);
	follow(reach, edge(0, VIA_ROOT, ROOT_REGISTRY), vm_registry(vm), LUA_TABLE);
	follow(reach, edge(0, VIA_ROOT, ROOT_MAIN), vm->main, LUA_THREAD);
	follow(reach, edge(0, VIA_ROOT, ROOT_RUNNING), vm_running(vm), LUA_THREAD);
	for (u64 i = 0; i < LUA_ROOT_FINALIZERS; i++)
		follow(reach, edge(0, VIA_ROOT, i), vm_u64(vm, roots + 8 * i), LUA_NIL);
	/* Only later builds have this one. */
	follow(reach, edge(0, VIA_ROOT, LUA_ROOT_FINALIZERS),
	       object_root(vm, LUA_ROOT_FINALIZERS, LUA_TABLE), LUA_TABLE);
}

int reach_init(struct reach *reach, const struct vm *vm, u64 goal)
{
	struct weakness weak = { 0 };
	u64 bytes = 0;

	*reach = (struct reach){ .vm = vm, .seen = calloc(vm->target->region_count, sizeof(u8 *)) };
	if (!reach->seen)
		return fail_memory();
	add_roots(reach);
	for (u32 i = 0; !reach->err && i < reach->count && reach->nodes[i].object != goal; i++) {
		u64 object = reach->nodes[i].object;

		/* This bounds all the work on objects that overlap. */
		bytes += object_size(vm, object, reach->nodes[i].type);
		if (bytes <= vm->target->size)
			expand(reach, i, &weak);
		if (bytes > vm->target->size || vm->target->faulted)
			return heap_corrupt(vm, object, "an object does not fit in memory");
	}
	return reach->err;
}

void reach_deinit(struct reach *reach)
{
	for (size_t i = 0; reach->seen && i < reach->vm->target->region_count; i++)
		free(reach->seen[i]);
	free(reach->seen);
	free(reach->nodes);
}
