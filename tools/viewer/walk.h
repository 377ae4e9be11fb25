/* SPDX-License-Identifier: GPL-2.0 */
/* Goes through the lines of a list of events in order. No list is ever in memory as a whole. */
#ifndef VIEWER_WALK_H
#define VIEWER_WALK_H

#include "viewer/folds.h"
#include "viewer/source.h"

enum list_kind {
	LIST_OF_WAITS,
	LIST_OF_IOS,
	LIST_OF_FLOW,
	LIST_OF_FLIGHT, /* the I/Os that were on a disk at some time, whatever the filters */
};

/* For the rows of a table that no filter can name. */
enum only {
	ONLY_ANY,
	ONLY_NO_OWNER,
	ONLY_NO_FILE,
	ONLY_HOST,
	ONLY_NO_CGROUP,
};

struct list {
	enum list_kind kind;
	u64 from_ns, to_ns;
	enum only only;
	u32 dev;		   /* with LIST_OF_FLIGHT, whose range is then that time */
	const struct folds *folds; /* or NULL */
};

/* The place of a line in its list. */
struct spot {
	u64 ns;
	u64 nth; /* among those at that time */
};

static inline int spot_compare(struct spot a, struct spot b)
{
	return a.ns != b.ns ? (a.ns > b.ns) - (a.ns < b.ns) : (a.nth > b.nth) - (a.nth < b.nth);
}

/* Zero it, then set the members before the gap. It is the first member of its user's state. */
struct walk {
	struct rows rows; /* walk_run() fills this in */
	struct source *source;
	const struct list *list;
	/* Gets each line that is not hidden. To end the walk, it calls walk_stop(). */
	void (*visit)(struct walk *walk);
	/* If set, it may spare the walk segments that are of no interest. */
	bool (*wants)(struct walk *walk, const struct segment *segment);
	bool is_nameless; /* visit() has no use for a line's text */

	/* The line that is being visited. */
	struct context *context;
	const struct flow_line *line;
	struct spot spot;
	enum fold_state fold;

	u64 from_ns; /* its scan may begin earlier */
	struct scan scan;
	struct flow_memos *memos;
};

/* Takes the lines of the list that are from @from_ns to @to_ns. */
int walk_run(struct walk *walk, u64 from_ns, u64 to_ns);

/* @error is 0, or what fail() returned. */
static inline void walk_stop(struct walk *walk, int error)
{
	walk->rows.view.done = true;
	walk->rows.view.error = error;
}

/*
 * Where to begin @walk, if it is to have @lines before @time_ns. Each further @attempt goes back
 * further, and the last gives where the list begins.
 */
u64 walk_lead_in(struct walk *walk, u64 time_ns, u64 lines, unsigned int attempt);

/* walk_text.c has these. @line is the one being visited, or a copy. The text is escaped. */
const char *walk_text(struct walk *walk, const struct flow_line *line);
const char *list_heading(enum list_kind kind);
/* Seconds since @begin, with a minus for a time before it. */
struct short_text elapsed_text(const struct record_begin *begin, u64 time_ns, int decimals);

#endif
