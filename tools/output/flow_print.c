// SPDX-License-Identifier: GPL-2.0
/* The flow's columns, and the quick way to print its usual lines. */
#include "base/digits.h"
#include "base/error.h"
#include "event/args.h"
#include "event/kinds.h"
#include "event/culprit.h"
#include "output/flow.h"

/* More than any column, with the space before it. */
#define COLUMN_BLANK 48
/* Room for one cell of any kind, and for the rest of a line that has no values. */
#define LINE_ROOM (CELL_SIZE + 2 * FLOW_INDENT_MAX + 256)

#define DURATION_TITLE " DURATION "

static const struct {
	const char *title; /* as wide as the column */
	u8 id;
} columns[] = {
	/* In uftrace's order, which --fields does not change. */
	{ DURATION_TITLE, FIELD_DURATION },
	{ "   TID  ", FIELD_TID },
	{ "   PID  ", FIELD_PID },
	{ "CPU", FIELD_CPU },
	{ "     TIMESTAMP    ", FIELD_TIME },
	{ "WALL                            ", FIELD_WALL },
	{ " TIMEDELTA", FIELD_DELTA },
	{ "  ELAPSED ", FIELD_ELAPSED },
	{ "      TASK NAME", FIELD_TASK },
	{ "           COMM", FIELD_COMM },
	{ "     MODULE NAME", FIELD_MODULE },
};

int flow_check_columns(const struct columns *chosen)
{
	for (size_t i = 0; i < chosen->count; i++) {
		size_t at = 0;

		while (at < ARRAY_SIZE(columns) && columns[at].id != chosen->ids[i])
			at++;
		if (at == ARRAY_SIZE(columns))
			return fail_usage(
				"a flow of calls has no field '%s', but duration, tid, pid, cpu, time, wall, delta, elapsed, task and module; --format csv has the others",
				fields[chosen->ids[i]].name);
	}
	return 0;
}

void flow_print_heading(struct rows *rows)
{
	struct columns chosen = rows->columns;
	struct out *out = rows->view.out;

	rows->columns.count = 0;
	out_string(out, rows->color ? BOLD "#" : "#");
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		if (!columns_have(&chosen, columns[i].id))
			continue;
		rows->widths[rows->columns.count] = strlen(columns[i].title);
		rows->columns.ids[rows->columns.count++] = columns[i].id;
		out_printf(out, "%s ", columns[i].title);
	}
	rows->has_usual_margin = rows->columns.count == 2 &&
				 rows->columns.ids[0] == FIELD_DURATION &&
				 rows->columns.ids[1] == FIELD_TID;
	out_string(out, rows->color ? "  FUNCTION" PLAIN "\n" : "  FUNCTION\n");
}

/* Writes @value so that it ends at @end. */
static void put_backwards(char *end, u64 value)
{
	do
		*--end = (char)('0' + value % 10);
	while (value /= 10);
}

static void put_fraction(char *end, u32 value, int digits)
{
	for (; digits; digits--, value /= 10)
		*--end = (char)('0' + value % 10);
	end[-1] = '.';
}

/* Fills 10 columns. */
static void put_duration(char *cell, u64 ns)
{
	static const struct {
		u64 thousandth_ns;
		char name[2];
	} units[] = {
		{ 1, "us" },
		{ NSEC_PER_USEC, "ms" },
		{ NSEC_PER_MSEC, " s" },
		{ 60 * NSEC_PER_MSEC, " m" },
		{ 3600 * NSEC_PER_MSEC, " h" },
	};
	size_t unit = 0, whole;

	if (unlikely(ns >= 1000000)) {
		while (unit + 1 < ARRAY_SIZE(units) && ns >= 1000000 * units[unit].thousandth_ns)
			unit++;
		ns = min_u64(ns / units[unit].thousandth_ns, 999999);
	}
	whole = (u32)ns / 1000;
	if (whole < 10)
		cell[2] = (char)('0' + whole);
	else
		digits_put_first(cell + (whole < 100), whole);
	digits_put_fraction(cell + 3, ns - 1000 * whole);
	memcpy(cell + 8, units[unit].name, 2);
}

/* Fills 8 columns, or 9 for the highest numbers. */
static char *put_task(char *cell, u32 id)
{
	char *end = cell + 7 + (id > 999999);

	*cell = '[';
	put_backwards(end, id % 10000000);
	*end = ']';
	return end + 1;
}

