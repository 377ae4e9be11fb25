// SPDX-License-Identifier: GPL-2.0
/*
 * A page of the page cache names its file. The pages of direct I/O are the user's
 * buffer, and may be another file's. So a task has an entry in the table of tasks
 * while it works through an extent.
 */
#include <linux/iomap.h>
#include <linux/jhash.h>
#include <linux/magic.h>
#include <linux/pagemap.h>

#include "block/above.h"
#include "block/content.h"
#include "block/request.h"
#include "block/source.h"
#include "block/substitute.h"
#include "compat/bdev.h"
#include "compat/fs.h"
#include "core/irq.h"
#include "core/owners.h"
#include "core/tasks.h"
#include "fs/call.h"
#include "fs/dirty.h"
#include "fs/journal.h"
#include "fs/path.h"

/* jbd2 and XFS write their journals with these flags, as md does its superblock. */
#define JOURNAL_FLAGS (REQ_META | REQ_SYNC | REQ_IDLE)
/* 32 MiB of small pages: twice what a file system puts in one bio. */
#define CONTENT_MAX_FOLIOS 8192

/* The extent of a file for which a task is submitting direct I/O. */
struct content_extent {
	u64 file;
	u64 offset;
	u64 sector;
	u64 sectors;
	const struct file_system_type *type;
	const struct blk_plug *plug; /* tells this call from a later one, if its end was not seen */
	dev_t dev;		     /* 0 if the file system maps its addresses once more */
};

static_assert(sizeof(struct content_extent) <= IOTRACE_TASK_DATA_SIZE);

static struct iotrace_parts *content_scratch(struct iotrace_trace *trace)
{
	struct iotrace_parts *parts = &iotrace_block_scratch(trace)->of_bio;

	parts->count = 0;
	return parts;
}

/* Whether @bio is how @folio is being filled or written back. */
static __always_inline bool content_moves(struct bio *bio, struct folio *folio)
{
	if (bio_op(bio) == REQ_OP_READ)
		return folio_test_locked(folio) && !folio_test_uptodate(folio);
	/* A direct write has REQ_IDLE, and its buffer may happen to be under writeback too. */
	return !(bio->bi_opf & REQ_IDLE) &&
	       (folio_test_writeback(folio) || iotrace_bio_is_made_up(bio) ||
		iotrace_substitute_cluster(folio));
}

/* The inode whose page cache @bio reads or writes in @folio, or NULL. */
static struct inode *content_inode(struct bio *bio, struct folio *folio)
{
	struct address_space *mapping = content_moves(bio, folio) ? folio_mapping(folio) : NULL;

	return mapping && !folio_test_swapbacked(folio) ? mapping->host : NULL;
}

static __always_inline bool content_has_pages(struct bio *bio)
{
	return bio_has_data(bio) && bio->bi_io_vec &&
	       (bio_op(bio) == REQ_OP_READ || bio_op(bio) == REQ_OP_WRITE ||
		bio_op(bio) == REQ_OP_ZONE_APPEND);
}

/* The folio whose data is at @iter. */
static struct folio *content_folio(struct bio *bio, struct bvec_iter iter)
{
	struct page *page = bio_iter_page(bio, iter);

	if (IS_ENABLED(CONFIG_FS_ENCRYPTION) && unlikely(!page->mapping) && !PageCompound(page) &&
	    PagePrivate(page) && bio_op(bio) == REQ_OP_WRITE &&
	    !(bio->bi_opf & (REQ_IDLE | REQ_META)))
		return iotrace_substitute_plaintext(page) ?: page_folio(page);
	return page_folio(page);
}

static size_t content_offset_in(struct folio *folio, struct bio *bio, struct bvec_iter iter)
{
	struct page *page = bio_iter_page(bio, iter);
	size_t index = page_folio(page) == folio ? folio_page_idx(folio, page) : 0;

	return index * PAGE_SIZE + bio_iter_offset(bio, iter);
}

static enum iotrace_content content_kind(struct bio *bio, struct inode *inode)
{
	if (bio->bi_opf & REQ_META)
		return IOTRACE_CONTENT_METADATA;
	if (!inode || S_ISBLK(inode->i_mode))
		return IOTRACE_CONTENT_UNKNOWN;
	return iotrace_path_is_file(inode) ? IOTRACE_CONTENT_FILE : IOTRACE_CONTENT_METADATA;
}

