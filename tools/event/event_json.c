// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/hot.h"
#include "event/coroutine.h"
#include "event/asides.h"
#include "event/event_json.h"

static void share_json(struct json *json, struct context *context,
		       const struct iotrace_share *share)
{
	bool no_owner = share->flags & IOTRACE_IO_NO_OWNER;

	json_open(json, NULL, '{');
	if (!no_owner) {
		json_u64(json, "pid", share->pid);
		json_u64(json, "tid", share->tid);
		json_string(json, "comm", share->comm);
		json_string(json, "process", *share->process ? share->process : NULL);
	}
	json_string(json, "cgroup", context_cgroup(context, share->cgroup));
	json_string(json, "file", context_content(context, share->content, share->file, NULL));
	json_u64(json, "bytes", share->bytes);
	json_string(json, "via", share->via ? via_name(share->via) : NULL);
	json_string(json, "owner_unknown", no_owner ? unknown_name(share->unknown) : NULL);
	json_close(json, '}');
}

static void shares_json(struct json *json, const char *key, struct context *context,
			const struct iotrace_rec_io_origin *io)
{
	json_open(json, key, '[');
	for (size_t i = 0; i < io->origin.nr_shares; i++)
		share_json(json, context, &io->shares[i]);
	json_close(json, ']');
}

static void value_json(struct json *json, const char *key, struct value value,
		       struct context *context, const struct iotrace_rec *rec)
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
	case VALUE_SHARES:
		shares_json(json, key, context, (const void *)rec);
		break;
	default:
		break;
	}
}

void field_json(struct json *json, enum field_id id, struct context *context,
		const struct iotrace_rec *rec)
{
	struct short_text scratch;

	value_json(json, fields[id].key, field_value(id, context, rec, &scratch), context, rec);
}

void field_json_or_null(struct json *json, enum field_id id, struct context *context,
			const struct iotrace_rec *rec)
{
	struct short_text scratch;
	struct value value = field_value(id, context, rec, &scratch);

	if (value.kind == VALUE_ABSENT || value.kind == VALUE_UNKNOWN)
		json_literal(json, fields[id].key, "null");
	else
		value_json(json, fields[id].key, value, context, rec);
}

/* Of one that is older than the trace, the age is the least that it can be. */
static void waiting_json(struct json *json, struct context *context,
			 const struct iotrace_rec_io *io)
{
	bool older = io->flags & IOTRACE_IO_NO_START;
	u64 since_ns = older ? context->begin.rec.time_ns : io_submit_ns(io);

	json_u64(json, "time_ns", io->rec.time_ns);
	if (!older || context->begun)
		json_u64(json, "age_ns", io->rec.time_ns - min_u64(io->rec.time_ns, since_ns));
	if (older)
		json_bool(json, "before_trace", true);
	if (io_is_held(io))
		json_bool(json, "still_held", true);
}

void io_json(struct json *json, const struct columns *columns, struct context *context,
	     const struct iotrace_rec *rec)
{
	const struct iotrace_rec_io *io = (const void *)rec;
	bool ended = io->rec.type == IOTRACE_REC_IO;
	bool plain = !io_may_have_asides(context, io);
	static struct columns usual;

	if (!usual.count)
		columns_init(&usual, JSON_COLUMNS, &(struct strings){ 0 });
	if (!columns || !ended)
		columns = &usual;
	if (!ended)
		waiting_json(json, context, io);
	for (size_t i = 0; i < columns->count; i++) {
		enum field_id id = columns->ids[i];

		if (plain && field_is_aside(id))
			continue;
		if (id != FIELD_TYPE &&
		    (ended || (id != FIELD_TIME && id != FIELD_DEV && id != FIELD_LAT)))
			field_json(json, id, context, rec);
	}
}

static void coroutine_json(struct json *json, const struct record_hit *hit)
{
	struct short_text scratch;
	struct arg arg;

	if (hit_find_coroutine(hit, &arg))
		json_string(json, "coroutine", arg_text(&arg, &scratch));
}

