// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "base/error.h"
#include "event/match.h"
#include "recording/foresight.h"
#include "recording/outline.h"
#include "recording/reading.h"
#include "sys/signals.h"

/* Reads on until every disk of @wanted has been named, which the header nearly always does. */
static int find_disks(struct reader *reader, struct filter *wanted)
{
	const struct filter_spec *filter = wanted->spec;
	bool found[IOTRACE_MAX_DISKS] = { false };
	size_t missing = filter->disks.count, i;
	struct context context = { 0 };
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
		ret = context_update(&context, rec);
		if (ret >= 0 && *name && names.count < CONTEXT_LIST_MAX &&
		    !strings_has(&names, name))
			ret = strings_add(&names, "%s", name);
		/* This pins a volume that matches by its alias, for its I/O under other names. */
		if (!is_disk)
			filter_disk(wanted, &context, device->dev, NULL, ANY_PARTITION);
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
	context_deinit(&context);
	return ret < 0 ? ret : 0;
}

int reading_refuse_no_waits(const char *name)
{
	return fail("%s has no waits; record them with 'iotracectl start --waits -w FILE'", name);
}

/* *@begin is left alone if there is none. */
static int read_begin(struct reader *reader, const struct record_begin **begin)
{
	const struct iotrace_rec *rec;
	int ret;

	while ((ret = reader_next(reader, &rec)) > 0 && !record_is_momentary(rec)) {
		if (rec->type == RECORD_BEGIN) {
			*begin = (const void *)rec;
			break;
		}
	}
	return ret < 0 ? ret : 0;
}

static int find_range(struct reader *reader, struct filter *filter)
{
	const struct record_begin *begin = NULL;
	int err = read_begin(reader, &begin);

	return begin ? filter_begin(filter, begin) : err;
}

static int find_waits(struct reader *reader, struct filter *filter)
{
	const struct record_begin *begin = NULL;
	int err = read_begin(reader, &begin);

	return begin && begin_lacks(begin, BEGIN_WAITS) ? reading_refuse_no_waits(reader->name) :
							  err;
}

/*
 * Finds a filter that cannot match, before any output is touched. A pipe can be read only
 * once, so there a wrong disk just matches nothing, and a wrong range fails at BEGIN.
 */
static int look_ahead(struct reader *reader, struct filter *filter,
		      int (*find)(struct reader *reader, struct filter *filter))
{
	int err;

	if (!reader_can_rewind(reader))
		return 0;
	reader_rewind(reader);
	reader->quiet = true;
	err = find(reader, filter);
	reader->quiet = false;
	reader_rewind(reader);
	return err;
}

int filter_need_outline(struct filter *filter, struct reader *reader)
{
	return filter->range.outline.is_whole ? 0 : look_ahead(reader, filter, outline_find);
}

int reading_need_outline(struct reading *reading)
{
	return filter_need_outline(&reading->filter, &reading->reader);
}

int filter_look_ahead(struct filter *filter, struct reader *reader)
{
	const struct filter_spec *spec = filter->spec;
	int err = filter_spec_all_disks(spec) ? 0 : look_ahead(reader, filter, find_disks);

	if (!err && spec->paths.count)
		err = look_ahead(reader, filter, foresight_find_renames) ?:
			      look_ahead(reader, filter, foresight_find_files);
	if (!err && (spec->containers.count || spec->cgroups.count))
		err = look_ahead(reader, filter, foresight_find_cgroups);
	if (!err && range_wants_outline(&filter->range))
		err = filter_need_outline(filter, reader) ?: range_check_end(&filter->range);
	if (!err && spec->around)
		err = filter_need_outline(filter, reader) ?:
			      look_ahead(reader, filter, outline_find_settled);
	if (!err && (spec->from || spec->to))
		err = look_ahead(reader, filter, find_range);
	return err;
}

static int reading_list_filters(struct reading *reading, const struct filter_spec *spec)
{
	int err = 0;

	for (size_t i = 0; !filter_spec_all_disks(spec) && i < spec->disks.count && !err; i++)
		err = strings_add(&reading->filters, "--disk %s", spec->disks.items[i]);
	for (size_t i = 0; i < spec->typed.count && !err; i++)
		err = strings_add(&reading->filters, "%s", spec->typed.items[i]);
	reading->stream.more_filters = &reading->filters;
	return err;
}

static int reading_open_notes(struct reading *reading, size_t index)
{
	const struct notes_style *all = reading->spec->styles, *own = &all[1 + index];
	struct notes_style style = own->has_offset ? *own : *all;
	struct log_file log;
	int ret;

	style.time_format = own->time_format ?: all->time_format;
	ret = notes_read(&reading->notes, reading->spec->notes.items[index], &style, &log);
	if (ret <= 0)
		return ret;
	ret = array_add(&reading->logs, &reading->nr_logs, &log, sizeof(log));
	if (ret)
		textfile_close(&log.text);
	return ret;
}

static int reading_read_logs(struct reading *reading, const struct record_begin *begin,
			     u64 since_ns, u64 end_ns)
{
	const struct filter *filter = &reading->filter;
	int err = 0;

	notes_set_stretch(&reading->notes, begin, since_ns, end_ns, filter->from_ns, filter->to_ns);
	for (size_t i = 0; i < reading->nr_logs && !err; i++) {
		err = log_file_read(&reading->logs[i], &reading->notes);
		textfile_close(&reading->logs[i].text);
	}
	return err;
}

