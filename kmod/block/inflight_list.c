// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

#include "block/charge.h"
#include "block/engine.h"
#include "block/hook_points.h"
#include "block/inflight_list.h"
#include "block/io.h"
#include "block/request.h"
#include "core/filter.h"

/* Returns the next entry from *@at that holds an I/O, or NULL. */
static struct iotrace_inflight_entry *inflight_seek(struct iotrace_trace *trace, u32 *at)
{
	struct iotrace_inflight_entry *entry;

	for (; (entry = iotrace_inflight_next(iotrace_inflight(trace), at)); ++*at) {
		/* A clone is issued at once or dropped. */
		if (READ_ONCE(entry->listed) &&
		    (!READ_ONCE(entry->is_clone) || READ_ONCE(entry->has_extent)))
			return entry;
	}
	return NULL;
}

/* Makes an entry of the origin at @at, if its bio is being held on its way to a traced device. */
static bool inflight_copy_held(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			       u32 at, u64 now, u64 age_ns)
{
	struct iotrace_cache *origins = &iotrace_block(trace)->origins;
	struct iotrace_bio_origin origin;
	bool is_flush;

	if (!iotrace_cache_copy(origins, at, &origin, sizeof(origin)) ||
	    !iotrace_origin_is_held(trace, &origin) || origin.submit_ns > now ||
	    now - origin.submit_ns < age_ns)
		return false;
	is_flush = iotrace_opf_is_empty(origin.opf, origin.load.part.bytes);
	*entry = (struct iotrace_inflight_entry){};
	iotrace_io_init(trace, entry, origin.dev);
	entry->io.start_ns = now;
	entry->io.sector = is_flush ? 0 : origin.sector;
	entry->io.bytes = origin.load.part.bytes;
	entry->io.op = is_flush ? IOTRACE_OP_FLUSH : iotrace_opf_op(origin.opf);
	entry->io.partition = origin.partition;
	entry->io.flags |= iotrace_opf_flags(origin.opf) | (is_flush ? IOTRACE_IO_NO_SECTOR : 0) |
			   (origin.has_requests ? 0 : IOTRACE_IO_BIO);
	entry->detail.flags = IOTRACE_DETAIL_HELD;
	origin.was_held = true;
	origin.was_throttled |= origin.state == IOTRACE_BIO_THROTTLED;
	local_irq_disable();
	iotrace_charge_origin(trace, entry, &origin);
	local_irq_enable();
	/* Nobody has submitted it in its owner's place yet. */
	if (entry->origin.via == IOTRACE_VIA_WORKER)
		entry->origin.via = IOTRACE_VIA_NONE;
	return true;
}

static u64 inflight_count_held(struct iotrace_trace *trace)
{
	struct iotrace_inflight_entry entry;
	u64 count = 0, now = ktime_get_ns();
	u32 at = 0;

	iotrace_cache_for_each_needed(&iotrace_block(trace)->origins, at)
		count += inflight_copy_held(trace, &entry, at, now, 0) &&
			 entry.filter_result == IOTRACE_KEEP;
	return count;
}

u64 iotrace_inflight_list_count(struct iotrace_trace *trace)
{
	struct iotrace_inflight_entry *entry;
	u64 count = inflight_count_held(trace);
	u32 at;

	for (at = 0; (entry = inflight_seek(trace, &at)); at++)
		count += !READ_ONCE(entry->empty) &&
			 READ_ONCE(entry->filter_result) == IOTRACE_KEEP;
	return count;
}

static u64 inflight_now(struct iotrace_trace *trace)
{
	return trace->stop_ns ?: ktime_get_ns();
}

static void inflight_show_held(struct iotrace_inflight_entry *copy, u64 now)
{
	if (copy->io.start_ns > now)
		return;
	copy->origin.held_ns = now - copy->io.start_ns;
	copy->io.start_ns = now;
	copy->detail.flags |= IOTRACE_DETAIL_HELD;
}

/* The places of the origins follow those of the table. */
static bool inflight_next(struct iotrace_trace *trace, u64 age_ns, u32 *at,
			  struct iotrace_inflight_entry *copy, u64 *now)
{
	u32 first = iotrace_inflight_capacity(iotrace_inflight(trace));
	struct iotrace_inflight_entry *entry;
	u64 held_ns;
	u32 place;

	for (; (entry = inflight_seek(trace, at)); ++*at) {
		if (!iotrace_inflight_copy(copy, entry))
			continue;
		*now = inflight_now(trace);
		if (copy->stage == IOTRACE_PLAIN_QUEUED)
			inflight_show_held(copy, *now);
		held_ns = iotrace_io_held_ns(copy);
		if (copy->io.start_ns <= *now && held_ns + *now - copy->io.start_ns >= age_ns)
			return true;
	}
	*now = inflight_now(trace);
	place = *at - first;
	iotrace_cache_for_each_needed(&iotrace_block(trace)->origins, place) {
		*at = first + place;
		if (inflight_copy_held(trace, copy, place, *now, age_ns))
			return true;
	}
	return false;
}

bool iotrace_inflight_list_next(struct iotrace_trace *trace, u64 age_ns, u32 *at,
				struct iotrace_rec_io_origin *waiting)
{
	struct iotrace_inflight_entry copy;
	u32 size;
	u64 now;

	if (!inflight_next(trace, age_ns, at, &copy, &now))
		return false;
	*waiting = (struct iotrace_rec_io_origin){ .io = copy.io };
	if (copy.io.flags & IOTRACE_IO_DETAIL) {
		waiting->detail = copy.detail;
		waiting->origin = copy.origin;
	}
	size = copy.io.flags & IOTRACE_IO_ORIGIN ? sizeof(*waiting) :
						   sizeof(struct iotrace_rec_io_detail);
	waiting->io.rec = (struct iotrace_rec){ IOTRACE_REC_WAITING, size, U32_MAX, now };
	waiting->io.flags |= IOTRACE_IO_DETAIL | (copy.io.issue_ns ? 0 : IOTRACE_IO_NO_ISSUE);
	if (copy.empty || copy.filter_result != IOTRACE_KEEP)
		waiting->detail.flags |= IOTRACE_DETAIL_UNSEEN;
	return true;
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
	u64 in_flight = inflight_count_held(trace);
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
