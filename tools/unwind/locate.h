/* SPDX-License-Identifier: GPL-2.0 */
/* Opens the very file that a process mapped, though the process or the path may have gone. */
#ifndef UNWIND_LOCATE_H
#define UNWIND_LOCATE_H

#include "sys/root.h"
#include "unwind/address_space.h"

/*
 * Returns a descriptor, or -1 if the file is out of reach or has changed. @self is from
 * mmap_events_open_self(). With a descriptor comes @root, which the caller ends, for debug files.
 */
int locate_file(struct mmap_events *self, const struct address_space *space, u32 tid,
		const struct origin *origin, struct fs_root *root);
/* Gives what perf, or else /proc, calls the file @fd. */
bool locate_id(struct mmap_events *self, int fd, bool from_proc, struct file_id *id);

#endif
