/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Gives an I/O the owners and files of its bios, for a trace with IOTRACE_F_FILES.
 * Any context but NMI, with interrupts off but for iotrace_charge_owner().
 */
#ifndef IOTRACE_BLOCK_CHARGE_H
#define IOTRACE_BLOCK_CHARGE_H

#include "block/origin.h"
#include "block/source.h"
#include "core/owners.h"

static __always_inline void iotrace_charge_owner(struct iotrace_inflight_entry *entry,
						 const struct iotrace_owner *owner)
{
	struct iotrace_rec_io *io = &entry->io;

	io->flags = (io->flags & ~IOTRACE_OWNER_FLAGS) | owner->flags;
	io->pid = owner->pid;
	io->tid = owner->tid;
	io->cgroup = owner->cgroup;
	memcpy(io->comm, owner->comm, sizeof(io->comm));
	memcpy(entry->origin.process, owner->process, sizeof(owner->process));
	entry->origin.ns_pid = owner->ns_pid;
	entry->origin.unknown = owner->unknown;
	entry->filter_result = owner->filter_result;
}

/*
 * Most requests are made at once, by the thread that owns their bio. Returns whether this is one,
 * and then does all that iotrace_charge_begin() would. @entry has no owner yet.
 */
static __always_inline bool iotrace_charge_own(struct iotrace_trace *trace,
					       struct iotrace_inflight_entry *entry,
					       struct bio *bio)
{
	const u16 kinds = IOTRACE_IO_ORIGIN | IOTRACE_IO_NO_OWNER | IOTRACE_IO_NO_SECTOR |
			  IOTRACE_IO_BIO;
	const struct iotrace_owner *owner;
	struct iotrace_bio_origin *origin;
	u32 sequence, number;
	bool has_offset;
	u64 file, offset;
	u8 content;

	if ((entry->io.flags & kinds) != IOTRACE_IO_ORIGIN || !bio)
		return false;
	origin = iotrace_origin_peek(&iotrace_block(trace)->origins, bio, &sequence);
	if (unlikely(!origin))
		return false;
	number = READ_ONCE(origin->load.part.owner);
	file = READ_ONCE(origin->load.part.file);
	content = READ_ONCE(origin->load.part.content);
	has_offset = READ_ONCE(origin->has_offset);
	offset = READ_ONCE(origin->offset);
	owner = iotrace_owner_here(trace, number);
	if (unlikely(!owner || !iotrace_origin_take(origin, sequence)))
		return false;
	iotrace_charge_owner(entry, owner);
	entry->owner = number;
	entry->detail.file = file;
	entry->detail.content = content;
	if (has_offset) {
		entry->detail.offset = offset;
		entry->detail.flags = IOTRACE_DETAIL_OFFSET;
	}
	return true;
}

/* @entry's owner is its submitter so far. It gets the true one, and the filters' result. */
void iotrace_charge_origin(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			   const struct iotrace_bio_origin *origin);
/* Likewise, for its first @bio, which is NULL if it has none, or is a command's. */
void iotrace_charge_begin(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			  struct bio *bio);
/* With IOTRACE_F_DEFERRED. Looks for the owner's stacks in @bio, and @in_request in those after it. */
void iotrace_charge_deferred(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			     struct bio *bio, bool in_request);
/* Again once the request has all its bios. */
void iotrace_charge_issue(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			  struct request *rq);

/* Returns the parts of @rq, in the CPU's scratch, and the origin of its @first bio. */
struct iotrace_parts *iotrace_charge_gather(struct iotrace_trace *trace, struct request *rq,
					    struct iotrace_bio_origin *first, u64 *held_since);

/* Returns the parts of @entry, which has a list, in the CPU's scratch. */
struct iotrace_parts *iotrace_charge_parts(struct iotrace_trace *trace,
					   const struct iotrace_inflight_entry *entry);
/* Within a write to the ring. */
void iotrace_charge_put_shares(struct iotrace_trace *trace,
			       const struct iotrace_inflight_entry *entry,
			       const struct iotrace_parts *parts, struct iotrace_share *shares);

#endif
