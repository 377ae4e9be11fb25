/* SPDX-License-Identifier: GPL-2.0 */
/* What the HTML page draws: the timeline and the flame graphs. Zeroed, it is empty. It is large. */
#ifndef ANALYSIS_CHARTS_H
#define ANALYSIS_CHARTS_H

#include "analysis/flame.h"
#include "analysis/timeline.h"

struct charts {
	struct timeline timeline;
	u64 flame_ns; /* the sum of the whole times, with the stacks that had to go */
	u64 flame_ios;

	struct flame with_files, without_files;
	bool too_many_files;

	struct flame waits; /* the verdict has their sums */
};

/* @call submitted it, or is NULL. */
int charts_add_io(struct charts *charts, struct context *context, const struct iotrace_rec_io *io,
		  const struct call_node *call);
int charts_add_wait(struct charts *charts, struct context *context, struct calltree *tree,
		    const struct record_wait *wait);
/* Gives the files the names that they have after @renames. */
int charts_follow(struct charts *charts, const struct renames *renames);
/* Makes them fit to be drawn. */
int charts_finish(struct charts *charts);
void charts_deinit(struct charts *charts);

/* The flame graph to draw, of the whole time. */
static inline struct flame *charts_flame(struct charts *charts)
{
	return charts->too_many_files ? &charts->without_files : &charts->with_files;
}

#endif
