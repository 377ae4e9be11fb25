// SPDX-License-Identifier: GPL-2.0
/*
 * A page of the page cache names its file. The pages of direct I/O are the user's
 * buffer, and may be another file's. So a task has an entry in the table of tasks
 * while it works through an extent, and each bio that it submits gets an entry in flight with
 * the file, until it is issued. That uses the fields of an I/O, and is never listed.
 */
#include <linux/iomap.h>
#include <linux/pagemap.h>

#include "block/content.h"
#include "block/request.h"
#include "compat/block.h"
#include "compat/fs.h"
#include "compat/mm.h"
#include "core/filter.h"
#include "core/tasks.h"
#include "fs/path.h"
#include "fs/writeback_owner.h"

/* jbd2 and XFS write their journals with these flags, and nothing else. */
#define JOURNAL_FLAGS (REQ_META | REQ_SYNC | REQ_IDLE)

struct content {
	struct inode *inode; /* of the page cache; content_name() makes file of it */
	u64 file;
	u64 offset;
	enum iotrace_content kind;
	bool has_offset;
};

/* The extent of a file for which a task is submitting direct I/O. */
struct content_extent {
	u64 file;
	u64 offset;
	u64 sector;
	u64 sectors;
	dev_t dev;
};

static_assert(sizeof(struct content_extent) <= IOTRACE_TASK_DATA_SIZE);

/* The first page of @bio, if the bio is how that page is being filled or written back. */
static struct folio *content_folio(struct bio *bio)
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

struct inode *iotrace_content_cached(struct bio *bio, u64 *offset)
{
	struct folio *folio = bio->bi_opf & REQ_META ? NULL : content_folio(bio);
	struct address_space *mapping = folio ? folio_mapping(folio) : NULL;

	if (!mapping || folio_test_swapbacked(folio))
		return NULL;
	*offset = folio_pos(folio) + folio_page_idx(folio, bio_page(bio)) * PAGE_SIZE +
		  bio_offset(bio);
	return mapping->host;
}

static u64 content_name(struct iotrace_trace *trace, struct content *content)
{
	struct inode *inode = content->inode;

	/* An unmount, or a want of memory, drops a file's dentries before its dirty pages. */
	if (inode && !content->file && hlist_empty(&inode->i_dentry))
		content->file = iotrace_writeback_owner_name(trace, inode);
	if (inode && !content->file)
		content->file = iotrace_path_name(trace, inode);
	return content->file;
}

static struct iotrace_inflight_entry *content_find(struct iotrace_trace *trace, struct bio *bio)
{
	return iotrace_inflight_find(iotrace_inflight(trace), iotrace_key(bio, IOTRACE_KEY_DIRECT));
}

static void content_forget(struct iotrace_trace *trace, struct bio *bio)
{
	struct iotrace_inflight_entry *entry = content_find(trace, bio);

	if (entry)
		iotrace_inflight_release(iotrace_inflight(trace), entry);
}

static struct iotrace_inflight_entry *content_claim(struct iotrace_trace *trace, struct bio *bio)
{
	struct iotrace_inflight_entry *entry;

	entry = iotrace_inflight_claim(iotrace_inflight(trace),
				       iotrace_key(bio, IOTRACE_KEY_DIRECT));
	if (!entry)
		iotrace_count(trace, context_lost);
	return entry;
}

void iotrace_content_enter_extent(struct iotrace_trace *trace, struct inode *inode,
				  const struct iomap *extent)
{
	struct content_extent *kept;
	unsigned long flags;

	/* A file system with no device of its own maps its addresses once more. */
	if (!READ_ONCE(trace->running) || !S_ISREG(inode->i_mode) || !inode->i_sb->s_bdev ||
	    !extent->bdev || extent->addr == IOMAP_NULL_ADDR)
		return;
	local_irq_save(flags);
	kept = iotrace_task_claim(trace, current, IOTRACE_BLOCK_SOURCE);
	if (kept) {
		kept->file = iotrace_path_name(trace, inode);
		kept->offset = extent->offset;
		kept->sector = get_start_sect(extent->bdev) + (extent->addr >> SECTOR_SHIFT);
		kept->sectors = extent->length >> SECTOR_SHIFT;
		kept->dev = disk_devt(extent->bdev->bd_disk);
	}
	local_irq_restore(flags);
}

void iotrace_content_leave_extent(struct iotrace_trace *trace)
{
	unsigned long flags;

	local_irq_save(flags);
	iotrace_task_release(trace, current, IOTRACE_BLOCK_SOURCE);
	local_irq_restore(flags);
}

/* Whether a stacked device is passing on what it was just given: a clone, or to an NVMe path. */
static bool content_is_handed_down(struct bio *bio)
{
	return current->bio_list &&
	       (bio_flagged(bio, BIO_CLONED) || (iotrace_bio_disk(bio)->flags & GENHD_FL_HIDDEN));
}

static struct content content_direct(struct iotrace_trace *trace, struct bio *bio)
{
	struct content_extent *extent = iotrace_task_find(trace, current, IOTRACE_BLOCK_SOURCE);
	struct content content = {};
	u64 sectors;

	if (!extent || !iotrace_bio_disk(bio))
		return content;
	sectors = bio->bi_iter.bi_sector - extent->sector;
	content.has_offset = disk_devt(iotrace_bio_disk(bio)) == extent->dev &&
			     sectors < extent->sectors;
	if (content.has_offset || content_is_handed_down(bio)) {
		content.kind = IOTRACE_CONTENT_FILE;
		content.file = extent->file;
		content.offset = extent->offset + (sectors << SECTOR_SHIFT);
	}
	return content;
}

/* What can be told from @bio alone. */
static struct content content_inspect(struct bio *bio)
{
	struct content content = {};
	struct inode *inode = iotrace_content_cached(bio, &content.offset);
	struct folio *folio;

