// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "base/error.h"
#include "base/units.h"
#include "event/filter_range.h"

#define REACH_NS       (5 * NSEC_PER_SEC)
#define BOUND_EXAMPLES "-10s from the end, " WHEN_EXAMPLES

static bool bound_parse(struct bound *bound, const char *text)
{
	const char *end;

	bound->kind = *text == '-' ? BOUND_BEFORE_END : BOUND_TIME;
	end = *text == '-' ? when_parse_elapsed(text + 1, &bound->when) :
			     when_parse(text, &bound->when);
	return end && !*end;
}

static int bound_init(struct bound *bound, const char *flag, const char *typed)
{
	*bound = (struct bound){ .flag = flag, .typed = typed };
	if (typed && !bound_parse(bound, typed))
		return fail_usage("%s '%s': not a time; write " BOUND_EXAMPLES, flag, typed);
	return 0;
}

/* @time is a copy of what was typed. A comma in it may also be that of 12:00:01,500. */
static int range_parse_around(struct range *range, char *time)
{
	struct bound *bound = &range->from;
	char *comma = strrchr(time, ',');

	if (comma && parse_time(comma + 1, false, &range->reach_ns))
		*comma = '\0';
	else if (comma && (!strchr(time, ':') || strspn(comma + 1, "0123456789") < 3))
		return fail_usage(
			"--around '%s': a comma comes before the reach; give that its unit, as in +1.5s,2s",
			bound->typed);
	else
		range->reach_ns = REACH_NS;
	if (!strcasecmp(time, "trigger"))
		bound->kind = BOUND_TRIGGER;
	else if (!bound_parse(bound, time))
		return fail_usage("--around '%s': not a time; write trigger, " BOUND_EXAMPLES,
				  bound->typed);
	range->to = *bound;
	return 0;
}

static int range_init_around(struct range *range, const char *typed)
{
	char *time = strdup(typed);
	int err;

	range->is_around = true;
	range->from = (struct bound){ .flag = "--around", .typed = typed };
	err = time ? range_parse_around(range, time) : fail_memory();
	free(time);
	return err;
}

static int range_refuse_order(const struct range *range)
{
	return fail_usage("--from %s is after --to %s; swap them", range->from.typed,
			  range->to.typed);
}

int range_init(struct range *range, const char *from, const char *to, const char *around)
{
	const struct when *first = &range->from.when, *last = &range->to.when;
	int err;

	*range = (struct range){ 0 };
	if (around)
		return range_init_around(range, around);
	err = bound_init(&range->from, "--from", from) ?: bound_init(&range->to, "--to", to);
	if (err || !from || range->from.kind != range->to.kind || first->clock != last->clock)
		return err;
	if (range->from.kind == BOUND_TIME ? first->ns > last->ns : first->ns < last->ns)
		return range_refuse_order(range);
	return 0;
}

void range_deinit(struct range *range)
{
	clock_steps_deinit(&range->outline.steps);
}

static bool range_has_wall(const struct range *range)
{
	return when_is_wall(&range->from.when) || when_is_wall(&range->to.when);
}

bool range_wants_outline(const struct range *range)
{
	return range_has_wall(range) || range->from.kind > BOUND_TIME ||
	       range->to.kind > BOUND_TIME;
}

int range_check_end(const struct range *range)
{
	const struct bound *bound = range->from.kind == BOUND_BEFORE_END ? &range->from :
									   &range->to;

	if (bound->kind != BOUND_BEFORE_END || range->outline.is_whole)
		return 0;
	return fail_usage(
		"%s %s counts back from the end, which a pipe does not tell in time; name the recording's file",
		bound->flag, bound->typed);
}

void range_learn(struct range *range, const struct iotrace_rec *rec)
{
	if (rec->type == RECORD_TRIGGER)
		range->outline.trigger = *(const struct record_trigger *)rec;
	else if (range_has_wall(range))
		clock_doubt_range(&range->outline.steps, (const void *)rec);
}

