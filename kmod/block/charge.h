/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Gives an I/O the owners and files of its bios, for a trace with IOTRACE_F_FILES.
 * Any context but NMI, with interrupts off.
 */
#ifndef IOTRACE_BLOCK_CHARGE_H
#define IOTRACE_BLOCK_CHARGE_H

#include "block/inflight.h"
#include "block/origin.h"

/* @entry's owner is its submitter so far. It gets the true one, and the filters' result. */
void iotrace_charge_origin(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			   const struct iotrace_bio_origin *origin);
/* Likewise, for its first @bio, which is NULL if it has none, or is a command's. */
void iotrace_charge_begin(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			  struct bio *bio);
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
