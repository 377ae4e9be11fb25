// SPDX-License-Identifier: GPL-2.0
#include "event/file_op_values.h"

#include "event/event_json.h"

static const char *path_of(struct context *context, u64 file)
{
	return context_content(context, IOTRACE_CONTENT_FILE, file, NULL);
}

static bool has_offset(const struct record_file_op *op)
{
	return file_op_moves_data(op->op) || op->op == IOTRACE_FILE_TRUNCATE;
}

static struct value number_if(bool applies, enum value_kind kind, u64 number, bool unknown)
{
	return applies ? number_value(kind, number, unknown) : absent_value();
}

struct value file_op_field(unsigned int id, struct context *context, const struct iotrace_rec *rec,
			   struct short_text *scratch)
{
	const struct record_file_op *op = (const void *)rec;
	bool no_holds = op->flags & FILE_OP_NO_HOLDS;

	switch (id) {
	case FIELD_TIME:
		return number_value(VALUE_MOMENT, rec->time_ns, !file_op_has_ended(op));
	case FIELD_OP:
		return text_value(file_op_name(op->op));
	case FIELD_FILE:
		return text_value(path_of(context, op->file));
	case FIELD_OFFSET:
		return number_if(has_offset(op), VALUE_NUMBER, op->offset,
				 op->flags & IOTRACE_FILE_OP_NO_OFFSET);
	case FIELD_BYTES:
		return number_if(file_op_moves_data(op->op), VALUE_NUMBER, op->bytes,
				 !file_op_has_ended(op));
	case FIELD_ERROR:
		return error_value(op->error, scratch);
	case FIELD_PROCESS:
		return text_value(*op->process ? op->process : NULL);
	case FIELD_FUNCTION:
		return optional_value(VALUE_TEXT, context_name(context, op->function));
	case FIELD_CONTAINER_FILE:
		return optional_value(VALUE_TEXT,
				      context_name(context, file_op_container_file(op)));
	case FIELD_SYSCALL:
		return optional_value(VALUE_TEXT, context_name(context, op->syscall));
	case FIELD_FILE_OP:
		return number_value(VALUE_NUMBER, op->id, false);
	case FIELD_WAY:
		return text_value(file_way_name(op->way));
	case FIELD_CACHED:
		return number_if(op->op == IOTRACE_FILE_READ, VALUE_NUMBER, op->cached,
				 !file_op_knows_cached(op));
	case FIELD_DIRECT:
		return flag_value(op->flags & IOTRACE_FILE_OP_DIRECT);
	case FIELD_TARGET:
		return op->op == IOTRACE_FILE_RENAME ? text_value(path_of(context, op->target)) :
						       absent_value();
	case FIELD_IOS:
		return number_value(VALUE_NUMBER, op->ios, no_holds);
	case FIELD_IO_BYTES:
		return number_value(VALUE_NUMBER, op->io_bytes, no_holds);
	case FIELD_WAIT:
		return number_if(!(op->hit.flags & HIT_KEYED), VALUE_SPAN, op->wait_ns,
				 no_holds || !(context->begin.flags & BEGIN_WAITS));
	default:
		return hit_field(id, context, rec, scratch);
	}
}

void file_op_json(struct json *json, const struct columns *columns, struct context *context,
		  const struct iotrace_rec *rec)
{
	static const u8 always[] = {
		FIELD_OP,	FIELD_FILE,   FIELD_OFFSET,   FIELD_BYTES,   FIELD_ERROR,
		FIELD_START,	FIELD_TIME,   FIELD_PID,      FIELD_TID,     FIELD_COMM,
		FIELD_DURATION, FIELD_CGROUP, FIELD_WAY,      FIELD_SYSCALL, FIELD_CACHED,
		FIELD_TARGET,	FIELD_IOS,    FIELD_IO_BYTES, FIELD_WAIT,
	};
	const struct record_file_op *op = (const void *)rec;

	for (size_t i = 0; i < ARRAY_SIZE(always); i++)
		field_json_or_null(json, always[i], context, rec);
	json_u64(json, "id", op->id);
	json_bool(json, "direct", op->flags & IOTRACE_FILE_OP_DIRECT);
	json_bool(json, "ended", file_op_has_ended(op));
	fields_json(json, context, rec, FIELD_PROCESS, FIELD_CONTAINER, FIELD_CONTAINER_ID,
		    FIELD_CONTAINER_FILE, FIELD_POD, FIELD_POD_NAMESPACE, FIELD_FUNCTION,
		    FIELD_STACK, FIELD_LUA_STACK, FIELD_PYTHON_STACK);
}

