// SPDX-License-Identifier: GPL-2.0
#include <utlist.h>

#include "base/error.h"
#include "base/spares.h"
#include "event/submissions.h"
#include "output/flow.h"

/* Past this many, the one that was first seen longest ago is forgotten. */
#define THREADS_MAX (1U << 16)

struct held {
	struct held *prev, *next;
	struct flow_line line;
	/* It waits while one of these two is set. */
	struct thread *thread; /* an ENTER that is still its thread's last line */
	u64 key;	       /* a SUBMIT's submit ID */
	/* Joins an ENTER and a SUBMIT right inside it: if that is dropped, the call is a leaf. */
	struct held *partner;
	UT_hash_handle hh;
	struct iotrace_rec rec[];
};

/* Or a coroutine, whose lines follow on from each other whichever thread runs it. */
struct thread {
	struct coroutine_place key; /* of a thread: its ID, and 0 */
	u32 tid;		    /* of a coroutine: that of its latest line */
	u32 depth;
	u64 last_ns;
	bool is_address;
	struct coroutine_place runs; /* as the thread's last RESUME gave it */
	struct held *enter;
	UT_hash_handle hh;
};

struct flow {
	struct rows *rows;
	struct context *context;
	struct held *queue;
	struct held *submits;
	struct thread *threads, *last_thread;
	size_t bytes;
	u32 last_depth;
	struct spares spares;
	struct flow_memos memos;
};

static void thread_settle(struct thread *thread)
{
	if (thread->enter)
		thread->enter->thread = NULL;
	thread->enter = NULL;
}

static void flow_forget_thread(struct flow *flow, struct thread *thread)
{
	thread_settle(thread);
	table_remove(flow->threads, thread);
	flow->last_thread = NULL;
	free(thread);
}

static noinline struct thread *flow_find_thread(struct flow *flow, struct coroutine_place key)
{
	struct thread *thread = table_find(flow->threads, key);

	if (!thread) {
		if (HASH_COUNT(flow->threads) == THREADS_MAX)
			flow_forget_thread(flow, flow->threads);
		thread = table_get(flow->threads, key);
		if (!thread) {
			flow->rows->view.error = fail_memory();
			return NULL;
		}
		thread->tid = key.pid;
	}
	flow->last_thread = thread;
	return thread;
}

/* These give NULL for no thread, or for want of memory. */
static struct thread *flow_thread_itself(struct flow *flow, u32 tid)
{
	struct thread *thread = flow->last_thread;

	if (likely(thread && thread->key.pid == tid && !thread->key.number))
		return thread;
	return tid ? flow_find_thread(flow, (struct coroutine_place){ tid, 0 }) : NULL;
}

/* Or the coroutine that it runs, if that has open calls. */
static struct thread *flow_thread(struct flow *flow, u32 tid)
{
	struct thread *thread = flow_thread_itself(flow, tid), *coroutine;

	if (likely(!thread || !thread->runs.number))
		return thread;
	coroutine = table_find(flow->threads, thread->runs);
	if (coroutine)
		coroutine->tid = tid;
	return coroutine ?: thread;
}

static struct thread *flow_thread_of(struct flow *flow, const struct record_hit *hit)
{
	struct thread *coroutine;
	struct arg id;

	if (unlikely(hit->flags & HIT_FILE_OP))
		return flow_thread(flow, hit->tid);
	if (likely(!hit_find_coroutine(hit, &id)))
		return flow_thread_itself(flow, hit->tid);
	coroutine = flow_find_thread(flow, (struct coroutine_place){ hit->pid, id.number });
	if (coroutine) {
		coroutine->tid = hit->tid;
		coroutine->is_address = id.kind == ARG_HEX;
	}
	return coroutine;
}

/* A server has a new coroutine for each request, and these must not push the threads out. */
static void flow_tidy(struct flow *flow, struct thread *thread)
{
	if (unlikely(thread->key.number) && !thread->depth)
		flow_forget_thread(flow, thread);
}

static noinline void flow_resume(struct flow *flow, const struct record_resume *resume)
{
	struct thread *thread = flow_thread_itself(flow, resume->tid);

	if (thread)
		thread->runs = (struct coroutine_place){ resume->pid, resume->coroutine };
}

static noinline void flow_forget_submit(struct flow *flow, struct held *held)
{
	table_remove(flow->submits, held);
}

