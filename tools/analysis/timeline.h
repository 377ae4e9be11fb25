/* SPDX-License-Identifier: GPL-2.0 */
/*
 * I/O over time, in a fixed number of columns. When the trace outgrows them, neighbours
 * are joined and each becomes twice as wide. Zeroed, it is empty.
 */
#ifndef ANALYSIS_TIMELINE_H
#define ANALYSIS_TIMELINE_H

#include "analysis/calltree.h"
#include "analysis/renames.h"
#include "event/context.h"

#define TIMELINE_COLUMNS 512
/* Ten for each power of ten from 1 us to 1000 s, and one below and above. */
#define TIMELINE_ROWS 92
/* Each column keeps this many of each kind, so the slowest of any range are known. */
#define TIMELINE_SLOWEST 10

enum op_class {
	OP_CLASS_READ,
	OP_CLASS_WRITE,
	OP_CLASS_OTHER,

	OP_CLASS_COUNT
};

/* What it was, its owner, and its callers. */
#define SLOW_TEXTS 3

struct slow_io {
	u64 whole_ns;
	u64 held_ns;
	u64 end_ns;
	u64 queue_ns; /* these two are UINT64_MAX if there is none */
	u64 sector;
	u32 bytes;
	enum op_class kind;
	u64 named_ns; /* its file has the name that it had then */
	u32 path_len; /* the rest of file is remarks */
	char *file;   /* not escaped until timeline_finish() */
	char texts[]; /* escaped, each with a NUL */
};

struct tally {
	u64 ios, bytes, errors;
	u64 rows[TIMELINE_ROWS];
	struct slow_io *slowest[TIMELINE_SLOWEST]; /* the slowest first, then NULLs */
};

struct column {
	struct tally kinds[OP_CLASS_COUNT];
	u64 lost;
};

struct timeline {
	u64 origin_ns, width_ns;
	size_t count;
	u64 floors[TIMELINE_ROWS]; /* the least whole time of each row */
	struct column columns[TIMELINE_COLUMNS];
};

/* An I/O counts where it ended. @call submitted it, or is NULL. */
int timeline_add_io(struct timeline *timeline, struct context *context,
		    const struct iotrace_rec_io *io, const struct call_node *call);
/* Gives the files of the slowest I/Os the names that they have after @renames. */
int timeline_follow(struct timeline *timeline, const struct renames *renames);
/* Escapes those files, and cuts them as the other texts are. Nothing may be added after it. */
int timeline_finish(struct timeline *timeline);
void timeline_add_lost(struct timeline *timeline, const struct record_lost *lost);
void timeline_deinit(struct timeline *timeline);

#endif
