// SPDX-License-Identifier: GPL-2.0
#include <xxhash.h>

#include "analysis/lanes.h"
#include "analysis/slices.h"
#include "base/error.h"
#include "event/file_op.h"
#include "event/kinds.h"

/* An I/O in flight keeps its call, and so the callers, after they have returned. */
struct io_in_flight {
	struct submission submission;
	struct calltree *tree;
	struct origin origin;
};

static void call_find_same(struct call_node *node)
{
	node->same = node->caller;
	while (node->same && node->same->row != node->row)
		node->same = node->same->caller;
}

void call_node_init(struct call_node *node, struct call_node *caller, const struct record_hit *hit)
{
	u64 path[] = { caller ? caller->path : 0, hit->name };

	*node = (struct call_node){
		.caller = caller,
		.name = hit->name,
		.row = hit->name,
		.path = XXH3_64bits(path, sizeof(path)),
		.start_ns = hit->start_ns,
		.users = 1,
		.file_op = hit_file_op(hit) ? hit_file_op(hit)->id : 0,
		.depth = hit->depth,
		.is_span = hit->flags & HIT_SPAN,
	};
	call_find_same(node);
}

static void call_release(struct calltree *tree, struct call_node *node)
{
	while (node && !--node->users) {
		struct call_node *caller = node->caller;

		tree->bytes -= node->enter ? node->enter->rec.size : 0;
		free(node);
		tree->nr_calls--;
		node = caller;
	}
}

/* So that @ended is charged with nothing more. */
static void thread_lift_callees(struct thread_node *thread, struct call_node *ended)
{
	bool lifted = false;

	for (struct call_node *node = thread->newest; node != ended; node = node->older) {
		if (!call_outlasts(node, ended))
			continue;
		node->caller = ended->caller;
		if (node->caller)
			node->caller->users++;
		ended->users--;
		lifted = true;
	}
	for (struct call_node *node = thread->newest; lifted && node != ended; node = node->older) {
		node->path = XXH3_64bits_withSeed(&node->path, sizeof(node->path), ended->name);
		call_find_same(node);
	}
}

/* Takes the call at @link out of its thread's open calls. */
static void call_close(struct calltree *tree, struct call_node **link)
{
	struct call_node *node = *link;

	*link = node->older;
	call_release(tree, node);
}

static void thread_forget(struct calltree *tree, struct thread_node *thread)
{
	while (thread->newest)
		call_close(tree, &thread->newest);
	lanes_forget(tree, thread);
	table_remove(tree->threads, thread);
	tree->last_thread = NULL;
	free(thread);
}

static void calltree_make_room(struct calltree *tree)
{
	struct thread_node *thread = tree->threads;

	while (thread && thread->newest)
		thread = thread->hh.next;
	thread = thread ?: tree->threads;
	for (const struct call_node *node = thread->newest; node; node = node->older)
		tree->calls_lost++;
	slices_cut(&tree->hooks, thread, 0, 0);
	thread_forget(tree, thread);
	tree->forgot_thread = true;
}

static struct thread_node *calltree_add_thread(struct calltree *tree, u32 tid)
{
	struct thread_node *thread;

	if (HASH_COUNT(tree->threads) == CALLTREE_THREADS_MAX)
		calltree_make_room(tree);
	thread = malloc(sizeof(*thread));
	if (thread)
		*thread = (struct thread_node){ .key = tid, .pid = tid, .first_ns = UINT64_MAX };
	if (thread && table_add(tree->threads, thread))
		return thread;
	free(thread);
	tree->error = fail_memory();
	return NULL;
}

static struct thread_node *calltree_find_thread(struct calltree *tree, u32 tid)
{
	if (!tree->last_thread || tree->last_thread->key != tid)
		tree->last_thread = table_find(tree->threads, tid);
	return tree->last_thread;
}

struct thread_node *calltree_thread(struct calltree *tree, u32 tid, u32 pid, const char *comm)
{
	struct thread_node *thread = calltree_find_thread(tree, tid) ?:
								       calltree_add_thread(tree, tid);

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

struct thread_node *calltree_running(struct calltree *tree, u32 tid)
{
	struct thread_node *thread = calltree_find_thread(tree, tid);

	return likely(!thread || !thread->runs)		   ? thread :
	       lanes_find(tree, thread->pid, thread->runs) ?:
							     thread;
}

struct thread_node *calltree_thread_of(struct calltree *tree, const struct record_hit *hit)
{
	if (unlikely(hit->flags & HIT_FILE_OP))
		return calltree_running(tree, hit->tid);
	return (tree->taken_lanes ? lanes_find(tree, hit->pid, hit_coroutine(hit)) : NULL) ?:
		       calltree_find_thread(tree, hit->tid);
}

/* The open call that one at @depth would be right inside, or NULL. @thread may be NULL. */
static struct call_node *thread_caller(const struct thread_node *thread, u16 depth)
{
	struct call_node *caller = thread && depth ? thread->newest : NULL;

