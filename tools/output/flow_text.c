// SPDX-License-Identifier: GPL-2.0
/* What a line of the flow says after its margin, and the stacks beneath it. */
#include "event/asides.h"
#include "event/file_op_values.h"
#include "event/script.h"
#include "event/wait_text.h"
#include "output/flow.h"

/* Stacks are wrapped to fit. */
#define FLOW_WIDTH 120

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

static void print_call(struct out *out, struct context *context, const struct flow_line *line)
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

static void print_file_op(struct out *out, struct context *context, const struct flow_line *line)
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

static void print_comment(struct rows *rows, struct context *context, const struct flow_line *line)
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
static void print_stacks(struct rows *rows, struct context *context, const struct flow_line *line)
{
	size_t margin = 1, indent = 2 * (min_u64(line->depth, FLOW_INDENT_MAX) + 1);
	struct stack_ids ids = record_stack_ids(line->rec);
	const char *script = context_name(context, ids.lua);

	for (size_t i = 0; i < rows->columns.count; i++)
		margin += 1 + rows->widths[i];
	print_frames(rows->view.out, margin, indent,
		     script_is_python(script) ? "/* python: " : "/* lua: ", script);
	print_frames(rows->view.out, margin, indent, "/* stack: ", context_name(context, ids.user));
}

noinline void flow_print_text(struct rows *rows, struct context *context,
			      const struct flow_line *line)
{
	bool is_call = line->rec->type == RECORD_ENTER || record_ends_call(line->rec);

	if (is_call && hit_file_op((const void *)line->rec))
		print_file_op(rows->view.out, context, line);
	else if (is_call)
		print_call(rows->view.out, context, line);
	else
		print_comment(rows, context, line);
	out_string(rows->view.out, "\n");
	if ((!record_ends_call(line->rec) || line->whole) && !rows->take_line)
		print_stacks(rows, context, line);
}
