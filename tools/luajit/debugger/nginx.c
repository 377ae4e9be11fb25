// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "base/error.h"
#include "luajit/debugger/nginx.h"
#include "luajit/debugger/thread.h"

enum {
	PROCESS_MASTER = 1,
	PROCESS_WORKER = 3,
	PROCESSES_MAX = 1024,
	PROCESS_NAME = 32,
	PROCESS_SIZE = 48,

	ZONE_CONTEXT = 0,
	ZONE_ADDRESS = 8,
	ZONE_SIZE = 16,
	DICT_POOL = 8, /* in the zone's context */
	/* A slab pool begins with a lock whose size varies, so these count back from its "end". */
	POOL_END_MAX = 128,
	POOL_START = -8,
	POOL_FREE_PAGES = -16,

	TREE_SENTINEL = 8,
	TREE_DEPTH_MAX = 64,
	NODE_LEFT = 8,
	NODE_RIGHT = 16,
	NODE_PARENT = 24,

	EVENT_HANDLER = 16,
	EVENT_NODE = 40,

	/* In an event's data. That of a sleep has the event inside it. */
	TIMER_THREAD = 24,
	SLEEP_THREAD = 8,
	SLEEP_SIZE_MAX = 1024,
};

int nginx_workers(struct target *target, struct exports *exports, struct strings *workers)
{
	u64 role = exports_find(exports, "ngx_process"), list, count;

	if (!role || target_peek(target, role, 8) != PROCESS_MASTER)
		return 0;
	list = exports_find(exports, "ngx_processes");
	count = min_u64(target_peek(target, exports_find(exports, "ngx_last_process"), 8),
			PROCESSES_MAX);
	for (; count; count--, list += PROCESS_SIZE) {
		const u8 *name = target_at(target, target_peek(target, list + PROCESS_NAME, 8), 5);
		u64 pid = target_peek(target, list, 4);

		/* A kernel's core leaves out the names, which are constants. */
		if (!pid || pid >= PID_LIMIT || (name && !memcmp(name, "cache", 5)))
			continue;
		if (strings_add(workers, "%llu", pid))
			return ERR_FAILED;
	}
	return 1;
}

bool nginx_is_worker(struct target *target, struct exports *exports)
{
	return target_peek(target, exports_find(exports, "ngx_process"), 8) == PROCESS_WORKER;
}

u64 nginx_dicts(const struct vm *vm)
{
	return table_object(vm, table_object(vm, vm_modules(vm), "ngx", LUA_TABLE), "shared",
			    LUA_TABLE);
}

/* A dictionary is a table whose first item is a userdata, light in old modules, with its zone. */
static u64 zone_of(const struct vm *vm, u64 value)
{
	struct table_cursor cursor;

	if (lua_type_of(value) != LUA_TABLE)
		return 0;
	cursor = table_open(vm, value & LUA_ADDRESS_MASK);
	if (!table_next(&cursor))
		return 0;
	if (lua_type_of(cursor.value) == LUA_LIGHTUD)
		return lua_light_pointer(vm, cursor.value);
	if (lua_type_of(cursor.value) != LUA_USERDATA)
		return 0;
	return vm_peek(vm, (cursor.value & LUA_ADDRESS_MASK) + LUA_USERDATA_DATA, 8);
}

bool nginx_dict_read(const struct vm *vm, struct exports *exports, u64 value,
		     struct nginx_dict *dict)
{
	u64 page_size = vm_peek(vm, exports_find(exports, "ngx_pagesize"), 8);
	u64 zone = zone_of(vm, value), pool = vm_peek(vm, zone + ZONE_ADDRESS, 8);

	if (!pool || vm_peek(vm, vm_peek(vm, zone + ZONE_CONTEXT, 8) + DICT_POOL, 8) != pool)
		return false;
	*dict = (struct nginx_dict){ .capacity = vm_peek(vm, zone + ZONE_SIZE, 8) };
	for (u64 at = pool; page_size && at - pool <= POOL_END_MAX; at += 8) {
		u64 pages = vm_peek(vm, at + POOL_FREE_PAGES, 8);

		if (vm_peek(vm, at, 8) != pool + dict->capacity)
			continue;
		dict->has_free = vm_peek(vm, at + POOL_START, 8) - pool < dict->capacity &&
				 pages <= dict->capacity / page_size;
		dict->free = pages * page_size;
		break;
	}
	return true;
}

static struct nginx_timer read_timer(const struct vms *vms, u64 node)
{
	const struct vm *any = vms->items;
	struct nginx_timer timer = { .due_ms = vm_u64(any, node), .event = node - EVENT_NODE };
	u64 data = vm_u64(any, timer.event);
	bool sleeps = timer.event - data < SLEEP_SIZE_MAX &&
		      object_type(any, vm_peek(any, data + SLEEP_THREAD, 8)) == LUA_THREAD;
	u64 thread = vm_peek(any, data + (sleeps ? SLEEP_THREAD : TIMER_THREAD), 8);

	timer.handler = vm_u64(any, timer.event + EVENT_HANDLER);
	for (size_t i = 0; i < vms->count; i++) {
		if (!thread_belongs(&vms->items[i], thread))
			continue;
		timer.kind = sleeps ? NGINX_TIMER_SLEEP : NGINX_TIMER_LUA;
		timer.vm = &vms->items[i];
		timer.thread = thread;
	}
	return timer;
}

/* Each child must name its parent, and differ from its sibling, so no node comes twice. */
static bool is_child(const struct vm *vm, u64 child, u64 parent)
{
	return vm_u64(vm, child + NODE_PARENT) == parent &&
	       vm_u64(vm, parent + NODE_LEFT) != vm_u64(vm, parent + NODE_RIGHT);
}

int nginx_timers_init(struct nginx_timers *timers, const struct vms *vms, struct exports *exports)
{
	u64 tree = exports_find(exports, "ngx_event_timer_rbtree");
	u64 clock = exports_find(exports, "ngx_current_msec");
	u64 above[TREE_DEPTH_MAX], root, node, sentinel, parent = 0;
	const struct vm *vm = vms->items;
	size_t depth = 0;

	*timers = (struct nginx_timers){ 0 };
	if (!tree || !clock)
		return fail("%s is not nginx, or its program's file is gone; give an nginx worker",
			    vm->target->name);
	timers->now_ms = vm_u64(vm, clock);
	sentinel = vm_u64(vm, tree + TREE_SENTINEL);
	root = vm_u64(vm, tree);
	for (node = root; node != sentinel || depth;) {
		if (node == sentinel) {
			struct nginx_timer timer;

			parent = above[--depth];
			timer = read_timer(vms, parent);
			if (array_add(&timers->items, &timers->count, &timer, sizeof(timer)))
				return ERR_FAILED;
			node = vm_u64(vm, parent + NODE_RIGHT);
			continue;
		}
		if (depth == TREE_DEPTH_MAX || vm->target->faulted ||
		    (parent && (node == root || !is_child(vm, node, parent))))
			return fail("the timers of %s are corrupt at 0x%llx; try again",
				    vm->target->name, node);
		above[depth++] = node;
		parent = node;
		node = vm_u64(vm, node + NODE_LEFT);
	}
	return 0;
}

void nginx_timers_deinit(struct nginx_timers *timers)
{
	free(timers->items);
}
