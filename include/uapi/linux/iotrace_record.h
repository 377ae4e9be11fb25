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
#define IOTRACE_FILE_PATH_SIZE	 2048
#define IOTRACE_STACK_REGS	 32

enum iotrace_rec_type {
	IOTRACE_REC_IO = 1,
	IOTRACE_REC_DISK,
	IOTRACE_REC_CGROUP,
	IOTRACE_REC_FORK,
	IOTRACE_REC_SUBMIT, /* struct iotrace_rec_io_detail: it has just begun */
	IOTRACE_REC_DROP,
	IOTRACE_REC_WAITING, /* struct iotrace_rec_io_detail: it has not ended yet */
	IOTRACE_REC_FILE,
	IOTRACE_REC_STACK,
	IOTRACE_REC_PROBE,
	IOTRACE_REC_LEAVE,
	IOTRACE_REC_NOTE,
	IOTRACE_REC_LUA,
	IOTRACE_REC_CHANGED,
	IOTRACE_REC_RENAME,
	IOTRACE_REC_DIRTY,
	IOTRACE_REC_GAP,
	IOTRACE_REC_SLEEP,
	IOTRACE_REC_ASLEEP,
	IOTRACE_REC_FREEZE,
	IOTRACE_REC_TICKET,
	IOTRACE_REC_PATH,
	IOTRACE_REC_FILE_BEGIN, /* struct iotrace_rec_file_op: it has just begun */
	IOTRACE_REC_CANCEL,
	IOTRACE_REC_DEFERRED, /* struct iotrace_rec_ticket */
	IOTRACE_REC_BEGUN,    /* likewise; see IOTRACE_F_BEGUN */
	IOTRACE_REC_STACK_PART = 34,
	IOTRACE_REC_MIRROR = 0x30, /* both are in iotrace_mirror.h */
	IOTRACE_REC_MIRRORED,

	IOTRACE_REC_FILE_OP = 0x4001,
	IOTRACE_REC_IO_DELTA,

	/* The module never writes a type from here up; recordings use them. */
	IOTRACE_REC_USER = 0x8000,
};

/*
 * An event is a record that the totals count. Of the types above, those are IO, PROBE and a
 * site's LUA, which every reader knows, and FILE_OP and IO_DELTA.
 *
 * The rule for a new type, the module's or a recording's: it has this bit if and only if all of
 * its records are events, so one type never serves as both an event and context. Its time_ns is
 * when the event ended. From the header alone, a reader can then tell whether a record that it
 * does not know is an event, and place it in time. It skips such a record and counts it as an
 * event, never as a loss. It passes over any other unknown record.
 */
#define IOTRACE_REC_EVENT 0x4000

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

#define IOTRACE_IO_DETAIL (1U << 4) /* the record is a struct iotrace_rec_io_detail */
#define IOTRACE_IO_KERNEL (1U << 5) /* the owner is a kernel thread */
#define IOTRACE_IO_BIO	  (1U << 6) /* its device has no requests, and so no queue */
#define IOTRACE_IO_ORIGIN (1U << 7) /* it is a struct iotrace_rec_io_origin, if that large */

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
	__u64 cgroup;	/* the ID of the owner's cgroup, or else of the one charged; or 0 */
	__u32 dev;
	__u32 bytes;
	__u32 pid;
	__u32 tid;
	char comm[IOTRACE_COMM_SIZE]; /* any bytes, padded with NUL */
	__u16 flags;		      /* IOTRACE_IO_* */
	__u16 error;		      /* the first errno of any part, or 0 */
	__u16 requeues;		      /* issues after the first; stays at 65535 */
	__u8 op;		      /* enum iotrace_op */
	__u8 partition;		      /* its number, or 0 */
};

enum iotrace_content {
	IOTRACE_CONTENT_UNKNOWN,
	IOTRACE_CONTENT_FILE,
	IOTRACE_CONTENT_METADATA,
	IOTRACE_CONTENT_JOURNAL,
	IOTRACE_CONTENT_SWAP,
};

