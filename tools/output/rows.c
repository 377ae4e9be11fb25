// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/error.h"
#include "event/asides.h"
#include "event/wait_text.h"
#include "output/flow.h"
#include "output/io_row.h"

static bool is_flow(enum format format, u32 begin_flags)
{
	return format == FORMAT_TEXT &&
	       (begin_flags & (BEGIN_CALLS | BEGIN_SPANS | BEGIN_FILE_OPS));
}

static void usual_columns(char *list, size_t size, enum format format, u32 flags)
{
	bool files = flags & BEGIN_FILES;

	if (is_flow(format, flags))
		snprintf(list, size, "duration,tid%s", flags & BEGIN_FILE_OPS ? ",comm" : "");
	else if (format == FORMAT_TEXT && (flags & BEGIN_NO_DISKS))
		snprintf(list, size, "time,comm,pid,cpu,event");
	else if (format == FORMAT_TEXT && files && (flags & BEGIN_USDT))
		snprintf(list, size, "time,disk,comm,pid,op,bytes,que,lat,via,file");
	else if (format == FORMAT_TEXT)
		snprintf(list, size, "time,disk,id,comm,pid,op,sector,bytes,que,lat%s",
			 files ? ",via,offset,file" : "");
	else if (format == FORMAT_JSON)
		snprintf(list, size, "%s", JSON_COLUMNS);
	else
		snprintf(list, size, IO_COLUMNS "%s%s%s%s,type,text%s%s%s%s%s",
			 files ? "," FILE_COLUMNS : "", flags & BEGIN_CALLS ? "," CALL_COLUMNS : "",
			 flags & BEGIN_STACKS ? ",stack" : "",
			 flags & BEGIN_LUA_STACKS ? ",lua_stack" : "",
			 flags & BEGIN_ORIGINS ? "," FILE_COLUMNS "," ORIGIN_COLUMNS : "",
			 flags & BEGIN_WAITS ? "," WAIT_COLUMNS : "",
			 flags & BEGIN_TIMED ? "," CALL_COLUMNS : "",
			 flags & BEGIN_FILE_OPS ? "," FILE_OP_COLUMNS : "",
			 flags & BEGIN_PYTHON ? ",python_stack" : "");
}

static int choose_columns(struct columns *columns, enum format format, const struct strings *lists,
			  u32 begin_flags)
{
	char usual[1024];
	int err;

	usual_columns(usual, sizeof(usual), format, begin_flags);
	err = columns_init(columns, usual, lists);
	if (err || is_flow(format, begin_flags))
		return err ?: flow_check_columns(columns);
	if (columns_have(columns, FIELD_DELTA))
		return fail_usage(
			"the field 'delta' is only in the text of a trace with --func, --span or --file-ops; leave it out");
	return 0;
}

int rows_check(enum format format, const struct strings *field_lists, u32 begin_flags)
{
	struct columns columns;

	return choose_columns(&columns, format, field_lists, begin_flags);
}

static int rows_begin(struct view *view, struct stream *stream)
{
	u32 flags = stream->context.begin.flags;
	struct rows *rows = (struct rows *)view;
	int err = choose_columns(&rows->columns, rows->format, rows->field_lists, flags);

	if (err || rows->format != FORMAT_TEXT)
		return err;
	return is_flow(rows->format, flags) ? flow_create(rows) : io_row_create(rows);
}

void rows_init(struct rows *rows, enum format format, const struct strings *field_lists, bool color,
	       struct out *out)
{
	static const struct view views[] = {
		[FORMAT_TEXT] = { .put = text_put },
		[FORMAT_JSON] = { .put = jsonl_put, .end = jsonl_end },
		[FORMAT_CSV] = { .put = csv_put },
	};

	*rows = (struct rows){
		.view = views[format],
		.format = format,
		.field_lists = field_lists,
		.color = color,
	};
	rows->view.begin = rows_begin;
	rows->view.out = out;
	rows->view.prints_rows = true;
}

void rows_deinit(struct rows *rows)
{
	flow_destroy(rows);
	io_row_destroy(rows);
}

const char *value_event_text(struct value value, struct context *context,
			     const struct iotrace_rec *rec)
{
	static struct event_text words;

	words.len = 0;
	if (value.kind == VALUE_LINES)
		return event_text_frames(&words, value.text);
	if (value.kind == VALUE_HIT)
		return event_text_hit(&words, context, (const void *)rec);
	if (value.kind == VALUE_WAIT)
		return event_text_wait(&words, context, (const void *)rec);
	if (value.kind == VALUE_SHARES)
		return event_text_shares(&words, context, (const void *)rec, IOTRACE_MAX_SHARES);
	return event_text_submitter(&words, (const void *)rec);
}

static void out_note_line(struct out *out, const char *text, bool color)
{
	bool colored = false;

	while (*text) {
		size_t len = 0, color_len = 0;
		const char *codes = NULL;

		while (text[len] && len < OUT_TEXT_MAX &&
		       !(color_len = note_color(text + len, &codes)))
			len++;
		out_end(out, escape_text(out_begin(out, len * ESCAPE_GROWTH), text, len));
		text += len + color_len;
		if (color_len && color) {
			out_string(out, "\033");
			out_bytes(out, codes, text - codes);
			colored = true;
		}
	}
	if (colored)
		out_string(out, PLAIN);
}

void out_note(struct out *out, const char *text, bool color, const char *margin, int width)
{
	for (const char *rest = text; rest;) {
		if (rest != text)
			out_printf(out, "\n%s%*s", margin, width, "| ");
		out_note_line(out, note_next_line(&rest), color);
	}
}

char *put_flags(char *to, u64 flags, char separator)
{
	const char *name;

	for (char *start = to; (name = flags_next(&flags));) {
		if (to != start)
			*to++ = separator;
		to = stpcpy(to, name);
	}
	return to;
}
