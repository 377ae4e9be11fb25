/* SPDX-License-Identifier: GPL-2.0 */
/* A view that prints nothing: it gathers all that a report shows, in bounded memory. */
#ifndef ANALYSIS_REPORT_MODEL_H
#define ANALYSIS_REPORT_MODEL_H

#include "analysis/excerpt.h"
#include "analysis/nesting.h"

/* For all the tables together. */
#define REPORT_MODEL_BUDGET (40U << 20)
/* Of each list of I/Os. */
#define REPORT_MODEL_SAMPLES_MAX 100
#define REPORT_MODEL_SAMPLES	 10

struct report_model {
	struct view view; /* first, so that it can be cast back */
	u32 wanted;	  /* BY_BITs; from BEGIN on, only those that the trace can fill */

	/* After the view's end these are complete, and sorted. */
	struct groups tables[BY_COUNT];
	struct samples slowest;
	struct samples failed; /* these two have the earliest */
	struct samples stuck;
	struct samples longest; /* calls, which stand in for I/O in a trace without disks */
	struct excerpt notes;	/* those nearest to what these lists have */
	u64 from_ns, to_ns;	/* the time that rates are over */

	struct nesting nesting;
};

/*
 * Tables that have the measure @sort are sorted by it; MEASURE_COUNT leaves each its own.
 * Each list keeps @samples, or GATHER_SAMPLES if that is 0.
 */
void report_model_init(struct report_model *model, u32 wanted, enum measure_id sort, u64 samples);
void report_model_deinit(struct report_model *model);

/* Whether a trace with these BEGIN_ flags has what the table needs. */
bool by_is_possible(enum by by, u32 begin_flags);

#endif