static void flow_remove(struct flow *flow, struct held *held)
{
	if (held->thread)
		thread_settle(held->thread);
	if (held->partner)
		held->partner->partner = NULL;
	if (held->key)
		flow_forget_submit(flow, held);
	DL_DELETE(flow->queue, held);
	flow->bytes -= sizeof(*held) + held->rec->size;
	spares_put(&flow->spares, held);
}

static void flow_emit(struct flow *flow, const struct flow_line *line)
{
	if (unlikely(flow->rows->take_line))
		flow->rows->take_line(flow->rows, flow->context, line);
	else
		flow_print(flow->rows, &flow->memos, flow->context, line);
}

/* Whether the first line in the queue is to wait no longer. */
static inline bool flow_has_due(const struct flow *flow, u64 now_ns)
{
	const struct held *first = flow->queue;

	return first && ((!first->thread && !first->key) || flow->bytes > FLOW_BYTES_MAX ||
			 now_ns - min_u64(now_ns, first->rec->time_ns) >= FLOW_WAIT_NS);
}

static void flow_release(struct flow *flow, u64 now_ns)
{
	while (flow_has_due(flow, now_ns)) {
		struct held *first = flow->queue;

		flow_emit(flow, &first->line);
		flow_remove(flow, first);
	}
}

/* Queues a copy of @line, ahead of @before or else last. NULL for want of memory. */
static struct held *flow_hold(struct flow *flow, const struct flow_line *line, struct held *before)
{
	size_t size = line->rec->size;
	struct held *held = spares_get(&flow->spares, sizeof(*held) + size);

	if (!held) {
		flow->rows->view.error = fail_memory();
		return NULL;
	}
	if (likely(size == sizeof(struct record_hit)))
		*(struct record_hit *)held->rec = *(const struct record_hit *)line->rec;
	else
		memcpy(held->rec, line->rec, size);
	held->line = *line;
	held->line.rec = held->rec;
	held->thread = NULL;
	held->key = 0;
	held->partner = NULL;
	DL_PREPEND_ELEM(flow->queue, before, held);
	flow->bytes += sizeof(*held) + size;
	return held;
}

/* For a line that waits for nothing itself. */
static void flow_add(struct flow *flow, const struct flow_line *line, struct held *before)
{
	if (flow->queue == before)
		flow_emit(flow, line);
	else
		flow_hold(flow, line, before);
}

/* The next line of @thread, which may be NULL, at its present depth. */
static struct flow_line flow_line(struct flow *flow, struct thread *thread,
				  const struct iotrace_rec *rec)
{
	struct flow_line line = { .rec = rec,
				  .time_ns = rec->time_ns,
				  .place_ns = rec->time_ns,
				  .depth = flow->last_depth };

	if (thread) {
		line.tid = thread->tid;
		line.coroutine = (struct coroutine_id){ thread->key.number, thread->is_address };
		line.depth = thread->depth;
		line.previous_ns = thread->last_ns;
		if (rec->type != IOTRACE_REC_NOTE)
			thread->last_ns = line.time_ns;
		thread_settle(thread);
	}
	flow->last_depth = line.depth;
	return line;
}

static void flow_enter(struct flow *flow, struct thread *thread, const struct record_hit *hit)
{
	struct flow_line line;

	thread->depth = hit->depth;
	line = flow_line(flow, thread, &hit->rec);
	line.time_ns = hit->start_ns;
	thread->depth = line.depth + 1;
	flow->last_depth = line.depth + 1;
	flow_release(flow, 0);
	thread->enter = flow_hold(flow, &line, NULL);
	if (thread->enter)
		thread->enter->thread = thread;
}

/* Finds the ENTER of @call, if nothing of its thread has come between them. */
static struct held *flow_leaf(struct thread *thread, const struct record_hit *call)
{
	const struct record_hit *enter = thread->enter ? (const void *)thread->enter->rec : NULL;

	return enter && !thread->enter->partner && enter->start_ns == call->start_ns &&
			       enter->name == call->name ?
		       thread->enter :
		       NULL;
}

