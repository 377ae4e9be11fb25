// SPDX-License-Identifier: GPL-2.0
/*
 * Most files are dirtied by one thread, and need one entry. The blocks that others dirty are
 * exceptions, which are kept by range. Writeback changes only hints and counts.
 */
#include "core/irq.h"
#include "core/names.h"
#include "core/owners.h"
#include "fs/cancel.h"
#include "fs/dirty.h"
#include "fs/journal.h"
#include "fs/path.h"
#include "fs/source.h"
#include "stacks/dirtier.h"

#define RANGE_BLOCKS 16
/* Of one write, no more is given to its writer before the folios themselves become dirty. */
#define WRITE_MAX SZ_16M

struct dirty_range {
	struct iotrace_slot slot;
	u64 file; /* its key */
	u64 round;
	unsigned long unwritten; /* a bit for each block */
	/* For a page's first block: just one of its dirtier and the file's owner is chosen. */
	unsigned long contrary;
	u32 owners[RANGE_BLOCKS]; /* 0 for the file's own */
};

/* Many CPUs do not make for many more files. */
static u32 files_count(const struct iotrace_config *config)
{
	return max(iotrace_config_scale(config, 8, IOTRACE_CACHE_WAYS, SZ_256K),
		   iotrace_config_scale(config, 1, IOTRACE_CACHE_WAYS, IOTRACE_MAX_TABLE_SIZE));
}

static u32 ranges_count(const struct iotrace_config *config)
{
	return iotrace_config_scale(config, 4, SZ_1K, SZ_4M);
}

size_t iotrace_dirty_memory(const struct iotrace_config *config)
{
	return iotrace_cache_memory(files_count(config), sizeof(struct iotrace_dirty_file)) +
	       iotrace_cache_memory(ranges_count(config), sizeof(struct dirty_range));
}

int iotrace_dirty_init(struct iotrace_trace *trace)
{
	struct iotrace_fs *fs = iotrace_fs(trace);

	return iotrace_cache_init(&fs->files, files_count(trace->config), sizeof(struct iotrace_dirty_file)) ?:
		       iotrace_cache_init(&fs->ranges, ranges_count(trace->config),
					  sizeof(struct dirty_range));
}

void iotrace_dirty_deinit(struct iotrace_trace *trace)
{
	iotrace_cache_deinit(&iotrace_fs(trace)->files);
	iotrace_cache_deinit(&iotrace_fs(trace)->ranges);
}

/* An inode's memory and its number are both reused, but not with the same generation. */
static u64 file_key(struct iotrace_trace *trace, struct inode *inode)
{
	struct iotrace_keyed_file *last = &this_cpu_ptr(iotrace_fs(trace)->cpus)->keyed;

	if (last->inode != inode || last->number != inode->i_ino ||
	    last->generation != inode->i_generation) {
		*last = (struct iotrace_keyed_file){ inode, inode->i_ino, inode->i_generation };
		last->key = siphash_3u64((unsigned long)inode, last->number, last->generation,
					 &iotrace_fs(trace)->secret);
	}
	return last->key ?: 1;
}

static u64 range_key(u64 round, unsigned long block)
{
	return round * GOLDEN_RATIO_64 + block / RANGE_BLOCKS ?: 1;
}

/* The blocks of a range that has had to go must not pass for the file's own. */
static void range_lose(struct iotrace_trace *trace, u64 key, u64 round)
{
	struct iotrace_cache *files = &iotrace_fs(trace)->files;
	int at = iotrace_cache_find(files, key);
	struct iotrace_dirty_file *file = at < 0 ? NULL : iotrace_cache_slot(files, at);

	if (file && READ_ONCE(file->round) == round)
		WRITE_ONCE(file->lost_ranges, true);
}

