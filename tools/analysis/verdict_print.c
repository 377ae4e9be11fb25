// SPDX-License-Identifier: GPL-2.0
/* A verdict as text, JSON and CSV. */
#include "analysis/verdict.h"
#include "base/escape.h"
#include "event/wait_json.h"

#define SETTINGS_SHOWN 2
/* A part is small if it has less than one in this many of its wait's nanoseconds. */
#define SMALL_PART 20
_Static_assert(SMALL_PART > WAIT_PARTS_MAX, "a wait must show a part");

static const struct record_wait *longest_wait(const struct verdict *verdict)
{
	return verdict->longest.count ? (const void *)verdict->longest.items[0]->rec : NULL;
}

const char *verdict_headline(struct event_text *words, const struct verdict *verdict)
{
	const struct record_wait *longest = longest_wait(verdict);

	if (!verdict_blames_storage(verdict))
		event_text_add(words, "Storage is not the problem: ");
	if (!longest) {
		event_text_add(words, "nothing waited for it in ");
		event_text_add(words, span_text(verdict->trace_ns).text);
		return event_text_add(words, ".");
	}
	event_text_add(words, *verdict->subject		      ? verdict->subject :
			      verdict_blames_storage(verdict) ? "Processes" :
								"processes");
	event_text_add(words, verdict->partial ? " waited at least " : " waited ");
	event_text_add(words, span_text(verdict->ns).text);
	event_text_number(words, " on storage, in ", verdict->waits);
	event_text_add(words, verdict->waits == 1 ? " call, during " : " calls, during ");
	event_text_add(words, share_text(verdict->waiting_ns, verdict->trace_ns).text);
	event_text_add(words, " of ");
	event_text_add(words, span_text(verdict->trace_ns).text);
	event_text_add(words, ". The longest took ");
	event_text_wait_time(words, longest);
	return event_text_add(words, ".");
}

const char *verdict_because(struct event_text *words, const struct verdict_row *row)
{
	struct short_text share = share_text(row->culprit_ns, row->ns);

	event_text_reason(words, &row->reason);
	if (!row->culprit_ns || !strcmp(share.text, "100%"))
		return words->text;
	event_text_add(words, " (");
	event_text_add(words, share.text);
	return event_text_add(words, " of this time)");
}

/* Ends the line with @words, and empties them. */
static void end_line(struct out *out, struct event_text *words)
{
	out_text(out, event_text_add(words, ""), 0);
	out_string(out, "\n");
	words->len = 0;
}

static bool is_small(const struct record_wait *wait, const struct wait_part *part)
{
	return part->ns < wait->duration_ns / SMALL_PART;
}

void wait_parts_text(struct out *out, struct context *context, const struct record_wait *wait,
		     const char *indent)
{
	struct event_text words;
	size_t nr_small = 0;
	u64 small_ns = 0;

	words.len = 0;
	for (const struct wait_part *part = wait->parts; part < wait->parts + wait->nr_parts;
	     part++) {
		struct short_text scratch;
		struct reason reason = part_reason(context, part, &scratch);

		if (is_small(wait, part)) {
			nr_small++;
			small_ns += part->ns;
			continue;
		}
		out_printf(out, "%s%8s  %-11s  ", indent, span_text(part->ns).text,
			   cause_name(part->cause));
		event_text_reason(&words, &reason);
		end_line(out, &words);
		if (!reason.chain)
			continue;
		out_printf(out, "%s%23schain: ", indent, "");
		event_text_frames(&words, reason.chain);
		end_line(out, &words);
	}
	if (nr_small)
		out_printf(out, "%s%8s  in %zu small part%s\n", indent, span_text(small_ns).text,
			   nr_small, nr_small == 1 ? "" : "s");
}

static void causes_text(struct out *out, const struct verdict *verdict, struct event_text *words)
{
	out_printf(out, "\n%5s  %8s  %-11s  %s\n", "SHARE", "TIME", "CAUSE", "BECAUSE OF");
	for (const struct verdict_row *row = verdict->rows; row < verdict->rows + verdict->nr_rows;
	     row++) {
		out_printf(out, "%5s  %8s  %-11s  ", share_text(row->ns, verdict->ns).text,
			   span_text(row->ns).text, cause_name(row->reason.cause));
		verdict_because(words, row);
		end_line(out, words);
	}
}

static void ranking_text(struct out *out, const struct verdict *verdict, struct event_text *words)
{
	out_printf(out, "\n%-24s %8s  %7s  %s\n", "WHO WAITED MOST", "TIME", "CALLS", "MAIN CAUSE");
	for (size_t i = 0; i < verdict->nr_waiters; i++) {
		const struct verdict_waiter *waiter = &verdict->waiters[i];

		out_text(out, event_text_task(words, waiter->comm, waiter->pid), 24);
		words->len = 0;
		out_printf(out, " %8s  %7llu  %s %s%s", span_text(waiter->ns).text, waiter->waits,
			   share_text(waiter->cause_ns, waiter->ns).text, cause_name(waiter->cause),
			   waiter->culprit.kind ? " by " : "");
		event_text_culprit(words, &waiter->culprit);
		end_line(out, words);
	}
}

void wait_stacks_text(struct out *out, struct context *context, const struct record_wait *wait)
{
	const u64 stacks[] = { wait->lua_stack, wait->stack };
	struct event_text words;

	words.len = 0;
	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++) {
		const char *lines = context_name(context, stacks[i]);

		if (!lines)
			continue;
		out_string(out, "  called from ");
		event_text_frames(&words, lines);
		end_line(out, &words);
	}
}