/* Adds @part, which @owner has dirtied. @bio, if any, has a cgroup to fall back on. */
static void content_add_dirty(struct iotrace_trace *trace, struct iotrace_parts *parts,
			      struct iotrace_dirty_walk *walk, struct iotrace_part *part, u32 owner,
			      struct bio *bio)
{
	struct super_block *sb = walk->inode->i_sb;

	if (owner == IOTRACE_OWNER_UNKNOWN(IOTRACE_UNKNOWN_FORGOTTEN) && part->owner != owner)
		iotrace_count(trace, owners_lost);
	if (owner != part->owner && (owner & IOTRACE_OWNER_LISTED) &&
	    (current->flags & PF_WQ_WORKER) && S_ISREG(walk->inode->i_mode))
		iotrace_journal_note(trace, sb->s_dev, owner);
	part->owner = owner;
	if (!(owner & IOTRACE_OWNER_LISTED))
		owner = iotrace_owner_unknown(trace, IOTRACE_OWNER_WHY(owner), bio);
	if (part->content == IOTRACE_CONTENT_FILE && (owner & IOTRACE_OWNER_KEPT))
		part->file = iotrace_dirty_name(trace, walk);
	iotrace_parts_append(parts, &(struct iotrace_part){
					    .file = owner & IOTRACE_OWNER_KEPT ? part->file : 0,
					    .owner = owner,
					    .bytes = part->bytes,
					    .content = part->content,
					    .via = IOTRACE_VIA_WRITEBACK,
				    });
}

/* Shares @bytes among the owners of the @plain bytes at @offset that they were compressed from. */
static void content_add_packed(struct iotrace_trace *trace, struct iotrace_parts *parts,
			       struct iotrace_dirty_walk *walk, struct iotrace_part *part,
			       u64 offset, u32 plain, u32 bytes, bool is_first)
{
	u32 owner, step;
	u64 at;

	for (at = round_up(offset, PAGE_SIZE); is_first && at < offset + plain; at += PAGE_SIZE)
		iotrace_dirty_discount(trace, walk, at, PAGE_SIZE);
	for (; plain; plain -= step, offset += step, bytes -= part->bytes) {
		step = plain;
		owner = iotrace_dirty_take(trace, walk, offset, &step);
		part->bytes = div_u64((u64)bytes * step, plain);
		content_add_dirty(trace, parts, walk, part, owner, NULL);
		iotrace_irq_pause(trace);
	}
}

/* The pages of the cluster that F2FS has compressed into @folio, or 0. */
static unsigned int content_cluster(struct inode *inode, struct folio *folio)
{
	return unlikely(inode->i_sb->s_magic == F2FS_SUPER_MAGIC) ?
		       iotrace_substitute_cluster(folio) :
		       0;
}

/* Adds what @bio has, from @iter on, of a cluster of @count pages. Returns those bytes. */
static noinline u32 content_add_cluster(struct iotrace_trace *trace, struct iotrace_parts *parts,
					struct iotrace_dirty_walk *walk, struct iotrace_part *part,
					struct bio *bio, struct bvec_iter iter, unsigned int count)
{
	struct folio *first = content_folio(bio, iter);
	unsigned long context = page_private(folio_page(first, 0));
	pgoff_t index = folio_pos(first) >> PAGE_SHIFT;
	u32 bytes = 0, more;

	do {
		more = min_t(u32, iter.bi_size, PAGE_SIZE);
		bytes += more;
		bvec_iter_advance(bio->bi_io_vec, &iter, more);
	} while (iter.bi_size && bytes < count * PAGE_SIZE &&
		 page_private(folio_page(content_folio(bio, iter), 0)) == context);
	content_add_packed(trace, parts, walk, part, (u64)round_down(index, count) << PAGE_SHIFT,
			   count * PAGE_SIZE, bytes, (index & (count - 1)) == 1);
	return bytes;
}

