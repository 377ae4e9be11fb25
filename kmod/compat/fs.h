/* SPDX-License-Identifier: GPL-2.0 */
/* Files and file systems. */
#ifndef IOTRACE_COMPAT_FS_H
#define IOTRACE_COMPAT_FS_H

#include <linux/file.h>
#include <linux/fs.h>
#include <linux/fsnotify_backend.h>
#include <linux/iomap.h>
#include <linux/jbd2.h>
#include <linux/sched.h>

#include "compat/kernel.h"

#if !HAVE_READ_FOLIO
#define read_folio readpage
#endif

/* The tracepoint at which a page becomes dirty, and how that passes the page. */
#if HAVE_DIRTY_FOLIO
#define IOTRACE_DIRTY_NAME     "writeback_dirty_folio"
#define IOTRACE_DIRTIED	       struct folio *dirtied
#define iotrace_dirtied(folio) (folio)
#else
#define IOTRACE_DIRTY_NAME    "writeback_dirty_page"
#define IOTRACE_DIRTIED	      struct page *dirtied
#define iotrace_dirtied(page) page_folio(page)
#define check_trace_callback_type_writeback_dirty_folio \
	check_trace_callback_type_writeback_dirty_page
#endif

#if !HAVE_DIRTY_BUFFER
#define check_trace_callback_type_block_dirty_buffer(...)
#endif

/* How the tracepoint at which a page leaves the page cache passes it. */
#if HAVE_REMOVE_PAGE
#define IOTRACE_REMOVED	      struct page *removed
#define iotrace_removed(page) page_folio(page)
#else
#define IOTRACE_REMOVED	       struct folio *removed
#define iotrace_removed(folio) (folio)
#endif

/* Whether iomap steps through a file's extents with an iterator, and not by calling an actor. */
#define IOTRACE_IOMAP_ITERATES HAVE_IOMAP_ITER

#if !HAVE_IOMAP_ITER
/* It only lets the handlers compile. Their hook points are absent. */
struct iomap_iter {
	struct inode *inode;
	loff_t pos;
	u64 len;
	unsigned int flags;
	struct iomap iomap;
};
#endif

#define IOTRACE_IOMAP_HAS_SIMPLE_READ HAVE_IOMAP_SIMPLE_READ

#if HAVE_IOMAP_SIMPLE_READ
static_assert(__same_type(&__iomap_dio_read_simple,
			  ssize_t (*)(struct kiocb *, struct iov_iter *, struct iomap_iter *)));
#endif

/* Whether jbd2 marks its writes as XFS does. */
#ifdef JBD2_JOURNAL_REQ_FLAGS
#define IOTRACE_JOURNAL_HAS_FLAGS (JBD2_JOURNAL_REQ_FLAGS == (REQ_META | REQ_SYNC | REQ_IDLE))
#else
#define IOTRACE_JOURNAL_HAS_FLAGS false
#endif

#if HAVE_JBD2_TID
#define IOTRACE_JBD2_TID tid_t
#else
#define IOTRACE_JBD2_TID unsigned long
#endif

static inline struct timespec64 iotrace_inode_mtime(struct inode *inode)
{
#if HAVE_INODE_MTIME
	return inode_get_mtime(inode);
#else
	return inode->i_mtime;
#endif
}

/* The last parameters of a handler of an inode's events. */
#if HAVE_FSNOTIFY_COOKIE
#define IOTRACE_FSNOTIFY_NAME const struct qstr *name, u32 cookie
#else
#define IOTRACE_FSNOTIFY_NAME const struct qstr *name
#endif

/* A group that gets permission events. Returns an ERR_PTR on failure. */
static inline struct fsnotify_group *iotrace_fsnotify_group(const struct fsnotify_ops *ops)
{
#if HAVE_FSNOTIFY_FLAGS
	struct fsnotify_group *group = fsnotify_alloc_group(ops, 0);
#else
	struct fsnotify_group *group = fsnotify_alloc_group(ops);
#endif

#if HAVE_FSNOTIFY_PRIORITY
	if (!IS_ERR(group))
		group->priority = FSNOTIFY_PRIO_CONTENT;
#endif
	return group;
}

/*
 * The inode beneath an overlay's open file, which the caller holds; or NULL. It never sleeps. To
 * ask for the one with the data could, on the kernels whose overlays verify it.
 */
static inline struct inode *iotrace_overlay_beneath(struct file *file)
{
#if HAVE_REAL_METADATA
	return d_inode(d_real(file->f_path.dentry, D_REAL_METADATA));
#elif HAVE_OVERLAY_VERITY
	return NULL;
#else
	return d_real_inode(file->f_path.dentry);
#endif
}

/* In a worker, where fput() would leave the file open for a while. It may sleep. */
static inline void iotrace_fput_now(struct file *file)
{
#if HAVE_FPUT_SYNC
	__fput_sync(file);
#else
	fput(file);
	flush_delayed_fput();
#endif
}

#ifndef RWF_NOAPPEND
#define RWF_NOAPPEND ((__force __kernel_rwf_t)0)
#endif

#if !HAVE_DENTRY_ALIAS
#define IOTRACE_DENTRY_ALIAS d_u.d_alias
#else
#define IOTRACE_DENTRY_ALIAS d_alias
#endif

#endif
