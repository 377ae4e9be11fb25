/* SPDX-License-Identifier: GPL-2.0 */
/* A heat map on the screen. */
#ifndef VIEWER_CHART_H
#define VIEWER_CHART_H

#include "analysis/heatmap.h"
#include "event/notes.h"

/* Below the map come a line of marks and one of times. */
#define CHART_FOOT 2

struct chart {
	const struct heatmap *heat;
	enum timed timed;
	u64 end_ns;
	int left, columns; /* on the screen */
};

struct chart chart_fit(const struct heatmap *heat, enum timed timed, u64 end_ns);
/* Where @column begins. For the one after the last, that is just after the end. */
u64 chart_time(const struct chart *chart, int column);
int chart_column(const struct chart *chart, u64 time_ns);
/* Of the columns from @first to @last. */
void chart_sum(const struct chart *chart, int first, int last, struct heat_column *sum);

/* Takes at most @height lines from @y, and returns the next. The selection is as for chart_sum(). */
int chart_draw(const struct chart *chart, const struct notes *notes,
	       const struct record_begin *begin, int y, int height, int first, int last);

#endif
