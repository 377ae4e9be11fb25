// SPDX-License-Identifier: GPL-2.0
/*
 * What only Btrfs's own functions tell: which blocks of a folio a task has written, and which of
 * its own pages hold a file's data once that is compressed. The handlers run in that task or in a
 * worker, with preemption off, while the file's pages are locked. They take no lock and change no
 * register. The functions and their structures are private, so all that is read from them must
 * prove itself.
 */
#include <linux/magic.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "block/content.h"
#include "block/hook_points.h"
#include "fs/dirty.h"

/* Btrfs compresses at most this much at a time. */
#define COMPRESS_MAX SZ_512K
/* An inode and a bio each lie within this many bytes of the start of what holds them. */
#define EMBEDDED_MAX SZ_1K

struct compress_call {
	struct inode *inode;
	u64 start;
	u32 bytes;
	struct page **pages;
	unsigned long *bytes_in, *bytes_out;
};

/* Returns the inode whose mapping @mapping is, if that is one of Btrfs. */
static struct inode *btrfs_prove(struct address_space *mapping)
{
	struct inode *inode = container_of(mapping, struct inode, i_data), *host;
	struct super_block *sb;
	unsigned long magic;

	if (get_kernel_nofault(host, &mapping->host) || host != inode ||
	    get_kernel_nofault(sb, &inode->i_sb) || get_kernel_nofault(magic, &sb->s_magic))
		return NULL;
	return magic == BTRFS_SUPER_MAGIC ? inode : NULL;
}

/* @pointer is a mapping, or a struct btrfs_inode. */
static struct inode *btrfs_find_inode(void *pointer)
{
	struct inode *inode = btrfs_prove(pointer);
	size_t at;

	if (!virt_addr_valid(pointer))
		return NULL;
	for (at = 0; at < EMBEDDED_MAX && !inode; at += sizeof(long))
		inode = btrfs_prove(pointer + at + offsetof(struct inode, i_data));
	return inode;
}

/* f(fs_info, folio or page, start, bytes). The bytes are those of the whole write. */
static int btrfs_dirty_blocks(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct page *page = iotrace_kprobe_pointer(regs, 1);
	u64 start = regs_get_kernel_argument(regs, 2);
	u64 end = start + (u32)regs_get_kernel_argument(regs, 3);
	struct address_space *mapping;
	struct folio *folio;

	if (get_kernel_nofault(mapping, &page->mapping) || !btrfs_prove(mapping) ||
	    !pfn_valid(page_to_pfn(page)))
		return 0;
	folio = page_folio(page);
	start = max_t(u64, start, folio_pos(folio));
	end = min_t(u64, end, folio_pos(folio) + folio_size(folio));
	if (start < end && folio_size(folio) > IOTRACE_DIRTY_BLOCK)
		iotrace_dirty_write(iotrace_kprobe_trace(kprobe), mapping->host, start,
				    end - start);
	return 0;
}

static void compress_note(struct kretprobe_instance *instance, unsigned long bytes_in,
			  struct page *first, unsigned long bytes_out)
{
	struct compress_call *call = (void *)instance->data;
	struct iotrace_trace *trace = iotrace_kretprobe_trace(instance);
	unsigned long flags;

	if (!trace || !iotrace_trace_is_running(trace) || bytes_in > COMPRESS_MAX ||
	    bytes_out > COMPRESS_MAX)
		return;
	local_irq_save(flags);
	iotrace_content_compress(trace, call->inode, call->start,
				 ALIGN(bytes_in, IOTRACE_DIRTY_BLOCK), first,
				 ALIGN(bytes_out, i_blocksize(call->inode)));
	local_irq_restore(flags);
}

/* f(type, [level,] mapping or inode, start, pages, nr_pages, bytes_in, bytes_out) */
static int compress_enter_pages(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct compress_call *call = (void *)instance->data;
	unsigned int at = virt_addr_valid(iotrace_kprobe_pointer(regs, 1)) ? 1 : 2;

	call->inode = btrfs_find_inode(iotrace_kprobe_pointer(regs, at));
	call->start = regs_get_kernel_argument(regs, at + 1);
	call->pages = iotrace_kprobe_pointer(regs, at + 2);
	call->bytes_in = iotrace_kprobe_pointer(regs, at + 4);
	call->bytes_out = iotrace_kprobe_pointer(regs, at + 5);
	return !call->inode;
}

static int compress_leave_pages(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct compress_call *call = (void *)instance->data;
	unsigned long bytes_in, bytes_out;
	struct page *first;

	if (!(int)regs_return_value(regs) && !get_kernel_nofault(first, call->pages) &&
	    !get_kernel_nofault(bytes_in, call->bytes_in) &&
	    !get_kernel_nofault(bytes_out, call->bytes_out))
		compress_note(instance, bytes_in, first, bytes_out);
	return 0;
}

/* f(inode, start, bytes, ...) */
static int compress_enter_bio(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct compress_call *call = (void *)instance->data;

	call->inode = btrfs_find_inode(iotrace_kprobe_pointer(regs, 0));
	call->start = regs_get_kernel_argument(regs, 1);
	call->bytes = regs_get_kernel_argument(regs, 2);
	return !call->inode;
}

/* It returns what holds the bio, and a bio's pool says how far into that the bio lies. */
static int compress_leave_bio(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct compress_call *call = (void *)instance->data;
	void *holder = (void *)regs_return_value(regs);
	unsigned int at, front, bytes;
	struct bio_vec *vector;
	struct bio_set *pool;
	struct page *first;

	for (at = 0; !IS_ERR_OR_NULL(holder) && at < EMBEDDED_MAX; at += sizeof(long)) {
		struct bio *bio = holder + at;

		if (!at || get_kernel_nofault(pool, &bio->bi_pool) ||
		    get_kernel_nofault(front, &pool->front_pad) || front != at ||
		    get_kernel_nofault(bytes, &bio->bi_iter.bi_size) ||
		    get_kernel_nofault(vector, &bio->bi_io_vec) ||
		    get_kernel_nofault(first, &vector->bv_page))
			continue;
		compress_note(instance, call->bytes, first, bytes);
		break;
	}
	return 0;
}

#define BTRFS_POINT(function, ...)                           \
	IOTRACE_POINT(.name = (function), .module = "btrfs", \
		      .is_built_in = IS_BUILTIN(CONFIG_BTRFS_FS), .optional = true, __VA_ARGS__)
#define COMPRESS_POINT(function, way)                                                       \
	BTRFS_POINT(function, .enter = compress_enter_##way, .leave = compress_leave_##way, \
		    .data_size = sizeof(struct compress_call))

const struct iotrace_hook_point *const iotrace_btrfs_points[] = {
	BTRFS_POINT("btrfs_page_clamp_set_dirty", .kprobe = btrfs_dirty_blocks,
		    .absent = IOTRACE_DIRTY_IS_PAGE),
	BTRFS_POINT("btrfs_folio_clamp_set_dirty", .kprobe = btrfs_dirty_blocks),
	COMPRESS_POINT("btrfs_compress_pages", pages),
	COMPRESS_POINT("btrfs_compress_folios", pages),
	COMPRESS_POINT("btrfs_compress_bio", bio),
	NULL,
};
