// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "cmd/cmd.h"
#include "output/export/files.h"
#include "output/html/page.h"
#include "output/overlap.h"

/* It is large. */
struct comparison {
	struct reading_spec specs[SIDES];
	struct reading readings[SIDES];
	struct diff diff;
	struct diff_check checks[DIFF_CHECKS_MAX];
	struct outputs outputs;
	struct outfile page;
};

static int check_usage(struct comparison *run, const struct options *options)
{
	char *const *paths = options->words.items;
	int err = 0;

	if (options->words.count < SIDES)
		return fail_usage(
			"'diff' needs two recordings; the usage is 'iotracectl diff BEFORE AFTER'");
	if (!strcmp(paths[BEFORE], "-") && !strcmp(paths[AFTER], "-"))
		return fail_usage("the two recordings cannot share standard input; name a file");
	if (options->fail_if.count > DIFF_CHECKS_MAX)
		return fail_usage("--fail-if is given more than %d times; leave some off",
				  DIFF_CHECKS_MAX);
	for (size_t i = 0; i < options->fail_if.count && !err; i++)
		err = diff_check_parse(&run->checks[i], options->fail_if.items[i]);
	return err;
}

static int open_side(struct comparison *run, const struct options *options, enum side_id id)
{
	struct diff_side *side = &run->diff.sides[id];
	struct reading *reading = &run->readings[id];
	int err = diff_side_init(side, &reading->stream, DIFF_BY, options->output.html);

	run->specs[id] = options->input;
	run->specs[id].path = options->words.items[id];
	err = err ?: reading_open(reading, &run->specs[id]);
	side->name = reading->reader.name;
	return err;
}

/* The page is as private as the more private of its recordings. */
static int open_outputs(struct comparison *run, const struct output_spec *spec)
{
	const struct reading *before = &run->readings[BEFORE], *after = &run->readings[AFTER];
	int err = outputs_open(&run->outputs, spec, before->spec) ?:
			  overlap_check(&run->outputs, after->spec);

	if (err || !spec->html)
		return err;
	return export_file_open(&run->page, spec->html,
				export_mode(before) < export_mode(after) ? before : after);
}

/* A log of CI must show why it failed, wherever the results went. */
static void say_checks(const struct diff_report *report)
{
	struct event_text words;

	for (size_t i = 0; i < report->nr_checks; i++)
		if (report->checks[i].result != CHECK_PASSED)
			say("--fail-if %s",
			    diff_check_text(&words, report->diff, &report->checks[i]));
}

static int show(struct comparison *run, const struct options *options)
{
	const struct diff_report report = {
		.out = run->outputs.printed.out,
		.diff = &run->diff,
		.checks = run->checks,
		.nr_checks = options->fail_if.count,
		.limit = options->table.limit,
		.color = run->outputs.color,
	};
	struct event_text words;
	int err = 0;

	for (size_t i = 0; i < report.nr_checks; i++)
		diff_check_run(&run->checks[i], &run->diff);
	if (options->output.html)
		err = page_write_diff(run->page.out, &report) ?: export_file_commit(&run->page);
	err = err ?: outputs_commit(&run->outputs);
	if (err)
		return err;
	if (!report.out)
		say("%s", diff_headline(&words, &run->diff));
	else if (options->output.format == FORMAT_JSON)
		diff_json(&report);
	else
		diff_text(&report);
	if (report.out)
		out_flush(report.out);
	say_checks(&report);
	return diff_checks_status(run->checks, report.nr_checks);
}

static int run_diff(struct options *options)
{
	static struct comparison run;
	int ret = check_usage(&run, options);

	for (enum side_id id = 0; id < SIDES && !ret; id++)
		ret = open_side(&run, options, id);
	ret = ret ?: open_outputs(&run, &options->output);
	for (enum side_id id = 0; id < SIDES && !ret; id++)
		ret = reading_play(&run.readings[id]);
	ret = ret ?: diff_compare(&run.diff, options->per) ?: show(&run, options);
	for (enum side_id id = 0; id < SIDES && !ret; id++)
		ret = reading_exit_status(&run.readings[id]);
	ret = outputs_close(&run.outputs, outfile_close(&run.page, ret));
	diff_deinit(&run.diff);
	for (enum side_id id = 0; id < SIDES; id++)
		reading_close(&run.readings[id]);
	memset(&run, 0, sizeof(run));
	return ret;
}

const struct subcommand cmd_diff = {
	.name = "diff",
	.arguments = "BEFORE_FILE AFTER_FILE [FLAG...]",
	.purpose = "Compare two recordings, and say what has changed",
	.examples =
		"  iotracectl diff monday.iot tuesday.iot\n"
		"  iotracectl diff monday.iot tuesday.iot --comm postgres --html change.html\n"
		"  iotracectl diff main.iot branch.iot --fail-if 'wait>20%' --fail-if 'p99>5ms'\n",
	.groups = GROUP_FILTER | GROUP_FORMAT | GROUP_DIFF | GROUP_STRICT,
	.max_words = SIDES,
	.run = run_diff,
};