bool hit_value(struct context *context, const struct record_hit *hit, struct arg_place place,
	       struct arg *arg)
{
	const struct record_file_op *op = hit_file_op(hit);

	if (!op)
		return args_at(hit, place, arg);
	if (place.role == ROLE_RESULT) {
		*arg = (struct arg){ place.role, ARG_INT,
				     .number = op->error ? -(u64)op->error : op->bytes };
		return place.number == 1 && file_op_has_ended(op);
	}
	if (place.number == 2 && op->op != IOTRACE_FILE_RENAME) {
		*arg = (struct arg){ place.role, ARG_UINT, .number = op->offset };
		return has_offset(op) && !(op->flags & IOTRACE_FILE_OP_NO_OFFSET);
	}
	*arg = (struct arg){ place.role, ARG_STRING,
			     .text = path_of(context, place.number == 1 ? op->file : op->target) };
	return place.number <= 2 && arg->text;
}

static void add_path(struct event_text *words, const char *path)
{
	event_text_add(words, path ? "\"" : "?");
	event_text_add(words, path ?: "");
	event_text_add(words, path ? "\"" : "");
}

const char *event_text_file_op(struct event_text *words, struct context *context,
			       const struct record_file_op *op)
{
	event_text_add(words, file_op_call_name(op->op));
	event_text_add(words, "(");
	/* sync() and msync() name no file. */
	if (op->file || op->op != IOTRACE_FILE_SYNC)
		add_path(words, path_of(context, op->file));
	if (op->op == IOTRACE_FILE_RENAME) {
		event_text_add(words, ", ");
		add_path(words, path_of(context, op->target));
	} else if (has_offset(op) && (op->flags & IOTRACE_FILE_OP_NO_OFFSET)) {
		event_text_add(words, ", ?");
	} else if (has_offset(op)) {
		event_text_number(words, ", ", op->offset);
	}
	return event_text_add(words, ")");
}

const char *event_text_file_op_result(struct event_text *words, const struct record_file_op *op)
{
	struct short_text scratch;

	if (op->error) {
		event_text_add(words, " = ");
		return event_text_add(words, error_value(op->error, &scratch).text);
	}
	if (file_op_moves_data(op->op) && file_op_has_ended(op))
		return event_text_number(words, " = ", op->bytes);
	return event_text_add(words, "");
}

static void add_remark(struct event_text *words, const char **before, const char *text)
{
	event_text_add(words, *before);
	event_text_add(words, text);
	*before = ", ";
}

const char *event_text_file_op_remarks(struct event_text *words, const char *before,
				       const struct record_file_op *op)
{
	if (op->way != IOTRACE_WAY_CALL)
		add_remark(words, &before, file_way_name(op->way));
	if (op->flags & IOTRACE_FILE_OP_DIRECT) {
		add_remark(words, &before, "direct");
	} else if (file_op_knows_cached(op) && op->bytes) {
		add_remark(words, &before, op->cached == op->bytes ? "all" : "");
		if (op->cached != op->bytes)
			event_text_number(words, "", op->cached);
		event_text_add(words, " cached");
	}
	if (!file_op_has_ended(op))
		add_remark(words, &before, "not ended");
	return event_text_add(words, "");
}