static void flow_call(struct flow *flow, struct thread *thread, const struct record_hit *call)
{
	struct held *enter = flow_leaf(thread, call);
	u32 last_depth = flow->last_depth;
	struct flow_line line;

	thread->depth = call->depth;
	line = flow_line(flow, thread, &call->rec);
	line.whole = enter || call->end == CALL_ENTRY || (call->flags & HIT_WHOLE);
	if (call->flags & HIT_WHOLE)
		thread->last_ns = line.time_ns = call->start_ns;
	if (enter) {
		line.time_ns = enter->line.time_ns;
		line.place_ns = enter->line.place_ns;
		line.previous_ns = enter->line.previous_ns;
		thread->last_ns = line.time_ns;
		/* The line goes where its ENTER was, which may not be last. */
		if (enter->next)
			flow->last_depth = last_depth;
	}
	flow_add(flow, &line, enter);
	if (enter)
		flow_remove(flow, enter);
}

static noinline void flow_submit(struct flow *flow, const struct iotrace_rec_io *io)
{
	u32 tid = io_has_submitter(io) ? io_detail(io)->submitter_tid : io->tid;
	struct thread *thread = flow_thread(flow, tid);
	struct held *enter = thread ? thread->enter : NULL;
	struct flow_line line = flow_line(flow, thread, &io->rec);
	u64 id = io_detail(io)->ticket;
	struct held *held = id ? flow_hold(flow, &line, NULL) : NULL;

	if (!held)
		return;
	if (enter && !enter->partner) {
		thread->enter = held->partner = enter;
		enter->thread = thread;
		enter->partner = held;
	}
	held->key = id;
	if (!table_add(flow->submits, held)) {
		held->key = 0;
		flow->rows->view.error = fail_memory();
	}
}

/* Says that the call which @held opens, or is right inside, is not a leaf. */
static void held_settle(const struct held *held)
{
	if (held->key && held->partner)
		held = held->partner;
	if (held->thread)
		thread_settle(held->thread);
}

static noinline void flow_io(struct flow *flow, const struct iotrace_rec_io *io)
{
	const struct iotrace_detail *detail = io_detail(io);
	struct held *submit = detail->ticket ? table_find(flow->submits, detail->ticket) : NULL;
	struct flow_line line;

	if (submit) {
		held_settle(submit);
		line = submit->line;
		line.rec = &io->rec;
		line.whole = true;
	} else if (io_has_submitter(io) && !detail->file_op) {
		/* Its owner may be elsewhere by now. */
		line = flow_line(flow, flow_thread(flow, detail->submitter_tid), &io->rec);
	} else {
		line = flow_line(flow, flow_thread(flow, io->tid), &io->rec);
		line.depth = line.tid ? line.depth : 0;
	}
	flow_add(flow, &line, submit);
	if (submit && submission_ended_by(&io->rec))
		flow_remove(flow, submit);
}

static noinline void flow_drop(struct flow *flow, const struct iotrace_rec_drop *drop)
{
	struct held *submit = table_find(flow->submits, drop->ticket);

	if (submit)
		flow_remove(flow, submit);
}

/* @thread may be NULL. */
static noinline void flow_other(struct flow *flow, struct thread *thread,
				const struct iotrace_rec *rec)
{
	struct flow_line line;

	/* A note on no thread still belongs inside the call whose line came last. */
	if (!thread && flow->queue)
		held_settle(flow->queue->prev);
	line = flow_line(flow, thread, rec);
	line.whole = record_ends_call(rec);
	flow_release(flow, 0);
	flow_add(flow, &line, NULL);
}

/* @call is the one that it stands before, or NULL. */
static noinline void flow_note(struct flow *flow, const struct iotrace_rec_note *note,
			       const struct record_hit *call)
{
	struct thread *thread = call ? flow_thread_of(flow, call) : flow_thread(flow, note->tid);

	if (thread && call)
		thread->depth = call->depth;
	flow_other(flow, thread, &note->rec);
}

/* In a trace that begins midway, a hit may be the first to tell how deep its thread is. */
static noinline void flow_usdt(struct flow *flow, const struct stream *stream,
			       const struct record_hit *hit)
{
	const struct filter_spec *spec = stream->filter ? stream->filter->spec : NULL;
	struct thread *thread = flow_thread_of(flow, hit);

	if (!thread)
		return;
	if (stream->totals.from_ns && !thread->last_ns && !(spec && spec->min_call))
		thread->depth = spec && spec->depth ? min_u64(hit->depth, spec->depth) : hit->depth;
	flow_other(flow, thread, &hit->rec);
	flow_tidy(flow, thread);
}

