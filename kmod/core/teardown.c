// SPDX-License-Identifier: GPL-2.0
#include "core/source.h"
#include "core/teardown.h"

/* Only the worker changes the state once the trace is stopping, so it reads it unlocked. */
static void teardown_unhook(struct iotrace_trace *trace)
{
	iotrace_hooks_detach(&trace->hooks, 0);
	iotrace_sources_settle(trace);

	mutex_lock(&trace->lock);
	WRITE_ONCE(trace->state, IOTRACE_STATE_STOPPED);
	mutex_unlock(&trace->lock);
	if (trace->buffers)
		iotrace_buffers_finish(trace->buffers);
	wake_up_all(&trace->progress);
	iotrace_hooks_deinit(&trace->hooks);
}

static void teardown_work(struct work_struct *work)
{
	struct iotrace_trace *trace = container_of(work, struct iotrace_trace, teardown);
	bool destroy;

	if (trace->state != IOTRACE_STATE_STOPPED)
		teardown_unhook(trace);

	mutex_lock(&trace->lock);
	destroy = trace->doomed && !trace->deleted && !trace->nr_workers && !trace->nr_stoppers;
	trace->deleted |= destroy;
	mutex_unlock(&trace->lock);
	if (destroy) {
		iotrace_trace_destroy(trace);
		WRITE_ONCE(trace->freed, true);
	}
	wake_up_all(&trace->progress);
	iotrace_trace_put(trace);
}

void iotrace_teardown_init(struct iotrace_trace *trace)
{
	INIT_WORK(&trace->teardown, teardown_work);
	init_waitqueue_head(&trace->progress);
}

void iotrace_teardown_continue(struct iotrace_trace *trace)
{
	if (!trace->stopping)
		return;
	/* The work takes the trace's lock before it drops this reference. */
	if (queue_work(iotrace_workqueue, &trace->teardown))
		kref_get(&trace->ref);
}

static void teardown_begin(struct iotrace_trace *trace)
{
	if (!trace->stopping) {
		/* First go deaf, all at once: hooks come off one by one, and a part would mispair. */
		WRITE_ONCE(trace->disk_bits, 0);
		WRITE_ONCE(trace->running, false);
		trace->stop_ns = ktime_get_ns();
		trace->stopping = true;
		iotrace_sources_stop(trace);
	}
	iotrace_teardown_continue(trace);
}

/* Without the lock. Whether all has been done that needs no blocker to move. */
static bool teardown_is_at_rest(struct iotrace_trace *trace, bool deleting)
{
	u32 workers = READ_ONCE(trace->nr_workers);

	if (deleting && !workers)
		return READ_ONCE(trace->freed);
	return READ_ONCE(trace->state) == IOTRACE_STATE_STOPPED &&
	       workers == READ_ONCE(trace->nr_blocked);
}

int iotrace_teardown_stop(struct iotrace_trace *trace)
{
	long left;
	u32 backlog;

	trace->nr_stoppers++;
	teardown_begin(trace);
	do {
		backlog = trace->backlog;
		mutex_unlock(&trace->lock);
		left = wait_event_killable_timeout(
			trace->progress, teardown_is_at_rest(trace, false), IOTRACE_PATIENCE);
		mutex_lock(&trace->lock);
	} while (!left && trace->backlog < backlog);
	trace->nr_stoppers--;
	iotrace_teardown_continue(trace);
	if (left < 0)
		return -ECANCELED;
	return trace->state == IOTRACE_STATE_STOPPED ? 0 : -ETIMEDOUT;
}

/* A killed owner waits too, so that whoever reaps it finds the program and the module free. */
void iotrace_teardown_delete(struct iotrace_trace *trace)
{
	long left;
	u32 backlog;

	trace->doomed = true;
	teardown_begin(trace);
	do {
		backlog = trace->backlog;
		mutex_unlock(&trace->lock);
		left = wait_event_timeout(trace->progress, teardown_is_at_rest(trace, true),
					  IOTRACE_PATIENCE);
		mutex_lock(&trace->lock);
	} while (!left && trace->backlog < backlog);
}
