/* SPDX-License-Identifier: GPL-2.0 */
/* What 'top' and 'hist' share: a live trace that is shown an interval at a time. */
#ifndef CMD_WATCH_H
#define CMD_WATCH_H

#include "cmd/options.h"
#include "output/stats/periodic.h"

#define WATCH_GROUPS \
	(GROUP_FILTER | GROUP_ROWS | GROUP_LIVE | GROUP_BY | GROUP_PERIODIC | GROUP_STRICT)

/* Reads --by, --sort, --interval and --count. The rest are for the flags that were not given. */
int watch_init(struct periodic *periodic, struct options *options, enum by by, enum measure_id sort,
	       u64 interval_ns);
/* Runs the trace, and then undoes watch_init(). redraws is cleared unless there is a screen. */
int watch_run(struct periodic *periodic, struct options *options);

#endif