/* A part for each run of @bio's pages. Its first is one of the page cache. */
static noinline struct iotrace_parts *content_walk(struct iotrace_trace *trace, struct bio *bio)
{
	struct iotrace_parts *parts = content_scratch(trace);
	unsigned int left = CONTENT_MAX_FOLIOS;
	struct iotrace_dirty_walk walk = {};
	struct bvec_iter iter = bio->bi_iter;
	struct iotrace_part part = {};
	unsigned int cluster;

	while (iter.bi_size) {
		struct folio *folio = content_folio(bio, iter);
		struct inode *inode = left ? content_inode(bio, folio) : NULL;
		size_t offset = content_offset_in(folio, bio, iter);
		u32 bytes = min_t(size_t, mp_bvec_iter_len(bio->bi_io_vec, iter),
				  folio_size(folio) - offset);

		if (!inode || !bytes) {
			part = (struct iotrace_part){ .bytes = iter.bi_size };
			part.owner = iotrace_owner_unknown(
				trace, left ? IOTRACE_UNKNOWN_PASSED_ON : IOTRACE_UNKNOWN_FORGOTTEN,
				bio);
			if (!left)
				iotrace_count(trace, owners_lost);
			iotrace_parts_append(parts, &part);
			break;
		}
		if (inode != walk.inode) {
			iotrace_dirty_begin(trace, &walk, inode);
			part = (struct iotrace_part){ .content = content_kind(bio, inode) };
		}
		cluster = content_cluster(inode, folio);
		if (cluster) {
			bytes = content_add_cluster(trace, parts, &walk, &part, bio, iter, cluster);
			left -= walk.file.has_ranges ? min(left, cluster) - 1 : 0;
		} else {
			u64 start = folio_pos(folio);
			u32 owner = iotrace_dirty_take(trace, &walk, start + offset, &bytes);

			iotrace_dirty_discount(trace, &walk, start, folio_size(folio));
			part.bytes = bytes;
			content_add_dirty(trace, parts, &walk, &part, owner, bio);
		}
		bvec_iter_advance(bio->bi_io_vec, &iter, bytes);
		left--;
		iotrace_irq_pause(trace);
	}
	return parts;
}

u64 iotrace_content_ticket(struct iotrace_trace *trace, struct bio *bio, u32 owner, u64 file,
			   unsigned int *left)
{
	struct bvec_iter iter = bio->bi_iter;
	u64 ticket = 0;

	if (!content_has_pages(bio) || bio_op(bio) == REQ_OP_READ)
		return 0;
	for (; iter.bi_size && *left && !ticket; --*left) {
		struct folio *folio = content_folio(bio, iter);
		struct inode *inode = content_inode(bio, folio);
		size_t offset = content_offset_in(folio, bio, iter);
		u32 bytes = min_t(size_t, mp_bvec_iter_len(bio->bi_io_vec, iter),
				  min_t(size_t, folio_size(folio) - offset, SZ_64K));

		if (!inode || !bytes || content_cluster(inode, folio))
			break;
		ticket = iotrace_dirty_ticket(trace, inode, folio_pos(folio) + offset, bytes, owner,
					      file);
		bvec_iter_advance(bio->bi_io_vec, &iter, bytes);
		iotrace_irq_pause(trace);
	}
	return ticket;
}

/* Pages are reused, so the key takes in some of the compressed data as well. 0 if there is none. */
static u64 content_compressed_key(struct page *page)
{
	u64 word;

	if (get_kernel_nofault(word, (u64 *)page_address(page) + 1))
		return 0;
	return (unsigned long)page ^ word;
}

void iotrace_content_compress(struct iotrace_trace *trace, struct inode *inode, u64 offset,
			      u32 plain, struct page *first, u32 bytes)
{
	struct iotrace_part part = { .content = IOTRACE_CONTENT_FILE };
	struct iotrace_parts *parts = content_scratch(trace);
	u64 key = content_compressed_key(first);
	struct iotrace_dirty_walk walk;

	iotrace_dirty_begin(trace, &walk, inode);
	content_add_packed(trace, parts, &walk, &part, offset, plain, bytes, true);
	if (key && parts->count)
		iotrace_parts_keep(trace, parts, key);
}

static noinline bool content_find_compressed(struct iotrace_trace *trace, struct iotrace_load *load,
					     struct bio *bio)
{
	u64 key = content_compressed_key(bio->bi_io_vec[0].bv_page);

	if (!key || !iotrace_parts_exist(trace, key))
		return false;
	load->list = key;
	load->skip = iotrace_above_vector_skip(bio->bi_io_vec, &bio->bi_iter);
	return true;
}

