/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds what a bio at the top of a stack reads or writes, and for whom.
 * Any context but NMI. No lock, and no guess.
 */
#ifndef IOTRACE_BLOCK_CONTENT_H
#define IOTRACE_BLOCK_CONTENT_H

#include "block/origin.h"

struct iomap;

/* These two with interrupts off. */

/* Fills in @origin's load and offset. Without @is_submitter, the current task says nothing. */
void iotrace_content_inspect(struct iotrace_trace *trace, struct iotrace_bio_origin *origin,
			     struct bio *bio, bool is_submitter);
/* @plain bytes of @inode at @offset have been compressed into @bytes, which begin in @first. */
void iotrace_content_compress(struct iotrace_trace *trace, struct inode *inode, u64 offset,
			      u32 plain, struct page *first, u32 bytes);

/* For a plain I/O of @owner, the current thread: fills in its file. It turns interrupts off itself. */
void iotrace_content_locate(struct iotrace_trace *trace, struct bio *bio, u32 owner,
			    struct iotrace_detail *detail);

/* Between these two, which need no interrupts off, the task submits direct I/O for @extent. */
void iotrace_content_enter_extent(struct iotrace_trace *trace, struct inode *inode,
				  const struct iomap *extent);
void iotrace_content_leave_extent(struct iotrace_trace *trace);

/*
 * With IOTRACE_F_DEFERRED: the ticket of the first stacks with which @owner has dirtied what @bio
 * writes back of @file, or of any if that is 0; or 0. It looks at no more than *@left folios, and
 * lowers that.
 */
u64 iotrace_content_ticket(struct iotrace_trace *trace, struct bio *bio, u32 owner, u64 file,
			   unsigned int *left);

#endif
