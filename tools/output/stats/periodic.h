/* SPDX-License-Identifier: GPL-2.0 */
/* Prints each interval of 'top' or 'hist': its totals, what befell it, and its table. */
#ifndef OUTPUT_STATS_PERIODIC_H
#define OUTPUT_STATS_PERIODIC_H

#include "analysis/intervals.h"
#include "analysis/samples.h"
#include "output/rows.h"
#include "output/screen.h"
#include "output/stats/prometheus.h"
#include "output/stats/stats_table.h"

/* How a table is printed in each format. */
struct layout {
	void (*text)(const struct stats_table *table);
	void (*json)(const struct stats_table *table);
	void (*csv_titles)(const struct stats_table *table);
	void (*csv)(const struct stats_table *table);
};

struct periodic {
	struct intervals intervals; /* first, so that it can be cast back */
	const struct layout *layout;
	enum format format;
	u64 limit;		     /* of rows, or 0 */
	u64 columns, columns_if_any; /* for the table, as in struct by_columns */
	bool color;
	bool redraws;
	struct screen screen;
	struct prometheus *prometheus; /* or NULL */

	struct samples notices; /* the latest stuck I/Os and notes, for text */
	struct rows rows;	/* prints those as JSON */
};

/* Call it once the members before notices are set. With @out NULL nothing is printed. */
void periodic_attach(struct periodic *periodic, struct out *out);
void periodic_deinit(struct periodic *periodic);

#endif
