/* SPDX-License-Identifier: GPL-2.0 */
/* 'iotracectl view'. */
#ifndef VIEWER_VIEWER_H
#define VIEWER_VIEWER_H

#include "recording/reading.h"
#include "viewer/feed.h"

struct viewer_spec {
	struct reading_spec *input; /* for a live trace its path is that of -w, or NULL */
	feed_trace_fn *trace;	    /* NULL for a recording */
	void *trace_data;
	u64 history_size;
	/* Reads filters as 'replay' does. @filter may point into @words, and needs freeing anyway. */
	int (*read_filters)(const struct strings *words, struct filter_spec *filter);
	unsigned int pane; /* an index of viewer_pane_name() */
	const char *at, *sort;
	bool color;
};

/* NULL after the last. */
const char *viewer_pane_name(size_t index);
/* Returns an exit status, or a failure. */
int viewer_run(const struct viewer_spec *spec);

#endif
