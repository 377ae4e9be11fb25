// SPDX-License-Identifier: GPL-2.0
#include <linux/sizes.h>

#include "block/above.h"
#include "block/content.h"
#include "block/request.h"
#include "block/source.h"
#include "core/clock.h"
#include "core/filter.h"
#include "core/irq.h"
#include "core/names.h"
#include "core/owners.h"
#include "core/words.h"

/* Bios are reused, mostly on one CPU, so each entry has its cache lines to itself. */
#define ORIGIN_SIZE ALIGN(sizeof(struct iotrace_bio_origin), 64)

static u32 origins_count(const struct iotrace_config *config)
{
	return iotrace_config_scale(config, 4, SZ_1K, SZ_4M);
}

size_t iotrace_origin_memory(const struct iotrace_config *config)
{
	return iotrace_cache_memory(origins_count(config), ORIGIN_SIZE) +
	       iotrace_above_memory(origins_count(config)) + iotrace_parts_memory(config) +
	       2 * sizeof(struct iotrace_block_scratch) * num_possible_cpus();
}

int iotrace_origin_init(struct iotrace_trace *trace)
{
	struct iotrace_block *block = iotrace_block(trace);
	u32 count = origins_count(trace->config);

	block->scratch[0] = alloc_percpu(struct iotrace_block_scratch);
	block->scratch[1] = alloc_percpu(struct iotrace_block_scratch);
	if (!block->scratch[0] || !block->scratch[1] || iotrace_above_init(trace, count) ||
	    iotrace_parts_init(trace))
		return -ENOMEM;
	return iotrace_cache_init(&block->origins, count, ORIGIN_SIZE);
}

void iotrace_origin_deinit(struct iotrace_trace *trace)
{
	struct iotrace_block *block = iotrace_block(trace);

	iotrace_cache_deinit(&block->origins);
	iotrace_cache_deinit(&block->lists);
	iotrace_above_deinit(trace);
	free_percpu(block->scratch[0]);
	free_percpu(block->scratch[1]);
}

static __always_inline struct iotrace_cache *origins_of(struct iotrace_trace *trace)
{
	return &iotrace_block(trace)->origins;
}

static u64 origin_key(struct bio *bio, bool is_stacked)
{
	return (unsigned long)bio + is_stacked;
}

static u64 origin_key_here(struct bio *bio)
{
	return origin_key(bio, !queue_is_mq(iotrace_bio_disk(bio)->queue));
}

/* Of what stays the same from a remap until the bio is queued. */
static u32 origin_mark(struct bio *bio)
{
	return hash_long((unsigned long)bio->bi_end_io ^ (unsigned long)bio->bi_io_vec << 8, 32) ^
	       bio->bi_iter.bi_size;
}

static __always_inline bool origin_follows(struct iotrace_trace *trace, struct bio *bio)
{
	struct gendisk *disk = iotrace_bio_disk(bio);

	return disk && iotrace_filter_may_reach(trace, disk);
}

/* It leaves the slot as it is. */
static __always_inline void origin_clear(struct iotrace_bio_origin *origin, struct bio *bio)
{
	iotrace_words_clear((void *)origin + sizeof(origin->slot),
			    sizeof(*origin) - sizeof(origin->slot));
	origin->load.part.bytes = bio->bi_iter.bi_size;
	origin->submit_ns = iotrace_now();
	origin->mark = origin_mark(bio);
	origin->tid = current->pid;
	origin->sleeps = current->nvcsw;
}

/* Leaves out the first @bytes. */
static void origin_advance(struct iotrace_bio_origin *origin, u32 bytes)
{
	origin->load.skip += bytes;
	origin->offset += bytes;
	origin->sector += bytes >> SECTOR_SHIFT;
	origin->vector_skip += bytes;
}

void iotrace_origin_descend(struct iotrace_bio_origin *origin)
{
	u32 *devs = origin->above_devs;
	int i;

	if (!origin->id)
		return;
	/* The top keeps the last place, once it has got there. */
	for (i = IOTRACE_MAX_ABOVE - 1 - !!devs[IOTRACE_MAX_ABOVE - 1]; i > 0; i--)
		devs[i] = devs[i - 1];
	devs[0] = origin->dev;
	origin->above = origin->id;
}

