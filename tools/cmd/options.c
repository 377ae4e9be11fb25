// SPDX-License-Identifier: GPL-2.0
#include <getopt.h>
#include <stdio.h>

#include "base/error.h"
#include "cmd/cmd.h"
#include "cmd/flags.h"

/* What getopt returns for a long flag is this, plus its place in the table. */
#define LONG_FLAG 256
#define A_WORD	  1

#define TYPED_MAX 1024

static bool is_barred(const struct subcommand *sub, const struct flag *flag)
{
	return (sub->groups & GROUP_WHY) && (flag->groups & GROUP_NOT_WHY);
}

static bool takes(const struct subcommand *sub, const struct flag *flag)
{
	return (flag->groups & (sub->groups | GROUP_EVERY)) && !is_barred(sub, flag);
}

static void make_getopt_tables(const struct subcommand *sub, struct option *longs, char *shorts)
{
	shorts = stpcpy(shorts, "-:");
	for (const struct flag *flag = flags; flag->name; flag++) {
		if (!takes(sub, flag))
			continue;
		*longs++ = (struct option){
			.name = flag->name,
			.has_arg = flag->value ? required_argument : no_argument,
			.val = LONG_FLAG + (int)(flag - flags),
		};
		if (flag->letter)
			shorts += sprintf(shorts, "%c%s", flag->letter, flag->value ? ":" : "");
	}
	*longs = (struct option){ 0 };
}

/* Finds the flag by its whole name: one that is cut short would break when a new one came. */
static const struct flag *find_flag(const struct subcommand *sub, int code, const char *name)
{
	for (const struct flag *flag = flags; flag->name; flag++)
		if (takes(sub, flag) && (name ? !strcmp(name, flag->name) : code == flag->letter))
			return flag;
	return NULL;
}

static int refuse_flag(const struct subcommand *sub, int letter, const char *name)
{
	for (const struct flag *flag = flags; name && flag->name; flag++)
		if (is_barred(sub, flag) && !strcmp(name, flag->name))
			return fail_usage(
				"--%s does not apply to waits; --min-wait keeps the long ones",
				name);
	for (const struct flag *flag = flags; name && flag->name; flag++)
		if (takes(sub, flag) && is_near(name, flag->name))
			return fail_usage("'%s' has no flag --%s; did you mean --%s?", sub->name,
					  name, flag->name);
	return fail_usage("'%s' has no flag %s%s; see 'iotracectl %s --help'", sub->name,
			  name ? "--" : "-", name ?: (char[]){ (char)letter, '\0' }, sub->name);
}

static int apply_flag(struct options *options, const struct flag *flag, const char *value)
{
	int err = flag->set((char *)options + flag->at, value);

	if (err == ERR_USAGE)
		return fail_usage("--%s '%s': %s", flag->name, value, error_text());
	/* The disks are in the header by name. */
	if (err || !(flag->groups & GROUP_FILTER) || flag->letter == 'd' ||
	    options->filter.typed.count == TYPED_MAX)
		return err;
	return strings_add(&options->filter.typed, "--%s%s%s", flag->name, flag->value ? " " : "",
			   flag->value ? value : "");
}

/* @code is what getopt made of the argument @typed. */
static int take_flag(struct options *options, const struct subcommand *sub, int code,
		     const char *typed)
{
	int letter = code == '?' || code == ':' ? optopt : code;
	const struct flag *flag;
	const char *name = NULL;
	char buffer[64];

	if (!strncmp(typed, "--", 2)) {
		snprintf(buffer, sizeof(buffer), "%.*s", (int)strcspn(typed + 2, "="), typed + 2);
		name = buffer;
	}
	flag = find_flag(sub, letter, name);
	if (!flag)
		return refuse_flag(sub, letter, name);
	if (code == '?')
		return fail_usage("--%s takes no value; leave off the =", flag->name);
	/* A flag in a value's place is a slip, unless it was joined on with =. */
	if (code == ':' || (flag->value && !strncmp(optarg, "--", 2) && !strchr(typed, '=')))
		return fail_usage("--%s needs a %s after it (%s)", flag->name, flag->value,
				  flag->help);
	return apply_flag(options, flag, optarg);
}

static int take_word(struct options *options, const struct subcommand *sub, const char *word)
{
	if (options->words.count < sub->max_words)
		return strings_add(&options->words, "%s", word);
	if (sub->groups & GROUP_LIVE)
		return fail_usage(
			"'%s' is not a flag; name a disk with --disk, or put a COMMAND after --",
			word);
	return fail_usage("'%s' is one argument too many; the usage is 'iotracectl %s %s'", word,
			  sub->name, sub->arguments);
}

static int settle_range(struct options *options, const struct subcommand *sub)
{
	bool has_file = (sub->groups & (GROUP_WHY | GROUP_VIEW)) && options->words.count;
	bool is_live = (sub->groups & (GROUP_LIVE | GROUP_WATCH)) && !has_file;
	struct filter_spec *filter = &options->filter;

	if (filter->around && (filter->from || filter->to))
		return fail_usage(
			"--around sets both ends of the range; leave off --from and --to");
	if (is_live && filter->around)
		return fail_usage(
			"--around picks a part of a recording, and this trace is live; name a recording, or give --from and --to");
	if (is_live &&
	    ((filter->from && *filter->from == '-') || (filter->to && *filter->to == '-')))
		return fail_usage(
			"a time with a minus counts back from a recording's end, and this trace is live; count from its start, as in +10s");
	if (filter->around) {
		filter->from = filter->around;
		filter->to = filter->around;
	}
	return 0;
}

