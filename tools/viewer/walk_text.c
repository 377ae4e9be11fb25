// SPDX-License-Identifier: GPL-2.0
/* The text of a list's lines. What says most comes first, since a screen may have 80 columns. */
#include <stdio.h>

#include "event/asides.h"
#include "event/wait_text.h"
#include "viewer/walk.h"

#define TIME_WIDTH  11
#define DISK_WIDTH  7
#define OWNER_WIDTH 18
/* A longer line is cut; the event's own page has all of it. */
#define LINE_MAX_SIZE 2048

const char *list_heading(enum list_kind kind)
{
	if (kind == LIST_OF_FLOW)
		return "    TIME(s)    DURATION     TID     FUNCTION";
	if (kind == LIST_OF_WAITS)
		return "    TIME(s) WAITED(ms) PROCESS            CAUSE       IN";
	return "    TIME(s)   TOOK(ms) DISK    T    BYTES PROCESS            FILE";
}

struct short_text elapsed_text(const struct record_begin *begin, u64 time_ns, int decimals)
{
	u64 begin_ns = begin->rec.time_ns;
	u64 ns = time_ns < begin_ns ? begin_ns - time_ns : time_ns - begin_ns;
	struct short_text text;
	int len = snprintf(text.text, sizeof(text.text), "%s%llu.%09llu",
			   time_ns < begin_ns ? "-" : "", ns / NSEC_PER_SEC, ns % NSEC_PER_SEC);

	text.text[len - 9 + decimals] = '\0';
	return text;
}

static void put_io(struct out *out, struct context *context, const struct iotrace_rec_io *io,
		   struct event_text *words)
{
	struct iotrace_share share = { .pid = io->pid, .tid = io->tid, .flags = io->flags };
	const char *process = io_origin(io)->process;
	struct short_text scratch;
	u64 ns;

	out_printf(out, "%10s ", record_timed(&io->rec, &ns) == TIMED_IO ? ms_text(ns).text : "?");
	out_text(out, device_label(context, io->dev, io->partition, &scratch) ?: "?", DISK_WIDTH);
	out_printf(out, " %-2s %7u ", op_letters(io->op), io->bytes);
	memcpy(share.comm, io->comm, sizeof(share.comm));
	memcpy(share.process, process, sizeof(share.process));
	out_text(out, event_text_share_owner(words, &share), OWNER_WIDTH);
	out_string(out, " ");
	words->len = 0;
	if (io->error)
		out_printf(out, "%s ", error_value(io->error, &scratch).text);
	event_text_file(words, context, io);
	if (!words->len && !(io->flags & IOTRACE_IO_NO_SECTOR))
		event_text_number(words, "sector ", io->sector);
	else if (!words->len)
		event_text_add(words, "-");
	out_text(out, event_text_asides(words, context, io), 0);
}

static void put_wait(struct out *out, struct context *context, const struct record_wait *wait,
		     struct event_text *words)
{
	const struct wait_part *part = wait_main_part(wait);
	struct short_text scratch;
	struct culprit culprit = part_culprit(context, part, &scratch);
	struct short_text took = ms_text(wait->duration_ns);

	out_printf(out, "%*s%s ", 10 - (int)min_u64(strlen(took.text), 10),
		   wait_is_whole(wait) ? "" : ">", took.text);
	out_text(out,
		 event_text_task(words, *wait->process ? wait->process : wait->comm, wait->pid),
		 OWNER_WIDTH);
	out_printf(out, " %-11s ", cause_name(part->cause));
	words->len = 0;
	event_text_add(words, wait_has_ended(wait) ? "" : "still in ");
	event_text_wait_call(words, context, wait);
	event_text_add(words, culprit.kind ? ", by " : "");
	out_text(out, event_text_culprit(words, &culprit), 0);
}

static void put_remark(struct out *out, struct context *context, const struct flow_line *line,
		       struct event_text *words)
{
	if (line->rec->type == IOTRACE_REC_NOTE && line->tid)
		out_printf(out, "note [%u]: ", line->tid);
	else if (line->rec->type == IOTRACE_REC_NOTE)
		out_string(out, "note: ");
	event_text_remark(words, context, line->rec);
	words->text[strcspn(words->text, "\n")] = '\0';
	out_text(out, words->text, 0);
}

const char *walk_text(struct walk *walk, const struct flow_line *line)
{
	struct context *context = walk->context;
	struct out *out = walk->rows.view.out;
	struct event_text words;
	size_t len;

	words.len = 0;
	out->len = 0;
	out_printf(out, "%*s ", TIME_WIDTH, elapsed_text(&context->begin, line->place_ns, 6).text);
	if (walk->rows.flow) {
		out_string(out, walk->fold == FOLD_SHOWN ? " " : "+");
		flow_print(&walk->rows, walk->memos, context, line);
	} else if (line->rec->type == IOTRACE_REC_IO) {
		put_io(out, context, (const void *)line->rec, &words);
	} else if (wait_of(line->rec)) {
		put_wait(out, context, wait_of(line->rec), &words);
	} else {
		put_remark(out, context, line, &words);
	}
	out_bytes(out, "", 1);
	len = strcspn(out->data, "\n");
	out->data[len > LINE_MAX_SIZE ? utf8_boundary(out->data, LINE_MAX_SIZE) : len] = '\0';
	/* Nothing is ever written from it. */
	out->len = 0;
	out->error = 0;
	return out->data;
}
