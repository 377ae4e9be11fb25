// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

#include "block/engine.h"
#include "block/hook_points.h"
#include "block/inflight_list.h"
#include "block/io.h"
#include "core/filter.h"

/* Returns the next entry from *@at that holds an I/O, or NULL. */
static struct iotrace_inflight_entry *inflight_seek(struct iotrace_trace *trace, u32 *at)
{
	for (; *at < iotrace_inflight_capacity(iotrace_inflight(trace)); ++*at) {
		struct iotrace_inflight_entry *entry =
			iotrace_inflight_peek(iotrace_inflight(trace), *at);

		if (!(*at % 4096))
			cond_resched();
		/* A clone is issued at once or dropped. */
		if (entry && READ_ONCE(entry->listed) &&
		    (!READ_ONCE(entry->is_clone) || READ_ONCE(entry->has_extent)))
			return entry;
	}
	return NULL;
}

u64 iotrace_inflight_list_count(struct iotrace_trace *trace)
{
	struct iotrace_inflight_entry *entry;
	u64 count = 0;
	u32 at;

	for (at = 0; (entry = inflight_seek(trace, &at)); at++)
		count += !READ_ONCE(entry->empty) &&
			 READ_ONCE(entry->filter_result) == IOTRACE_KEEP;
	return count;
}

/* False if the entry passed to another I/O meanwhile. */
static bool inflight_copy(struct iotrace_inflight_entry *copy,
			  const struct iotrace_inflight_entry *entry)
{
	u64 start_ns = READ_ONCE(entry->io.start_ns);

	/* The start is read first, and again last: an entry's next I/O has another. */
	smp_rmb();
	/* Pairs with iotrace_io_list(). */
	if (!smp_load_acquire(&entry->listed))
		return false;
	data_race(*copy = *entry); /* a torn copy is not used */
	/* As above. */
	smp_rmb();
	return start_ns && READ_ONCE(entry->io.start_ns) == start_ns;
}

bool iotrace_inflight_list_next(struct iotrace_trace *trace, u64 age_ns, u32 *at,
				struct iotrace_rec_io_detail *waiting)
{
	struct iotrace_inflight_entry *entry, copy;
	u64 now;

	for (; (entry = inflight_seek(trace, at)); ++*at) {
		if (!inflight_copy(&copy, entry))
			continue;
		now = trace->stop_ns ?: ktime_get_ns();
		if (copy.io.start_ns > now || now - copy.io.start_ns < age_ns)
			continue;

		*waiting = (struct iotrace_rec_io_detail){ .io = copy.io };
		if (copy.io.flags & IOTRACE_IO_DETAIL)
			waiting->detail = copy.detail;
		waiting->io.rec =
			(struct iotrace_rec){ IOTRACE_REC_WAITING, sizeof(*waiting), U32_MAX, now };
		waiting->io.flags |= IOTRACE_IO_DETAIL |
				     (copy.io.issue_ns ? 0 : IOTRACE_IO_NO_ISSUE);
		if (copy.empty || copy.filter_result != IOTRACE_KEEP)
			waiting->detail.flags |= IOTRACE_DETAIL_UNSEEN;
		return true;
	}
	return false;
}

/*
 * A request that found no entry is counted as lost when it ends. This counts those that have
 * neither ended nor been merged. Two merged requests that still wait hold two entries, and
 * so stand for one of these, as in flight.
 */
static void inflight_settle_untracked(struct iotrace_trace *trace)
{
	s64 left = 0, merged = 0;
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		const struct iotrace_block_cpu *counts =
			per_cpu_ptr(iotrace_block(trace)->cpus, cpu);

		left += counts->untracked -
			per_cpu_ptr(trace->cpus, cpu)->counts.lost[IOTRACE_LOSS_TABLE_FULL];
		merged += counts->merged - counts->merged_entries;
	}
	left -= max_t(s64, merged, 0);
	if (left > 0)
		this_cpu_add(trace->cpus->counts.lost[IOTRACE_LOSS_TABLE_FULL], left);
}

u64 iotrace_inflight_list_settle(struct iotrace_trace *trace)
{
	bool missed = iotrace_block(trace)->engine.can_miss_ends &&
		      iotrace_engine_skipped_ends(trace);
	const struct iotrace_hook *bio_end =
		iotrace_hooks_find(&trace->hooks, &iotrace_kp_bio_endio);
	bool missed_bios = !bio_end || iotrace_hook_skipped(bio_end);
	struct iotrace_inflight_entry *entry;
	u64 in_flight = 0;
	u32 at;

	inflight_settle_untracked(trace);
	for (at = 0; (entry = inflight_seek(trace, &at)); at++) {
		if (entry->empty)
			continue;
		local_irq_disable();
		/* A missed end looks just like a request in flight; assume the worse. */
		if ((missed && entry->has_extent) || (missed_bios && entry->by_kprobe))
			iotrace_io_count_missed(trace, entry);
		else if (entry->filter_result == IOTRACE_KEEP)
			in_flight++;
		else
			iotrace_io_count_filtered(trace, entry->filter_result);
		local_irq_enable();
	}
	return in_flight;
}
