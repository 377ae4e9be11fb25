/* SPDX-License-Identifier: GPL-2.0 */
/* The disks that a trace covers: finds them, and tells a stream how they stack. */
#ifndef CAPTURE_DEVICES_H
#define CAPTURE_DEVICES_H

#include "event/stream.h"
#include "kernel/module.h"
#include "sys/disks.h"

/* Calls @each on what a user means by @typed: disks, each with a partition's number or 0. */
int devices_resolve(const struct disks *disks, const char *typed,
		    int (*each)(void *data, const struct disk *disk, u8 partition), void *data);

/* Differs between the devices that have had the name. 0 if none has it now. */
u32 disk_sequence(const char *name);
/* Whether that is the number which the module gives. Before Linux 5.15 it is not. */
bool disks_have_sequences(void);

/* These put a DISK record, a DEVICE record, and both. */
int devices_put_disk(struct stream *stream, u32 dev, u32 sequence, const char *name, u64 time_ns);
int devices_put_facts(struct stream *stream, const struct trace_info *info, const struct disk *disk,
		      u64 time_ns);
int devices_put(struct stream *stream, const struct trace_info *info, const struct disk *disk,
		u64 time_ns);

#endif
