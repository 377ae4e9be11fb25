/* SPDX-License-Identifier: GPL-2.0 */
/* A row of statistics, and the measures that can be read from it. */
#ifndef ANALYSIS_GROUP_H
#define ANALYSIS_GROUP_H

#include "base/histogram.h"
#include "base/table.h"
#include "event/record.h"

struct group_key {
	u64 high, low;
};

/* What a row keeps a histogram of. */
enum io_time {
	TIME_LATENCY, /* of the I/Os whose start is known */
	TIME_QUEUE,   /* these two only if the table splits them */
	TIME_DEVICE,

	TIME_COUNT
};

struct group {
	struct group_key key;
	UT_hash_handle hh;
	char *name;   /* not escaped; NULL if it is not known */
	u32 number;   /* by process the PID, and by disk or operation the device */
	u8 op;	      /* by operation */
	bool is_rest; /* it is the sum of the rows that found no room */
	bool partial; /* some of its events may be in that sum */
	bool covered; /* by disk or operation: the devices beneath it have rows too */
	u64 renamed;  /* by process: the low key of the PID's latest program */
	u64 rank;     /* while sorting */

	u64 ios, bytes, errors;
	u64 reads, read_bytes, writes, write_bytes;
	struct histogram times[TIME_COUNT];

	u64 calls;   /* or a probe's hits */
	u64 untimed; /* calls whose entry or return was not seen */
	u64 total_ns, self_ns, longest_ns;
};

enum measure_id {
	MEASURE_NAME, /* only to sort by */
	MEASURE_CALLS,
	MEASURE_UNTIMED,
	MEASURE_TOTAL,
	MEASURE_SELF,
	MEASURE_LONGEST,
	MEASURE_HITS,
	MEASURE_HIT_RATE,
	MEASURE_IOS,
	MEASURE_IOPS,
	MEASURE_READS,
	MEASURE_WRITES,
	MEASURE_BYTES,
	MEASURE_READ_BYTES,
	MEASURE_WRITE_BYTES,
	MEASURE_THROUGHPUT,
	MEASURE_ERRORS,
	MEASURE_LATENCY,
	MEASURE_P50,
	MEASURE_P90,
	MEASURE_P99,
	MEASURE_P999,
	MEASURE_MAX,
	MEASURE_QUEUE_P50,
	MEASURE_QUEUE_P99,
	MEASURE_DEVICE_P50,
	MEASURE_DEVICE_P99,

	MEASURE_COUNT
};

#define MEASURE_BIT(id)		   (1U << (id))
#define MEASURE_RANGE(first, last) (2 * MEASURE_BIT(last) - MEASURE_BIT(first))

enum measure_unit {
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_NS,
	UNIT_COUNT_RATE, /* the value of these two is to be divided by the time covered */
	UNIT_BYTE_RATE,
};

struct measure {
	const char *name;  /* for --sort, which also takes the key and the title */
	const char *key;   /* in JSON and CSV */
	const char *title; /* in text */
	enum measure_unit unit;
	u16 offset;    /* in struct group: of a counter, or with per_mille of a histogram */
	u16 per_mille; /* of a quantile, or 0 */
};

extern const struct measure measures[MEASURE_COUNT];

/* False, with *@value 0, for a time when the row has none. */
bool group_measure(const struct group *group, enum measure_id id, u64 *value);

/* In these, what is allocated or freed changes *@bytes. */
static inline int group_add_io(struct group *group, const struct iotrace_rec_io *io, bool split,
			       size_t *bytes)
{
	u64 end_ns = io->rec.time_ns;
	int err;

	group->ios++;
	group->bytes += io->bytes;
	if (io->error)
		group->errors++;
	if (io->op == IOTRACE_OP_READ) {
		group->reads++;
		group->read_bytes += io->bytes;
	} else if (io->op == IOTRACE_OP_WRITE) {
		group->writes++;
		group->write_bytes += io->bytes;
	}
	if (io->flags & IOTRACE_IO_NO_START)
		return 0;
	err = histogram_add(&group->times[TIME_LATENCY], end_ns - io->start_ns, bytes);
	if (err || !split || (io->flags & (IOTRACE_IO_NO_ISSUE | IOTRACE_IO_BIO)))
		return err;
	err = histogram_add(&group->times[TIME_QUEUE], io->issue_ns - io->start_ns, bytes);
	return err ?: histogram_add(&group->times[TIME_DEVICE], end_ns - io->issue_ns, bytes);
}

int group_merge(struct group *group, const struct group *more, size_t *bytes);
/* @name may be NULL. */
int group_set_name(struct group *group, const char *name, size_t *bytes);
void group_deinit(struct group *group, size_t *bytes);

#endif
