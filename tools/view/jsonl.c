// SPDX-License-Identifier: GPL-2.0
/* Rows for programs: a JSON object a line. */
#include "view/rows.h"
#include "view/summary.h"

static void jsonl_value(struct json *json, const char *key, struct value value)
{
	const char *name;

	switch (value.kind) {
	case VALUE_NUMBER:
	case VALUE_SPAN:
	case VALUE_MOMENT:
		json_u64(json, key, value.number);
		break;
	case VALUE_TEXT:
		json_string(json, key, value.text);
		break;
	case VALUE_OP:
		json_string(json, key, op_name(value.number));
		break;
	case VALUE_FLAGS:
		json_open(json, key, '[');
		while ((name = flags_next(&value.number)))
			json_string(json, NULL, name);
		json_close(json, ']');
		break;
	default:
		break;
	}
}

void jsonl_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
	const struct columns *columns = &((struct rows *)view)->columns;
	const struct record_lost *lost = (const void *)rec;
	struct short_text scratch;
	struct json json;

	switch (rec->type) {
	case IOTRACE_REC_IO:
		json = json_begin_line(view->out, "io");
		for (size_t i = 0; i < columns->count; i++)
			jsonl_value(&json, fields[columns->ids[i]].key,
				    field_value(columns->ids[i], &stream->context,
						(const void *)rec, &scratch));
		break;
	case RECORD_LOST:
		json = json_begin_line(view->out, "lost");
		json_u64(&json, "time_ns", rec->time_ns);
		if (rec->cpu != RECORD_NO_CPU)
			json_u64(&json, "cpu", rec->cpu);
		json_u64(&json, "count", lost->count);
		json_string(&json, "cause", loss_name(lost->cause));
		break;
	case RECORD_BEGIN:
		json = json_begin_line(view->out, "header");
		header_json(&json, &stream->context);
		break;
	default:
		return;
	}
	json_end_line(&json);
}

void jsonl_end(struct view *view, struct stream *stream)
{
	struct json json = json_begin_line(view->out, "summary");

	summary_json(&json, &stream->totals);
	json_end_line(&json);
}