/* @origin's bio has what begins @skip bytes into @upper's. */
static void origin_inherit(struct iotrace_bio_origin *origin, struct iotrace_bio_origin *upper,
			   u32 skip)
{
	u32 bytes = origin->load.part.bytes;

	origin_advance(upper, skip);
	iotrace_origin_descend(upper);
	origin->load = upper->load;
	origin->load.part.bytes = bytes;
	origin->offset = upper->offset;
	origin->has_offset = upper->has_offset && bytes;
	origin->above = upper->above;
	memcpy(origin->above_devs, upper->above_devs, sizeof(origin->above_devs));
	origin->depth = min_t(u32, upper->depth + 1, U8_MAX);
}

/* Without a remap, mostly in a device's own threads or inside the submission of the bio above. */
static bool origin_may_be_handed_down(struct bio *bio)
{
	return current->bio_list ||
	       (current->flags & PF_KTHREAD ? !iotrace_is_loop_worker() :
					      iotrace_origin_may_be_let_go(bio));
}

static noinline bool origin_link(struct iotrace_trace *trace, struct iotrace_bio_origin *origin,
				 struct bio *bio, bool is_clone)
{
	struct iotrace_bio_origin upper;
	u32 skip;

	if (!iotrace_above_find_kin(trace, bio, is_clone, &upper, &skip))
		return false;
	origin_inherit(origin, &upper, skip);
	return true;
}

static bool origin_is_traced(struct iotrace_trace *trace, const struct iotrace_bio_origin *origin)
{
	return (origin->has_requests || (trace->config->flags & IOTRACE_F_STACKED)) &&
	       iotrace_filter_partition(trace, origin->dev, origin->partition);
}

bool iotrace_origin_is_held(struct iotrace_trace *trace, const struct iotrace_bio_origin *origin)
{
	return (origin->state == IOTRACE_BIO_THROTTLED ||
		(origin->state == IOTRACE_BIO_QUEUED && origin->has_requests)) &&
	       origin_is_traced(trace, origin);
}

static noinline void origin_place_upper(struct iotrace_trace *trace,
					struct iotrace_bio_origin *origin, struct bio *bio)
{
	origin->vector_skip = iotrace_above_vector_skip(bio->bi_io_vec, &bio->bi_iter);
	origin->id = origin_is_traced(trace, origin) ? iotrace_new_id(trace) : 0;
	if (!origin->has_requests && !READ_ONCE(iotrace_block(trace)->has_stacked))
		WRITE_ONCE(iotrace_block(trace)->has_stacked, true);
}

/* Notes where @bio is now, but for its sector. */
static __always_inline void origin_place(struct iotrace_trace *trace,
					 struct iotrace_bio_origin *origin, struct bio *bio,
					 enum iotrace_bio_state state)
{
	struct gendisk *disk = iotrace_bio_disk(bio);

	if (state < IOTRACE_BIO_QUEUED && !READ_ONCE(iotrace_block(trace)->has_unqueued))
		WRITE_ONCE(iotrace_block(trace)->has_unqueued, true);
	origin->state = state;
	origin->vector = bio->bi_io_vec;
	origin->dev = disk_devt(disk);
	origin->opf = bio->bi_opf;
	origin->has_requests = queue_is_mq(disk->queue);
	origin->partition = iotrace_bio_partition(bio);
	origin->is_upper = state >= IOTRACE_BIO_QUEUED && iotrace_disk_hands_down(disk);
	if (unlikely(origin->is_upper))
		origin_place_upper(trace, origin, bio);
}

void iotrace_origin_keep(struct iotrace_trace *trace, struct iotrace_bio_origin *origin,
			 struct bio *bio, enum iotrace_bio_state state)
{
	int at;

	origin_place(trace, origin, bio, state);
	at = iotrace_cache_write(origins_of(trace), origin_key(bio, !origin->has_requests), origin,
				 sizeof(*origin), true);
	if (origin->is_upper && at >= 0)
		iotrace_above_add(trace, origin, at);
}

/* Copies the origin that has @key, and returns its place; or -1. */
static __always_inline int origin_read(struct iotrace_trace *trace, u64 key,
				       struct iotrace_bio_origin *origin)
{
	int at = iotrace_cache_read(origins_of(trace), key, origin, sizeof(*origin));

	return at >= 0 && origin->state != IOTRACE_BIO_ENDED ? at : -1;
}

/* A partition's own remap comes here too, and finds nothing above it. */
void iotrace_origin_remap(struct iotrace_trace *trace, struct bio *bio, dev_t from, sector_t sector)
{
	struct iotrace_bio_origin origin, upper;
	unsigned long flags;
	u32 skip;

	if (!origin_follows(trace, bio) || !iotrace_bio_comes_from_above(bio, from))
		return;
	local_irq_save(flags);
	if (iotrace_above_find(trace, bio, from, sector, &upper, &skip)) {
		origin_clear(&origin, bio);
		origin_inherit(&origin, &upper, skip);
		/* One that is handed down as it is has been queued once, and will not be again. */
		origin.sector = bio->bi_iter.bi_sector;
		iotrace_origin_keep(trace, &origin, bio,
				    bio_flagged(bio, BIO_TRACE_COMPLETION) ? IOTRACE_BIO_QUEUED :
									     IOTRACE_BIO_REMAPPED);
	}
	local_irq_restore(flags);
}