#define IOTRACE_DETAIL_OFFSET	 (1U << 0) /* offset is known */
#define IOTRACE_DETAIL_SPANS	 (1U << 1) /* what follows its first bytes is not that file's */
#define IOTRACE_DETAIL_WRITEBACK (1U << 2) /* the owner dirtied the file; another submitted it */
#define IOTRACE_DETAIL_BORROWED	 (1U << 3) /* a flush: the ticket is its first waiter's */
#define IOTRACE_DETAIL_UNSEEN	 (1U << 4) /* in WAITING: it will get no IO record */
#define IOTRACE_DETAIL_SUBMITTER (1U << 5) /* it was not submitted by its owner */
#define IOTRACE_DETAIL_HELD	 (1U << 6) /* in WAITING: it has no request yet, so start_ns is now */
#define IOTRACE_DETAIL_THROTTLED (1U << 7) /* io.max has held it */

/* In place of a DEFERRED's ticket: the stacks of its SUBMIT are not the ones that led to it. */
#define IOTRACE_DEFERRED_UNKNOWN (~0ULL)

struct iotrace_detail {
	__u64 ticket;	     /* ties it to its SUBMIT and STACK, or 0 */
	__u64 file;	     /* the ID of a FILE record, or 0 */
	__u64 offset;	     /* of its first byte, in the file */
	__u32 submitter_pid; /* these three with IOTRACE_DETAIL_WRITEBACK or _SUBMITTER */
	__u32 submitter_tid;
	char submitter_comm[IOTRACE_COMM_SIZE];
	__u8 content; /* enum iotrace_content */
	__u8 flags;   /* IOTRACE_DETAIL_* */

	/*
	 * These are for a recorder to fill, and all but the first two are its own IDs. The module leaves
	 * them 0, unless the trace has IOTRACE_F_DEFERRED or IOTRACE_F_PLACES.
	 */
	union {
		__u8 reserved[1];
		__u8 has_script; /* its coroutine and request follow the origin */
	};
	__u8 in_fault; /* its file operation is a page fault */
	__u32 file_op;
	union {
		__u64 function;
		__u64 deferred; /* the ticket of a DEFERRED, whose stacks led to it; or 0 */
	};
	union {
		__u64 stack;
		__u64 place; /* the kernel stack that began it, for IOTRACE_CMD_PLACE; or 0 */
	};
	__u64 lua_stack;
};

/* With IOTRACE_F_FILES or IOTRACE_F_SUBMITS, an IO record begins with this. */
struct iotrace_rec_io_detail {
	struct iotrace_rec_io io;
	struct iotrace_detail detail;
};

/* How an I/O came to be submitted by another task than its owner. */
enum iotrace_via {
	IOTRACE_VIA_NONE,
	IOTRACE_VIA_WRITEBACK, /* the owner dirtied the data */
	IOTRACE_VIA_JOURNAL,   /* the commit holds the owner's changes */
	IOTRACE_VIA_WORKER,    /* a throttle, a stacked device or a file system passed it on */
};

/* Why the owner is not known. */
enum iotrace_unknown {
	IOTRACE_UNKNOWN_NONE,
	IOTRACE_UNKNOWN_BEFORE_TRACE, /* it began, or its data was dirtied, before the trace */
	IOTRACE_UNKNOWN_FORGOTTEN,    /* a table was full */
	IOTRACE_UNKNOWN_PASSED_ON,    /* a worker submitted it, and no hook saw for whom */
	IOTRACE_UNKNOWN_INTERRUPT,    /* no task submitted it */
};

#define IOTRACE_MAX_ABOVE  4
#define IOTRACE_MAX_SHARES 256

/* What led to an I/O. */
struct iotrace_origin {
	__u64 id;      /* if rows beneath can name it: unique in the trace; else 0 */
	__u64 above;   /* the id of the nearest traced I/O that it is a part of, or 0 */
	__u64 held_ns; /* from its submission to start_ns */
	/* The traced devices above it, nearest first and then 0. The top is always among them. */
	__u32 above_devs[IOTRACE_MAX_ABOVE];
	char process[IOTRACE_COMM_SIZE]; /* the name of the owner's main thread */
	__u32 ns_pid; /* in the owner's PID namespace, if that is another; or 0 */
	__u8 via;     /* enum iotrace_via */
	__u8 unknown; /* with IOTRACE_IO_NO_OWNER: enum iotrace_unknown */
	__u16 nr_shares;

	/* The module leaves this 0, for a recorder's ID of the path in the owner's container. */
	__u64 container_file;
};

