// SPDX-License-Identifier: GPL-2.0
/*
 * A page of the page cache names its file. The pages of direct I/O are the user's
 * buffer, and may be another file's. So a task has a slot while it works through an
 * extent, and each bio that it submits gets a slot with the file, until it is issued.
 * Both use the fields of an I/O for their extent, and are never listed.
 */
#include <linux/iomap.h>
#include <linux/pagemap.h>

#include "block/content.h"
#include "block/request.h"
#include "compat/compat.h"
#include "core/filter.h"
#include "fs/path.h"
#include "fs/writeback_owner.h"

/* jbd2 and XFS write their journals with these flags, and nothing else. */
#define JOURNAL_FLAGS (REQ_META | REQ_SYNC | REQ_IDLE)

struct content {
	struct inode *inode; /* of the page cache; files_name() makes file of it */
	u64 file;
	u64 offset;
	enum iotrace_content kind;
	bool has_offset;
};

/* The first page of @bio, if the bio is how that page is being filled or written back. */
static struct folio *files_folio(struct bio *bio)
{
	struct folio *folio;

	if (!bio_has_data(bio) || !bio->bi_io_vec)
		return NULL;
	folio = page_folio(bio_page(bio));
	if (bio_op(bio) == REQ_OP_READ)
		return folio_test_locked(folio) && !folio_test_uptodate(folio) ? folio : NULL;
	/* A direct write has REQ_IDLE, and its buffer may happen to be under writeback too. */
	if (bio_op(bio) == REQ_OP_WRITE && !(bio->bi_opf & REQ_IDLE))
		return folio_test_writeback(folio) || iotrace_bio_is_made_up(bio) ? folio : NULL;
	return NULL;
}

struct inode *iotrace_files_cached(struct bio *bio, u64 *offset)
{
	struct folio *folio = bio->bi_opf & REQ_META ? NULL : files_folio(bio);
	struct address_space *mapping = folio ? folio_mapping(folio) : NULL;

	if (!mapping || folio_test_swapbacked(folio))
		return NULL;
	*offset = folio_pos(folio) + folio_page_idx(folio, bio_page(bio)) * PAGE_SIZE +
		  bio_offset(bio);
	return mapping->host;
}

static u64 files_name(struct iotrace_trace *trace, struct content *content)
{
	struct inode *inode = content->inode;

	/* An unmount, or a want of memory, drops a file's dentries before its dirty pages. */
	if (inode && !content->file && hlist_empty(&inode->i_dentry))
		content->file = iotrace_dirtiers_name(trace, inode);
	if (inode && !content->file)
		content->file = iotrace_path_name(trace, inode);
	return content->file;
}

static struct iotrace_slot *files_find(struct iotrace_trace *trace, const void *holder)
{
	return iotrace_flight_find(&trace->flight, iotrace_key(holder, IOTRACE_KEY_DIRECT));
}

static void files_forget(struct iotrace_trace *trace, const void *holder)
{
	struct iotrace_slot *slot = files_find(trace, holder);

	if (slot)
		iotrace_flight_release(&trace->flight, slot);
}

static struct iotrace_slot *files_claim(struct iotrace_trace *trace, const void *holder)
{
	struct iotrace_slot *slot;

	slot = iotrace_flight_claim(&trace->flight, iotrace_key(holder, IOTRACE_KEY_DIRECT));
	if (!slot)
		iotrace_count(trace, context_lost);
	return slot;
}

