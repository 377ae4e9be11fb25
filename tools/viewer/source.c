// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "viewer/source.h"

#define DAY_NS (86400 * NSEC_PER_SEC)

static bool source_goes_on(void *data, u64 offset)
{
	struct source *source = data;
	const struct reader *reader = &source->reading.reader;

	source->is_stopped |= !source->goes_on(source->data, offset,
					       source->feed ? reader->end_at : reader->size);
	return !source->is_stopped;
}

/* Where damage has taken BEGIN, the first event stands in for it, and so must be read. */
static bool source_wants(void *data, const struct segment *segment)
{
	struct scan *scan = ((struct source *)data)->scan;

	return !scan || !scan->wants || !scan->stream->context.begun || scan->wants(scan, segment);
}

static int source_index_anew(struct source *source)
{
	if (source->whole)
		overview_deinit(source->whole);
	free(source->whole);
	source->whole = NULL;
	return source_start_index(source);
}

static int source_load_index(struct source *source)
{
	struct reader *reader = &source->reading.reader;

	source->index = reader_index(reader);
	if (!source->index || source->feed)
		return source_start_index(source);
	source->whole = calloc(1, sizeof(*source->whole));
	if (!source->whole)
		return fail_memory();
	if (index_load_overview(source->index, source->whole)) {
		source->heat = source->whole->heat;
		source->first_ns = source->heat.from_ns;
		source->last_ns = max_u64(source->whole->totals.end_ns, source->first_ns);
		return 0;
	}
	say("%s: its index is damaged, so all of it is read", reader->name);
	return source_index_anew(source);
}

int source_open(struct source *source, const struct reading_spec *spec)
{
	struct reading *reading = &source->reading;
	struct stat st;
	int err;

	source->spec = *spec;
	source->spec.filter = &source->no_filter;
	source->spec.leaves_notebook = true;
	if (!strcmp(spec->path, "-") ||
	    (!stat(spec->path, &st) && !S_ISREG(st.st_mode) && !S_ISDIR(st.st_mode)))
		return fail_usage(
			"'view' moves about in its recording, which a pipe does not allow; save it to a file first");
	err = reading_open(reading, &source->spec);
	if (err)
		return err;
	source->begin = reading->notebook.begin;
	source->is_damaged = reading->has_damaged_head;
	reading->reader.goes_on = source_goes_on;
	reading->reader.hook_data = source;
	reading->reader.wants = source_wants;
	reading->reader.wants_data = source;
	err = source_load_index(source);
	if (!err && reading->notes.nr_files)
		notes_tell_ahead(&reading->notes, &source->begin);
	return err;
}

void source_close(struct source *source)
{
	if (source->whole && !source->indexer) {
		overview_deinit(source->whole);
		free(source->whole);
	}
	source_end_index(source);
	reading_close(&source->reading);
}

int source_prepare(struct source *source, struct filter *filter)
{
	const struct filter_spec *spec = filter->spec;
	int err = 0;

	if (spec->no_children && !spec->nr_pids)
		return fail_usage("--no-children narrows --pid; give that too");
	source->is_stopped = false;
	/* What is read ahead must be all that there will be. */
	if (!source->feed)
		err = filter_look_ahead(filter, &source->reading.reader);
	if (source->is_stopped)
		return STOPPED;
	return err ?: filter_begin(filter, &source->begin);
}

int source_scan(struct source *source, struct scan *scan)
{
	struct reading *reading = &source->reading;
	struct stream *stream = calloc(1, sizeof(*stream));
	u64 from_ns = max_u64(scan->from_ns, source->has_forgotten ? source->first_ns : 0);
	u64 to_ns = min_u64(scan->to_ns,
			    source->feed && source->is_paused ? source->last_ns : UINT64_MAX);
	int err;

	if (!stream)
		return fail_memory();
	stream->filter = source->filter && !scan->is_unfiltered ? source->filter : &reading->filter;
	stream->notes = reading->notes.nr_files && !scan->is_whole ? &reading->notes : NULL;
	stream->view = scan->view;
	stream->is_glimpse = !scan->is_whole;
	filter_restart(stream->filter, from_ns, to_ns);
	scan->stream = stream;
	source->scan = scan;
	source->is_stopped = false;
	reader_rewind(&reading->reader);
	/* What a file has beyond its index, as far as that has come, is in the last segment. */
	reading->reader.spares_tail = !scan->is_whole && (source->feed || !source->is_growing);
	reading->reader.spares_texts = scan->is_nameless && !stream->filter->spec->typed.count &&
				       !reading->notes.nr_on_calls;
	err = playback_part(&reading->reader, stream);
	source->is_damaged |= reading->reader.damaged_parts;
	scan->view->done |= source->is_stopped;
	if (!err && !scan->view->done)
		err = stream_end(stream);
	source->scan = NULL;
	stream_deinit(stream);
	free(stream);
	if (!err && !source->indexer && !reader_index(&reading->reader))
		err = source_index_anew(source);
	return err ?: scan->view->error ?: source->is_stopped ? STOPPED : 0;
}

static int source_place(struct source *source, const char *text, u64 *time_ns)
{
	struct filter *all = &source->reading.filter;
	struct range range;
	u64 to_ns;
	int err = range_init(&range, text, NULL, NULL);

	if (err)
		return fail_usage("'%s' is not a time; write 1.5, -10s, 12:00:01 or a date", text);
	if (range_wants_outline(&range)) {
		all->range.outline.is_whole &= !source->feed;
		source->is_stopped = false;
		err = filter_need_outline(all, &source->reading.reader);
		all->range.outline.is_whole &= !source->is_stopped;
	}
	/* It is only lent, and so is not freed. */
	range.outline = all->range.outline;
	if (err || source->is_stopped)
		return err ?: STOPPED;
	return range_place(&range, &source->begin, time_ns, &to_ns);
}

/* The first time that the wall clock read so, unless that is after the end and the last is nearer. */
static int source_place_in_day(struct source *source, const char *text, u64 *time_ns)
{
	const struct record_begin *begin = &source->begin;
	char date[NUMBER_SIZE], typed[2 * NUMBER_SIZE];
	u64 places[2] = { 0 };
	int err = 0;

	for (size_t day = 0; day < ARRAY_SIZE(places) && !err; day++) {
		put_wall(date, begin->wall_ns + day * DAY_NS, begin->utc_offset);
		snprintf(typed, sizeof(typed), "%.10s %.40s", date, text);
		err = source_place(source, typed, &places[day]);
	}
	*time_ns = places[places[0] < begin->rec.time_ns && places[1] <= source->last_ns];
	return err;
}

int source_parse_time(struct source *source, const char *text, u64 *time_ns)
{
	size_t digits = strspn(text, "0123456789");
	u64 begin_ns = source->begin.rec.time_ns;
	struct when since;
	const char *end = digits ? when_parse_elapsed(text, &since) : NULL;
	int err;

	source->is_stopped = false;
	if (digits && digits <= 2 && text[digits] == ':')
		return source_place_in_day(source, text, time_ns);
	if (!end || *end)
		return source_place(source, text, time_ns);
	/* A bare number is as in the column of times, unless only the trace's own clock has it. */
	*time_ns = begin_ns + since.ns;
	err = source_reach(source, *time_ns);
	if (err || *time_ns <= source->last_ns || !isdigit((u8)end[-1]) || (u64)since.ns < begin_ns)
		return err;
	return source_place(source, text, time_ns);
}
