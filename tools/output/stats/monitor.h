/* SPDX-License-Identifier: GPL-2.0 */
/* What 'top' and 'hist' share: a live trace that is shown an interval at a time. */
#ifndef OUTPUT_STATS_MONITOR_H
#define OUTPUT_STATS_MONITOR_H

#include "capture/session.h"
#include "output/outputs.h"
#include "output/stats/periodic.h"

#define MONITOR_TABLES (BY_ANY & ~BY_BIT(BY_STACK))

/* As typed. What was not given is NULL or 0. */
struct table_spec {
	const char *by;
	const char *sort;
	u64 limit;
	u64 interval_ns;
	u64 count;
};

/*
 * The last three stand for what @spec lacks. It adds what the table needs to @trace.
 * A trace of probes goes by those in place of @by. With waits or probes, the table's own order
 * takes the place of a @sort that is a measure.
 */
int monitor_init(struct periodic *periodic, const struct table_spec *spec,
		 struct session_spec *trace, struct grouping by, enum measure_id sort,
		 u64 interval_ns);
/* Runs the trace, and then undoes monitor_init(). redraws is cleared unless there is a screen. */
int monitor_run(struct periodic *periodic, const struct table_spec *spec,
		const struct session_spec *trace, const struct output_spec *output);

#endif
