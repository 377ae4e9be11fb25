/* SPDX-License-Identifier: GPL-2.0 */
/* Prints what was gathered from a recording. */
#ifndef OUTPUT_STATS_REPORT_H
#define OUTPUT_STATS_REPORT_H

#include "analysis/report_model.h"
#include "output/stats/stats_table.h"

/* Of each table and list in the overview, unless --limit says otherwise. */
#define REPORT_ROWS 10

struct report {
	struct out *out;
	struct stream *stream; /* that has ended */
	const struct report_model *model;
	const struct filter_spec *filter; /* the report's own */
	u32 tables;			  /* the BY_BITs to show, of those gathered */
	bool overview;			  /* also list the slowest I/Os, and keep tables short */
	u64 limit;			  /* or 0 */
	bool color;
};

struct stats_table report_stats_table(const struct report *report, enum by by);

void report_text(const struct report *report);
void report_json(const struct report *report);
/* It has room for one table alone, so the rest that must be known goes to standard error. */
void report_csv(const struct report *report, enum by by);

#endif
