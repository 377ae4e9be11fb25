/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the module's sleeps into waits: it gathers those of each call, and has each explained. */
#ifndef WAIT_WAITS_H
#define WAIT_WAITS_H

#include "kernel/module.h"
#include "wait/settings.h"
#include "wait/syscalls.h"

struct draft;

/* Zero it, set the first five, and call waits_init(). */
struct waits {
	struct stream *stream;
	struct module *module;
	u32 id; /* of the trace */
	/*
	 * Fills in the function and the stacks of @wait, whose call's first sleep was at @call_ns.
	 * @kernel has the frames of its longest sleep, if the places keep those; else it is NULL.
	 */
	int (*locate)(void *data, struct record_wait *wait, u64 call_ns, const char *kernel);
	void *data;

	struct places places;
	struct history history;
	struct settings settings;
	struct draft *drafts; /* by thread: the waits that have not ended */
	struct name_ref syscalls[SYSCALLS_MAX];
	u64 lost; /* waits whose times made no sense */
};

int waits_init(struct waits *waits);
void waits_deinit(struct waits *waits);

/* Takes every IO, SLEEP and FREEZE, as they come out of a lookahead. */
int waits_put(struct waits *waits, const struct iotrace_rec *rec);

/*
 * Puts a record of @type for the call that @sleep is in. The sleep has not ended, and is in the
 * history as if it had. Returns 1 if the call has waited for storage, and else 0 or an error.
 */
int waits_put_open(struct waits *waits, const struct past_sleep *sleep, enum record_type type);
/* Puts the waits that are left. */
int waits_end(struct waits *waits, u64 time_ns);

#endif
