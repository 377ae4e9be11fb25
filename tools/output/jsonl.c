// SPDX-License-Identifier: GPL-2.0
/* Rows for programs: a JSON object a line. */
#include <stdio.h>

#include "output/rows.h"
#include "output/summary.h"

static void jsonl_value(struct json *json, const char *key, struct value value,
			const struct iotrace_rec *rec)
{
	const struct iotrace_detail *detail;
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
	case VALUE_TRUE:
		json_bool(json, key, true);
		break;
	case VALUE_LINES:
		lines_json(json, key, value.text);
		break;
	case VALUE_SUBMITTER:
		detail = io_detail((const void *)rec);
		json_open(json, key, '{');
		json_u64(json, "pid", detail->submitter_pid);
		json_u64(json, "tid", detail->submitter_tid);
		json_string(json, "comm", detail->submitter_comm);
		json_close(json, '}');
		break;
	default:
		break;
	}
}

static void jsonl_field(struct json *json, enum field_id id, struct context *context,
			const struct iotrace_rec *rec)
{
	struct short_text scratch;

	jsonl_value(json, fields[id].key, field_value(id, context, rec, &scratch), rec);
}

#define jsonl_fields(json, context, rec, ...)                      \
	do {                                                       \
		static const u8 ids_[] = { __VA_ARGS__ };          \
		for (size_t i_ = 0; i_ < sizeof(ids_); i_++)       \
			jsonl_field(json, ids_[i_], context, rec); \
	} while (0)

void io_json(struct json *json, const struct columns *columns, struct context *context,
	     const struct iotrace_rec_io *io)
{
	bool ended = io->rec.type == IOTRACE_REC_IO;
	static struct columns usual;

	if (!columns && !usual.count)
		columns_init(&usual, JSON_COLUMNS, &(struct strings){ 0 });
	columns = columns ?: &usual;
	if (!ended) {
		json_u64(json, "time_ns", io->rec.time_ns);
		json_u64(json, "age_ns", io->rec.time_ns - io->start_ns);
	}
	for (size_t i = 0; i < columns->count; i++) {
		enum field_id id = columns->ids[i];

		if (id != FIELD_TYPE &&
		    (ended || (id != FIELD_TIME && id != FIELD_DEV && id != FIELD_LAT)))
			jsonl_field(json, id, context, &io->rec);
	}
}

static void usdt_json(struct json *json, struct context *context, const struct record_hit *hit)
{
	char address[24];

	json_u64(json, "time_ns", hit->rec.time_ns);
	jsonl_fields(json, context, &hit->rec, FIELD_CPU, FIELD_PID, FIELD_TID, FIELD_COMM);
	json_string(json, "provider", context_name(context, hit->scope));
	json_string(json, "name", context_name(context, hit->name));
	snprintf(address, sizeof(address), "0x%llx", hit->address);
	json_string(json, "address", address);
	args_json(json, "args", hit, ROLE_ARGUMENT);
}

static void call_json(struct json *json, struct context *context, const struct record_hit *hit)
{
	struct args args = args_of(hit);
	bool has_args = false, has_result = false;
	struct arg arg;

	jsonl_fields(json, context, &hit->rec, FIELD_START, FIELD_TIME, FIELD_DURATION, FIELD_PID,
		     FIELD_TID, FIELD_COMM);
	json_string(json, "name", context_name(context, hit->name));
	jsonl_fields(json, context, &hit->rec, FIELD_MODULE, FIELD_DEPTH, FIELD_END);
	while (args_next(&args, &arg)) {
		has_args |= arg.role == ROLE_ARGUMENT;
		has_result |= arg.role == ROLE_RESULT;
		if (arg.role == ROLE_CALLER || arg.role == ROLE_RETURN_AT)
			json_string(json, arg.role == ROLE_CALLER ? "caller" : "return_at",
				    arg.text);
	}
	if (has_args)
		args_json(json, "args", hit, ROLE_ARGUMENT);
	if (has_result)
		args_json(json, "retval", hit, ROLE_RESULT);
}

static void older_json(struct json *json, struct context *context, const struct record_older *older)
{
	u64 now_ns = older->rec.time_ns;

	json_u64(json, "time_ns", now_ns);
	json_u64(json, "age_ns", now_ns - min_u64(now_ns, context->begin.rec.time_ns));
	jsonl_fields(json, context, &older->rec, FIELD_DISK, FIELD_MAJOR, FIELD_MINOR, FIELD_ALIAS,
		     FIELD_STACKED);
	json_u64(json, "count", older->count);
	json_bool(json, "before_trace", true);
}

void jsonl_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
	const struct record_lost *lost = (const void *)rec;
	struct context *context = &stream->context;
	struct json json;

	switch (rec->type) {
	case IOTRACE_REC_IO:
		json = json_begin_line(view->out, "io");
		io_json(&json, &((struct rows *)view)->columns, context, (const void *)rec);
		break;
	case IOTRACE_REC_WAITING:
		json = json_begin_line(view->out, "stuck");
		io_json(&json, NULL, context, (const void *)rec);
		break;
	case RECORD_OLDER:
		json = json_begin_line(view->out, "stuck");
		older_json(&json, context, (const void *)rec);
		break;
	case RECORD_USDT:
		json = json_begin_line(view->out, "usdt");
		usdt_json(&json, context, (const void *)rec);
		break;
	case RECORD_CALL:
		json = json_begin_line(view->out, "call");
		call_json(&json, context, (const void *)rec);
		break;
	case IOTRACE_REC_NOTE:
		json = json_begin_line(view->out, "note");
		json_u64(&json, "time_ns", rec->time_ns);
		jsonl_fields(&json, context, rec, FIELD_TEXT, FIELD_TID);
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
		header_json(&json, context);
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
