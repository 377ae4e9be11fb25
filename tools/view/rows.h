/* SPDX-License-Identifier: GPL-2.0 */
/* The views that print a row for each I/O. */
#ifndef VIEW_ROWS_H
#define VIEW_ROWS_H

#include "trace/stream.h"
#include "view/fields.h"

struct rows {
	struct view view; /* first, so that it can be cast back */
	struct columns columns;
	bool color;
};

void rows_init(struct rows *rows, enum format format, const struct columns *columns, bool color,
	       struct out *out);

/* For rows.c and the file of each format. */

/* Room for any value once it is escaped. A cgroup's path is the longest. */
#define CELL_SIZE (IOTRACE_CGROUP_PATH_SIZE * 8)

/* Writes the names of @flags with @separator between. */
char *put_flags(char *to, u64 flags, char separator);

void text_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec);
void csv_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec);
void jsonl_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec);
void jsonl_end(struct view *view, struct stream *stream);

#endif