/* Gives @count blocks from @block, all in one range, to @owner. */
static void range_give(struct iotrace_trace *trace, u64 file, u64 round, unsigned long block,
		       unsigned int count, u32 owner)
{
	struct iotrace_cache *ranges = &iotrace_fs(trace)->ranges;
	u64 key = range_key(round, block);
	struct dirty_range *range;
	bool is_new;
	int at;

	if (!owner && iotrace_cache_find(ranges, key) < 0)
		return;
	at = iotrace_cache_lock(ranges, key, &is_new);
	if (at < 0) {
		range_lose(trace, file, round);
		return;
	}
	range = iotrace_cache_slot(ranges, at);
	if (is_new) {
		if (READ_ONCE(range->unwritten))
			range_lose(trace, range->file, range->round);
		range->file = file;
		range->round = round;
		WRITE_ONCE(range->unwritten, 0);
		WRITE_ONCE(range->contrary, 0);
		memset(range->owners, 0, sizeof(range->owners));
	}
	for (block %= RANGE_BLOCKS; count; count--, block++) {
		range->owners[block] = owner;
		assign_bit(block, &range->unwritten, owner);
	}
	iotrace_cache_unlock(ranges, at, READ_ONCE(range->unwritten));
}

/* Returns the range that has the byte @offset of @file, or NULL. It is not held. */
static struct dirty_range *range_find(struct iotrace_trace *trace,
				      const struct iotrace_dirty_file *file, u64 offset)
{
	struct iotrace_cache *ranges = &iotrace_fs(trace)->ranges;
	u64 key = range_key(file->round, offset / IOTRACE_DIRTY_BLOCK);
	int at = file->has_ranges ? iotrace_cache_find(ranges, key) : -1;

	return at < 0 ? NULL : iotrace_cache_slot(ranges, at);
}

static unsigned int range_bit(u64 offset)
{
	return offset / IOTRACE_DIRTY_BLOCK % RANGE_BLOCKS;
}

/* How many of the blocks from @block to the byte @end are in the range of the first. */
static unsigned int range_part(unsigned long block, u64 end)
{
	return min_t(u64, DIV_ROUND_UP(end, IOTRACE_DIRTY_BLOCK) - block,
		     RANGE_BLOCKS - block % RANGE_BLOCKS);
}

static void range_set_contrary(struct iotrace_trace *trace, const struct iotrace_dirty_file *file,
			       struct folio *folio, bool is_contrary)
{
	u64 offset = folio_pos(folio), end = offset + folio_size(folio);
	struct dirty_range *range = NULL;

	for (; file->has_ranges && offset < end; offset += PAGE_SIZE) {
		if (offset == folio_pos(folio) || !range_bit(offset))
			range = range_find(trace, file, offset);
		if (range)
			assign_bit(range_bit(offset), &range->contrary, is_contrary);
	}
}

/* For dirty pages that no hook has seen. */
static u32 file_stranger(struct iotrace_trace *trace)
{
	return IOTRACE_OWNER_UNKNOWN(READ_ONCE(iotrace_fs(trace)->files.forgot) ?
					     IOTRACE_UNKNOWN_FORGOTTEN :
					     IOTRACE_UNKNOWN_BEFORE_TRACE);
}

static void file_begin_round(struct iotrace_trace *trace, struct iotrace_dirty_file *file,
			     u32 owner)
{
	WRITE_ONCE(file->round, iotrace_new_id(trace));
	WRITE_ONCE(file->lost_ranges, false);
	WRITE_ONCE(file->written, U64_MAX);
	atomic_set(&file->pages, 0);
	file->has_ranges = false;
	file->owner = owner;
}

/* Brings the entry up to date for a block of @owner's, and returns its place and a @copy; or -1. */
static int file_update(struct iotrace_trace *trace, struct inode *inode, u64 key, u32 owner,
		       bool is_clean, struct iotrace_dirty_file *copy)
{
	struct iotrace_cache *files = &iotrace_fs(trace)->files;
	u32 stranger = file_stranger(trace);
	struct iotrace_dirty_file *file;
	int at = iotrace_cache_read(files, key, copy, sizeof(*copy));
	bool is_new;
	u64 name;

	/* A run of writes leaves the entry alone, until its name is a jiffy old. */
	if (at >= 0 && !is_clean && (copy->owner == owner || copy->has_ranges) &&
	    copy->slot.use == iotrace_cache_stamp(true) &&
	    (copy->name || !(owner & IOTRACE_OWNER_KEPT)))
		return at;
	name = owner & IOTRACE_OWNER_KEPT && iotrace_path_is_file(inode) ?
		       iotrace_path_name(trace, inode) :
		       0;
	at = iotrace_cache_lock(files, key, &is_new);
	if (at < 0)
		return at;
	file = iotrace_cache_slot(files, at);
	if (is_new || is_clean)
		file_begin_round(trace, file, is_clean ? owner : stranger);
	if (is_new || name)
		file->name = name;
	file->has_ranges |= owner != file->owner;
	*copy = *file;
	iotrace_cache_unlock(files, at, true);
	return at;
}

