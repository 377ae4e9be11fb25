// SPDX-License-Identifier: GPL-2.0
/* Writes the record of an I/O that has ended. Any context but NMI, within a write to the ring. */
#include "block/io.h"
#include "core/last_io.h"

#define DELTA_MAX (sizeof(struct iotrace_rec_io_delta) + IOTRACE_DELTA_WORDS * sizeof(u64))

#define WORD_OF(member)                                                                     \
	BIT((offsetof(struct iotrace_rec_io_origin, member) - sizeof(struct iotrace_rec)) / \
	    sizeof(u64))

/* These nearly always change, so they are written without a look. */
#define BUSY_WORDS (WORD_OF(io.start_ns) | WORD_OF(io.issue_ns) | WORD_OF(io.sector))
/* All in which two plain I/Os with one self can differ; the second only with IOTRACE_F_SUBMITS. */
#define PLAIN_WORDS                                                                              \
	(BUSY_WORDS | WORD_OF(io.dev) | WORD_OF(io.bytes) | WORD_OF(io.flags) | WORD_OF(io.op) | \
	 WORD_OF(io.partition) | WORD_OF(detail.file) | WORD_OF(detail.offset) |                 \
	 WORD_OF(detail.content) | WORD_OF(detail.flags))
#define SUBMIT_WORDS (WORD_OF(detail.ticket) | WORD_OF(detail.deferred) | WORD_OF(detail.place))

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

/* Writes those of the @words which differ from @base. No others do. Returns the record's end. */
static __always_inline u64 *record_compare(struct iotrace_rec_io_delta *rec, u64 *base,
					   const u64 *body, u32 words)
{
	u32 changed = words & BUSY_WORDS, i;
	u64 *to = rec->words;

#pragma GCC unroll 32
	for (i = 0; i < IOTRACE_DELTA_WORDS; i++) {
		if (!(words & BIT(i)) || (!(BUSY_WORDS & BIT(i)) && likely(body[i] == base[i])))
			continue;
		*to++ = base[i] = body[i];
		changed |= BIT(i);
	}
	rec->changed = changed;
	return to;
}

static noinline u64 *record_compare_all(struct iotrace_rec_io_delta *rec, u64 *base,
					const u64 *body)
{
	return record_compare(rec, base, body, GENMASK(IOTRACE_DELTA_WORDS - 1, 0));
}

/* A base changes only once there is room to say so. */
static __always_inline bool record_write_delta(struct iotrace_trace *trace,
					       struct iotrace_ring *ring,
					       const struct iotrace_inflight_entry *entry)
{
	struct iotrace_rec_io_delta *rec =
		iotrace_ring_reserve(ring, DELTA_MAX, IOTRACE_RANK_EVENT);
	struct iotrace_block_cpu *cpu = this_cpu_ptr(iotrace_block(trace)->cpus);
	u32 number = entry->io.tid % IOTRACE_DELTA_BASES;
	u64 *base = cpu->bases[number], *end;

	if (unlikely(!rec))
		return false;
	if (unlikely(!entry->self || entry->self != cpu->base_selves[number])) {
		cpu->base_selves[number] = entry->self;
		end = record_compare_all(rec, base, record_body(entry));
	} else if (unlikely(trace->config->flags & IOTRACE_F_SUBMITS)) {
		end = record_compare(rec, base, record_body(entry), PLAIN_WORDS | SUBMIT_WORDS);
	} else {
		end = record_compare(rec, base, record_body(entry), PLAIN_WORDS);
	}
	rec->base = number;
	iotrace_ring_commit(ring, IOTRACE_REC_IO_DELTA, (void *)end - (void *)rec);
	return true;
}

bool iotrace_io_write(struct iotrace_trace *trace, struct iotrace_ring *ring,
		      const struct iotrace_inflight_entry *entry)
{
	u32 flags = trace->config->flags;

	if (likely((flags & IOTRACE_F_DELTAS) && !entry->list) ?
		    !record_write_delta(trace, ring, entry) :
		    !record_write_whole(trace, ring, entry))
		return false;
	if (flags & IOTRACE_F_WAITS)
		iotrace_last_io_set(trace, ring->now);
	return true;
}
