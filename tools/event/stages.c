// SPDX-License-Identifier: GPL-2.0
/* The stages that have work only at the ends of a stream, for names, or under a filter or notes. */
#include "base/hot.h"
#include "event/compose.h"
#include "event/stages.h"

/* Tells the recorder, before BEGIN, how the new recording differs from its source. */
static noinline int record_selection(struct stream *stream)
{
	const struct strings *filters = stream->more_filters;
	struct record_since since = stream->since;
	union record_space space;
	int err = 0;

	for (size_t i = 0; filters && i < filters->count && !err; i++)
		err = stream_enter(stream, STAGE_RECORD,
				   fact_record(&space, FACT_FILTER, filters->items[i]));
	since.rec = RECORD_HEADER(RECORD_SINCE, since, stream->totals.from_ns);
	if (!err && (since.rec.time_ns || since.events || since.lost))
		err = stream_enter(stream, STAGE_RECORD, &since.rec);
	return err;
}

static bool filters_have(const struct strings *filters, const char *flags)
{
	for (size_t i = 0; i < filters->count; i++) {
		size_t len = strcspn(filters->items[i], " ");
		const char *found = memmem(flags, strlen(flags), filters->items[i], len);

		if (found && (!found[len] || found[len] == ' '))
			return true;
	}
	return false;
}

bool stream_has_filter(const struct stream *stream, const char *flags)
{
	return filters_have(&stream->context.facts[FACT_FILTER], flags) ||
	       (stream->filter && filters_have(&stream->filter->spec->typed, flags));
}

static int take_begin(struct stream *stream, const struct record_begin *begin)
{
	struct filter *filter = stream->filter;
	struct view *view = stream->view;
	u64 from_ns;
	int err;

	stream->context.begin = *begin;
	stream->context.begun = true;
	stream->context.has_some_ops =
		stream_has_filter(stream, "--min-call --where --depth --errors");
	stream->context.has_some_ios = stream_has_filter(stream, "--min-lat --min-size --errors");
	err = filter ? filter_begin(filter, begin) : 0;
	from_ns = max_u64(stream->since.rec.time_ns, filter ? filter->from_ns : 0);
	stream->totals.from_ns = from_ns > begin->rec.time_ns ? from_ns : 0;
	/* A span that began earlier may have held more than is here. */
	stream->context.legs.gone_ns = stream->totals.from_ns - !!stream->totals.from_ns;
	stream->totals.dropped = stream->since.events + stream->since.lost;
	if (stream->notes)
		notes_begin(stream->notes, begin);
	stream->min_call.min_ns = filter ? filter->spec->min_call : 0;
	stream->min_call.filter = filter;
	stream->min_call.context = &stream->context;
	stream->min_call.from_ns = stream->totals.from_ns;
	if (!err && view && view->begin)
		err = view->begin(view, stream);
	if (err && view)
		view->error = err;
	stream->is_open = true;
	return err ?: record_selection(stream) ?: stream_enter(stream, STAGE_VIEW, &begin->rec);
}

int stream_need_begin(struct stream *stream, u64 time_ns)
{
	struct record_begin begin = { .rec = RECORD_HEADER(RECORD_BEGIN, begin, time_ns) };

	return stream->context.begun ? 0 : take_begin(stream, &begin);
}

/* What @end counts and the source did not give was in a damaged part. */
static int put_missing(struct stream *stream, const struct record_end *end)
{
	const struct record_since *since = &stream->since;
	u64 missing = end->events - min_u64(end->events, stream->events_seen + since->events) +
		      end->lost - min_u64(end->lost, stream->lost_seen + since->lost);
	struct record_lost lost =
		lost_record(end->rec.time_ns, RECORD_NO_CPU, LOSS_DAMAGED, missing);

	return missing ? stream_enter(stream, STAGE_NOTES, &lost.rec) : 0;
}

