// SPDX-License-Identifier: GPL-2.0
/* A listing of incidents as text and JSON. */
#include "base/units.h"
#include "event/trigger.h"
#include "watch/listing.h"

#define TIME_WIDTH    32
#define HOST_WIDTH    16
#define CULPRIT_WIDTH 20

static void print_time(struct out *out, const struct record_trigger *trigger)
{
	struct short_text wall;

	*put_wall(wall.text, trigger->wall_ns, trigger->utc_offset) = '\0';
	out_printf(out, "%-*s  ", TIME_WIDTH, trigger->wall_ns ? wall.text : "unknown");
}

static struct short_text took_text(const struct record_trigger *trigger)
{
	return trigger_has_duration(trigger) ? span_text(trigger_duration_ns(trigger)) :
					       (struct short_text){ "-" };
}

static void print_line(struct out *out, const char *indent, const char *text)
{
	out_string(out, indent);
	out_text(out, text, 0);
	out_string(out, "\n");
}

static void print_host(struct out *out, const struct listed *listed)
{
	out_text(out, *listed->host ? listed->host : "[unknown]", HOST_WIDTH);
	out_string(out, "  ");
}

static void incidents_text(struct out *out, const struct listing *listing)
{
	out_printf(out, "%-*s  %-*s%-12s  %8s  FILE\n", TIME_WIDTH, "TIME",
		   listing->has_hosts ? HOST_WIDTH + 2 : 0, listing->has_hosts ? "HOST" : "",
		   "TRIGGER", "TOOK");
	for (const struct listed *at = listing->items; at < listing->items + listing->count; at++) {
		print_time(out, &at->trigger);
		if (listing->has_hosts)
			print_host(out, at);
		out_printf(out, "%-12s  %8s", trigger_title(&at->trigger),
			   took_text(&at->trigger).text);
		print_line(out, "  ", at->path);
		print_line(out, "    ", at->trigger.event);
		if (at->began_in)
			print_line(out, "    it began in ", at->began_in);
		print_line(out,
			   "    verdict: ", *at->trigger.verdict ? at->trigger.verdict : "unknown");
	}
}

static void groups_text(struct out *out, const struct listing *listing)
{
	out_printf(out, "\nBy cause and culprit\n%5s  %8s  %8s  %-11s  %-*s  WORST IN\n", "COUNT",
		   "SUM", "WORST", "CAUSE", CULPRIT_WIDTH, "CULPRIT");
	for (size_t i = 0; i < listing->nr_groups; i++) {
		const struct likeness *group = &listing->groups[i];
		const struct record_trigger *worst = &group->worst->trigger;

		out_printf(out, "%5llu  %8s  %8s  %-11s  ", group->count,
			   group->sum_ns ? span_text(group->sum_ns).text : "-",
			   took_text(worst).text, listed_cause(group->worst));
		out_text(out, *worst->culprit ? worst->culprit : "-", CULPRIT_WIDTH);
		print_line(out, "  ", group->worst->path);
	}
}

static void coincidences_text(struct out *out, const struct listing *listing)
{
	out_string(out, listing->nr_coincidences ? "\nStalled together" :
						   "\nNo two hosts stalled together.\n");
	for (size_t i = 0; i < listing->nr_coincidences; i++) {
		const struct coincidence *run = &listing->coincidences[i];

		out_string(out, "\n");
		for (const struct listed *at = run->first; at < run->end; at++) {
			print_time(out, &at->trigger);
			print_host(out, at);
			out_printf(out, "%8s  %-11s", took_text(&at->trigger).text,
				   listed_cause(at));
			print_line(out, "  ", *at->trigger.culprit ? at->trigger.culprit : "-");
		}
	}
}

void listing_text(struct out *out, const struct listing *listing)
{
	if (!listing->count) {
		out_string(out, "No incidents.\n");
		return;
	}
	incidents_text(out, listing);
	groups_text(out, listing);
	if (listing->has_hosts)
		coincidences_text(out, listing);
}

static void group_json(struct out *out, const struct likeness *group)
{
	const struct record_trigger *worst = &group->worst->trigger;
	struct json json = json_begin_line(out, "group");

	json_string(&json, worst->flags & TRIGGER_HAS_CAUSE ? "cause" : "kind",
		    listed_cause(group->worst));
	json_string(&json, "culprit", *worst->culprit ? worst->culprit : NULL);
	json_u64(&json, "count", group->count);
	json_u64(&json, "sum_ns", group->sum_ns);
	json_string(&json, "worst", group->worst->path);
	json_string(&json, "last", group->last->path);
	json_end_line(&json);
}

static void coincidence_json(struct out *out, const struct coincidence *run)
{
	struct json json = json_begin_line(out, "together");

	json_u64(&json, "wall_ns", run->first->trigger.wall_ns);
	json_open(&json, "incidents", '[');
	for (const struct listed *at = run->first; at < run->end; at++) {
		json_open(&json, NULL, '{');
		json_string(&json, "host", *at->host ? at->host : NULL);
		json_string(&json, "file", at->path);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_end_line(&json);
}

void listing_json(struct out *out, const struct listing *listing)
{
	for (const struct listed *at = listing->items; at < listing->items + listing->count; at++) {
		struct json json = json_begin_line(out, "incident");

		json_string(&json, "file", at->path);
		json_string(&json, "host", *at->host ? at->host : NULL);
		json_string(&json, "began_in", at->began_in);
		trigger_json(&json, &at->trigger);
		json_end_line(&json);
	}
	for (size_t i = 0; i < listing->nr_groups; i++)
		group_json(out, &listing->groups[i]);
	for (size_t i = 0; i < listing->nr_coincidences; i++)
		coincidence_json(out, &listing->coincidences[i]);
}