	if (inode && S_ISREG(inode->i_mode)) {
		content.kind = IOTRACE_CONTENT_FILE;
		content.inode = inode;
		content.has_offset = true;
	} else if (bio->bi_opf & REQ_META) {
		bool journal = (bio->bi_opf & JOURNAL_FLAGS) == JOURNAL_FLAGS;

		content.kind = journal ? IOTRACE_CONTENT_JOURNAL : IOTRACE_CONTENT_METADATA;
	} else if (!inode) {
		folio = content_folio(bio);
		if (folio && folio_test_swapbacked(folio))
			content.kind = IOTRACE_CONTENT_SWAP;
	}
	return content;
}

/* In the submitter. With @keep, leaves what only the submitter can tell for the issue. */
static struct content content_submit(struct iotrace_trace *trace, struct bio *bio, bool keep)
{
	struct content content = content_inspect(bio);
	struct iotrace_inflight_entry *entry;

	content_forget(trace, bio);
	if (content.kind || !bio_has_data(bio))
		return content;
	if (iotrace_is_unflagged_journal() && bio_op(bio) == REQ_OP_WRITE)
		content.kind = IOTRACE_CONTENT_JOURNAL;
	else
		content = content_direct(trace, bio);
	entry = content.kind && keep ? content_claim(trace, bio) : NULL;
	if (entry) {
		entry->io.sector = bio->bi_iter.bi_sector;
		entry->has_extent = content.has_offset;
		entry->detail.content = content.kind;
		entry->detail.file = content.file;
		entry->detail.offset = content.offset;
	}
	return content;
}

static void content_set(struct iotrace_trace *trace, struct iotrace_detail *detail,
			struct content *content)
{
	detail->content = content->kind;
	detail->file = content_name(trace, content);
	detail->offset = content->has_offset ? content->offset : 0;
	detail->flags &= ~IOTRACE_DETAIL_OFFSET;
	detail->flags |= content->has_offset ? IOTRACE_DETAIL_OFFSET : 0;
}

void iotrace_content_begin(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			   struct bio *bio)
{
	bool is_current = !(entry->io.flags & IOTRACE_IO_NO_OWNER);
	struct content content;

	if (entry->io.op == IOTRACE_OP_PASSTHROUGH)
		return;
	content = is_current ? content_submit(trace, bio, !(entry->io.flags & IOTRACE_IO_BIO)) :
			       content_inspect(bio);
	content_set(trace, &entry->detail, &content);
}

void iotrace_content_merge(struct iotrace_trace *trace, struct bio *bio)
{
	unsigned long flags;

	if (!in_task() || !iotrace_filter_disk(trace, disk_devt(iotrace_bio_disk(bio))))
		return;
	local_irq_save(flags);
	if (iotrace_task_find(trace, current, IOTRACE_BLOCK_SOURCE))
		content_submit(trace, bio, true);
	local_irq_restore(flags);
}

/* Takes what the submitter left for @bio. Without @wanted it only frees that. */
static struct content content_take(struct iotrace_trace *trace, struct bio *bio, bool wanted)
{
	struct iotrace_inflight_entry *entry = content_find(trace, bio);
	struct content content = {};

	if (entry && entry->io.sector == bio->bi_iter.bi_sector)
		content = (struct content){ .file = entry->detail.file,
					    .offset = entry->detail.offset,
					    .kind = entry->detail.content,
					    .has_offset = entry->has_extent };
	if (entry)
		iotrace_inflight_release(iotrace_inflight(trace), entry);
	return content.kind || !wanted ? content : content_inspect(bio);
}

static bool content_are_same(struct iotrace_trace *trace, struct content *a, struct content *b)
{
	if (a->inode && b->inode)
		return a->inode == b->inode;
	return a->kind == b->kind && content_name(trace, a) == content_name(trace, b);
}

/*
 * Takes the file and the offset from a request's first @bio. But if that has been merged in
 * front and is another file's, the owner keeps its own file, and this returns false.
 */
static bool content_lead(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			 struct bio *bio, struct content *first)
{
	struct content own = { .file = entry->detail.file, .kind = entry->detail.content };
	bool leads = (entry->io.flags & IOTRACE_IO_NO_START) ||
		     entry->io.sector == bio->bi_iter.bi_sector ||
		     content_are_same(trace, first, &own);

	content_set(trace, &entry->detail, leads ? first : &own);
	return leads;
}

/* Only the first file is named, so that a request of many small ones costs no more walks. */
void iotrace_content_issue(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			   struct request *rq)
{
	bool wanted = entry && entry->filter_result == IOTRACE_KEEP && !entry->has_extent &&
		      (entry->io.flags & IOTRACE_IO_DETAIL) && !blk_rq_is_passthrough(rq);
	bool in_journal = wanted && !IOTRACE_JOURNAL_HAS_FLAGS &&
			  entry->detail.content == IOTRACE_CONTENT_JOURNAL;
	unsigned int left = IOTRACE_MAX_BIOS;
	struct content first = {};
	struct bio *bio;

	for (bio = rq->bio; bio && left; bio = bio->bi_next, left--) {
		struct content content = content_take(trace, bio, wanted);

		if (!wanted)
			continue;
		/* A commit has a bio for each block: too many for the merged ones to get entries. */
		if (in_journal && !content.kind)
			content.kind = IOTRACE_CONTENT_JOURNAL;
		if (bio == rq->bio) {
			first = content;
			wanted = content_lead(trace, entry, bio, &first);
		} else {
			wanted = content_are_same(trace, &first, &content);
		}
		entry->detail.flags |= wanted ? 0 : IOTRACE_DETAIL_SPANS;
	}
}
