/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The moments in a request's life, as either engine reports them. Each runs in
 * any context but NMI, takes no lock and allocates nothing. Each turns interrupts off
 * before it touches anything of the CPU's.
 */
#ifndef IOTRACE_BLOCK_PAIRING_H
#define IOTRACE_BLOCK_PAIRING_H

#include "block/inflight.h"
#include "compat/block.h"
#include "core/filter.h"

/*
 * Returns the disk if it may be traced. This is all that most other disks pay, so it is
 * inlined into each hook. The caller holds RCU off.
 */
static __always_inline struct gendisk *iotrace_block_sift(struct iotrace_trace *trace,
							  struct gendisk *disk)
{
	/* Pairs with iotrace_trace_start(). */
	u64 bits = smp_load_acquire(&trace->disk_bits);

	return likely(disk) && (bits & iotrace_filter_disk_bit(disk_devt(disk))) ? disk : NULL;
}

static __always_inline struct gendisk *iotrace_block_disk(struct iotrace_trace *trace,
							  struct request *rq)
{
	return iotrace_block_sift(trace, iotrace_rq_disk(rq));
}

/* For a disk that either has let through. Most traces name one, or take all. */
static __always_inline bool iotrace_block_is_traced(struct iotrace_trace *trace,
						    struct gendisk *disk)
{
	return likely(trace->config->disks[0] == disk_devt(disk)) ||
	       iotrace_filter_disk(trace, disk_devt(disk));
}

void __iotrace_block_start(struct iotrace_trace *trace, struct request *rq, struct gendisk *disk);
void __iotrace_block_issue(struct iotrace_trace *trace, struct request *rq, struct gendisk *disk);
void __iotrace_block_complete(struct iotrace_trace *trace, struct request *rq, blk_status_t status,
			      unsigned int bytes, struct gendisk *disk);

/* A request has been made, by the current task; once for each request. */
static __always_inline void iotrace_block_start(struct iotrace_trace *trace, struct request *rq)
{
	struct gendisk *disk;

	rcu_read_lock_sched_notrace();
	disk = iotrace_block_disk(trace, rq);
	if (disk)
		__iotrace_block_start(trace, rq, disk);
	rcu_read_unlock_sched_notrace();
}

/* The same, from a hook that a request may reach after another has reported it. */
void iotrace_block_start_once(struct iotrace_trace *trace, struct request *rq);
/* The same, from a hook that has only the bio for which it was made. */
void iotrace_block_start_bio(struct iotrace_trace *trace, struct bio *bio);

/* A scheduler has merged it into another, so it will have no end. */
void iotrace_block_merge(struct iotrace_trace *trace, struct request *rq);

/* The driver takes it; again after each requeue. */
static __always_inline void iotrace_block_issue(struct iotrace_trace *trace, struct request *rq)
{
	struct gendisk *disk;

	rcu_read_lock_sched_notrace();
	disk = iotrace_block_disk(trace, rq);
	if (disk)
		__iotrace_block_issue(trace, rq, disk);
	rcu_read_unlock_sched_notrace();
}

/* @bytes of it are about to be completed. */
static __always_inline void iotrace_block_complete(struct iotrace_trace *trace, struct request *rq,
						   blk_status_t status, unsigned int bytes)
{
	struct gendisk *disk;

	rcu_read_lock_sched_notrace();
	disk = iotrace_block_disk(trace, rq);
	if (disk)
		__iotrace_block_complete(trace, rq, status, bytes, disk);
	rcu_read_unlock_sched_notrace();
}

/* With interrupts off. Frees the entry of a @plain I/O, whose @bio is in @rq, and goes on with it. */
void iotrace_block_take_over(struct iotrace_trace *trace, struct iotrace_inflight_entry *plain,
			     struct request *rq, struct bio *bio);

/* Its driver says that it has failed, and is about to complete it. */
void iotrace_block_fail(struct iotrace_trace *trace, struct request *rq);

/* Whether its end has yet to be reported. */
bool iotrace_block_is_tracked(struct iotrace_trace *trace, struct request *rq);

#endif
