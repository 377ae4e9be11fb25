// SPDX-License-Identifier: GPL-2.0
#include <xxhash.h>

#include "analysis/nest.h"
#include "base/error.h"

/* Past this many, an entry opens no span. */
#define SPANS_MAX (1U << 18)
/* Past this many, the oldest is forgotten. */
#define TICKETS_MAX (1U << 16)

/* An I/O in flight keeps its span, and so the callers, after they have closed. */
struct submission {
	u64 key;
	struct span *span;
	u32 pid, tid;
	u64 time_ns;
	UT_hash_handle hh;
};

static void span_release(struct nest *nest, struct span *span)
{
	while (span && !--span->users) {
		struct span *caller = span->caller;

		free(span);
		nest->nr_spans--;
		span = caller;
	}
}

static bool thread_open(struct nest *nest, struct nest_task *thread, const struct record_hit *hit)
{
	u64 path[] = { thread->top ? thread->top->path : 0, hit->name };
	struct span *span;

	if (nest->nr_spans == SPANS_MAX)
		return false;
	span = malloc(sizeof(*span));
	if (!span) {
		nest->error = fail_memory();
		return false;
	}
	*span = (struct span){
		.caller = thread->top,
		.name = hit->name,
		.path = XXH3_64bits(path, sizeof(path)),
		.start_ns = hit->start_ns,
		.users = 1,
		.depth = hit->depth,
	};
	if (span->caller)
		span->caller->users++;
	nest->nr_spans++;
	thread->top = span;
	thread->first_ns = min_u64(thread->first_ns, span->start_ns);
	thread->last_ns = max_u64(thread->last_ns, span->start_ns);
	if (nest->hooks.open)
		nest->hooks.open(nest, thread, hit);
	return true;
}

static void thread_close(struct nest *nest, struct nest_task *thread, u64 end_ns,
			 const struct record_hit *call)
{
	struct span *span = thread->top;

	end_ns = max_u64(end_ns, thread->last_ns);
	thread->last_ns = end_ns;
	thread->tangled |= !call;
	if (nest->hooks.close)
		nest->hooks.close(nest, thread, end_ns, call);
	thread->top = span->caller;
	*(thread->top ? &thread->top->inner_ns : &thread->outer_ns) += end_ns - span->start_ns;
	/* Its caller is still open, so releasing it frees no more than itself. */
	assert(!span->caller || span->caller->users > 1);
	span_release(nest, span);
}

static void thread_cut(struct nest *nest, struct nest_task *thread, u16 depth, u64 end_ns)
{
	while (thread->top && thread->top->depth >= depth)
		thread_close(nest, thread, end_ns, NULL);
}

static void thread_call(struct nest *nest, struct nest_task *thread, const struct record_hit *call)
{
	bool has_start = call->end != CALL_ENTRY && !(call->flags & HIT_NO_START);
	struct span *span = has_start ? thread->top : NULL;

	while (span && span->depth > call->depth)
		span = span->caller;
	if (span && span->start_ns == call->start_ns && span->name == call->name) {
		while (thread->top != span)
			thread_close(nest, thread, call->rec.time_ns, NULL);
		thread_close(nest, thread, call->rec.time_ns, call);
		return;
	}
	/* Without its ENTER it still nests if it holds none of the earlier spans, or all. */
	if (has_start && call->start_ns >= thread->last_ns && thread_open(nest, thread, call)) {
		thread_close(nest, thread, call->rec.time_ns, call);
	} else if (has_start && !thread->top && !thread->tangled &&
		   call->start_ns < thread->first_ns && thread_open(nest, thread, call)) {
		thread->top->inner_ns = thread->outer_ns;
		thread->outer_ns = 0;
		thread_close(nest, thread, call->rec.time_ns, call);
	} else if (nest->hooks.alone) {
		nest->hooks.alone(nest, thread, call);
	}
}

static struct nest_task *nest_add_thread(struct nest *nest, u32 tid)
{
	struct nest_task *thread = nest->threads;

	if (HASH_COUNT(nest->threads) == NEST_THREADS_MAX) {
		thread_cut(nest, thread, 0, 0);
		table_remove(nest->threads, thread);
		free(thread);
		nest->forgot = true;
	}
	thread = malloc(sizeof(*thread));
	if (thread)
		*thread = (struct nest_task){ .key = tid, .pid = tid, .first_ns = UINT64_MAX };
	if (thread && table_add(nest->threads, thread))
		return thread;
	free(thread);
	nest->error = fail_memory();
	return NULL;
}

