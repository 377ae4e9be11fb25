/* SPDX-License-Identifier: GPL-2.0 */
/* What files and folders are called by now, in bounded memory. Zeroed, it is empty. */
#ifndef EVENT_LINEAGE_H
#define EVENT_LINEAGE_H

#include "event/context.h"

struct lineage {
	struct names successors; /* of IDs of FILE records */
	struct names moves;	 /* of paths, since any of them may be a folder's */
};

int lineage_put(struct lineage *lineage, struct context *context,
		const struct iotrace_rec_rename *rename);
/*
 * Makes *@file the ID that the file has after its own renames. If a folder above it has moved
 * too, no FILE record has its path: this then writes that to @path, and returns true.
 */
bool lineage_follow(struct lineage *lineage, struct context *context, u64 *file,
		    char path[FILE_PATH_MAX + 1]);
void lineage_deinit(struct lineage *lineage);

#endif
