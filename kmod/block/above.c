// SPDX-License-Identifier: GPL-2.0
/*
 * A bio of up to 2^n sectors, and more than half that, is filed under n and its first sector over
 * 2^n. So few share a hash, and the bio that holds a sector is under one of two hashes for each n.
 * It is filed likewise by its place in its vector, which any number of pieces can share.
 */
#include <linux/log2.h>
#include <linux/major.h>
#include <linux/uaccess.h>

#include "block/above.h"
#include "block/request.h"
#include "block/source.h"
#include "core/owners.h"
#include "core/table.h"

#define ABOVE_WAYS   8
#define ABOVE_HASHES 4
/* More than any bio has, but for one on a registered buffer of io_uring's. */
#define VECTOR_MAX 4096

size_t iotrace_above_memory(u32 origins)
{
	return PAGE_ALIGN(4 * origins * sizeof(u64));
}

int iotrace_above_init(struct iotrace_trace *trace, u32 origins)
{
	struct iotrace_above *above = &iotrace_block(trace)->above;

	above->mask = 4 * origins / ABOVE_WAYS - 1;
	above->words = iotrace_table_alloc(iotrace_above_memory(origins));
	return above->words ? 0 : -ENOMEM;
}

void iotrace_above_deinit(struct iotrace_trace *trace)
{
	vfree(iotrace_block(trace)->above.words);
}

u32 iotrace_above_vector_skip(const struct bio_vec *vector, const struct bvec_iter *iter)
{
	u32 skip = iotrace_iter_done(iter), i, bytes;

	/* above_find_encrypted() cannot vouch for its vector. */
	for (i = 0; vector && i < min_t(u32, iter->bi_idx, VECTOR_MAX); i++)
		skip += get_kernel_nofault(bytes, &vector[i].bv_len) ? 0 : bytes;
	return skip;
}

static unsigned int above_order(u32 bytes)
{
	return order_base_2(bytes >> SECTOR_SHIFT);
}

static u32 hash_place(dev_t dev, unsigned int order, u64 sector)
{
	return hash_64(((u64)dev << 6 | order) * GOLDEN_RATIO_64 + (sector >> order), 32);
}

/* With @tid 0, any task's. */
static u32 hash_flush(dev_t dev, pid_t tid)
{
	return hash_place(dev, 0, BIT_ULL(63) | tid);
}

static u32 hash_vector(const struct bio_vec *vector, unsigned int order, u64 skip)
{
	return hash_place(hash32_ptr(vector), order, skip >> SECTOR_SHIFT);
}

/* Returns how many @hashes it is filed under. It may be changing. */
static unsigned int above_hashes(const struct iotrace_bio_origin *origin, u32 hashes[ABOVE_HASHES])
{
	u32 bytes = READ_ONCE(origin->load.part.bytes);
	unsigned int count = 0;

	if (bytes && !origin->has_requests)
		hashes[count++] = hash_place(origin->dev, above_order(bytes), origin->sector);
	if (bytes && origin->vector)
		hashes[count++] =
			hash_vector(origin->vector, above_order(bytes), origin->vector_skip);
	if ((origin->opf & REQ_PREFLUSH) && !origin->has_requests) {
		hashes[count++] = hash_flush(origin->dev, 0);
		hashes[count++] = hash_flush(origin->dev, origin->tid);
	}
	return count;
}

static u64 *above_set(struct iotrace_trace *trace, u32 hash)
{
	struct iotrace_above *above = &iotrace_block(trace)->above;

	return above->words + (size_t)(hash & above->mask) * ABOVE_WAYS;
}

/* Whether its origin has gone with no hook to take it out. */
static bool above_is_stale(struct iotrace_trace *trace, u64 word)
{
	struct iotrace_cache *origins = &iotrace_block(trace)->origins;
	u32 hashes[ABOVE_HASHES], at = (u32)word - 1;
	unsigned int count;

	if (!word || !READ_ONCE(origins->keys[at]))
		return true;
	for (count = above_hashes(iotrace_cache_slot(origins, at), hashes); count; count--)
		if (hashes[count - 1] == word >> 32)
			return false;
	return true;
}

static void above_insert(struct iotrace_trace *trace, u32 hash, u32 at)
{
	u64 *set = above_set(trace, hash), word = (u64)hash << 32 | (at + 1), old;
	unsigned int way;

	for (way = 0; way < ABOVE_WAYS; way++)
		if (!READ_ONCE(set[way]) && !cmpxchg(&set[way], 0, word))
			return;
	for (way = 0; way < ABOVE_WAYS; way++) {
		old = READ_ONCE(set[way]);
		if (above_is_stale(trace, old) && cmpxchg(&set[way], old, word) == old)
			return;
	}
}

