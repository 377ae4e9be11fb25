/* SPDX-License-Identifier: GPL-2.0 */
/* A flat row for programs, which is filled once and then written as JSON or as CSV. */
#ifndef OUTPUT_STATS_CELLS_H
#define OUTPUT_STATS_CELLS_H

#include "base/units.h"
#include "event/event_text.h"

#define CELLS_MAX 80

/* Set only count, to 0, to begin one. */
struct cells {
	size_t count;
	struct cell {
		const char *key;
		enum {
			CELL_LITERAL,
			CELL_TEXT,
			CELL_LINES
		} kind;
		const char *text; /* NULL if the row has no such value */
		struct short_text number;
	} items[CELLS_MAX];
	struct short_text by; /* room for the text of that cell */
};

/* JSON leaves out, and CSV leaves empty, what is NULL, not @known or not @set. Text must last. */
void cells_add_text(struct cells *cells, const char *key, const char *text);
/* Keeps a copy of at most the first @len bytes, which are no more than NUMBER_SIZE. */
void cells_add_start(struct cells *cells, const char *key, const char *text, int len);
/* @lines has one for each frame of a stack. */
void cells_add_lines(struct cells *cells, const char *key, const char *lines);
void cells_add_number(struct cells *cells, const char *key, bool known, u64 number);
void cells_add_rate(struct cells *cells, const char *key, bool known, double rate);
void cells_add_flag(struct cells *cells, const char *key, bool set);

/* Adds members to an open object. */
void cells_json(struct json *json, const struct cells *cells);
void cells_csv_titles(struct out *out, const struct cells *cells);
void cells_csv(struct out *out, const struct cells *cells);

#endif