/* One owner's bytes of one file. Each member is as its namesake above. */
struct iotrace_share {
	__u64 file;
	__u64 cgroup;
	__u32 bytes;
	__u32 pid;
	__u32 tid;
	__u32 ns_pid;
	char comm[IOTRACE_COMM_SIZE];
	char process[IOTRACE_COMM_SIZE];
	__u16 flags; /* IOTRACE_IO_KERNEL and IOTRACE_IO_NO_OWNER */
	__u8 content;
	__u8 via;
	__u8 unknown;
	__u8 reserved[3];
};

/*
 * With IOTRACE_F_FILES, an IO or WAITING record is this. An IO with several owners or files has
 * shares, which add up to its bytes. Its own owner and file are those of one of them: one that the
 * filters keep. Whatever a later module appends follows the shares.
 */
struct iotrace_rec_io_origin {
	struct iotrace_rec_io io;
	struct iotrace_detail detail;
	struct iotrace_origin origin;
	struct iotrace_share shares[];
};

#define IOTRACE_DELTA_BASES 8
#define IOTRACE_DELTA_WORDS 28

/*
 * With IOTRACE_F_DELTAS, this stands for an IO record with no shares. For each buffer a reader
 * keeps IOTRACE_DELTA_BASES bases, which begin as zeros. A base is the IOTRACE_DELTA_WORDS words that
 * follow the header of a struct iotrace_rec_io_origin. The record changes one, which is then the I/O.
 */
struct iotrace_rec_io_delta {
	struct iotrace_rec rec;
	__u32 base;
	__u32 changed; /* a bit for each word that follows, from bit 0 and the first word up */
	__u64 words[];
};

/*
 * No IO record will end this ticket: it was merged, filtered, or only asked for a flush. Or no
 * FILE_OP will: it was lost, or has turned out to be no operation on a file.
 */
struct iotrace_rec_drop {
	struct iotrace_rec rec;
	__u64 ticket;
};

