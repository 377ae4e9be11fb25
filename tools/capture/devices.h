/* SPDX-License-Identifier: GPL-2.0 */
/* The disks that a trace covers: finds them, and tells a stream how they stack. */
#ifndef CAPTURE_DEVICES_H
#define CAPTURE_DEVICES_H

#include "event/stream.h"
#include "kernel/module.h"
#include "sys/disks.h"

/* Finds what a user means by @typed: a disk, and a partition's number or 0. */
int devices_resolve(const struct disks *disks, const char *typed, const struct disk **disk,
		    u8 *partition);

/* Puts a DISK and a DEVICE record. */
int devices_put(struct stream *stream, const struct trace_info *info, const struct disk *disk,
		u64 time_ns);

#endif
