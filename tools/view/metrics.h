/* SPDX-License-Identifier: GPL-2.0 */
/* A table by operation, and a stream's losses, in Prometheus's text format. */
#ifndef VIEW_METRICS_H
#define VIEW_METRICS_H

#include "stats/groups.h"
#include "trace/stream.h"

/* What metrics_print() writes begins so. */
#define METRICS_START "# HELP iotrace_"

void metrics_print(struct out *out, const struct groups *groups, struct stream *stream);

#endif
