// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/units.h"
#include "event/notes.h"

#define QUARTER_S  900
#define QUARTER_NS (QUARTER_S * (s64)NSEC_PER_SEC)
#define HOUR_NS	   (4 * QUARTER_NS)
/* In seconds east. */
#define ZONE_MIN (-12 * 3600)
#define ZONE_MAX (14 * 3600)

void notes_fit_init(struct notes_fit *fit)
{
	*fit = (struct notes_fit){ .full_ns = INT64_MAX };
	for (size_t i = 0; i < ARRAY_SIZE(fit->quarters_ns); i++)
		fit->quarters_ns[i] = INT64_MAX;
}

void notes_fit_add(struct notes_fit *fit, const struct notes_stretch *stretch,
		   const struct note *note, s64 ns, s64 vague_ns)
{
	__int128 since_ns = (__int128)ns + vague_ns - stretch->start_ns;
	struct fit_line *line = since_ns < 0 ? &fit->before : &fit->after;
	s64 *earliest_ns;

	fit->entries++;
	if (!line->number || (since_ns < 0 ? ns >= line->ns : ns < line->ns))
		*line = (struct fit_line){ ns, note->line };
	if (note->when.clock != WHEN_LOCAL)
		return;
	fit->has_local = true;
	since_ns += ZONE_QUARTERS * QUARTER_NS;
	if (since_ns < 0)
		return;
	earliest_ns = &fit->quarters_ns[min_u64((u64)(since_ns / QUARTER_NS), 2 * ZONE_QUARTERS)];
	if (ns < *earliest_ns)
		*earliest_ns = ns;
}

static bool fit_has_inside(const struct notes_fit *fit, const struct notes_stretch *stretch)
{
	return fit->after.number && fit->after.ns <= stretch->end_ns;
}

/* Whether a time would be inside the trace if it were @ahead seconds ahead of the machine's zone. */
static bool fit_suits(const struct notes_fit *fit, const struct notes_stretch *stretch, s64 ahead)
{
	if (fit->is_shifted || !ahead || ahead % QUARTER_S ||
	    llabs(ahead) > ZONE_QUARTERS * QUARTER_S)
		return false;
	for (size_t i = ZONE_QUARTERS + ahead / QUARTER_S; i < ARRAY_SIZE(fit->quarters_ns); i++)
		if (fit->quarters_ns[i] != INT64_MAX)
			return (__int128)fit->quarters_ns[i] - ahead * (s64)NSEC_PER_SEC <=
			       stretch->end_ns;
	return false;
}

/* UTC is likeliest, then whole hours, then halves, and of each the nearest to the machine's. */
static bool fit_find_zone(const struct notes_fit *fit, const struct notes_stretch *stretch,
			  int utc_offset, int *zone)
{
	*zone = 0;
	if (fit_suits(fit, stretch, -(s64)utc_offset))
		return true;
	for (int unit = 3600; unit >= QUARTER_S; unit /= 2) {
		for (int i = 2; i <= 2 * ZONE_QUARTERS + 1; i++) {
			s64 ahead = (i % 2 ? -QUARTER_S : QUARTER_S) * (i / 2);
			s64 east = utc_offset + ahead;

			*zone = (int)east;
			if (east >= ZONE_MIN && east <= ZONE_MAX && !(east % unit) &&
			    fit_suits(fit, stretch, ahead))
				return true;
		}
	}
	return false;
}

static struct short_text zone_text(int east)
{
	struct short_text result = { "UTC" };
	s64 minutes = llabs(east) / 60;

	if (east)
		snprintf(result.text, sizeof(result.text), "UTC%c%02lld:%02lld",
			 east < 0 ? '-' : '+', minutes / 60, minutes % 60);
	return result;
}

static struct short_text gap_text(u64 ns)
{
	const u64 minute_ns = 60 * NSEC_PER_SEC, day_ns = 24 * HOUR_NS;
	struct short_text result = span_text(ns);

	if (ns >= 2 * day_ns)
		snprintf(result.text, sizeof(result.text), "%llu days", ns / day_ns);
	else if (ns >= HOUR_NS)
		snprintf(result.text, sizeof(result.text), "%llu h %llu min", ns / HOUR_NS,
			 ns % HOUR_NS / minute_ns);
	else if (ns >= 2 * minute_ns)
		snprintf(result.text, sizeof(result.text), "%llu min", ns / minute_ns);
	return result;
}