void iotrace_files_enter_extent(struct iotrace_trace *trace, struct inode *inode,
				const struct iomap *extent)
{
	struct iotrace_slot *slot;
	unsigned long flags;

	/* A file system with no device of its own maps its addresses once more. */
	if (!READ_ONCE(trace->running) || !S_ISREG(inode->i_mode) || !inode->i_sb->s_bdev ||
	    !extent->bdev || extent->addr == IOMAP_NULL_ADDR)
		return;
	local_irq_save(flags);
	files_forget(trace, current);
	slot = files_claim(trace, current);
	if (slot) {
		slot->io.tid = current->pid;
		slot->io.dev = disk_devt(extent->bdev->bd_disk);
		slot->io.sector = get_start_sect(extent->bdev) + (extent->addr >> SECTOR_SHIFT);
		slot->done = min_t(u64, extent->length >> SECTOR_SHIFT, U32_MAX);
		slot->detail.file = iotrace_path_name(trace, inode);
		slot->detail.offset = extent->offset;
	}
	local_irq_restore(flags);
}

void iotrace_files_leave_extent(struct iotrace_trace *trace)
{
	unsigned long flags;

	local_irq_save(flags);
	files_forget(trace, current);
	local_irq_restore(flags);
}

/* Whether a stacked device is passing on what it was just given: a clone, or to an NVMe path. */
static bool files_is_handed_down(struct bio *bio)
{
	return current->bio_list &&
	       (bio_flagged(bio, BIO_CLONED) || (iotrace_bio_disk(bio)->flags & GENHD_FL_HIDDEN));
}

static struct content files_direct(struct iotrace_trace *trace, struct bio *bio)
{
	struct iotrace_slot *extent = files_find(trace, current);
	struct content content = {};
	u64 sectors;

	if (!extent || extent->io.tid != current->pid || !iotrace_bio_disk(bio))
		return content;
	sectors = bio->bi_iter.bi_sector - extent->io.sector;
	content.has_offset = disk_devt(iotrace_bio_disk(bio)) == extent->io.dev &&
			     sectors < extent->done;
	if (content.has_offset || files_is_handed_down(bio)) {
		content.kind = IOTRACE_CONTENT_FILE;
		content.file = extent->detail.file;
		content.offset = extent->detail.offset + (sectors << SECTOR_SHIFT);
	}
	return content;
}

/* What can be told from @bio alone. */
static struct content files_inspect(struct bio *bio)
{
	struct content content = {};
	struct inode *inode = iotrace_files_cached(bio, &content.offset);
	struct folio *folio;

	if (inode && S_ISREG(inode->i_mode)) {
		content.kind = IOTRACE_CONTENT_FILE;
		content.inode = inode;
		content.has_offset = true;
	} else if (bio->bi_opf & REQ_META) {
		bool journal = (bio->bi_opf & JOURNAL_FLAGS) == JOURNAL_FLAGS;

		content.kind = journal ? IOTRACE_CONTENT_JOURNAL : IOTRACE_CONTENT_METADATA;
	} else if (!inode) {
		folio = files_folio(bio);
		if (folio && folio_test_swapbacked(folio))
			content.kind = IOTRACE_CONTENT_SWAP;
	}
	return content;
}

/* In the submitter. With @keep, leaves what only the submitter can tell for the issue. */
static struct content files_submit(struct iotrace_trace *trace, struct bio *bio, bool keep)
{
	struct content content = files_inspect(bio);
	struct iotrace_slot *slot;

	files_forget(trace, bio);
	if (content.kind || !bio_has_data(bio))
		return content;
	if (iotrace_is_unflagged_journal() && bio_op(bio) == REQ_OP_WRITE)
		content.kind = IOTRACE_CONTENT_JOURNAL;
	else
		content = files_direct(trace, bio);
	slot = content.kind && keep ? files_claim(trace, bio) : NULL;
	if (slot) {
		slot->io.sector = bio->bi_iter.bi_sector;
		slot->has_extent = content.has_offset;
		slot->detail.content = content.kind;
		slot->detail.file = content.file;
		slot->detail.offset = content.offset;
	}
	return content;
}

static void files_set(struct iotrace_trace *trace, struct iotrace_detail *detail,
		      struct content *content)
{
	detail->content = content->kind;
	detail->file = files_name(trace, content);
	detail->offset = content->has_offset ? content->offset : 0;
	detail->flags &= ~IOTRACE_DETAIL_OFFSET;
	detail->flags |= content->has_offset ? IOTRACE_DETAIL_OFFSET : 0;
}

