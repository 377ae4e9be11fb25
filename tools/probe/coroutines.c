// SPDX-License-Identifier: GPL-2.0
/* Which coroutine a thread runs. One is kept only while a thread runs it, or it has open calls. */
#include "probe/call_stack.h"

struct call_coroutine {
	struct coroutine_place key;
	UT_hash_handle hh;
	struct call_thread *runner; /* or NULL */
	u64 missed;
	struct call_thread calls;
};

#define COROUTINE_BYTES (sizeof(struct call_coroutine) + sizeof(struct call_stack))

static struct call_coroutine *coroutine_of(struct call_thread *calls)
{
	return (void *)((char *)calls - offsetof(struct call_coroutine, calls));
}

static void coroutine_destroy(struct calls *calls, struct call_coroutine *coroutine)
{
	if (coroutine->runner)
		coroutine->runner->runs = NULL;
	thread_destroy_stacks(calls, &coroutine->calls);
	table_remove(calls->coroutines, coroutine);
	calls->bytes -= COROUTINE_BYTES;
	free(coroutine);
}

/* Finds or makes it. NULL for want of memory. */
static struct call_coroutine *coroutine_get(struct calls *calls, u32 pid, struct coroutine_id id)
{
	struct call_coroutine *coroutine =
		table_get(calls->coroutines, ((struct coroutine_place){ pid, id.number }));

	if (!coroutine || coroutine->calls.current)
		return coroutine;
	coroutine->calls.pid = pid;
	coroutine->calls.id = id;
	coroutine->calls.current = calloc(1, sizeof(struct call_stack));
	if (!coroutine->calls.current) {
		table_remove(calls->coroutines, coroutine);
		free(coroutine);
		return NULL;
	}
	calls->bytes += COROUTINE_BYTES;
	return coroutine;
}

void thread_suspend(struct calls *calls, struct call_thread *thread)
{
	struct call_thread *runs = thread->runs;

	if (!runs)
		return;
	thread->runs = NULL;
	coroutine_of(runs)->runner = NULL;
	if (!runs->current->top && !runs->parked && !runs->spans.top)
		coroutine_destroy(calls, coroutine_of(runs));
}

int calls_resume(struct calls *calls, const struct iotrace_rec_probe *probe, struct coroutine_id id,
		 u64 missed)
{
	struct call_coroutine *coroutine;
	struct call_thread *thread;
	int err = calls_thread_itself(calls, probe->pid, probe->tid, &thread);

	if (err)
		return err;
	if (thread->runs && thread->runs->id.number != id.number)
		thread_suspend(calls, thread);
	if (!id.number)
		return 0;
	coroutine = thread->runs ? coroutine_of(thread->runs) :
				   coroutine_get(calls, probe->pid, id);
	if (!coroutine)
		return fail_memory();
	if (coroutine->runner)
		coroutine->runner->runs = NULL;
	coroutine->runner = thread;
	thread->runs = &coroutine->calls;
	if (coroutine->missed == missed)
		return 0;
	coroutine->missed = missed;
	return thread_close_all(calls, thread->runs, probe->rec.time_ns, CALL_OPEN);
}

int coroutines_close(struct calls *calls, u32 pid, u64 time_ns, enum call_end how)
{
	int err = 0;

	for (struct call_coroutine *each = calls->coroutines, *next; each && !err; each = next) {
		next = each->hh.next;
		if (pid && each->key.pid != pid)
			continue;
		err = thread_close_all(calls, &each->calls, time_ns, how);
		coroutine_destroy(calls, each);
	}
	return err;
}

void coroutines_deinit(struct calls *calls)
{
	while (calls->coroutines)
		coroutine_destroy(calls, calls->coroutines);
}
