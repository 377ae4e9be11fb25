// SPDX-License-Identifier: GPL-2.0
/* Rows for people: a table. */
#include "analysis/verdict.h"
#include "event/asides.h"
#include "event/script.h"
#include "output/io_row.h"

static char *put_since(char *to, u64 time_ns, u64 start_ns)
{
	if (time_ns >= start_ns)
		return put_ms(to, time_ns - start_ns);
	*to = '-';
	return put_ms(to + 1, start_ns - time_ns);
}

static char *put_value(char *to, struct value value, struct context *context,
		       const struct iotrace_rec *rec)
{
	char *end = to;

	switch (value.kind) {
	case VALUE_UNKNOWN:
		*end++ = '?';
		break;
	case VALUE_NUMBER:
		return put_decimal(to, value.number);
	case VALUE_SPAN:
		return put_ms(to, value.number);
	case VALUE_MOMENT:
		return put_since(to, value.number, context->begin.rec.time_ns);
	case VALUE_TEXT:
		end = escape_text(to, value.text, strlen(value.text));
		break;
	case VALUE_LINES:
	case VALUE_SUBMITTER:
	case VALUE_SHARES:
	case VALUE_HIT:
	case VALUE_WAIT:
		value.text = value_event_text(value, context, rec);
		return escape_text(to, value.text, strlen(value.text));
	case VALUE_TRUE:
		return stpcpy(to, "yes");
	case VALUE_OP:
		return stpcpy(to, op_letters(value.number));
	case VALUE_FLAGS:
		end = put_flags(to, value.number, ',');
		break;
	case VALUE_ABSENT:
		break;
	}
	/* An empty cell would shift the columns for awk. */
	if (end == to)
		*end++ = '-';
	return end;
}

/* Pads the cell from @start to @end, and returns where the next begins. */
static char *align_cell(char *start, char *end, const struct field *field, bool last)
{
	size_t pad = field->width - min_u64(utf8_width(start, end), field->width);

	if (field->right) {
		memmove(start + pad, start, end - start);
		memset(start, ' ', pad);
		end += pad;
		pad = 0;
	}
	if (last)
		return end;
	memset(end, ' ', pad + 1);
	return end + pad + 1;
}

static void text_header(struct rows *rows)
{
	struct out *out = rows->view.out;

	out_string(out, rows->color ? BOLD : "");
	for (size_t i = 0; i < rows->columns.count; i++) {
		const struct field *field = &fields[rows->columns.ids[i]];
		char *cell = out_begin(out, CELL_SIZE);

		out_end(out, align_cell(cell, stpcpy(cell, field->title), field,
					i + 1 == rows->columns.count));
	}
	out_string(out, rows->color ? PLAIN "\n" : "\n");
}

/* Three cells say more here than their fields do, since a table has no room for every field. */
static struct value cell_value(enum field_id id, struct context *context,
			       const struct iotrace_rec *rec, struct short_text *scratch)
{
	const struct iotrace_rec_io *io = (const void *)rec;
	struct value value = { .kind = VALUE_TEXT };
	static struct event_text words;

	if (rec->type == RECORD_WAIT && id == FIELD_DISK && wait_main_part(wait_of(rec))->dev)
		return text_value(
			device_label(context, wait_main_part(wait_of(rec))->dev, 0, scratch));
	if (rec->type != IOTRACE_REC_IO)
		return field_value(id, context, rec, scratch);
	if (id == FIELD_DISK) {
		value.text = device_label(context, io->dev, io->partition, scratch) ?: "?";
	} else if (id == FIELD_ABOVE_DISK && io_is_beneath(io)) {
		value.text = device_label(context, io_origin(io)->above_devs[0], 0, scratch) ?: "?";
	} else if (id == FIELD_FILE) {
		words.len = 0;
		value.text = event_text_file(&words, context, io);
	} else {
		value = field_value(id, context, rec, scratch);
	}
	return value;
}

char *text_cell(char *to, const struct rows *rows, size_t column, struct context *context,
		const struct iotrace_rec *rec)
{
	enum field_id id = rows->columns.ids[column];
	struct short_text scratch;
	char *end = put_value(to, cell_value(id, context, rec, &scratch), context, rec);

	return align_cell(to, end, &fields[id], column + 1 == rows->columns.count);
}

/* Unless it has a column, a stack goes under its row. */
static void text_stack(struct rows *rows, enum field_id id, const char *lines)
{
	struct out *out = rows->view.out;

	if (!lines || columns_have(&rows->columns, id))
		return;
	while (*lines) {
		size_t len = strcspn(lines, "\n");

		out_string(out, id == FIELD_STACK     ? "    " :
				id == FIELD_LUA_STACK ? "    lua " :
							"    python ");
		out_end(out, escape_text(out_begin(out, CELL_SIZE), lines, len));
		out_string(out, "\n");
		lines += len + !!lines[len];
	}
}

static void text_stacks(struct rows *rows, struct context *context, const struct iotrace_rec *rec)
{
	struct stack_ids ids = record_stack_ids(rec);
	const char *script = context_name(context, ids.lua);

	text_stack(rows, script_field(script), script);
	text_stack(rows, FIELD_STACK, context_name(context, ids.user));
}

