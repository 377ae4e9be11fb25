// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>

#include "cmd/cmd.h"
#include "cmd/destination.h"
#include "cmd/signals.h"
#include "trace/playback.h"
#include "util/error.h"
#include "view/rows.h"
#include "view/summary.h"

/* Reads on until every disk of @filter has been named, which the header nearly always does. */
static int find_disks(struct reader *reader, const struct filter_spec *filter)
{
	bool found[IOTRACE_MAX_DISKS] = { false };
	size_t missing = filter->disks.count, i;
	struct strings names = { 0 };
	const struct iotrace_rec *rec;
	int ret = 0;

	while (missing && ret >= 0 && (ret = reader_next(reader, &rec)) > 0) {
		const struct iotrace_rec_disk *disk = (const void *)rec;

		if (rec->type != IOTRACE_REC_DISK)
			continue;
		if (names.count < CONTEXT_LIST_MAX && !strings_has(&names, disk->name))
			ret = strings_add(&names, "%s", disk->name);
		for (i = 0; i < filter->disks.count; i++) {
			if (!found[i] &&
			    disk_matches(filter->disks.items[i], disk->dev, disk->name)) {
				found[i] = true;
				missing--;
			}
		}
	}
	for (i = 0; i < filter->disks.count && ret >= 0; i++)
		if (!found[i])
			ret = fail("no disk '%s' in %s; it has %s", filter->disks.items[i],
				   reader->name, strings_summary(&names));
	strings_deinit(&names);
	return ret < 0 ? ret : 0;
}

/* A pipe can be read only once, so a wrong name there just matches nothing. */
static int check_disks(const char *path, const struct filter_spec *filter)
{
	struct reader reader;
	struct stat st;
	int err;

	if (filter_spec_all_disks(filter) || !strcmp(path, "-") || stat(path, &st) ||
	    !S_ISREG(st.st_mode))
		return 0;
	err = reader_open(&reader, path);
	if (err)
		return err;
	reader.quiet = true;
	err = find_disks(&reader, filter);
	reader_close(&reader);
	return err;
}

static int replay(const struct options *options, struct reader *reader, struct out *out)
{
	static struct stream stream;
	struct filter filter;
	struct rows rows;
	int ret;

	rows_init(&rows, options->format, &options->columns, options_use_color(options, out->fd),
		  out);
	stream.view = &rows.view;
	stream.filter = &filter;
	ret = filter_init(&filter, &options->filter);
	ret = ret ?: playback(reader, &stream);
	if (!ret && !stream_is_blocked(&stream)) {
		if (filter.family && !options->filter.no_children &&
		    !(stream.context.begin.flags & BEGIN_HAS_FORKS))
			say("%s does not list the processes that ran before it, so --pid may have missed descendants",
			    reader->name);
		summary_say(&stream);
		if (options->strict && (stream.totals.lost || !stream.totals.ended))
			ret = EXIT_LOST;
	}
	filter_deinit(&filter);
	stream_deinit(&stream);
	return ret;
}

static int run_replay(struct options *options)
{
	struct destination destination = { 0 };
	struct reader reader;
	int ret;

	if (!options->words.count)
		return fail_usage(
			"'replay' needs a recording; the usage is 'iotracectl replay FILE'");
	if (options->filter.no_children && !options->filter.nr_pids)
		return fail_usage("--no-children narrows --pid; give that too");
	signals_ignore_output();
	ret = reader_open(&reader, options->words.items[0]);
	if (ret)
		return ret;
	ret = check_disks(options->words.items[0], &options->filter);
	ret = ret ?: destination_open_rows(&destination, options->output);
	ret = ret ?: destination_commit(&destination);
	ret = ret ?: replay(options, &reader, destination.out);
	reader_close(&reader);
	return destination_close(&destination) ?: ret;
}

const struct subcommand cmd_replay = {
	.name = "replay",
	.arguments = "FILE [FLAG...]",
	.purpose = "Print a recording as the live trace would have; needs no root or module",
	.examples = "  iotracectl replay night.iot --min-lat 100ms -f +wall\n"
		    "  iotracectl replay night.iot --pid 4211 --format csv -o postgres.csv\n",
	.groups = GROUP_FILTER | GROUP_ROWS | GROUP_STRICT,
	.max_words = 1,
	.run = run_replay,
};
