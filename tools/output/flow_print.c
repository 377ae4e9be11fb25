// SPDX-License-Identifier: GPL-2.0
/* The text of the flow's lines. */
#include "base/digits.h"
#include "base/error.h"
#include "event/asides.h"
#include "event/file_op_values.h"
#include "event/script.h"
#include "event/wait_text.h"
#include "output/flow.h"

/* Deeper lines are indented no further, and begin with their depth. */
#define INDENT_MAX 1024
/* Stacks are wrapped to fit. */
#define FLOW_WIDTH 120
/* More than any column, with the space before it. */
#define COLUMN_BLANK 48
/* Room for one cell of any kind, and for the rest of a line that has no values. */
#define LINE_ROOM (CELL_SIZE + 2 * INDENT_MAX + 256)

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
	size_t indent = 2 * min_u64(line->depth, INDENT_MAX);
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
	if (line->depth > INDENT_MAX)
		at = stpcpy(put_decimal(stpcpy(at, "<"), line->depth), "> ");
	return at;
}

static void print_args(struct out *out, const struct record_hit *hit, enum arg_role role,
		       const char *before, const char *after)
{
	struct args args = args_of(hit);
	struct event_text words;
	struct arg arg;

	if (!args_next_in(&args, role, &arg))
		return;
	words.len = 0;
	out_string(out, before);
	out_text(out, event_text_args(&words, hit, role), 0);
	out_string(out, after);
}

/* Its I/O and waits have had their lines, before it was known whose they were. */
static void print_leg(struct out *out, struct context *context, const struct record_hit *span)
{
	struct leg_sums sums;
	struct leg leg;

	if (!leg_init(&leg, &context->legs, span))
		return;
	sums = leg_sum(&leg);
	if (!sums.ios && !sums.wait_ns && !leg.is_partial)
		return;
	out_printf(out, " /* held %s%llu I/O%s", leg.is_partial ? "at least " : "", sums.ios,
		   sums.ios == 1 ? "" : "s");
	if (sums.wait_ns)
		out_printf(out, ", waited %s", span_text(sums.wait_ns).text);
	out_string(out, " */");
}

static noinline void print_call(struct out *out, struct context *context,
				const struct flow_line *line)
{
	const struct record_hit *hit = (const void *)line->rec;
	const char *name = context_name(context, hit->name) ?: "?";
	bool ends = record_ends_call(line->rec);
	const char *remark = ends ? call_remark(hit) : NULL;

	if (ends && !line->whole) {
		out_string(out, "}");
		print_args(out, hit, ROLE_RESULT, " = ", ";");
		out_string(out, " /* ");
		out_text(out, name, 0);
		print_args(out, hit, ROLE_RETURN_AT, ", at ", "");
		print_args(out, hit, ROLE_END_TID, ", ended by thread ", "");
		if (remark)
			out_printf(out, ", %s", remark);
		out_string(out, " */");
		print_args(out, hit, ROLE_LOCAL, " /* locals: ", " */");
		return;
	}
	out_text(out, name, 0);
	out_string(out, "(");
	print_args(out, hit, ROLE_ARGUMENT, "", "");
	out_string(out, ")");
	print_args(out, hit, ROLE_RESULT, " = ", "");
	if (ends)
		out_string(out, ";");
	else
		out_string(out, " {");
	print_args(out, hit, ROLE_CALLER, " /* from ", " */");
	print_args(out, hit, ROLE_RETURN_AT, " /* returns at ", " */");
	print_args(out, hit, ROLE_END_TID, " /* ended by thread ", " */");
	print_args(out, hit, ROLE_REQUEST, " /* request ", " */");
	print_args(out, hit, ROLE_LOCAL, " /* locals: ", " */");
	if (hit->flags & HIT_KEYED)
		print_leg(out, context, hit);
	if (remark)
		out_printf(out, " /* %s */", remark);
}

static noinline void print_file_op(struct out *out, struct context *context,
				   const struct flow_line *line)
{
	const struct record_file_op *op = (const void *)line->rec;
	struct event_text words;
	size_t len;

	words.len = 0;
	if (line->rec->type == RECORD_ENTER) {
		event_text_file_op(&words, context, op);
		event_text_add(&words, " {");
	} else if (line->whole) {
		event_text_hit(&words, context, &op->hit);
		len = words.len;
		event_text_file_op_remarks(&words, "; /* ", op);
		event_text_add(&words, words.len > len ? " */" : ";");
	} else {
		event_text_add(&words, "}");
		event_text_file_op_result(&words, op);
		event_text_add(&words, words.len > 1 ? "; /* " : " /* ");
		if (op->flags & FILE_OP_NAMED_LATE)
			event_text_file_op(&words, context, op);
		else
			event_text_add(&words, file_op_call_name(op->op));
		event_text_file_op_remarks(&words, ", ", op);
		event_text_add(&words, " */");
	}
	out_text(out, words.text, 0);
}

static void describe_io(struct event_text *words, struct context *context,
			const struct flow_line *line)
{
	const struct iotrace_rec_io *io = (const void *)line->rec;
	const struct iotrace_detail *detail = io_detail(io);
	const char *function = context_name(context, detail->function);
	bool late = io->rec.type == IOTRACE_REC_IO && !line->whole;

	event_text_add(words, io->rec.type == IOTRACE_REC_SUBMIT ? "io submitted: " : "io: ");
	event_text_io(words, context, io);
	if (function && late) {
		event_text_add(words, ", from ");
		event_text_add(words, function);
	}
	if ((!function || io_has_submitter(io)) && !detail->file_op &&
	    !(io->flags & IOTRACE_IO_NO_OWNER)) {
		event_text_add(words, ", by ");
		event_text_owner(words, io);
	}
	event_text_asides(words, context, io);
}

