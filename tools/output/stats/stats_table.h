/* SPDX-License-Identifier: GPL-2.0 */
/* Prints a sorted table of statistics, in any format. */
#ifndef OUTPUT_STATS_STATS_TABLE_H
#define OUTPUT_STATS_STATS_TABLE_H

#include "analysis/groups.h"
#include "event/event_text.h"
#include "event/fields.h"

struct sheet {
	struct out *out;
	const struct groups *groups;
	struct context *context; /* for the aliases of disks */
	u64 from_ns, to_ns;	 /* the time that it covers */
	u64 limit;		 /* of rows, besides that of the folded ones */
	bool periodic;		 /* in JSON and CSV, each row has those times */
	u64 lost;		 /* with periodic: the events lost in that time */

	/* For text. */
	u32 columns;  /* MEASURE_BITs; the one sorted by is added */
	size_t width; /* of the screen, or 0 if lines may be of any length */
	bool color;
};

/* The MEASURE_BITs that a report shows as text. */
u32 sheet_usual_columns(const struct groups *groups);
/* What people call a row. It is not escaped. */
const char *sheet_label(struct phrase *phrase, const struct sheet *sheet,
			const struct group *group);
/* A cell as text shows it. */
struct short_text sheet_cell(const struct sheet *sheet, const struct group *group,
			     enum measure_id id);

/* Besides its rows, it prints at most this many lines. */
#define SHEET_EXTRA_LINES 4
void sheet_text(const struct sheet *sheet);
/* A "table" object, then a "row" object for each row. */
void sheet_json(const struct sheet *sheet);
void sheet_csv_titles(const struct sheet *sheet);
void sheet_csv(const struct sheet *sheet);

/* Parts of those, for other layouts. A key is what says which row it is. */
void sheet_text_footer(const struct sheet *sheet, u64 shown);
void sheet_json_table(const struct sheet *sheet);
void sheet_json_key(struct json *json, const struct sheet *sheet, const struct group *group);
void sheet_csv_key_titles(const struct sheet *sheet);
void sheet_csv_key(const struct sheet *sheet, const struct group *group);

/* Returns the row after @group, the first for NULL, or NULL. */
const struct group *sheet_next(const struct sheet *sheet, const struct group *group, u64 *shown);
/* False if the sheet covers no time. */
bool sheet_rate(const struct sheet *sheet, u64 value, double *per_second);

/* Escapes @text, and cuts out its middle if it would take more than @room columns. */
void out_fitted(struct out *out, const char *text, size_t room);

#endif
