// SPDX-License-Identifier: GPL-2.0
/*
 * Runs the commands on a copy of a real heap, damaged in seeded ways. Any result will do,
 * except a crash, a hang, a sanitizer's report or a failure without a message.
 */
#include "kselftest_harness.h"

#include <fcntl.h>
#include <limits.h>

/* The harness and the tool both define these. */
#undef ARRAY_SIZE
#undef __printf

#include "luajit/debugger/heap.h"
#include "luajit/debugger/query.h"
#include "base/array.h"
#include "base/error.h"

TEST_NEEDS("LuaJIT")

#define TURNS	     150
#define WOUNDS	     24
#define CENSUS_EVERY 3
#define TIMEOUT	     600
#define SKIPPED_SIZE 4096 /* listing the larger objects only takes time */

/* $0 is the top of the tree, and $1 the script and its arguments. */
#define LAUNCH                                                                         \
	"root=$(\"$0/scripts/luajit.sh\" luajit2) && cd \"$0/tests/fixtures/lua\" && " \
	"LUA_PATH=\"?.lua;$(echo \"$root\"/usr/share/luajit*)/?.lua\" "                \
	"exec \"$root/usr/bin/luajit\" $1"

struct objects {
	u64 *items;
	size_t count;
};

FIXTURE(heap)
{
	pid_t child;
	struct target target;
	struct vms vms;
	struct exports *exports;
	struct objects objects[LUA_TYPES];
	struct out out;
	unsigned int seed;
};

FIXTURE_VARIANT(heap)
{
	const char *script;
	int lines; /* that it prints before it waits */
};

/* clang-format off */
FIXTURE_VARIANT_ADD(heap, scene) {
	.script = "scene.lua code.lua code.lua",
	.lines = 3,
};

FIXTURE_VARIANT_ADD(heap, traces) {
	.script = "traces.lua",
	.lines = 3,
};

FIXTURE_VARIANT_ADD(heap, in_trace) {
	.script = "busy.lua call_from_trace",
	.lines = 1,
};

/* clang-format on */