static void describe_stall(struct event_text *words, struct context *context,
			   const struct record_wait *stall)
{
	event_text_add(words, "waiting: ");
	event_text_stall(words, context, stall);
	for (size_t i = 0; i < stall->nr_parts; i++) {
		struct short_text scratch;
		struct reason reason = part_reason(context, &stall->parts[i], &scratch);

		event_text_add(words, "; ");
		event_text_add(words, cause_name(reason.cause));
		event_text_add(words, ": ");
		event_text_reason(words, &reason);
		event_text_add(words, reason.chain ? "; chain: " : "");
		event_text_frames(words, reason.chain ?: "");
	}
}

static void describe_wait(struct event_text *words, struct context *context,
			  const struct record_wait *wait)
{
	if (wait->rec.type == RECORD_STALL) {
		describe_stall(words, context, wait);
	} else {
		if (!wait->function && !wait->file_op) {
			event_text_waiter(words, wait);
			event_text_add(words, " ");
		}
		event_text_wait(words, context, wait);
	}
}

static noinline void print_comment(struct rows *rows, struct context *context,
				   const struct flow_line *line)
{
	const struct iotrace_rec *rec = line->rec;
	const struct record_lost *lost = (const void *)rec;
	struct out *out = rows->view.out;
	bool red = rows->color;
	struct event_text words;

	words.len = 0;
	switch (record_kind(rec)) {
	case KIND_IO:
	case KIND_SUBMIT:
		describe_io(&words, context, line);
		red = red && ((const struct iotrace_rec_io *)rec)->error;
		break;
	case KIND_USDT:
		event_text_hit(&words, context, (const void *)rec);
		red = false;
		break;
	case KIND_LOST:
		out_printf(out, "%s/* lost %llu: %s */%s", red ? RED : "", lost->count,
			   loss_name(lost->cause), red ? PLAIN : "");
		return;
	case KIND_NOTE:
		out_string(out, "/* note: ");
		out_note(out, ((const struct iotrace_rec_note *)rec)->text, rows->color, "#",
			 NOTE_MARGIN);
		out_string(out, " */");
		return;
	case KIND_WAITING:
	case KIND_OLDER:
		event_text_add(&words, "stuck: ");
		event_text_stuck(&words, context, rec);
		break;
	case KIND_WAIT:
	case KIND_STALL:
		describe_wait(&words, context, wait_of(rec));
		red = red && rec->type == RECORD_STALL;
		break;
	case KIND_ENTER:
	case KIND_CALL:
	case KIND_SPAN:
	case KIND_FILE_OP:
	case KIND_DROP:
	case KIND_RESUME:
	case KIND_BEGIN:
	case KIND_RENAME:
	case KIND_DIRTY:
	case KIND_CANCEL:
	case KIND_FIRST_NOT_SHOWN ... KIND_UNKNOWN:
		return;
	}
	out_string(out, red ? RED "/* " : "/* ");
	out_text(out, words.text, 0);
	out_string(out, red ? " */" PLAIN : " */");
}

/* As many frames to a line as fit, in lines that have no columns of their own. */
static void print_frames(struct out *out, size_t margin, size_t indent, const char *title,
			 const char *lines)
{
	size_t used = 0;

	while (lines && *lines) {
		size_t len = strcspn(lines, "\n");
		bool wraps = used && used + len + strlen(" <  */") > FLOW_WIDTH;

		if (used && !wraps)
			out_string(out, " < ");
		else
			out_printf(out, "%s%*s| %*s%s", wraps ? "\n" : "", (int)margin, "",
				   (int)indent, "", wraps ? "   < " : title);
		used = len + (used && !wraps ?
				      used + 3 :
				      margin + 2 + indent + strlen(wraps ? "   < " : title));
		out_end(out, escape_text(out_begin(out, CELL_SIZE), lines, len));
		lines += len + !!lines[len];
	}
	out_string(out, used ? " */\n" : "");
}

/* They go beneath the line of their event, or of a call's entry. */
static noinline void print_stacks(struct rows *rows, struct context *context,
				  const struct flow_line *line)
{
	size_t margin = 1, indent = 2 * (min_u64(line->depth, INDENT_MAX) + 1);
	struct stack_ids ids = record_stack_ids(line->rec);
	const char *script = context_name(context, ids.lua);

	for (size_t i = 0; i < rows->columns.count; i++)
		margin += 1 + rows->widths[i];
	print_frames(rows->view.out, margin, indent,
		     script_is_python(script) ? "/* python: " : "/* lua: ", script);
	print_frames(rows->view.out, margin, indent, "/* stack: ", context_name(context, ids.user));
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

/* As print_call(), for a bare call whose name is remembered. */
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
	bool is_call = line->rec->type == RECORD_ENTER || record_ends_call(line->rec);
	const struct record_hit *hit = (const void *)line->rec;
	char *at = put_margin(rows, memos, context, line);

	if (is_bare_call(line->rec) && (name_is_remembered(memos, context, hit) ||
					remember_name(name_memo(memos, hit), context, hit->name))) {
		out_end(rows->view.out, put_bare_call(at, name_memo(memos, hit),
						      line->rec->type == RECORD_CALL, line->whole));
		return;
	}
	out_end(rows->view.out, at);
	if (is_call && hit_file_op(hit))
		print_file_op(rows->view.out, context, line);
	else if (is_call)
		print_call(rows->view.out, context, line);
	else
		print_comment(rows, context, line);
	out_string(rows->view.out, "\n");
	if ((!record_ends_call(line->rec) || line->whole) && !rows->take_line)
		print_stacks(rows, context, line);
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
