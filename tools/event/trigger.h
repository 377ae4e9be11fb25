/* SPDX-License-Identifier: GPL-2.0 */
/* Why a recording was kept, and why it ended. */
#ifndef EVENT_TRIGGER_H
#define EVENT_TRIGGER_H

#include "base/json.h"
#include "event/context.h"

/* Whether @rec is an event that took @slow_ns in all, or says that one has. If so, gives its start. */
bool trigger_is_slow(const struct iotrace_rec *rec, u64 slow_ns, u64 *start_ns);
/*
 * Describes @rec, which is an I/O, a wait, a call or the like, or says that one is stuck. It
 * began at @start_ns. An I/O that has failed is still of the kind TRIGGER_IO.
 */
void trigger_from_event(struct record_trigger *trigger, struct context *context,
			const struct iotrace_rec *rec, u64 start_ns);
/* For a trigger that is no event. */
void trigger_from_text(struct record_trigger *trigger, struct context *context,
		       enum trigger_kind kind, u64 start_ns, u64 time_ns, const char *text);
/* Fills in one of a trigger's texts, which has @size bytes. What does not fit ends in "...". */
void trigger_set_text(char *to, size_t size, const char *text);

/* How long an event took, or had lasted. */
static inline u64 trigger_duration_ns(const struct record_trigger *trigger)
{
	return trigger->rec.time_ns - trigger->start_ns;
}

static inline bool trigger_has_duration(const struct record_trigger *trigger)
{
	return trigger->kind <= TRIGGER_CALL;
}

/* As --on and JSON have it. Any value gives a name. */
const char *trigger_name(unsigned int kind);
/* For people: "slow wait", "stuck I/O". */
const char *trigger_title(const struct record_trigger *trigger);
/* Adds its keys to the object that is open. */
void trigger_json(struct json *json, const struct record_trigger *trigger);

/* Of an enum end_reason: its name, and words that follow "it ended". NULL if it is not known. */
const char *end_reason_name(u64 reason);
const char *end_reason_text(u64 reason);

#endif
