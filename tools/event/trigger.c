// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/utf8.h"
#include "event/trigger.h"
#include "event/wait_text.h"

static const struct {
	const char *name, *title, *stuck_title;
} trigger_kinds[] = {
	[TRIGGER_IO] = { "io", "slow I/O", "stuck I/O" },
	[TRIGGER_WAIT] = { "wait", "slow wait", "stuck wait" },
	[TRIGGER_CALL] = { "call", "slow call", "stuck call" },
	[TRIGGER_ERROR] = { "error", "I/O error" },
	[TRIGGER_PRESSURE] = { "pressure", "I/O pressure" },
	[TRIGGER_SNAPSHOT] = { "snapshot", "snapshot" },
	[TRIGGER_KINDS] = { "other", "trigger" },
};

static const struct {
	const char *name, *text;
} end_reasons[] = {
	[ENDED_DURATION] = { "duration", "at its --duration" },
	[ENDED_SIGNAL] = { "signal", "on a signal, such as Ctrl-C" },
	[ENDED_STOP] = { "stop", "on 'iotracectl stop'" },
	[ENDED_COMMAND] = { "command", "with its command" },
	[ENDED_SLOW] = { "slow", "on something slow, by --stop-on-slow" },
	[ENDED_RANGE] = { "to", "at --to" },
	[ENDED_OUTPUT] = { "output", "because its output could not be written" },
	[ENDED_VIEW] = { "done", "at its --count, or on a key" },
	[ENDED_INCIDENT] = { "incident", "once its incident was over" },
	[ENDED_LIMIT] = { "limit", "at an incident's limit, while that went on" },
};

void trigger_set_text(char *to, size_t size, const char *text)
{
	bool fits = strlen(text) < size;
	size_t len = fits ? strlen(text) : utf8_boundary(text, size - sizeof("..."));

	memset(to, 0, size);
	snprintf(to, size, "%.*s%s", (int)len, text, fits ? "" : "...");
}

void trigger_from_text(struct record_trigger *trigger, struct context *context,
		       enum trigger_kind kind, u64 start_ns, u64 time_ns, const char *text)
{
	struct wall_time wall = context_wall(context, start_ns);

	*trigger = (struct record_trigger){
		.rec = RECORD_HEADER(RECORD_TRIGGER, *trigger, time_ns),
		.start_ns = start_ns,
		.wall_ns = wall.ns,
		.utc_offset = wall.utc_offset,
		.count = 1,
		.kind = kind,
	};
	trigger_set_text(trigger->event, sizeof(trigger->event), text);
}

bool trigger_is_slow(const struct iotrace_rec *rec, u64 slow_ns, u64 *start_ns)
{
	return record_whole_span(rec, start_ns) &&
	       (wait_of(rec) ? wait_of(rec)->duration_ns : rec->time_ns - *start_ns) >= slow_ns;
}

static void describe_io(struct event_text *words, struct context *context,
			const struct iotrace_rec_io *io)
{
	event_text_io(words, context, io);
	if (io->flags & IOTRACE_IO_NO_OWNER)
		return;
	event_text_add(words, ", by ");
	event_text_owner(words, io);
}

static void describe_wait(struct event_text *words, struct context *context,
			  const struct record_wait *wait)
{
	event_text_waiter(words, wait);
	event_text_add(words, " in ");
	event_text_wait_call(words, context, wait);
}

static void describe_call(struct event_text *words, struct context *context,
			  const struct record_hit *call)
{
	event_text_task(words, call->comm, call->pid);
	event_text_add(words, " in ");
	event_text_hit(words, context, call);
}

void trigger_from_event(struct record_trigger *trigger, struct context *context,
			const struct iotrace_rec *rec, u64 start_ns)
{
	bool is_stuck = rec->type == IOTRACE_REC_WAITING || rec->type == RECORD_OLDER;
	enum trigger_kind kind = TRIGGER_IO;
	struct event_text words;

	words.len = 0;
	if (wait_of(rec)) {
		kind = TRIGGER_WAIT;
		is_stuck = !wait_has_ended(wait_of(rec));
		describe_wait(&words, context, wait_of(rec));
	} else if (record_ends_call(rec)) {
		kind = TRIGGER_CALL;
		describe_call(&words, context, (const void *)rec);
	} else if (rec->type == RECORD_OLDER) {
		event_text_stuck(&words, context, rec);
	} else {
		describe_io(&words, context, (const void *)rec);
	}
	trigger_from_text(trigger, context, kind, start_ns, rec->time_ns, words.text);
	trigger->flags = is_stuck ? TRIGGER_STUCK : 0;
}

const char *trigger_name(unsigned int kind)
{
	return trigger_kinds[min_u64(kind, TRIGGER_KINDS)].name;
}

const char *trigger_title(const struct record_trigger *trigger)
{
	size_t kind = min_u64(trigger->kind, TRIGGER_KINDS);

	return (trigger->flags & TRIGGER_STUCK ? trigger_kinds[kind].stuck_title : NULL) ?:
		       trigger_kinds[kind].title;
}

void trigger_json(struct json *json, const struct record_trigger *trigger)
{
	json_string(json, "kind", trigger_name(trigger->kind));
	json_bool(json, "stuck", trigger->flags & TRIGGER_STUCK);
	json_u64(json, "start_ns", trigger->start_ns);
	json_u64(json, "end_ns", trigger->rec.time_ns);
	if (trigger->wall_ns)
		json_u64(json, "wall_ns", trigger->wall_ns);
	json_string(json, "event", trigger->event);
	json_u64(json, "triggers", trigger->count);
	if (trigger->flags & TRIGGER_HAS_CAUSE)
		json_string(json, "cause", cause_name(trigger->cause));
	json_string(json, "culprit", *trigger->culprit ? trigger->culprit : NULL);
	json_string(json, "verdict", *trigger->verdict ? trigger->verdict : NULL);
}

const char *end_reason_name(u64 reason)
{
	return reason < ARRAY_SIZE(end_reasons) ? end_reasons[reason].name : NULL;
}

const char *end_reason_text(u64 reason)
{
	return reason < ARRAY_SIZE(end_reasons) ? end_reasons[reason].text : NULL;
}
