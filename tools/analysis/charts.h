/* SPDX-License-Identifier: GPL-2.0 */
/* What the HTML page draws: the timeline and the flame graphs. Zeroed, it is empty. It is large. */
#ifndef ANALYSIS_CHARTS_H
#define ANALYSIS_CHARTS_H

#include "analysis/flame.h"
#include "analysis/timeline.h"
#include "analysis/unended.h"
#include "event/stream.h"

struct charts {
	struct timeline timeline;
	/* The time around the trigger, in more detail. Empty unless that was known beforehand. */
	struct timeline close_up;
	struct unended unended;

	u64 flame_ns; /* the sum of the whole times, with the stacks that had to go */
	u64 flame_ios;

	struct flame with_files, without_files;
	bool too_many_files;

	struct flame waits; /* the verdict has their sums */
};

struct time_range {
	u64 from_ns, to_ns;
};

/* What a page shows at first. It may reach beyond the trace. */
struct time_range charts_range_around(const struct record_trigger *trigger);

/* Nothing from before @since_ns is drawn. @trigger may be NULL. */
void charts_begin(struct charts *charts, u64 since_ns, const struct record_trigger *trigger);
/* @call submitted it, or is NULL. */
int charts_add_io(struct charts *charts, struct context *context, const struct iotrace_rec_io *io,
		  const struct call_node *call);
int charts_add_wait(struct charts *charts, struct context *context, struct calltree *tree,
		    const struct record_wait *wait);
void charts_add_lost(struct charts *charts, const struct record_lost *lost);
/* After the last record, adds the stuck I/Os and the @stalls whose ends have not come. */
int charts_add_unended(struct charts *charts, const struct stream *stream,
		       const struct samples *stalls);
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