void iotrace_content_enter_extent(struct iotrace_trace *trace, struct inode *inode,
				  const struct iomap *extent)
{
	struct super_block *sb = inode->i_sb;
	struct content_extent *kept;
	unsigned long flags;

	if (!S_ISREG(inode->i_mode) || !extent->bdev || extent->addr == IOMAP_NULL_ADDR ||
	    !iotrace_path_may_be_traced(trace, sb))
		return;
	local_irq_save(flags);
	kept = iotrace_task_claim(trace, current, IOTRACE_BLOCK_SOURCE);
	if (kept)
		*kept = (struct content_extent){
			.file = iotrace_owner_may_be_kept(trace) ? iotrace_path_name(trace, inode) :
								   0,
			.offset = extent->offset,
			.sector = get_start_sect(extent->bdev) + (extent->addr >> SECTOR_SHIFT),
			.sectors = extent->length >> SECTOR_SHIFT,
			.type = sb->s_type,
			.plug = current->plug,
			.dev = sb->s_bdev ? disk_devt(extent->bdev->bd_disk) : 0,
		};
	local_irq_restore(flags);
}

/* Only the task itself uses its entry, so interrupts can stay on. */
void iotrace_content_leave_extent(struct iotrace_trace *trace)
{
	iotrace_task_release(trace, current, IOTRACE_BLOCK_SOURCE);
}

/* Returns the extent that @bio is a part of, or NULL. */
static __always_inline struct content_extent *content_direct(struct iotrace_trace *trace,
							     struct iotrace_bio_origin *origin,
							     struct bio *bio)
{
	struct content_extent *extent = iotrace_task_find(trace, current, IOTRACE_BLOCK_SOURCE);
	u64 sectors;

	if (!extent || extent->plug != current->plug || iotrace_bio_is_nested(bio, extent->type))
		return NULL;
	if (!extent->dev)
		return extent->plug ? extent : NULL;
	sectors = bio->bi_iter.bi_sector - extent->sector;
	if (disk_devt(iotrace_bio_disk(bio)) != extent->dev || sectors >= extent->sectors)
		return NULL;
	origin->offset = extent->offset + (sectors << SECTOR_SHIFT);
	origin->has_offset = true;
	return extent;
}

/* In the task that submits @bio, whose pages name no file, and whose owner is known. */
static __always_inline void content_find_file(struct iotrace_trace *trace,
					      struct iotrace_bio_origin *origin, struct bio *bio,
					      bool is_flush)
{
	struct iotrace_part *part = &origin->load.part;
	struct content_extent *extent;

	if (iotrace_bio_is_raw(bio))
		return;
	extent = is_flush ? NULL : content_direct(trace, origin, bio);
	if (part->owner & IOTRACE_OWNER_KEPT)
		part->file = extent ? extent->file : iotrace_call_file(trace, bio);
	if (extent || part->file)
		part->content = IOTRACE_CONTENT_FILE;
}

/* md has a pool of bios of its own. jbd2 uses the common one, and XFS that or none. */
static bool content_is_journal(struct bio *bio, bool is_submitter)
{
	if (bio_op(bio) != REQ_OP_WRITE || (bio->bi_pool && bio->bi_pool != &fs_bio_set))
		return false;
	return (bio->bi_opf & JOURNAL_FLAGS) == JOURNAL_FLAGS ||
	       (!IOTRACE_JOURNAL_HAS_FLAGS && is_submitter && iotrace_is_journal_thread());
}

/* A commit has a bio for each block, so their list is known by what it holds. */
static noinline void content_share_journal(struct iotrace_trace *trace, struct iotrace_load *load,
					   struct bio *bio)
{
	struct iotrace_parts *parts = content_scratch(trace);
	u32 owners[IOTRACE_JOURNAL_OWNERS];
	unsigned int count, i;

	count = iotrace_journal_write(trace, iotrace_bio_dev(bio),
				      page_address(bio_page(bio)) + bio_offset(bio),
				      load->part.owner, owners);
	if (!count)
		return;
	for (i = 0; i < count; i++)
		iotrace_parts_append(parts, &(struct iotrace_part){
						    .owner = owners[i],
						    .content = IOTRACE_CONTENT_JOURNAL,
						    .via = IOTRACE_VIA_JOURNAL,
					    });
	iotrace_parts_save(trace, parts,
			   (u64)jhash2(owners, count, 0) << 32 | jhash2(owners, count, 1), load);
	load->is_even = true;
}

