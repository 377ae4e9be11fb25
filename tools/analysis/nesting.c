// SPDX-License-Identifier: GPL-2.0
#include "analysis/nesting.h"
#include "base/error.h"

struct nest_call {
	struct nest_call *older; /* among the thread's open calls, which coroutines interleave */
	struct nest_call *caller;
	struct nest_call *same; /* the nearest of its callers that is the same function */
	u64 name;
	u64 start_ns;
	u64 callees_ns;
	u64 counted_ns; /* the part of its time that inner calls of its function have added */
	u32 users;	/* its thread while it is open, its callees, and its tickets */
	u16 depth;
};

struct nest_thread {
	u32 key;
	UT_hash_handle hh;
	struct nest_call *newest;
};

struct nest_ticket {
	u64 key;
	UT_hash_handle hh;
	struct nest_call *call;
};

static void call_release(struct nesting *nesting, struct nest_call *call)
{
	while (call && !--call->users) {
		struct nest_call *caller = call->caller;

		free(call);
		nesting->nr_calls--;
		call = caller;
	}
}

static struct nest_thread *nesting_thread(struct nesting *nesting, u32 tid)
{
	struct nest_thread *thread = table_find(nesting->threads, tid);

	if (thread)
		return thread;
	thread = calloc(1, sizeof(*thread));
	if (!thread)
		return NULL;
	thread->key = tid;
	if (table_add(nesting->threads, thread))
		return thread;
	free(thread);
	return NULL;
}

static int nesting_enter(struct nesting *nesting, const struct record_hit *hit)
{
	struct nest_call *call, *caller;
	struct nest_thread *thread;

	if (nesting->nr_calls == NESTING_CALLS_MAX) {
		nesting->unfollowed++;
		return 0;
	}
	thread = nesting_thread(nesting, hit->tid);
	call = thread ? malloc(sizeof(*call)) : NULL;
	if (!call)
		return fail_memory();
	caller = hit->depth ? thread->newest : NULL;
	while (caller && caller->depth >= hit->depth)
		caller = caller->older;
	*call = (struct nest_call){
		.older = thread->newest,
		.caller = caller,
		.same = caller,
		.name = hit->name,
		.start_ns = hit->start_ns,
		.users = 1,
		.depth = hit->depth,
	};
	while (call->same && call->same->name != call->name)
		call->same = call->same->caller;
	if (caller)
		caller->users++;
	thread->newest = call;
	nesting->nr_calls++;
	return 0;
}

/* Takes the call that @hit ends from its thread. NULL if its ENTER was not seen. */
static struct nest_call *nesting_take(struct nesting *nesting, const struct record_hit *hit)
{
	struct nest_thread *thread = table_find(nesting->threads, hit->tid);
	struct nest_call **link, *call;

	if (!thread || hit->end == CALL_ENTRY || (hit->flags & HIT_NO_START))
		return NULL;
	for (link = &thread->newest; (call = *link); link = &call->older) {
		if (call->start_ns == hit->start_ns && call->depth == hit->depth &&
		    call->name == hit->name) {
			*link = call->older;
			break;
		}
	}
	if (!thread->newest) {
		table_remove(nesting->threads, thread);
		free(thread);
	}
	return call;
}

/* A call with no duration adds none, and hands on what the calls inside it took. */
static int nesting_leave(struct nesting *nesting, struct groups *groups, struct context *context,
			 const struct record_hit *hit)
{
	struct group *group = group_of_name(groups, context, 0, hit->name);
	struct nest_call *call;
	u64 took_ns = 0;

	if (!group)
		return ERR_FAILED;
	call = nesting_take(nesting, hit);
	group->calls++;
	if (call && call_is_timed(hit)) {
		took_ns = hit->rec.time_ns - hit->start_ns;
		group->total_ns += took_ns - min_u64(took_ns, call->counted_ns);
		group->self_ns += took_ns - min_u64(took_ns, call->callees_ns);
		group->longest_ns = max_u64(group->longest_ns, took_ns);
	} else {
		group->untimed++;
	}
	if (call && call->caller)
		call->caller->callees_ns += took_ns ?: call->callees_ns;
	if (call && call->same)
		call->same->counted_ns += took_ns ?: call->counted_ns;
	call_release(nesting, call);
	return 0;
}