	while (caller && caller->depth >= depth)
		caller = caller->older;
	return caller;
}

/* NULL if there is no room. */
static struct call_node *thread_add_call(struct calltree *tree, struct thread_node *thread,
					 const struct record_hit *enter)
{
	struct call_node *node, *caller = thread_caller(thread, enter->depth);
	size_t kept = tree->row_of ? enter->rec.size : 0;

	if (tree->nr_calls == CALLTREE_CALLS_MAX || tree->bytes > CALLTREE_BYTES_MAX) {
		tree->calls_lost++;
		return NULL;
	}
	node = malloc(sizeof(*node) + kept);
	if (!node) {
		tree->error = fail_memory();
		return NULL;
	}
	/* A coroutine may run inside a call of its thread. */
	if (unlikely(thread->taken) && !caller)
		caller = thread_caller(calltree_find_thread(tree, enter->tid), enter->depth);
	call_node_init(node, caller, enter);
	if (kept) {
		node->enter = memcpy(node + 1, enter, kept);
		node->row = tree->row_of(tree, enter);
		tree->bytes += kept;
		call_find_same(node);
	}
	if (caller)
		caller->users++;
	node->older = thread->newest;
	thread->newest = node;
	tree->nr_calls++;
	return node;
}

/* The link to the open call that @call ends, or NULL. */
static struct call_node **thread_find_call(struct thread_node *thread,
					   const struct record_hit *call)
{
	if (!thread || call->end == CALL_ENTRY || (call->flags & (HIT_NO_START | HIT_NO_ENTER)))
		return NULL;
	for (struct call_node **link = &thread->newest, *node; (node = *link); link = &node->older)
		if (node->start_ns == call->start_ns && node->depth == call->depth &&
		    node->name == call->name)
			return link;
	return NULL;
}

struct call_node *calltree_ended_by(struct calltree *tree, const struct record_hit *call)
{
	struct call_node **link = thread_find_call(calltree_thread_of(tree, call), call);

	return link ? *link : NULL;
}

struct call_node *calltree_around(struct calltree *tree, const struct record_hit *call)
{
	const struct thread_node *thread = calltree_thread_of(tree, call);
	struct call_node *node = thread && !(call->flags & HIT_KEYED) ? thread->newest : NULL;

	while (node && (node->depth >= call->depth || node->start_ns > call->start_ns))
		node = node->older;
	return node;
}

/* As calltree_thread_of(), but adds what is new. NULL for want of memory. */
static struct thread_node *calltree_place(struct calltree *tree, const struct record_hit *hit)
{
	struct thread_node *thread = calltree_thread(tree, hit->tid, hit->pid, hit->comm);
	u64 coroutine = hit_coroutine(hit);

	if (!thread || likely(!coroutine && !thread->runs))
		return thread;
	if (hit->rec.type == RECORD_ENTER && coroutine)
		return lanes_find(tree, hit->pid, coroutine) ?: lanes_take(tree, hit);
	return calltree_thread_of(tree, hit);
}

static void calltree_resume(struct calltree *tree, const struct record_resume *resume)
{
	struct thread_node *thread = calltree_thread(tree, resume->tid, resume->pid, NULL);

	if (thread) {
		thread->pid = resume->pid;
		thread->runs = resume->coroutine;
	}
}

static void calltree_hit(struct calltree *tree, const struct record_hit *hit)
{
	struct thread_node *thread = calltree_place(tree, hit);
	const struct slice_hooks *hooks = &tree->hooks;
	struct call_node *node, **link;

	if (!thread)
		return;
	if (hit->rec.type == RECORD_ENTER) {
		node = thread_add_call(tree, thread, hit);
		if (hooks->close)
			slices_enter(hooks, thread, node, hit);
	} else if (record_ends_call(&hit->rec)) {
		link = thread_find_call(thread, hit);
		if (hooks->close)
			slices_leave(hooks, thread, link ? *link : NULL, hit);
		if (link) {
			thread_lift_callees(thread, *link);
			call_close(tree, link);
		}
	} else {
		hooks->instant(hooks->data, thread, hit);
	}
	if (unlikely(thread->taken) && !thread->newest)
		lanes_release(tree, thread);
}

/*
 * The record names the innermost function, since only the live trace can tell which coroutine
 * was running. If a filter hid that call, the I/O is still beneath those around it;
 * an outer call of the same function is then taken for it, as that is surely on the stack.
 */
static struct origin thread_origin(const struct thread_node *thread, u64 function, u64 time_ns)
{
	struct call_node *newest = thread->newest, *named;

	while (newest && newest->start_ns > time_ns)
		newest = newest->older;
	for (named = newest; named && named->name != function;)
		named = named->older;
	named = named ?: newest;
	return (struct origin){ named, thread->pid, thread->key, time_ns,
				.in_slice = named && named->is_slice };
}

/* Its call is NULL unless @thread, which may be NULL, is inside the operation @id. */
static struct origin file_op_origin(const struct thread_node *thread, u32 id, u64 time_ns)
{
	struct call_node *node = thread && id ? thread->newest : NULL;

