/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A trace's buffers: for each CPU a ring in a relay buffer, with one writer (that
 * CPU, interrupts off) and one reader at a time. Neither waits for the other.
 */
#ifndef IOTRACE_CORE_BUFFER_H
#define IOTRACE_CORE_BUFFER_H

#include <linux/iotrace_record.h>
#include <linux/irq_work.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "core/clock.h"

/* No record may be larger. */
#define IOTRACE_RECORD_MAX (1U << 16)

struct iotrace_ring {
	/* Set before the CPU runs a handler. Without a buffer, size is 0. */
	struct iotrace_buffers *buffers;
	void *data;
	u32 size;

	/* Written only by this CPU, with interrupts off. */
	u32 offset;	   /* head, modulo size */
	u64 head;	   /* bytes ever published */
	u64 wake_at;	   /* the head at which to wake the reader next */
	u64 now;	   /* the time of the latest write */
	u64 writing_since; /* during a write, a time no later than its own; else 0 */

	struct mutex read_lock ____cacheline_aligned; /* guards changes to tail */
	u64 tail;				      /* bytes ever read */
};

/* Counted, because an open file, and with it a poller, can outlive the trace. */
struct iotrace_buffers {
	struct kref ref;
	struct iotrace_ring __percpu *rings;
	struct rchan *relay;
	struct dentry *dir;
	struct pid *reader;
	atomic_t count; /* of rings that have a file */
	bool finished;
	bool called; /* the reader is wanted now, however little there is to read */
	u32 size;

	/* Any CPU writes these now and then, so they keep away from what every event reads. */
	wait_queue_head_t wait ____cacheline_aligned;
	struct irq_work wake;
	struct work_struct rt_wake;
	struct rcu_head rcu;
};

int iotrace_buffer_module_init(void);
void iotrace_buffer_module_exit(void);

/* What buffers of @size take once every possible CPU has been online. */
u64 iotrace_buffers_memory(u32 size);

/* Process context. Only the calling process can read them. Returns an ERR_PTR on failure. */
struct iotrace_buffers *iotrace_buffers_create(u32 id, u32 size);
/* Tells the reader that nothing more will come. No handler may still be running. */
void iotrace_buffers_finish(struct iotrace_buffers *buffers);
void iotrace_buffers_destroy(struct iotrace_buffers *buffers);

/* Returns a time before which every record has been published. */
u64 iotrace_buffers_watermark(struct iotrace_buffers *buffers);

/*
 * Writing, all with interrupts off: begin, then any number of reserve and commit,
 * then end. Each record is stamped with ring->now, which begin sets.
 */
static __always_inline struct iotrace_ring *iotrace_ring_begin(struct iotrace_buffers *buffers)
{
	struct iotrace_ring *ring = this_cpu_ptr(buffers->rings);

	/* Pairs with iotrace_buffers_watermark(): it sees this, or we read a later time. */
	smp_store_mb(ring->writing_since, ring->now);
	ring->now = iotrace_now();
	return ring;
}

static inline void iotrace_ring_end(struct iotrace_ring *ring)
{
	/* Pairs with iotrace_buffers_watermark(): the new head is visible first. */
	smp_store_release(&ring->writing_since, 0);
}

/* How many sixteenths of the ring each kind of record leaves free for those that matter more. */
enum iotrace_rank {
	IOTRACE_RANK_NAME = 0, /* many later events can depend on it */
	IOTRACE_RANK_EVENT = 1,
	IOTRACE_RANK_BULK = 4,
};

/* Returns @size contiguous bytes, or NULL. */
static __always_inline void *iotrace_ring_reserve(struct iotrace_ring *ring, u32 size,
						  enum iotrace_rank rank)
{
	/* Pairs with buffer_read(): it has finished with the bytes before tail. */
	u64 used = ring->head - smp_load_acquire(&ring->tail);

	if (unlikely(used + size + ring->size / 16 * rank > ring->size))
		return NULL;
	return ring->data + ring->offset;
}

/* The rare parts of a commit. */
void iotrace_ring_wrap(struct iotrace_ring *ring);
void iotrace_ring_wake(struct iotrace_ring *ring);

/* Fills in the header of the record just reserved, and publishes it. */
static __always_inline void iotrace_ring_commit(struct iotrace_ring *ring,
						enum iotrace_rec_type type, u32 size)
{
	struct iotrace_rec *rec = ring->data + ring->offset;

	*rec = (struct iotrace_rec){ type, size, smp_processor_id(), ring->now };
	ring->offset += size;
	if (unlikely(ring->offset >= ring->size))
		iotrace_ring_wrap(ring);
	/* Pairs with buffer_read(): the record is complete. */
	smp_store_release(&ring->head, ring->head + size);
	if (unlikely(ring->head >= ring->wake_at))
		iotrace_ring_wake(ring);
}

#endif
