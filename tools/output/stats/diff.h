/* SPDX-License-Identifier: GPL-2.0 */
/* What is said of two recordings. It is worded once, for the text, the JSON and the page. */
#ifndef OUTPUT_STATS_DIFF_H
#define OUTPUT_STATS_DIFF_H

#include "analysis/diff_check.h"
#include "event/event_text.h"

struct diff_report {
	struct out *out;
	const struct diff *diff;
	const struct diff_check *checks;
	size_t nr_checks;
	u64 limit; /* of the rows of a table, or 0 */
	bool color;
};

#define DIFF_CELLS_MAX 7

/* A line of a table for people. Only its name is not the tool's own text. */
struct diff_line {
	size_t count;
	const char *titles[DIFF_CELLS_MAX];
	struct short_text cells[DIFF_CELLS_MAX];
	char verdict[128];
	int direction; /* 1 if it has changed for the worse, -1 for the better, else 0 */
	struct event_text name;
};

/* One kind of table: the figures of the total, or the rows by some key. */
struct diff_sheet {
	const struct diff *diff;
	const struct diff_table *table; /* NULL for the figures */
	char title[NUMBER_SIZE * 2];
	const char *name_title;
	size_t count; /* of its lines */
	u32 ratios;   /* a bit for each figure whose change has a column */
	char footer[256];
};

/* Calls @put for each sheet that has something to show. */
void diff_sheets(const struct diff_report *report,
		 void (*put)(void *data, const struct diff_sheet *sheet), void *data);
/* False for a line that is left out. */
bool diff_sheet_line(const struct diff_sheet *sheet, size_t index, struct diff_line *line);

/* Each begins @words anew. What they return is not escaped. */
const char *diff_headline(struct event_text *words, const struct diff *diff);
const char *diff_side_text(struct event_text *words, const struct diff_side *side);
const char *diff_check_text(struct event_text *words, const struct diff *diff,
			    const struct diff_check *check);
/* The filters that the comparison itself applies; empty if there are none. */
const char *diff_filters_text(struct event_text *words, const struct diff *diff);
const char *diff_basis_text(const struct diff *diff);

/* With its unit, and with @sign unless it is 0. */
struct short_text diff_value_text(const struct diff *diff, enum figure_id id, double value,
				  const char *sign);
/* +12%, if that is the @sign of a rise; from a tenfold one on, x12. */
struct short_text diff_ratio_text(double ratio, const char *sign);
void diff_add_changes(struct event_text *words, u32 changes);
void diff_add_name(struct event_text *words, const struct diff_table *table,
		   const struct diff_row *row);

struct diff_word {
	const char *key, *text;
};

extern const struct diff_word change_words[CHANGE_COUNT], outcome_words[OUTCOME_COUNT];
extern const struct diff_word trend_words[TREND_DOWN + 1], check_words[CHECK_FAILED + 1];

void diff_text(const struct diff_report *report);
void diff_json(const struct diff_report *report);

#endif
