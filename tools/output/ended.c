// SPDX-License-Identifier: GPL-2.0
#include "output/ended.h"
#include "event/trigger.h"

/* Text shows only the latest. */
#define ENDED_LINES 5

static void ended_json(struct out *out, u32 id, const struct trace_outcome *outcome)
{
	struct json json = json_begin_line(out, "ended");

	json_u64(&json, "id", id);
	json_u64(&json, "pid", outcome->pid);
	json_string(&json, "output", *outcome->label ? outcome->label : NULL);
	json_u64(&json, "start_ns", outcome->start_ns);
	json_u64(&json, outcome->reason ? "end_ns" : "last_seen_ns", outcome->end_ns);
	json_string(&json, "ended_by",
		    outcome->reason ? end_reason_name(outcome->reason) ?: "other" : "death");
	json_end_line(&json);
}

static void ended_text(struct out *out, u32 id, const struct trace_outcome *outcome)
{
	u64 now_ns = clock_ns(CLOCK_MONOTONIC), ago_ns = now_ns - min_u64(now_ns, outcome->end_ns);

	if (outcome->reason)
		out_printf(out, "ended: trace %u, %s ago, after %s, %s", id, span_text(ago_ns).text,
			   span_text(outcome->end_ns - outcome->start_ns).text,
			   end_reason_text(outcome->reason) ?: "for a reason that is new");
	else
		out_printf(out, "ended: trace %u, when PID %u was killed or failed, in the last %s",
			   id, outcome->pid, span_text(ago_ns).text);
	if (*outcome->label) {
		out_string(out, "; it wrote ");
		out_text(out, outcome->label, 0);
	}
	out_string(out, "\n");
}

static bool is_among(u32 id, const struct trace_info *traces, size_t count)
{
	while (count && traces[count - 1].id != id)
		count--;
	return count;
}

void ended_print(struct module *module, const struct trace_info *running, size_t count,
		 struct out *out, enum format format)
{
	size_t lines = 0;

	for (size_t i = module->nr_outcomes; i-- && lines < ENDED_LINES;) {
		struct trace_outcome outcome = { 0 };
		u32 id = module->outcomes[i];

		if (!is_among(id, running, count))
			module_get_outcome(module, id, &outcome);
		/* Another program may have left bytes of its own there. */
		outcome.label[sizeof(outcome.label) - 1] = '\0';
		if (!outcome.start_ns || outcome.end_ns < outcome.start_ns)
			continue;
		(format == FORMAT_TEXT ? ended_text : ended_json)(out, id, &outcome);
		lines += format == FORMAT_TEXT;
	}
}