/* The END that is passed on counts what the filter left, so that a new recording adds up too. */
static int take_end(struct stream *stream, const struct iotrace_rec *rec)
{
	struct totals *totals = &stream->totals;
	struct record_end end = { 0 };
	int err = stream_need_begin(stream, rec->time_ns);

	memcpy(&end, rec, record_measure(rec));
	end.rec.size = sizeof(end);
	if (stream->filter && end.rec.time_ns > stream->filter->to_ns) {
		end.rec.time_ns = stream->filter->to_ns;
		end.reason = ENDED_RANGE;
	}
	err = err ?: stream_release_calls(stream, UINT64_MAX);
	err = err ?: put_missing(stream, &end);
	err = err ?: stream_release_notes(stream, UINT64_MAX);
	if (err)
		return err;

	totals->filtered += end.filtered;
	totals->hidden += end.hidden;
	totals->in_flight = end.in_flight;
	totals->lacks = (struct lacks){ end.context_lost, end.dirtiers_lost, end.files_changed,
					end.sleeps_lost, end.file_ops_unseen };
	totals->reason = end.reason;
	totals->ended = true;
	stream->is_open = false;

	end.events = totals->events + stream->since.events;
	end.lost = totals->lost + stream->since.lost;
	end.filtered = totals->filtered;
	end.hidden = totals->hidden;
	return stream_enter(stream, STAGE_RECORD, &end.rec);
}

int stage_bounds(struct stream *stream, enum record_kind kind, const struct iotrace_rec *rec)
{
	bool begun = stream->context.begun;

	if (kind == KIND_END)
		return take_end(stream, rec) ?: STAGE_TAKEN;
	if (kind == KIND_BEGIN)
		return begun ? STAGE_TAKEN : take_begin(stream, (const void *)rec) ?: STAGE_TAKEN;
	if (kind == KIND_SINCE) {
		if (!begun)
			stream->since = *(const struct record_since *)rec;
		return STAGE_TAKEN;
	}
	return kind_is_ordered(kind) ? stream_need_begin(stream, rec->time_ns) : 0;
}

/*
 * A device that takes another's number does not take its facts, and a DISK with no sequence is of
 * the device that had its name. Both become records, so that every recording says the same.
 */
static noinline int follow_disk(struct stream *stream, const struct iotrace_rec_disk *disk)
{
	struct context *context = &stream->context;
	u32 known = context_disk_sequence(context, disk->dev);
	struct record_device no_facts = { .dev = disk->dev };
	struct iotrace_rec_disk numbered = { 0 };

	if (!known || disk->sequence == known)
		return 0;
	if (!disk->sequence && !strcmp(context_disk(context, disk->dev) ?: "", disk->name)) {
		memcpy(&numbered, disk, record_measure(&disk->rec));
		numbered.rec.size = sizeof(numbered);
		numbered.sequence = known;
		return stream_enter(stream, STAGE_CONTEXT, &numbered.rec) ?: STAGE_TAKEN;
	}
	no_facts.rec = RECORD_HEADER(RECORD_DEVICE, no_facts, disk->rec.time_ns);
	return stream_enter(stream, STAGE_CONTEXT, &no_facts.rec);
}

int stage_context(struct stream *stream, enum record_kind kind, const struct iotrace_rec *rec)
{
	int ret = kind == KIND_DISK ? follow_disk(stream, (const void *)rec) : 0;

	if (ret)
		return ret;
	ret = context_update(&stream->context, rec);
	if (ret <= 0)
		return ret ?: STAGE_TAKEN;
	stream->disk_changes += kind == KIND_DISK || kind == KIND_DEVICE;
	if (kind == KIND_CLOCK && stream->notes)
		return notes_put_clock(stream->notes, (const void *)rec);
	return 0;
}

