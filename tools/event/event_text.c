// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "event/asides.h"
#include "event/file_op_values.h"
#include "event/notes.h"

const char *event_text_bytes(struct event_text *words, const char *text, size_t len)
{
	size_t room = sizeof(words->text) - 1 - words->len;

	memcpy(words->text + words->len, text, min_u64(len, room));
	words->len += min_u64(len, room);
	if (len > room)
		memset(words->text + words->len - 3, '.', 3);
	words->text[words->len] = '\0';
	return words->text;
}

const char *event_text_add(struct event_text *words, const char *text)
{
	return event_text_bytes(words, text, strlen(text));
}

const char *event_text_number(struct event_text *words, const char *before, u64 number)
{
	char digits[NUMBER_SIZE];

	event_text_add(words, before);
	return event_text_bytes(words, digits, put_decimal(digits, number) - digits);
}

double arg_double(const struct arg *arg)
{
	double value;

	memcpy(&value, &arg->number, sizeof(value));
	return value;
}

/* A float gets the fewest digits that read back. */
const char *arg_text(const struct arg *arg, struct short_text *scratch)
{
	char *to = scratch->text;

	switch (arg->kind) {
	case ARG_INT:
	case ARG_UINT:
		if (arg->kind == ARG_INT && (s64)arg->number < 0)
			*put_decimal(stpcpy(to, "-"), -arg->number) = '\0';
		else
			*put_decimal(to, arg->number) = '\0';
		return to;
	case ARG_HEX:
		snprintf(to, sizeof(scratch->text), "0x%llx", arg->number);
		return to;
	case ARG_CHAR:
		to[0] = (char)arg->number;
		to[1] = '\0';
		return to;
	case ARG_FLOAT:
		for (int digits = 15; digits <= 17; digits++) {
			snprintf(to, sizeof(scratch->text), "%.*g", digits, arg_double(arg));
			if (strtod(to, NULL) == arg_double(arg))
				break;
		}
		return to;
	default:
		return arg->text ?: "?";
	}
}

const char *event_text_args(struct event_text *words, const struct record_hit *hit,
			    enum arg_role role)
{
	struct args args = args_of(hit);
	struct short_text scratch;
	struct arg arg;

	for (bool first = true; args_next_in(&args, role, &arg); first = false) {
		const char *quote = arg.kind == ARG_STRING ? "\"" : arg.kind == ARG_CHAR ? "'" : "";

		event_text_add(words, first ? "" : ", ");
		event_text_add(words, quote);
		event_text_add(words, arg_text(&arg, &scratch));
		event_text_add(words, quote);
	}
	return event_text_add(words, "");
}

const char *event_text_hit_name(struct event_text *words, struct context *context,
				const struct record_hit *hit)
{
	if (hit->rec.type == RECORD_USDT) {
		event_text_add(words, context_name(context, hit->scope) ?: "?");
		event_text_add(words, ":");
	}
	return event_text_add(words, context_name(context, hit->name) ?: "?");
}

const char *event_text_hit(struct event_text *words, struct context *context,
			   const struct record_hit *hit)
{
	struct args args = args_of(hit);
	struct arg arg;

	if (hit_file_op(hit)) {
		event_text_file_op(words, context, hit_file_op(hit));
		return event_text_file_op_result(words, hit_file_op(hit));
	}
	event_text_hit_name(words, context, hit);
	event_text_add(words, "(");
	event_text_args(words, hit, ROLE_ARGUMENT);
	event_text_add(words, args_next_in(&args, ROLE_RESULT, &arg) ? ") = " : ")");
	return event_text_args(words, hit, ROLE_RESULT);
}

const char *event_text_file(struct event_text *words, struct context *context,
			    const struct iotrace_rec_io *io)
{
	bool deleted;
	const char *path = context_file(context, io, &deleted);

	event_text_add(words, path ?: "");
	event_text_add(words, path && deleted ? " (deleted)" : "");
	return event_text_add(
		words, path && (io_detail(io)->flags & IOTRACE_DETAIL_SPANS) ? " (and more)" : "");
}

const char *event_text_io(struct event_text *words, struct context *context,
			  const struct iotrace_rec_io *io)
{
	struct short_text scratch;

	event_text_add(words, device_label(context, io->dev, io->partition, &scratch) ?: "?");
	event_text_add(words, " ");
	event_text_add(words, op_letters(io->op));
	if (io->bytes)
		event_text_number(words, " ", io->bytes);
	if (!(io->flags & IOTRACE_IO_NO_SECTOR))
		event_text_number(words, " at ", io->sector);
	event_text_add(words, context_file(context, io, NULL) ? ", " : "");
	event_text_file(words, context, io);
	event_text_add(words, io_via(io) ? ", via " : "");
	event_text_add(words, via_name(io_via(io)));
	if (!io->error)
		return words->text;
	event_text_add(words, ", ");
	return event_text_add(words, field_value(FIELD_ERROR, context, &io->rec, &scratch).text);
}

