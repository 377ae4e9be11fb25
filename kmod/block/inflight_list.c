// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

#include "block/engine.h"
#include "block/hook_points.h"
#include "block/inflight_list.h"
#include "block/io.h"
#include "core/filter.h"

/* Returns the next slot from *@at that holds an I/O, or NULL. */
static struct iotrace_slot *census_seek(struct iotrace_trace *trace, u32 *at)
{
	for (; *at < iotrace_flight_capacity(&trace->flight); ++*at) {
		struct iotrace_slot *slot = iotrace_flight_peek(&trace->flight, *at);

		if (!(*at % 4096))
			cond_resched();
		/* A clone is issued at once or dropped. */
		if (slot && READ_ONCE(slot->listed) &&
		    (!READ_ONCE(slot->is_clone) || READ_ONCE(slot->has_extent)))
			return slot;
	}
	return NULL;
}

u64 iotrace_census_count(struct iotrace_trace *trace)
{
	struct iotrace_slot *slot;
	u64 count = 0;
	u32 at;

	for (at = 0; (slot = census_seek(trace, &at)); at++)
		count += !READ_ONCE(slot->empty) && READ_ONCE(slot->verdict) == IOTRACE_KEEP;
	return count;
}

/* False if the slot passed to another I/O meanwhile. */
static bool census_copy(struct iotrace_slot *copy, const struct iotrace_slot *slot)
{
	u64 start_ns = READ_ONCE(slot->io.start_ns);

	/* The start is read first, and again last: a slot's next I/O has another. */
	smp_rmb();
	/* Pairs with iotrace_io_list(). */
	if (!smp_load_acquire(&slot->listed))
		return false;
	data_race(*copy = *slot); /* a torn copy is not used */
	/* As above. */
	smp_rmb();
	return start_ns && READ_ONCE(slot->io.start_ns) == start_ns;
}

bool iotrace_census_next(struct iotrace_trace *trace, u64 age_ns, u32 *at,
			 struct iotrace_rec_io_detail *waiting)
{
	struct iotrace_slot *slot, copy;
	u64 now;

	for (; (slot = census_seek(trace, at)); ++*at) {
		if (!census_copy(&copy, slot))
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
		if (copy.empty || copy.verdict != IOTRACE_KEEP)
			waiting->detail.flags |= IOTRACE_DETAIL_UNSEEN;
		return true;
	}
	return false;
}

/*
 * A request that found no slot is counted as lost when it ends. This counts those that have
 * neither ended nor been merged. Two merged requests that still wait hold two slots, and
 * so stand for one of these, as in flight.
 */
static void census_settle_unslotted(struct iotrace_trace *trace)
{
	s64 left = 0, merged = 0;
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		const struct iotrace_counts *counts = &per_cpu_ptr(trace->cpus, cpu)->counts;

		left += counts->unslotted - counts->lost[IOTRACE_LOSS_TABLE_FULL];
		merged += counts->absorbed - counts->absorbed_slots;
	}
	left -= max_t(s64, merged, 0);
	if (left > 0)
		this_cpu_add(trace->cpus->counts.lost[IOTRACE_LOSS_TABLE_FULL], left);
}

u64 iotrace_census_settle(struct iotrace_trace *trace)
{
	bool missed = trace->engine.can_miss_ends && iotrace_engine_skipped_ends(trace);
	const struct iotrace_hook *bio_end =
		iotrace_hooks_find(&trace->hooks, &iotrace_kp_bio_endio);
	bool missed_bios = !bio_end || iotrace_hook_skipped(bio_end);
	struct iotrace_slot *slot;
	u64 in_flight = 0;
	u32 at;

	census_settle_unslotted(trace);
	for (at = 0; (slot = census_seek(trace, &at)); at++) {
		if (slot->empty)
			continue;
		local_irq_disable();
		/* A missed end looks just like a request in flight; assume the worse. */
		if ((missed && slot->has_extent) || (missed_bios && slot->by_kprobe))
			iotrace_io_count_missed(trace, slot);
		else if (slot->verdict == IOTRACE_KEEP)
			in_flight++;
		else
			iotrace_io_count_filtered(trace, slot->verdict);
		local_irq_enable();
	}
	return in_flight;
}
