// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "cmd/cmd.h"

static const struct subcommand *const subcommands[] = {
	&cmd_why,    &cmd_start,    &cmd_status,    &cmd_stop, &cmd_mark,   &cmd_top,	 &cmd_hist,
	&cmd_watch,  &cmd_snapshot, &cmd_incidents, &cmd_view, &cmd_replay, &cmd_report, &cmd_diff,
	&cmd_export, &cmd_info,	    &cmd_list,	    &cmd_lua,  &cmd_doctor,
};

static void print_help(struct out *out)
{
	out_string(
		out,
		"usage: iotracectl SUBCOMMAND [ARG...]\n"
		"       iotracectl --version\n\n"
		"Shows why programs wait for storage, which I/O was slow, and which code caused it.\n\n");
	for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++)
		out_printf(out, "  %-9s %s\n", subcommands[i]->name, subcommands[i]->purpose);
	out_string(
		out,
		"\nExamples:\n"
		"  iotracectl why --comm postgres          # why it waits, and because of whom\n"
		"  iotracectl start --disk sda             # a row for every I/O\n"
		"  iotracectl start --min-lat 50ms         # only slow I/O, on any disk\n"
		"  iotracectl start -- sync                # only one command's I/O\n"
		"  iotracectl start -w night.iot --detach  # record in the background\n"
		"  iotracectl stop && iotracectl replay night.iot\n\n"
		"'iotracectl SUBCOMMAND --help' lists its flags, and iotracectl(8) has the rest.\n");
}

static int find_subcommand(const char *name, const struct subcommand **found)
{
	for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++) {
		*found = subcommands[i];
		if (!strcmp(name, subcommands[i]->name))
			return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++)
		if (is_near(name, subcommands[i]->name))
			return fail_usage("no subcommand '%s'; did you mean '%s'?", name,
					  subcommands[i]->name);
	return fail_usage("no subcommand '%s'; see 'iotracectl --help'", name);
}

/* For scripts/iotracectl.bash: the subcommands, or what may follow the one called @name. */
static int print_completion(struct out *out, const char *name)
{
	const struct subcommand *sub;
	int err;

	if (!name) {
		for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++)
			out_printf(out, "%s\n", subcommands[i]->name);
		return 0;
	}
	err = find_subcommand(name, &sub);
	if (!err)
		options_print_completion(out, sub);
	return err;
}

static int run(int argc, char **argv)
{
	const struct subcommand *sub;
	struct options options;
	bool help;
	int ret;

	if (argc < 1)
		return fail_usage("give a subcommand, such as 'start'; see 'iotracectl --help'");
	if (!strcmp(argv[0], "--version") || !strcmp(argv[0], "-V")) {
		out_string(out_stdout(), "iotracectl " IOTRACE_VERSION "\n");
		return 0;
	}
	if (!strcmp(argv[0], "--complete"))
		return print_completion(out_stdout(), argv[1]);
	help = !strcmp(argv[0], "--help") || !strcmp(argv[0], "-h") || !strcmp(argv[0], "help");
	if (help && argc == 1) {
		print_help(out_stdout());
		return 0;
	}

	ret = find_subcommand(argv[help], &sub);
	if (ret)
		return ret;
	ret = options_parse(&options, sub, help ? 1 : argc, argv);
	if (!ret && (help || options.help))
		options_print_help(out_stdout(), sub);
	else if (!ret)
		ret = sub->run(&options);
	options_deinit(&options);
	return ret;
}

int main(int argc, char **argv)
{
	int ret;

	/* If one of these were closed, a file of ours would take its place and get its output. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			return 1;

	ret = run(argc - 1, argv + 1);
	if (ret < 0)
		out_flush(out_stdout());
	else
		ret = out_finish(out_stdout()) ?: ret;
	if (ret < 0)
		say("%s", error_text());
	say_finish();
	return abs(ret);
}