/* Names a disk before its first I/O, and again now and then. Numbers are reused. */
struct iotrace_rec_disk {
	struct iotrace_rec rec;
	__u32 dev;
	union {
		__u32 sequence; /* tells it from other disks that have had the number; or 0 */
		__u32 reserved;
	};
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

#define IOTRACE_FILE_DELETED (1U << 0)

/* Names a file as a DISK record does a disk. The path is empty if it is not known. */
struct iotrace_rec_file {
	struct iotrace_rec rec;
	__u64 id;
	__u64 inode;
	__u32 dev;   /* of its file system */
	__u32 flags; /* IOTRACE_FILE_* */
	char path[]; /* from the file system's root, ending in NUL */
};

/*
 * A file or a folder got another name. Both are IDs of FILE records with its inode.
 * Two files that swap names give two records with one time.
 */
struct iotrace_rec_rename {
	struct iotrace_rec rec;
	__u64 from;
	__u64 to;
};

/*
 * At the end, with IOTRACE_F_DIRTY: owners that the filters keep have left this much unwritten.
 * With IOTRACE_F_ALL_OWNERS, only those that PID names count.
 */
struct iotrace_rec_dirty {
	struct iotrace_rec rec;
	__u64 file; /* the ID of a FILE record, or 0 */
	__u64 bytes;
};

/* The user state of the thread of the record just before, such as a SUBMIT. */
struct iotrace_rec_stack {
	struct iotrace_rec rec;
	__u64 ticket;
	__u32 pid;
	__u32 bytes;			/* of data */
	__u64 regs[IOTRACE_STACK_REGS]; /* by DWARF number, as far as they fit */
	__u8 data[];			/* from the stack pointer up */
};

/* Follows a STACK's data, at the next multiple of IOTRACE_REC_ALIGN, if the record is that large. */
struct iotrace_stack_tail {
	__u64 ip;	 /* x86-64 has it among the registers too, and arm64 has no room there */
	__u64 code_mask; /* the bits of a return address that are not its signature */
};

/*
 * More of the stack of the STACK that follows: what lies beyond a page that is not in memory, or
 * all of a stack that is too deep for one record. They come in order of address.
 */
struct iotrace_rec_stack_part {
	struct iotrace_rec rec;
	__u64 ticket;
	__u64 address;
	__u32 bytes; /* of data */
	__u32 pad;
	__u8 data[];
};

/*
 * A site was hit. There is a value for each fetch. Then, for each IOTRACE_FETCH_STRING or
 * _FILE whose bit is in neither unread nor unread_string, comes the string, ending in NUL.
 */
struct iotrace_rec_probe {
	struct iotrace_rec rec;
	__u64 cgroup;
	__u32 cookie;
	__u32 pid;
	__u32 tid;
	__u16 unread; /* a bit for each value that could not be read, and is 0 */
	__u16 unread_string;
	char comm[IOTRACE_COMM_SIZE];
	__u64 values[];
};

/*
 * The LUA just before it and the STACK just after, if there are such, are those of the hit that
 * follows with the same thread and time.
 *
 * Those around a DEFERRED are of a thread that dirties the page cache, or hands a request to a
 * worker of io_uring. Any number of later I/Os can name its ticket, and no record ends it.
 *
 * A BEGUN stands for a SUBMIT, for a reader that wants only the stacks around that.
 */
struct iotrace_rec_ticket {
	struct iotrace_rec rec;
	__u64 ticket;
	__u32 pid;
	__u32 tid;
};

/* A thread whose hits would be kept has left its program, by exit or exec. */
struct iotrace_rec_leave {
	struct iotrace_rec rec;
	__u32 pid;
	__u32 tid;
	__u32 is_exec;
	__u32 is_last; /* its process has no other thread. The main one need not be the last */
};

/* Hits of a thread were lost or filtered out. Comes between the thread's hits before and after. */
struct iotrace_rec_gap {
	struct iotrace_rec rec;
	__u32 pid;
	__u32 tid;
};

enum iotrace_change {
	IOTRACE_CHANGE_WRITTEN,	 /* its sites have been given up, and have no more hits */
	IOTRACE_CHANGE_UNLINKED, /* it has lost a name, and keeps its sites */
};

/* A file with sites has changed. */
struct iotrace_rec_changed {
	struct iotrace_rec rec;
	__u32 fd;     /* as the file's first PROBE gave it */
	__u32 change; /* enum iotrace_change */
};

#define IOTRACE_LUA_FRAMES    48
#define IOTRACE_LUA_VALUES    12
#define IOTRACE_LUA_TEXT_SIZE 256

#define IOTRACE_LUA_ITEM_CUT	     (1U << 0) /* the text is only the start, or a path's end */
#define IOTRACE_LUA_ITEM_SAME	     (1U << 1) /* the text is that of the item before */
#define IOTRACE_LUA_ITEM_APPROXIMATE (1U << 2)

/* As a LUA_LINE, it keeps the hits of all functions. */
#define IOTRACE_LUA_EVERY_LINE 0xfffffffeU

/* The items that may follow a record's frames and values, up to its end. */
enum iotrace_lua_extra {
	/* nginx's: the connection's number, "METHOD URI", and a count that differs between two. */
	IOTRACE_LUA_REQUEST = 1,
	IOTRACE_LUA_LINES,  /* its value has a bit for each LUA_LINE that is in the function */
	IOTRACE_LUA_CALLED, /* the name of what pcall() has called, or of what a tail call calls */
	IOTRACE_LUA_LOCAL,  /* a variable's name. A PART follows */
	IOTRACE_LUA_TABLE,  /* a value. Two PARTs follow for each of count entries: key and value */
	IOTRACE_LUA_PART,   /* a value */
	/* Its value says where the frame returns to: in a TAIL that is not FOLLOWED, and at that end. */
	IOTRACE_LUA_LINK,
};

/* A frame of a Lua function, or a value. The next item begins at a multiple of 8 bytes. */
struct iotrace_lua_item {
	union {
		__u64 value; /* as LuaJIT stores it */
		struct {
			__u32 line;
			__u32 first_line; /* of the function */
		};
	};
	union {
		__u32 other_line; /* in compiled code, the other end of the range of lines; or 0 */
		__u32 count;
	};
	union {
		__u16 trace; /* the compiled trace, or 0 */
		__u16 extra; /* enum iotrace_lua_extra */
	};
	__u8 flags; /* IOTRACE_LUA_ITEM_* */
	__u8 length;
	char text[]; /* a string; or a frame's chunk name, then any NUL and its function's name */
};

#define IOTRACE_LUA_CUT		(1U << 0) /* there are more frames, or values */
#define IOTRACE_LUA_JIT_ON	(1U << 1) /* in an event of a site: calls may be compiled, and unseen */
#define IOTRACE_LUA_MAIN	(1U << 2) /* the thread is its VM's main one, and no coroutine */
#define IOTRACE_LUA_MORE_LOCALS (1U << 3)
/* In a TAIL: the target is a Lua function, whose hits in this frame come whatever its lines. */
#define IOTRACE_LUA_FOLLOWED (1U << 4)

/*
 * With IOTRACE_LUA_NONE, the Lua stack of the record that follows. Else a hit of a site,
 * with the function's frame, at an entry also its caller's, and the arguments or results.
 */
struct iotrace_rec_lua {
	struct iotrace_rec rec;
	union {
		__u64 ticket;
		__u64 cgroup; /* in a hit */
	};
	__u64 thread;  /* the coroutine */
	__u64 resumer; /* the one that waits for it in coroutine.resume, or 0 */
	__u32 pid;
	__u32 tid;
	char comm[IOTRACE_COMM_SIZE];
	__u32 height; /* of the innermost frame, in bytes up the coroutine's stack */
	__u8 event;   /* enum iotrace_lua_event */
	__u8 flags;
	__u8 nr_frames; /* innermost first */
	__u8 nr_values;
	__u64 items[]; /* struct iotrace_lua_item: the frames, and then the values */
};

/* A thread that has a part in a sleep. All zero if there is none. */
struct iotrace_actor {
	__u64 cgroup;
	__u32 pid;
	__u32 tid;
	char process[IOTRACE_COMM_SIZE]; /* the name of its main thread */
};

/* The moment at which a thread or an interrupt set another thread going. */
struct iotrace_cue {
	__u64 time_ns;
	__u64 io_ns; /* the time of the IO record that it had last written, on this CPU; or 0 */
	__u32 cpu;
	__u32 tid; /* 0 in an interrupt */
};

#define IOTRACE_SLEEP_WATCHED	    (1U << 0) /* a program's thread, which the filters keep */
#define IOTRACE_SLEEP_KERNEL	    (1U << 1) /* a kernel thread, or a worker of io_uring */
#define IOTRACE_SLEEP_INTERRUPTIBLE (1U << 2)
#define IOTRACE_SLEEP_IOWAIT	    (1U << 3)
#define IOTRACE_SLEEP_OLDER	    (1U << 4) /* than the trace, whose start is its start_ns */
#define IOTRACE_SLEEP_KERNEL_WAKER  (1U << 5)
#define IOTRACE_SLEEP_EXITING_WAKER (1U << 6)
#define IOTRACE_SLEEP_OVER	    (1U << 7) /* in a list: it has ended since the trace stopped */

/* In place of the number of a system call. */
#define IOTRACE_SYSCALL_FAULT	(-1)
#define IOTRACE_SYSCALL_UNKNOWN (-2)

/* A thread has slept, and got a CPU again at rec.time_ns. It is not an event. */
struct iotrace_rec_sleep {
	struct iotrace_rec rec;
	__u64 start_ns;
	__u64 call_ns; /* the start of the first sleep of its system call or page fault */
	__u64 place;   /* its kernel stack, for IOTRACE_CMD_PLACE; or 0 */
	struct iotrace_actor sleeper;
	char comm[IOTRACE_COMM_SIZE];
	__u32 flags; /* IOTRACE_SLEEP_* */
	__s32 syscall;

