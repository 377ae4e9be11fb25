// SPDX-License-Identifier: GPL-2.0
#include "watch/storm.h"
#include "event/trigger.h"

u64 trigger_severity(const struct record_trigger *trigger)
{
	switch (trigger->kind) {
	case TRIGGER_SNAPSHOT:
		return 60 * NSEC_PER_SEC;
	case TRIGGER_ERROR:
		return 10 * NSEC_PER_SEC;
	case TRIGGER_PRESSURE:
		return NSEC_PER_SEC;
	default:
		return trigger_duration_ns(trigger);
	}
}

/* Within an incident, any event says more than the pressure does, and that more than a snapshot. */
static u64 trigger_rank(const struct record_trigger *trigger)
{
	if (trigger->kind == TRIGGER_SNAPSHOT || trigger->kind == TRIGGER_PRESSURE)
		return trigger->kind == TRIGGER_PRESSURE;
	return max_u64(trigger_severity(trigger), 2);
}

bool storm_add(struct storm *storm, const struct record_trigger *trigger, u32 tid)
{
	u64 rank = trigger_rank(trigger), worst = trigger_rank(&storm->worst);
	bool opens = !storm->is_open &&
		     (!storm->is_raging || rank >= 2 * worst || trigger->kind == TRIGGER_SNAPSHOT);
	u32 count = opens ? 1 : storm->worst.count + (storm->worst.count < UINT32_MAX);

	storm->is_raging = true;
	storm->last_ns = max_u64(storm->last_ns, trigger->rec.time_ns);
	if (opens) {
		storm->is_open = true;
		storm->opened_ns = trigger->rec.time_ns;
		storm->start_ns = trigger->start_ns;
	}
	if (!storm->is_open)
		return false;
	if (opens || rank > worst) {
		storm->worst = *trigger;
		storm->worst_tid = tid;
	}
	storm->worst.count = count;
	storm->start_ns = min_u64(storm->start_ns, trigger->start_ns);
	return opens;
}

void storm_hold(struct storm *storm, struct stuck_event event)
{
	if (storm->is_open && storm->nr_stuck < STORM_STUCK_MAX)
		storm->stuck[storm->nr_stuck++] = event;
}

/* A request that is merged takes the earliest start of its parts. */
void storm_release(struct storm *storm, struct stuck_event event)
{
	for (size_t i = storm->nr_stuck; i--;) {
		struct stuck_event *held = &storm->stuck[i];

		if (held->tid == event.tid && held->dev == event.dev &&
		    (held->tid || event.start_ns <= held->start_ns))
			*held = storm->stuck[--storm->nr_stuck];
	}
}

enum end_reason storm_advance(struct storm *storm, u64 now_ns)
{
	if (storm->nr_stuck)
		storm->last_ns = max_u64(storm->last_ns, now_ns);
	if (now_ns - min_u64(now_ns, storm->last_ns) >= storm->after_ns)
		storm->is_raging = false;
	if (!storm->is_open)
		return ENDED_UNKNOWN;
	if (!storm->is_raging)
		return ENDED_INCIDENT;
	return storm->last_ns - storm->opened_ns >= INCIDENT_MAX_NS ? ENDED_LIMIT : ENDED_UNKNOWN;
}

/* An event is reported as stuck only once, and so has lasted longer by now. */
struct record_trigger storm_worst(const struct storm *storm, u64 now_ns)
{
	struct record_trigger worst = storm->worst;

	for (size_t i = 0; i < storm->nr_stuck; i++)
		if ((worst.flags & TRIGGER_STUCK) && storm->stuck[i].start_ns == worst.start_ns)
			worst.rec.time_ns = max_u64(worst.rec.time_ns, now_ns);
	return worst;
}

void storm_close(struct storm *storm, u64 now_ns)
{
	storm->worst = storm_worst(storm, now_ns);
	storm->is_open = false;
	/* A mount whose server has gone for good must not hide every later stall. */
	storm->nr_stuck = 0;
}