/* For a bio with no origin: whether a worker submits it, after a throttle that should have seen it. */
static bool origin_was_missed(struct iotrace_trace *trace, struct bio *bio)
{
	return unlikely(current->flags & PF_WQ_WORKER) && bio_flagged(bio, BIO_BPS_THROTTLED) &&
	       iotrace_block(trace)->engine.sees_throttle;
}

/*
 * The entry is filled in place, and so is locked for as long as that takes. Nobody needs it
 * meanwhile: no other hook has this bio, and whoever looks for room passes a locked entry over.
 */
static __always_inline void origin_submit(struct iotrace_trace *trace, struct bio *bio,
					  enum iotrace_bio_state state)
{
	struct iotrace_cache *origins = origins_of(trace);
	struct iotrace_bio_origin *origin;
	u64 key = origin_key_here(bio);
	bool is_new = false;
	int at = iotrace_cache_lock_known(origins, key);

	if (unlikely(at < 0))
		at = iotrace_cache_lock(origins, key, &is_new);
	if (unlikely(at < 0))
		return;
	origin = iotrace_cache_slot(origins, at);
	if (likely(origin->state == IOTRACE_BIO_ENDED) || is_new ||
	    origin->state >= IOTRACE_BIO_QUEUED || origin->mark != origin_mark(bio)) {
		if (unlikely(origin->is_upper))
			iotrace_above_remove(trace, origin, at);
		origin_clear(origin, bio);
		if (likely(!origin_may_be_handed_down(bio)) ||
		    !origin_link(trace, origin, bio, false))
			iotrace_content_inspect(trace, origin, bio, !origin_was_missed(trace, bio));
	} else if (origin->state == IOTRACE_BIO_THROTTLED && (current->flags & PF_WQ_WORKER) &&
		   origin->tid != current->pid) {
		origin->was_throttled = true;
	}
	origin->sector = bio->bi_iter.bi_sector;
	origin_place(trace, origin, bio, state);
	if (unlikely(origin->is_upper))
		iotrace_above_add(trace, origin, at);
	iotrace_cache_unlock(origins, at, true);
}

void iotrace_origin_submit(struct iotrace_trace *trace, struct bio *bio,
			   enum iotrace_bio_state state)
{
	unsigned long flags;

	if (!origin_follows(trace, bio))
		return;
	flags = iotrace_irq_save(trace);
	origin_submit(trace, bio, state);
	iotrace_irq_restore(trace, flags);
}

bool iotrace_origin_is_unqueued(struct iotrace_trace *trace, struct bio *bio)
{
	int at = iotrace_cache_find(origins_of(trace), origin_key(bio, false));
	const struct iotrace_bio_origin *origin = iotrace_cache_slot(origins_of(trace), max(at, 0));
	u8 state = READ_ONCE(origin->state);

	return at >= 0 && (state == IOTRACE_BIO_REMAPPED || state == IOTRACE_BIO_THROTTLED);
}

/* On a stacked device the pieces are found by their sectors, so they need no origins. */
void iotrace_origin_split(struct iotrace_trace *trace, struct bio *split)
{
	struct bio *parent = split->bi_private;
	struct iotrace_bio_origin origin;
	unsigned long flags;
	u32 rest;

	if (!origin_follows(trace, split) || !queue_is_mq(iotrace_bio_disk(split)->queue))
		return;
	local_irq_save(flags);
	iotrace_origin_end(trace, split, false);
	if (origin_read(trace, origin_key(parent, false), &origin) >= 0) {
		rest = parent->bi_iter.bi_size + split->bi_iter.bi_size;
		origin_advance(&origin, origin.load.part.bytes - min(rest, origin.load.part.bytes));
		origin.load.part.bytes = split->bi_iter.bi_size;
		origin.sector = split->bi_iter.bi_sector;
		iotrace_origin_keep(trace, &origin, split, IOTRACE_BIO_QUEUED);
	}
	local_irq_restore(flags);
}

