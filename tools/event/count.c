// SPDX-License-Identifier: GPL-2.0
/* Puts each record of a stream to the filter, and into the totals. */
#include "event/count.h"

static bool stream_count_io(struct stream *stream, const struct iotrace_rec_io *io)
{
	struct totals *totals = &stream->totals;
	enum verdict verdict = stream->filter ? filter_io(stream->filter, &stream->context, io) :
						VERDICT_KEEP;

	if (verdict != VERDICT_KEEP) {
		totals->filtered += verdict != VERDICT_OTHER_DISK;
		totals->hidden += verdict == VERDICT_HIDDEN;
		return false;
	}
	count_io(stream, io, stream_is_covered(stream, io));
	return true;
}

static bool stream_count_hit(struct stream *stream, const struct record_hit *hit)
{
	if (stream->filter && filter_hit(stream->filter, &stream->context, hit) != VERDICT_KEEP) {
		stream->totals.filtered += record_is_event(&hit->rec);
		return false;
	}
	count_hit(stream, hit);
	return true;
}

static bool stream_count_unfinished(struct stream *stream, const struct iotrace_rec_io *io)
{
	if (stream->filter && !filter_unfinished(stream->filter, &stream->context, io))
		return false;
	if (io->rec.type == IOTRACE_REC_WAITING) {
		stream->totals.stuck++;
		count_span(stream, io->start_ns, io->rec.time_ns);
	}
	return true;
}

static bool stream_count_older(struct stream *stream, const struct record_older *older)
{
	if (stream->filter &&
	    !filter_disk(stream->filter, &stream->context, older->dev, NULL, ANY_PARTITION))
		return false;
	stream->totals.stuck += older->count;
	return true;
}

void stream_count_lost(struct totals *totals, const struct record_lost *lost)
{
	size_t i;

	totals->lost += lost->count;
	/* Causes that are new to us share the name "other", so there is always room. */
	for (i = 0; i < totals->nr_losses; i++)
		if (!strcmp(loss_name(totals->losses[i].cause), loss_name(lost->cause)))
			break;
	if (i == totals->nr_losses)
		totals->losses[totals->nr_losses++].cause = lost->cause;
	totals->losses[i].count += lost->count;
}

/* Whether --from and --to keep it. What they do not is counted as filtered, even a loss. */
static bool stream_count_time(struct stream *stream, const struct iotrace_rec *rec)
{
	bool is_late = rec->time_ns > stream->filter->to_ns;
	const struct record_lost *lost = (const void *)rec;

	if (filter_time(stream->filter, rec->time_ns))
		return true;
	/* A loss is told afterwards, so the first after the range may have begun inside it. */
	if (rec->type == RECORD_LOST && is_late && !stream->past_range)
		return true;
	stream->totals.filtered += rec->type == RECORD_LOST ? lost->count : record_is_event(rec);
	stream->past_range |= is_late && record_is_event(rec);
	return false;
}

void stream_skip(struct stream *stream, u64 events, u64 last_ns)
{
	stream->events_seen += events;
	stream->totals.filtered += events;
	stream->totals.end_ns = max_u64(stream->totals.end_ns, last_ns);
	stream->past_range |= events && last_ns > stream->filter->to_ns;
}

bool stream_count(struct stream *stream, const struct iotrace_rec *rec)
{
	if (stream->filter && !stream_count_time(stream, rec))
		return false;
	switch (rec->type) {
	case IOTRACE_REC_IO:
		return stream_count_io(stream, (const void *)rec);
	case RECORD_USDT:
	case RECORD_ENTER:
	case RECORD_CALL:
		return stream_count_hit(stream, (const void *)rec);
	case IOTRACE_REC_SUBMIT:
	case IOTRACE_REC_WAITING:
		return stream_count_unfinished(stream, (const void *)rec);
	case RECORD_OLDER:
		return stream_count_older(stream, (const void *)rec);
	case RECORD_LOST:
		stream_count_lost(&stream->totals, (const void *)rec);
		return true;
	default:
		return true;
	}
}
