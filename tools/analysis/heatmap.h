/* SPDX-License-Identifier: GPL-2.0 */
/* Counts events by when they ended and how long they took. Its columns widen as time goes on. */
#ifndef ANALYSIS_HEATMAP_H
#define ANALYSIS_HEATMAP_H

#include "base/hot.h"
#include "event/culprit.h"

/* Recordings hold these three numbers. */
#define HEAT_COLUMNS 2048
#define HEAT_ROWS    32

enum timed {
	TIMED_IO,
	TIMED_WAIT,
	TIMED_CALL, /* or a span, or a file operation */
	TIMED_COUNT
};

/* How long @rec took, or if it is stuck has taken. Returns TIMED_COUNT if that is not known. */
static inline enum timed record_timed(const struct iotrace_rec *rec, u64 *ns)
{
	const struct iotrace_rec_io *io = (const void *)rec;
	const struct record_hit *call = (const void *)rec;

	if (rec->type == IOTRACE_REC_IO || rec->type == IOTRACE_REC_WAITING) {
		*ns = rec->time_ns - io_submit_ns(io);
		return io->flags & IOTRACE_IO_NO_START ? TIMED_COUNT : TIMED_IO;
	}
	if (wait_of(rec)) {
		*ns = wait_of(rec)->duration_ns;
		return TIMED_WAIT;
	}
	if (!record_ends_call(rec) || !call_is_timed(call))
		return TIMED_COUNT;
	*ns = rec->time_ns - call->start_ns;
	return TIMED_CALL;
}

struct heat_column {
	u64 counts[TIMED_COUNT][HEAT_ROWS];
	u64 lost;
};

/* Zeroed, it is empty. Set from_ns before anything is added. */
struct heatmap {
	u64 from_ns;
	u64 shift;   /* a column is two to this power of nanoseconds wide */
	size_t used; /* columns */
	struct heat_column columns[HEAT_COLUMNS];
};

/* Row 0 is below a microsecond, and each other one twice as high as the last. */
static inline unsigned int heat_row(u64 ns)
{
	return min_u64(63 - __builtin_clzll(2 * (ns / NSEC_PER_USEC) + 1), HEAT_ROWS - 1);
}

static inline u64 heat_row_least_ns(unsigned int row)
{
	return row ? NSEC_PER_USEC << (row - 1) : 0;
}

/* Makes its columns go on to @time_ns. */
void heatmap_reach(struct heatmap *map, u64 time_ns);

static inline struct heat_column *heatmap_column(struct heatmap *map, u64 time_ns)
{
	u64 after_ns = time_ns - min_u64(time_ns, map->from_ns);

	if (unlikely(after_ns >> map->shift >= map->used))
		heatmap_reach(map, time_ns);
	return &map->columns[after_ns >> map->shift];
}

static inline void heatmap_add(struct heatmap *map, u64 time_ns, enum timed timed, u64 ns)
{
	heatmap_column(map, time_ns)->counts[timed][heat_row(ns)]++;
}

/* Adds up its columns from @first to before @end. */
void heatmap_sum(const struct heatmap *map, size_t first, size_t end, struct heat_column *sum);
/* The least time of the slowest hundredth, or so, of such events. UINT64_MAX if there are none. */
u64 heatmap_slow_ns(const struct heatmap *map, enum timed timed);

#endif