/* What nothing but its own hook could have seen, and has not. */
static bool content_is_unlinked(struct bio *bio)
{
	return (current->flags & PF_KTHREAD) && !iotrace_is_loop_worker() &&
	       (bio_flagged(bio, BIO_CLONED) || iotrace_is_crypt_thread());
}

static u32 content_owner(struct iotrace_trace *trace, struct iotrace_bio_origin *origin,
			 struct bio *bio, bool is_submitter)
{
	bool is_data = content_has_pages(bio) && origin->load.part.content <= IOTRACE_CONTENT_FILE;

	if (likely(is_submitter && !content_is_unlinked(bio)))
		return iotrace_owner_current(trace, bio, is_data ? &origin->above : NULL);
	if (is_submitter)
		return iotrace_owner_unknown(trace, IOTRACE_UNKNOWN_PASSED_ON, bio);
	if (!READ_ONCE(iotrace_block(trace)->origins.forgot))
		return iotrace_owner_unknown(trace, IOTRACE_UNKNOWN_BEFORE_TRACE, bio);
	iotrace_count(trace, owners_lost);
	return iotrace_owner_unknown(trace, IOTRACE_UNKNOWN_FORGOTTEN, bio);
}

/* For a bio that is no writeback, and so has one owner, unless it is the journal's. */
static void content_inspect_own(struct iotrace_trace *trace, struct iotrace_bio_origin *origin,
				struct bio *bio, struct inode *inode, bool is_submitter)
{
	struct iotrace_part *part = &origin->load.part;
	bool is_flush = iotrace_opf_is_empty(bio->bi_opf, bio->bi_iter.bi_size);
	bool in_task = is_submitter && iotrace_in_task();

	part->owner = content_owner(trace, origin, bio, is_submitter);
	if (part->content == IOTRACE_CONTENT_JOURNAL && in_task)
		content_share_journal(trace, &origin->load, bio);
	else if (in_task && !part->content && !inode && (is_flush || content_has_pages(bio)))
		content_find_file(trace, origin, bio, is_flush);
	else if (part->content == IOTRACE_CONTENT_FILE && (part->owner & IOTRACE_OWNER_KEPT))
		part->file = iotrace_path_name(trace, inode);
}

/* A loop device's worker has done this, or dirtied it, for the I/O of the devices above. */
static noinline void content_set_above(struct iotrace_trace *trace,
				       struct iotrace_bio_origin *origin)
{
	struct iotrace_owner owner;

	iotrace_owner_get(trace, origin->load.part.owner, &owner);
	memcpy(origin->above_devs, owner.above_devs, sizeof(origin->above_devs));
}

/* Direct I/O for a loop device has the pages of the file system on that device. */
static bool content_is_of_loop(struct iotrace_trace *trace, struct bio *bio)
{
	return unlikely(iotrace_is_loop_worker()) && iotrace_in_task() &&
	       (bio_flagged(bio, BIO_CLONED) ||
		iotrace_task_find(trace, current, IOTRACE_BLOCK_SOURCE));
}

static void content_inspect(struct iotrace_trace *trace, struct iotrace_bio_origin *origin,
			    struct bio *bio, bool is_submitter)
{
	struct folio *folio = content_has_pages(bio) ? content_folio(bio, bio->bi_iter) : NULL;
	struct inode *inode = folio && !content_is_of_loop(trace, bio) ? content_inode(bio, folio) :
									 NULL;
	bool writes = folio && op_is_write(bio_op(bio));
	struct iotrace_load *load = &origin->load;

	load->part.content = folio ? content_kind(bio, inode) : IOTRACE_CONTENT_UNKNOWN;
	if (load->part.content == IOTRACE_CONTENT_FILE) {
		origin->offset = folio_pos(folio) + content_offset_in(folio, bio, bio->bi_iter);
		origin->has_offset = !content_cluster(inode, folio);
	} else if (writes && !inode && content_is_journal(bio, is_submitter)) {
		load->part.content = IOTRACE_CONTENT_JOURNAL;
	} else if (folio && !inode && content_moves(bio, folio) && folio_test_swapbacked(folio)) {
		load->part.content = IOTRACE_CONTENT_SWAP;
	}