static int range_check_trigger(const struct range *range)
{
	if (range->from.kind != BOUND_TRIGGER || range->outline.trigger.rec.size)
		return 0;
	if (!range->outline.is_whole)
		return fail(
			"--around trigger found none at the recording's start, and a pipe cannot be read ahead; name the recording's file");
	return fail(
		"the recording has no trigger, since neither 'watch' nor --stop-on-slow ended it; give --around a time, such as -5s");
}

/* Returns a time for clock_find_range(), which may be kept in @space. */
static const struct when *range_resolve(const struct range *range, const struct bound *bound,
					u64 trigger_ns, struct when *space)
{
	u64 ns = bound->kind == BOUND_TRIGGER ? trigger_ns : range->outline.end_ns;

	if (bound->kind <= BOUND_TIME)
		return bound->kind ? &bound->when : NULL;
	*space = (struct when){ .ns = (s64)min_u64(ns, INT64_MAX) - bound->when.ns };
	return space;
}

static int range_refuse_early(const struct range *range, const struct record_begin *begin)
{
	const struct bound *to = &range->to;
	u64 begin_ns = begin->rec.time_ns;
	struct short_text wall;

	if (to->kind != BOUND_TIME)
		return fail_usage(
			"%s %s is before the trace began, %s before its end; give a later time",
			to->flag, to->typed,
			span_text(max_u64(range->outline.end_ns, begin_ns) - begin_ns).text);
	*put_wall(wall.text, begin->wall_ns, begin->utc_offset) = '\0';
	return fail_usage(
		"%s %s is before the trace began, at %llu.%06llu or %s; a time since then begins with +",
		to->flag, to->typed, begin_ns / NSEC_PER_SEC,
		begin_ns % NSEC_PER_SEC / NSEC_PER_USEC, wall.text);
}

int range_place(const struct range *range, const struct record_begin *begin, u64 *from_ns,
		u64 *to_ns)
{
	const struct outline *outline = &range->outline;
	int err = range_check_end(range) ?: range_check_trigger(range);
	s64 first_ns = 0, last_ns = INT64_MAX;
	struct when from, to;

	if (err)
		return err;
	if (!clock_find_range(begin, &outline->steps,
			      range_resolve(range, &range->from, outline->trigger.start_ns, &from),
			      range_resolve(range, &range->to, outline->trigger.rec.time_ns, &to),
			      &first_ns, &last_ns))
		return fail("the recording has lost its wall clock; give %s as +SECONDS",
			    range->is_around ? "--around" : "--from and --to");
	if (__builtin_sub_overflow(first_ns, range->reach_ns, &first_ns))
		first_ns = INT64_MIN;
	if (__builtin_add_overflow(last_ns, range->reach_ns, &last_ns))
		last_ns = INT64_MAX;
	if (range->to.kind && (last_ns < 0 || (u64)last_ns < begin->rec.time_ns))
		return range_refuse_early(range, begin);
	if (first_ns > last_ns)
		return range_refuse_order(range);
	*from_ns = first_ns < 0 ? 0 : first_ns;
	*to_ns = range->to.kind ? max_u64((u64)last_ns, range->settled_ns) : UINT64_MAX;
	return 0;
}

/* The usual slip is to leave off the +, and the range then holds everything or nothing. */
void range_judge(const struct range *range, u64 from_ns, u64 begin_ns, u64 end_ns)
{
	const struct bound *from = &range->from;

	if (from->kind != BOUND_TIME)
		return;
	if (from_ns > end_ns)
		say("%s %s is after the recording's end, which is %s ms into the trace", from->flag,
		    from->typed, ms_text(end_ns - begin_ns).text);
	else if (from->when.clock == WHEN_MONOTONIC && (u64)from->when.ns < begin_ns)
		say("%s %s is before the trace began; for a time since then, write +%s", from->flag,
		    from->typed, from->typed);
}
