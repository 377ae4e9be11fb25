// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "event/clock.h"

/* A step is recorded when the tool notices it, which can be this much later. */
#define STEP_LAG_NS ((s64)(200 * NSEC_PER_MSEC))

static bool clock_steps_has(const struct clock_steps *steps, const struct record_clock *clock)
{
	return steps->count && clock->rec.time_ns <= steps->items[steps->count - 1].rec.time_ns;
}

int clock_steps_add(struct clock_steps *steps, const struct record_clock *clock)
{
	if (clock_steps_has(steps, clock))
		return 0;
	if (steps->count < CLOCK_STEPS_MAX)
		return array_add(&steps->items, &steps->count, clock, sizeof(*clock)) ?: 1;
	if (!steps->warned)
		say("the wall clock was stepped over %u times, and dates are placed as if it never was again; write +SECONDS",
		    CLOCK_STEPS_MAX);
	steps->warned = true;
	return 0;
}

int clock_steps_copy(struct clock_steps *to, const struct clock_steps *from)
{
	int ret = 0;

	for (size_t i = 0; i < from->count && ret >= 0; i++)
		ret = clock_steps_add(to, &from->items[i]);
	to->warned = from->warned;
	return ret < 0 ? ret : 0;
}

void clock_steps_deinit(struct clock_steps *steps)
{
	free(steps->items);
	*steps = (struct clock_steps){ 0 };
}

static s64 saturate(__int128 ns)
{
	return ns > INT64_MAX ? INT64_MAX : ns < INT64_MIN ? INT64_MIN : (s64)ns;
}

/* When a clock that read @wall_ns at @time_ns, and was never stepped, would read @when. */
static __int128 clock_solve(u64 time_ns, u64 wall_ns, int utc_offset, const struct when *when)
{
	s64 zone_ns = when->clock == WHEN_LOCAL ? utc_offset * (s64)NSEC_PER_SEC : 0;

	return (__int128)when->ns + time_ns - wall_ns - zone_ns;
}

static void moments_add(struct moments *moments, __int128 ns)
{
	if (!moments->count || moments->ns[moments->count - 1] < saturate(ns))
		moments->ns[moments->count++] = saturate(ns);
}

bool clock_find(const struct record_begin *begin, const struct clock_steps *steps,
		const struct when *when, struct moments *moments)
{
	__int128 at, from = INT64_MIN, skipped = 0;

	moments->count = 0;
	if (!when_is_wall(when)) {
		at = when->clock == WHEN_ELAPSED ? begin->rec.time_ns : 0;
		moments_add(moments, at + when->ns);
		return true;
	}
	at = clock_solve(begin->rec.time_ns, begin->wall_ns, begin->utc_offset, when);
	for (size_t i = 0; i < steps->count; i++) {
		const struct record_clock *step = &steps->items[i];
		u64 step_ns = step->rec.time_ns;
		__int128 next = clock_solve(step_ns, step->wall_ns, step->utc_offset, when);

		if (at >= step_ns)
			skipped = step_ns;
		else if (at >= from || !i)
			moments_add(moments, at);
		from = step_ns;
		if (next - at > STEP_LAG_NS || at - next > STEP_LAG_NS)
			from -= STEP_LAG_NS;
		at = next;
	}
	if (at >= from || !steps->count)
		moments_add(moments, at);
	if (!moments->count)
		moments_add(moments, skipped);
	return begin->wall_ns;
}

s64 moments_from(const struct moments *moments, s64 ns)
{
	size_t i = 0;

	while (i + 1 < moments->count && moments->ns[i] < ns)
		i++;
	return moments->ns[i];
}

bool clock_find_range(const struct record_begin *begin, const struct clock_steps *steps,
		      const struct when *from, const struct when *to, s64 *from_ns, s64 *to_ns)
{
	s64 least_ns = saturate(begin->rec.time_ns);
	struct moments moments;

	if (from && !clock_find(begin, steps, from, &moments))
		return false;
	if (from)
		*from_ns = moments_from(&moments, least_ns);
	if (to && !clock_find(begin, steps, to, &moments))
		return false;
	if (to)
		*to_ns = moments_from(&moments, from && *from_ns > least_ns ? *from_ns : least_ns);
	return true;
}

void clock_doubt_range(struct clock_steps *steps, const struct record_clock *clock)
{
	if (steps->warned || clock_steps_has(steps, clock))
		return;
	say("the wall clock was stepped, and the range goes by what it read before; replay a finished file, and not a pipe");
	steps->warned = true;
}
