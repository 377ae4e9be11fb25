// SPDX-License-Identifier: GPL-2.0
#include "output/why.h"

#include "base/error.h"
#include "output/rows.h"
#include "output/summary.h"
#include "recording/reading.h"

static int why_begin(struct view *view, struct stream *stream)
{
	if (begin_lacks(&stream->context.begin, BEGIN_WAITS))
		return reading_refuse_no_waits(((struct why *)view)->source);
	return 0;
}

static void print_stall(struct why *why, struct context *context, const struct record_wait *stall)
{
	struct wall_time wall = context_wall(context, stall->rec.time_ns);
	struct out *out = why->view.out;
	struct event_text words;

	words.len = 0;
	out_string(out, why->color ? RED "Still waiting" : "Still waiting");
	if (wall.ns)
		out_printf(out, " at %s", time_of_day_text(wall.ns, wall.utc_offset).text);
	out_string(out, ": ");
	out_text(out, event_text_stall(&words, context, stall), 0);
	out_string(out, why->color ? PLAIN "\n" : "\n");
	wait_parts_text(out, context, stall, "  ");
	wait_stacks_text(out, context, stall);
	out_string(out, "\n");
}

/* CSV has no place for it. */
static void say_stall(struct context *context, const struct record_wait *stall)
{
	struct event_text words;

	words.len = 0;
	say("%s; the main cause is %s", event_text_stall(&words, context, stall),
	    cause_name(wait_main_part(stall)->cause));
}

static void why_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
	struct why *why = (struct why *)view;

	if (wait_of(rec))
		view->error = verdict_put(&why->verdict, stream, wait_of(rec));
	if (why->format == FORMAT_JSON) {
		if (wait_of(rec) || rec->type == RECORD_BEGIN || rec->type == RECORD_LOST)
			jsonl_line(view->out, NULL, &stream->context, rec);
	} else if (rec->type == RECORD_STALL && why->format == FORMAT_TEXT) {
		print_stall(why, &stream->context, wait_of(rec));
	} else if (rec->type == RECORD_STALL) {
		say_stall(&stream->context, wait_of(rec));
	}
}

/* Whether the user has chosen whose waits to see, now or when the recording was made. */
static bool has_chosen_tasks(const struct stream *stream)
{
	static const char *const flags[] = { "--pid ", "--tid ", "--comm ", "--cgroup ",
					     "--container " };
	const struct strings *facts = stream->context.facts, *filters = &facts[FACT_FILTER];

	for (size_t i = 0; i < filters->count; i++)
		for (size_t at = 0; at < ARRAY_SIZE(flags); at++)
			if (!strncmp(filters->items[i], flags[at], strlen(flags[at])))
				return true;
	return facts[FACT_ARGUMENT].count ||
	       (stream->filter && (stream->filter->has_owners || stream->filter->pid_set));
}

static void print_doubts(const struct why *why, const struct totals *totals)
{
	struct out *out = why->view.out;

	if (has_loss(totals->lost, &totals->lacks))
		out_printf(out, "\n%sThis verdict may be incomplete: %s.%s\n",
			   why->color ? RED : "", summary_lost(totals->lost, &totals->lacks),
			   why->color ? PLAIN : "");
	if (!totals->ended)
		out_string(out, "\nThe recording was cut short, so its last waits are missing.\n");
}

static void why_end(struct view *view, struct stream *stream)
{
	struct why *why = (struct why *)view;

	view->error = view->error ?: verdict_finish(&why->verdict, stream);
	switch (why->format) {
	case FORMAT_TEXT:
		verdict_text(view->out, &why->verdict,
			     (has_chosen_tasks(stream) ? 0 : VERDICT_RANKING) | VERDICT_LONGEST |
				     VERDICT_SETTINGS);
		print_doubts(why, &stream->totals);
		break;
	case FORMAT_JSON:
		verdict_json(view->out, &why->verdict, VERDICT_RANKING);
		jsonl_end(view, stream);
		break;
	case FORMAT_CSV:
		verdict_csv(view->out, &why->verdict);
		break;
	}
}

void why_init(struct why *why, enum format format, bool color, struct out *out, const char *source)
{
	*why = (struct why){
		.view = { .begin = why_begin,
			  .put = why_put,
			  .end = why_end,
			  .out = out,
			  .prints_rows = format == FORMAT_JSON,
			  .is_about_waits = true },
		.format = format,
		.color = color,
		.source = source,
	};
}

void why_deinit(struct why *why)
{
	verdict_deinit(&why->verdict);
}
