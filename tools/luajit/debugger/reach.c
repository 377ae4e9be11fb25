// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "base/error.h"
#include "luajit/debugger/heap.h"
#include "luajit/debugger/ir.h"
#include "luajit/debugger/reach.h"
#include "luajit/debugger/thread.h"

#define OBJECT_SIZE_MIN 16
#define COUNT_MAX	(UINT32_MAX - 2)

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

const char *reach_via_name(enum reach_via via)
{
	static const char *const names[] = {
		[VIA_FIELD] = "field",	 [VIA_KEY] = "key",	    [VIA_METATABLE] = "metatable",
		[VIA_ENV] = "env",	 [VIA_UPVALUE] = "upvalue", [VIA_SLOT] = "stack",
		[VIA_PROTO] = "proto",	 [VIA_TRACE] = "trace",	    [VIA_CONSTANT] = "constant",
		[VIA_BUFFER] = "buffer", [VIA_ROOT] = "root",
	};

	return names[via];
}

const struct reach_node *reach_find(const struct reach *reach, u64 object)
{
	const struct target_region *region = target_region(reach->vm->target, object);
	const u32 *seen = region ? reach->seen[region - reach->vm->target->regions] : NULL;
	u32 vertex = seen ? seen[(object - region->start) / OBJECT_SIZE_MIN] : 0;

	return vertex && reach->nodes[vertex - 1].object == object ? &reach->nodes[vertex - 1] :
								     NULL;
}

/* Returns the vertex of the node's object, which it adds if it is new, or 0 for want of memory. */
static u32 add_node(struct reach *reach, const struct reach_node *node)
{
	const struct target_region *region = target_region(reach->vm->target, node->object);
	u32 **seen = &reach->seen[region - reach->vm->target->regions], *vertex;

	if (!*seen)
		*seen = calloc((region->end - region->start) / OBJECT_SIZE_MIN + 1, sizeof(**seen));
	if (!*seen)
		return 0;
	vertex = &(*seen)[(node->object - region->start) / OBJECT_SIZE_MIN];
	if (!*vertex && reach->count < COUNT_MAX &&
	    !array_add(&reach->nodes, &reach->count, node, sizeof(*node)))
		*vertex = reach->count;
	return *vertex;
}

static bool add_edge(struct graph *graph, u32 from, u32 to)
{
	struct graph_edge edge = { from, to };

	return graph->edge_count < COUNT_MAX &&
	       !array_add(&graph->edges, &graph->edge_count, &edge, sizeof(edge));
}

/*
 * @edge has the parent, and how it holds the object. @holder is the vertex that has the reference
 * itself. A @type of LUA_NIL allows any. Returns the object's vertex, or 0.
 */
static u32 follow_from(struct reach *reach, u32 holder, struct reach_node edge, u64 object,
		       enum lua_type type)
{
	u32 vertex;

	if (!object)
		return 0;
	edge.object = object;
	edge.type = object_type(reach->vm, object);
	if (edge.type == LUA_NIL || (type != LUA_NIL && edge.type != type)) {
		/* A frame's unused slots may hold anything that was there before. */
		reach->broken += edge.via != VIA_SLOT;
		return 0;
	}
	vertex = add_node(reach, &edge);
	if (!vertex || (reach->has_graph && !add_edge(&reach->graph, holder, vertex)))
		reach->err = fail_memory();
	else if (edge.via == VIA_CONSTANT && reach->nodes[edge.parent].type == LUA_PROTO)
		reach->nodes[vertex - 1].in_code = true;
	return vertex;
}

static u32 follow(struct reach *reach, struct reach_node edge, u64 object, enum lua_type type)
{
	return follow_from(reach, edge.via == VIA_ROOT ? 0 : edge.parent + 1, edge, object, type);
}

static void follow_value_from(struct reach *reach, u32 holder, struct reach_node edge, u64 value)
{
	if (lua_is_object_type(lua_type_of(value)))
		follow_from(reach, holder, edge, value & LUA_ADDRESS_MASK, lua_type_of(value));
}

