// SPDX-License-Identifier: GPL-2.0
#include "cmd/cmd.h"
#include "cmd/lua_breakpoints.h"
#include "luajit/debugger/commands.h"

static int run_lua(struct options *options)
{
	const struct lua_spec spec = {
		.words = &options->words,
		.process = options->process,
		.core = options->core,
		.is_json = options->output.format == FORMAT_JSON,
	};

	if (spec.words->count && lua_is_breakpoint_command(spec.words->items[0]))
		return lua_breakpoint_run(options);
	return lua_command_run(&spec);
}

const struct subcommand cmd_lua = {
	.name = "lua",
	.arguments = "COMMAND (--pid PID | --core FILE) [ARG...] [vm=NUMBER]",
	.purpose = "Look inside a LuaJIT or OpenResty process, or its core",
	.examples =
		"  iotracectl lua bt full --pid 4211          # the Lua stack, with its locals\n"
		"  iotracectl lua heap --pid 4200             # what fills the heap, by path\n"
		"  iotracectl lua snapshot a.heap --pid 4200  # and later: lua diff a.heap --pid 4200\n"
		"  iotracectl lua val package.loaded.app --pid 4211\n"
		"  iotracectl lua val '(GCtab*)0x7f3c10a8' --core core.4211\n"
		"\nCommands, which also answer to their names in openresty-gdb-utils:\n"
		"  state   vms, vmst [L], mainL, curL, g [L], globtab [L], reg [L] [KEY]\n"
		"  stacks  bt [full] [L], threads, dumpstack [L], threadpc L\n"
		"  values  val ADDRESS, tabgets TABLE KEY, uv FUNCTION, fenv ADDRESS\n"
		"  code    func FILE LINE, proto FILE LINE, pc PC, bc (FUNCTION | START END)\n"
		"  JIT     trace [NUMBER], tracebymcode ADDRESS, ir NUMBER\n"
		"  memory  gc [L], gcstat, gcpath (SIZE [TYPE] | ADDRESS)\n"
		"  leaks   heap, retained [ADDRESS], snapshot FILE, diff OLD [NEW], memory\n"
		"  nginx   timers, dicts\n"
		"  calls   lb FILE:LINE, lrb FILE:LINE, linfob, ldel [FILE:LINE]; these need the module\n"
		"A path such as package.loaded.app may stand for the address of an object.\n"
		"Given nginx's master, those for leaks go through every worker. limit=NUMBER shows more rows.\n",
	.groups = GROUP_PROCESS | GROUP_CORE | GROUP_FORMAT,
	/* With room for one too many, which gets the command's own usage. */
	.max_words = LUA_COMMAND_ARGS_MAX + 4,
	.first_word = lua_command_name,
	.run = run_lua,
};
