/* SPDX-License-Identifier: GPL-2.0 */
/* Files and file systems. */
#ifndef IOTRACE_COMPAT_FS_H
#define IOTRACE_COMPAT_FS_H

#include <linux/fs.h>
#include <linux/fsnotify_backend.h>
#include <linux/iomap.h>
#include <linux/sched.h>

#include "compat/kernel.h"

#ifndef HAVE_READ_FOLIO
#define read_folio readpage
#endif

/* The tracepoint at which a page becomes dirty, and how tracepoints pass a page. */
#ifdef HAVE_DIRTY_FOLIO
#define IOTRACE_DIRTY_NAME   "writeback_dirty_folio"
#define IOTRACE_FOLIO	     struct folio *folio
#define iotrace_folio(folio) (folio)
#else
#define IOTRACE_DIRTY_NAME  "writeback_dirty_page"
#define IOTRACE_FOLIO	    struct page *folio
#define iotrace_folio(page) page_folio(page)
#define check_trace_callback_type_writeback_dirty_folio \
	check_trace_callback_type_writeback_dirty_page
#endif

/* Whether iomap steps through a file's extents with an iterator, and not by calling an actor. */
#define IOTRACE_IOMAP_ITERATES __is_defined(HAVE_IOMAP_ITER)

#ifndef HAVE_IOMAP_ITER
/* It only lets the handlers compile. Their hook points are absent. */
struct iomap_iter {
	struct inode *inode;
	loff_t pos;
	u64 len;
	unsigned int flags;
	struct iomap iomap;
};
#endif

#define IOTRACE_IOMAP_HAS_SIMPLE_READ __is_defined(HAVE_IOMAP_SIMPLE_READ)

/* Whether jbd2 marks its writes as XFS does. */
#define IOTRACE_JOURNAL_HAS_FLAGS __is_defined(HAVE_JOURNAL_FLAGS)

#ifdef HAVE_JBD2_TID
#define IOTRACE_JBD2_TID tid_t
#else
#define IOTRACE_JBD2_TID unsigned long
#endif

static inline struct timespec64 iotrace_inode_mtime(struct inode *inode)
{
#ifdef HAVE_INODE_MTIME
	return inode_get_mtime(inode);
#else
	return inode->i_mtime;
#endif
}

/* A group that gets permission events. Returns an ERR_PTR on failure. */
static inline struct fsnotify_group *iotrace_fsnotify_group(const struct fsnotify_ops *ops)
{
#ifdef HAVE_FSNOTIFY_FLAGS
	struct fsnotify_group *group = fsnotify_alloc_group(ops, 0);
#else
	struct fsnotify_group *group = fsnotify_alloc_group(ops);
#endif

#ifdef HAVE_FSNOTIFY_PRIORITY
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
#if defined(HAVE_REAL_METADATA)
	return d_inode(d_real(file->f_path.dentry, D_REAL_METADATA));
#elif defined(HAVE_OVERLAY_VERITY)
	return NULL;
#else
	return d_real_inode(file->f_path.dentry);
#endif
}

#ifndef RWF_NOAPPEND
#define RWF_NOAPPEND ((__force __kernel_rwf_t)0)
#endif

#ifndef HAVE_DENTRY_ALIAS
#define IOTRACE_DENTRY_ALIAS d_u.d_alias
#else
#define IOTRACE_DENTRY_ALIAS d_alias
#endif

#endif