	if (writes && inode)
		iotrace_parts_save(trace, content_walk(trace, bio), 0, load);
	else if (!writes || load->part.content || !(current->flags & PF_WQ_WORKER) ||
		 !content_find_compressed(trace, load, bio))
		content_inspect_own(trace, origin, bio, inode, is_submitter);
	if (unlikely(load->part.owner & IOTRACE_OWNER_BENEATH))
		content_set_above(trace, origin);
}

/* @plain has just been advanced past the data that @bio has, encrypted. */
static noinline void content_inspect_plain(struct iotrace_trace *trace,
					   struct iotrace_bio_origin *origin, struct bio *bio,
					   struct bio *plain)
{
	u32 end = iotrace_above_vector_skip(plain->bi_io_vec, &plain->bi_iter);
	struct bio stand_in = *bio;

	if (end >= bio->bi_iter.bi_size) {
		stand_in.bi_io_vec = plain->bi_io_vec;
		stand_in.bi_iter =
			(struct bvec_iter){ .bi_sector = bio->bi_iter.bi_sector, .bi_size = end };
		bvec_iter_advance(plain->bi_io_vec, &stand_in.bi_iter, end - bio->bi_iter.bi_size);
	}
	content_inspect(trace, origin, &stand_in, true);
}

static noinline void content_inspect_any(struct iotrace_trace *trace,
					 struct iotrace_bio_origin *origin, struct bio *bio,
					 bool is_submitter)
{
	struct bio *plain = NULL;

	if (is_submitter && bio_op(bio) == REQ_OP_WRITE && content_has_pages(bio) &&
	    !bio_page(bio)->mapping)
		plain = iotrace_bio_plaintext(bio);
	if (unlikely(plain))
		content_inspect_plain(trace, origin, bio, plain);
	else
		content_inspect(trace, origin, bio, is_submitter);
}

/* Whether a program's own thread is submitting direct I/O. */
static __always_inline bool content_is_direct(struct bio *bio)
{
	blk_opf_t opf = bio->bi_opf & (REQ_OP_MASK | REQ_META | REQ_IDLE);

	if ((current->flags & PF_KTHREAD) || !in_task() || !bio->bi_iter.bi_size || !bio->bi_io_vec)
		return false;
	if (opf == REQ_OP_READ)
		return !content_moves(bio, page_folio(bio_page(bio)));
	return opf == (REQ_OP_WRITE | REQ_IDLE) && !iotrace_bio_plaintext(bio);
}

void iotrace_content_inspect(struct iotrace_trace *trace, struct iotrace_bio_origin *origin,
			     struct bio *bio, bool is_submitter)
{
	if (!is_submitter || !content_is_direct(bio)) {
		content_inspect_any(trace, origin, bio, is_submitter);
		return;
	}
	origin->load.part.owner = iotrace_owner_self(trace, bio);
	content_find_file(trace, origin, bio, false);
}

static __always_inline void content_tell(const struct iotrace_bio_origin *origin,
					 struct iotrace_detail *detail)
{
	detail->file = origin->load.part.file;
	detail->content = origin->load.part.content;
	if (origin->has_offset) {
		detail->offset = origin->offset;
		detail->flags = IOTRACE_DETAIL_OFFSET;
	}
}

static noinline void content_locate_cached(struct iotrace_trace *trace, struct bio *bio,
					   struct iotrace_detail *detail)
{
	struct iotrace_bio_origin origin = {};

	content_inspect(trace, &origin, bio, true);
	content_tell(&origin, detail);
}

void iotrace_content_locate(struct iotrace_trace *trace, struct bio *bio, u32 owner,
			    struct iotrace_detail *detail)
{
	struct iotrace_bio_origin origin = { .load.part.owner = owner };
	unsigned long flags;

	local_irq_save(flags);
	if (op_is_write(bio_op(bio)) || !content_moves(bio, page_folio(bio_page(bio)))) {
		content_find_file(trace, &origin, bio, false);
		content_tell(&origin, detail);
	} else {
		content_locate_cached(trace, bio, detail);
	}
	local_irq_restore(flags);
}
