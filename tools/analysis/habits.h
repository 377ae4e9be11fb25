/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the ways of using files that cost a program time, and the code that has each. Zeroed, it is empty. */
#ifndef ANALYSIS_HABITS_H
#define ANALYSIS_HABITS_H

#include "analysis/heavy.h"
#include "event/event_text.h"
#include "event/file_op.h"

enum habit_kind {
	HABIT_TINY_READS,
	HABIT_TINY_WRITES,
	HABIT_REOPENING,
	HABIT_FAILED_LOOKUPS,
	HABIT_EAGER_SYNCS,

	HABIT_KINDS
};

/* Of each kind. One that has the least share that is told is sure of a place. */
#define HABIT_PLACES 64
#define HABIT_TRAILS 4096

enum habit_text {
	HABIT_FILE,
	HABIT_FUNCTION, /* the traced call that it is inside */
	HABIT_STACK,
	HABIT_LUA_STACK,

	HABIT_TEXTS
};

/* One piece of code's operations of one kind, on one file unless they are lookups. */
struct habit {
	struct heavy heavy; /* its weight is their time */
	enum habit_kind kind;
	u64 count, bytes;
	u64 first_ns, last_ns;
	u32 pid, tid; /* each 0 if there were several */
	char comm[IOTRACE_COMM_SIZE];
	bool has_other_files, stack_was_asked;
	char *texts[HABIT_TEXTS]; /* not escaped; NULL if it is not known */
};

struct habits {
	u64 ns; /* that threads spent in all file operations */
	struct habit seen[HABIT_KINDS][HABIT_PLACES];
	/*
	 * How often a process has written a file since its last sync. A clash forgets that.
	 * Under another key: that its last read of the file was large.
	 */
	struct write_trail {
		u64 key, writes;
	} trails[HABIT_TRAILS];

	/* After habits_finish(): those that are worth telling, the costliest first. */
	size_t count;
	const struct habit *found[HABIT_KINDS * HABIT_PLACES];
};

int habits_put(struct habits *habits, struct context *context, const struct record_file_op *op);
void habits_finish(struct habits *habits);
void habits_deinit(struct habits *habits);

/* Its name in JSON, and what would help. */
const char *habit_name(const struct habit *habit);
const char *habit_remedy(const struct habit *habit);
/* Each begins @words anew. They say what was done; and by which threads, in which call. */
const char *habit_text(struct event_text *words, const struct habit *habit);
const char *habit_culprit_text(struct event_text *words, const struct habit *habit);

#endif
