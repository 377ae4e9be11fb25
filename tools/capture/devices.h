/* SPDX-License-Identifier: GPL-2.0 */
/* Tells a stream of the disks that a trace covers, and how they stack. */
#ifndef CAPTURE_DEVICES_H
#define CAPTURE_DEVICES_H

#include "event/stream.h"
#include "kernel/module.h"
#include "sys/disks.h"

/* Whether the trace takes in that partition, or with ANY_PARTITION any part of the disk. */
bool trace_has_disk(const struct trace_info *info, u32 dev, int partition);

/* Puts a DISK and a DEVICE record. */
int devices_put(struct stream *stream, const struct trace_info *info, const struct disk *disk,
		u64 time_ns);

#endif
