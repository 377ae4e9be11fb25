/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who dirtied each block of the page cache, so that its writeback can be charged to that owner.
 * Any context but NMI, with interrupts off, outside a write to the ring.
 */
#ifndef IOTRACE_FS_DIRTY_H
#define IOTRACE_FS_DIRTY_H

#include <linux/sizes.h>

#include "compat/mm.h"
#include "core/trace.h"

/* This much of a file has one owner, whatever the size of its pages and of its own blocks. */
#define IOTRACE_DIRTY_BLOCK   SZ_4K
#define IOTRACE_DIRTY_IS_PAGE (PAGE_SIZE == SZ_4K)

/* An inode with dirty pages. It is clean once it has none, and none under writeback. */
struct iotrace_dirty_file {
	struct iotrace_slot slot;
	u64 name;	/* the ID of its FILE record, or 0 */
	u64 round;	/* new each time that it was clean; ties its ranges to it */
	u64 written;	/* the offset of what was last taken off the count of pages */
	u32 owner;	/* of every dirty block that no range names */
	atomic_t pages; /* in folios that chosen owners made dirty, and that are not written yet */
	bool has_ranges;
	bool lost_ranges;
};

/* For a walk over pages of one inode that are about to be written. */
struct iotrace_dirty_walk {
	struct inode *inode;
	struct iotrace_dirty_file file;
	int at;
	bool is_named;
	u64 name;
};

/* Process context. */
size_t iotrace_dirty_memory(const struct iotrace_config *config);
int iotrace_dirty_init(struct iotrace_trace *trace);
void iotrace_dirty_deinit(struct iotrace_trace *trace);
/* Once the hooks are detached: writes the DIRTY records. */
void iotrace_dirty_report(struct iotrace_trace *trace);

/* Any context. Whether the trace runs, and has owners for @mapping, which may be NULL. */
bool iotrace_dirty_follows(struct iotrace_trace *trace, struct address_space *mapping);

/* Both under the lock of @mapping's pages: @folio has become dirty, or is about to be removed. */
void iotrace_dirty_note(struct iotrace_trace *trace, struct address_space *mapping,
			struct folio *folio);
void iotrace_dirty_cancel(struct iotrace_trace *trace, struct address_space *mapping,
			  struct folio *folio);

/*
 * In a task that is about to write @bytes at @offset; it turns interrupts off itself. A folio
 * becomes dirty only once, however many write to their own blocks of it.
 */
void iotrace_dirty_write(struct iotrace_trace *trace, struct inode *inode, u64 offset, u64 bytes);

/* With IOTRACE_F_DEFERRED: iotrace_dirtier_find(), if @name is 0 or @inode's FILE record. */
u64 iotrace_dirty_ticket(struct iotrace_trace *trace, struct inode *inode, u64 offset, u32 bytes,
			 u32 owner, u64 name);

void iotrace_dirty_begin(struct iotrace_trace *trace, struct iotrace_dirty_walk *walk,
			 struct inode *inode);
/*
 * Returns the owner at @offset, and takes *@bytes from there as written. It lowers that number,
 * which must not be 0 and does not become so, to where the owner may change.
 */
u32 iotrace_dirty_take(struct iotrace_trace *trace, struct iotrace_dirty_walk *walk, u64 offset,
		       u32 *bytes);
/*
 * With each piece that is taken: the pages that begin in @bytes at @offset will be clean. A folio's
 * pieces follow each other, and each names the whole folio, which counts once.
 */
void iotrace_dirty_discount(struct iotrace_trace *trace, struct iotrace_dirty_walk *walk,
			    u64 offset, u32 bytes);
/* The ID of a FILE record for the inode, or 0. */
u64 iotrace_dirty_name(struct iotrace_trace *trace, struct iotrace_dirty_walk *walk);

#endif