	/* If the call has the descriptor of a file, a folder or a block device. */
	__u64 file;	/* the ID of a FILE record */
	__u32 dev;	/* of its file system, or the block device itself */
	__u32 fs_magic; /* as in statfs(2) */
	__u32 disk;	/* the whole disk of its file system, if that has just one; or 0 */

	__u32 lock; /* in a call on a futex or a semaphore, a digest of which one; else 0 */

	struct iotrace_cue woken; /* all zero if that came before it had left the CPU */
	struct iotrace_actor waker;
	struct iotrace_cue queued;   /* what first led to the waker's work item, if it runs one */
	struct iotrace_actor runner; /* had the CPU just before it, and is busy */
	__u64 runner_ns;	     /* for this long; 0 if that is not known */
};

/*
 * A watched thread goes to sleep, in a call that already has a SLEEP record. If the trace takes
 * stacks, a call's first sleep has this too, with a ticket as in SUBMIT.
 */
struct iotrace_rec_asleep {
	struct iotrace_rec rec;
	__u64 ticket;
	__u64 call_ns;
	__u32 pid;
	__u32 tid;
};

#define IOTRACE_FREEZE_DEVICE (1U << 0) /* device-mapper's suspension, and not a file system */
#define IOTRACE_FREEZE_ENDS   (1U << 1)

/* A thread begins to freeze something. That ends when it is thawed, or if the freeze fails. */
struct iotrace_rec_freeze {
	struct iotrace_rec rec;
	struct iotrace_actor actor;
	__u32 dev;
	__u32 flags; /* IOTRACE_FREEZE_* */
};

/* Names a file by a path that a program has given. Its ID serves wherever a FILE record's does. */
struct iotrace_rec_path {
	struct iotrace_rec rec;
	__u64 id;
	__u64 folder; /* of a relative path: the ID of a FILE record, or 0 if that is not known */
	char path[];  /* ends in NUL */
};

enum iotrace_file_op {
	IOTRACE_FILE_OPEN,
	IOTRACE_FILE_STAT, /* or a test of access */
	IOTRACE_FILE_READ,
	IOTRACE_FILE_WRITE,
	IOTRACE_FILE_SYNC,
	IOTRACE_FILE_TRUNCATE,
	IOTRACE_FILE_RENAME,
	IOTRACE_FILE_UNLINK, /* also of a folder */