void iotrace_files_begin(struct iotrace_trace *trace, struct iotrace_slot *slot, struct bio *bio)
{
	bool is_current = !(slot->io.flags & IOTRACE_IO_NO_OWNER);
	struct content content;

	if (slot->io.op == IOTRACE_OP_PASSTHROUGH)
		return;
	content = is_current ? files_submit(trace, bio, !(slot->io.flags & IOTRACE_IO_BIO)) :
			       files_inspect(bio);
	files_set(trace, &slot->detail, &content);
}

void iotrace_files_merge(struct iotrace_trace *trace, struct bio *bio)
{
	unsigned long flags;

	if (!in_task() || !iotrace_filter_disk(trace, disk_devt(iotrace_bio_disk(bio))))
		return;
	local_irq_save(flags);
	if (files_find(trace, current))
		files_submit(trace, bio, true);
	local_irq_restore(flags);
}

/* Takes what the submitter left for @bio. Without @wanted it only frees that. */
static struct content files_take(struct iotrace_trace *trace, struct bio *bio, bool wanted)
{
	struct iotrace_slot *slot = files_find(trace, bio);
	struct content content = {};

	if (slot && slot->io.sector == bio->bi_iter.bi_sector)
		content = (struct content){ .file = slot->detail.file,
					    .offset = slot->detail.offset,
					    .kind = slot->detail.content,
					    .has_offset = slot->has_extent };
	if (slot)
		iotrace_flight_release(&trace->flight, slot);
	return content.kind || !wanted ? content : files_inspect(bio);
}

static bool files_are_same(struct iotrace_trace *trace, struct content *a, struct content *b)
{
	if (a->inode && b->inode)
		return a->inode == b->inode;
	return a->kind == b->kind && files_name(trace, a) == files_name(trace, b);
}

/*
 * Takes the file and the offset from a request's first @bio. But if that has been merged in
 * front and is another file's, the owner keeps its own file, and this returns false.
 */
static bool files_lead(struct iotrace_trace *trace, struct iotrace_slot *slot, struct bio *bio,
		       struct content *first)
{
	struct content own = { .file = slot->detail.file, .kind = slot->detail.content };
	bool leads = (slot->io.flags & IOTRACE_IO_NO_START) ||
		     slot->io.sector == bio->bi_iter.bi_sector ||
		     files_are_same(trace, first, &own);

	files_set(trace, &slot->detail, leads ? first : &own);
	return leads;
}

/* Only the first file is named, so that a request of many small ones costs no more walks. */
void iotrace_files_issue(struct iotrace_trace *trace, struct iotrace_slot *slot, struct request *rq)
{
	bool wanted = slot && slot->verdict == IOTRACE_KEEP && !slot->has_extent &&
		      (slot->io.flags & IOTRACE_IO_DETAIL) && !blk_rq_is_passthrough(rq);
	bool in_journal = wanted && !IOTRACE_JOURNAL_HAS_FLAGS &&
			  slot->detail.content == IOTRACE_CONTENT_JOURNAL;
	unsigned int left = IOTRACE_MAX_BIOS;
	struct content first = {};
	struct bio *bio;

	for (bio = rq->bio; bio && left; bio = bio->bi_next, left--) {
		struct content content = files_take(trace, bio, wanted);

		if (!wanted)
			continue;
		/* A commit has a bio for each block: too many for the merged ones to get slots. */
		if (in_journal && !content.kind)
			content.kind = IOTRACE_CONTENT_JOURNAL;
		if (bio == rq->bio) {
			first = content;
			wanted = files_lead(trace, slot, bio, &first);
		} else {
			wanted = files_are_same(trace, &first, &content);
		}
		slot->detail.flags |= wanted ? 0 : IOTRACE_DETAIL_SPANS;
	}
}
