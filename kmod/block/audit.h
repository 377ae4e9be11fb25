/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Compares what the hooks have seen of each disk, before any filter, with the disk's own
 * counters. That finds I/O on a path which has no hook, or whose hook is switched off.
 */
#ifndef IOTRACE_BLOCK_AUDIT_H
#define IOTRACE_BLOCK_AUDIT_H

#include <linux/hash.h>
#include <linux/iotrace.h>
#include <linux/percpu.h>

#define IOTRACE_AUDIT_BITS   10
#define IOTRACE_AUDIT_DISKS  BIT(IOTRACE_AUDIT_BITS)
#define IOTRACE_AUDIT_PLACES (IOTRACE_AUDIT_DISKS + 1) /* the last takes disks with no place */

struct iotrace_trace;

/* Each CPU has one for each place. */
struct iotrace_seen {
	u64 ios;
	u64 bytes;
};

/* Under the trace's lock. */
struct iotrace_account {
	struct iotrace_disk_stats base; /* its dev is 0 until the first audit */
	struct iotrace_seen before;	/* what was seen of earlier disks with its number */
	u64 lost_ios, lost_sectors;	/* that have been reported */

	/* At the last audit. */
	struct iotrace_seen last_seen;
	u64 last_ios;
};

struct iotrace_audit {
	u32 devs[IOTRACE_AUDIT_DISKS]; /* a place is claimed with cmpxchg, and never given up */
	struct iotrace_account accounts[IOTRACE_AUDIT_DISKS];
};

/* Any context; no lock. */
u32 iotrace_audit_place(struct iotrace_audit *audit, dev_t dev);

/* With interrupts off. Counts an I/O, or a part of one, before the disk does. */
static __always_inline void iotrace_audit_see(struct iotrace_audit *audit,
					      struct iotrace_seen __percpu *seen, dev_t dev,
					      u32 bytes)
{
	u32 place = hash_32(dev, IOTRACE_AUDIT_BITS);

	if (unlikely(READ_ONCE(audit->devs[place]) != dev))
		place = iotrace_audit_place(audit, dev);
	__this_cpu_inc(seen[place].ios);
	__this_cpu_add(seen[place].bytes, bytes);
}

enum iotrace_finding {
	IOTRACE_AUDIT_AGREES, /* or the disk is not traced */
	IOTRACE_AUDIT_GAP,
	IOTRACE_AUDIT_UNCHECKED,
};

/* Process context, with the trace locked. Adds any new gap to trace->unseen. */
enum iotrace_finding iotrace_audit_disk(struct iotrace_trace *trace,
					const struct iotrace_disk_stats *stats);

#endif
