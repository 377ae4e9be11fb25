/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Names files in the stream. It holds no reference, which would block umount, and takes no
 * lock. Any context but NMI, with interrupts off, outside a write to the ring.
 */
#ifndef IOTRACE_FS_PATH_H
#define IOTRACE_FS_PATH_H

#include "core/trace.h"

/* Returns the ID of a FILE record for @inode, which the caller keeps alive, or 0. */
u64 iotrace_path_name(struct iotrace_trace *trace, struct inode *inode);

#endif