struct nest_task *nest_task(struct nest *nest, u32 tid, u32 pid, const char *comm)
{
	struct nest_task *thread = nest->last_thread;

	if (!thread || thread->key != tid)
		thread = table_find(nest->threads, tid) ?: nest_add_thread(nest, tid);
	nest->last_thread = thread;
	if (thread && comm &&
	    (!thread->known || thread->pid != pid || strcmp(thread->comm, comm) != 0)) {
		thread->pid = pid;
		*(char *)mempcpy(thread->comm, comm, strnlen(comm, sizeof(thread->comm) - 1)) =
			'\0';
		thread->known = true;
		thread->renamed = true;
	}
	return thread;
}

static void nest_forget(struct nest *nest, u64 key)
{
	struct submission *ticket = table_find(nest->tickets, key);

	if (!ticket)
		return;
	table_remove(nest->tickets, ticket);
	span_release(nest, ticket->span);
	free(ticket);
}

static void nest_submit(struct nest *nest, const struct iotrace_rec_io *io)
{
	struct nest_task *thread = table_find(nest->threads, io->tid);
	u64 key = io_detail(io)->ticket;
	struct submission *ticket;

	nest_forget(nest, key);
	if (!key || !thread || !thread->top || (io_detail(io)->flags & IOTRACE_DETAIL_WRITEBACK))
		return;
	if (HASH_COUNT(nest->tickets) == TICKETS_MAX)
		nest_forget(nest, nest->tickets->key);
	ticket = malloc(sizeof(*ticket));
	if (ticket)
		*ticket = (struct submission){ .key = key,
					       .span = thread->top,
					       .pid = thread->pid,
					       .tid = io->tid,
					       .time_ns = io->rec.time_ns };
	if (ticket && table_add(nest->tickets, ticket)) {
		thread->top->users++;
		return;
	}
	free(ticket);
	nest->error = fail_memory();
}

void nest_put(struct nest *nest, const struct iotrace_rec *rec)
{
	const struct iotrace_rec_io *io = (const void *)rec;
	const struct record_hit *hit = (const void *)rec;
	struct nest_task *thread;

	switch (rec->type) {
	case RECORD_ENTER:
		thread = nest_task(nest, hit->tid, hit->pid, hit->comm);
		if (thread) {
			thread_cut(nest, thread, hit->depth, hit->start_ns);
			thread_open(nest, thread, hit);
		}
		break;
	case RECORD_CALL:
		thread = nest_task(nest, hit->tid, hit->pid, hit->comm);
		if (thread)
			thread_call(nest, thread, hit);
		break;
	case IOTRACE_REC_SUBMIT:
		nest_submit(nest, io);
		break;
	case IOTRACE_REC_IO:
		if (!(io_detail(io)->flags & IOTRACE_DETAIL_BORROWED))
			nest_forget(nest, io_detail(io)->ticket);
		break;
	case IOTRACE_REC_DROP:
		nest_forget(nest, ((const struct iotrace_rec_drop *)rec)->ticket);
		break;
	default:
		break;
	}
}

struct origin nest_origin(struct nest *nest, const struct iotrace_rec_io *io)
{
	const struct iotrace_detail *detail = io_detail(io);
	const struct submission *ticket = table_find(nest->tickets, detail->ticket);
	const struct nest_task *thread;
	const struct span *span;

	if (ticket)
		return (struct origin){ ticket->span, ticket->pid, ticket->tid, ticket->time_ns };
	if (!nest->nr_spans || (io->flags & (IOTRACE_IO_NO_OWNER | IOTRACE_IO_NO_START)) ||
	    (detail->flags & IOTRACE_DETAIL_WRITEBACK))
		return (struct origin){ 0 };
	/* Its SUBMIT is gone, but a span that was open then may still be. */
	thread = table_find(nest->threads, io->tid);
	span = thread ? thread->top : NULL;
	while (span && span->start_ns > io->start_ns)
		span = span->caller;
	return span ? (struct origin){ span, thread->pid, io->tid, io->start_ns } :
		      (struct origin){ 0 };
}

void nest_end(struct nest *nest, u64 end_ns)
{
	for (struct nest_task *thread = nest->threads; thread; thread = thread->hh.next)
		thread_cut(nest, thread, 0, end_ns);
}

void nest_deinit(struct nest *nest)
{
	nest->hooks.close = NULL;
	nest_end(nest, 0);
	while (nest->tickets)
		nest_forget(nest, nest->tickets->key);
	table_clear(nest->threads, free);
	nest->last_thread = NULL;
}