static int check_notes(const struct reading_spec *input)
{
	if (input->notes.count || !(input->styles->time_format || input->styles->has_offset))
		return 0;
	return fail_usage("--time-format and --clock-offset are for a log; name it with --notes");
}

/* Some flags concern more than one layer. */
static void share_flags(struct options *options)
{
	options->trace.filter = &options->filter;
	/* A recording has its stacks, or else the filter refuses it. */
	options->trace.stack |= options->filter.frames.count && !options->trace.lua_stack &&
				!options->trace.python_stack && !options->words.count;
	options->trace.stack |= options->trace.kernel_stack;
	options->trace.recorded = options->output.recording;
	options->trace.detached = options->output.detach;
	options->trace.strict = options->strict;
	options->input.filter = &options->filter;
	options->input.strict = options->strict;
}

int options_parse(struct options *options, const struct subcommand *sub, int argc, char **argv)
{
	struct option longs[FLAGS_MAX];
	char shorts[2 * FLAGS_MAX + 3];
	int code, at = 1, err = 0;
	struct columns columns;

	memset(options, 0, sizeof(*options));
	make_getopt_tables(sub, longs, shorts);
	optind = 0;
	opterr = 0;
	for (; !err && (code = getopt_long(argc, argv, shorts, longs, NULL)) != -1; at = optind)
		err = code == A_WORD ? take_word(options, sub, optarg) :
				       take_flag(options, sub, code, argv[at]);
	if (err || options->help)
		return err;

	if ((sub->groups & GROUP_LIVE) && at < argc) {
		if (optind == argc)
			return fail_usage(
				"there is no COMMAND after --; give one, or leave off the --");
		options->trace.command = argv + optind;
	}
	for (at = optind; !options->trace.command && at < argc && !err; at++)
		err = take_word(options, sub, argv[at]);
	err = err ?: settle_range(options, sub) ?: check_notes(&options->input);
	share_flags(options);
	/* Which layout they are for is known only later. */
	return err ?: columns_init(&columns, "time", &options->output.field_lists);
}

void options_deinit(struct options *options)
{
	filter_spec_deinit(&options->filter);
	probe_spec_deinit(&options->trace.probes);
	strings_deinit(&options->trace.lua_funcs);
	strings_deinit(&options->input.notes);
	strings_deinit(&options->output.field_lists);
	strings_deinit(&options->fail_if);
	strings_deinit(&options->words);
}

void options_print_help(struct out *out, const struct subcommand *sub)
{
	char spelling[64];

	out_printf(out, "usage: iotracectl %s %s\n\n%s.\n\n", sub->name, sub->arguments,
		   sub->purpose);
	for (const struct flag *flag = flags; flag->name; flag++) {
		if (!takes(sub, flag))
			continue;
		snprintf(spelling, sizeof(spelling), "--%s %s", flag->name, flag->value ?: "");
		if (flag->letter)
			out_printf(out, "  -%c, %-22s %s\n", flag->letter, spelling, flag->help);
		else
			out_printf(out, "      %-22s %s\n", spelling, flag->help);
	}
	out_printf(out, "\nExamples:\n%s", sub->examples);
}

static void print_choices(struct out *out, choice_fn choice)
{
	for (size_t i = 0; choice && choice(i); i++)
		if (*choice(i))
			out_printf(out, " %s", choice(i));
	out_string(out, "\n");
}

void options_print_completion(struct out *out, const struct subcommand *sub)
{
	out_printf(out, "- - %s", strstr(sub->arguments, "FILE") ? "FILE" : "-");
	print_choices(out, sub->first_word);
	for (const struct flag *flag = flags; flag->name; flag++) {
		if (!takes(sub, flag))
			continue;
		out_printf(out, "--%s -%.1s %s", flag->name, &flag->letter, flag->value ?: "-");
		print_choices(out, flag->choice);
	}
}

int options_refuse_live_flags(const struct options *options)
{
	const struct session_spec *trace = &options->trace;
	const struct probe_spec *probes = &trace->probes;
	const struct {
		bool given;
		const char *name;
	} live_flags[] = {
		{ trace->command, "a COMMAND" },
		{ trace->duration_ns, "--duration" },
		{ trace->stuck_ns, "--stuck-after" },
		{ trace->kernel_stack, "--kernel-stack" },
		{ trace->stack, "--stack" },
		{ trace->lua_stack, "--lua-stack" },
		{ trace->python_stack, "--python-stack" },
		{ trace->stack_size, "--stack-size" },
		{ trace->files, "--files" },
		{ trace->engine, "--hook" },
		{ trace->buffer_size, "--buffer-size" },
		{ trace->table_size, "--table-size" },
		{ trace->file_ops, "--file-ops" },
		{ trace->lua_funcs.count, "--lua-func" },
		{ trace->lua_locals, "--lua-locals" },
		{ probes->usdt.count, "--usdt" },
		{ probes->funcs.count, "--func" },
		{ probes->no_funcs.count, "--no-func" },
		{ probes->spans.count, "--span" },
		{ probes->args.count, "--args" },
		{ probes->retvals.count, "--retval" },
		{ probes->auto_args, "--auto-args" },
		{ options->watch.history_size, "--history" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(live_flags); i++)
		if (live_flags[i].given)
			return fail_usage(
				"%s is for a live trace, and '%s' would be a recording; leave off one of them",
				live_flags[i].name, options->words.items[0]);
	return 0;
}

int options_open_reading(struct options *options, const char *name, struct reading *reading)
{
	if (!options->words.count)
		return fail_usage("'%s' needs a recording; the usage is 'iotracectl %s FILE'", name,
				  name);
	options->input.path = options->words.items[0];
	return reading_open(reading, &options->input);
}
