/* SPDX-License-Identifier: GPL-2.0 */
/* What a stream comes to at a glance: its totals, its verdict in words, and a heat map. */
#ifndef ANALYSIS_OVERVIEW_H
#define ANALYSIS_OVERVIEW_H

#include "analysis/heatmap.h"
#include "analysis/verdict.h"

/* It is large. Zeroed, it is empty. Its texts are not escaped. */
struct overview {
	struct view view; /* first, so that it can be cast back; overview_init() fills it in */
	struct heatmap heat;
	struct verdict verdict;

	/* overview_sum_up() fills these. An index holds them and the heat map, but not the verdict. */
	struct totals totals;
	char *headline; /* NULL in a trace without waits */
	char *stall;	/* of a thread that is still waiting, or NULL */
	struct overview_cause {
		u64 ns;
		char *because;
	} causes[CAUSE_COUNT];
};

void overview_init(struct overview *overview);
void overview_deinit(struct overview *overview);

/* For overview_put(): any record but an IO. */
int overview_put_other(struct overview *overview, struct stream *stream,
		       const struct iotrace_rec *rec);

/* In place of its view, for a caller that has had record_timed() already. */
static inline int overview_put(struct overview *overview, struct stream *stream,
			       const struct iotrace_rec *rec, enum timed timed, u64 ns)
{
	bool is_io = rec->type == IOTRACE_REC_IO;

	if (timed != TIMED_COUNT &&
	    (is_io ? !stream_is_covered(stream, (const void *)rec) : record_is_event(rec)))
		heatmap_add(&overview->heat, rec->time_ns, timed, ns);
	return is_io ? 0 : overview_put_other(overview, stream, rec);
}

/* Unless the stream @has_ended, more may be put afterwards. */
int overview_sum_up(struct overview *overview, struct stream *stream, bool has_ended);

#endif
