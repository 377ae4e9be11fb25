/* SPDX-License-Identifier: GPL-2.0 */
/* Prints a sorted table of statistics, in any format. */
#ifndef OUTPUT_STATS_STATS_TABLE_H
#define OUTPUT_STATS_STATS_TABLE_H

#include "analysis/groups.h"
#include "event/fields.h"
#include "output/stats/row_name.h"

struct stats_table {
	struct out *out;
	const struct groups *groups;
	u64 from_ns, to_ns; /* the time that it covers */
	u64 limit;	    /* of rows, besides that of the folded ones */
	bool periodic;	    /* in JSON and CSV, each row has those times */
	u64 lost;	    /* with periodic: the events lost in that time */

	/* For text. */
	u64 columns;  /* MEASURE_BITs; the one sorted by is added */
	size_t width; /* of the screen, or 0 if lines may be of any length */
	bool color;
	bool is_tree; /* its rows are from callers_fill() */
};

/* Returns the row after @group, the first for NULL, or NULL. */
const struct group *stats_table_next(const struct stats_table *table, const struct group *group,
				     u64 *shown);
/* The MEASURE_BITs, @among these, that are not 0 in some row. */
u64 stats_table_used_columns(const struct groups *groups, u64 among);
/* That of BYTES if READ and WRITTEN do not add up to it, as after a discard; or 0. */
u64 stats_table_other_bytes_column(const struct groups *groups);
/* Those that text adds when the trace has waits; or 0. */
u64 stats_table_wait_columns(const struct groups *groups);
/* All that a report shows people, of a trace with @begin_flags. */
u64 stats_table_usual_columns(const struct groups *groups, u32 begin_flags);
/* A cell as text shows it. */
struct short_text stats_table_cell(const struct stats_table *table, const struct group *group,
				   enum measure_id id);
/* Begins @cells with those that say which row it is. Every row of a table has the same keys. */
void stats_table_key(struct cells *cells, const struct stats_table *table,
		     const struct group *group, enum format format);
/* Adds the exact values of the MEASURE_BITs @wanted. */
void stats_table_measures(struct cells *cells, const struct stats_table *table,
			  const struct group *group, u64 wanted);

/* Besides its rows, it prints at most this many lines. */
#define STATS_TABLE_EXTRA_LINES 4
void stats_table_text(const struct stats_table *table);
/* The same, but a table by stack alone becomes a tree of callers. */
int stats_table_text_or_tree(const struct stats_table *table);
/* A "table" object, then a "row" object for each row. */
void stats_table_json(const struct stats_table *table);
void stats_table_csv_titles(const struct stats_table *table);
void stats_table_csv(const struct stats_table *table);

/* Parts of those, for other layouts. */
void stats_table_text_footer(const struct stats_table *table, u64 shown);
void stats_table_json_table(const struct stats_table *table);

#endif
