// SPDX-License-Identifier: GPL-2.0
#include "trace/stream.h"

static void stream_show(struct stream *stream, const struct iotrace_rec *rec)
{
	if (stream->view)
		stream->view->put(stream->view, stream, rec);
}

static bool stream_count_io(struct stream *stream, const struct iotrace_rec_io *io)
{
	struct totals *totals = &stream->totals;
	enum verdict verdict = stream->filter ? filter_io(stream->filter, &stream->context, io) :
						VERDICT_KEEP;

	stream->events_seen++;
	if (verdict != VERDICT_KEEP) {
		totals->filtered += verdict != VERDICT_OTHER_DISK;
		totals->hidden += verdict == VERDICT_HIDDEN;
		return false;
	}
	totals->events++;
	totals->bytes += io->bytes;
	totals->errors += !!io->error;
	if (!(io->flags & IOTRACE_IO_NO_START))
		histogram_add(&totals->latency, io->rec.time_ns - io->start_ns);
	return true;
}

static void stream_count_lost(struct totals *totals, const struct record_lost *lost)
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

static struct record_lost lost_record(u64 time_ns, u32 cpu, u32 cause, u64 count)
{
	struct record_lost lost = { .count = count, .cause = cause };

	lost.rec = RECORD_HEADER(RECORD_LOST, lost, time_ns);
	lost.rec.cpu = cpu;
	return lost;
}

static void stream_count_end(struct stream *stream, const struct record_end *end)
{
	struct totals *totals = &stream->totals;
	u64 missing = end->events - min_u64(end->events, stream->events_seen) + end->lost -
		      min_u64(end->lost, totals->lost);

	if (missing) {
		struct record_lost lost =
			lost_record(end->rec.time_ns, RECORD_NO_CPU, LOSS_DAMAGED, missing);

		stream_count_lost(totals, &lost);
		stream_show(stream, &lost.rec);
	}
	totals->filtered += end->filtered;
	totals->hidden += end->hidden;
	totals->in_flight = end->in_flight;
	totals->context_lost = end->context_lost;
	totals->ended = true;
}

/* Damage can take the header. The first record after it then stands for the beginning. */
static void stream_begin_anyway(struct stream *stream, u64 time_ns)
{
	struct context *context = &stream->context;

	context->begin.rec = RECORD_HEADER(RECORD_BEGIN, context->begin, time_ns);
	context->begun = true;
	stream_show(stream, &context->begin.rec);
}

int stream_put(struct stream *stream, const struct iotrace_rec *rec)
{
	bool begun = stream->context.begun;
	int ret;

	if (stream->totals.ended)
		return 0;
	if (!begun &&
	    (rec->type == IOTRACE_REC_IO || rec->type == RECORD_LOST || rec->type == RECORD_END))
		stream_begin_anyway(stream, rec->time_ns);
	stream->totals.end_ns = max_u64(stream->totals.end_ns, rec->time_ns);

	switch (rec->type) {
	case IOTRACE_REC_IO:
		if (!stream_count_io(stream, (const void *)rec))
			return 0;
		stream_show(stream, rec);
		break;
	case IOTRACE_REC_FORK:
		if (stream->filter)
			filter_fork(stream->filter, (const void *)rec);
		break;
	case RECORD_LOST:
		stream_count_lost(&stream->totals, (const void *)rec);
		stream_show(stream, rec);
		break;
	case RECORD_END:
		stream_count_end(stream, (const void *)rec);
		break;
	default:
		ret = context_update(&stream->context, rec);
		if (ret <= 0)
			return ret;
		if (rec->type == RECORD_BEGIN && !begun)
			stream_show(stream, rec);
	}
	if (stream->writer)
		writer_put(stream->writer, rec);
	return 0;
}

int stream_put_fact(struct stream *stream, enum fact_key key, const char *text)
{
	u64 space[(sizeof(struct record_fact) + FACT_TEXT_MAX + 1) / sizeof(u64)] = { 0 };
	struct record_fact *fact = (void *)space;
	size_t len = strnlen(text, FACT_TEXT_MAX);

	fact->rec = RECORD_HEADER(RECORD_FACT, *fact, 0);
	fact->rec.size = ALIGN_UP(offsetof(struct record_fact, text) + len + 1, IOTRACE_REC_ALIGN);
	fact->key = key;
	memcpy(fact->text, text, len);
	return stream_put(stream, &fact->rec);
}

int stream_put_lost(struct stream *stream, u64 time_ns, u32 cpu, u32 cause, u64 count)
{
	struct record_lost lost = lost_record(time_ns, cpu, cause, count);

	return stream_put(stream, &lost.rec);
}

void stream_flush(struct stream *stream)
{
	if (stream->writer)
		writer_flush(stream->writer);
	if (stream->view)
		out_flush(stream->view->out);
}

bool stream_is_blocked(const struct stream *stream)
{
	return (stream->writer && stream->writer->out->error) ||
	       (stream->view && stream->view->out->error);
}

void stream_end(struct stream *stream)
{
	if (!stream->context.begun)
		stream_begin_anyway(stream, stream->totals.end_ns);
	if (stream->view && stream->view->end)
		stream->view->end(stream->view, stream);
	stream_flush(stream);
}

void stream_deinit(struct stream *stream)
{
	context_deinit(&stream->context);
}
