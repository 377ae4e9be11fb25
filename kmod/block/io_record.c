// SPDX-License-Identifier: GPL-2.0
/* Writes the record of an I/O that has ended. Any context but NMI, within a write to the ring. */
#include "block/io.h"
#include "core/last_io.h"

#define DELTA_MAX (sizeof(struct iotrace_rec_io_delta) + IOTRACE_DELTA_WORDS * sizeof(u64))

/* An entry holds the record to be. */
static_assert(offsetof(struct iotrace_inflight_entry, origin) -
		      offsetof(struct iotrace_inflight_entry, io) ==
	      offsetof(struct iotrace_rec_io_origin, origin));
static_assert(sizeof(struct iotrace_rec) + IOTRACE_DELTA_WORDS * sizeof(u64) ==
	      sizeof(struct iotrace_rec_io_origin));

bool __iotrace_io_name_disk(struct iotrace_ring *ring, struct gendisk *disk, u64 *named, u64 key)
{
	struct iotrace_rec_disk *rec;

	rec = iotrace_ring_reserve(ring, sizeof(*rec), IOTRACE_RANK_NAME);
	if (!rec)
		return false;
	rec->dev = (dev_t)key;
	rec->sequence = key >> 32;
	strscpy_pad(rec->name, disk->disk_name, sizeof(rec->name));
	iotrace_ring_commit(ring, IOTRACE_REC_DISK, sizeof(*rec));
	*named = key;
	return true;
}

static __always_inline const void *record_body(const struct iotrace_inflight_entry *entry)
{
	return (const void *)entry + offsetof(struct iotrace_inflight_entry, io) +
	       sizeof(struct iotrace_rec);
}

static noinline bool record_write_whole(struct iotrace_trace *trace, struct iotrace_ring *ring,
					const struct iotrace_inflight_entry *entry)
{
	struct iotrace_rec_io_origin *rec;
	struct iotrace_parts *parts = NULL;
	u32 size = sizeof(entry->io);

	if (entry->io.flags & IOTRACE_IO_ORIGIN) {
		parts = entry->list ? iotrace_charge_parts(trace, entry) : NULL;
		size = struct_size(rec, shares, parts ? parts->count : 0);
	} else if (entry->io.flags & IOTRACE_IO_DETAIL) {
		size = sizeof(struct iotrace_rec_io_detail);
	}
	rec = iotrace_ring_reserve(ring, size, IOTRACE_RANK_EVENT);
	if (!rec)
		return false;
	rec->io = entry->io;
	if (entry->io.flags & IOTRACE_IO_DETAIL)
		rec->detail = entry->detail;
	if (entry->io.flags & IOTRACE_IO_ORIGIN)
		rec->origin = entry->origin;
	if (parts) {
		rec->origin.nr_shares = parts->count;
		iotrace_charge_put_shares(trace, entry, parts, rec->shares);
	}
	iotrace_ring_commit(ring, IOTRACE_REC_IO, size);
	return true;
}

/* A base changes only once there is room to say so. */
static __always_inline bool record_write_delta(struct iotrace_trace *trace,
					       struct iotrace_ring *ring,
					       const struct iotrace_inflight_entry *entry)
{
	struct iotrace_rec_io_delta *rec =
		iotrace_ring_reserve(ring, DELTA_MAX, IOTRACE_RANK_EVENT);
	u32 number = entry->io.tid % IOTRACE_DELTA_BASES, changed = 0, i;
	u64 *base = this_cpu_ptr(iotrace_block(trace)->cpus)->bases[number], *to;
	const u64 *words = record_body(entry);

	if (unlikely(!rec))
		return false;
	to = rec->words;
#pragma GCC unroll 32
	for (i = 0; i < IOTRACE_DELTA_WORDS; i++) {
		if (likely(words[i] == base[i]))
			continue;
		base[i] = words[i];
		*to++ = words[i];
		changed |= BIT(i);
	}
	rec->base = number;
	rec->changed = changed;
	iotrace_ring_commit(ring, IOTRACE_REC_IO_DELTA, (void *)to - (void *)rec);
	return true;
}

bool iotrace_io_write(struct iotrace_trace *trace, struct iotrace_ring *ring,
		      struct iotrace_inflight_entry *entry, struct gendisk *disk)
{
	u32 flags = trace->config->flags;
	bool written = !disk || iotrace_io_name_disk(trace, ring, disk);

	if (unlikely(!entry->io.issue_ns) && !(entry->io.flags & IOTRACE_IO_NO_ISSUE))
		entry->io.issue_ns = ring->now;
	if (likely((flags & IOTRACE_F_DELTAS) && !entry->list))
		written = written && record_write_delta(trace, ring, entry);
	else
		written = written && record_write_whole(trace, ring, entry);
	if (unlikely(!written)) {
		iotrace_count(trace, lost[IOTRACE_LOSS_BUFFER_FULL]);
		return false;
	}
	iotrace_count(trace, delivered);
	if (flags & IOTRACE_F_WAITS)
		iotrace_last_io_set(trace, ring->now);
	return true;
}
