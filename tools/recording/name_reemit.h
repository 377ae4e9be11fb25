/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Holds back names and forks, and puts each just before the first record that needs it.
 * A recording then has none for what it leaves out, and can begin afresh at any point.
 * The last step of the wall clock is repeated there too.
 */
#ifndef RECORDING_NAME_REEMIT_H
#define RECORDING_NAME_REEMIT_H

#include "event/kinds.h"
#include "recording/process_tree.h"

#define NR_NAME_KINDS  (KIND_NAME - KIND_DISK + 1)
#define REEMIT_SETTLED 512

struct held_name;

/* Zero it, then set the first two. */
struct name_reemit {
	void (*put)(void *data, const struct iotrace_rec *rec);
	void *data;

	struct held_name *tables[NR_NAME_KINDS]; /* from KIND_DISK on */
	size_t bytes[NR_NAME_KINDS];
	struct process_tree tree;
	struct record_clock clock; /* the last step; its size is 0 if there was none */
	u32 clock_epoch;
	u32 epoch;
	size_t told; /* bytes of names, in this epoch */
	/* IDs that need nothing more in their epoch, so that most records search no table. */
	struct settled_id {
		u64 id;
		u32 space, epoch;
	} settled[REEMIT_SETTLED];
};

/* Returns 1 if @rec is a name or a fork, which it now holds, 0 if not, or an error. */
int reemit_hold(struct name_reemit *reemit, const struct iotrace_rec *rec);
/* Puts what @rec needs, and the reader lacks. */
void reemit_prepare(struct name_reemit *reemit, const struct iotrace_rec *rec);
/* Puts every name that it holds, the oldest of each kind first. */
void reemit_put_all(struct name_reemit *reemit);
/* From now on the reader is taken to know nothing. Call it once before the first prepare. */
void reemit_restart(struct name_reemit *reemit);
void reemit_deinit(struct name_reemit *reemit);

#endif