/* Says that no line is inside, and how far off the nearest are. */
static void tell_of_gap(const struct notes_fit *fit, const char *path,
			const struct notes_stretch *stretch, const char *cause)
{
	u64 before_ns = (u64)stretch->start_ns - fit->before.ns;
	u64 after_ns = (u64)fit->after.ns - stretch->end_ns;

	if (!fit->after.number)
		say("no line of %s falls inside the recording: the last, line %u, is %s before it; %s",
		    path, fit->before.number, gap_text(before_ns).text, cause);
	else if (!fit->before.number)
		say("no line of %s falls inside the recording: the first, line %u, is %s after it; %s",
		    path, fit->after.number, gap_text(after_ns).text, cause);
	else
		say("no line of %s falls inside the recording: line %u is %s before it, and line %u is %s after it; either nothing was logged meanwhile, or %s",
		    path, fit->before.number, gap_text(before_ns).text, fit->after.number,
		    gap_text(after_ns).text, cause);
}

static void tell_of_zone(const struct notes_fit *fit, const char *path,
			 const struct notes_stretch *stretch, int utc_offset, int zone)
{
	s64 minutes = ((s64)utc_offset - zone) / 60;
	char cause[256];

	snprintf(
		cause, sizeof(cause),
		"its zone may not be the traced machine's, %s; it would fit in %s, with --clock-offset %+lld%s",
		zone_text(utc_offset).text, zone_text(zone).text,
		minutes % 60 ? minutes : minutes / 60, minutes % 60 ? "m" : "h");
	tell_of_gap(fit, path, stretch, cause);
}

static const char *fit_other_cause(const struct notes_fit *fit)
{
	if (fit->is_shifted)
		return "its --clock-offset may be wrong";
	if (!fit->after.number)
		return "give a later log, or --clock-offset if its clock was off";
	if (!fit->before.number)
		return "give an earlier log, or --clock-offset if its clock was off";
	return "its clock was off, which --clock-offset corrects";
}

/* A long log has lines inside the trace in any zone, so the user must be told which was assumed. */
static void tell_of_part(const struct notes_fit *fit, const char *path, int utc_offset)
{
	bool is_assumed = fit->has_local && !fit->is_shifted;

	say("%s: kept %llu of the log's %llu entries, and the rest are from other times%s%s", path,
	    fit->shown, fit->entries,
	    is_assumed ? "; it names no zone, and was read in the traced machine's, " : "",
	    is_assumed ? zone_text(utc_offset).text : "");
}

void notes_fit_tell_of_log(const struct notes_fit *fit, const char *path,
			   const struct notes_stretch *stretch, int utc_offset)
{
	s64 last_ns = stretch->to_ns < stretch->end_ns ? stretch->to_ns : stretch->end_ns;
	int zone;

	if (!fit->entries)
		return;
	if (fit->lack == LACKS_DATE && last_ns - stretch->from_ns > 12 * HOUR_NS)
		say("%s has no dates, so only its lines of the first 12 hours can be placed; read a shorter part with --from and --to",
		    path);
	if (fit->full_ns <= last_ns)
		say("%s is left out from %s ms on, for lack of room; name the recording's file in place of a pipe, or read a part with --around",
		    path,
		    ms_text(fit->full_ns < stretch->start_ns ? 0 : fit->full_ns - stretch->start_ns)
			    .text);
	else if (fit_has_inside(fit, stretch) && fit->shown < fit->entries)
		tell_of_part(fit, path, utc_offset);
	if (fit_has_inside(fit, stretch))
		return;
	if (fit_find_zone(fit, stretch, utc_offset, &zone))
		tell_of_zone(fit, path, stretch, utc_offset, zone);
	else
		tell_of_gap(fit, path, stretch, fit_other_cause(fit));
}

void notes_fit_tell_of_notes(const struct notes_fit *fit, const char *path,
			     const struct notes_stretch *stretch, int utc_offset)
{
	if (!fit_has_inside(fit, stretch) && fit_suits(fit, stretch, -(s64)utc_offset))
		tell_of_zone(fit, path, stretch, utc_offset, 0);
}
