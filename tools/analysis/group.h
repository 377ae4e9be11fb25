/* SPDX-License-Identifier: GPL-2.0 */
/* A row of statistics, and the measures that can be read from it. */
#ifndef ANALYSIS_GROUP_H
#define ANALYSIS_GROUP_H

#include "analysis/file_use.h"
#include "base/histogram.h"
#include "base/hot.h"
#include "base/table.h"
#include "event/tally.h"
#include "event/wait.h"

/* A row has a part for each key of its table. */
#define GROUP_PARTS 2

struct part_key {
	u64 high, low;
};

/* A hash that is 0 only for NULL. */
u64 text_key(const char *text);

/* By the text, since a path or a cgroup that is made anew gets a new ID. */
static inline struct part_key part_key_of_text(const char *text)
{
	return (struct part_key){ .high = text_key(text) };
}

struct group_key {
	struct part_key parts[GROUP_PARTS];
};

enum part_text {
	PART_NAME,
	PART_ALIAS, /* a disk's alias, a container's ID, a process's container, or a Lua stack */
	PART_POD,   /* these two are a container's */
	PART_NAMESPACE,

	PART_TEXTS
};

/* By operation, waits have rows of their own. */
#define PART_OP_WAIT (IOTRACE_OP_OTHER + 1)

/* What a row is called under one key. */
struct part {
	const char *texts[PART_TEXTS]; /* not escaped; NULL if it is not known */
	u32 number;		       /* the PID, the TID, or the device */
	u32 inner;  /* the PID in its container, a thread's PID, or the device's sequence; or 0 */
	u8 op;	    /* by operation */
	u8 unknown; /* with is_unowned: enum iotrace_unknown */
	bool is_unowned; /* it has no name for want of an owner */
	bool is_host;	 /* by container: it is of no container */
	/* Of a disk. */
	bool stacked;
	bool over_traced; /* a device beneath it is traced too */
	bool replaced;	  /* its number has passed to another device */
};

/* What a row keeps a histogram of. Each has only the events for which it is known. */
enum row_time {
	TIME_MAIN,    /* what its table goes by: the latency, or the whole time */
	TIME_LATENCY, /* only with GROUP_WHOLE and GROUP_SPLIT */
	TIME_QUEUE,   /* these two only with GROUP_SPLIT */
	TIME_DEVICE,
	TIME_HELD, /* of the I/Os that were held */
	TIME_CALL, /* in a table of files' use, of the file operations */
	TIME_WAIT, /* the row's part of each wait */

	TIME_COUNT
};

struct course;

struct group {
	struct group_key key;
	UT_hash_handle hh;
	struct part parts[GROUP_PARTS]; /* it owns their texts */
	bool is_named;			/* those have been set */
	bool is_rest;			/* it is the sum of the rows that found no room */
	bool partial;			/* some of its events may be in that sum */
	bool covered;	 /* its I/O has no origin, and the devices beneath count it */
	u64 rank;	 /* while sorting */
	u64 last_shared; /* the serial number of the last shared I/O in it */

	/* Kept by prometheus.c. */
	u8 labels;
	u64 replaced_ns; /* when it was first seen to be replaced, or 0 */

	u64 ios, bytes, errors;
	u64 reads, read_bytes, writes, write_bytes;
	u64 shared; /* I/Os, or by cause waits, that another row counts, and of which it has a part */
	u64 beneath_ios, beneath_bytes; /* the parts of I/Os on devices above */
	u64 sum_ns, held_ns;		/* its part of TIME_MAIN and of TIME_HELD */
	struct histogram times[TIME_COUNT];

	u64 hits, calls;
	u64 untimed; /* calls whose entry or return was not seen */
	u64 total_ns, self_ns;

	struct file_use files;

	u64 waits, wait_ns;
	u64 *cause_ns; /* wait_ns for each enum cause; NULL until it has a wait */

	struct course *course; /* NULL unless course_settle() has been given the row */
};

enum measure_id {
	MEASURE_NAME, /* only to sort by */
	MEASURE_CALLS,
	MEASURE_UNTIMED,
	MEASURE_TOTAL,
	MEASURE_SELF,
	MEASURE_CALL_P50,
	MEASURE_CALL_P90,
	MEASURE_CALL_P99,
	MEASURE_CALL_P999,
	MEASURE_LONGEST,
	MEASURE_HITS,
	MEASURE_HIT_RATE,
	MEASURE_FILE_OPS,
	MEASURE_FILE_TIME,
	MEASURE_FILE_ERRORS,
	MEASURE_FILE_READ,
	MEASURE_HIT_RATIO,
	MEASURE_DISK_READ,
	MEASURE_READAHEAD,
	MEASURE_FILE_WRITTEN,
	MEASURE_DISK_WRITTEN,
	MEASURE_AMPLIFICATION,
	MEASURE_CANCELLED,
	MEASURE_WAIT,
	MEASURE_MAIN_CAUSE,
	MEASURE_WAITS,
	MEASURE_WAIT_P50,
	MEASURE_WAIT_P99,
	MEASURE_WAIT_MAX,
	MEASURE_IOS,
	MEASURE_IOPS,
	MEASURE_SHARED,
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
	MEASURE_HELD,
	MEASURE_HELD_MAX,
	MEASURE_QUEUE_P50,
	MEASURE_QUEUE_P99,
	MEASURE_DEVICE_P50,
	MEASURE_DEVICE_P99,
	MEASURE_BENEATH_IOS,
	MEASURE_BENEATH_BYTES,

