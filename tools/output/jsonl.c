// SPDX-License-Identifier: GPL-2.0
/* Rows for programs: a JSON object a line. */
#include "output/rows.h"
#include "output/summary.h"

void jsonl_line(struct out *out, const struct columns *columns, struct context *context,
		const struct iotrace_rec *rec)
{
	const struct kind_info *kind = kind_info(rec);
	struct json json;

	if (rec->type == RECORD_BEGIN) {
		json = json_begin_line(out, "header");
		header_json(&json, context);
		json_end_line(&json);
	} else if (kind->label) {
		json = json_begin_line(out, kind->label);
		kind->json(&json, columns, context, rec);
		json_end_line(&json);
	}
}

void jsonl_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
	jsonl_line(view->out, &((struct rows *)view)->columns, &stream->context, rec);
}

void jsonl_end(struct view *view, struct stream *stream)
{
	struct json json = json_begin_line(view->out, "summary");

	summary_json(&json, &stream->totals);
	json_end_line(&json);
}
