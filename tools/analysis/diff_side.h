/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A view that collects one of two recordings to compare: a report's model, whose rows also have
 * their courses. Its slices double in length whenever the trace outgrows them, so it needs only one
 * pass, and a pipe will do.
 */
#ifndef ANALYSIS_DIFF_SIDE_H
#define ANALYSIS_DIFF_SIDE_H

#include "analysis/course.h"
#include "analysis/report_model.h"

enum side_id {
	BEFORE,
	AFTER,

	SIDES
};

struct diff_side {
	struct view view; /* first, so that it can be cast back */
	const char *name; /* of its file; not escaped */
	struct stream *stream;
	struct report_model model;

	struct group total; /* of the I/Os that the totals count, and every wait */
	struct histogram times[COURSE_SLICES]; /* the whole times of those I/Os */
	size_t bytes;			       /* of those two, which need no budget */
	u64 from_ns, slice_ns;
	size_t last; /* the slice that is being filled; after the end, the last one */
	u64 lengths[COURSE_SLICES]; /* of the slices, after the end */
};

/* Makes it the view of @stream. @tables are BY_BITs. Call diff_side_deinit() in either case. */
int diff_side_init(struct diff_side *side, struct stream *stream, u32 tables, bool with_flames);
void diff_side_deinit(struct diff_side *side);

static inline u64 diff_side_ns(const struct diff_side *side)
{
	return side->model.to_ns - side->model.from_ns;
}

static inline u32 diff_side_flags(const struct diff_side *side)
{
	return side->stream->context.begin.flags;
}

#endif
