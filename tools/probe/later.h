/* SPDX-License-Identifier: GPL-2.0 */
/*
 * USDT probes in files that the traced processes load later. The dynamic loader calls a function,
 * for debuggers, once it has mapped new files and before it runs their code. The module holds each
 * thread there, while the tool looks at what the process now has.
 */
#ifndef PROBE_LATER_H
#define PROBE_LATER_H

#include "base/text.h"
#include "probe/armed.h"

struct plan;

/* Zeroed, nothing is awaited. */
struct later {
	struct later_loader *loaders;
	size_t nr_loaders;
	bool loaders_sought;
	bool is_on;
	bool has_semaphores;	/* some sites are placed only once their file is loaded */
	struct strings awaited; /* the patterns that have matched nothing so far */

	struct later_file *files; /* that have sites */
	struct later_seen *seen;
	u64 released, unheld;
	bool has_begun, told_unopened;
};

/* Turns it on, and returns true, if a target has a loader that can be followed. */
bool later_turn_on(struct plan *plan);
/* @typed has matched. */
void later_found(struct later *later, const char *typed);
/* After the plan's files are gone. */
void later_deinit(struct later *later);

/* These three do nothing unless something waits for a file. */
int later_arm(struct later *later, struct armed *armed);
/* Lets each thread go that is held. Its notes get @time_ns. A file that fails is only told of. */
int later_serve(struct plan *plan, struct armed *armed, struct stream *stream, u64 time_ns);
/* Says what has never matched. */
void later_end(const struct plan *plan);

#endif