static void nesting_forget(struct nesting *nesting, struct nest_ticket *ticket)
{
	if (!ticket)
		return;
	call_release(nesting, ticket->call);
	table_remove(nesting->tickets, ticket);
	free(ticket);
}

static int nesting_submit(struct nesting *nesting, const struct iotrace_rec_io *io)
{
	struct nest_thread *thread = table_find(nesting->threads, io->tid);
	const struct iotrace_detail *detail = io_detail(io);
	struct nest_ticket *ticket;
	struct nest_call *call;

	if (!thread || !thread->newest || !detail->ticket || !detail->function)
		return 0;
	call = thread->newest;
	while (call && call->name != detail->function)
		call = call->older;
	nesting_forget(nesting, table_find(nesting->tickets, detail->ticket));
	if (HASH_COUNT(nesting->tickets) == NESTING_TICKETS_MAX) {
		nesting_forget(nesting, nesting->tickets);
		nesting->unfollowed++;
	}
	ticket = calloc(1, sizeof(*ticket));
	if (!ticket)
		return fail_memory();
	ticket->key = detail->ticket;
	/* If a filter hid the innermost call, the I/O is still beneath those around it. */
	ticket->call = call ?: thread->newest;
	if (!table_add(nesting->tickets, ticket)) {
		free(ticket);
		return fail_memory();
	}
	ticket->call->users++;
	return 0;
}

static int charge(struct groups *groups, struct context *context, u64 name,
		  const struct iotrace_rec_io *io)
{
	struct group *group = group_of_name(groups, context, 0, name);

	return group ? group_add_io(group, io, false, &groups->bytes) : ERR_FAILED;
}

static int nesting_io(struct nesting *nesting, struct groups *groups, struct stream *stream,
		      const struct iotrace_rec_io *io)
{
	const struct iotrace_detail *detail = io_detail(io);
	struct nest_ticket *ticket = table_find(nesting->tickets, detail->ticket);
	int err = 0;

	if (!stream_is_covered(stream, io)) {
		if (!ticket)
			return charge(groups, &stream->context, detail->function, io);
		for (const struct nest_call *call = ticket->call; call && !err; call = call->caller)
			if (!call->same)
				err = charge(groups, &stream->context, call->name, io);
	}
	if (!(detail->flags & IOTRACE_DETAIL_BORROWED))
		nesting_forget(nesting, ticket);
	return err;
}

int nesting_put(struct nesting *nesting, struct groups *groups, struct stream *stream,
		const struct iotrace_rec *rec)
{
	const struct iotrace_rec_drop *drop = (const void *)rec;

	switch (rec->type) {
	case RECORD_ENTER:
		return nesting_enter(nesting, (const void *)rec);
	case RECORD_CALL:
		return nesting_leave(nesting, groups, &stream->context, (const void *)rec) ?:
			       groups_trim(groups);
	case IOTRACE_REC_SUBMIT:
		return nesting_submit(nesting, (const void *)rec);
	case IOTRACE_REC_DROP:
		nesting_forget(nesting, table_find(nesting->tickets, drop->ticket));
		return 0;
	case IOTRACE_REC_IO:
		return nesting_io(nesting, groups, stream, (const void *)rec) ?:
										groups_trim(groups);
	default:
		return 0;
	}
}

void nesting_deinit(struct nesting *nesting)
{
	while (nesting->tickets)
		nesting_forget(nesting, nesting->tickets);
	for (struct nest_thread *thread = nesting->threads; thread; thread = thread->hh.next) {
		for (struct nest_call *call = thread->newest, *older; call; call = older) {
			older = call->older;
			call_release(nesting, call);
		}
	}
	table_clear(nesting->threads, free);
}
