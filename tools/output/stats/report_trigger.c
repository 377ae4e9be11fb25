// SPDX-License-Identifier: GPL-2.0
/* What a report opens with, if its recording has a trigger. */
#include <stdio.h>

#include "event/trigger.h"
#include "output/stats/report.h"

#define TEXT_SIZE (4 * NUMBER_SIZE)

/* The trigger may have begun before the trace, if older events were dropped or never seen. */
static void describe_start(char text[TEXT_SIZE], const struct report *report,
			   const struct record_trigger *trigger)
{
	u64 begin_ns = report->stream->context.begin.rec.time_ns;
	bool is_early = trigger->start_ns < begin_ns;
	u64 apart_ns = is_early ? begin_ns - trigger->start_ns : trigger->start_ns - begin_ns;
	char *to = text;

	if (trigger->wall_ns)
		to = stpcpy(put_wall(to, trigger->wall_ns, trigger->utc_offset), ", ");
	snprintf(to, TEXT_SIZE - (to - text), "%.3f s %s the trace%s",
		 (double)apart_ns / NSEC_PER_SEC, is_early ? "before" : "into",
		 report_model_covers(report->model, trigger) ? "" : ", and outside this report");
}

static void put_text(report_line_fn *put, void *data, const char *title, const char *text)
{
	const struct strings words = { (char **)&text, 1 };

	if (text && *text)
		put(data,
		    &(struct report_line){ title, LINE_IN_TEXT | LINE_IN_FACTS, .words = &words });
}

void report_trigger_lines(const struct report *report, report_line_fn *put, void *data)
{
	const struct record_trigger *trigger = context_trigger(&report->stream->context);
	struct event_text words;
	char text[TEXT_SIZE];

	if (!trigger)
		return;
	words.len = 0;
	event_text_add(&words, trigger_title(trigger));
	if (trigger->count > 1)
		event_text_number(&words, ", the worst of ", trigger->count);
	event_text_add(&words, *trigger->event ? ": " : "");
	put_text(put, data, "Trigger", event_text_add(&words, trigger->event));

	describe_start(text, report, trigger);
	put_text(put, data, "When", text);
	snprintf(text, sizeof(text), "%s%s", trigger->flags & TRIGGER_STUCK ? "at least " : "",
		 span_text(trigger_duration_ns(trigger)).text);
	put_text(put, data, "Lasted", trigger_duration_ns(trigger) ? text : NULL);
	put_text(put, data, "Verdict", trigger->verdict);
	put_text(put, data, "Ended", report_end_text(report));
}
