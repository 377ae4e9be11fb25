// SPDX-License-Identifier: GPL-2.0
#include "trace/stream.h"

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

static void stream_pass(struct stream *stream, const struct iotrace_rec *rec)
{
	stream_show(stream, rec);
	stream_write(stream, rec);
}

static void stream_note_span(struct stream *stream, u64 start_ns, u64 end_ns)
{
	if (stream->slow_ns && end_ns - start_ns >= stream->slow_ns && !stream->slow_at_ns)
		stream->slow_at_ns = end_ns;
}

/* Whoever saw its SUBMIT must not go on waiting for it. */
static void stream_drop_io(struct stream *stream, const struct iotrace_rec_io *io)
{
	const struct iotrace_detail *detail = io_detail(io);
	struct iotrace_rec_drop drop = { .ticket = detail->ticket };

	drop.rec = RECORD_HEADER(IOTRACE_REC_DROP, drop, io->rec.time_ns);
	if (drop.ticket && !(detail->flags & IOTRACE_DETAIL_BORROWED) &&
	    filter_unfinished(stream->filter, &stream->context, io))
		stream_pass(stream, &drop.rec);
}

static bool stream_count_io(struct stream *stream, const struct iotrace_rec_io *io)
{
	struct totals *totals = &stream->totals;
	enum verdict verdict = stream->filter ? filter_io(stream->filter, &stream->context, io) :
						VERDICT_KEEP;

	if (verdict != VERDICT_KEEP) {
		totals->filtered += verdict != VERDICT_OTHER_DISK;
		totals->hidden += verdict == VERDICT_HIDDEN;
		stream_drop_io(stream, io);
		return false;
	}
	totals->events++;
	if (!(io->flags & IOTRACE_IO_NO_START))
		stream_note_span(stream, io->start_ns, io->rec.time_ns);
	if (stream_is_covered(stream, io)) {
		totals->covered++;
		return true;
	}
	totals->ios++;
	totals->bytes += io->bytes;
	totals->errors += !!io->error;
	if (!(io->flags & IOTRACE_IO_NO_START))
		histogram_add(&totals->latency, io->rec.time_ns - io->start_ns);
	return true;
}

static bool stream_count_hit(struct stream *stream, const struct record_hit *hit)
{
	bool is_event = record_is_event(&hit->rec);
	struct totals *totals = &stream->totals;

	if (stream->filter && filter_hit(stream->filter, &stream->context, hit) != VERDICT_KEEP) {
		totals->filtered += is_event;
		return false;
	}
	totals->events += is_event;
	totals->hits += hit->rec.type == RECORD_USDT;
	totals->calls += hit->rec.type == RECORD_CALL;
	if (hit->rec.type == RECORD_CALL && call_is_timed(hit))
		stream_note_span(stream, hit->start_ns, hit->rec.time_ns);
	return true;
}

