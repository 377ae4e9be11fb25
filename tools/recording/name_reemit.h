/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Holds back names and forks, and puts each just before the first record that needs it.
 * A recording then has none for what it leaves out, and can begin afresh at any point.
 */
#ifndef RECORDING_NAME_REEMIT_H
#define RECORDING_NAME_REEMIT_H

#include "recording/process_tree.h"

enum recall_kind {
	RECALL_DISK,
	RECALL_DEVICE,
	RECALL_CGROUP,
	RECALL_FILE,
	RECALL_NAME,

	RECALL_KINDS
};

struct recalled;

/* Zero it, then set the first two. */
struct recall {
	void (*put)(void *data, const struct iotrace_rec *rec);
	void *data;

	struct recalled *tables[RECALL_KINDS];
	size_t bytes[RECALL_KINDS];
	struct lineage lineage;
	u32 epoch;
	size_t told; /* bytes of names, in this epoch */
};

/* Returns 1 if @rec is a name or a fork, which it now holds, 0 if not, or an error. */
int recall_hold(struct recall *recall, const struct iotrace_rec *rec);
/* Puts what @rec needs, and the reader lacks. */
void recall_prepare(struct recall *recall, const struct iotrace_rec *rec);
/* From now on the reader is taken to know nothing. Call it once before the first prepare. */
void recall_restart(struct recall *recall);
void recall_deinit(struct recall *recall);

#endif