	__IOTRACE_FILE_OP_COUNT
};

/* How a program has asked. With the last two, its thread goes on while the operation lasts. */
enum iotrace_file_way {
	IOTRACE_WAY_CALL,
	IOTRACE_WAY_SPLICE, /* one call that is a read of one file and, inside that, a write of another */
	IOTRACE_WAY_FAULT, /* one page, also inside a call */
	IOTRACE_WAY_AIO,
	IOTRACE_WAY_URING,

	__IOTRACE_WAY_COUNT
};

#define IOTRACE_FILE_OP_NO_OFFSET (1U << 0) /* it has none, or that is not known */
#define IOTRACE_FILE_OP_NO_CACHED (1U << 1) /* a read, of which that is not known */
#define IOTRACE_FILE_OP_DIRECT	  (1U << 2) /* a read or a write with O_DIRECT */
/* Its cached bytes include a page that had only some blocks, which may not have been enough. */
#define IOTRACE_FILE_OP_PARTLY (1U << 3)

/*
 * An operation on a file has ended, at rec.time_ns. Its FILE_BEGIN has no error, and may lack a
 * file or have it by another name. It has bytes only through AIO or io_uring: those asked for, if
 * that is known. An open that succeeds names the file that it found.
 */
struct iotrace_rec_file_op {
	struct iotrace_rec rec;
	__u64 start_ns;
	__u64 ticket; /* ties it to its FILE_BEGIN, and that to a LUA before it and a STACK after */
	__u64 file;   /* the ID of a FILE or PATH record, or 0 */
	union {
		__u64 offset; /* of a truncation: the new length */
		__u64 target; /* of a rename: the new name, as file is the old */
	};
	__u64 cgroup;
	__u32 pid;
	__u32 tid;
	char comm[IOTRACE_COMM_SIZE];
	__u32 bytes;   /* that it has read or written */
	__u32 cached;  /* of a read: how many of those were in the page cache when it began */
	__u16 error;   /* an errno, or 0 */
	__u16 flags;   /* IOTRACE_FILE_OP_* */
	__s16 syscall; /* its number, or IOTRACE_SYSCALL_* */
	__u8 op;       /* enum iotrace_file_op */
	__u8 way;      /* enum iotrace_file_way */
	char process[IOTRACE_COMM_SIZE]; /* the name of its main thread */
	/* Of a read or a write of a block device: where that begins, and on which disk. Else 0. */
	__u64 sector;
	__u32 dev;
	__u32 reserved;
};

/* Dirty pages were thrown away, as their file was deleted or truncated. It may come late. */
struct iotrace_rec_cancel {
	struct iotrace_rec rec;
	__u64 file; /* the ID of a FILE record, or 0 */
	__u64 bytes;
	struct iotrace_actor owner; /* who had dirtied them; all zero if that is forgotten */
	char comm[IOTRACE_COMM_SIZE];
};

struct iotrace_rec_note {
	struct iotrace_rec rec;
	__u32 tid;   /* the thread that it is about, or 0 */
	char text[]; /* ends in NUL */
};

#endif