static char *put_tid(char *cell, struct flow_memos *memos, u32 tid)
{
	if (unlikely(memos->tid != tid)) {
		memset(memos->task, ' ', sizeof(memos->task));
		memos->task_len = put_task(memos->task, tid) - memos->task;
		memos->tid = tid;
	}
	memcpy(cell, memos->task, sizeof(memos->task));
	return cell + memos->task_len;
}

static noinline void put_event_duration(char *cell, const struct iotrace_rec *rec)
{
	u64 start_ns;

	if (rec->type == RECORD_WAIT)
		put_duration(cell, wait_of(rec)->duration_ns);
	else if (record_is_event(rec) && record_span(rec, &start_ns))
		put_duration(cell, rec->time_ns - start_ns);
}

/* Nearly every line is of a call, and cannot afford to ask the table of kinds. */
static void put_line_duration(char *cell, const struct iotrace_rec *rec)
{
	const struct record_hit *hit = (const void *)rec;

	if (rec->type == RECORD_CALL && call_is_timed(hit))
		put_duration(cell, rec->time_ns - hit->start_ns);
	else if (unlikely(rec->type != RECORD_ENTER))
		put_event_duration(cell, rec);
}

static char *put_right(char *cell, size_t width, const char *text)
{
	char *end = escape_text(cell, text, strlen(text));
	size_t pad = width - min_u64(utf8_width(cell, end), width);

	memmove(cell + pad, cell, end - cell);
	memset(cell, ' ', pad);
	return end + pad;
}

/* For a column that is there only if it is asked for. The cell is @width spaces so far. */
static noinline char *put_chosen(char *cell, size_t width, enum field_id id,
				 struct context *context, const struct flow_line *line)
{
	struct iotrace_rec moment = { .time_ns = line->time_ns };
	u64 start_ns = context->begin.rec.time_ns;
	struct short_text scratch;
	struct value value;

	switch (id) {
	case FIELD_TIME:
		put_backwards(cell + 8, line->time_ns / NSEC_PER_SEC % 100000000);
		put_fraction(cell + width, line->time_ns % NSEC_PER_SEC, 9);
		break;
	case FIELD_DELTA:
		if (line->previous_ns && line->previous_ns <= line->time_ns)
			put_duration(cell, line->time_ns - line->previous_ns);
		break;
	case FIELD_ELAPSED:
		if (line->time_ns >= start_ns)
			put_duration(cell, line->time_ns - start_ns);
		break;
	default:
		value = field_value(id, context, id == FIELD_WALL ? &moment : line->rec, &scratch);
		if (value.kind == VALUE_TEXT)
			return put_right(cell, width, value.text);
		if (value.kind == VALUE_NUMBER && id == FIELD_PID)
			return put_task(cell, value.number);
		if (value.kind == VALUE_NUMBER) {
			*put_decimal(scratch.text, value.number) = '\0';
			return put_right(cell, width, scratch.text);
		}
	}
	return cell + width;
}

static noinline char *put_coroutine(char *at, struct coroutine_id id)
{
	struct arg arg = { .kind = id.is_address ? ARG_HEX : ARG_UINT, .number = id.number };
	struct short_text scratch;

	return stpcpy(stpcpy(stpcpy(at, "#"), arg_text(&arg, &scratch)), " ");
}

/* Returns the end of the margin, for out_end(). There is room for a short name and more. */
static char *put_margin(struct rows *rows, struct flow_memos *memos, struct context *context,
			const struct flow_line *line)
{
	size_t indent = 2 * min_u64(line->depth, FLOW_INDENT_MAX);
	struct out *out = rows->view.out;
	char *at = out_begin(out, LINE_ROOM);

	for (size_t i = 0; i < rows->columns.count; i++) {
		size_t width = rows->widths[i];

		memset(at++, ' ', COLUMN_BLANK);
		if (rows->columns.ids[i] == FIELD_DURATION) {
			put_line_duration(at, line->rec);
			at += width;
		} else if (rows->columns.ids[i] == FIELD_TID) {
			at = line->tid ? put_tid(at, memos, line->tid) : at + width;
		} else {
			out_end(out, put_chosen(at, width, rows->columns.ids[i], context, line));
			at = out_begin(out, LINE_ROOM);
		}
	}
	at = mempcpy(at, " | ", 3);
	if (unlikely(line->coroutine.number))
		at = put_coroutine(at, line->coroutine);
	memset(at, ' ', COLUMN_BLANK);
	if (likely(indent <= COLUMN_BLANK))
		return at + indent;
	memset(at, ' ', indent);
	at += indent;
	if (line->depth > FLOW_INDENT_MAX)
		at = stpcpy(put_decimal(stpcpy(at, "<"), line->depth), "> ");
	return at;
}

