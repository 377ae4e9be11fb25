/* SPDX-License-Identifier: GPL-2.0 */
/* The source that names files and knows who changed them, and what it keeps for a trace. */
#ifndef IOTRACE_FS_SOURCE_H
#define IOTRACE_FS_SOURCE_H

#include <linux/siphash.h>

#include "core/source.h"

#define IOTRACE_FS_SOURCE 1

/* What path.c has written of late. The name holds while all but the ID stay the same. */
struct iotrace_named_file {
	const void *inode;
	u64 number, changes, age;
	u64 id;
};

/* The inode whose key dirty.c has last worked out. */
struct iotrace_keyed_file {
	const void *inode;
	u64 number, generation;
	u64 key;
};

/* What cancel.c has yet to report. */
struct iotrace_cancel_run {
	u64 file, bytes;
	u32 owner;
};

/* Written only by its CPU, with interrupts off. */
struct iotrace_fs_cpu {
	struct iotrace_named_file named_files[128];
	struct iotrace_keyed_file keyed;
	struct iotrace_cancel_run cancelled;
	char path[IOTRACE_FILE_PATH_SIZE]; /* path.c's scratch */
};

/* All zero unless the trace follows the files of disks. */
struct iotrace_fs {
	struct iotrace_fs_cpu __percpu *cpus;
	siphash_key_t secret;		    /* for the IDs of files */
	struct iotrace_cache files, ranges; /* dirty.c's */
	struct iotrace_cache journals;
	unsigned int xfs_way; /* these two are journal.c's too */
	atomic_t xfs_searches;
};

extern const struct iotrace_source iotrace_fs_source;

static __always_inline struct iotrace_fs *iotrace_fs(const struct iotrace_trace *trace)
{
	return iotrace_source_state(trace, IOTRACE_FS_SOURCE, struct iotrace_fs);
}

#endif
