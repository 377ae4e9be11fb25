// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/error.h"
#include "cmd/cmd.h"
#include "cmd/lua_breakpoints.h"

#define SOURCE "--lua-func "

/* Runs @sub with @count @words, in the format that 'lua' was given. */
static int run_as(const struct subcommand *sub, const struct options *given,
		  const char *const *words, size_t count)
{
	struct strings args = { 0 };
	struct options options;
	int ret = strings_add(&args, "%s", sub->name);

	for (size_t i = 0; !ret && i < count; i++)
		ret = strings_add(&args, "%s", words[i]);
	if (!ret && given->output.format == FORMAT_JSON)
		ret = strings_add(&args, "--format=json");
	if (!ret) {
		ret = options_parse(&options, sub, (int)args.count, args.items) ?:
										  sub->run(&options);
		options_deinit(&options);
	}
	strings_deinit(&args);
	return ret;
}

static int set_breakpoint(const struct options *options, const char *place)
{
	char pid[16];
	const char *const words[] = { "--pid", pid, "--lua-locals", "--lua-func", place };

	if (!place || !options->process)
		return fail_usage(
			"too few arguments; the usage is 'iotracectl lua %s FILE:LINE --pid PID'",
			options->words.items[0]);
	snprintf(pid, sizeof(pid), "%u", options->process);
	return run_as(&cmd_start, options, words, ARRAY_SIZE(words));
}

static int list_breakpoints(const struct options *options, const char *place)
{
	if (place)
		return fail_usage("too many arguments; the usage is 'iotracectl lua linfob'");
	return run_as(&cmd_status, options, NULL, 0);
}

struct choice {
	const char *place; /* or NULL for any */
	struct strings ids;
};

/* A trace that does anything more is no breakpoint, and somebody may rely on it. */
static int choose_trace(void *data, const struct trace_info *info)
{
	struct choice *choice = data;

	if (trace_has_disks(info) || strchr(info->sources, '\n') ||
	    strncmp(info->sources, SOURCE, strlen(SOURCE)) != 0 ||
	    (choice->place && strcmp(info->sources + strlen(SOURCE), choice->place) != 0))
		return 0;
	return strings_add(&choice->ids, "%llu", info->id);
}

static int delete_breakpoints(const struct options *options, const char *place)
{
	struct choice choice = { .place = place };
	struct module module;
	int ret;

	if (options->process)
		return fail_usage(
			"'ldel' does not go by process; leave off --pid, or use 'iotracectl stop ID'");
	ret = module_open(&module) ?: module_each_trace(&module, choose_trace, &choice);
	module_close(&module);
	if (!ret && !choice.ids.count)
		ret = fail("there is no breakpoint%s%s; 'iotracectl lua linfob' lists the traces",
			   place ? " at " : "", place ?: "");
	for (size_t i = 0; ret >= 0 && i < choice.ids.count; i++) {
		const char *id = choice.ids.items[i];

		ret = run_as(&cmd_stop, options, &id, 1) ?: ret;
	}
	strings_deinit(&choice.ids);
	return ret;
}

static const struct breakpoint_command {
	const char *name;
	int (*run)(const struct options *options, const char *place);
} commands[] = {
	{ "lb", set_breakpoint },
	{ "lrb", set_breakpoint },
	{ "linfob", list_breakpoints },
	{ "ldel", delete_breakpoints },
};

static const struct breakpoint_command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i].name))
			return &commands[i];
	return NULL;
}

bool lua_is_breakpoint_command(const char *name)
{
	return find_command(name);
}

int lua_breakpoint_run(const struct options *options)
{
	const struct strings *words = &options->words;

	if (options->core)
		return fail_usage(
			"a core makes no calls, so it has no breakpoints; leave off --core");
	if (words->count > 2)
		return fail_usage("too many arguments; leave off '%s'", words->items[2]);
	return find_command(words->items[0])
		->run(options, words->count > 1 ? words->items[1] : NULL);
}