	MEASURE_COUNT
};

#define MEASURE_BIT(id)		   (1ULL << (id))
#define MEASURE_RANGE(first, last) (2 * MEASURE_BIT(last) - MEASURE_BIT(first))

#define MEASURES_OF_WAITS MEASURE_RANGE(MEASURE_WAIT, MEASURE_WAIT_MAX)
#define MEASURES_OF_FILES MEASURE_RANGE(MEASURE_FILE_OPS, MEASURE_CANCELLED)

enum measure_unit {
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_NS,
	UNIT_COUNT_RATE, /* the value of these two is to be divided by the time covered */
	UNIT_BYTE_RATE,
	UNIT_CAUSE, /* the value is an enum cause */
	UNIT_SHARE, /* these two are in parts of RATIO_ONE */
	UNIT_FACTOR,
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

/* Of equals, the first. */
enum cause causes_largest(const u64 cause_ns[CAUSE_COUNT]);

/* False, with *@value 0, for a time or a cause when the row has none, and for what is not known. */
bool group_measure(const struct group *group, enum measure_id id, u64 *value);

/* How a table times its I/O. */
#define GROUP_WHOLE (1U << 0) /* it goes by the whole time */
#define GROUP_SPLIT (1U << 1) /* it keeps each part of the latency */

/* Counts @count I/Os like @io. Of the rows that share one, only one row does. */
static inline void group_count_ios(struct group *group, const struct iotrace_rec_io *io, u64 count)
{
	group->ios += count;
	group->errors += io->error ? count : 0;
	group->reads += io->op == IOTRACE_OP_READ ? count : 0;
	group->writes += io->op == IOTRACE_OP_WRITE ? count : 0;
	group->beneath_ios += io_is_beneath(io) ? count : 0;
}

/* @content is an enum iotrace_content. */
static inline void group_add_bytes(struct group *group, const struct iotrace_rec_io *io, u64 size,
				   u8 content)
{
	group->bytes += size;
	if (io->op == IOTRACE_OP_READ) {
		group->read_bytes += size;
		group->files.fetched += content == IOTRACE_CONTENT_FILE ? size : 0;
	} else if (io->op == IOTRACE_OP_WRITE) {
		group->write_bytes += size;
	}
	if (io_is_beneath(io))
		group->beneath_bytes += size;
}

/* These two are 0 if its start is not known. */
static inline u64 io_held_ns(const struct iotrace_rec_io *io)
{
	return io->flags & IOTRACE_IO_NO_START ? 0 : io_origin(io)->held_ns;
}

static inline u64 io_main_ns(const struct iotrace_rec_io *io, unsigned int how)
{
	if (io->flags & IOTRACE_IO_NO_START)
		return 0;
	return io->rec.time_ns - (how & GROUP_WHOLE ? io_submit_ns(io) : io->start_ns);
}

/* In these, what is allocated or freed changes *@bytes. */
static inline int group_time_io(struct group *group, const struct iotrace_rec_io *io,
				unsigned int how, size_t *bytes)
{
	u64 end_ns = io->rec.time_ns;
	int err;

	if (io->flags & IOTRACE_IO_NO_START)
		return 0;
	err = histogram_add(&group->times[TIME_MAIN], io_main_ns(io, how), bytes);
	if (!err && unlikely(io_held_ns(io)))
		err = histogram_add(&group->times[TIME_HELD], io_held_ns(io), bytes);
	if (!err && how == (GROUP_WHOLE | GROUP_SPLIT))
		err = histogram_add(&group->times[TIME_LATENCY], end_ns - io->start_ns, bytes);
	if (err || !(how & GROUP_SPLIT) || (io->flags & (IOTRACE_IO_NO_ISSUE | IOTRACE_IO_BIO)))
		return err;
	err = histogram_add(&group->times[TIME_QUEUE], io->issue_ns - io->start_ns, bytes);
	return err ?: histogram_add(&group->times[TIME_DEVICE], end_ns - io->issue_ns, bytes);
}

/* Gives the row all of an I/O. */
static inline int group_add_io(struct group *group, const struct iotrace_rec_io *io,
			       unsigned int how, size_t *bytes)
{
	group_count_ios(group, io, 1);
	group_add_bytes(group, io, io->bytes, io_detail(io)->content);
	group->sum_ns += io_main_ns(io, how);
	group->held_ns += io_held_ns(io);
	return group_time_io(group, io, how, bytes);
}

/* Likewise, for each I/O of @tally. */
int group_add_tally(struct group *group, const struct iotrace_tally *tally, unsigned int how,
		    size_t *bytes);

int group_add_cause(struct group *group, enum cause cause, u64 ns, size_t *bytes);
int group_merge(struct group *group, const struct group *more, size_t *bytes);
/* Copies @text, which may be NULL. */
int part_set_text(struct part *part, enum part_text which, const char *text, size_t *bytes);
/* Makes @part a copy of @from. */
int part_set(struct part *part, const struct part *from, size_t *bytes);
void group_deinit(struct group *group, size_t *bytes);

#endif
