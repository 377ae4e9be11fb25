// SPDX-License-Identifier: GPL-2.0
/*
 * A descriptor's file is held for a moment, as any call on it would hold it. If that turns out to
 * be the last reference, fput() leaves the rest to the task's way back to user space.
 */
#include <linux/backing-dev.h>
#include <linux/blkdev.h>
#include <linux/file.h>
#include <linux/fs_struct.h>
#include <linux/pagemap.h>
#include <linux/uio.h>

#include "core/peek.h"
#include "fileop/ask.h"
#include "fs/path.h"

/* Pipes, sockets and the like lie in file systems that nobody can mount. */
static bool ask_is_stored(const struct inode *inode)
{
	return (S_ISREG(inode->i_mode) || S_ISDIR(inode->i_mode) || S_ISBLK(inode->i_mode)) &&
	       !(inode->i_sb->s_flags & SB_NOUSER);
}

/*
 * On an overlay, the file beneath, which is the one that disk I/O names. Opening it has already
 * looked that up, so the overlay only follows pointers.
 */
static struct inode *ask_real_inode(struct file *file)
{
	struct dentry *dentry = file->f_path.dentry;

	if (likely(!(dentry->d_flags & DCACHE_OP_REAL)) || (file->f_mode & FMODE_PATH) ||
	    file_inode(file) != d_inode(dentry))
		return file_inode(file);
	return d_real_inode(dentry);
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

static bool ask_moves_data(const struct iotrace_ask *ask)
{
	return ask->op == IOTRACE_FILE_READ || ask->op == IOTRACE_FILE_WRITE;
}

static bool ask_appends(const struct iotrace_ask *ask, struct file *file)
{
	return ask->op == IOTRACE_FILE_WRITE && ask->way != IOTRACE_WAY_FAULT &&
	       (ask->appends || (file->f_flags & O_APPEND));
}

/* A device's I/O names no file. Once it is open, and so held, its mapping is the device's own. */
static void ask_place_device(struct file *file, struct iotrace_rec_file_op *op)
{
	struct inode *host = file->f_mapping->host;

	if (host == file_inode(file) || !S_ISBLK(host->i_mode))
		return;
	op->sector = get_start_sect(I_BDEV(host));
	op->dev = disk_devt(I_BDEV(host)->bd_disk);
}

bool iotrace_ask_describe_file(struct iotrace_trace *trace, const struct iotrace_ask *ask,
			       struct file *file, struct iotrace_rec_file_op *op)
{
	struct address_space *mapping;
	struct inode *inode;

	if (!ask_is_stored(file_inode(file)))
		return false;
	inode = ask_real_inode(file);
	mapping = inode == file_inode(file) ? file->f_mapping : inode->i_mapping;
	op->file = ask_name_inode(trace, inode);
	if (!ask_moves_data(ask))
		return true;
	if (S_ISBLK(inode->i_mode))
		ask_place_device(file, op);
	if ((file->f_flags & O_DIRECT) && ask->way != IOTRACE_WAY_FAULT)
		op->flags = (op->flags | IOTRACE_FILE_OP_DIRECT) & ~IOTRACE_FILE_OP_NO_CACHED;
	/* Others that are in flight move the position and the end, and nothing tells in which order. */
	if (ask->is_fixed || (ask->way >= IOTRACE_WAY_AIO &&
			      (ask->offset == IOTRACE_AT_POSITION || ask_appends(ask, file))))
		return true;
	if (ask_appends(ask, file))
		op->offset = i_size_read(mapping->host);
	else
		op->offset = ask->offset == IOTRACE_AT_POSITION ? READ_ONCE(file->f_pos) :
								  ask->offset;
	op->flags &= ~IOTRACE_FILE_OP_NO_OFFSET;
	if (ask->op == IOTRACE_FILE_READ && !(op->flags & IOTRACE_FILE_OP_DIRECT))
		ask_look_in_cache(ask, mapping, op);
	return true;
}

static bool ask_describe_fd(struct iotrace_trace *trace, const struct iotrace_ask *ask,
			    struct iotrace_rec_file_op *op)
{
	struct file *file = fget_raw(ask->file.fd);
	bool is_stored = file && iotrace_ask_describe_file(trace, ask, file, op);

	if (file)
		fput(file);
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
	if (ask->way >= IOTRACE_WAY_AIO && ask_moves_data(ask)) {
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
	struct file *file = fget_raw(ask->file.fd);
	u64 offset = file ? READ_ONCE(file->f_pos) - bytes : U64_MAX;

	if (file && ask_appends(ask, file) && (s64)offset >= (s64)op->offset) {
		op->offset = offset;
	} else if (offset != op->offset) {
		op->offset = 0;
		op->flags |= IOTRACE_FILE_OP_NO_OFFSET;
	}
	if (file)
		fput(file);
}

bool iotrace_ask_review(struct iotrace_trace *trace, const struct iotrace_ask *ask, long result,
			struct iotrace_rec_file_op *op)
{
	u64 opened = ask->op == IOTRACE_FILE_OPEN && result >= 0 ? ask_name_fd(trace, result) : 0;

	op->file = opened ?: op->file;
	/* The call has brought in the pages of its paths. */
	if (ask->by_path && (!op->file || (ask->op == IOTRACE_FILE_RENAME && !op->target)))
		return iotrace_ask_describe(trace, ask, op);
	if (ask_moves_data(ask) && ask->offset == IOTRACE_AT_POSITION && result > 0)
		ask_review_position(ask, result, op);
	return true;
}
