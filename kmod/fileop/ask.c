// SPDX-License-Identifier: GPL-2.0
#include <linux/backing-dev.h>
#include <linux/blkdev.h>
#include <linux/file.h>
#include <linux/fs_struct.h>
#include <linux/magic.h>
#include <linux/pagemap.h>
#include <linux/uio.h>

#include "compat/block.h"
#include "compat/fs.h"
#include "core/peek.h"
#include "fileop/ask.h"
#include "fs/call.h"
#include "fs/path.h"

/* Pipes, sockets and the like lie in file systems that nobody can mount. */
static bool ask_is_stored(const struct inode *inode)
{
	return (S_ISREG(inode->i_mode) || S_ISDIR(inode->i_mode) || S_ISBLK(inode->i_mode)) &&
	       !(inode->i_sb->s_flags & SB_NOUSER);
}

static bool ask_is_overlaid(const struct iotrace_open_file *file)
{
	return unlikely(file->inode->i_sb->s_magic == OVERLAYFS_SUPER_MAGIC) &&
	       S_ISREG(file->inode->i_mode) && file->mapping;
}

/* On an overlay, disk I/O names the file beneath, and the page cache is that one's too. */
static void ask_look_beneath(struct file *held, struct iotrace_open_file *file)
{
	struct inode *inode = iotrace_overlay_beneath(held);

	if (!inode)
		return;
	file->inode = inode;
	/* Where only its metadata has been copied up, the data is a third file's. */
	if (READ_ONCE(inode->i_blocks) || !i_size_read(inode))
		file->mapping = inode->i_mapping;
}

static u64 ask_name_inode(struct iotrace_trace *trace, struct inode *inode)
{
	unsigned long flags;
	u64 id;

	local_irq_save(flags);
	id = iotrace_path_name(trace, inode);
	local_irq_restore(flags);
	return id;
}

/* Returns the bytes that @ask is for, or U64_MAX. */
static u64 ask_bytes(const struct iotrace_ask *ask)
{
	struct iovec items[8];
	unsigned int at, count, i;
	u64 bytes = 0;

	if (!ask->vector)
		return min_t(u64, ask->count, MAX_RW_COUNT);
	if (ask->count > UIO_MAXIOV)
		return U64_MAX;
	for (at = 0; at < ask->count; at += count) {
		count = min_t(unsigned int, ask->count - at, ARRAY_SIZE(items));
		if (iotrace_peek(items, ask->vector + at * sizeof(*items), count * sizeof(*items)))
			return U64_MAX;
		for (i = 0; i < count; i++)
			bytes += min_t(u64, items[i].iov_len, MAX_RW_COUNT);
	}
	return min_t(u64, bytes, MAX_RW_COUNT);
}

/* It takes no reference, so it reads only the folio's first word, whose memory stays. */
static bool ask_page_is_cached(struct address_space *mapping, pgoff_t index,
			       struct iotrace_rec_file_op *op)
{
	void *entry = xa_load(&mapping->i_pages, index);

	if (!entry || xa_is_value(entry))
		return false;
	if (test_bit(PG_uptodate, entry))
		return true;
	/* Unless it is being read, a write has filled some of its blocks, and those serve a call. */
	if (op->way == IOTRACE_WAY_FAULT || test_bit(PG_locked, entry))
		return false;
	op->flags |= IOTRACE_FILE_OP_PARTLY;
	return true;
}

static void ask_look_in_cache(const struct iotrace_ask *ask, struct address_space *mapping,
			      struct iotrace_rec_file_op *op)
{
	u64 size = i_size_read(mapping->host), bytes, at, end, next;
	bool is_empty = !READ_ONCE(mapping->nrpages);

	/* What /proc, /sys and the like make up was never stored, and so cannot miss the cache. */
	if (is_empty && S_ISREG(mapping->host->i_mode) &&
	    mapping->host->i_sb->s_bdi == &noop_backing_dev_info)
		return;
	op->flags &= ~IOTRACE_FILE_OP_NO_CACHED;
	if (is_empty || op->offset >= size)
		return;
	bytes = ask_bytes(ask);
	end = op->offset + min(bytes, size - op->offset);
	if (bytes == U64_MAX || PFN_UP(end) - PFN_DOWN(op->offset) > ask->pages) {
		op->flags |= IOTRACE_FILE_OP_NO_CACHED;
		return;
	}
	for (at = op->offset; at < end; at = next) {
		next = min_t(u64, round_down(at, PAGE_SIZE) + PAGE_SIZE, end);
		op->cached += ask_page_is_cached(mapping, PFN_DOWN(at), op) ? next - at : 0;
	}
	/* A fault takes all of a file's last page. */
	if (ask->way == IOTRACE_WAY_FAULT && op->cached)
		op->cached = PAGE_SIZE;
}

