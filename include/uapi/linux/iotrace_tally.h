/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * With IOTRACE_F_TALLIES, each CPU counts I/Os that are alike in a tally, in place of their records.
 *
 * I/Os are alike if they have the same disk, partition, operation, flags and devices above; with
 * IOTRACE_F_TALLY_OWNERS also the same owner, and with IOTRACE_F_TALLY_FILES the same file and
 * content. They have also ended in the same TALLY_INTERVAL, counted from START_TIME.
 *
 * An I/O still has a record if it has failed, was held, has shares, has no known start, or has taken
 * 2^32 ns. So do the first IOTRACE_TALLY_AFTER that are alike, and any for which a CPU's tallies
 * have no room, or that ends while they are being read. Each I/O is in either a record or a tally,
 * and counts as DELIVERED in both.
 */
#ifndef _UAPI_LINUX_IOTRACE_TALLY_H
#define _UAPI_LINUX_IOTRACE_TALLY_H

#include <linux/iotrace_record.h>

#define IOTRACE_TALLY_AFTER	129
#define IOTRACE_TALLY_BITS	7
#define IOTRACE_TALLY_BUCKETS	(1U << IOTRACE_TALLY_BITS)
#define IOTRACE_TALLY_POWERS	(32 - IOTRACE_TALLY_BITS + 1)
#define IOTRACE_TALLY_MAX_PAGES 56

enum iotrace_tally_time {
	IOTRACE_TALLY_LATENCY,
	IOTRACE_TALLY_QUEUE, /* these two are 0 for an I/O with IOTRACE_IO_NO_ISSUE */
	IOTRACE_TALLY_DEVICE,

	__IOTRACE_TALLY_TIME_COUNT
};

/*
 * A part of one time's histogram. With a power of 0, bucket N counts the times of N ns. Otherwise
 * it counts those that give IOTRACE_TALLY_BUCKETS + N when they are shifted right by power - 1.
 */
struct iotrace_tally_page {
	__u8 time; /* enum iotrace_tally_time */
	__u8 power;
	__u8 reserved[6];
	__u16 buckets[IOTRACE_TALLY_BUCKETS];
};

/* It is in no buffer: IOTRACE_CMD_TALLIES gives it. */
struct iotrace_tally {
	/* The IO record of the first, with no shares. */
	struct iotrace_rec_io io;
	struct iotrace_detail detail;
	struct iotrace_origin origin;

	__u64 bytes;
	__u32 count;
	__u32 nr_pages;
	struct iotrace_tally_sum {
		__u64 sum_ns;
		__u64 max_ns;
	} times[__IOTRACE_TALLY_TIME_COUNT];
	/* The pages follow, and then whatever a later module appends. */
};

#endif
