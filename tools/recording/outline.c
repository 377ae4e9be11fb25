// SPDX-License-Identifier: GPL-2.0
#include "recording/index_format.h"
#include "recording/outline.h"

static int outline_see(struct outline *outline, const struct iotrace_rec *rec)
{
	if (rec->type == RECORD_CLOCK)
		return clock_steps_add(&outline->steps, (const void *)rec);
	if (rec->type == RECORD_TRIGGER)
		outline->trigger = *(const struct record_trigger *)rec;
	else if (rec->type == RECORD_SINCE)
		outline->since_ns = rec->time_ns;
	else if (rec->type != IOTRACE_REC_NOTE)
		outline->end_ns = max_u64(outline->end_ns, rec->time_ns);
	if (rec->type == RECORD_BEGIN && !outline->begin.rec.size)
		outline->begin = *(const struct record_begin *)rec;
	return 0;
}

int outline_find(struct reader *reader, struct filter *filter)
{
	struct outline *outline = &filter->range.outline;
	const struct iotrace_rec *rec;
	int ret = 0;

	outline->is_whole = true;
	if (reader->ring.oldest.at)
		outline->since_ns = reader->ring.oldest.time_ns;
	/* Passes over every chunk that has only events. */
	reader->from_ns = UINT64_MAX;
	while (ret >= 0 && (ret = reader_next(reader, &rec)) > 0) {
		if (rec->type == RECORD_END) {
			outline->end_ns = rec->time_ns;
			return 0;
		}
		ret = outline_see(outline, rec);
	}
	outline->end_ns = max_u64(outline->end_ns, reader->skipped.last_ns);
	return ret;
}

static bool has_older(void *to_ns, const struct segment *segment)
{
	return segment->earliest_ns <= *(u64 *)to_ns;
}

int outline_find_settled(struct reader *reader, struct filter *filter)
{
	typeof(reader->wants) wants = reader->wants;
	void *wants_data = reader->wants_data;
	struct range *range = &filter->range;
	const struct iotrace_rec *rec;
	u64 from_ns, to_ns, start_ns;
	int ret;

	if (!range->outline.begin.rec.size)
		return 0;
	ret = range_place(range, &range->outline.begin, &from_ns, &to_ns);
	if (ret)
		return ret;
	reader->from_ns = to_ns;
	reader->wants = has_older;
	reader->wants_data = &to_ns;
	while ((ret = reader_next(reader, &rec)) > 0) {
		if ((rec->type == IOTRACE_REC_IO || rec->type == RECORD_WAIT) &&
		    record_whole_span(rec, &start_ns) && start_ns <= to_ns)
			range->settled_ns = max_u64(range->settled_ns, rec->time_ns);
	}
	reader->wants = wants;
	reader->wants_data = wants_data;
	return ret;
}
