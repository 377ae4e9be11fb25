// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>

#include "cmd/cmd.h"
#include "cmd/reading.h"
#include "cmd/signals.h"
#include "util/error.h"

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
		const struct record_device *device = (const void *)rec;
		bool is_disk = rec->type == IOTRACE_REC_DISK;
		const char *name = is_disk ? disk->name : device->alias;

		if (!is_disk && rec->type != RECORD_DEVICE)
			continue;
		if (*name && names.count < CONTEXT_LIST_MAX && !strings_has(&names, name))
			ret = strings_add(&names, "%s", name);
		for (i = 0; i < filter->disks.count; i++) {
			if (!found[i] &&
			    disk_match(filter->disks.items[i], is_disk ? disk->dev : device->dev,
				       is_disk ? name : NULL, name) >= 0) {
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

int reading_open(struct reading *reading, const struct options *options, const char *name)
{
	const struct filter_spec *spec = &options->filter;
	int err;

	reading->options = options;
	if (!options->words.count)
		return fail_usage("'%s' needs a recording; the usage is 'iotracectl %s FILE'", name,
				  name);
	if (spec->no_children && !spec->nr_pids)
		return fail_usage("--no-children narrows --pid; give that too");
	signals_ignore_output();
	err = filter_init(&reading->filter, spec);
	err = err ?: reader_open(&reading->reader, options->words.items[0]);
	reading->open = !err;
	if (spec->disks.count || spec->typed.count)
		reading->stream.filter = &reading->filter;
	return err ?: check_disks(options->words.items[0], spec);
}

int reading_play(struct reading *reading)
{
	const struct filter_spec *spec = &reading->options->filter;
	int err = playback(&reading->reader, &reading->stream);
	u32 flags = reading->stream.context.begin.flags;

	if (err || stream_is_blocked(&reading->stream))
		return err;
	if (spec->nr_pids && !spec->no_children && !(flags & BEGIN_HAS_FORKS))
		say("%s does not list the processes that ran before it, so --pid may have missed descendants",
		    reading->reader.name);
	if (spec->paths.count && !(flags & BEGIN_FILES))
		say("%s was made without --files, so --path matches nothing", reading->reader.name);
	return 0;
}

int reading_exit_status(const struct reading *reading)
{
	const struct totals *totals = &reading->stream.totals;

	return reading->options->strict && (totals->lost || !totals->ended) ? EXIT_LOST : 0;
}

void reading_close(struct reading *reading)
{
	if (reading->open)
		reader_close(&reading->reader);
	filter_deinit(&reading->filter);
	stream_deinit(&reading->stream);
}