static bool ask_appends(const struct iotrace_ask *ask, const struct iotrace_open_file *file)
{
	return ask->op == IOTRACE_FILE_WRITE && ask->way != IOTRACE_WAY_FAULT &&
	       !(ask->rw_flags & RWF_NOAPPEND) &&
	       ((ask->rw_flags & RWF_APPEND) || (file->flags & O_APPEND));
}

/* A device's I/O names no file, so only the sectors tie it to an operation that is not a call. */
static bool ask_needs_device(const struct iotrace_ask *ask, const struct iotrace_open_file *file)
{
	/* A real-time kernel cannot hold the file here, and without that its disk can go. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT) && IOTRACE_CLOSE_DROPS_DISK)
		return false;
	return ask->way >= IOTRACE_WAY_AIO && S_ISBLK(file->inode->i_mode);
}

static void ask_place_device(const struct iotrace_open_file *file, struct iotrace_rec_file_op *op)
{
	struct inode *host = file->mapping->host;

	if (host == file->inode || !S_ISBLK(host->i_mode) || !I_BDEV(host)->bd_disk)
		return;
	op->sector = get_start_sect(I_BDEV(host));
	op->dev = disk_devt(I_BDEV(host)->bd_disk);
}

/* With RCU held, or a reference to the file. */
static bool ask_describe_open(struct iotrace_trace *trace, const struct iotrace_ask *ask,
			      const struct iotrace_open_file *file, struct iotrace_rec_file_op *op)
{
	if (!ask_is_stored(file->inode))
		return false;
	op->file = ask_name_inode(trace, file->inode);
	if (!iotrace_op_moves_data(ask->op) || !file->mapping || !file->mapping->host)
		return true;
	if (ask_needs_device(ask, file))
		ask_place_device(file, op);
	if ((file->flags & O_DIRECT) && ask->way != IOTRACE_WAY_FAULT)
		op->flags = (op->flags | IOTRACE_FILE_OP_DIRECT) & ~IOTRACE_FILE_OP_NO_CACHED;
	/* Others that are in flight move the position and the end, and nothing tells in which order. */
	if (ask->is_fixed || (ask->way >= IOTRACE_WAY_AIO &&
			      (ask->offset == IOTRACE_AT_POSITION || ask_appends(ask, file))))
		return true;
	if (ask_appends(ask, file))
		op->offset = i_size_read(file->mapping->host);
	else
		op->offset = ask->offset == IOTRACE_AT_POSITION ? file->position : ask->offset;
	op->flags &= ~IOTRACE_FILE_OP_NO_OFFSET;
	if (ask->op == IOTRACE_FILE_READ && !(op->flags & IOTRACE_FILE_OP_DIRECT))
		ask_look_in_cache(ask, file->mapping, op);
	return true;
}

bool iotrace_ask_describe_file(struct iotrace_trace *trace, const struct iotrace_ask *ask,
			       struct file *held, struct iotrace_rec_file_op *op)
{
	struct iotrace_open_file file;

	iotrace_open_file_copy(held, &file);
	if (ask_is_overlaid(&file))
		ask_look_beneath(held, &file);
	return ask_describe_open(trace, ask, &file, op);
}

/*
 * To look beneath an overlay takes a reference, as any call on the file does, and before Linux 5.15
 * so does a look at a device's disk. In a race with the file's closing that can free memory, which
 * a real-time kernel forbids while preemption is off.
 */
static bool ask_describe_fd(struct iotrace_trace *trace, const struct iotrace_ask *ask,
			    struct iotrace_rec_file_op *op)
{
	bool may_hold = !IS_ENABLED(CONFIG_PREEMPT_RT) || preemptible(), is_stored, holds;
	struct iotrace_open_file file;
	struct file *held;

	rcu_read_lock();
	is_stored = current->files && iotrace_call_open_file(current->files, ask->file.fd, &file);
	holds = is_stored && may_hold && (ask_is_overlaid(&file) || ask_needs_device(ask, &file));
	is_stored = is_stored && !holds && ask_describe_open(trace, ask, &file, op);
	rcu_read_unlock();
	held = holds ? fget_raw(ask->file.fd) : NULL;
	if (held) {
		is_stored = iotrace_ask_describe_file(trace, ask, held, op);
		fput(held);
	}
	return is_stored;
}

/* Returns the ID of a FILE record for the descriptor, if it is a file system's; or 0. */
static u64 ask_name_fd(struct iotrace_trace *trace, int fd)
{
	struct iotrace_ask ask = { .op = IOTRACE_FILE_STAT, .file.fd = fd };
	struct iotrace_rec_file_op op = {};
	struct inode *inode;
	unsigned long flags;

	if (fd != AT_FDCWD)
		return ask_describe_fd(trace, &ask, &op) ? op.file : 0;
	/* Another thread can change the folder, but interrupts being off keeps its memory. */
	local_irq_save(flags);
	inode = current->fs ? d_inode_rcu(READ_ONCE(current->fs->pwd.dentry)) : NULL;
	op.file = inode ? iotrace_path_name(trace, inode) : 0;
	local_irq_restore(flags);
	return op.file;
}

/* Returns the first byte of a path, or -1 if that is not in memory. */
static int ask_first_byte(const struct iotrace_name_at *name)
{
	u8 byte = 0;

	return name->path && iotrace_peek(&byte, name->path, 1) ? -1 : byte;
}

static u64 ask_name_path(struct iotrace_trace *trace, const struct iotrace_name_at *name)
{
	int first = ask_first_byte(name);
	u64 folder = first > 0 && first != '/' ? ask_name_fd(trace, name->fd) : 0, id;
	unsigned long flags;

	if (first <= 0)
		return 0;
	local_irq_save(flags);
	id = iotrace_path_name_typed(trace, folder, name->path);
	local_irq_restore(flags);
	return id;
}

bool iotrace_ask_describe(struct iotrace_trace *trace, const struct iotrace_ask *ask,
			  struct iotrace_rec_file_op *op)
{
	/* Nothing but its range ties an I/O to an operation that its thread is not inside. */
	if (ask->way >= IOTRACE_WAY_AIO && iotrace_op_moves_data(ask->op)) {
		u64 bytes = ask_bytes(ask);

		op->bytes = bytes == U64_MAX ? 0 : bytes;
	}
	if (ask->is_fixed)
		return true;
	if (!ask->by_path ||
	    (ask->op == IOTRACE_FILE_STAT && ask->file.fd >= 0 && !ask_first_byte(&ask->file)))
		return ask_describe_fd(trace, ask, op);
	op->file = op->file ?: ask_name_path(trace, &ask->file);
	if (ask->op == IOTRACE_FILE_RENAME)
		op->target = op->target ?: ask_name_path(trace, &ask->target);
	return true;
}

/* Other threads and processes can share the position, and others can append. */
static void ask_review_position(const struct iotrace_ask *ask, long bytes,
				struct iotrace_rec_file_op *op)
{
	struct iotrace_open_file file;
	bool is_open;

	rcu_read_lock();
	is_open = iotrace_call_open_file(current->files, ask->file.fd, &file);
	rcu_read_unlock();
	if (!is_open || file.position - bytes != op->offset) {
		op->offset = 0;
		op->flags |= IOTRACE_FILE_OP_NO_OFFSET;
	}
}

bool iotrace_ask_review(struct iotrace_trace *trace, const struct iotrace_ask *ask, long result,
			struct iotrace_rec_file_op *op)
{
	u64 opened = ask->op == IOTRACE_FILE_OPEN && result >= 0 ? ask_name_fd(trace, result) : 0;

	op->file = opened ?: op->file;
	/* The call has brought in the pages of its paths. */
	if (ask->by_path && (!op->file || (ask->op == IOTRACE_FILE_RENAME && !op->target)))
		return iotrace_ask_describe(trace, ask, op);
	if (iotrace_op_moves_data(ask->op) && ask->offset == IOTRACE_AT_POSITION && result > 0)
		ask_review_position(ask, result, op);
	return true;
}