static pid_t launch(const char *script, int lines)
{
	char program[PATH_MAX] = "", byte;
	int input[2], output[2];
	pid_t child;

	if (readlink("/proc/self/exe", program, sizeof(program) - 16) < 0 || pipe(input) ||
	    pipe(output))
		return -1;
	stpcpy(strrchr(program, '/'), "/../../..");
	child = fork();
	if (!child) {
		dup2(input[0], STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		close(input[1]);
		unsetenv("LD_PRELOAD");
		execlp("sh", "sh", "-c", LAUNCH, program, script, NULL);
		_exit(1);
	}
	close(output[1]);
	while (lines && read(output[0], &byte, 1) == 1)
		lines -= byte == '\n';
	return lines ? -1 : child;
}

static bool is_reading(pid_t pid)
{
	char call[256];

	return !read_line(call, sizeof(call), "/proc/%d/syscall", pid) ||
	       !strncmp(call, "0 0x0 ", 6);
}

static void collect(void *context, u64 object, enum lua_type type, u64 size)
{
	struct objects *objects = (struct objects *)context + type;

	if (size < SKIPPED_SIZE)
		array_add(&objects->items, &objects->count, &object, sizeof(object));
}

FIXTURE_SETUP(heap)
{
	self->child = launch(variant->script, variant->lines);
	ASSERT_GT(self->child, 0);
	while (!is_reading(self->child))
		usleep(1000);
	ASSERT_EQ(0, target_open_process(&self->target, self->child));
	ASSERT_EQ(0, vms_find(&self->vms, &self->target));
	self->exports = exports_create(&self->target);
	ASSERT_EQ(0, target_pause(&self->target));
	target_copy_and_resume(&self->target, self->vms.items->main);
	ASSERT_EQ(0, heap_for_each(self->vms.items, collect, self->objects));
	out_init(&self->out, open("/dev/null", O_WRONLY), "nowhere");
}

FIXTURE_TEARDOWN(heap)
{
	for (int type = 0; type < LUA_TYPES; type++)
		free(self->objects[type].items);
	exports_destroy(self->exports);
	vms_deinit(&self->vms);
	target_close(&self->target);
	kill(self->child, SIGKILL);
	waitpid(self->child, NULL, 0);
}

static u64 roll(FIXTURE_DATA(heap) * self, u64 sides)
{
	return rand_r(&self->seed) % sides;
}

/* Each type is as likely as any other, however few its objects. */
static u64 any_object(FIXTURE_DATA(heap) * self)
{
	const struct objects *objects;

	do {
		objects = &self->objects[roll(self, LUA_TYPES)];
	} while (!objects->count);
	return objects->items[roll(self, objects->count)];
}

/* A word of @object, or of something that it points to, such as its stack or its nodes. */
static u64 any_word(FIXTURE_DATA(heap) * self, u64 object)
{
	const struct vm *vm = self->vms.items;
	u64 word = object + 8 * roll(self, roll(self, 4) ? 16 : 80);

	if (object_type(vm, object) == LUA_TRACE && !roll(self, 3))
		return vm_peek(vm, object + LUA_TRACE_IR, 8) +
		       8 * (LUA_IR_BIAS + roll(self, 60) - 30);
	if (roll(self, 2) && target_at(&self->target, vm_peek(vm, word, 8), 8))
		return vm_peek(vm, word, 8) + 8 * roll(self, 40);
	return word;
}

static u64 any_damage(FIXTURE_DATA(heap) * self, u64 old)
{
	switch (roll(self, 6)) {
	case 0:
		return -roll(self, 2);
	case 1:
		return any_object(self);
	case 2:
		return lua_value_of(roll(self, LUA_TYPES), any_object(self));
	case 3:
		return old + 8 * roll(self, 16) - 64;
	default:
		return old ^ (roll(self, 255) + 1) << 8 * roll(self, 8);
	}
}

/* Returns 1 for a failure with a message, and -1 for one without. */
static int run(FIXTURE_DATA(heap) * self, struct query *query, int (*command)(struct query *),
	       const char *format, u64 number)
{
	char word[64], *args[] = { word };
	int err;

	snprintf(word, sizeof(word), format ?: "", number);
	query->args = args;
	query->count = !!format;
	query->print.is_json = roll(self, 2);
	self->target.faulted = false;
	error_set("%s", "");
	err = command(query) ?: target_check(&self->target);
	return !err ? 0 : *error_text() ? 1 : -1;
}

TEST_F_TIMEOUT(heap, survives_damage, TIMEOUT)
{
	static int (*const whole[])(struct query *) = { lua_vms,       lua_vmst,   lua_bt,
							lua_dumpstack, lua_gcstat, lua_threads,
							lua_trace };
	static int (*const each[])(struct query *) = {
		lua_val, lua_uv, lua_fenv, lua_bc, lua_ir, lua_bt, lua_dumpstack, lua_threadpc
	};
	struct query query = { .target = &self->target, .vms = &self->vms, .limit = 20 };
	size_t noticed = 0;

	query.naming.exports = self->exports;
	query.print.out = &self->out;
	for (unsigned int turn = 0; turn <= TURNS; turn++) {
		u64 hit[WOUNDS], old[WOUNDS], new;
		size_t wounds = turn % (WOUNDS + 1);
		u8 *places[WOUNDS];
		int worst = 0, result;

		self->seed = turn;
		for (size_t i = 0; i < wounds; i++) {
			hit[i] = roll(self, 20) ? any_object(self) : self->vms.items->layout.global;
			do {
				places[i] =
					(u8 *)target_at(&self->target, any_word(self, hit[i]), 8);
			} while (!places[i]);
			old[i] = load_le(places[i], 8);
			new = any_damage(self, old[i]);
			memcpy(places[i], &new, 8);
		}

		query.vm = NULL;
		query_choose(&query, self->vms.items);
		for (size_t i = 0; i < ARRAY_SIZE(whole); i++)
			worst |= run(self, &query, whole[i], NULL, 0);
		worst |= run(self, &query, lua_bt, "full", 0);
		if (turn % CENSUS_EVERY == 0)
			worst |= run(self, &query, lua_retained, NULL, 0);
		worst |= run(self, &query, lua_gcpath, "%llu", 500);
		ASSERT_TRUE(wounds ? worst >= 0 : !worst)
		TH_LOG("turn %u: %s", turn, error_text());
		noticed += worst;
		for (size_t i = 0; i < wounds * ARRAY_SIZE(each); i++) {
			result = run(self, &query, each[i % ARRAY_SIZE(each)], "0x%llx",
				     hit[i / ARRAY_SIZE(each)]);
			ASSERT_GE(result, 0);
		}

		while (wounds--)
			memcpy(places[wounds], &old[wounds], 8);
	}
	naming_deinit(&query.naming);
	EXPECT_GT(noticed, TURNS / 10);
}

TEST_HARNESS_MAIN
