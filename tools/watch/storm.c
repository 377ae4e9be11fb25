// SPDX-License-Identifier: GPL-2.0
#include "watch/storm.h"
#include "event/trigger.h"

/* Within an incident, any event says more than the pressure does, and that more than a snapshot. */
static u64 trigger_rank(const struct record_trigger *trigger)
{
	if (trigger->kind == TRIGGER_SNAPSHOT || trigger->kind == TRIGGER_PRESSURE)
		return trigger->kind == TRIGGER_PRESSURE;
	return trigger->kind == TRIGGER_ERROR ? 10 * NSEC_PER_SEC :
						max_u64(trigger_duration_ns(trigger), 2);
}

u64 trigger_severity(const struct record_trigger *trigger)
{
	u64 own = trigger->kind == TRIGGER_PRESSURE ? NSEC_PER_SEC : trigger_rank(trigger);

	return max_u64(own, trigger->flags & TRIGGER_ASKED ? 60 * NSEC_PER_SEC : 0);
}

/* Whether it says more than the incidents that this storm has had. */
static bool storm_has_news(const struct storm *storm, const struct record_trigger *trigger)
{
	const struct storm_bar *bar = &storm->bars[trigger->kind == TRIGGER_ERROR];

	return trigger->kind == TRIGGER_SNAPSHOT || (trigger->flags & TRIGGER_SEQUEL) ||
	       trigger->rec.time_ns >= bar->until_ns || trigger_rank(trigger) >= 2 * bar->rank;
}

bool storm_add(struct storm *storm, const struct fired *fired)
{
	const struct record_trigger *trigger = &fired->trigger;
	bool is_news = storm_has_news(storm, trigger), opens = is_news && !storm->is_open;

	storm->last_ns = max_u64(storm->last_ns, trigger->rec.time_ns);
	if (opens) {
		storm->is_open = true;
		storm->opened_ns = trigger->rec.time_ns;
		storm->start_ns = trigger->start_ns;
		storm->count = 0;
		storm->is_asked = false;
	}
	if (opens || (is_news && trigger_rank(trigger) > trigger_rank(&storm->worst.trigger)))
		storm->worst = *fired;
	storm->count += storm->count < UINT32_MAX;
	storm->is_asked |= trigger->kind == TRIGGER_SNAPSHOT;
	storm->start_ns = min_u64(storm->start_ns, trigger->start_ns);
	return opens;
}

static void storm_remove(struct storm *storm, size_t at)
{
	memmove(&storm->stuck[at], &storm->stuck[at + 1],
		(--storm->nr_stuck - at) * sizeof(*storm->stuck));
}

/* While no incident is open, it is one more victim of what the last one has. The oldest matter most. */
void storm_hold(struct storm *storm, const struct fired *fired, struct stuck_event event)
{
	for (size_t i = storm->nr_stuck;
	     storm->is_open && storm->nr_stuck == STORM_STUCK_MAX && i--;)
		if (storm->stuck[i].is_saved)
			storm_remove(storm, i);
	if (storm->nr_stuck < STORM_STUCK_MAX)
		storm->stuck[storm->nr_stuck++] =
			(struct held_trigger){ event, *fired, .is_saved = !storm->is_open };
}

/* A request that is merged takes the earliest start of its parts. */
bool storm_release(struct storm *storm, struct stuck_event event)
{
	bool was_saved = false;

	for (size_t i = storm->nr_stuck; i--;) {
		const struct held_trigger *held = &storm->stuck[i];

		if (held->event.tid != event.tid || held->event.dev != event.dev ||
		    (!event.tid && event.start_ns > held->event.start_ns))
			continue;
		was_saved |= held->is_saved;
		storm_remove(storm, i);
	}
	return was_saved;
}

/* An event is reported as stuck only once, and so has lasted longer by now. */
static bool storm_find_stuck(const struct storm *storm, u64 now_ns, struct fired *oldest)
{
	const struct held_trigger *found = NULL;

	for (const struct held_trigger *at = storm->stuck; at < storm->stuck + storm->nr_stuck;
	     at++)
		if (!at->is_saved && (!found || at->event.start_ns < found->event.start_ns))
			found = at;
	if (!found)
		return false;
	*oldest = found->fired;
	oldest->trigger.rec.time_ns = max_u64(oldest->trigger.rec.time_ns, now_ns);
	return true;
}

enum end_reason storm_advance(struct storm *storm, u64 now_ns)
{
	struct fired oldest;

	if (storm_find_stuck(storm, now_ns, &oldest))
		storm->last_ns = max_u64(storm->last_ns, now_ns);
	if (now_ns - min_u64(now_ns, storm->last_ns) >= storm->after_ns) {
		memset(storm->bars, 0, sizeof(storm->bars));
		return storm->is_open ? ENDED_INCIDENT : ENDED_UNKNOWN;
	}
	return storm->is_open && storm->last_ns - storm->opened_ns >= INCIDENT_MAX_NS ?
		       ENDED_LIMIT :
		       ENDED_UNKNOWN;
}

struct fired storm_worst(const struct storm *storm, u64 now_ns)
{
	struct fired worst = storm->worst, oldest;

	if (storm_find_stuck(storm, now_ns, &oldest) &&
	    trigger_rank(&oldest.trigger) > trigger_rank(&worst.trigger))
		worst = oldest;
	worst.trigger.count = storm->count;
	worst.trigger.flags |= storm->is_asked ? TRIGGER_ASKED : 0;
	return worst;
}

void storm_close(struct storm *storm, u64 now_ns)
{
	struct record_trigger worst = storm_worst(storm, now_ns).trigger;
	struct storm_bar *bar = &storm->bars[worst.kind == TRIGGER_ERROR];

	if (worst.kind != TRIGGER_SNAPSHOT &&
	    now_ns - min_u64(now_ns, storm->last_ns) < storm->after_ns)
		*bar = (struct storm_bar){ trigger_rank(&worst), now_ns + STORM_HUSH_NS };
	storm->is_open = false;
	for (size_t i = 0; i < storm->nr_stuck; i++)
		storm->stuck[i].is_saved = true;
}