void iotrace_above_add(struct iotrace_trace *trace, const struct iotrace_bio_origin *origin, u32 at)
{
	struct iotrace_above *above = &iotrace_block(trace)->above;
	unsigned int order = above_order(origin->load.part.bytes), count;
	u32 hashes[ABOVE_HASHES];

	if (!READ_ONCE(above->in_use))
		WRITE_ONCE(above->in_use, true);
	if (!test_bit(order, &above->orders))
		set_bit(order, &above->orders);
	for (count = above_hashes(origin, hashes); count; count--)
		above_insert(trace, hashes[count - 1], at);
}

void iotrace_above_remove(struct iotrace_trace *trace, const struct iotrace_bio_origin *origin,
			  u32 at)
{
	u32 hashes[ABOVE_HASHES];
	unsigned int count, way;

	for (count = above_hashes(origin, hashes); count; count--) {
		u64 *set = above_set(trace, hashes[count - 1]);
		u64 word = (u64)hashes[count - 1] << 32 | (at + 1);

		for (way = 0; way < ABOVE_WAYS; way++)
			if (READ_ONCE(set[way]) == word)
				cmpxchg(&set[way], word, 0);
	}
}

/* Copies the next origin under @hash, from *@way on, that has been queued. */
static bool above_next(struct iotrace_trace *trace, u32 hash, unsigned int *way,
		       struct iotrace_bio_origin *origin)
{
	const u64 *set = above_set(trace, hash);

	while (*way < ABOVE_WAYS) {
		u64 word = READ_ONCE(set[(*way)++]);

		if (word && word >> 32 == hash &&
		    iotrace_cache_copy(&iotrace_block(trace)->origins, (u32)word - 1, origin,
				       sizeof(*origin)) &&
		    origin->state >= IOTRACE_BIO_QUEUED)
			return true;
	}
	return false;
}

/* The oldest flush on @dev that is filed under @tid. */
static bool above_find_flush(struct iotrace_trace *trace, dev_t dev, pid_t tid,
			     struct iotrace_bio_origin *upper)
{
	struct iotrace_bio_origin other;
	unsigned int way = 0;
	bool found = false;

	while (above_next(trace, hash_flush(dev, tid), &way, &other)) {
		if (other.dev != dev || !(other.opf & REQ_PREFLUSH) || (tid && other.tid != tid) ||
		    (found && other.submit_ns > upper->submit_ns))
			continue;
		*upper = other;
		found = true;
	}
	return found;
}

static bool above_holds(const struct iotrace_bio_origin *upper, struct bio *bio, dev_t dev,
			sector_t sector)
{
	blk_opf_t op = upper->opf & REQ_OP_MASK;

	if (upper->dev != dev || sector - upper->sector >= upper->load.part.bytes >> SECTOR_SHIFT)
		return false;
	if (bio_flagged(bio, BIO_CLONED) && bio_has_data(bio))
		return upper->vector == bio->bi_io_vec && op == bio_op(bio);
	/* RAID 5 reads in order to write, and gives parity the sector 0. */
	if (MAJOR(dev) == MD_MAJOR && bio_has_data(bio) && upper->vector != bio->bi_io_vec)
		return sector && (op == bio_op(bio) || op == REQ_OP_WRITE);
	return op == bio_op(bio) || bio_op(bio) == REQ_OP_ZONE_APPEND;
}

bool iotrace_above_find(struct iotrace_trace *trace, struct bio *bio, dev_t dev, sector_t sector,
			struct iotrace_bio_origin *upper, u32 *skip)
{
	unsigned long orders = READ_ONCE(iotrace_block(trace)->above.orders);
	unsigned int order = above_order(bio->bi_iter.bi_size), back, way;
	struct iotrace_bio_origin other;
	bool found = false;

