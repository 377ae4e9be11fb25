// SPDX-License-Identifier: GPL-2.0
/* The input is a list of wounds to the heap in LUA_CORE, a core of a real LuaJIT. */
#include <fcntl.h>

#include "fuzz.h"
#include "luajit/debugger/heap.h"
#include "base/array.h"

#define WOUNDS_MAX 32

struct wound {
	u16 object;
	u8 byte;
	u8 kind;
	u32 value;
};

static struct target target;
static struct memory_file *core;
static u64 *objects;
static size_t count;

static void collect(void *context, u64 object, enum lua_type type, u64 size)
{
	array_add(&objects, &count, &object, sizeof(object));
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	struct vms vms;

	if (target_open_core(&target, getenv("LUA_CORE")) || vms_find(&vms, &target) ||
	    heap_for_each(vms.items, collect, NULL))
		abort();
	for (u64 at = 0; at < vms.items->state_size; at += UINT8_MAX + 1)
		collect(NULL, vms.items->main + at, LUA_NIL, 0);
	vms_deinit(&vms);
	core = file_with(target.core, target.core_size);
	return 0;
}

static u64 damage(const struct wound *wound, u64 old)
{
	switch (wound->kind % 4) {
	case 0:
		return (old & ~LUA_ADDRESS_MASK) | objects[wound->value % count];
	case 1:
		return old ^ (u64)wound->value << wound->kind / 4;
	case 2:
		return old + (int)wound->value % 4096;
	default:
		return (s64)(int)wound->value;
	}
}

static void apply(const struct wound *wound, bool undo)
{
	const u8 *at = target_at(&target, objects[wound->object % count] + (wound->byte & ~7), 8);
	u64 word = undo ? load_le(at, 8) : damage(wound, load_le(at, 8));

	if (at >= target.core && at < target.core + target.core_size &&
	    pwrite(core->fd, &word, sizeof(word), at - target.core) < 0)
		abort();
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static const char *const lines[] = {
		"bt full --core", "threads --core",   "gcstat --core", "gcpath 200 --core",
		"trace --core",	  "dumpstack --core", "ir 1 --core",   "reg _LOADED --core",
		"heap --core",	  "retained --core",
	};
	size_t nr_wounds = min_u64(size / sizeof(struct wound), WOUNDS_MAX);
	struct wound wounds[WOUNDS_MAX];

	memcpy(wounds, data, nr_wounds * sizeof(*wounds));
	for (size_t i = 0; i < nr_wounds; i++)
		apply(&wounds[i], false);
	run(&cmd_lua, lines[size % ARRAY_SIZE(lines)], core->path);
	for (size_t i = 0; i < nr_wounds; i++)
		apply(&wounds[i], true);
	return 0;
}