static noinline __flatten void flow_put_any(struct flow *flow, struct stream *stream,
					    const struct iotrace_rec *rec)
{
	const struct record_hit *hit = (const void *)rec;
	struct thread *thread;

	switch (record_kind(rec)) {
	case KIND_BEGIN:
		flow_print_heading(flow->rows);
		break;
	case KIND_ENTER:
	case KIND_CALL:
	case KIND_SPAN:
	case KIND_FILE_OP:
		thread = flow_thread_of(flow, hit);
		if (thread && rec->type == RECORD_ENTER)
			flow_enter(flow, thread, hit);
		else if (unlikely(hit->flags & HIT_KEYED))
			flow_other(flow, thread, rec);
		else if (thread)
			flow_call(flow, thread, hit);
		if (thread)
			flow_tidy(flow, thread);
		break;
	case KIND_RESUME:
		flow_resume(flow, (const void *)rec);
		break;
	case KIND_SUBMIT:
		flow_submit(flow, (const void *)rec);
		break;
	case KIND_IO:
		flow_io(flow, (const void *)rec);
		break;
	case KIND_DROP:
		flow_drop(flow, (const void *)rec);
		break;
	case KIND_USDT:
		flow_usdt(flow, stream, hit);
		break;
	case KIND_NOTE:
		flow_note(flow, (const void *)rec, stream->noted);
		break;
	case KIND_WAITING:
	case KIND_OLDER:
	case KIND_LOST:
		flow_other(flow, NULL, rec);
		break;
	case KIND_WAIT:
	case KIND_STALL:
		flow_other(flow, flow_thread(flow, record_owner(rec).tid), rec);
		break;
	case KIND_RENAME:
	case KIND_DIRTY:
	case KIND_CANCEL:
	case KIND_FIRST_NOT_SHOWN ... KIND_UNKNOWN:
		break;
	}
}

static noinline __flatten void flow_put_enter(struct flow *flow, const struct record_hit *enter)
{
	flow_enter(flow, flow->last_thread, enter);
}

static noinline __flatten void flow_put_call(struct flow *flow, const struct record_hit *call)
{
	flow_call(flow, flow->last_thread, call);
}

/* Most records are the ends of calls with no values, on the same thread as the record before. */
static __always_inline void flow_dispatch(struct flow *flow, struct stream *stream,
					  const struct iotrace_rec *rec)
{
	const struct record_hit *hit = (const void *)rec;
	const struct thread *thread = flow->last_thread;

	if ((rec->type != RECORD_ENTER && rec->type != RECORD_CALL) || hit->flags || hit->args[0] ||
	    !thread || thread->key.pid != hit->tid || thread->key.number)
		flow_put_any(flow, stream, rec);
	else if (rec->type == RECORD_ENTER)
		flow_put_enter(flow, hit);
	else
		flow_put_call(flow, hit);
}

static noinline __flatten void flow_release_and_put(struct flow *flow, struct stream *stream,
						    const struct iotrace_rec *rec)
{
	flow_release(flow, rec->time_ns);
	flow_dispatch(flow, stream, rec);
}

static void flow_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
	struct flow *flow = ((struct rows *)view)->flow;

	flow->context = &stream->context;
	if (unlikely(flow_has_due(flow, rec->time_ns)))
		flow_release_and_put(flow, stream, rec);
	else
		flow_dispatch(flow, stream, rec);
}

static void flow_tick(struct view *view, struct stream *stream, u64 now_ns)
{
	flow_release(((struct rows *)view)->flow, now_ns);
}

static void flow_end(struct view *view, struct stream *stream)
{
	flow_tick(view, stream, UINT64_MAX);
}

int flow_create(struct rows *rows)
{
	rows->flow = calloc(1, sizeof(*rows->flow));
	if (!rows->flow)
		return fail_memory();
	rows->flow->rows = rows;
	rows->view.put = flow_put;
	rows->view.tick = flow_tick;
	rows->view.end = flow_end;
	return 0;
}

void flow_destroy(struct rows *rows)
{
	struct flow *flow = rows->flow;

	if (!flow)
		return;
	while (flow->queue)
		flow_remove(flow, flow->queue);
	table_clear(flow->threads, free);
	spares_deinit(&flow->spares);
	free(flow);
	rows->flow = NULL;
}