static void text_io(struct rows *rows, struct stream *stream, const struct iotrace_rec_io *io)
{
	bool red = rows->color && io->error;
	struct context *context = &stream->context;
	struct out *out = rows->view.out;
	struct short_text scratch;
	struct event_text words;

	if (red)
		out_string(out, RED);
	io_row_put(rows, stream, io);
	/* More may follow on this line. */
	out->len--;
	if (io->error && !columns_have(&rows->columns, FIELD_ERROR))
		out_printf(out, "  %s", field_value(FIELD_ERROR, context, &io->rec, &scratch).text);
	words.len = 0;
	if (!rows->columns.exact)
		out_text(out, event_text_row_asides(&words, context, io, &rows->columns), 0);
	if (red)
		out_string(out, PLAIN);
	out_string(out, "\n");
	text_stacks(rows, context, &io->rec);
}

static void text_outcome(struct out *out, const struct record_hit *span)
{
	if (call_is_timed(span))
		out_printf(out, " took %s ms", ms_text(span->rec.time_ns - span->start_ns).text);
	else
		out_printf(out, ", %s", call_remark(span) ?: "?");
}

/*
 * Any event but an I/O. Unless it has a column, what it says follows the others. If the user chose
 * none, it takes the place of those from the operation on, which only an I/O needs.
 */
static void text_event(struct rows *rows, struct context *context, const struct iotrace_rec *rec)
{
	struct out *out = rows->view.out;
	struct short_text scratch;
	size_t i;

	for (i = 0; i < rows->columns.count &&
		    (rows->field_lists->count || rows->columns.ids[i] != FIELD_OP);
	     i++)
		out_end(out, text_cell(out_begin(out, CELL_SIZE), rows, i, context, rec));
	if (!columns_have(&rows->columns, FIELD_TEXT)) {
		out_string(out, i == rows->columns.count ? "  " : "");
		out_end(out,
			put_value(out_begin(out, CELL_SIZE),
				  field_value(FIELD_TEXT, context, rec, &scratch), context, rec));
	}
	if (rec->type == RECORD_SPAN && !rows->columns.exact)
		text_outcome(out, (const void *)rec);
	out_string(out, "\n");
	text_stacks(rows, context, rec);
}

static void text_time(struct out *out, const char *before, const struct context *context,
		      const struct iotrace_rec *rec)
{
	out_string(out, before);
	out_end(out,
		put_since(out_begin(out, NUMBER_SIZE), rec->time_ns, context->begin.rec.time_ns));
	out_string(out, ": ");
}

static void text_lost(struct rows *rows, struct context *context, const struct record_lost *lost)
{
	struct out *out = rows->view.out;

	out_printf(out, "%s# lost %llu", rows->color ? RED : "", lost->count);
	if (lost->rec.cpu != RECORD_NO_CPU)
		out_printf(out, " on CPU %u", lost->rec.cpu);
	text_time(out, " before ", context, &lost->rec);
	out_printf(out, "%s%s\n", loss_name(lost->cause), rows->color ? PLAIN : "");
}

static void text_stuck(struct rows *rows, struct context *context, const struct iotrace_rec *rec)
{
	struct out *out = rows->view.out;
	struct event_text words;

	words.len = 0;
	text_time(out, rows->color ? RED "# stuck at " : "# stuck at ", context, rec);
	out_text(out, event_text_stuck(&words, context, rec), 0);
	out_string(out, rows->color ? PLAIN "\n" : "\n");
}

/* A stall, like a stuck I/O, is a comment and no row. */
static void text_stall(struct rows *rows, struct context *context, const struct record_wait *stall)
{
	struct out *out = rows->view.out;
	struct event_text words;

	words.len = 0;
	text_time(out, rows->color ? RED "# waiting at " : "# waiting at ", context, &stall->rec);
	out_text(out, event_text_stall(&words, context, stall), 0);
	out_string(out, rows->color ? PLAIN "\n" : "\n");
	wait_parts_text(out, context, stall, "# ");
	text_stacks(rows, context, &stall->rec);
}

static void text_note(struct rows *rows, struct context *context,
		      const struct iotrace_rec_note *note)
{
	struct out *out = rows->view.out;

	text_time(out, "# note at ", context, &note->rec);
	if (note->tid)
		out_printf(out, "[%u] ", note->tid);
	out_note(out, note->text, rows->color, "#", NOTE_MARGIN);
	out_string(out, "\n");
}

static noinline void text_put_any(struct rows *rows, struct stream *stream,
				  const struct iotrace_rec *rec)
{
	struct context *context = &stream->context;
	enum record_kind kind = record_kind(rec);

	if (kind == KIND_IO)
		text_io(rows, stream, (const void *)rec);
	else if (kind == KIND_WAITING || kind == KIND_OLDER)
		text_stuck(rows, context, rec);
	else if (kind == KIND_STALL)
		text_stall(rows, context, wait_of(rec));
	else if (kind == KIND_NOTE)
		text_note(rows, context, (const void *)rec);
	else if (kind == KIND_LOST)
		text_lost(rows, context, (const void *)rec);
	else if (kind == KIND_BEGIN)
		text_header(rows);
	else if (record_kinds[kind].label)
		text_event(rows, context, rec);
}

/* Whether its cells are all that there is to print. */
static bool is_plain(struct context *context, const struct iotrace_rec_io *io)
{
	return !io->error && !(io_detail(io)->stack | io_detail(io)->lua_stack) &&
	       !io_may_have_asides(context, io);
}

void text_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
	const struct iotrace_rec_io *io = (const void *)rec;
	struct rows *rows = (struct rows *)view;

	if (rec->type == IOTRACE_REC_IO && is_plain(&stream->context, io))
		io_row_put(rows, stream, io);
	else
		text_put_any(rows, stream, rec);
}
