// SPDX-License-Identifier: GPL-2.0
/* What lb, lrb, linfob and ldel ask of the module, with a list of traces in its place. */
#include "kselftest_harness.h"

/* The harness and the tool both define these. */
#undef ARRAY_SIZE
#undef __printf

#include "base/error.h"
#include "cmd/cmd.h"

static const struct trace_info traces[] = {
	{ .id = 1, .flags = IOTRACE_F_ALL_DISKS },
	{ .id = 2, .sources = "--lua-func a.lua:1" },
	{ .id = 3, .sources = "--lua-func a.lua:1", .nr_disks = 1 },
	{ .id = 4, .sources = "--lua-func a.lua:12" },
	{ .id = 5, .sources = "--lua-func a.lua:1\n--lua-func b.lua:1" },
	{ .id = 6, .sources = "--func main" },
};

static char asked[256];

#define note(...) snprintf(asked + strlen(asked), sizeof(asked) - strlen(asked), __VA_ARGS__)

int __wrap_module_open(struct module *module)
{
	return 0;
}

void __wrap_module_close(struct module *module)
{
}

int __wrap_module_each_trace(struct module *module,
			     int (*each)(void *data, const struct trace_info *info), void *data)
{
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(traces); i++)
		err = each(data, &traces[i]);
	return err;
}

int __wrap_stop_trace(struct module *module, u32 id, struct trace_info *info)
{
	*info = traces[id - 1];
	note("stop %u;", id);
	return 0;
}

void __wrap_status_print_stopped(const struct trace_info *info, enum format format)
{
}

int __wrap_status_print(struct module *module, struct out *out, enum format format)
{
	note("status%s;", format == FORMAT_JSON ? " as JSON" : "");
	return 0;
}

/* It fails, so that no trace is started. */
int __wrap_session_plan(struct session *session, const struct session_spec *spec)
{
	note("trace %s in %u;", strings_summary(&spec->lua_funcs), spec->filter->pids[0]);
	return fail("planned");
}

static const char *run(char **argv)
{
	struct options options;
	int argc = 0;

	while (argv[argc])
		argc++;
	*asked = '\0';
	if (options_parse(&options, &cmd_lua, argc, argv) ?: cmd_lua.run(&options))
		note("%s", error_text());
	options_deinit(&options);
	return asked;
}

#define LUA(...) run((char *[]){ "lua", __VA_ARGS__, NULL })

TEST(setting_is_a_trace)
{
	EXPECT_STREQ("trace a.lua:1 in 42;planned", LUA("lb", "a.lua:1", "--pid", "42"));
	EXPECT_STREQ("trace * in 7;planned", LUA("--pid", "7", "lrb", "*"));
}

TEST(listing_is_status)
{
	EXPECT_STREQ("status;", LUA("linfob"));
	EXPECT_STREQ("status as JSON;", LUA("linfob", "--format", "json"));
}

TEST(deleting_spares_other_traces)
{
	EXPECT_STREQ("stop 2;stop 4;", LUA("ldel"));
	EXPECT_STREQ("stop 2;", LUA("ldel", "a.lua:1"));
	EXPECT_NE(NULL, strstr(LUA("ldel", "b.lua:1"), "no breakpoint at b.lua:1"));
}

TEST_HARNESS_MAIN
