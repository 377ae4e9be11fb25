// SPDX-License-Identifier: GPL-2.0
#include "block/charge.h"
#include "block/content.h"
#include "block/request.h"
#include "block/source.h"
#include "core/filter.h"
#include "core/irq.h"
#include "core/owners.h"
#include "stacks/uring.h"

#define SUBMITTER_FLAGS (IOTRACE_DETAIL_SUBMITTER | IOTRACE_DETAIL_WRITEBACK)
/* A run of dirty blocks has stacks in every 16, so these find them even behind another owner's. */
#define DEFERRED_FOLIOS 64

static struct iotrace_parts *charge_scratch(struct iotrace_trace *trace)
{
	struct iotrace_parts *parts = &iotrace_block_scratch(trace)->of_io;

	parts->count = 0;
	return parts;
}

static u32 charge_submitter(const struct iotrace_inflight_entry *entry)
{
	return entry->detail.flags & SUBMITTER_FLAGS ? entry->detail.submitter_tid :
	       entry->origin.via		     ? 0 :
						       entry->io.tid;
}

static u8 charge_via(const struct iotrace_part *part, const struct iotrace_owner *owner,
		     u32 submitter)
{
	if (owner->flags & IOTRACE_IO_NO_OWNER)
		return part->via;
	return owner->tid == submitter ? IOTRACE_VIA_NONE : part->via ?: IOTRACE_VIA_WORKER;
}

/* Makes @part's owner and file those of the row. */
static void charge_lead(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			const struct iotrace_part *part)
{
	struct iotrace_detail *detail = &entry->detail;
	u32 submitter = charge_submitter(entry);
	struct iotrace_rec_io *io = &entry->io;
	struct iotrace_owner owner;

	iotrace_owner_get(trace, part->owner, &owner);
	entry->origin.via = charge_via(part, &owner, submitter);
	if (likely(owner.tid == submitter) || !submitter) {
		detail->flags &= ~SUBMITTER_FLAGS;
		detail->submitter_pid = 0;
		detail->submitter_tid = 0;
		memset(detail->submitter_comm, 0, sizeof(detail->submitter_comm));
	} else {
		if (!(detail->flags & SUBMITTER_FLAGS)) {
			detail->submitter_pid = io->pid;
			detail->submitter_tid = io->tid;
			memcpy(detail->submitter_comm, io->comm, sizeof(io->comm));
		}
		detail->flags = (detail->flags & ~SUBMITTER_FLAGS) | IOTRACE_DETAIL_SUBMITTER;
		if (owner.tid && entry->origin.via == IOTRACE_VIA_WRITEBACK)
			detail->flags |= IOTRACE_DETAIL_WRITEBACK;
	}
	iotrace_charge_owner(entry, &owner);
	if (unlikely(detail->deferred) &&
	    (entry->owner != part->owner || detail->file != part->file))
		detail->deferred = 0;
	entry->owner = part->owner;
	detail->file = part->file;
	detail->content = part->content;
}

static bool charge_has_file(const struct iotrace_inflight_entry *entry,
			    const struct iotrace_part *part)
{
	return part->file == entry->detail.file && part->content == entry->detail.content;
}

/* The offset is that of the I/O's first byte, so it holds only if that is of the row's file. */
static void charge_set_offset(struct iotrace_inflight_entry *entry,
			      const struct iotrace_bio_origin *first,
			      const struct iotrace_part *part)
{
	bool is_known = first->has_offset && charge_has_file(entry, part);

	entry->detail.offset = is_known ? first->offset : 0;
	entry->detail.flags &= ~IOTRACE_DETAIL_OFFSET;
	entry->detail.flags |= is_known ? IOTRACE_DETAIL_OFFSET : 0;
}

/* The row keeps its owner if the filters keep that, and else takes the first that they keep. */
static noinline void charge_share(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
				  const struct iotrace_parts *parts,
				  const struct iotrace_bio_origin *first)
{
	const struct iotrace_part *part, *end = parts->items + parts->count, *lead = NULL;
	struct iotrace_load load = {};

	for (part = parts->items; part < end; part++) {
		if (!(part->owner & IOTRACE_OWNER_KEPT))
			continue;
		lead = lead ?: part;
		if (part->owner == entry->owner && charge_has_file(entry, part)) {
			lead = part;
			break;
		}
	}
	charge_lead(trace, entry, lead ?: parts->items);
	charge_set_offset(entry, first, parts->items);
	entry->detail.flags &= ~IOTRACE_DETAIL_SPANS;
	for (part = parts->items; part < end; part++)
		entry->detail.flags |= charge_has_file(entry, part) ? 0 : IOTRACE_DETAIL_SPANS;
	if (entry->filter_result == IOTRACE_KEEP)
		iotrace_parts_save(trace, parts, 0, &load);
	entry->list = load.list;
}

void iotrace_charge_origin(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			   const struct iotrace_bio_origin *origin)
{
	struct iotrace_parts *parts;

	entry->origin.id = origin->id;
	entry->origin.above = origin->above;
	memcpy(entry->origin.above_devs, origin->above_devs, sizeof(origin->above_devs));
	if (unlikely(origin->was_held) && origin->submit_ns < entry->io.start_ns)
		entry->origin.held_ns = entry->io.start_ns - origin->submit_ns;
	if (unlikely(origin->was_throttled))
		entry->detail.flags |= IOTRACE_DETAIL_THROTTLED;
	if (likely(!origin->load.list)) {
		charge_lead(trace, entry, &origin->load.part);
		charge_set_offset(entry, origin, &origin->load.part);
		return;
	}
	parts = charge_scratch(trace);
	iotrace_parts_gather(trace, parts, &origin->load);
	charge_share(trace, entry, parts, origin);
}

