/* SPDX-License-Identifier: GPL-2.0 */
/* What programs asked of the files of one row, to set beside what reached the disk. Zeroed, it is empty. */
#ifndef ANALYSIS_FILE_USE_H
#define ANALYSIS_FILE_USE_H

#include "event/file_op.h"

/* A ratio is given in millionths. */
#define RATIO_ONE 1000000

struct file_use {
	u64 ops, failed, ns;
	u64 read, written, cancelled;
	u64 judged,
		cached; /* of what was read: that of which the cache's part is known, and that part */
	u64 demanded;	/* what the disk had to give at once */
	u64 fetched;	/* the files' data that it gave */
	u64 unsynced; /* the file written since its last sync; 0 for none, or all ones for several */
	bool is_thinned; /* a filter has left out operations or I/O, so the two do not compare */
	bool fetched_blindly; /* for a read whose demand is not known */
};

void file_use_add(struct file_use *use, const struct record_file_op *op);
void file_use_merge(struct file_use *use, const struct file_use *more);

/*
 * Each returns whether its figure is known, and may set it either way. @read and @written are the
 * row's bytes at the disks.
 */
bool file_use_hit_ratio(const struct file_use *use, u64 *ratio);
bool file_use_readahead(const struct file_use *use, u64 read, u64 *bytes);
bool file_use_amplification(const struct file_use *use, u64 written, u64 *ratio);

/* Data that no traced disk was seen to move is another's, or is still dirty, and so is not 0. */
static inline bool file_use_knows_disk_read(const struct file_use *use, u64 read)
{
	return read || use->read == use->cached;
}

static inline bool file_use_knows_disk_written(const struct file_use *use, u64 written)
{
	return written || use->written <= use->cancelled;
}

#endif