/* A page keeps its mark until it is under writeback, so one that is put back dirty has it. */
static bool folio_is_marked(struct address_space *mapping, struct folio *folio)
{
	return mapping_tagged(mapping, PAGECACHE_TAG_DIRTY) &&
	       xa_get_mark(&mapping->i_pages, folio_pos(folio) >> PAGE_SHIFT, PAGECACHE_TAG_DIRTY);
}

static u32 dirty_owner(struct iotrace_trace *trace, struct inode *inode)
{
	u32 owner = 0;
	u64 above;

	/* A journal's thread dirties the metadata that it has committed. */
	if (S_ISBLK(inode->i_mode) && iotrace_in_task() && iotrace_is_journal_thread())
		owner = iotrace_journal_only_owner(trace, inode->i_rdev);
	return owner ?: iotrace_owner_current(trace, NULL, &above);
}

/*
 * Gives @bytes at @offset of @walk's inode to the current task, fills in the rest of @walk, and
 * returns that owner. Only under the lock of its pages can a file be known to be clean.
 */
static u32 dirty_give(struct iotrace_trace *trace, struct iotrace_dirty_walk *walk, u64 offset,
		      u32 bytes, bool is_clean)
{
	unsigned long block = offset / IOTRACE_DIRTY_BLOCK;
	u32 owner = dirty_owner(trace, walk->inode), exception;
	struct iotrace_dirty_file *file = &walk->file;
	u64 key = file_key(trace, walk->inode);
	unsigned int count;

	walk->at = file_update(trace, walk->inode, key, owner, is_clean, file);
	if (walk->at < 0)
		return owner;
	/* Once a range has been lost, a block without one can be anybody's. */
	exception = owner == file->owner && !file->lost_ranges ? 0 : owner;
	for (; file->has_ranges && (count = range_part(block, offset + bytes)); block += count) {
		range_give(trace, key, file->round, block, count, exception);
		iotrace_irq_pause(trace);
	}
	return owner;
}

bool iotrace_dirty_follows(struct iotrace_trace *trace, struct address_space *mapping)
{
	struct inode *inode = mapping ? mapping->host : NULL;

	return inode && iotrace_trace_is_running(trace) && inode->i_mapping == mapping &&
	       (S_ISBLK(inode->i_mode) || iotrace_path_may_be_traced(trace, inode->i_sb));
}

static noinline void dirty_take_stacks(struct iotrace_trace *trace, struct inode *inode, u64 offset,
				       u32 bytes, u32 owner, bool is_write)
{
	struct xarray *pages = &inode->i_mapping->i_pages;
	struct iotrace_dirtying dirtying = {
		inode->i_mapping, file_key(trace, inode), offset, bytes, owner, is_write,
	};

	/* A folio that is still clean is about to come here by itself. */
	if (!is_write || xa_get_mark(pages, offset >> PAGE_SHIFT, PAGECACHE_TAG_DIRTY) ||
	    xa_get_mark(pages, (offset + bytes - 1) >> PAGE_SHIFT, PAGECACHE_TAG_DIRTY))
		iotrace_dirtier_note(trace, &dirtying);
}

void iotrace_dirty_note(struct iotrace_trace *trace, struct address_space *mapping,
			struct folio *folio)
{
	struct iotrace_dirty_file *file;
	struct iotrace_dirty_walk walk;
	u64 offset = folio_pos(folio);
	u32 owner;