static void longest_text(struct out *out, const struct verdict *verdict, struct event_text *words)
{
	struct context *context = &verdict->longest.items[0]->context;
	const struct record_wait *wait = longest_wait(verdict);
	const struct wall_time *wall = &verdict->longest_wall;

	out_string(out, "\nThe longest: ");
	event_text_wait_call(words, context, wait);
	event_text_add(words, " in ");
	event_text_waiter(words, wait);
	if (wall->ns && !(wait->flags & WAIT_OLDER)) {
		event_text_add(words, ", at ");
		event_text_add(words, time_of_day_text(wall->ns, wall->utc_offset).text);
	}
	end_line(out, words);
	wait_parts_text(out, context, wait, "  ");
	wait_stacks_text(out, context, wait);
}

static void settings_text(struct out *out, const struct reason *reason, struct event_text *words)
{
	const char *line = reason->settings;

	out_printf(out, "\nSettings that bear on %s:\n", cause_name(reason->cause));
	for (size_t i = 0; i < SETTINGS_SHOWN && *line; i++) {
		size_t len = strcspn(line, "\n");

		out_string(out, "  ");
		event_text_bytes(words, line, len);
		end_line(out, words);
		line += len + !!line[len];
	}
}

void verdict_text(struct out *out, const struct verdict *verdict, unsigned int sections)
{
	struct event_text words;

	words.len = 0;
	verdict_headline(&words, verdict);
	end_line(out, &words);
	if (!verdict->nr_rows)
		return;
	causes_text(out, verdict, &words);
	if (sections & VERDICT_RANKING)
		ranking_text(out, verdict, &words);
	if (sections & VERDICT_LONGEST && longest_wait(verdict))
		longest_text(out, verdict, &words);
	if (sections & VERDICT_SETTINGS && verdict->rows[0].reason.settings &&
	    verdict_blames_storage(verdict))
		settings_text(out, &verdict->rows[0].reason, &words);
}

static void totals_json(struct out *out, const struct verdict *verdict)
{
	const struct record_wait *longest = longest_wait(verdict);
	struct json json = json_begin_line(out, "waited");

	json_u64(&json, "ns", verdict->ns);
	json_u64(&json, "waits", verdict->waits);
	json_u64(&json, "partial", verdict->partial);
	json_u64(&json, "max_ns", longest ? longest->duration_ns : 0);
	json_u64(&json, "trace_ns", verdict->trace_ns);
	json_share(&json, "trace_share", verdict->waiting_ns, verdict->trace_ns);
	json_bool(&json, "storage_is_the_problem", verdict_blames_storage(verdict));
	json_end_line(&json);
}

static void row_json(struct out *out, const struct verdict *verdict, const struct verdict_row *row)
{
	struct json json = json_begin_line(out, "verdict");
	struct event_text words;

	words.len = 0;
	json_string(&json, "cause", cause_name(row->reason.cause));
	json_u64(&json, "ns", row->ns);
	json_share(&json, "share", row->ns, verdict->ns);
	json_u64(&json, "waits", row->waits);
	reason_json(&json, &row->reason);
	json_u64(&json, "culprit_ns", row->culprit_ns);
	json_string(&json, "because", verdict_because(&words, row));
	json_end_line(&json);
}

static void waiter_json(struct out *out, const struct verdict_waiter *waiter)
{
	struct json json = json_begin_line(out, "waiter");

	json_u64(&json, "pid", waiter->pid);
	json_string(&json, "comm", waiter->comm);
	json_u64(&json, "ns", waiter->ns);
	json_u64(&json, "waits", waiter->waits);
	json_string(&json, "cause", cause_name(waiter->cause));
	json_u64(&json, "cause_ns", waiter->cause_ns);
	culprit_json(&json, &waiter->culprit);
	json_end_line(&json);
}

void verdict_json(struct out *out, const struct verdict *verdict, unsigned int sections)
{
	totals_json(out, verdict);
	for (size_t i = 0; i < verdict->nr_rows; i++)
		row_json(out, verdict, &verdict->rows[i]);
	for (size_t i = 0; sections & VERDICT_RANKING && i < verdict->nr_waiters; i++)
		waiter_json(out, &verdict->waiters[i]);
}

static void next_cell(struct out *out, const char *text)
{
	size_t len = text ? strlen(text) : 0;

	out_string(out, ",");
	if (len)
		out_end(out,
			escape_csv(out_begin(out, len * ESCAPE_GROWTH + ESCAPE_EXTRA), text, len));
}

void verdict_csv(struct out *out, const struct verdict *verdict)
{
	struct event_text words;

	out_string(out, "cause,ns,share,waits,culprit_ns,culprit_pid,culprit_comm,culprit_cgroup,");
	out_string(out, "culprit_container,culprit_file,root,disk,because\n");
	for (const struct verdict_row *row = verdict->rows; row < verdict->rows + verdict->nr_rows;
	     row++) {
		const struct culprit *culprit = &row->reason.culprit;

		out_printf(out, "%s,%llu,%s,%llu,%llu,", cause_name(row->reason.cause), row->ns,
			   fraction_text(row->ns, verdict->ns).text, row->waits, row->culprit_ns);
		if (culprit->pid)
			out_printf(out, "%u", culprit->pid);
		next_cell(out, culprit->comm);
		next_cell(out, culprit->cgroup);
		next_cell(out, culprit->container);
		next_cell(out, culprit->file);
		next_cell(out, cause_name(row->reason.root));
		next_cell(out, row->reason.disk);
		words.len = 0;
		next_cell(out, verdict_because(&words, row));
		out_string(out, "\n");
	}
}
