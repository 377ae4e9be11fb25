/* SPDX-License-Identifier: GPL-2.0 */
/* The flow of calls, in uftrace's layout, with each I/O inside the call that submitted it. */
#ifndef OUTPUT_FLOW_H
#define OUTPUT_FLOW_H

#include "event/coroutine.h"
#include "output/rows.h"

/*
 * A line waits this long, in the trace's time, for its call to return or its I/O to end.
 * A replay waits no longer, and so prints what the live trace did.
 */
#define FLOW_WAIT_NS   (200 * NSEC_PER_MSEC)
#define FLOW_BYTES_MAX (8U << 20)

/* Takes over the view of @rows. */
int flow_create(struct rows *rows);
void flow_destroy(struct rows *rows);
int flow_check_columns(const struct columns *columns);

/* Between flow.c, which puts the lines in their order, flow_print.c and flow_text.c. */

/* Deeper lines are indented no further, and begin with their depth. */
#define FLOW_INDENT_MAX 1024

struct flow_line {
	const struct iotrace_rec *rec;
	u64 time_ns;
	u64 place_ns;	 /* of the record that gave it its place, so it never falls */
	u64 previous_ns; /* of the thread's line before, or 0 */
	struct coroutine_id coroutine;
	u32 tid; /* or 0 */
	u32 depth;
	bool whole; /* a CALL that has no opening line, or an I/O that is where it was submitted */
};

#define FLOW_NAME_SIZE 64

/* Escaped text that most lines repeat. Zeroed, it is empty. */
struct flow_memos {
	u32 tid;
	u32 task_len;
	char task[16];
	struct flow_name {
		u64 id;
		u64 names_added; /* the context's, which grows with every change */
		size_t len;
		char text[FLOW_NAME_SIZE];
		char pad[40]; /* to a power of two, which is quicker to index */
	} names[256];
};

void flow_print_heading(struct rows *rows);
void flow_print(struct rows *rows, struct flow_memos *memos, struct context *context,
		const struct flow_line *line);
/* The rest of a line whose margin has been printed. */
void flow_print_text(struct rows *rows, struct context *context, const struct flow_line *line);

#endif
