/* SPDX-License-Identifier: GPL-2.0 */
/* Tables by operation and by function, and a stream's waits and losses, in Prometheus's text format. */
#ifndef OUTPUT_STATS_METRICS_H
#define OUTPUT_STATS_METRICS_H

#include "analysis/intervals.h"
#include "event/stream.h"

/* What metrics_print() writes begins so. */
#define METRICS_START "# HELP iotrace_"

/* For a row's member of that name. */
enum labels {
	LABELS_NOT_CHOSEN,
	LABELS_USUAL,
	LABELS_WITH_SEQUENCE,
};

/* Begins the family iotrace_NAME. */
void metrics_heading(struct out *out, const char *name, const char *type, const char *help);
void metrics_print(struct out *out, const struct groups *groups, const struct wait_sums *waits,
		   struct stream *stream);
/* Takes a table that profile_count() has filled. */
void metrics_print_functions(struct out *out, const struct groups *groups);

#endif
