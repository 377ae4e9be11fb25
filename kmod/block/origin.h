/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each bio's origin, from the first hook that sees the bio until it ends. Only that hook is sure
 * to run in the task that caused it. A bio that a device hands down takes the origin of the bio
 * above, so the devices that hand I/O down are followed even if they are not traced.
 * Any context but NMI. Nothing here takes a lock, and all but the hooks need interrupts off.
 */
#ifndef IOTRACE_BLOCK_ORIGIN_H
#define IOTRACE_BLOCK_ORIGIN_H

#include <linux/sched/task_stack.h>

#include <asm/syscall.h>

#include "block/parts.h"
#include "compat/block.h"

enum iotrace_bio_state {
	IOTRACE_BIO_ENDED,    /* the next bio at its address gets the entry back */
	IOTRACE_BIO_REMAPPED, /* it may yet end with no hook to see that */
	IOTRACE_BIO_THROTTLED,
	IOTRACE_BIO_QUEUED,
	IOTRACE_BIO_BEGUN, /* it is in a request, or has a row of its own */
};

struct iotrace_bio_origin {
	struct iotrace_slot slot;
	struct iotrace_load load;
	u64 offset; /* in the file */
	u64 submit_ns;
	u64 id; /* these three as in struct iotrace_origin */
	u64 above;
	u32 above_devs[IOTRACE_MAX_ABOVE];

	/* The bio, as it was queued. */
	u64 sector;
	const struct bio_vec *vector;
	u32 vector_skip; /* bytes of that before its own; only where it may be handed down */
	dev_t dev;
	blk_opf_t opf;
	u32 mark; /* tells it from a later bio at its address */

	/* The submitter, and how often that had slept. */
	pid_t tid;
	u32 sleeps;

	u8 state;
	u8 partition;
	u8 depth; /* how many devices are above it */
	bool has_offset;
	bool has_requests;  /* its device has */
	bool is_upper;	    /* that hands it down, and above.h has filed it */
	bool was_held;	    /* before it was BEGUN */
	bool was_throttled; /* by io.max */
};

/* Process context. */
size_t iotrace_origin_memory(const struct iotrace_config *config);
int iotrace_origin_init(struct iotrace_trace *trace);
void iotrace_origin_deinit(struct iotrace_trace *trace);

/* The hooks, in the order of a bio's life. */
void iotrace_origin_remap(struct iotrace_trace *trace, struct bio *bio, dev_t from,
			  sector_t sector);
void iotrace_origin_submit(struct iotrace_trace *trace, struct bio *bio,
			   enum iotrace_bio_state state);
void iotrace_origin_split(struct iotrace_trace *trace, struct bio *split);
void iotrace_origin_begun(struct iotrace_trace *trace, struct bio *bio);
void iotrace_origin_fail(struct iotrace_trace *trace, struct bio *bio);
/* A request is issued to a device that hands it down. */
void iotrace_origin_hand_down(struct iotrace_trace *trace, struct request *rq);
void iotrace_origin_end_request(struct iotrace_trace *trace, struct request *rq,
				unsigned int bytes);

/* Keeps a copy of @origin for @bio. It has its load, its times, its submitter and its sector. */
void iotrace_origin_keep(struct iotrace_trace *trace, struct iotrace_bio_origin *origin,
			 struct bio *bio, enum iotrace_bio_state state);

/* In a program's thread, which submits @bio. Whoever suspends a device sends down what that holds. */
static __always_inline bool iotrace_origin_may_be_let_go(struct bio *bio)
{
	return IOTRACE_DM_HAS_NO_LATE_REMAP && bio_flagged(bio, BIO_CLONED) &&
	       syscall_get_nr(current, task_pt_regs(current)) == __NR_ioctl;
}

/* Also with interrupts on. Whether a bio that is being queued comes from above or from io.max. */
bool iotrace_origin_is_unqueued(struct iotrace_trace *trace, struct bio *bio);
/* Likewise. @is_stacked tells the two devices of a bio that is handed down as it is. */
void iotrace_origin_end(struct iotrace_trace *trace, struct bio *bio, bool is_stacked);

enum iotrace_origin_use {
	IOTRACE_ORIGIN_BEGIN, /* the current task begins an I/O with it */
	IOTRACE_ORIGIN_READ,  /* in any task */
	IOTRACE_ORIGIN_CLONE, /* likewise, and its request is a clone */
};

/* Gives the origin of what is left of @bio, which has a disk. One that was not kept is made anew. */
void iotrace_origin_get(struct iotrace_trace *trace, struct bio *bio, enum iotrace_origin_use use,
			struct iotrace_bio_origin *origin);
/*
 * A short cut for the current task, as it begins an I/O with @bio. If that is all of a bio of its own,
 * which has come straight from it, this returns the origin, for iotrace_origin_take().
 */
static __always_inline struct iotrace_bio_origin *iotrace_origin_peek(struct iotrace_cache *origins,
								      struct bio *bio,
								      u32 *sequence)
{
	int at = iotrace_cache_find(origins, (unsigned long)bio);
	struct iotrace_bio_origin *origin;

	if (unlikely(at < 0))
		return NULL;
	origin = iotrace_cache_slot(origins, at);
	/* Pairs with iotrace_cache_unlock(). */
	*sequence = smp_load_acquire(&origin->slot.sequence);
	/* If it is passing to another bio, the sequence will tell. */
	if (unlikely(data_race(READ_ONCE(origins->keys[at]) != (unsigned long)bio ||
			       origin->state != IOTRACE_BIO_QUEUED || origin->tid != current->pid ||
			       origin->sleeps != (u32)current->nvcsw ||
			       origin->load.part.bytes != bio->bi_iter.bi_size ||
			       (origin->load.list | origin->id | origin->above) ||
			       origin->above_devs[0] || origin->was_throttled)))
		return NULL;
	return origin;
}

/* Marks it as begun. Returns false if what has been read of it since the peek is another bio's. */
static __always_inline bool iotrace_origin_take(struct iotrace_bio_origin *origin, u32 sequence)
{
	/* As in iotrace_cache_copy(). */
	smp_rmb();
	if (unlikely((sequence & 1) || READ_ONCE(origin->slot.sequence) != sequence))
		return false;
	WRITE_ONCE(origin->state, IOTRACE_BIO_BEGUN);
	return true;
}

/* Whether it waits for a throttle or a tag of a traced device. Any context; also once stopped. */
bool iotrace_origin_is_held(struct iotrace_trace *trace, const struct iotrace_bio_origin *origin);
/* Says that rows beneath @bio, which is in a request, are to name @id. */
void iotrace_origin_set_id(struct iotrace_trace *trace, struct bio *bio, u64 id);
/* Makes @origin's above and above_devs those of the I/O beneath it. */
void iotrace_origin_descend(struct iotrace_bio_origin *origin);

#endif