/* A recording gets the last name, since it may lose the renames to --from or --max-size. */
static noinline int put_dirty(struct stream *stream, struct iotrace_rec_dirty dirty)
{
	char path[FILE_PATH_MAX + 1];
	union record_space space;
	int err = 0;

	if (lineage_follow(&stream->lineage, &stream->context, &dirty.file, path)) {
		const struct iotrace_rec_file *file = file_record(&space, dirty.rec.time_ns, path);

		dirty.file = file->id;
		err = stream_enter(stream, STAGE_CONTEXT, &file->rec);
	}
	dirty.rec.size = sizeof(dirty);
	return err ?: stream_enter(stream, STAGE_MIN_CALL, &dirty.rec);
}

int stage_renames(struct stream *stream, enum record_kind kind, const struct iotrace_rec *rec)
{
	if (kind == KIND_RENAME)
		return lineage_put(&stream->lineage, &stream->context, (const void *)rec);
	return put_dirty(stream, *(const struct iotrace_rec_dirty *)rec) ?: STAGE_TAKEN;
}

int stream_release_calls(struct stream *stream, u64 now_ns)
{
	const struct iotrace_rec *rec;
	int err = 0;

	while (!err && (rec = min_call_peek(&stream->min_call, now_ns))) {
		err = stream_enter(stream, STAGE_FILTER, rec);
		min_call_pop(&stream->min_call);
	}
	return err;
}

int stage_min_call(struct stream *stream, enum record_kind kind, const struct iotrace_rec *rec)
{
	int dropped = min_call_put(&stream->min_call, rec);

	if (dropped < 0)
		return dropped;
	stream->totals.filtered += dropped;
	return stream_release_calls(stream, rec->time_ns) ?: STAGE_TAKEN;
}

/* Whether --from and --to keep it. What they do not is counted as filtered, even a loss. */
static bool is_in_range(struct stream *stream, enum record_kind kind, const struct iotrace_rec *rec)
{
	bool is_late = rec->time_ns > stream->filter->to_ns;
	bool is_event = kind_class(kind) == CLASS_EVENT;
	const struct record_lost *lost = (const void *)rec;

	if (filter_time(stream->filter, rec->time_ns))
		return true;
	/* A record that cannot be read may be a name, which events in the range need. */
	if (!kind_is_ordered(kind))
		return kind_is_readable(kind) || !is_late;
	/* A loss is told afterwards, so the first after the range may have begun inside it. */
	if (kind == KIND_LOST && is_late && !stream->past_range)
		return true;
	stream->totals.filtered += kind == KIND_LOST ? lost->count : is_event;
	stream->past_range |= is_late && is_event;
	return false;
}

/* Whoever saw the SUBMIT of an I/O that is filtered out must not go on waiting for it. */
static int put_drop(struct stream *stream, const struct iotrace_rec_io *io)
{
	const struct iotrace_detail *detail = io_detail(io);
	struct iotrace_rec_drop drop = { .ticket = detail->ticket };

	if (!drop.ticket || (detail->flags & IOTRACE_DETAIL_BORROWED) ||
	    !filter_unfinished(stream->filter, &stream->context, io))
		return 0;
	drop.rec = RECORD_HEADER(IOTRACE_REC_DROP, drop, io->rec.time_ns);
	return stream_enter(stream, STAGE_NOTES, &drop.rec);
}

/* A device goes on with only those of the disks beneath it that are kept. */
static noinline int put_narrowed(struct stream *stream, const struct record_device *device)
{
	union record_space space;
	struct record_device *kept = (void *)&space;

	*kept = *device;
	kept->nr_lower = 0;
	for (size_t i = 0; i < device->nr_lower; i++) {
		const struct lower_device *lower = &device->lower[i];

		if (filter_disk(stream->filter, &stream->context, lower->dev, lower->name,
				(u8)lower->partition))
			kept->lower[kept->nr_lower++] = *lower;
	}
	record_close(&kept->rec, kept->lower + kept->nr_lower);
	return stream_enter(stream, STAGE_NOTES, &kept->rec);
}