static void follow_value(struct reach *reach, struct reach_node edge, u64 value)
{
	follow_value_from(reach, edge.parent + 1, edge, value);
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
		u32 holder = 0;

		if (proto) {
			upvalue = vm_u64(vm, function + LUA_FUNC_UPVALUES + 8 * i);
			holder = follow(reach, edge(from, VIA_UPVALUE, i), upvalue, LUA_UPVALUE);
			slot = vm_peek(vm, upvalue + LUA_UPVALUE_SLOT, 8);
		}
		/* A path goes straight to the value, but the upvalue is what retains it. */
		follow_value_from(reach, holder ?: from + 1, edge(from, VIA_UPVALUE, i),
				  vm_peek(vm, slot, 8));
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
	u32 registry;

	follow(reach, edge(0, VIA_ROOT, ROOT_GLOBALS), vm_u64(vm, vm->main + LUA_THREAD_ENV),
	       LUA_TABLE);
	registry = follow(reach, edge(0, VIA_ROOT, ROOT_REGISTRY), vm_registry(vm), LUA_TABLE);
	/* This comes early, so that a module goes by its own name and not as somebody's upvalue. */
	if (registry && reach->has_graph)
		follow(reach, edge(registry - 1, VIA_FIELD, 0), vm_modules(vm), LUA_TABLE);
	follow(reach, edge(0, VIA_ROOT, ROOT_MAIN), vm->main, LUA_THREAD);
	follow(reach, edge(0, VIA_ROOT, ROOT_RUNNING), vm_running(vm), LUA_THREAD);
	for (u64 i = 0; i < LUA_ROOT_FINALIZERS; i++)
		follow(reach, edge(0, VIA_ROOT, i), vm_u64(vm, roots + 8 * i), LUA_NIL);
	/* Only later builds have this one. */
	follow(reach, edge(0, VIA_ROOT, LUA_ROOT_FINALIZERS),
	       object_root(vm, LUA_ROOT_FINALIZERS, LUA_TABLE), LUA_TABLE);
}

static bool waits_its_turn(const struct reach *reach, u32 index)
{
	enum lua_type type = reach->nodes[index].type;

	return reach->has_graph && (type == LUA_THREAD || type == LUA_TRACE);
}

static int search(struct reach *reach, u64 goal)
{
	const struct vm *vm = reach->vm;
	struct weakness weak = { 0 };
	u32 next = 0, next_late = 0;
	u64 bytes = 0;

	reach->seen = calloc(vm->target->region_count, sizeof(*reach->seen));
	if (!reach->seen)
		return fail_memory();
	add_roots(reach);
	while (!reach->err && next_late < reach->count) {
		bool is_late = next == reach->count;
		u32 i = is_late ? next_late++ : next++;
		u64 object = reach->nodes[i].object;

		if (object == goal)
			break;
		if (waits_its_turn(reach, i) != is_late)
			continue;
		/* This bounds all the work on objects that overlap. */
		bytes += object_size(vm, object, reach->nodes[i].type);
		if (bytes <= vm->target->size)
			expand(reach, i, &weak);
		if (bytes > vm->target->size || vm->target->faulted)
			return heap_corrupt(vm, object, "an object does not fit in memory");
	}
	reach->graph.vertex_count = reach->count + 1;
	return reach->err;
}

int reach_init(struct reach *reach, const struct vm *vm, u64 goal)
{
	*reach = (struct reach){ .vm = vm };
	return search(reach, goal);
}

int reach_init_graph(struct reach *reach, const struct vm *vm)
{
	*reach = (struct reach){ .vm = vm, .has_graph = true };
	return search(reach, 0);
}

int reach_note_broken(const struct reach *reach)
{
	struct target *target = reach->vm->target;

	if (!reach->broken)
		return 0;
	return strings_add(&target->notes,
			   "%llu references lead to no object, so paths may be missing; %s",
			   reach->broken, target_advice(target));
}

int reach_fail_garbage(u64 object)
{
	return fail("no path leads to 0x%llx: it is garbage, or only weak tables hold it", object);
}

void reach_deinit(struct reach *reach)
{
	for (size_t i = 0; reach->seen && i < reach->vm->target->region_count; i++)
		free(reach->seen[i]);
	free(reach->seen);
	free(reach->nodes);
	free(reach->graph.edges);
}
