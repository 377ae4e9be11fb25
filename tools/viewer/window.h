/* SPDX-License-Identifier: GPL-2.0 */
/* The few hundred lines of a list that are around the cursor. Zeroed, it is empty. */
#ifndef VIEWER_WINDOW_H
#define VIEWER_WINDOW_H

#include "viewer/walk.h"

struct window_row {
	struct spot spot;
	u64 start_ns; /* of an I/O on its disk, or of a call */
	u64 time_ns;  /* of its record */
	u64 nest;     /* as line_nest() gives it */
	u32 tid, depth, dev;
	u16 type;
	bool is_bad;
	bool is_whole; /* as in struct flow_line */
	bool is_folded;
	char *text;
};

struct window {
	struct window_row *rows;
	size_t count;
	size_t anchor; /* the first row from the spot that was asked for on, or else the last */
	bool has_first, has_last; /* of the list's lines */
	u64 from_ns;		  /* where its walk began; another from there has the same spots */
};

/* Gets at least @reach rows on each side of @spot, where there are any. Unchanged on failure. */
int window_load(struct window *window, struct source *source, const struct list *list,
		struct spot spot, size_t reach);
void window_clear(struct window *window);

#endif
