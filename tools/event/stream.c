// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "event/count.h"

static void stream_show(struct stream *stream, const struct iotrace_rec *rec)
{
	struct view *view = stream->view;

	if (view && !view->done && !view->error)
		view->put(view, stream, rec);
}

static void stream_write(struct stream *stream, const struct iotrace_rec *rec)
{
	if (stream->writer)
		writer_put(stream->writer, rec);
}

static noinline void stream_pass(struct stream *stream, const struct iotrace_rec *rec)
{
	stream_show(stream, rec);
	stream_write(stream, rec);
}

/* Whoever saw its SUBMIT must not go on waiting for it. */
static void stream_drop_io(struct stream *stream, const struct iotrace_rec_io *io)
{
	const struct iotrace_detail *detail = io_detail(io);
	struct iotrace_rec_drop drop = { .ticket = detail->ticket };

	drop.rec = RECORD_HEADER(IOTRACE_REC_DROP, drop, io->rec.time_ns);
	if (drop.ticket && !(detail->flags & IOTRACE_DETAIL_BORROWED) &&
	    filter_time(stream->filter, io->rec.time_ns) &&
	    filter_unfinished(stream->filter, &stream->context, io))
		stream_pass(stream, &drop.rec);
}

static void stream_take_note(void *data, const struct iotrace_rec *rec)
{
	struct stream *stream = data;

	if (!stream->filter || filter_time(stream->filter, rec->time_ns))
		stream_pass(stream, rec);
}

static void stream_put_notes(struct stream *stream, u64 until_ns)
{
	if (stream->notes)
		notes_put_until(stream->notes, until_ns);
}

static void stream_note_call(struct stream *stream, const struct record_hit *hit)
{
	if (hit->rec.type != RECORD_ENTER &&
	    (hit->rec.type != RECORD_CALL || hit->end != CALL_ENTRY))
		return;
	stream->noted = hit;
	notes_put_before(stream->notes, &stream->context, hit);
	stream->noted = NULL;
}

/* Takes a momentary record or a loss, once --min-call has had its say. */
static int stream_take(void *data, const struct iotrace_rec *rec)
{
	struct stream *stream = data;

	stream_put_notes(stream, rec->time_ns);
	if (stream_count(stream, rec)) {
		if (stream->notes)
			stream_note_call(stream, (const void *)rec);
		stream_pass(stream, rec);
	} else if (rec->type == IOTRACE_REC_IO) {
		stream_drop_io(stream, (const void *)rec);
	}
	return 0;
}

static int stream_drain(struct stream *stream)
{
	int err = min_call_advance(&stream->min_call, UINT64_MAX);

	stream->totals.filtered += stream->min_call.dropped;
	stream->min_call.dropped = 0;
	return err;
}

/* What is written counts what the filter left, so that the new recording adds up too. */
static int stream_put_end(struct stream *stream, const struct record_end *end)
{
	struct totals *totals = &stream->totals;
	int err = stream_drain(stream);
	const struct record_since *since = &stream->since;
	struct record_end own = { 0 };
	u64 missing = end->events - min_u64(end->events, stream->events_seen + since->events) +
		      end->lost - min_u64(end->lost, stream->lost_seen + since->lost);

	memcpy(&own, end, min_u64(end->rec.size, sizeof(own)));
	if (stream->filter)
		own.rec.time_ns = min_u64(own.rec.time_ns, stream->filter->to_ns);

	if (missing) {
		struct record_lost lost =
			lost_record(own.rec.time_ns, RECORD_NO_CPU, LOSS_DAMAGED, missing);

		stream_put_notes(stream, lost.rec.time_ns);
		stream_count_lost(totals, &lost);
		stream_pass(stream, &lost.rec);
	}
	stream_put_notes(stream, UINT64_MAX);
	totals->filtered += end->filtered;
	totals->hidden += end->hidden;
	totals->in_flight = end->in_flight;
	totals->lacks = (struct lacks){ own.context_lost, own.dirtiers_lost, own.files_changed };
	totals->ended = true;
	stream->takes_all = false;

	own.rec.size = sizeof(own);
	own.events = totals->events + since->events;
	own.lost = totals->lost + since->lost;
	own.filtered = totals->filtered;
	own.hidden = totals->hidden;
	stream_write(stream, &own.rec);
	return err;
}

