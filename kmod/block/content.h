/* SPDX-License-Identifier: GPL-2.0 */
/* Finds what an I/O reads or writes. Any context but NMI. No lock, and no guess. */
#ifndef IOTRACE_BLOCK_CONTENT_H
#define IOTRACE_BLOCK_CONTENT_H

#include <linux/blk-mq.h>

#include "block/source.h"

struct iomap;

/* With interrupts off. */

/* The inode whose page cache @bio reads or writes, or NULL. RCU keeps its memory. */
struct inode *iotrace_content_cached(struct bio *bio, u64 *offset);
/* In the submitter, for the first bio of an I/O. */
void iotrace_content_begin(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			   struct bio *bio);
/* Again once the request has all its bios. With no @entry, frees what was kept for them. */
void iotrace_content_issue(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			   struct request *rq);

/* These run in the submitter, and turn interrupts off. */

/* @bio joins a request that has begun. */
void iotrace_content_merge(struct iotrace_trace *trace, struct bio *bio);
/* Between the two, the task submits direct I/O for @extent of @inode. */
void iotrace_content_enter_extent(struct iotrace_trace *trace, struct inode *inode,
				  const struct iomap *extent);
void iotrace_content_leave_extent(struct iotrace_trace *trace);

#endif