const char *event_text_task(struct event_text *words, const char *comm, u32 pid)
{
	event_text_add(words, comm);
	event_text_number(words, "[", pid);
	return event_text_add(words, "]");
}

const char *event_text_share_owner(struct event_text *words, const struct iotrace_share *share)
{
	if (share->flags & IOTRACE_IO_NO_OWNER)
		return event_text_add(words, "[unknown]");
	if (*share->process)
		return event_text_task(words, share->process, share->pid);
	return event_text_task(words, share->comm, share->tid);
}

const char *event_text_owner(struct event_text *words, const struct iotrace_rec_io *io)
{
	const char *process = io_origin(io)->process;

	if (!*process)
		return event_text_task(words, io->comm, io_has_origin(io) ? io->tid : io->pid);
	event_text_task(words, process, io->pid);
	if (!strcmp(process, io->comm))
		return words->text;
	event_text_add(words, " thread ");
	return event_text_task(words, io->comm, io->tid);
}

const char *event_text_submitter(struct event_text *words, const struct iotrace_rec_io *io)
{
	const struct iotrace_detail *detail = io_detail(io);

	return event_text_task(words, detail->submitter_comm,
			       io_has_origin(io) ? detail->submitter_tid : detail->submitter_pid);
}

const char *event_text_frames(struct event_text *words, const char *lines)
{
	for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
		event_text_bytes(words, lines, end - lines);
		event_text_add(words, end[1] ? " < " : "");
	}
	return event_text_add(words, lines);
}

const char *event_text_stuck(struct event_text *words, struct context *context,
			     const struct iotrace_rec *rec)
{
	const struct record_older *older = (const void *)rec;
	const struct iotrace_rec_io *io = (const void *)rec;
	struct short_text scratch;

	if (rec->type == RECORD_OLDER) {
		event_text_add(words, device_label(context, older->dev, 0, &scratch) ?: "?");
		event_text_number(words, " still has ", older->count);
		return event_text_add(words, " in flight from before the trace, owner unknown");
	}
	event_text_io(words, context, io);
	if (!(io->flags & IOTRACE_IO_NO_OWNER)) {
		event_text_add(words, ", by ");
		event_text_owner(words, io);
	} else if (!io_has_origin(io)) {
		event_text_add(words, ", owner unknown");
	}
	event_text_asides(words, context, io);
	if (io_is_held(io))
		return event_text_add(words, ", and has not reached the disk yet");
	if (io->flags & IOTRACE_IO_NO_START)
		return event_text_add(words, ", in flight since before the trace");
	event_text_add(words,
		       io_origin(io)->held_ns ? ", waiting in all for " : ", in flight for ");
	event_text_add(words, ms_text(rec->time_ns - io_submit_ns(io)).text);
	return event_text_add(words, " ms");
}

const char *event_text_remark(struct event_text *words, struct context *context,
			      const struct iotrace_rec *rec)
{
	const struct record_lost *lost = (const void *)rec;
	char text[64];

	switch (rec->type) {
	case IOTRACE_REC_NOTE:
		return event_text_add(words,
				      note_plain(((const struct iotrace_rec_note *)rec)->text));
	case RECORD_LOST:
		snprintf(text, sizeof(text), "lost %llu: %s", lost->count, loss_name(lost->cause));
		return event_text_add(words, text);
	case IOTRACE_REC_WAITING:
	case RECORD_OLDER:
		event_text_add(words, "stuck: ");
		return event_text_stuck(words, context, rec);
	default:
		return NULL;
	}
}

void args_json(struct json *json, const char *key, const struct record_hit *hit, enum arg_role role)
{
	struct args args = args_of(hit);
	struct short_text scratch;
	struct arg arg;

	json_open(json, key, '[');
	while (args_next_in(&args, role, &arg)) {
		const char *text = arg_text(&arg, &scratch);

		if (arg.kind == ARG_UNKNOWN)
			json_literal(json, NULL, "null");
		else if (arg.kind == ARG_INT || arg.kind == ARG_UINT ||
			 (arg.kind == ARG_FLOAT && isfinite(arg_double(&arg))))
			json_literal(json, NULL, text);
		else
			json_string(json, NULL, text);
	}
	json_close(json, ']');
}

void lines_json(struct json *json, const char *key, const char *lines)
{
	json_open(json, key, '[');
	for (const char *end; (end = strchr(lines, '\n')) && end[1]; lines = end + 1)
		json_bytes(json, NULL, lines, end - lines);
	json_bytes(json, NULL, lines, strcspn(lines, "\n"));
	json_close(json, ']');
}
