// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "cmd/cmd.h"
#include "output/export/files.h"
#include "output/html/page.h"
#include "output/stats/report.h"
#include "output/summary.h"

/* Those of a page with no --by. */
#define EVERY_TABLE                                                                           \
	(BY_ANY & ~(BY_BIT(BY_THREAD) | BY_BIT(BY_DIR) | BY_BIT(BY_EXT) | BY_BIT(BY_CALLER) | \
		    BY_BIT(BY_VALUE)))
#define OVERVIEW \
	(EVERY_TABLE & ~(BY_BIT(BY_OP) | BY_BIT(BY_COMM) | BY_BIT(BY_CGROUP) | BY_BIT(BY_CAUSE)))

static bool is_overview(const struct options *options)
{
	return !options->table.by && options->output.format != FORMAT_CSV;
}

/* *@by is the one table to show, unless it is the overview. */
static int choose_tables(const struct options *options, struct grouping *by, enum measure_id *sort)
{
	int err = 0;

	*by = GROUPING(BY_DISK);
	*sort = MEASURE_COUNT;
	if (options->table.by)
		err = grouping_parse(options->table.by, BY_ANY, by);
	if (err || !options->table.sort)
		return err;
	return sort_parse(options->table.sort,
			  is_overview(options) ? UINT64_MAX : grouping_any_measures(by), sort);
}

/*
 * --stop-on-slow writes its trigger near the end, which is too late to keep the detail around it.
 * A pipe can be read only once, so its page makes do with the columns of the whole trace.
 */
static int add_charts(struct report_model *model, struct reading *reading)
{
	int err = reading_need_outline(reading);

	return err ?: report_model_add_charts(model, &reading->filter.range.outline.trigger);
}

static void print_report(const struct options *options, const struct report *report, enum by by)
{
	if (options->output.format == FORMAT_CSV)
		report_csv(report, by);
	else if (options->output.format == FORMAT_JSON)
		report_json(report);
	else
		report_text(report);
	out_flush(report->out);
	if (!report->out->error &&
	    (options->output.format == FORMAT_CSV ||
	     has_loss(report->stream->totals.lost, &report->stream->totals.lacks)))
		summary_say(report->stream);
}

static int run_report(struct options *options)
{
	const char *html = options->output.html;
	static struct reading reading;
	struct outputs outputs = { 0 };
	struct outfile page = { 0 };
	static struct report_model model;
	struct report report = {
		.stream = &reading.stream,
		.model = &model,
		.filter = &options->filter,
		.limit = options->table.limit,
	};
	enum measure_id sort;
	struct grouping by;
	int ret = choose_tables(options, &by, &sort);

	if (ret)
		return ret;
	report.overview = is_overview(options);
	report.tables = report.overview ? OVERVIEW : BY_BIT(by.keys[0]);
	report_model_init(&model, html && !options->table.by ? EVERY_TABLE : report.tables, sort,
			  report.overview || html ||
					  (report.tables & report_lists[LIST_CALLS].tables) ?
				  options->table.limit :
				  0);
	report_model_group(&model, by);
	reading.stream.view = &model.view;

	ret = options_open_reading(options, "report", &reading);
	ret = ret ?: outputs_open(&outputs, &options->output, reading.spec);
	if (!ret && html)
		ret = export_file_open(&page, html, &reading) ?: add_charts(&model, &reading);
	ret = ret ?: reading_play(&reading);
	if (!ret && html)
		ret = page_write(page.out, &report) ?: export_file_commit(&page);
	ret = outfile_close(&page, ret);
	ret = ret ?: outputs_commit(&outputs);
	if (!ret && outputs.printed.out) {
		report.out = outputs.printed.out;
		report.color = outputs.color;
		print_report(options, &report, by.keys[0]);
	} else if (!ret) {
		summary_say(&reading.stream);
	}
	ret = ret ?: reading_exit_status(&reading);
	if (!ret && options->strict && calltree_lost(&model.tree))
		ret = EXIT_LOST;
	ret = outputs_close(&outputs, ret);
	report_model_deinit(&model);
	reading_close(&reading);
	return ret;
}

const struct subcommand cmd_report = {
	.name = "report",
	.arguments = "FILE [FLAG...]",
	.purpose = "Sum up a recording by disk, process, container, file, function and more",
	.examples = "  iotracectl report night.iot\n"
		    "  iotracectl report night.iot --notes deploy.log --html night.html\n"
		    "  iotracectl report night.iot --by file --sort p99 --limit 20\n"
		    "  iotracectl report night.iot --by process,file\n"
		    "  iotracectl report queries.iot --by arg1,cause\n"
		    "  iotracectl report night.iot --by function --format csv -o functions.csv\n",
	.groups = GROUP_FILTER | GROUP_ROWS | GROUP_NOTES | GROUP_BY | GROUP_REPORT | GROUP_STRICT,
	.max_words = 1,
	.run = run_report,
};
