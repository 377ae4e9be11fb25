/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * With IOTRACE_F_MIRROR, only the bytes of a user stack that the reader lacks are written.
 *
 * Each CPU has a mirror, which is zeroed when the trace begins, and of which the reader keeps a
 * copy. The module copies a stack into the mirror, and writes a MIRROR for what that has changed.
 * A MIRRORED then takes the place of the STACK. So a reader must see every MIRROR of a CPU, in order.
 */
#ifndef _UAPI_LINUX_IOTRACE_MIRROR_H
#define _UAPI_LINUX_IOTRACE_MIRROR_H

#include <linux/iotrace_record.h>

#define IOTRACE_MIRROR_BLOCK	4096
#define IOTRACE_MAX_MIRROR_SIZE (2U << 20)

struct iotrace_mirror_state {
	__u32 size;    /* a power of two, and the same throughout a trace */
	__u32 changes; /* how many MIRROR records this CPU has written before this record */
};

struct iotrace_mirror_run {
	__u32 at;    /* in the mirror. No run reaches past its end */
	__u32 bytes; /* of data; a multiple of 8 */
	__u64 data[];
};

struct iotrace_rec_mirror {
	struct iotrace_rec rec;
	struct iotrace_mirror_state mirror;
	__u64 runs[]; /* struct iotrace_mirror_run, up to the record's end */
};

/*
 * The words are the registers, by DWARF number. Any further ones have a bit for each block of the
 * stack, from the one with the stack pointer up. It is set if that block could not be read.
 */
struct iotrace_rec_mirrored {
	struct iotrace_rec rec;
	struct iotrace_mirror_state mirror;
	__u64 ticket;
	__u64 code_mask; /* the bits of a return address that are not its signature */
	__u32 pid;
	__u32 at;    /* where the stack pointer's byte is in the mirror; as far into a block */
	__u32 bytes; /* from there up, going on at the mirror's start after its end */
	__u32 nr_regs;
	__u64 words[];
};

#endif
