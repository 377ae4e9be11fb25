/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The life of an I/O's slot, for requests and for the bios of stacked devices alike.
 * Any context but NMI, with interrupts off. Nothing here takes a lock or allocates.
 *
 * Every I/O is counted once, when it ends: as delivered, filtered or lost.
 */
#ifndef IOTRACE_IO_H
#define IOTRACE_IO_H

#include <linux/blkdev.h>

#include "trace.h"

/* Returns an empty slot, or NULL. */
struct iotrace_slot *iotrace_io_claim(struct iotrace_trace *trace, const void *key, dev_t dev);

/*
 * Fills @slot for an I/O that begins now. Unless it has IOTRACE_IO_NO_OWNER, the
 * current task is its submitter. @bio is its first, or NULL.
 */
void iotrace_io_begin(struct iotrace_trace *trace, struct iotrace_slot *slot, struct bio *bio);
/* The same for one that is older than the trace. */
void iotrace_io_adopt(struct iotrace_trace *trace, struct iotrace_slot *slot, struct bio *bio);

/* Lets a census read @slot. */
static inline void iotrace_io_list(struct iotrace_slot *slot)
{
	/* Pairs with census_copy(). */
	smp_store_release(&slot->listed, true);
}

/* Writes or counts an I/O that has ended. With @disk, it also names that. */
void iotrace_io_end(struct iotrace_trace *trace, struct iotrace_slot *slot, struct gendisk *disk);
/* Says that what @slot's SUBMIT began will have no IO record. */
void iotrace_io_drop_ticket(struct iotrace_trace *trace, struct iotrace_slot *slot);
/* Counts an I/O whose end was not seen. */
void iotrace_io_count_missed(struct iotrace_trace *trace, struct iotrace_slot *slot);
void iotrace_io_count_filtered(struct iotrace_trace *trace, u8 verdict);

#endif
