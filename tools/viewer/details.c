// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "event/script.h"
#include "event/wait_text.h"
#include "viewer/details.h"

#define LABEL "%-15s "

struct inspecting {
	struct walk walk; /* first, so that it can be cast back */
	const struct window_row *row;
	struct strings *page; /* or NULL, for the text of a note */
	char *note;
};

static char cell[CELL_SIZE];

int page_add(struct strings *page, const char *before, const char *text, size_t len)
{
	*escape_text(cell, text, min_u64(len, OUT_TEXT_MAX)) = '\0';
	return strings_add(page, "%s%s", before, cell);
}

/* @lines may be NULL. */
static int add_lines(struct strings *page, const char *title, const char *indent, const char *lines)
{
	int err = lines && title ? strings_add(page, "%s", title) : 0;

	while (!err && lines && *lines) {
		size_t len = strcspn(lines, "\n");

		err = page_add(page, indent, lines, len);
		lines += len + !!lines[len];
	}
	return err;
}

static bool field_is_listed(enum field_id id)
{
	return id != FIELD_STACK && id != FIELD_LUA_STACK && id != FIELD_PYTHON_STACK &&
	       id != FIELD_DELTA && id != FIELD_TASK && id != FIELD_ELAPSED && id != FIELD_MAJOR &&
	       id != FIELD_MINOR && id != FIELD_TYPE && id != FIELD_TEXT;
}

/* Each is named as for --fields. */
static int add_fields(struct strings *page, struct context *context, const struct iotrace_rec *rec)
{
	struct rows rows = { .columns.count = 1 };
	int err = strings_add(page, "%s", "");

	for (enum field_id id = 0; id < FIELD_COUNT && !err; id++) {
		struct short_text scratch;
		struct value value;

		if (!field_is_listed(id))
			continue;
		value = field_value(id, context, rec, &scratch);
		if (value.kind == VALUE_ABSENT)
			continue;
		rows.columns.ids[0] = id;
		*text_cell(cell, &rows, 0, context, rec) = '\0';
		if (value.kind == VALUE_MOMENT)
			snprintf(cell, sizeof(cell), "%s s",
				 elapsed_text(&context->begin, value.number, 9).text);
		err = strings_add(page, LABEL "%s%s",
				  id == FIELD_OP ? fields[id].key : fields[id].name,
				  cell + strspn(cell, " "), value.kind == VALUE_SPAN ? " ms" : "");
	}
	return err;
}

static int add_part(struct strings *page, struct context *context, const struct record_wait *wait,
		    const struct wait_part *part)
{
	struct short_text scratch;
	struct reason reason = part_reason(context, part, &scratch);
	struct event_text words;
	char head[3 * NUMBER_SIZE];

	words.len = 0;
	snprintf(head, sizeof(head), "%s (%s) %s, because of ", span_text(part->ns).text,
		 share_text(part->ns, wait->duration_ns).text, cause_name(part->cause));
	event_text_reason(&words, &reason);
	return strings_add(page, "%s", "")			   ?:
		       page_add(page, head, words.text, words.len) ?:
		       add_lines(page, "  Chain, from the waiter to the root:", "    ", reason.chain) ?:
		       add_lines(page, "  Settings that bear on it:", "    ", reason.settings);
}

static int add_stack(struct strings *page, const char *title, struct context *context, u64 id)
{
	if (!id)
		return 0;
	return strings_add(page, "%s", "") ?:
		       add_lines(page, title, "  ", context_name(context, id) ?: "?");
}

/* As a line of text says it, with no columns. */
static const char *describe(struct event_text *words, struct context *context,
			    const struct iotrace_rec *rec)
{
	if (event_text_remark(words, context, rec))
		return words->text;
	if (wait_of(rec)) {
		event_text_waiter(words, wait_of(rec));
		event_text_add(words, " ");
		return event_text_wait(words, context, wait_of(rec));
	}
	if (rec->type == IOTRACE_REC_IO || rec->type == IOTRACE_REC_SUBMIT)
		return event_text_io(words, context, (const void *)rec);
	return event_text_hit(words, context, (const void *)rec);
}

static int add_record(struct strings *page, struct context *context, const struct iotrace_rec *rec)
{
	const struct record_wait *wait = wait_of(rec);
	struct stack_ids stacks = record_stack_ids(rec);
	bool is_python = script_is_python(context_name(context, stacks.lua));
	struct event_text words;
	int err;

	words.len = 0;
	err = add_lines(page, NULL, "",
			rec->type == IOTRACE_REC_NOTE ?
				note_plain(((const struct iotrace_rec_note *)rec)->text) :
				describe(&words, context, rec));
	for (size_t i = 0; wait && i < wait->nr_parts && !err; i++)
		err = add_part(page, context, wait, &wait->parts[i]);
	return err ?:
		       add_stack(page, is_python ? "Python stack:" : "Lua stack:", context, stacks.lua) ?:
		       add_stack(page, "Stack:", context, stacks.user) ?:
		       add_fields(page, context, rec);
}

static void inspecting_visit(struct walk *walk)
{
	struct inspecting *inspecting = (struct inspecting *)walk;
	const struct window_row *row = inspecting->row;
	const struct iotrace_rec *rec = walk->line->rec;

	/* The row of a folded call stands where the call began, and is of its end. */
	if (spot_compare(walk->spot, row->spot) < 0 ||
	    (row->is_folded && rec->time_ns <= row->time_ns &&
	     (rec->type != row->type || rec->time_ns != row->time_ns ||
	      walk->line->tid != row->tid)))
		return;
	if (rec->type != row->type || rec->time_ns != row->time_ns) {
		walk_stop(walk, 0);
	} else if (inspecting->page) {
		walk_stop(walk, add_record(inspecting->page, walk->context, rec));
	} else {
		inspecting->note = strdup(((const struct iotrace_rec_note *)rec)->text);
		walk_stop(walk, inspecting->note ? 0 : fail_memory());
	}
}

static int inspect(struct inspecting *inspecting, struct source *source, const struct list *list,
		   const struct window *window)
{
	int err;

	inspecting->walk =
		(struct walk){ .source = source, .list = list, .visit = inspecting_visit };
	err = walk_run(&inspecting->walk, window->from_ns, UINT64_MAX);
	if (err || inspecting->note || (inspecting->page && inspecting->page->count))
		return err;
	return fail("that line is no longer in the recording");
}

int details_describe(struct strings *page, struct source *source, const struct list *list,
		     const struct window *window, const struct window_row *row)
{
	return inspect(&(struct inspecting){ .row = row, .page = page }, source, list, window);
}

int details_note(char **text, struct source *source, const struct list *list,
		 const struct window *window, const struct window_row *row)
{
	struct inspecting inspecting = { .row = row };
	int err = inspect(&inspecting, source, list, window);

	*text = inspecting.note;
	return err;
}