void usdt_json(struct json *json, const struct columns *columns, struct context *context,
	       const struct iotrace_rec *rec)
{
	const struct record_hit *hit = (const void *)rec;
	char address[24];

	json_u64(json, "time_ns", rec->time_ns);
	fields_json(json, context, rec, FIELD_CPU, FIELD_PID, FIELD_TID, FIELD_COMM);
	coroutine_json(json, hit);
	json_string(json, "provider", context_name(context, hit->scope));
	json_string(json, "name", context_name(context, hit->name));
	snprintf(address, sizeof(address), "0x%llx", hit->address);
	json_string(json, "address", address);
	args_json(json, "args", hit, ROLE_ARGUMENT);
	field_json(json, FIELD_REQUEST, context, rec);
	fields_json(json, context, rec, FIELD_STACK, FIELD_LUA_STACK, FIELD_PYTHON_STACK);
}

/* Sums that may be short are left out. */
static noinline void leg_json(struct json *json, struct context *context,
			      const struct record_hit *span)
{
	u32 flags = context->begin.flags;
	struct leg_sums sums;
	struct leg leg;

	if (!leg_init(&leg, &context->legs, span))
		return;
	json_u64(json, "leg_start_ns", leg.start_ns);
	if (leg.is_partial)
		return;
	sums = leg_sum(&leg);
	if (!(flags & BEGIN_NO_DISKS)) {
		json_u64(json, "ios", sums.ios);
		json_u64(json, "io_bytes", sums.io_bytes);
	}
	if (flags & BEGIN_WAITS)
		json_u64(json, "wait_ns", sums.wait_ns);
}

void call_json(struct json *json, const struct columns *columns, struct context *context,
	       const struct iotrace_rec *rec)
{
	const struct record_hit *hit = (const void *)rec;
	struct args args = args_of(hit);
	bool has_args = false, has_result = false, has_locals = false;
	struct arg arg;

	fields_json(json, context, rec, FIELD_START, FIELD_TIME, FIELD_DURATION, FIELD_PID,
		    FIELD_TID, FIELD_COMM);
	coroutine_json(json, hit);
	json_string(json, "name", context_name(context, hit->name));
	fields_json(json, context, rec, FIELD_MODULE, FIELD_DEPTH, FIELD_END);
	while (args_next(&args, &arg)) {
		has_args |= arg.role == ROLE_ARGUMENT;
		has_result |= arg.role == ROLE_RESULT;
		if (arg.role == ROLE_CALLER || arg.role == ROLE_RETURN_AT)
			json_string(json, arg.role == ROLE_CALLER ? "caller" : "return_at",
				    arg.text);
		has_locals |= arg.role == ROLE_LOCAL;
		if (arg.role == ROLE_REQUEST)
			field_json(json, FIELD_REQUEST, context, rec);
		if (arg.role == ROLE_END_TID)
			json_u64(json, "end_tid", arg.number);
	}
	if (hit->flags & HIT_KEYED)
		leg_json(json, context, hit);
	if (has_args)
		args_json(json, "args", hit, ROLE_ARGUMENT);
	if (has_result)
		args_json(json, "retval", hit, ROLE_RESULT);
	if (has_locals)
		args_json(json, "locals", hit, ROLE_LOCAL);
	fields_json(json, context, rec, FIELD_STACK, FIELD_LUA_STACK, FIELD_PYTHON_STACK);
}

void older_json(struct json *json, const struct columns *columns, struct context *context,
		const struct iotrace_rec *rec)
{
	const struct record_older *older = (const void *)rec;
	u64 now_ns = rec->time_ns;

	json_u64(json, "time_ns", now_ns);
	json_u64(json, "age_ns", now_ns - min_u64(now_ns, context->begin.rec.time_ns));
	fields_json(json, context, rec, FIELD_DISK, FIELD_MAJOR, FIELD_MINOR, FIELD_ALIAS,
		    FIELD_STACKED);
	json_u64(json, "count", older->count);
	json_bool(json, "before_trace", true);
}

void note_json(struct json *json, const struct columns *columns, struct context *context,
	       const struct iotrace_rec *rec)
{
	json_u64(json, "time_ns", rec->time_ns);
	fields_json(json, context, rec, FIELD_TEXT, FIELD_TID);
}

void lost_json(struct json *json, const struct columns *columns, struct context *context,
	       const struct iotrace_rec *rec)
{
	const struct record_lost *lost = (const void *)rec;

	json_u64(json, "time_ns", rec->time_ns);
	fields_json(json, context, rec, FIELD_CPU);
	json_u64(json, "count", lost->count);
	json_string(json, "cause", loss_name(lost->cause));
}
