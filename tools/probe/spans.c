// SPDX-License-Identifier: GPL-2.0
/*
 * Pairs the ends of spans on one thread. An error often skips a span's END, so a BEGIN is taken
 * to be inside an open span of the same name only if it is deeper in the thread's stack.
 */
#include <stdio.h>
#include <xxhash.h>

#include "probe/call_stack.h"

/* Closes the span at @link, which need not be the newest. @moment is its END, or NULL. */
static int thread_close_span(struct calls *calls, struct call_thread *thread, struct frame **link,
			     const struct iotrace_rec *when, enum call_end how,
			     const struct moment *moment)
{
	struct call_stack *spans = &thread->spans;
	struct frame *frame = *link;

	*link = frame->caller;
	frame->caller = spans->top;
	frame->below = spans->top ? spans->top->hit->depth + 1 : 0;
	spans->top = frame;
	thread->nr_spans--;
	return stack_close(calls, spans, when, how, moment);
}

int thread_close_spans(struct calls *calls, struct call_thread *thread,
		       const struct iotrace_rec *when, enum call_end how)
{
	int err = 0;

	while (!err && thread->spans.top) {
		if (thread->current->top && thread->current->depth > thread->spans.depth)
			err = stack_close(calls, thread->current, when, how, NULL);
		else
			err = thread_close_span(calls, thread, &thread->spans.top, when, how, NULL);
	}
	return err;
}

/* The same for two probes of one span and one thread that show the same first value; 0 for none. */
static u64 span_mark(const struct call_thread *thread, const struct point *point, struct args args)
{
	struct arg arg;
	u64 words[] = { (uintptr_t)point, thread->key, 0 };

	if (!args_next(&args, &arg) || arg.kind == ARG_UNKNOWN || arg.role == ROLE_COROUTINE)
		return 0;
	words[2] = arg.text ? XXH3_64bits(arg.text, strlen(arg.text)) : arg.number;
	return XXH3_64bits(words, sizeof(words));
}

static u64 frame_mark(const struct call_thread *thread, const struct frame *frame)
{
	const u8 *hit = (const u8 *)frame->hit;

	return span_mark(thread, frame->point,
			 (struct args){ hit + hit_args_offset(frame->hit), hit + frame->length });
}

/* Closes the spans that @begin shows to have been left, and with them all that began later. */
static int thread_abandon_spans(struct calls *calls, struct call_thread *thread,
				const struct moment *begin)
{
	size_t count = 0, left = 0;
	int err = 0;

	for (const struct frame *frame = thread->spans.top; frame; frame = frame->caller) {
		count++;
		if (frame->point == begin->point && frame->stack <= begin->stack)
			left = count;
	}
	begin->point->was_abandoned |= left;
	for (; left && !err; left--) {
		u64 mark = frame_mark(thread, thread->spans.top);

		calls->left[mark % CALLS_LEFT_MAX] = mark;
		err = thread_close_span(calls, thread, &thread->spans.top, &begin->probe->rec,
					CALL_UNWOUND, NULL);
	}
	return err;
}

int calls_begin_span(struct calls *calls, const struct moment *moment)
{
	struct call_thread *thread;
	int err = calls_thread(calls, moment->probe, &thread);
	size_t were_open = err ? 0 : thread->nr_spans;

	err = err ?: thread_arrive(calls, thread, moment, false);
	if (!err && !moment->point->recurs)
		err = thread_abandon_spans(calls, thread, moment);
	if (err)
		return err;
	/* With no frame for this one, its END would be taken for that of an outer span. */
	if (thread->nr_spans == CALLS_SPANS_MAX || calls->bytes > CALLS_BYTES_MAX)
		return thread_close_spans(calls, thread, &moment->probe->rec, CALL_OPEN) ?:
			       calls_put_alone(calls, moment, RECORD_SPAN, CALL_ENTRY, 0);
	err = thread_push(calls, thread, &thread->spans, moment);
	if (!err)
		thread->spans.top->displaced = thread->nr_spans++ < were_open;
	return err;
}

/* The newest that began in the very stack frame of @end, or else the newest; or NULL. */
static const struct frame *thread_find_span(const struct call_thread *thread,
					    const struct moment *end)
{
	const struct frame *newest = NULL;

	for (const struct frame *frame = thread->spans.top; frame; frame = frame->caller) {
		if (frame->point != end->point)
			continue;
		if (end->point->recurs || frame->stack == end->stack)
			return frame;
		newest = newest ?: frame;
	}
	return newest;
}

/* An END for a span that seemed to have none means that they overlap, or end on other threads. */
static int span_doubt(struct calls *calls, const struct moment *end)
{
	struct point *point = end->point;
	char text[IOTRACE_NOTE_SIZE];

	if (!point->was_abandoned || point->warned)
		return 0;
	point->warned = true;
	snprintf(
		text, sizeof(text),
		"the spans %.200s overlap on a thread or end on another, so some have no time, and earlier times may be wrong; match them by an argument, as in --span BEGIN,END,arg1",
		point->name.text);
	return stream_say(calls->stream, end->probe->rec.time_ns, text);
}

/* Whether @end, which has @mark, is that of a span that was given up. @span may be NULL. */
static bool span_end_is_late(struct calls *calls, const struct call_thread *thread,
			     const struct frame *span, const struct moment *end, u64 mark)
{
	u64 *left = &calls->left[mark % CALLS_LEFT_MAX];
	struct point *point = end->point;

	if (!mark)
		return false;
	if (span && frame_mark(thread, span) == mark) {
		point->echoes++;
		return false;
	}
	if (*left != mark)
		return point->echoes-- > 0 && point->warned;
	point->echoes++;
	*left = 0;
	return true;
}

int calls_end_span(struct calls *calls, const struct moment *moment)
{
	const struct iotrace_rec *when = &moment->probe->rec;
	const struct frame *span;
	struct call_thread *thread;
	struct frame **link;
	bool is_late;
	u64 mark = 0;
	int err = calls_thread(calls, moment->probe, &thread);

	err = err ?: thread_arrive(calls, thread, moment, false);
	if (err)
		return err;
	span = thread_find_span(thread, moment);
	if (moment->point->was_abandoned)
		mark = span_mark(thread, moment->point,
				 (struct args){ moment->args, moment->args_end });
	is_late = span_end_is_late(calls, thread, span, moment, mark);
	/* A thread's first may have begun before the trace. */
	if (is_late || (!span && (thread->ended_spans >> moment->point->bit & 1)))
		err = span_doubt(calls, moment);
	thread->ended_spans |= 1ULL << moment->point->bit;
	if (!span || is_late)
		return err ?: calls_put_alone(calls, moment, RECORD_SPAN, CALL_RETURN, 0);
	/* Newer spans of other names may go on, as a transaction outlasts a statement. */
	for (link = &thread->spans.top; !err && *link != span;) {
		if ((*link)->point == moment->point)
			err = thread_close_span(calls, thread, link, when, CALL_UNWOUND, NULL);
		else
			link = &(*link)->caller;
	}
	/* Once they are known to overlap, this END may as well be that of the one displaced. */
	if (!err && span->displaced && moment->point->warned &&
	    (!mark || mark != frame_mark(thread, span)))
		return thread_close_span(calls, thread, link, when, CALL_UNWOUND, NULL) ?:
			       calls_put_alone(calls, moment, RECORD_SPAN, CALL_RETURN, 0);
	return err ?: thread_close_span(calls, thread, link, when, CALL_RETURN, moment);
}
