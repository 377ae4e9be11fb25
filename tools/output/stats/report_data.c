// SPDX-License-Identifier: GPL-2.0
/* The report for programs: JSON, and one table as CSV. */
#include <stdio.h>

#include "base/error.h"
#include "event/kinds.h"
#include "event/script.h"
#include "event/trigger.h"
#include "output/stats/report.h"
#include "output/summary.h"

static void put_header_member(void *json, const struct report_line *line)
{
	if (line->key && line->words)
		json_strings(json, line->key, line->words);
}

static void put_summary_member(void *json, const struct report_line *line)
{
	if (line->key && !line->words)
		json_u64(json, line->key, line->count);
}

static void put_table(void *data, struct stats_table *table)
{
	stats_table_json(table);
}

static void put_wall_member(struct json *json, struct wall_time wall)
{
	char text[NUMBER_SIZE];

	if (wall.ns)
		json_bytes(json, "wall", text, put_wall(text, wall.ns, wall.utc_offset) - text);
}

/* With the members that a replay gives it. */
static void put_record(const struct report *report, const char *type, struct context *context,
		       const struct iotrace_rec *rec)
{
	struct json json = json_begin_line(report->out, type);

	kind_info(rec)->json(&json, NULL, context, rec);
	put_wall_member(&json, report_wall(report, rec->time_ns));
	json_end_line(&json);
}

static void put_trigger(const struct report *report)
{
	const struct record_trigger *trigger = context_trigger(&report->stream->context);
	struct json json;

	if (!trigger)
		return;
	json = json_begin_line(report->out, "trigger");
	trigger_json(&json, trigger);
	put_wall_member(&json, (struct wall_time){ trigger->wall_ns, trigger->utc_offset });
	if (report_end_text(report))
		json_string(&json, "ended_by", end_reason_name(report->stream->totals.reason));
	json_end_line(&json);
}

static void put_list(void *data, const struct report_list *list, const struct samples *samples)
{
	const struct report *report = data;

	for (size_t i = 0; i < samples->count; i++)
		put_record(report, list->name, &samples->items[i]->context, samples->items[i]->rec);
}

static void put_notes(void *data, const struct excerpt *notes)
{
	const struct report *report = data;

	for (size_t i = 0; i < notes->count; i++)
		put_record(report, "note", &report->stream->context, notes->items[i]->rec);
}

static void put_habit(struct out *out, const struct habit *habit, u64 all_ns)
{
	struct json json = json_begin_line(out, "habit");

	json_string(&json, "habit", habit_name(habit));
	json_string_or_null(&json, "file", habit->texts[HABIT_FILE]);
	json_bool(&json, "other_files", habit->has_other_files);
	json_u64(&json, "count", habit->count);
	json_u64(&json, "bytes", habit->bytes);
	json_u64(&json, "duration_ns", habit->heavy.weight);
	json_share(&json, "share", habit->heavy.weight, all_ns);
	if (habit->pid)
		json_u64(&json, "pid", habit->pid);
	if (habit->tid)
		json_u64(&json, "tid", habit->tid);
	json_string(&json, "comm", habit->comm);
	json_string(&json, "function", habit->texts[HABIT_FUNCTION]);
	if (habit->texts[HABIT_STACK])
		lines_json(&json, "stack", habit->texts[HABIT_STACK]);
	if (habit->texts[HABIT_LUA_STACK])
		lines_json(&json, fields[script_field(habit->texts[HABIT_LUA_STACK])].key,
			   habit->texts[HABIT_LUA_STACK]);
	json_end_line(&json);
}

static void put_habits(void *data, const struct habits *habits, size_t count)
{
	const struct report *report = data;

	for (size_t i = 0; i < count; i++)
		put_habit(report->out, habits->found[i], habits->ns);
}

static void put_left_out(struct json *json, const char *name, size_t count, u64 seen)
{
	char key[NUMBER_SIZE];

	snprintf(key, sizeof(key), "%s_left_out", name);
	if (seen > count)
		json_u64(json, key, seen - count);
}

void report_json(const struct report *report)
{
	static const struct report_renderer renderer = { put_table, put_list, put_notes, NULL,
							 put_habits };
	const struct report_model *model = report->model;
	struct json json = json_begin_line(report->out, "header");

	header_json(&json, &report->stream->context);
	report_lines(report, put_header_member, &json);
	json_end_line(&json);

	put_trigger(report);
	if (model->has_waits)
		verdict_json(report->out, &model->verdict, report_verdict_sections(report));
	report_sections(report, &renderer, (void *)report);

	json = json_begin_line(report->out, "summary");
	summary_json(&json, &report->stream->totals);
	if (model->longest.ns > report->stream->totals.latency.max)
		json_u64(&json, "slowest_ns", model->longest.ns);
	if (model->notes.seen)
		json_u64(&json, "notes", model->notes.seen);
	put_left_out(&json, "notes", model->notes.count, model->notes.seen);
	for (enum report_list_id id = 0; id < LIST_COUNT && report->overview; id++)
		if (!report_lists[id].ranked)
			put_left_out(&json, report_lists[id].name, model->lists[id].count,
				     model->lists[id].seen);
	report_lines(report, put_summary_member, &json);
	json_end_line(&json);
}

void report_csv(const struct report *report, enum by by)
{
	const struct strings *filters = &report->stream->context.facts[FACT_FILTER];
	const struct report_model *model = report->model;
	struct stats_table table = report_stats_table(report, by);

	stats_table_csv_titles(&table);
	stats_table_csv(&table);
	out_flush(report->out);
	if (filters->count)
		say("the figures are only of what the recording's filters kept: %s",
		    strings_summary(filters));
	calltree_say_lost(&model->tree);
	if (model->notes.seen)
		say("a CSV table has no place for the %llu notes; --format text and json show them",
		    model->notes.seen);
}
