// SPDX-License-Identifier: GPL-2.0
/* The probes for compat/fs.h and compat/mm.h. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/fsnotify_backend.h>
#include <linux/fsverity.h>
#include <linux/iomap.h>
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <trace/events/filemap.h>
#include <trace/events/jbd2.h>
#include <trace/events/writeback.h>

#include "probe.h"

PROBE_NAME(HAVE_DIRTY_FOLIO, trace_writeback_dirty_folio);
PROBE_NAME(HAVE_FSNOTIFY_PRIORITY, FSNOTIFY_PRIO_CONTENT);
PROBE_NAME(HAVE_INODE_MTIME, inode_get_mtime);
PROBE_NAME(HAVE_IOMAP_SIMPLE_READ, __iomap_dio_read_simple);
PROBE_NAME(HAVE_LARGE_FOLIOS, mapping_large_folio_support);
PROBE_NAME(HAVE_MM_FLAGS, mm_flags_test);
PROBE_NAME(HAVE_REAL_METADATA, D_REAL_METADATA);
PROBE_NAME(HAVE_VERITY_DIGEST, fsverity_get_digest);
PROBE_NAME(HAVE_VMA_LOOKUP, vma_lookup);

PROBE_EXPORT(HAVE_FPUT_SYNC, __fput_sync);

PROBE_STRUCT(HAVE_FOLIO, folio);
PROBE_STRUCT(HAVE_IOMAP_ITER, iomap_iter);

PROBE_MEMBER(HAVE_DENTRY_ALIAS, dentry, d_alias);
PROBE_MEMBER(HAVE_READ_FOLIO, address_space_operations, read_folio);

PROBE_TYPE(HAVE_FSNOTIFY_FLAGS, &fsnotify_alloc_group,
	   struct fsnotify_group *(*)(const struct fsnotify_ops *, int));
PROBE_TYPE(HAVE_FSNOTIFY_COOKIE, ((struct fsnotify_ops *)0)->handle_inode_event,
	   int (*)(struct fsnotify_mark *, u32, struct inode *, struct inode *, const struct qstr *,
		   u32));
PROBE_TYPE(HAVE_JBD2_TID, &trace_jbd2_handle_start,
	   void (*)(dev_t, tid_t, unsigned int, unsigned int, int));
PROBE_TYPE(HAVE_REMOVE_PAGE, &trace_mm_filemap_delete_from_page_cache, void (*)(struct page *));

#if HAVE_VERITY_DIGEST
/* The function got this form for the sake of overlays. */
PROBE_TYPE(HAVE_OVERLAY_VERITY, &fsverity_get_digest,
	   int (*)(struct inode *, u8 *, u8 *, enum hash_algo *));
#endif