/* A command is its sender's own, even if that is a worker. */
static noinline void charge_command(struct iotrace_trace *trace,
				    struct iotrace_inflight_entry *entry)
{
	struct iotrace_part part = {};

	if (entry->io.flags & IOTRACE_IO_NO_OWNER)
		part.owner = iotrace_owner_unknown(trace,
						   entry->is_clone ? IOTRACE_UNKNOWN_PASSED_ON :
								     IOTRACE_UNKNOWN_INTERRUPT,
						   NULL);
	else
		part.owner = iotrace_owner_self(trace, NULL);
	charge_lead(trace, entry, &part);
}

void iotrace_charge_deferred(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			     struct bio *bio, bool in_request)
{
	struct iotrace_detail *detail = &entry->detail;
	unsigned int left = DEFERRED_FOLIOS;

	if (entry->filter_result != IOTRACE_KEEP || (entry->io.flags & IOTRACE_OWNER_FLAGS))
		return;
	if (!in_request && !entry->origin.via)
		detail->deferred = iotrace_uring_ticket(trace);
	if (entry->origin.via != IOTRACE_VIA_WRITEBACK)
		return;
	for (; bio && left && !detail->deferred; bio = in_request ? bio->bi_next : NULL) {
		detail->deferred =
			iotrace_content_ticket(trace, bio, entry->owner, detail->file, &left);
		left -= !!left;
		iotrace_irq_pause(trace);
	}
}

void iotrace_charge_begin(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			  struct bio *bio)
{
	struct iotrace_bio_origin origin;

	if (unlikely(!bio)) {
		charge_command(trace, entry);
		return;
	}
	iotrace_origin_get(trace, bio,
			   entry->is_clone ? IOTRACE_ORIGIN_CLONE : IOTRACE_ORIGIN_BEGIN, &origin);
	iotrace_charge_origin(trace, entry, &origin);
}

struct iotrace_parts *iotrace_charge_gather(struct iotrace_trace *trace, struct request *rq,
					    struct iotrace_bio_origin *first, u64 *held_since)
{
	enum iotrace_origin_use use = iotrace_rq_is_clone(rq) ? IOTRACE_ORIGIN_CLONE :
								IOTRACE_ORIGIN_READ;
	struct iotrace_parts *parts = charge_scratch(trace);
	struct iotrace_bio_origin other, *origin = first;
	unsigned int left = IOTRACE_MAX_BIOS;
	struct bio *bio;

	*held_since = U64_MAX;
	for (bio = rq->bio; bio && left; bio = bio->bi_next, left--, origin = &other) {
		iotrace_origin_get(trace, bio, use, origin);
		iotrace_parts_gather(trace, parts, &origin->load);
		if (origin->was_held)
			*held_since = min(*held_since, origin->submit_ns);
		iotrace_irq_pause(trace);
	}
	return parts;
}

void iotrace_charge_issue(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			  struct request *rq)
{
	bool is_older = entry->io.flags & IOTRACE_IO_NO_START;
	struct iotrace_bio_origin first;
	u64 held_since;

	/* Its start has seen all of a request with one bio. */
	if (likely(rq->bio == rq->biotail && !is_older) || !rq->bio || entry->done ||
	    blk_rq_is_passthrough(rq) || !iotrace_bio_disk(rq->bio) ||
	    entry->filter_result == IOTRACE_ELSEWHERE)
		return;
	charge_share(trace, entry, iotrace_charge_gather(trace, rq, &first, &held_since), &first);
	if (held_since < entry->io.start_ns)
		entry->origin.held_ns = entry->io.start_ns - held_since;
	if (unlikely(trace->config->flags & IOTRACE_F_DEFERRED))
		iotrace_charge_deferred(trace, entry, rq->bio, true);
}

struct iotrace_parts *iotrace_charge_parts(struct iotrace_trace *trace,
					   const struct iotrace_inflight_entry *entry)
{
	struct iotrace_load load = { .part.bytes = entry->io.bytes, .list = entry->list };
	struct iotrace_parts *parts = charge_scratch(trace);

	iotrace_parts_gather(trace, parts, &load);
	return parts;
}

void iotrace_charge_put_shares(struct iotrace_trace *trace,
			       const struct iotrace_inflight_entry *entry,
			       const struct iotrace_parts *parts, struct iotrace_share *shares)
{
	const struct iotrace_part *part;
	struct iotrace_owner owner;

	for (part = parts->items; part < parts->items + parts->count; part++, shares++) {
		iotrace_owner_get(trace, part->owner, &owner);
		*shares = (struct iotrace_share){
			.file = part->file,
			.cgroup = owner.cgroup,
			.bytes = part->bytes,
			.pid = owner.pid,
			.tid = owner.tid,
			.ns_pid = owner.ns_pid,
			.flags = owner.flags,
			.content = part->content,
			.via = charge_via(part, &owner, charge_submitter(entry)),
			.unknown = owner.unknown,
		};
		memcpy(shares->comm, owner.comm, sizeof(owner.comm));
		memcpy(shares->process, owner.process, sizeof(owner.process));
	}
}
