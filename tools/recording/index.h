/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tells a reader which segments of a recording it can pass over, and gives it the names, forks and
 * bookkeeping that were in them. It comes from the file, which may be hostile, or from an indexer.
 */
#ifndef RECORDING_INDEX_H
#define RECORDING_INDEX_H

#include "analysis/overview.h"
#include "recording/index_part.h"

/* Zeroed, it is empty. */
struct index {
	struct index_part parts[PART_ROOT];
	struct segment *segments;
	size_t nr_segments;
	/* Of one from a file. */
	u64 overview_at; /* in PART_TABLE */
	u32 flags;
};

/* False, with @index empty, unless the @size bytes of @fd end in a sound one. */
bool index_load(struct index *index, int fd, u64 size);
void index_deinit(struct index *index);

/* The segment that has the byte at @offset. */
size_t index_segment_at(const struct index *index, u64 offset);

/* index_overview.c has these two. The first adds to PART_TABLE. @overview is empty for the second. */
int index_add_overview(struct index *index, const struct overview *overview);
bool index_load_overview(struct index *index, struct overview *overview);

#endif
