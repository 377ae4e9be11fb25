/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a row's sums are spread over the slices of a trace's time. Charging an event costs no more
 * for it: as each slice ends, the slice gets what the row has gained since the last one.
 */
#ifndef ANALYSIS_COURSE_H
#define ANALYSIS_COURSE_H

#include "analysis/group.h"

#define COURSE_SLICES 32

enum course_sum {
	SUM_IOS, /* that have a time, and of which the row has a part */
	SUM_IO_NS,
	SUM_BYTES,
	SUM_WAITS, /* of which the row has a part */
	SUM_WAIT_NS,

	COURSE_SUMS
};

struct course {
	u64 sums[COURSE_SUMS]; /* of the slices */
	u64 slices[COURSE_SUMS][COURSE_SLICES];
};

/* In these, what is allocated or freed changes *@bytes. */
int course_settle(struct group *group, size_t slice, size_t *bytes);
int course_merge(struct group *group, const struct course *more, size_t *bytes);
void course_drop(struct group *group, size_t *bytes);

/* Joins the slices in pairs, which leaves the second half of them empty. */
void course_halve(struct course *course);

#endif
