// SPDX-License-Identifier: GPL-2.0
/*
 * Pairs the ends of spans by a key, within a process. Until its END nothing says which thread works
 * for such a span, so it has no ENTER. event/legs.h finds what it holds.
 */
#include "event/args.h"
#include "probe/call_stack.h"

struct keyed_id {
	const struct point *point;
	u64 value;
};

struct keyed_span {
	struct keyed_id key;
	UT_hash_handle hh;
	u64 missed;
	struct call_stack stack; /* of one frame */
};

/* Kept only while it has an open span. */
struct keyed_process {
	u32 key;
	UT_hash_handle hh;
	struct keyed_span *spans;
};

/* When a thread last ended a span of one name. */
struct keyed_end {
	struct keyed_id key; /* the value is the thread */
	UT_hash_handle hh;
	u64 time_ns;
};

static void keyed_forget_end(struct calls *calls, struct keyed_end *end)
{
	table_remove(calls->ends, end);
	free(end);
}

/* Notes the END @moment, and gives a time since which its thread has had no other of that name. */
static int keyed_note_end(struct calls *calls, const struct moment *moment, u64 *since_ns)
{
	struct keyed_id id = { moment->point, moment->probe->tid };
	struct keyed_end *end = table_find(calls->ends, id);

	*since_ns = end ? end->time_ns : calls->forgot_end_ns;
	if (end) {
		keyed_forget_end(calls, end);
	} else if (HASH_COUNT(calls->ends) == CALLS_ENDS_MAX) {
		calls->forgot_end_ns = calls->ends->time_ns;
		keyed_forget_end(calls, calls->ends);
	}
	end = table_get(calls->ends, id);
	if (!end)
		return fail_memory();
	end->time_ns = moment->probe->rec.time_ns;
	return 0;
}

/* Frees it, after its record unless @when is NULL. The process may be left with no span. */
static int keyed_close(struct calls *calls, struct keyed_process *process, struct keyed_span *span,
		       const struct iotrace_rec *when, enum call_end how, const struct moment *end)
{
	int err = 0;

	if (when)
		err = stack_close(calls, &span->stack, when, how, end);
	else
		stack_pop(calls, &span->stack);
	table_remove(process->spans, span);
	calls->bytes -= sizeof(*span);
	free(span);
	return err;
}

static void keyed_tidy(struct calls *calls, struct keyed_process *process)
{
	if (process->spans)
		return;
	table_remove(calls->keyed, process);
	free(process);
}

static int keyed_close_process(struct calls *calls, struct keyed_process *process,
			       const struct iotrace_rec *when)
{
	int err = 0;

	while (!err && process->spans)
		err = keyed_close(calls, process, process->spans, when, CALL_OPEN, NULL);
	keyed_tidy(calls, process);
	return err;
}

int keyed_close_all(struct calls *calls, const struct iotrace_rec *when)
{
	int err = 0;

	while (!err && calls->keyed)
		err = keyed_close_process(calls, calls->keyed, when);
	table_clear(calls->ends, free);
	return err;
}

int calls_leave_keyed(struct calls *calls, u32 pid, u64 time_ns)
{
	struct iotrace_rec when = { .cpu = RECORD_NO_CPU, .time_ns = time_ns };
	struct keyed_process *process = table_find(calls->keyed, pid);

	return process ? keyed_close_process(calls, process, &when) : 0;
}

static int keyed_open(struct calls *calls, struct keyed_process *process,
		      const struct moment *moment, struct span_key key)
{
	struct keyed_span *span = calloc(1, sizeof(*span));

	if (!span || !stack_push(calls, &span->stack, moment, 0, (struct coroutine_id){ 0 })) {
		free(span);
		return fail_memory();
	}
	span->key = (struct keyed_id){ moment->point, key.value };
	span->missed = key.missed;
	if (!table_add(process->spans, span)) {
		stack_pop(calls, &span->stack);
		free(span);
		return fail_memory();
	}
	calls->bytes += sizeof(*span);
	return 0;
}

int calls_begin_keyed(struct calls *calls, const struct moment *moment, struct span_key key)
{
	struct keyed_process *process = table_get(calls->keyed, moment->probe->pid);
	const struct iotrace_rec *when = &moment->probe->rec;
	struct keyed_span *old;
	int err = 0;

	if (!process)
		return fail_memory();
	old = key.known ?
		      table_find(process->spans, ((struct keyed_id){ moment->point, key.value })) :
		      NULL;
	if (old)
		err = keyed_close(calls, process, old, when,
				  old->missed == key.missed ? CALL_UNWOUND : CALL_OPEN, NULL);
	else if (process->spans &&
		 (HASH_COUNT(process->spans) == CALLS_KEYED_MAX || calls->bytes > CALLS_BYTES_MAX))
		err = keyed_close(calls, process, process->spans, when, CALL_OPEN, NULL);
	if (!err && key.known && calls->bytes <= CALLS_BYTES_MAX)
		err = keyed_open(calls, process, moment, key);
	else if (!err)
		err = calls_put_alone(calls, moment, RECORD_SPAN, CALL_ENTRY, 0);
	keyed_tidy(calls, process);
	return err;
}

static int keyed_finish(struct calls *calls, struct keyed_process *process, struct keyed_span *span,
			const struct moment *moment, u64 since_ns)
{
	u8 values[MOMENT_VALUES_SIZE + 2 * (1 + sizeof(u64))], *at = hit_add_args(values, moment);
	const struct record_hit *begin = span->stack.top->hit;
	struct moment end = *moment;

	if (moment->probe->tid != begin->tid)
		at = arg_put_number(at, ROLE_END_TID, ARG_UINT, moment->probe->tid);
	end.args = values;
	end.args_end =
		arg_put_number(at, ROLE_LEG_START, ARG_UINT, max_u64(since_ns, begin->start_ns));
	return keyed_close(calls, process, span, &moment->probe->rec, CALL_RETURN, &end);
}

int calls_end_keyed(struct calls *calls, const struct moment *moment, struct span_key key)
{
	struct keyed_process *process = table_find(calls->keyed, moment->probe->pid);
	struct keyed_id id = { moment->point, key.value };
	struct keyed_span *span = process && key.known ? table_find(process->spans, id) : NULL;
	bool matches = span && span->missed == key.missed;
	u64 since_ns;
	int err = keyed_note_end(calls, moment, &since_ns);

	if (err)
		return err;
	if (matches)
		err = keyed_finish(calls, process, span, moment, since_ns);
	else if (span)
		err = keyed_close(calls, process, span, &moment->probe->rec, CALL_OPEN, NULL);
	if (span)
		keyed_tidy(calls, process);
	return err || matches ? err : calls_put_alone(calls, moment, RECORD_SPAN, CALL_RETURN, 0);
}
