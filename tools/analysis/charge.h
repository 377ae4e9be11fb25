/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Charges I/O, waits and file operations to the rows of a table. Each share's row gets its bytes, and that fraction of the
 * sums of time. The I/O is counted once, in the row of its own owner and file, so that counts
 * and sums add up to the totals. Its time is in the percentiles of every row that has a share.
 */
#ifndef ANALYSIS_CHARGE_H
#define ANALYSIS_CHARGE_H

#include "analysis/keys.h"
#include "event/stream.h"

/* For charge_io(). */
int charge_io_slowly(struct groups *groups, struct stream *stream, const struct iotrace_rec_io *io);

static inline u64 charge_cache_key(const struct iotrace_rec_io *io)
{
	return (u64)io->dev << 9 | io->op << 1 | 1;
}

static inline struct cached_group *charge_cache_slot(struct groups *groups, u64 key)
{
	return &groups->cached[(key * 0x9e3779b97f4a7c15ULL >> 56) % GROUPS_CACHED];
}

/* Only a table that has disks takes an I/O which another layer of its stack counts. */
static inline int charge_io(struct groups *groups, struct stream *stream,
			    const struct iotrace_rec_io *io)
{
	/* A table of disks caches its rows, so that most I/Os need no search. */
	if (groups->has_cached && groups->bytes <= groups->budget) {
		const struct cached_group *cached = charge_cache_slot(groups, charge_cache_key(io));

		if (cached->key == charge_cache_key(io) &&
		    cached->disk_changes == stream->disk_changes)
			return group_add_io(cached->group, io, GROUP_SPLIT, &groups->bytes);
	}
	return charge_io_slowly(groups, stream, io);
}

int charge_tally(struct groups *groups, struct stream *stream, const struct iotrace_tally *tally);

/*
 * Each part's time goes to that part's row. The wait is counted once, in the row that has most
 * of it, and each row's percentiles get that row's time.
 */
int charge_wait(struct groups *groups, struct context *context, const struct record_wait *wait);

/* Takes a FILE_OP or a CANCEL, for a table of any kind. */
int charge_file_use(struct groups *groups, struct context *context, const struct iotrace_rec *rec);

/* In a table by file, what was charged to the old name goes to the new one. */
int charge_rename(struct groups *groups, struct context *context,
		  const struct iotrace_rec_rename *rename);
/* Brings the rows' names up to date, and sorts them. */
int charge_finish(struct groups *groups, struct context *context);

#endif
