// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "event/event_text.h"
#include "event/fields.h"

static const char *phrase_bytes(struct phrase *phrase, const char *text, size_t len)
{
	size_t room = sizeof(phrase->text) - 1 - phrase->len;

	memcpy(phrase->text + phrase->len, text, min_u64(len, room));
	phrase->len += min_u64(len, room);
	if (len > room)
		memset(phrase->text + phrase->len - 3, '.', 3);
	phrase->text[phrase->len] = '\0';
	return phrase->text;
}

const char *phrase_add(struct phrase *phrase, const char *text)
{
	return phrase_bytes(phrase, text, strlen(text));
}

static const char *phrase_number(struct phrase *phrase, const char *before, u64 number)
{
	char digits[NUMBER_SIZE];

	phrase_add(phrase, before);
	return phrase_bytes(phrase, digits, put_decimal(digits, number) - digits);
}

static double arg_double(const struct arg *arg)
{
	double value;

	memcpy(&value, &arg->number, sizeof(value));
	return value;
}

/* For any kind that has no text of its own. A float gets the fewest digits that read back. */
static const char *arg_text(const struct arg *arg, struct short_text *scratch)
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

const char *phrase_args(struct phrase *phrase, const struct record_hit *hit, enum arg_role role)
{
	struct args args = args_of(hit);
	struct short_text scratch;
	struct arg arg;

	for (bool first = true; args_next_in(&args, role, &arg); first = false) {
		const char *quote = arg.kind == ARG_STRING ? "\"" : arg.kind == ARG_CHAR ? "'" : "";

		phrase_add(phrase, first ? "" : ", ");
		phrase_add(phrase, quote);
		phrase_add(phrase, arg_text(&arg, &scratch));
		phrase_add(phrase, quote);
	}
	return phrase_add(phrase, "");
}

const char *phrase_hit(struct phrase *phrase, struct context *context, const struct record_hit *hit)
{
	struct args args = args_of(hit);
	struct arg arg;

	if (hit->rec.type == RECORD_USDT) {
		phrase_add(phrase, context_name(context, hit->scope) ?: "?");
		phrase_add(phrase, ":");
	}
	phrase_add(phrase, context_name(context, hit->name) ?: "?");
	phrase_add(phrase, "(");
	phrase_args(phrase, hit, ROLE_ARGUMENT);
	phrase_add(phrase, args_next_in(&args, ROLE_RESULT, &arg) ? ") = " : ")");
	return phrase_args(phrase, hit, ROLE_RESULT);
}

const char *phrase_file(struct phrase *phrase, struct context *context,
			const struct iotrace_rec_io *io)
{
	bool deleted;
	const char *path = context_file(context, io, &deleted);

	phrase_add(phrase, path ?: "");
	phrase_add(phrase, path && deleted ? " (deleted)" : "");
	return phrase_add(
		phrase, path && (io_detail(io)->flags & IOTRACE_DETAIL_SPANS) ? " (and more)" : "");
}

const char *phrase_io(struct phrase *phrase, struct context *context,
		      const struct iotrace_rec_io *io)
{
	struct short_text scratch;

	phrase_add(phrase, device_label(context, io->dev, io->partition, &scratch) ?: "?");
	phrase_add(phrase, " ");
	phrase_add(phrase, op_letters(io->op));
	if (io->bytes)
		phrase_number(phrase, " ", io->bytes);
	if (!(io->flags & IOTRACE_IO_NO_SECTOR))
		phrase_number(phrase, " at ", io->sector);
	phrase_add(phrase, context_file(context, io, NULL) ? ", " : "");
	phrase_file(phrase, context, io);
	phrase_add(phrase,
		   io_detail(io)->flags & IOTRACE_DETAIL_WRITEBACK ? ", via writeback" : "");
	if (!io->error)
		return phrase->text;
	phrase_add(phrase, ", ");
	return phrase_add(phrase, field_of_io(FIELD_ERROR, context, io, &scratch).text);
}

const char *phrase_task(struct phrase *phrase, const char *comm, u32 pid)
{
	phrase_add(phrase, comm);
	phrase_number(phrase, "[", pid);
	return phrase_add(phrase, "]");
}

const char *phrase_frames(struct phrase *phrase, const char *lines)
{
	for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
		phrase_bytes(phrase, lines, end - lines);
		phrase_add(phrase, " < ");
	}
	return phrase_add(phrase, lines);
}

const char *phrase_stuck(struct phrase *phrase, struct context *context,
			 const struct iotrace_rec *rec)
{
	const struct record_older *older = (const void *)rec;
	const struct iotrace_rec_io *io = (const void *)rec;
	struct short_text scratch;

	if (rec->type == RECORD_OLDER) {
		phrase_add(phrase, device_label(context, older->dev, 0, &scratch) ?: "?");
		phrase_number(phrase, " still has ", older->count);
		return phrase_add(phrase, " in flight from before the trace, owner unknown");
	}
	phrase_io(phrase, context, io);
	phrase_add(phrase, io->flags & IOTRACE_IO_NO_OWNER ? ", owner unknown" : ", by ");
	if (!(io->flags & IOTRACE_IO_NO_OWNER))
		phrase_task(phrase, io->comm, io->pid);
	phrase_add(phrase, ", in flight for ");
	phrase_add(phrase, ms_text(rec->time_ns - io->start_ns).text);
	return phrase_add(phrase, " ms");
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
	for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
		json_bytes(json, NULL, lines, end - lines);
	json_string(json, NULL, lines);
	json_close(json, ']');
}