static bool stream_count_unfinished(struct stream *stream, const struct iotrace_rec_io *io)
{
	if (stream->filter && !filter_unfinished(stream->filter, &stream->context, io))
		return false;
	if (io->rec.type == IOTRACE_REC_WAITING) {
		stream->totals.stuck++;
		stream_note_span(stream, io->start_ns, io->rec.time_ns);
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

/* Takes a momentary record or a loss, once --min-call has had its say. */
static int stream_take(void *data, const struct iotrace_rec *rec)
{
	struct stream *stream = data;
	bool kept = true;

	switch (rec->type) {
	case IOTRACE_REC_IO:
		kept = stream_count_io(stream, (const void *)rec);
		break;
	case RECORD_USDT:
	case RECORD_ENTER:
	case RECORD_CALL:
		kept = stream_count_hit(stream, (const void *)rec);
		break;
	case IOTRACE_REC_SUBMIT:
	case IOTRACE_REC_WAITING:
		kept = stream_count_unfinished(stream, (const void *)rec);
		break;
	case RECORD_OLDER:
		kept = stream_count_older(stream, (const void *)rec);
		break;
	case RECORD_LOST:
		stream_count_lost(&stream->totals, (const void *)rec);
		break;
	default:
		break;
	}
	if (kept)
		stream_pass(stream, rec);
	return 0;
}

static int stream_drain(struct stream *stream)
{
	int err = brief_advance(&stream->brief, UINT64_MAX);

	stream->totals.filtered += stream->brief.dropped;
	stream->brief.dropped = 0;
	return err;
}

/* What is written counts what the filter left, so that the new recording adds up too. */
static int stream_put_end(struct stream *stream, const struct record_end *end)
{
	struct totals *totals = &stream->totals;
	int err = stream_drain(stream);
	struct record_end own = *end;
	u64 missing = end->events - min_u64(end->events, stream->events_seen) + end->lost -
		      min_u64(end->lost, totals->lost);

	if (missing) {
		struct record_lost lost =
			lost_record(end->rec.time_ns, RECORD_NO_CPU, LOSS_DAMAGED, missing);

		stream_take(stream, &lost.rec);
	}
	totals->filtered += end->filtered;
	totals->hidden += end->hidden;
	totals->in_flight = end->in_flight;
	totals->context_lost = end->context_lost;
	totals->dirtiers_lost = end->dirtiers_lost;
	totals->ended = true;

	own.rec.size = sizeof(own);
	own.events = totals->events;
	own.lost = totals->lost;
	own.filtered = totals->filtered;
	own.hidden = totals->hidden;
	stream_write(stream, &own.rec);
	return err;
}

static int stream_begin(struct stream *stream, const struct iotrace_rec *begin)
{
	struct view *view = stream->view;
	int err;

	context_update(&stream->context, begin);
	stream->brief = (struct brief){
		.min_ns = stream->filter ? stream->filter->spec->min_call : 0,
		.put = stream_take,
		.data = stream,
	};
	err = view && view->begin ? view->begin(view, stream) : 0;
	if (err)
		view->error = err;
	else
		stream_pass(stream, begin);
	return err;
}

/* Damage can take the header. The first record after it then stands for the beginning. */
static int stream_begin_anyway(struct stream *stream, u64 time_ns)
{
	struct record_begin begin = { .rec = RECORD_HEADER(RECORD_BEGIN, begin, time_ns) };

	return stream->context.begun ? 0 : stream_begin(stream, &begin.rec);
}

static void stream_judge_device(struct stream *stream, const struct record_device *record)
{
	struct device_facts *device = context_device(&stream->context, record->dev);

	for (size_t i = 0; device && i < record->nr_lower; i++) {
		const struct lower_device *lower = &record->lower[i];

		if (!stream->filter || filter_disk(stream->filter, &stream->context, lower->dev,
						   lower->name, (u8)lower->partition))
			device->covered = true;
	}
}

static int stream_put_context(struct stream *stream, const struct iotrace_rec *rec)
{
	int ret;

	if (rec->type == RECORD_BEGIN)
		return stream->context.begun ? 0 : stream_begin(stream, rec);
	if (rec->type == RECORD_END)
		return stream_begin_anyway(stream, rec->time_ns) ?:
			       stream_put_end(stream, (const void *)rec);
	ret = context_update(&stream->context, rec);
	if (ret <= 0)
		return ret;
	if (rec->type == IOTRACE_REC_FORK && stream->filter)
		filter_fork(stream->filter, (const void *)rec);
	if (rec->type == RECORD_DEVICE)
		stream_judge_device(stream, (const void *)rec);
	stream_write(stream, rec);
	return 0;
}

int stream_put(struct stream *stream, const struct iotrace_rec *rec)
{
	int err;

	if (stream->totals.ended)
		return 0;
	stream->totals.end_ns = max_u64(stream->totals.end_ns, rec->time_ns);
	if (!record_is_momentary(rec) && rec->type != RECORD_LOST)
		return stream_put_context(stream, rec);

	stream->events_seen += record_is_event(rec);
	err = stream_begin_anyway(stream, rec->time_ns);
	if (err)
		return err;
	return stream->brief.min_ns ? brief_put(&stream->brief, rec) : stream_take(stream, rec);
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

int stream_put_name(struct stream *stream, const char *text, u64 *id)
{
	u64 space[(sizeof(struct record_name) + NAME_TEXT_MAX + 1) / sizeof(u64)];
	size_t len = strnlen(text, NAME_TEXT_MAX);
	struct record_name *name = (void *)space;

	name->rec = RECORD_HEADER(RECORD_NAME, *name, stream->totals.end_ns);
	name->id = XXH3_64bits(text, len) ?: 1;
	memcpy(name->text, text, len);
	name->text[len] = '\0';
	record_close(&name->rec, name->text + len + 1);
	*id = name->id;
	return stream_put(stream, &name->rec);
}

/* What names_set() takes for a repeat lasts for half the budget more, at least. */
int stream_renew_name(struct stream *stream, struct name_ref *ref)
{
	ref->good_until = stream->context.names.added + NAMES_BUDGET / 4;
	return stream_put_name(stream, ref->text, &ref->id);
}

int stream_tick(struct stream *stream, u64 now_ns)
{
	int err = brief_advance(&stream->brief, now_ns);
	struct view *view = stream->view;

	if (view && view->tick && stream->context.begun && !view->done && !view->error)
		view->tick(view, stream, brief_horizon(&stream->brief, now_ns));
	return err;
}

void stream_flush(struct stream *stream)
{
	if (stream->writer)
		writer_flush(stream->writer);
	if (stream->view && stream->view->out)
		out_flush(stream->view->out);
}

bool stream_is_blocked(const struct stream *stream)
{
	const struct view *view = stream->view;

	return (stream->writer && stream->writer->out->error) ||
	       (view && (view->error || (view->out && view->out->error)));
}

int stream_end(struct stream *stream)
{
	int err = stream_begin_anyway(stream, stream->totals.end_ns) ?: stream_drain(stream);
	struct view *view = stream->view;

	if (!err && view && view->end && !view->error)
		view->end(view, stream);
	stream_flush(stream);
	return err ?: view ? view->error : 0;
}

void stream_deinit(struct stream *stream)
{
	brief_deinit(&stream->brief);
	context_deinit(&stream->context);
}
