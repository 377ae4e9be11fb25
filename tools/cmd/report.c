// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "cmd/cmd.h"
#include "output/export/product.h"
#include "output/html/page.h"
#include "output/overlap.h"
#include "output/stats/report.h"
#include "output/summary.h"
#include "recording/reading.h"
#include "sys/outfile.h"

#define EVERY_TABLE (BY_BIT(BY_COUNT) - 1)
#define OVERVIEW    (EVERY_TABLE & ~(BY_BIT(BY_OP) | BY_BIT(BY_CGROUP)))

/* *@by is the one table to show, or BY_COUNT for the overview. */
static int choose_tables(const struct options *options, enum by *by, enum measure_id *sort)
{
	int err = 0;

	*by = options->format == FORMAT_CSV ? BY_DISK : BY_COUNT;
	*sort = MEASURE_COUNT;
	if (options->by)
		err = by_parse(options->by, EVERY_TABLE, by);
	if (err || !options->sort)
		return err;
	return sort_parse(options->sort, *by == BY_COUNT ? UINT32_MAX : by_kinds[*by].measures,
			  sort);
}

static void print_report(const struct options *options, const struct report *report, enum by by)
{
	if (options->format == FORMAT_CSV)
		report_csv(report, by);
	else if (options->format == FORMAT_JSON)
		report_json(report);
	else
		report_text(report);
	out_flush(report->out);
	if (!report->out->error &&
	    (options->format == FORMAT_CSV ||
	     has_loss(report->stream->totals.lost, &report->stream->totals.lacks)))
		summary_say(report->stream);
}

static bool wants_text(const struct options *options)
{
	return !options->html || options->rows_asked;
}

static int open_outputs(const struct reading *reading, struct outfile *printed,
			struct product *page)
{
	const struct options *options = reading->options;
	int err = wants_text(options) ? outfile_open_rows(printed, options->output) : 0;

	if (!err && options->html && printed->out == out_stdout() && path_is_stdout(options->html))
		return fail_usage(
			"the page and the report cannot share standard output; add -o FILE");
	err = err ?: overlap_check(options, printed);
	return err || !options->html ? err : product_open_file(page, options->html, reading);
}

static int run_report(struct options *options)
{
	static struct reading reading;
	struct outfile printed = { 0 };
	struct product page = { 0 };
	struct report_model model;
	struct report report = {
		.stream = &reading.stream,
		.model = &model,
		.filter = &options->filter,
		.limit = options->limit,
	};
	enum measure_id sort;
	enum by by;
	int ret = choose_tables(options, &by, &sort);

	if (ret)
		return ret;
	report.overview = by == BY_COUNT;
	report.tables = report.overview ? OVERVIEW : BY_BIT(by);
	report_model_init(&model, options->html && !options->by ? EVERY_TABLE : report.tables, sort,
			  report.overview || options->html ? options->limit ?: REPORT_ROWS : 0);
	reading.stream.view = &model.view;

	ret = reading_open(&reading, options, "report");
	ret = ret ?: open_outputs(&reading, &printed, &page);
	if (!ret && options->html)
		ret = report_model_add_charts(&model);
	ret = ret ?: reading_play(&reading);
	if (!ret && options->html)
		ret = page_write(page.out, &report);
	ret = product_close(&page, ret);
	ret = ret ?: outfile_commit(&printed);
	if (!ret && wants_text(options)) {
		report.out = printed.out;
		report.color = options_use_color(options, printed.out->fd);
		print_report(options, &report, by);
	} else if (!ret) {
		summary_say(&reading.stream);
	}
	ret = ret ?: reading_exit_status(&reading);
	if (!ret && options->strict && calltree_lost(&model.tree))
		ret = EXIT_LOST;
	ret = outfile_close(&printed) ?: ret;
	report_model_deinit(&model);
	reading_close(&reading);
	return ret;
}

const struct subcommand cmd_report = {
	.name = "report",
	.arguments = "FILE [FLAG...]",
	.purpose =
		"Sum up a recording by disk, op, process, cgroup, file, function, stack or probe",
	.examples = "  iotracectl report night.iot\n"
		    "  iotracectl report night.iot --notes deploy.log --html night.html\n"
		    "  iotracectl report night.iot --by file --sort p99 --limit 20\n"
		    "  iotracectl report night.iot --by function --format csv -o functions.csv\n",
	.groups = GROUP_FILTER | GROUP_ROWS | GROUP_NOTES | GROUP_BY | GROUP_REPORT | GROUP_STRICT,
	.max_words = 1,
	.run = run_report,
};
