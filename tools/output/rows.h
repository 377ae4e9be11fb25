/* SPDX-License-Identifier: GPL-2.0 */
/* The views of 'start' and 'replay': a table, the flow of calls, JSON and CSV. */
#ifndef OUTPUT_ROWS_H
#define OUTPUT_ROWS_H

#include "base/escape.h"
#include "base/utf8.h"
#include "event/event_json.h"
#include "event/event_text.h"
#include "event/stream.h"

struct flow;
struct flow_line;
struct io_row;

struct rows {
	struct view view; /* first, so that it can be cast back */
	enum format format;
	const struct strings *field_lists;
	bool color;
	/* If set, it gets the flow's lines, which are then printed only on request, with no stacks. */
	void (*take_line)(struct rows *rows, struct context *context, const struct flow_line *line);

	/* From BEGIN on. */
	struct columns columns;
	struct io_row *io_row;	/* for a table, else NULL */
	struct flow *flow;	/* or NULL */
	u8 widths[FIELD_COUNT]; /* of the flow's columns */
	bool has_usual_margin;	/* those are the duration and the TID */
};

/* The layout and its columns are chosen at BEGIN, by what was traced. */
void rows_init(struct rows *rows, enum format format, const struct strings *field_lists, bool color,
	       struct out *out);
void rows_deinit(struct rows *rows);
/* Fails as BEGIN would, if it had @begin_flags. */
int rows_check(enum format format, const struct strings *field_lists, u32 begin_flags);

/* For rows.c and the file of each format. */

#define BOLD  "\033[1m"
#define RED   "\033[31m"
#define PLAIN "\033[0m"

/* Room for any value once it is escaped and padded. */
#define CELL_SIZE (OUT_TEXT_MAX * ESCAPE_GROWTH + 64)

/* Writes the names of @flags with @separator between. */
char *put_flags(char *to, u64 flags, char separator);
/* For a value of @rec of a kind from VALUE_LINES on. Valid until the next call. */
const char *value_event_text(struct value value, struct context *context,
			     const struct iotrace_rec *rec);
#define NOTE_MARGIN 6

/*
 * A note's text, escaped for a terminal. Its colours end with their line, or without @color are
 * dropped. Each further line begins with @margin and a bar, which ends @width columns after that.
 */
void out_note(struct out *out, const char *text, bool color, const char *margin, int width);

/* Writes a cell of the table, with the gap after it, at @to, which has room for CELL_SIZE. */
char *text_cell(char *to, const struct rows *rows, size_t column, struct context *context,
		const struct iotrace_rec *rec);

void text_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec);
void csv_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec);
void jsonl_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec);
/* These two serve any view. Only an I/O heeds @columns, which may be NULL. */
void jsonl_line(struct out *out, const struct columns *columns, struct context *context,
		const struct iotrace_rec *rec);
void jsonl_end(struct view *view, struct stream *stream);

#endif