	if (folio_is_marked(mapping, folio))
		return;
	walk.inode = mapping->host;
	owner = dirty_give(trace, &walk, offset, folio_size(folio),
			   !mapping_tagged(mapping, PAGECACHE_TAG_DIRTY) &&
				   !mapping_tagged(mapping, PAGECACHE_TAG_WRITEBACK));
	if (unlikely(trace->config->flags & IOTRACE_F_DEFERRED))
		dirty_take_stacks(trace, walk.inode, offset, folio_size(folio), owner, false);
	if (walk.at < 0)
		return;
	range_set_contrary(trace, &walk.file, folio,
			   (owner ^ walk.file.owner) & IOTRACE_OWNER_CHOSEN);
	if (!(owner & IOTRACE_OWNER_CHOSEN))
		return;
	file = iotrace_cache_slot(&iotrace_fs(trace)->files, walk.at);
	atomic_add(folio_nr_pages(folio), &file->pages);
	if (READ_ONCE(file->written) == offset)
		WRITE_ONCE(file->written, U64_MAX);
}

void iotrace_dirty_write(struct iotrace_trace *trace, struct inode *inode, u64 offset, u64 bytes)
{
	u64 end = round_up(offset + min_t(u64, bytes, WRITE_MAX), i_blocksize(inode));
	struct iotrace_dirty_walk walk;
	unsigned long flags;
	u32 owner;

	if ((IOTRACE_DIRTY_IS_PAGE && !iotrace_has_large_folios(inode->i_mapping)) ||
	    !mapping_tagged(inode->i_mapping, PAGECACHE_TAG_DIRTY) ||
	    !iotrace_dirty_follows(trace, inode->i_mapping))
		return;
	offset = round_down(offset, i_blocksize(inode));
	flags = iotrace_irq_save(trace);
	walk.inode = inode;
	owner = dirty_give(trace, &walk, offset, end - offset, false);
	if (unlikely(trace->config->flags & IOTRACE_F_DEFERRED))
		dirty_take_stacks(trace, inode, offset, end - offset, owner, true);
	iotrace_irq_restore(trace, flags);
}

void iotrace_dirty_begin(struct iotrace_trace *trace, struct iotrace_dirty_walk *walk,
			 struct inode *inode)
{
	struct iotrace_cache *files = &iotrace_fs(trace)->files;

	walk->inode = inode;
	walk->is_named = false;
	walk->at =
		iotrace_cache_read(files, file_key(trace, inode), &walk->file, sizeof(walk->file));
	if (walk->at < 0) {
		walk->file = (struct iotrace_dirty_file){ .owner = file_stranger(trace) };
	} else if (!mapping_tagged(inode->i_mapping, PAGECACHE_TAG_DIRTY)) {
		struct iotrace_dirty_file *file = iotrace_cache_slot(files, walk->at);

		atomic_set(&file->pages, 0);
		iotrace_cache_use(files, walk->at, false);
	}
}

/* Returns the owner of @block, or 0, and lowers *@count to the blocks in a row that have it. */
static u32 range_take(struct iotrace_trace *trace, u64 round, unsigned long block,
		      unsigned int *count)
{
	struct iotrace_cache *ranges = &iotrace_fs(trace)->ranges;
	struct dirty_range copy, *range;
	u64 key = range_key(round, block);
	int at = iotrace_cache_find(ranges, key);
	unsigned int first = block % RANGE_BLOCKS, i;

	if (at < 0)
		return 0;
	if (iotrace_cache_copy(ranges, at, &copy, sizeof(copy)) != key)
		return IOTRACE_OWNER_UNKNOWN(IOTRACE_UNKNOWN_FORGOTTEN);
	range = iotrace_cache_slot(ranges, at);
	for (i = 0; i < *count && copy.owners[first + i] == copy.owners[first]; i++)
		clear_bit(first + i, &range->unwritten);
	*count = i;
	iotrace_cache_use(ranges, at, READ_ONCE(range->unwritten));
	return copy.owners[first];
}

