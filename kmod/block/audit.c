// SPDX-License-Identifier: GPL-2.0
#include "block/engine.h"
#include "core/filter.h"

#define AUDIT_TRIES 16
/* An I/O in flight is excused for up to this many times the disk's mean size. */
#define AUDIT_SIZE_MARGIN 4

u32 iotrace_audit_place(struct iotrace_audit *audit, dev_t dev)
{
	u32 first = hash_32(dev, IOTRACE_AUDIT_BITS), i;

	for (i = 0; i < AUDIT_TRIES; i++) {
		u32 place = (first + i) % IOTRACE_AUDIT_DISKS;
		u32 holder = READ_ONCE(audit->devs[place]) ?: cmpxchg(&audit->devs[place], 0, dev);

		if (!holder || holder == dev)
			return place;
	}
	return IOTRACE_AUDIT_DISKS;
}

static struct iotrace_seen audit_sum(struct iotrace_trace *trace, u32 place)
{
	struct iotrace_seen sum = {};
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		const struct iotrace_seen *seen =
			&per_cpu_ptr(iotrace_block(trace)->cpus, cpu)->seen[place];

		sum.ios += READ_ONCE(seen->ios);
		sum.bytes += READ_ONCE(seen->bytes);
	}
	return sum;
}

static u64 audit_excess(u64 counted, u64 known)
{
	return counted > known ? counted - known : 0;
}

/*
 * Sectors decide whether there is a gap, since a stacked device counts each piece of a bio
 * that it splits. I/O that was in flight at either reading may be in one count and not in the
 * other, and its size is not known, so a busy disk must show more than that in both units.
 */
static bool audit_compare(struct iotrace_trace *trace, struct iotrace_account *account,
			  const struct iotrace_disk_stats *stats)
{
	struct iotrace_seen seen = { account->last_seen.ios - account->before.ios,
				     account->last_seen.bytes - account->before.bytes };
	u64 ios = audit_excess(stats->ios, account->base.ios);
	u64 sectors = audit_excess(stats->sectors, account->base.sectors);
	u64 busy = (u64)account->base.in_flight + stats->in_flight;
	u64 lost_sectors = audit_excess(sectors, seen.bytes >> SECTOR_SHIFT);
	u64 lost_ios = audit_excess(ios, seen.ios + busy);

	if (lost_sectors <= account->lost_sectors)
		return false;
	if (busy &&
	    (lost_ios <= account->lost_ios ||
	     lost_sectors - account->lost_sectors <= AUDIT_SIZE_MARGIN * busy * (sectors / ios)))
		return false;
	lost_ios = max(lost_ios, account->lost_ios + 1);
	trace->unseen += lost_ios - account->lost_ios;
	account->lost_ios = lost_ios;
	account->lost_sectors = lost_sectors;
	return true;
}

enum iotrace_finding iotrace_audit_disk(struct iotrace_trace *trace,
					const struct iotrace_disk_stats *stats)
{
	struct iotrace_account *account;
	u32 place;

	if (!stats->dev || !iotrace_filter_disk(trace, stats->dev))
		return IOTRACE_AUDIT_AGREES;
	place = iotrace_audit_place(iotrace_block(trace)->audit, stats->dev);
	if (place == IOTRACE_AUDIT_DISKS)
		return IOTRACE_AUDIT_UNCHECKED;
	/* Those ends are counted as lost in another way, and would be counted twice. */
	if (iotrace_engine_skipped_ends(trace) && (iotrace_block(trace)->engine.can_miss_ends ||
						   READ_ONCE(iotrace_block(trace)->table_full)))
		return IOTRACE_AUDIT_UNCHECKED;

	account = &iotrace_block(trace)->audit->accounts[place];
	/* Counters go back when a disk is reset, or another takes its number. */
	if (!account->base.dev || stats->ios < account->last_ios)
		*account = (struct iotrace_account){ .base = *stats, .before = account->last_seen };
	account->last_seen = audit_sum(trace, place);
	account->last_ios = stats->ios;
	return audit_compare(trace, account, stats) ? IOTRACE_AUDIT_GAP : IOTRACE_AUDIT_AGREES;
}