/* It was held if its submitter has slept since, or if another task has brought it this far. */
static void origin_begin(struct iotrace_trace *trace, int at, struct iotrace_bio_origin *copy)
{
	struct iotrace_bio_origin *origin = iotrace_cache_slot(origins_of(trace), at);

	if (copy->state == IOTRACE_BIO_BEGUN)
		return;
	copy->was_held = copy->tid != current->pid || copy->sleeps != (u32)current->nvcsw;
	/* If the entry has just passed to another bio, that one is only not listed as held. */
	WRITE_ONCE(origin->was_held, copy->was_held);
	WRITE_ONCE(origin->state, IOTRACE_BIO_BEGUN);
}

void iotrace_origin_begun(struct iotrace_trace *trace, struct bio *bio)
{
	struct iotrace_bio_origin origin;
	unsigned long flags;
	int at;

	if (!origin_follows(trace, bio))
		return;
	local_irq_save(flags);
	at = origin_read(trace, origin_key(bio, false), &origin);
	if (at >= 0)
		origin_begin(trace, at, &origin);
	local_irq_restore(flags);
}

void iotrace_origin_get(struct iotrace_trace *trace, struct bio *bio, enum iotrace_origin_use use,
			struct iotrace_bio_origin *origin)
{
	u32 bytes = bio->bi_iter.bi_size;
	int at = -1;

	if (likely(use != IOTRACE_ORIGIN_CLONE && !iotrace_bio_is_made_up(bio)))
		at = origin_read(trace, origin_key_here(bio), origin);
	if (likely(at >= 0 && origin->state >= IOTRACE_BIO_QUEUED &&
		   bytes <= origin->load.part.bytes)) {
		if (use == IOTRACE_ORIGIN_BEGIN)
			origin_begin(trace, at, origin);
		/* No hook sees a discard being merged. */
		else if (unlikely(origin->state != IOTRACE_BIO_BEGUN))
			WRITE_ONCE(
				((typeof(origin))iotrace_cache_slot(origins_of(trace), at))->state,
				IOTRACE_BIO_BEGUN);
		origin_advance(origin, origin->load.part.bytes - bytes);
		origin->load.part.bytes = bytes;
		return;
	}
	origin_clear(origin, bio);
	if (use != IOTRACE_ORIGIN_CLONE || !origin_link(trace, origin, bio, true))
		iotrace_content_inspect(trace, origin, bio, use == IOTRACE_ORIGIN_BEGIN);
}

void iotrace_origin_set_id(struct iotrace_trace *trace, struct bio *bio, u64 id)
{
	int at = iotrace_cache_find(origins_of(trace), origin_key(bio, false));
	struct iotrace_bio_origin *origin;
	bool is_new;

	at = at < 0 ? at : iotrace_cache_lock(origins_of(trace), origin_key(bio, false), &is_new);
	if (at < 0)
		return;
	origin = iotrace_cache_slot(origins_of(trace), at);
	origin->id = id;
	if (is_new)
		iotrace_cache_drop(origins_of(trace), at, origin_key(bio, false));
	iotrace_cache_unlock(origins_of(trace), at, true);
}

/* Most entries keep their keys, so that what a set's entries share is seldom written. */
static __always_inline void origin_end(struct iotrace_trace *trace, u64 key)
{
	int at = iotrace_cache_find(origins_of(trace), key);
	struct iotrace_bio_origin *origin;

	if (at < 0)
		return;
	origin = iotrace_cache_slot(origins_of(trace), at);
	if (unlikely(READ_ONCE(origin->is_upper))) {
		iotrace_above_remove(trace, origin, at);
		iotrace_cache_drop(origins_of(trace), at, key);
		return;
	}
	/* If the entry has just passed to another bio, the table is full, and that one is forgotten. */
	WRITE_ONCE(origin->state, IOTRACE_BIO_ENDED);
	iotrace_cache_use(origins_of(trace), at, false);
}

void iotrace_origin_end(struct iotrace_trace *trace, struct bio *bio, bool is_stacked)
{
	origin_end(trace, origin_key(bio, is_stacked));
}

void iotrace_origin_fail(struct iotrace_trace *trace, struct bio *bio)
{
	if (origin_follows(trace, bio))
		iotrace_origin_end(trace, bio, false);
}

void iotrace_origin_end_request(struct iotrace_trace *trace, struct request *rq, unsigned int bytes)
{
	unsigned int left = IOTRACE_MAX_BIOS;
	struct bio *bio;

	for (bio = rq->bio; left && bio && bio->bi_iter.bi_size <= bytes; bio = bio->bi_next) {
		bytes -= bio->bi_iter.bi_size;
		origin_end(trace, origin_key(bio, false));
		left--;
	}
}