/* A pipe tells when it begins only as it is played. Its logs are kept from there on, as room allows. */
static void reading_read_logs_late(struct notes *notes)
{
	struct reading *reading = (void *)((char *)notes - offsetof(struct reading, notes));

	if (reading_read_logs(reading, &notes->begin, reading->stream.since.rec.time_ns,
			      UINT64_MAX))
		say("%s", error_text());
}

/* As the stream does, it takes the first record that needs a BEGIN for one that damage has taken. */
static int reading_find_notebook(struct reading *reading)
{
	struct reader *reader = &reading->reader;
	struct record_begin begin = { .rec = RECORD_HEADER(RECORD_BEGIN, begin, 0) };
	const struct iotrace_rec *rec;
	int ret;

	if (!reader_can_rewind(reader))
		return 0;
	reader->quiet = true;
	while ((ret = reader_next(reader, &rec)) > 0) {
		begin.rec.time_ns = rec->time_ns;
		if (rec->type == RECORD_BEGIN)
			begin = *(const struct record_begin *)rec;
		if (rec->type == RECORD_BEGIN || rec->type == RECORD_END ||
		    kind_is_ordered(record_kind(rec)))
			break;
	}
	reading->has_damaged_head = reader->damaged_parts;
	reader->quiet = false;
	reader_rewind(reader);
	return ret < 0 ? ret : notebook_init(&reading->notebook, reading->spec->path, &begin);
}

static int reading_read_notes(struct reading *reading, const struct reading_spec *spec)
{
	const struct outline *outline = &reading->filter.range.outline;
	struct notes *notes = &reading->notes;
	int err;

	if (!strcmp(spec->path, "-") && strings_has(&spec->notes, "-"))
		return fail_usage(
			"the recording and the notes cannot share standard input; name a file");
	err = reading_find_notebook(reading);
	for (size_t i = 0; i < spec->notes.count && !err; i++)
		if (!spec->leaves_notebook ||
		    !notebook_has(&reading->notebook, spec->notes.items[i]))
			err = reading_open_notes(reading, i);
	if (!err && !spec->leaves_notebook)
		notebook_read(&reading->notebook, notes);
	if (notes->nr_files)
		reading->stream.notes = notes;
	if (err || !notes->has_dates)
		return err;
	err = reading_need_outline(reading) ?: clock_steps_copy(&notes->steps, &outline->steps);
	if (!err && outline->is_whole)
		return reading_read_logs(reading, &outline->begin, outline->since_ns,
					 min_u64(outline->end_ns, INT64_MAX - 1));
	notes->at_begin = reading_read_logs_late;
	notes->latest_ns = &reading->stream.totals.end_ns;
	return err;
}

int reading_open(struct reading *reading, const struct reading_spec *spec)
{
	const struct filter_spec *filter = spec->filter;
	int err;

	reading->spec = spec;
	if (filter->no_children && !filter->nr_pids)
		return fail_usage("--no-children narrows --pid; give that too");
	signals_ignore_output();
	err = filter_init(&reading->filter, filter);
	err = err ?: reader_open(&reading->reader, spec->path);
	reading->open = !err;
	if (filter->disks.count || filter->typed.count)
		reading->stream.filter = &reading->filter;
	if (!err && (spec->needs_waits || filter->min_wait))
		err = look_ahead(&reading->reader, &reading->filter, find_waits);
	err = err ?: filter_look_ahead(&reading->filter, &reading->reader);
	return err ?: reading_list_filters(reading, filter) ?: reading_read_notes(reading, spec);
}

int reading_play(struct reading *reading)
{
	const struct filter_spec *spec = reading->spec->filter;
	int err = playback(&reading->reader, &reading->stream);
	u32 flags = reading->stream.context.begin.flags;

	if (err || stream_is_blocked(&reading->stream))
		return err;
	notes_end(&reading->notes);
	range_judge(&reading->filter.range, reading->filter.from_ns,
		    reading->stream.context.begin.rec.time_ns, reading->stream.totals.end_ns);
	path_filter_tell(&reading->filter.paths, &reading->stream.context, NULL);
	if ((spec->paths.count || spec->cgroups.count || spec->containers.count) &&
	    (flags & BEGIN_REDACTED))
		say("%s is redacted, so --container, --path and --cgroup match only its stand-ins",
		    reading->reader.name);
	if (spec->nr_pids && !spec->no_children && !(flags & BEGIN_HAS_FORKS))
		say("%s does not list the processes that ran before it, so --pid may have missed descendants",
		    reading->reader.name);
	if (spec->paths.count && !(flags & (BEGIN_FILES | BEGIN_ORIGINS)))
		say("%s was made without --files, so --path matches nothing", reading->reader.name);
	return 0;
}

int reading_exit_status(const struct reading *reading)
{
	const struct totals *totals = &reading->stream.totals;
	bool is_whole = totals->ended && !has_loss(totals->lost, &totals->lacks);

	return reading->spec->strict && !is_whole ? EXIT_LOST : 0;
}

void reading_close(struct reading *reading)
{
	if (reading->open)
		reader_close(&reading->reader);
	for (size_t i = 0; i < reading->nr_logs; i++)
		textfile_close(&reading->logs[i].text);
	free(reading->logs);
	notes_deinit(&reading->notes);
	notebook_deinit(&reading->notebook);
	strings_deinit(&reading->filters);
	filter_deinit(&reading->filter);
	stream_deinit(&reading->stream);
	memset(reading, 0, sizeof(*reading));
}
