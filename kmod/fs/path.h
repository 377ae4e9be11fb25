/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Names files in the stream. It holds no reference, which would block umount, and takes no
 * lock. Any context but NMI, with interrupts off, outside a write to the ring.
 */
#ifndef IOTRACE_FS_PATH_H
#define IOTRACE_FS_PATH_H

#include <linux/fs.h>

#include "core/filter.h"

static inline bool iotrace_path_has_disks(const struct super_block *sb)
{
	return sb->s_type->fs_flags & FS_REQUIRES_DEV;
}

/* Whether the trace is running, and @sb's I/O may reach a traced disk. */
static inline bool iotrace_path_may_be_traced(struct iotrace_trace *trace, struct super_block *sb)
{
	if (sb->s_bdev)
		return iotrace_filter_may_reach(trace, sb->s_bdev->bd_disk);
	return iotrace_path_has_disks(sb) && READ_ONCE(trace->disk_bits);
}

/* Btrfs keeps its trees in a regular file, the inode 1, which has no name. */
static inline bool iotrace_path_is_file(const struct inode *inode)
{
	return S_ISREG(inode->i_mode) && (inode->i_ino != 1 || inode->i_sb->s_bdev);
}

/* Returns the ID of a FILE record for @inode, which the caller keeps alive, or 0. */
u64 iotrace_path_name(struct iotrace_trace *trace, struct inode *inode);
/*
 * Returns the ID of a PATH record for the string at @address in the current task's memory, or 0.
 * @folder is the ID of what it is relative to.
 */
u64 iotrace_path_name_typed(struct iotrace_trace *trace, u64 folder, unsigned long address);
/*
 * Writes a RENAME record: @from, which has an inode, is about to take the place of @to.
 * With @swaps, a second record says the reverse.
 */
void iotrace_path_rename(struct iotrace_trace *trace, struct dentry *from, struct dentry *to,
			 bool swaps);

#endif
