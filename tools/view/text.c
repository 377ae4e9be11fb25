// SPDX-License-Identifier: GPL-2.0
/* Rows for people: a table. */
#include "util/escape.h"
#include "view/rows.h"

#define BOLD  "\033[1m"
#define RED   "\033[31m"
#define PLAIN "\033[0m"

static char *put_since(char *to, u64 time_ns, u64 start_ns)
{
	if (time_ns >= start_ns)
		return put_ms(to, time_ns - start_ns);
	*to = '-';
	return put_ms(to + 1, start_ns - time_ns);
}

static char *put_value(char *to, struct value value, u64 start_ns)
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
		return put_since(to, value.number, start_ns);
	case VALUE_TEXT:
		end = escape_text(to, value.text, strlen(value.text));
		break;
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

/* The bytes that continue a UTF-8 character take no column. */
static size_t cell_width(const char *start, const char *end)
{
	size_t width = 0;

	for (; start < end; start++)
		width += (*start & 0xc0) != 0x80;
	return width;
}

/* Pads the cell from @start to @end, and returns where the next begins. */
static char *align_cell(char *start, char *end, const struct field *field, bool last)
{
	size_t pad = field->width - min_u64(cell_width(start, end), field->width);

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

static void text_io(struct rows *rows, struct context *context, const struct iotrace_rec_io *io)
{
	const struct columns *columns = &rows->columns;
	bool red = rows->color && io->error;
	struct out *out = rows->view.out;
	struct short_text scratch;

	if (red)
		out_string(out, RED);
	for (size_t i = 0; i < columns->count; i++) {
		struct value value = field_value(columns->ids[i], context, io, &scratch);
		char *cell = out_begin(out, CELL_SIZE);
		char *end = put_value(cell, value, context->begin.rec.time_ns);

		out_end(out,
			align_cell(cell, end, &fields[columns->ids[i]], i + 1 == columns->count));
	}
	if (io->error && !memchr(columns->ids, FIELD_ERROR, columns->count))
		out_printf(out, "  %s", field_value(FIELD_ERROR, context, io, &scratch).text);
	if (red)
		out_string(out, PLAIN);
	out_string(out, "\n");
}

static void text_lost(struct rows *rows, struct context *context, const struct record_lost *lost)
{
	struct out *out = rows->view.out;

	out_printf(out, "%s# lost %llu", rows->color ? RED : "", lost->count);
	if (lost->rec.cpu != RECORD_NO_CPU)
		out_printf(out, " on CPU %u", lost->rec.cpu);
	out_string(out, " before ");
	out_end(out, put_since(out_begin(out, NUMBER_SIZE), lost->rec.time_ns,
			       context->begin.rec.time_ns));
	out_printf(out, ": %s%s\n", loss_name(lost->cause), rows->color ? PLAIN : "");
}

void text_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
	struct rows *rows = (struct rows *)view;

	if (rec->type == IOTRACE_REC_IO)
		text_io(rows, &stream->context, (const void *)rec);
	else if (rec->type == RECORD_LOST)
		text_lost(rows, &stream->context, (const void *)rec);
	else if (rec->type == RECORD_BEGIN)
		text_header(rows);
}
