/* SPDX-License-Identifier: GPL-2.0 */
/* What waits add up to, in bounded memory: by cause, by culprit, and by the process that waited. */
#ifndef ANALYSIS_VERDICT_H
#define ANALYSIS_VERDICT_H

#include "analysis/samples.h"
#include "event/stream.h"
#include "event/wait_text.h"

/* A culprit is named only if it has at least one in this many of its cause's nanoseconds. */
#define VERDICT_BLAME 4
/* How many processes are ranked. */
#define VERDICT_WAITERS 10

struct verdict_row {
	u64 ns;		/* its share is this over the verdict's */
	u64 waits;	/* that had this cause */
	u64 culprit_ns; /* 0 if it names nobody */
	/* The main ones of the culprit's time, or if there is none, of all the cause's. */
	struct reason reason;
};

struct verdict_waiter {
	u32 pid;
	const char *comm;
	u64 ns, waits;
	enum cause cause; /* the main one */
	u64 cause_ns;
	struct culprit culprit; /* of that cause */
};

struct verdict_sums;

/* Zeroed, it is empty. It owns the names in it. */
struct verdict {
	u64 ns, waits;
	u64 partial;			 /* waits that began before the trace, or did not end */
	char subject[IOTRACE_COMM_SIZE]; /* the name of every process that waited, or empty */
	struct samples longest;		 /* has one, if there are waits */
	struct wall_time longest_wall;	 /* when that began */
	struct samples stalls;		 /* whose WAIT has not come */

	/* verdict_finish() fills these. The lists have the largest first. */
	u64 trace_ns;
	u64 waiting_ns; /* of trace_ns, with at least one thread waiting */
	struct verdict_row rows[CAUSE_COUNT];
	size_t nr_rows;
	struct verdict_waiter waiters[VERDICT_WAITERS];
	size_t nr_waiters;

	struct verdict_sums *sums;
};

/* Give it each WAIT and STALL. A STALL counts only if the stream ends before its WAIT. */
int verdict_put(struct verdict *verdict, struct stream *stream, const struct record_wait *wait);
/* In place of a WAIT of the thread's that is not to count. */
void verdict_forget_stall(struct verdict *verdict, u32 tid);
/* Call it from the view's end. */
int verdict_finish(struct verdict *verdict, struct stream *stream);
/* The same, but it leaves the stalls out, and more may be put afterwards. */
void verdict_sum_up(struct verdict *verdict, const struct stream *stream);
void verdict_deinit(struct verdict *verdict);

/* False if threads waited for little of the time, and never for long. */
bool verdict_blames_storage(const struct verdict *verdict);

/* verdict_print.c has the rest. These two add to @words, which are not yet escaped. */
const char *verdict_headline(struct event_text *words, const struct verdict *verdict);
const char *verdict_because(struct event_text *words, const struct verdict_row *row);

/* The headline and the causes are always printed. */
#define VERDICT_RANKING	 (1U << 0)
#define VERDICT_LONGEST	 (1U << 1)
#define VERDICT_SETTINGS (1U << 2)

/* Begins and ends with a line that is not empty. */
void verdict_text(struct out *out, const struct verdict *verdict, unsigned int sections);
/* A "waited" line, a "verdict" line for each row, and with VERDICT_RANKING, "waiter" lines. */
void verdict_json(struct out *out, const struct verdict *verdict, unsigned int sections);
/* The titles, and a line for each row. */
void verdict_csv(struct out *out, const struct verdict *verdict);
/* Each part of one wait with its chain, and the small ones summed. Lines begin with @indent. */
void wait_parts_text(struct out *out, struct context *context, const struct record_wait *wait,
		     const char *indent);
void wait_stacks_text(struct out *out, struct context *context, const struct record_wait *wait);

#endif