	*skip = 0;
	/* A flush that a worker passes on serves all who wait. */
	if (iotrace_opf_is_empty(bio->bi_opf, bio->bi_iter.bi_size))
		return above_find_flush(trace, dev, current->pid, upper) ||
		       ((current->flags & PF_KTHREAD) && above_find_flush(trace, dev, 0, upper));
	for_each_set_bit_from(order, &orders, BITS_PER_LONG) {
		for (back = 0; back < 2; back++) {
			u32 hash = hash_place(dev, order, sector - ((u64)back << order));

			for (way = 0; above_next(trace, hash, &way, &other);) {
				if (!above_holds(&other, bio, dev, sector))
					continue;
				if (found && upper->load.part.owner != other.load.part.owner)
					return false;
				found = true;
				*upper = other;
				*skip = (sector - other.sector) << SECTOR_SHIFT;
				if (other.vector && other.vector == bio->bi_io_vec)
					return true;
			}
		}
	}
	return found;
}

/* A request's clone has all that is left of a bio. So it is no clone of what that was split from. */
static bool above_is_cloned(const struct iotrace_bio_origin *upper, const struct bio *clone,
			    u32 place)
{
	u32 skip = place - upper->vector_skip;

	return upper->vector == clone->bi_io_vec && (upper->opf & REQ_OP_MASK) == bio_op(clone) &&
	       skip < upper->load.part.bytes &&
	       (!upper->has_requests || skip + clone->bi_iter.bi_size == upper->load.part.bytes);
}

/* Every layer above a clone has its vector, and the deepest is the nearest. */
static bool above_find_vector(struct iotrace_trace *trace, const struct bio *clone, dev_t own,
			      bool of_request, struct iotrace_bio_origin *upper, u32 *skip)
{
	unsigned long orders = READ_ONCE(iotrace_block(trace)->above.orders);
	u32 place = iotrace_above_vector_skip(clone->bi_io_vec, &clone->bi_iter);
	unsigned int order = above_order(clone->bi_iter.bi_size), back, way;
	struct iotrace_bio_origin other;
	bool found = false;

	for_each_set_bit_from(order, &orders, BITS_PER_LONG) {
		for (back = 0; back < 2; back++) {
			u32 hash = hash_vector(clone->bi_io_vec, order,
					       place - ((u64)back << order << SECTOR_SHIFT));

			for (way = 0; above_next(trace, hash, &way, &other);) {
				if (other.dev == own || other.has_requests != of_request ||
				    (found && other.depth < upper->depth) ||
				    !above_is_cloned(&other, clone, place))
					continue;
				found = true;
				*upper = other;
				*skip = place - other.vector_skip;
			}
		}
	}
	return found;
}

/*
 * Where dm-crypt's writes have no remap, their private data leads to the clone that it was given.
 * Nothing checks that shape when we compile, so the clone must prove itself by its vector.
 */
static bool above_find_encrypted(struct iotrace_trace *trace, struct bio *bio, dev_t own,
				 struct iotrace_bio_origin *upper, u32 *skip)
{
	struct bio *const *private = bio->bi_private;
	struct bio *given, clone;

	if (!IOTRACE_DM_HAS_NO_LATE_REMAP || bio_op(bio) != REQ_OP_WRITE ||
	    !((current->flags & PF_WQ_WORKER) || iotrace_is_crypt_thread()) ||
	    get_kernel_nofault(given, &private[1]) || get_kernel_nofault(clone, given))
		return false;
	return clone.bi_iter.bi_size == bio->bi_iter.bi_size && bio_flagged(&clone, BIO_CLONED) &&
	       clone.bi_iter.bi_idx < BIO_MAX_VECS &&
	       above_find_vector(trace, &clone, own, false, upper, skip);
}

bool iotrace_above_find_kin(struct iotrace_trace *trace, struct bio *bio, bool is_clone,
			    struct iotrace_bio_origin *upper, u32 *skip)
{
	/* The bios of a clone still name the device above. */
	dev_t own = is_clone ? 0 : disk_devt(iotrace_bio_disk(bio));

	*skip = 0;
	if (!READ_ONCE(iotrace_block(trace)->above.in_use))
		return false;
	/* md's flush of each member has the array's as its private data. */
	if (iotrace_opf_is_empty(bio->bi_opf, bio->bi_iter.bi_size))
		return iotrace_cache_read(&iotrace_block(trace)->origins,
					  (unsigned long)bio->bi_private + 1, upper,
					  sizeof(*upper)) >= 0 &&
		       upper->state >= IOTRACE_BIO_QUEUED && upper->dev != own &&
		       (upper->opf & REQ_PREFLUSH);
	if (!bio_has_data(bio))
		return false;
	if (bio_flagged(bio, BIO_CLONED))
		return above_find_vector(trace, bio, own, is_clone, upper, skip);
	return above_find_encrypted(trace, bio, own, upper, skip);
}