static int stream_begin(struct stream *stream, const struct iotrace_rec *begin)
{
	struct filter *filter = stream->filter;
	struct view *view = stream->view;
	u64 from_ns;
	int err;

	context_update(&stream->context, begin);
	err = filter ? filter_begin(filter, &stream->context.begin) : 0;
	from_ns = max_u64(stream->since.rec.time_ns, filter ? filter->from_ns : 0);
	stream->totals.from_ns = from_ns > begin->time_ns ? from_ns : 0;
	stream->totals.dropped = stream->since.events + stream->since.lost;
	if (stream->notes) {
		stream->notes->put = stream_take_note;
		stream->notes->data = stream;
		notes_begin(stream->notes, &stream->context.begin);
	}
	stream->min_call = (struct min_call_filter){
		.min_ns = filter ? filter->spec->min_call : 0,
		.from_ns = stream->totals.from_ns,
		.put = stream_take,
		.data = stream,
	};
	if (!err && view && view->begin)
		err = view->begin(view, stream);
	if (err && view)
		view->error = err;
	if (err)
		return err;
	if (stream->writer)
		stream_write_selection(stream);
	stream_pass(stream, begin);
	stream->takes_all = !filter && !stream->notes;
	return 0;
}

/* Damage can take the header. The first record after it then stands for the beginning. */
static int stream_begin_anyway(struct stream *stream, u64 time_ns)
{
	struct record_begin begin = { .rec = RECORD_HEADER(RECORD_BEGIN, begin, time_ns) };

	return stream->context.begun ? 0 : stream_begin(stream, &begin.rec);
}

static int stream_put_context(struct stream *stream, const struct iotrace_rec *rec)
{
	int ret;

	if (rec->type == RECORD_BEGIN)
		return stream->context.begun ? 0 : stream_begin(stream, rec);
	if (rec->type == RECORD_END)
		return stream_begin_anyway(stream, rec->time_ns) ?:
			       stream_put_end(stream, (const void *)rec);
	if (rec->type == RECORD_SINCE) {
		if (!stream->context.begun)
			stream->since = *(const struct record_since *)rec;
		return 0;
	}
	ret = context_update(&stream->context, rec);
	stream->disk_changes += ret &&
				(rec->type == IOTRACE_REC_DISK || rec->type == RECORD_DEVICE);
	if (ret <= 0)
		return ret;
	if (rec->type == IOTRACE_REC_FORK && stream->filter)
		filter_fork(stream->filter, (const void *)rec);
	if (rec->type == RECORD_DEVICE)
		stream_put_device(stream, (const void *)rec);
	else
		stream_write(stream, rec);
	return 0;
}

static noinline int stream_put_any(struct stream *stream, const struct iotrace_rec *rec)
{
	int err;

	if (stream->totals.ended)
		return 0;
	/* These two may lie beyond the trace. */
	if (rec->type != IOTRACE_REC_NOTE && rec->type != RECORD_SINCE)
		stream->totals.end_ns = max_u64(stream->totals.end_ns, rec->time_ns);
	if (!record_is_momentary(rec) && rec->type != RECORD_LOST)
		return stream_put_context(stream, rec);

	stream->events_seen += record_is_event(rec);
	if (rec->type == RECORD_LOST)
		stream->lost_seen += ((const struct record_lost *)rec)->count;
	err = stream_begin_anyway(stream, rec->time_ns);
	if (err)
		return err;
	return stream->min_call.min_ns ? min_call_put(&stream->min_call, rec) :
					 stream_take(stream, rec);
}