	while (node && node->file_op != id)
		node = node->older;
	if (!node)
		return (struct origin){ 0 };
	return (struct origin){ node, thread->pid, thread->key, time_ns,
				.in_slice = node->is_slice };
}

static void io_in_flight_deinit(void *item)
{
	struct io_in_flight *io = item;

	call_release(io->tree, io->origin.call);
}

/* An I/O with no function is kept too, so that it is not put down to a suspended call. */
static void calltree_submit(struct calltree *tree, const struct iotrace_rec_io *io)
{
	const struct thread_node *thread = calltree_running(tree, io->tid);
	const struct iotrace_detail *detail = io_detail(io);
	struct io_in_flight *kept;

	submissions_forget(&tree->submissions, detail->ticket);
	if (!detail->ticket || !thread || !thread->newest || io_has_submitter(io))
		return;
	kept = submissions_get(&tree->submissions, detail->ticket, sizeof(*kept),
			       io_in_flight_deinit);
	if (!kept) {
		tree->error = fail_memory();
		return;
	}
	kept->tree = tree;
	kept->origin = file_op_origin(thread, detail->file_op, io->rec.time_ns);
	if (!kept->origin.call && detail->function)
		kept->origin = thread_origin(thread, detail->function, io->rec.time_ns);
	if (kept->origin.call)
		kept->origin.call->users++;
}

struct origin calltree_origin(struct calltree *tree, const struct iotrace_rec_io *io)
{
	const struct iotrace_detail *detail = io_detail(io);
	const struct io_in_flight *kept = submissions_find(&tree->submissions, detail->ticket);
	const struct thread_node *thread;
	struct origin origin = { 0 };

	if (kept)
		return kept->origin;
	if (detail->file_op)
		origin = file_op_origin(calltree_running(tree, io->tid), detail->file_op,
					io_submit_ns(io));
	if (origin.call || !tree->nr_calls ||
	    (io->flags & (IOTRACE_IO_NO_OWNER | IOTRACE_IO_NO_START)) || io_has_submitter(io))
		return origin;
	/* Its SUBMIT is gone, but a call that was open then may still be. */
	thread = calltree_running(tree, io->tid);
	if (thread)
		origin = thread_origin(thread, detail->function, io_submit_ns(io));
	origin.inferred = true;
	return origin;
}

struct origin calltree_wait_origin(struct calltree *tree, const struct record_wait *wait)
{
	const struct thread_node *thread = calltree_running(tree, wait->tid);
	struct origin origin = file_op_origin(thread, wait->file_op, wait->start_ns);

	/* With no function, the calls that are open are those of suspended coroutines. */
	if (origin.call || !thread || !wait->function)
		return origin;
	return thread_origin(thread, wait->function, wait->start_ns);
}

/* Whether @io is held by a file operation that only its end will tell of. */
static bool origin_lacks_file_op(struct origin origin, const struct iotrace_rec_io *io)
{
	return io_detail(io)->file_op && !(origin.call && origin.call->file_op);
}

static void calltree_keep_unplaced(struct calltree *tree, const struct iotrace_rec_io *io)
{
	if (origin_lacks_file_op(calltree_origin(tree, io), io) &&
	    legs_put_under(&tree->unplaced, io_detail(io)->file_op, &io->rec))
		tree->error = ERR_FAILED;
}

int calltree_put(struct calltree *tree, const struct iotrace_rec *rec)
{
	switch (record_kind(rec)) {
	case KIND_ENTER:
	case KIND_CALL:
	case KIND_SPAN:
	case KIND_FILE_OP:
		calltree_hit(tree, (const void *)rec);
		break;
	case KIND_USDT:
		if (tree->hooks.instant)
			calltree_hit(tree, (const void *)rec);
		break;
	case KIND_SUBMIT:
		calltree_submit(tree, (const void *)rec);
		break;
	case KIND_IO:
		if (tree->keeps_unplaced)
			calltree_keep_unplaced(tree, (const void *)rec);
		submissions_forget(&tree->submissions, submission_ended_by(rec));
		break;
	case KIND_DROP:
		submissions_forget(&tree->submissions, submission_ended_by(rec));
		break;
	case KIND_RESUME:
		calltree_resume(tree, (const void *)rec);
		break;
	case KIND_WAITING:
	case KIND_OLDER:
	case KIND_NOTE:
	case KIND_LOST:
	case KIND_BEGIN:
	case KIND_RENAME:
	case KIND_WAIT:
	case KIND_STALL:
	case KIND_DIRTY:
	case KIND_CANCEL:
	case KIND_FIRST_NOT_SHOWN ... KIND_UNKNOWN:
		break;
	}
	return tree->error;
}

void calltree_end(struct calltree *tree, u64 end_ns)
{
	for (struct thread_node *thread = tree->threads; thread; thread = thread->hh.next)
		slices_cut(&tree->hooks, thread, 0, end_ns);
}

void calltree_say_lost(const struct calltree *tree)
{
	if (calltree_lost(tree))
		say("the callers of %llu calls or I/Os were lost; too many were open at once",
		    calltree_lost(tree));
}

void calltree_deinit(struct calltree *tree)
{
	submissions_deinit(&tree->submissions);
	legs_deinit(&tree->unplaced);
	while (tree->threads)
		thread_forget(tree, tree->threads);
}