/* Likewise an I/O goes on with only those of the devices above it that are kept. */
static noinline int put_narrowed_io(struct stream *stream, const struct iotrace_rec_io *io)
{
	const u32 *above = io_origin(io)->above_devs;
	union record_space space;
	struct iotrace_rec_io_origin *kept = memcpy(&space, io, io->rec.size);
	size_t count = 0;

	memset(kept->origin.above_devs, 0, sizeof(kept->origin.above_devs));
	for (size_t i = 0; i < IOTRACE_MAX_ABOVE && above[i]; i++)
		if (filter_disk(stream->filter, &stream->context, above[i], NULL, ANY_PARTITION))
			kept->origin.above_devs[count++] = above[i];
	if (kept->origin.above_devs[0] != above[0])
		kept->origin.above = 0;
	return stream_enter(stream, STAGE_NOTES, &kept->io.rec);
}

/* Returns as a stage does. The filter may have put another share at the head of the row. */
static int pass_kept(struct stream *stream, enum record_kind kind, const struct iotrace_rec *rec)
{
	const struct iotrace_rec *recast = stream->filter->recast;

	if ((kind == KIND_IO || kind == KIND_WAITING) && !stream->filter->all_disks &&
	    io_is_beneath((const void *)rec))
		return put_narrowed_io(stream, (const void *)(recast ?: rec)) ?: STAGE_TAKEN;
	if (!recast)
		return 0;
	return stream_enter(stream, STAGE_NOTES, recast) ?: STAGE_TAKEN;
}

int stage_filter(struct stream *stream, enum record_kind kind, const struct iotrace_rec *rec)
{
	enum filter_result result;

	if (kind == KIND_DEVICE)
		return put_narrowed(stream, (const void *)rec) ?: STAGE_TAKEN;
	if (!is_in_range(stream, kind, rec))
		return STAGE_TAKEN;
	result = filter_record(stream->filter, &stream->context, rec);
	if (result == FILTER_KEEP)
		return pass_kept(stream, kind, rec);
	if (kind_class(kind) == CLASS_EVENT) {
		stream->totals.filtered += result != FILTER_OTHER_DISK;
		stream->totals.hidden += result == FILTER_HIDE;
	}
	return (kind == KIND_IO ? put_drop(stream, (const void *)rec) : 0) ?: STAGE_TAKEN;
}

static noinline int put_note(struct stream *stream, u64 time_ns, u32 tid, const char *text)
{
	union record_space space;

	if (stream->filter && !filter_time(stream->filter, time_ns))
		return 0;
	return stream_enter(stream, STAGE_COUNT, note_record(&space, time_ns, tid, text));
}

int stream_release_notes(struct stream *stream, u64 time_ns)
{
	const struct note *note;
	int err = 0;

	while (!err && stream->notes && (note = notes_next_due(stream->notes, time_ns)))
		err = put_note(stream, note_time(note), note->tid, note->text);
	return err;
}

static int put_notes_on(struct stream *stream, const struct record_hit *call)
{
	const char *function = context_name(&stream->context, call->name);
	size_t count = 0;
	const struct note *notes = function ? notes_on(stream->notes, function, &count) : NULL;
	int err = 0;

	stream->noted = call;
	for (size_t i = 0; i < count && !err; i++)
		err = put_note(stream, call->rec.time_ns, call->tid, notes[i].text);
	stream->noted = NULL;
	return err;
}

int stage_notes(struct stream *stream, enum record_kind kind, const struct iotrace_rec *rec)
{
	const struct record_hit *call = (const void *)rec;
	int err = stream_release_notes(stream, rec->time_ns - (kind == KIND_NOTE && rec->time_ns));

	if (kind == KIND_NOTE)
		notes_pass_copy(stream->notes, (const void *)rec);
	if (!err && stream->notes->nr_on_calls &&
	    (kind == KIND_ENTER || (kind == KIND_CALL && call->end == CALL_ENTRY)))
		err = put_notes_on(stream, call);
	return err;
}
