// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "base/error.h"
#include "recording/index.h"
#include "recording/shortcut.h"

struct shortcut {
	struct index own;
	bool is_damaged;
	u64 chosen_to; /* the end of the segment that is being read */
	bool is_past;  /* a whole segment of events has come after the range */
	/* What is still to be given, of each part. */
	struct run {
		u64 at, end;
	} runs[PART_TABLE];
	union record_space space;
};

struct index *reader_index(struct reader *reader)
{
	if (reader->shortcut)
		return reader->shortcut->is_damaged ? NULL : reader->index;
	if (!reader_can_rewind(reader))
		return NULL;
	reader->shortcut = calloc(1, sizeof(*reader->shortcut));
	if (!reader->shortcut)
		return NULL;
	if (!reader->index && !reader->ring.start &&
	    index_load(&reader->shortcut->own, reader->fd, reader->size))
		reader->index = &reader->shortcut->own;
	return reader->index;
}

void reader_set_index(struct reader *reader, struct index *index)
{
	reader->index = index;
	if (reader->shortcut)
		reader->shortcut->is_damaged = false;
}

void shortcut_restart(struct shortcut *shortcut)
{
	if (!shortcut)
		return;
	memset(shortcut->runs, 0, sizeof(shortcut->runs));
	shortcut->is_past = false;
	shortcut->chosen_to = 0;
}

void shortcut_destroy(struct shortcut *shortcut)
{
	if (shortcut)
		index_deinit(&shortcut->own);
	free(shortcut);
}

/* @segment is not the last. A loss is told afterwards, so the first after the range is needed. */
static bool reader_wants(struct reader *reader, const struct segment *segment)
{
	struct shortcut *shortcut = reader->shortcut;

	if (segment->first_ns > segment->last_ns)
		return false;
	if (segment->first_ns > reader->to_ns) {
		bool is_needed = !shortcut->is_past && (segment->holds & HOLDS_LOST);

		shortcut->is_past |= segment[1].events != segment->events;
		return is_needed;
	}
	return segment->last_ns >= reader->from_ns &&
	       (!reader->wants || reader->wants(reader->wants_data, segment));
}

static bool reader_wants_last(const struct reader *reader, const struct segment *last)
{
	return last->first_ns <= reader->to_ns && last->first_ns <= last->last_ns;
}

/* It has given nothing yet if it returns false. */
static bool shortcut_plan(struct reader *reader, const struct segment *from,
			  const struct segment *to)
{
	struct run runs[PART_TABLE];

	for (enum index_part_id id = 0; id < ARRAY_SIZE(runs); id++)
		runs[id] = (struct run){ from->ends[id], to->ends[id] };
	if (!reader->all_names)
		runs[PART_NAMES].at = max_u64(runs[PART_NAMES].at, to->names_from);
	if (!reader->needs_forks)
		runs[PART_FORKS].at = runs[PART_FORKS].end;
	for (enum index_part_id id = 0; id < ARRAY_SIZE(runs); id++)
		if (!part_check(&reader->index->parts[id], runs[id].at, runs[id].end))
			return false;
	memcpy(reader->shortcut->runs, runs, sizeof(runs));
	return true;
}

static void shortcut_take(struct reader *reader, const struct segment *from,
			  const struct segment *to)
{
	if (!shortcut_plan(reader, from, to)) {
		reader->shortcut->is_damaged = true;
		if (!reader->quiet)
			say("%s: its index is damaged, so all of it is read", reader->name);
		return;
	}
	reader->skipped.events += to->events - from->events;
	reader->skipped.lost += to->lost - from->lost;
	for (const struct segment *segment = from; segment < to; segment++)
		reader->skipped.last_ns = max_u64(reader->skipped.last_ns, segment->last_ns);
	reader_seek(reader, to->offset, to->sequence);
}

/* The first segment is always read, and so is the last unless spares_tail is set. */
static void shortcut_choose(struct reader *reader, const struct index *index)
{
	const struct segment *last = &index->segments[index_segment_at(index, reader->end_at - 1)];
	const struct segment *from = &index->segments[index_segment_at(index, reader->offset)];
	const struct segment *to = from;

	if (from != index->segments && from->offset == reader->offset)
		while (to < last && !reader_wants(reader, to))
			to++;
	if (to == last && to != from && reader->spares_tail && !reader_wants_last(reader, last))
		reader_seek(reader, UINT64_MAX, 0);
	else if (to != from)
		shortcut_take(reader, from, to);
	reader->stop_at = to < last && !reader->shortcut->is_damaged ? to[1].offset : UINT64_MAX;
	reader->shortcut->chosen_to = reader->stop_at;
}

static int shortcut_give(struct reader *reader, enum index_part_id id,
			 const struct iotrace_rec **rec)
{
	struct index_part *part = &reader->index->parts[id];
	struct iotrace_rec *copy = &reader->shortcut->space.rec;
	struct run *run = &reader->shortcut->runs[id];

	if (!part_read(part, run->at, copy, sizeof(*copy)) || !record_size_is_valid(copy) ||
	    copy->size > run->end - run->at || !part_read(part, run->at, copy, copy->size) ||
	    !record_is_valid(copy) || kind_is_ordered(record_kind(copy)))
		return fail(
			"%s has a wrong index; 'iotracectl replay %s -w NEW' makes a sound copy",
			reader->name, reader->name);
	run->at += copy->size;
	*rec = copy;
	return 1;
}

int shortcut_next(struct reader *reader, const struct iotrace_rec **rec)
{
	bool is_choosy = reader->from_ns || reader->to_ns != UINT64_MAX || reader->wants;
	const struct index *index = is_choosy ? reader_index(reader) : NULL;

	if (!index) {
		reader->stop_at = UINT64_MAX;
		return 0;
	}
	if (reader->offset >= reader->shortcut->chosen_to)
		shortcut_choose(reader, index);
	for (enum index_part_id id = 0; id < PART_TABLE; id++) {
		while (reader->shortcut->runs[id].at < reader->shortcut->runs[id].end) {
			int ret = shortcut_give(reader, id, rec);

			if (ret < 0 || !reader->spares_texts ||
			    ((*rec)->type != IOTRACE_REC_FILE && (*rec)->type != RECORD_NAME))
				return ret;
		}
	}
	return 0;
}