/* Passes on a momentary record that has been counted. */
static __always_inline void stream_pass_counted(struct stream *stream,
						const struct iotrace_rec *rec, bool is_event)
{
	stream->totals.end_ns = max_u64(stream->totals.end_ns, rec->time_ns);
	stream->events_seen += is_event;
	if (!stream->writer)
		stream_show(stream, rec);
	else if (!stream->view)
		writer_put_momentary(stream->writer, rec, is_event);
	else
		stream_pass(stream, rec);
}

/* For a trace that has devices which may be built on others. */
static noinline int stream_put_stacked(struct stream *stream, const struct iotrace_rec_io *io)
{
	count_io(stream, io, stream_is_covered(stream, io));
	stream_pass_counted(stream, &io->rec, true);
	return 0;
}

/* Nearly every record is an I/O or a hit that nothing stands in the way of. */
int stream_put(struct stream *stream, const struct iotrace_rec *rec)
{
	if (unlikely(!stream->takes_all))
		return stream_put_any(stream, rec);
	if (rec->type == IOTRACE_REC_IO) {
		if (stream->context.devices)
			return stream_put_stacked(stream, (const void *)rec);
		count_io(stream, (const void *)rec, false);
		stream_pass_counted(stream, rec, true);
	} else if (rec->type == RECORD_ENTER) {
		stream_pass_counted(stream, rec, false);
	} else if (rec->type == RECORD_CALL || rec->type == RECORD_USDT) {
		count_hit(stream, (const void *)rec);
		stream_pass_counted(stream, rec, true);
	} else {
		return stream_put_any(stream, rec);
	}
	return 0;
}

int stream_tick(struct stream *stream, u64 now_ns)
{
	int err = min_call_advance(&stream->min_call, now_ns);
	struct view *view = stream->view;

	if (view && view->tick && stream->context.begun && !view->done && !view->error)
		view->tick(view, stream, min_call_watermark(&stream->min_call, now_ns));
	return err;
}

void stream_flush(struct stream *stream)
{
	if (stream->writer)
		writer_flush(stream->writer);
	if (stream->view && stream->view->out)
		out_flush(stream->view->out);
}

int stream_say(struct stream *stream, u64 time_ns, const char *text)
{
	union record_space space;
	struct iotrace_rec_note *note = (void *)&space;

	say("%s", text);
	*note = (struct iotrace_rec_note){ .rec = RECORD_HEADER(IOTRACE_REC_NOTE, *note, time_ns) };
	record_close(&note->rec, stpcpy(note->text, text) + 1);
	return stream_put(stream, &note->rec);
}

bool stream_is_blocked(const struct stream *stream)
{
	const struct view *view = stream->view;

	return (stream->writer && stream->writer->out->error) ||
	       (view && (view->error || (view->out && view->out->error && !view->out->expendable)));
}

int stream_end(struct stream *stream)
{
	int err = stream_begin_anyway(stream, stream->totals.end_ns) ?: stream_drain(stream);
	struct totals *totals = &stream->totals;
	struct view *view = stream->view;

	stream_put_notes(stream, UINT64_MAX);
	if (stream->filter)
		totals->end_ns = min_u64(totals->end_ns, stream->filter->to_ns);
	totals->end_ns = max_u64(totals->end_ns, stream->context.begin.rec.time_ns);
	totals->from_ns = min_u64(totals->from_ns, totals->end_ns);
	if (!err && totals->out_of_memory)
		err = fail_memory();
	if (!err && view && view->end && !view->error)
		view->end(view, stream);
	stream_flush(stream);
	return err ?: view ? view->error : 0;
}

void stream_deinit(struct stream *stream)
{
	histogram_deinit(&stream->totals.latency, NULL);
	min_call_deinit(&stream->min_call);
	context_deinit(&stream->context);
}