static noinline bool remember_name(struct flow_name *memo, struct context *context, u64 id)
{
	char text[FLOW_NAME_SIZE * ESCAPE_GROWTH + ESCAPE_EXTRA];
	const char *name = context_name(context, id);
	size_t len = name ? strnlen(name, FLOW_NAME_SIZE + 1) : 0;

	if (!name || len > FLOW_NAME_SIZE)
		return false;
	len = escape_text(text, name, len) - text;
	if (len > FLOW_NAME_SIZE)
		return false;
	*memo = (struct flow_name){ .id = id, .names_added = context->names.added, .len = len };
	memcpy(memo->text, text, len);
	return true;
}

/* Whether it is an end of a call that has no values and no remark, as most are. */
static bool is_bare_call(const struct iotrace_rec *rec)
{
	const struct record_hit *hit = (const void *)rec;

	return (rec->type == RECORD_ENTER ||
		(rec->type == RECORD_CALL && hit->end == CALL_RETURN)) &&
	       !hit->args[0] && !hit->flags && hit->name;
}

static struct flow_name *name_memo(struct flow_memos *memos, const struct record_hit *hit)
{
	return &memos->names[hit->name % ARRAY_SIZE(memos->names)];
}

static bool name_is_remembered(struct flow_memos *memos, const struct context *context,
			       const struct record_hit *hit)
{
	const struct flow_name *name = name_memo(memos, hit);

	return name->id == hit->name && name->names_added == context->names.added;
}

/* As flow_print_text(), for a bare call whose name is remembered. */
static char *put_bare_call(char *at, const struct flow_name *name, bool ends, bool whole)
{
	bool closes = ends && !whole;

	if (closes)
		at = mempcpy(at, "} /* ", 5);
	memcpy(at, name->text, sizeof(name->text));
	at += name->len;
	if (closes)
		return mempcpy(at, " */\n", 4);
	return ends ? mempcpy(at, "();\n", 4) : mempcpy(at, "() {\n", 5);
}

static noinline __flatten void print_any(struct rows *rows, struct flow_memos *memos,
					 struct context *context, const struct flow_line *line)
{
	const struct record_hit *hit = (const void *)line->rec;
	char *at = put_margin(rows, memos, context, line);

	if (is_bare_call(line->rec) && (name_is_remembered(memos, context, hit) ||
					remember_name(name_memo(memos, hit), context, hit->name))) {
		out_end(rows->view.out, put_bare_call(at, name_memo(memos, hit),
						      line->rec->type == RECORD_CALL, line->whole));
		return;
	}
	out_end(rows->view.out, at);
	flow_print_text(rows, context, line);
}

/* As print_any(), for a bare call with the usual columns, all of whose text is remembered. */
static __always_inline void print_usual(struct out *out, const struct flow_memos *memos,
					const struct flow_name *name, const struct flow_line *line)
{
	const struct record_hit *hit = (const void *)line->rec;
	bool ends = hit->rec.type == RECORD_CALL;
	u64 ns = hit->rec.time_ns - hit->start_ns;
	char *at = out->data + out->len;

	memset(at, ' ', 16);
	if (ends)
		put_duration(at + 1, ns);
	at += 1 + strlen(DURATION_TITLE) + 1;
	memcpy(at, memos->task, sizeof(memos->task));
	at += memos->task_len;
	memset(at, ' ', COLUMN_BLANK);
	at[1] = '|';
	out_end(out, put_bare_call(at + 3 + 2 * (size_t)line->depth, name, ends, line->whole));
}

__flatten void flow_print(struct rows *rows, struct flow_memos *memos, struct context *context,
			  const struct flow_line *line)
{
	if (likely(rows->has_usual_margin && is_bare_call(line->rec) && line->tid &&
		   line->tid == memos->tid && !line->coroutine.number &&
		   line->depth <= (COLUMN_BLANK - 3) / 2 &&
		   name_is_remembered(memos, context, (const void *)line->rec) &&
		   rows->view.out->len <= OUT_SIZE - LINE_ROOM))
		print_usual(rows->view.out, memos, name_memo(memos, (const void *)line->rec), line);
	else
		print_any(rows, memos, context, line);
}