u32 iotrace_dirty_take(struct iotrace_trace *trace, struct iotrace_dirty_walk *walk, u64 offset,
		       u32 *bytes)
{
	u32 owner = 0;

	if (walk->file.has_ranges) {
		unsigned long block = offset / IOTRACE_DIRTY_BLOCK;
		unsigned int count = range_part(block, offset + *bytes);

		owner = range_take(trace, walk->file.round, block, &count);
		*bytes = min_t(u64, *bytes, (u64)(block + count) * IOTRACE_DIRTY_BLOCK - offset);
	}
	if (!owner && walk->file.lost_ranges)
		return IOTRACE_OWNER_UNKNOWN(IOTRACE_UNKNOWN_FORGOTTEN);
	return owner ?: walk->file.owner;
}

void iotrace_dirty_discount(struct iotrace_trace *trace, struct iotrace_dirty_walk *walk,
			    u64 offset, u32 bytes)
{
	struct dirty_range *range = range_find(trace, &walk->file, offset);
	bool is_counted = walk->file.owner & IOTRACE_OWNER_CHOSEN;
	struct iotrace_dirty_file *file;

	if (range && test_bit(range_bit(offset), &range->contrary))
		is_counted = !is_counted;
	if (!is_counted || walk->at < 0)
		return;
	file = iotrace_cache_slot(&iotrace_fs(trace)->files, walk->at);
	if (READ_ONCE(file->written) == offset)
		return;
	WRITE_ONCE(file->written, offset);
	if (atomic_sub_return(PFN_UP(offset + bytes) - PFN_UP(offset), &file->pages) < 0)
		atomic_set(&file->pages, 0);
}

void iotrace_dirty_cancel(struct iotrace_trace *trace, struct address_space *mapping,
			  struct folio *folio)
{
	bool reports = (trace->config->flags & IOTRACE_F_FILE_OPS) &&
		       iotrace_path_is_file(mapping->host);
	u32 size = folio_size(folio), done, bytes, owner;
	struct iotrace_dirty_walk walk;

	if (!folio_is_marked(mapping, folio))
		return;
	iotrace_dirty_begin(trace, &walk, mapping->host);
	iotrace_dirty_discount(trace, &walk, folio_pos(folio), size);
	for (done = 0; done < size; done += bytes) {
		bytes = size - done;
		owner = iotrace_dirty_take(trace, &walk, folio_pos(folio) + done, &bytes);
		if (reports && (owner & IOTRACE_OWNER_CHOSEN))
			iotrace_cancel_add(trace, walk.file.name, owner, bytes);
	}
}

u64 iotrace_dirty_name(struct iotrace_trace *trace, struct iotrace_dirty_walk *walk)
{
	if (walk->is_named)
		return walk->name;
	walk->is_named = true;
	/* An unmount, or a want of memory, drops a file's dentries before its dirty pages. */
	walk->name = walk->file.name && hlist_empty(&walk->inode->i_dentry) ?
			     walk->file.name :
			     iotrace_path_name(trace, walk->inode);
	return walk->name;
}

u64 iotrace_dirty_ticket(struct iotrace_trace *trace, struct inode *inode, u64 offset, u32 bytes,
			 u32 owner, u64 name)
{
	u64 ticket = iotrace_dirtier_find(trace, file_key(trace, inode), offset, bytes, owner);
	struct iotrace_dirty_walk walk;

	if (!ticket || !name)
		return ticket;
	iotrace_dirty_begin(trace, &walk, inode);
	return iotrace_path_is_file(inode) && iotrace_dirty_name(trace, &walk) == name ? ticket : 0;
}

void iotrace_dirty_report(struct iotrace_trace *trace)
{
	struct iotrace_cache *files = &iotrace_fs(trace)->files;
	u32 at;

	for (at = 0; at < iotrace_cache_count(files); at++) {
		struct iotrace_dirty_file *file;
		struct iotrace_rec_dirty rec;

		if (!(at % 4096))
			cond_resched();
		if (!files->keys[at])
			continue;
		file = iotrace_cache_slot(files, at);
		rec = (struct iotrace_rec_dirty){
			.file = file->name,
			.bytes = (u64)atomic_read(&file->pages) << PAGE_SHIFT,
		};
		if (rec.file && rec.bytes)
			iotrace_names_write(trace, IOTRACE_REC_DIRTY, &rec.rec, sizeof(rec));
	}
}
