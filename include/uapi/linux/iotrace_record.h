/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The records that the iotrace module writes, in the machine's byte order.
 *
 * Each begins with its type and size. A reader skips a type that it does not
 * know, and ignores flags that it does not know and bytes past the fields that
 * it knows: later modules add types and flags, and append fields. Reserved
 * fields and padding are zero. PIDs are those of the initial PID namespace.
 */
#ifndef _UAPI_LINUX_IOTRACE_RECORD_H
#define _UAPI_LINUX_IOTRACE_RECORD_H

#include <linux/types.h>

#define IOTRACE_REC_ALIGN	 8
#define IOTRACE_COMM_SIZE	 16
#define IOTRACE_DISK_NAME_SIZE	 32
#define IOTRACE_CGROUP_PATH_SIZE 1024

enum iotrace_rec_type {
	IOTRACE_REC_IO = 1,
	IOTRACE_REC_DISK,
	IOTRACE_REC_CGROUP,
	IOTRACE_REC_FORK,

	/* The module never writes a type from here up; recordings use them. */
	IOTRACE_REC_USER = 0x8000,
};

struct iotrace_rec {
	__u16 type;
	__u16 size; /* with this header; a multiple of IOTRACE_REC_ALIGN */
	__u32 cpu;
	__u64 time_ns; /* CLOCK_MONOTONIC */
};

enum iotrace_op {
	IOTRACE_OP_READ,
	IOTRACE_OP_WRITE,
	IOTRACE_OP_FLUSH,
	IOTRACE_OP_DISCARD,
	IOTRACE_OP_WRITE_ZEROES,
	IOTRACE_OP_PASSTHROUGH,
	IOTRACE_OP_SECURE_ERASE,
	IOTRACE_OP_ZONE_OPEN,
	IOTRACE_OP_ZONE_CLOSE,
	IOTRACE_OP_ZONE_FINISH,
	IOTRACE_OP_ZONE_APPEND,
	IOTRACE_OP_ZONE_RESET,
	IOTRACE_OP_ZONE_RESET_ALL,
	IOTRACE_OP_OTHER,

	__IOTRACE_OP_COUNT
};

/* As submitted, before the block layer fits them to the device. */
#define IOTRACE_IO_SYNC	     (1U << 0)
#define IOTRACE_IO_FUA	     (1U << 1)
#define IOTRACE_IO_META	     (1U << 2)
#define IOTRACE_IO_READAHEAD (1U << 3)

/* What is not known, or does not apply. Those fields are zero. */
#define IOTRACE_IO_NO_OWNER  (1U << 8)	/* pid, tid, comm */
#define IOTRACE_IO_NO_START  (1U << 9)	/* start_ns: it is older than the trace */
#define IOTRACE_IO_NO_ISSUE  (1U << 10) /* issue_ns, requeues */
#define IOTRACE_IO_NO_SECTOR (1U << 11)

/* A request has ended, at rec.time_ns. */
struct iotrace_rec_io {
	struct iotrace_rec rec;
	__u64 start_ns; /* its creation; after a merge, the earliest */
	__u64 issue_ns; /* when the driver first had it; the end, if never */
	__u64 sector;	/* 512 bytes each, from the start of the whole disk */
	__u64 cgroup;	/* the ID of the cgroup charged, or 0 */
	__u32 dev;
	__u32 bytes;
	__u32 pid;
	__u32 tid;
	char comm[IOTRACE_COMM_SIZE]; /* any bytes, padded with NUL */
	__u16 flags;		      /* IOTRACE_IO_* */
	__u16 error;		      /* the first errno of any part, or 0 */
	__u16 requeues;		      /* issues after the first; stays at 65535 */
	__u8 op;		      /* enum iotrace_op */
	__u8 reserved;
};

/* Names a disk before its first I/O, and again now and then. Numbers are reused. */
struct iotrace_rec_disk {
	struct iotrace_rec rec;
	__u32 dev;
	__u32 reserved;
	char name[IOTRACE_DISK_NAME_SIZE];
};

/* Likewise a cgroup. The path is empty if it is too long. */
struct iotrace_rec_cgroup {
	struct iotrace_rec rec;
	__u64 id;
	char path[]; /* from the hierarchy's root, ending in NUL */
};

/* A process, not a thread, was made. */
struct iotrace_rec_fork {
	struct iotrace_rec rec;
	__u32 pid;
	__u32 parent;
};

#endif
