/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The iotrace generic netlink family
 * ==================================
 *
 * Every command needs CAP_SYS_ADMIN in the initial user namespace. An attribute
 * that a command does not list is refused, and a refusal carries an extended
 * ack. A client skips reply attributes that it does not know. Attributes marked
 * (*) may be repeated. Times are nanoseconds of CLOCK_MONOTONIC, and device
 * numbers are made with IOTRACE_DEV().
 *
 * Numbers here never change meaning. What a later module adds, it announces
 * with a bit in IOTRACE_A_FEATURES. Looking the family up does not load the
 * module.
 *
 * A trace belongs to the socket that made it, and is deleted when that socket
 * is closed. Its life is NEW, any number of PROBE, START, any number of SYNC
 * and AUDIT, STOP, and DEL.
 *
 * The kernel stops every fork() while it waits to put a breakpoint in or take
 * one out, so the module does neither while a process would keep it waiting.
 * That process is the blocker. STOP, DEL and closing the socket wait two
 * seconds for it; then the trace stays listed, and sees nothing, until its
 * breakpoints can be removed.
 *
 * IOTRACE_CMD_INFO
 *	Reply: VERSION, FEATURES, MAX_TRACES, MAX_MEMORY, MEMORY, and OUTCOME_ID (*)
 *	for each trace that has an outcome, the one that was kept last at the end.
 *
 * IOTRACE_CMD_NEW
 *	Makes a trace and attaches its hooks. Forks are followed and recorded
 *	from here on, and I/O from START on. Reply: a description.
 *
 *	FLAGS		IOTRACE_F_*
 *	DISK (*)	a whole disk to trace
 *	PARTITION (*)	a partition to trace, made with IOTRACE_PARTITION(). One
 *			of these two is needed, or else IOTRACE_F_ALL_DISKS or
 *			IOTRACE_F_PROBES
 *	ENGINE		enum iotrace_engine
 *	BUFFER_SIZE	bytes for each CPU, rounded up to a multiple of 4 KiB
 *	TABLE_SIZE	requests that can be in flight, rounded up
 *	STACK_SIZE	the most of the submitter's stack to copy for each I/O; with
 *			IOTRACE_F_MIRROR only what has changed is written
 *	MIN_SLEEP	with IOTRACE_F_WAITS: a call's sleeps have no records until
 *			they add up to this
 *	TALLY_INTERVAL	with IOTRACE_F_TALLIES: no tally has I/Os of two such
 *			intervals. Without it, the whole trace is one
 *	LABEL, SOURCES	kept for descriptions, and not interpreted
 *
 *	The filters follow. An I/O must match one value of each kind given, and
 *	a probe's hit one of each of the first four. Those go by an I/O's owner,
 *	which without IOTRACE_F_FILES is its submitter. An I/O with shares is
 *	kept if any share is. With IOTRACE_F_WAITS those four drop no I/O, since
 *	anybody's can be in the way; they choose the threads that are watched.
 *
 *	PID (*)		a process, in the sender's PID namespace, with its
 *			threads and its present and future descendants
 *	TID (*)		a thread, in the sender's PID namespace
 *	COMM (*)	a glob, as lib/glob.c reads it, for the thread's name
 *	CGROUP (*)	the ID of a version 2 cgroup, with its descendants
 *	OPS		a bit for each enum iotrace_op to keep
 *	MIN_LATENCY	includes the time held. An I/O older than the trace counts
 *			from the trace's start
 *	MIN_BYTES
 *	LUA_LINE (*)	for Lua's sites: a line of a function, or IOTRACE_LUA_EVERY_LINE
 *
 * IOTRACE_CMD_PROBE (ID; owner only; needs IOTRACE_F_PROBES)
 *	Arms all of some sites in one file, or none. Hits count from START on.
 *	The module cannot tell where an instruction begins: the sender must.
 *	EBUSY means a blocker, whose PID is the u64 cookie of the extended ack.
 *	When the file is opened for writing or changes, its sites are removed
 *	and a CHANGED record is written; if that happens meanwhile, ESTALE.
 *
 *	FD		the file, open for reading and without O_DIRECT
 *	SITE (*)	COOKIE, OFFSET, and if need be SEMAPHORE, LOADED_ONLY,
 *			DISTANCE, LOADS, STACKS, and FETCHES, LUA or HOLD
 *
 *	A site with LOADED_ONLY and DISTANCE is placed only in a process whose
 *	first writable mapping of the semaphore is that far from the site. A hit
 *	of a site with LOADS has the file's other such sites placed anew, while
 *	its thread sleeps for up to 8 seconds. If that fails, or if its own
 *	SEMAPHORE, which it does not raise, is not at its DISTANCE, RELEASE's
 *	UNHELD counts it. Such a hit is an event only if the site has FETCHES.
 *
 * IOTRACE_CMD_DISMISS (ID, COOKIE; owner only)
 *	The sites that have COOKIE give no more events. Each process loses their
 *	breakpoints at its next hit, so this waits for nothing. They still count
 *	as SITES. ENOENT if there is none; EINVAL, and none is dismissed, if
 *	one has a SEMAPHORE.
 *
 * IOTRACE_CMD_RELEASE (ID; owner only; needs IOTRACE_F_PROBES)
 *	A hit of a site with HOLD is no event, and passes every filter but PID.
 *	It joins a queue, makes the buffers poll as readable, and its thread
 *	sleeps. The thread goes on by itself after 2 seconds, or after 10 if the
 *	owner is at work on the queue, and the hit then stays queued.
 *
 *	RELEASED	how many hits to have taken off the queue by now, of
 *			those that replies have told of
 *
 *	Reply: the TID of the oldest hit in the queue, if there is one; UNHELD.
 *
 * IOTRACE_CMD_START (ID; owner only)
 *	Reply: a description.
 *
 * IOTRACE_CMD_SYNC (ID; owner only)
 *	Reply: STATE, HORIZON, BUFFERS, LOSS (*). Every record with a time before
 *	HORIZON can now be read, so a reader that merges the buffers up to there
 *	has them in order. HORIZON may fall behind an earlier one, which then
 *	still holds. Once STATE is STOPPED, no more records come. BUFFERS grows
 *	when a CPU comes online for the first time. When memory is short, the
 *	reply has only as many LOSS as fit in a page.
 *
 * IOTRACE_CMD_TALLIES (ID; owner only; needs IOTRACE_F_TALLIES)
 *	Hands tallies over, and forgets them. Reply: RECORD (*), each a struct
 *	iotrace_tally, and CURSOR if there are more. Send that with the next
 *	request. A round that begins with no CURSOR, after a SYNC, gives every
 *	tally that has an I/O from before that HORIZON. It also works after STOP.
 *
 * IOTRACE_CMD_AUDIT (ID, DISK_STATS)
 *	Gives the module some disks' own counters, read after START. The first
 *	for a disk is its baseline. I/O that the disk has counted since, and no
 *	hook has seen, becomes IOTRACE_LOSS_UNSEEN. Disks that the trace leaves
 *	out are ignored, as is all after STOP. Reply: DISK (*) for each that has
 *	new loss, and UNCHECKED.
 *
 * IOTRACE_CMD_STOP (ID)
 *	Detaches the hooks, and leaves the buffers for the owner to drain. A
 *	signal ends only the wait, as does ETIMEDOUT, and it may be repeated.
 *	Reply: a description.
 *
 * IOTRACE_CMD_OUTCOME (ID, and from the owner RECORD)
 *	With RECORD, keeps those bytes without interpreting them. Without, replies
 *	with them. The last 16 are kept, also once their traces are deleted.
 *
 * IOTRACE_CMD_DEL (ID; owner only)
 *
 * IOTRACE_CMD_GET (ID, or a dump of every trace)
 *	Reply: a description, which is ID, STATE, FLAGS, OWNER, LABEL, SOURCES,
 *	ENGINE, HOOK (*), DISK (*), PARTITION (*), SITES, BUFFER_SIZE, TABLE_SIZE,
 *	MEMORY, START_TIME, STOP_TIME, DELIVERED, FILTERED, HIDDEN, IN_FLIGHT,
 *	CONTEXT_LOST, DIRTIERS_LOST, FILES_CHANGED, SLEEPS_LOST, a LOSS without a
 *	CPU for each cause, DOOMED, and BLOCKER if there is one. Once the trace
 *	has stopped,
 *
 *		events = DELIVERED + FILTERED + every LOSS + IN_FLIGHT
 *
 * IOTRACE_CMD_FLIGHT (a dump; ID, and MIN_LATENCY to leave out younger I/O)
 *	Replies: RECORD (*), each an IOTRACE_REC_WAITING. The list is read while
 *	it changes, so an I/O that is being issued just then may be left out.
 *	With IOTRACE_F_FILES it also has the I/O that is still being held.
 *
 * IOTRACE_CMD_SLEEPERS (a dump; ID, and MIN_LATENCY to leave out younger calls)
 *	Replies: RECORD (*), each an IOTRACE_REC_SLEEP that has not ended, and so
 *	has no place and no waker.
 *
 * IOTRACE_CMD_PLACE (ID, PLACE; owner only)
 *	Reply: TEXT, the names of the kernel functions of a sleep or an I/O,
 *	innermost first and each on a line. A last line "..." stands for more.
 *	ENOENT if the module has forgotten them.
 *
 * IOTRACE_CMD_MARK (TEXT)
 *	Writes a NOTE record into every running trace. Reply: MARKED.
 *
 * Sleeps
 * ======
 *
 * With IOTRACE_F_WAITS, a SLEEP record is written for each uninterruptible sleep
 * of any thread, other than a kernel thread's idling. A watched thread's
 * interruptible sleeps have one too, unless their call waits for a socket, a
 * pipe, a terminal, a signal, a child or the clock. One on a futex or a
 * semaphore has it only if its waker has had a SLEEP meanwhile.
 *
 * File operations
 * ===============
 *
 * With IOTRACE_F_FILE_OPS, each operation on a file has a FILE_BEGIN record and
 * then a FILE_OP or a DROP. PID, TID, COMM and CGROUP choose the threads, and the
 * operations of others, and of the owner, are no events. Nor is one that has not
 * ended when the trace stops. A description then has FILE_OPS_UNSEEN.
 *
 * Buffers
 * =======
 *
 * The records of <linux/iotrace_record.h> are read from iotrace/ID/cpuN in
 * debugfs, as a stream of bytes in time order. Only the process that sent NEW
 * can open these files. read() never blocks: an empty buffer gives EAGAIN, or
 * 0 once the trace has stopped. poll() gives POLLIN when a buffer is a quarter
 * full and POLLHUP once the trace has stopped, so a reader also needs a timer.
 */
#ifndef _UAPI_LINUX_IOTRACE_H
#define _UAPI_LINUX_IOTRACE_H

#include <linux/types.h>

#define IOTRACE_GENL_NAME    "iotrace"
#define IOTRACE_GENL_VERSION 1

#define IOTRACE_DEV(major, minor) ((major) << 20 | (minor))
#define IOTRACE_DEV_MAJOR(dev)	  ((dev) >> 20)
#define IOTRACE_DEV_MINOR(dev)	  ((dev)&0xfffff)

#define IOTRACE_PARTITION(dev, number) ((unsigned long long)(number) << 32 | (dev))

/* How often each attribute may be repeated in NEW. A partition counts as a disk. */
#define IOTRACE_MAX_DISKS   256
#define IOTRACE_MAX_PIDS    64
#define IOTRACE_MAX_TIDS    64
#define IOTRACE_MAX_COMMS   16
#define IOTRACE_MAX_CGROUPS 16
#define IOTRACE_MAX_LINES   64

/* Lengths of strings, with the NUL. */
#define IOTRACE_GLOB_SIZE  64
#define IOTRACE_LABEL_SIZE 4096
#define IOTRACE_NOTE_SIZE  1024

#define IOTRACE_MIN_BUFFER_SIZE (1U << 12)
#define IOTRACE_MAX_BUFFER_SIZE (1U << 30)
#define IOTRACE_MAX_TABLE_SIZE	(1U << 22)
#define IOTRACE_MAX_STACK_SIZE	(60U << 10) /* in one record */
#define IOTRACE_MAX_STACK_DEPTH (1U << 20)
#define IOTRACE_MAX_SITES	(1U << 17) /* of one trace */
#define IOTRACE_MAX_DISK_STATS	128	   /* in one AUDIT */
#define IOTRACE_MAX_OUTCOME	256	   /* bytes */

/* In place of a blocker's PID, when its memory has outlived its threads. */
#define IOTRACE_NO_PROCESS 0xffffffffU

/* A line of /proc/diskstats. Reads and writes are added up, and discards left out. */
struct iotrace_disk_stats {
	__u32 dev;
	__u32 in_flight;
	__u64 ios;
	__u64 sectors;
};

enum iotrace_cmd {
	IOTRACE_CMD_UNSPEC,
	IOTRACE_CMD_INFO,
	IOTRACE_CMD_NEW,
	IOTRACE_CMD_START,
	IOTRACE_CMD_SYNC,
	IOTRACE_CMD_STOP,
	IOTRACE_CMD_DEL,
	IOTRACE_CMD_GET,
	IOTRACE_CMD_PROBE,
	IOTRACE_CMD_FLIGHT,
	IOTRACE_CMD_MARK,
	IOTRACE_CMD_AUDIT,
	IOTRACE_CMD_OUTCOME,
	IOTRACE_CMD_SLEEPERS,
	IOTRACE_CMD_PLACE,
	IOTRACE_CMD_RELEASE,
	IOTRACE_CMD_DISMISS,
	IOTRACE_CMD_TALLIES,
};

enum iotrace_attr {
	IOTRACE_A_UNSPEC,
	IOTRACE_A_PAD,
	IOTRACE_A_VERSION,	 /* string: the module's release */
	IOTRACE_A_FEATURES,	 /* u64: IOTRACE_FEATURE_* */
	IOTRACE_A_MAX_TRACES,	 /* u32 */
	IOTRACE_A_MAX_MEMORY,	 /* u64: the ceiling for all traces, in bytes */
	IOTRACE_A_MEMORY,	 /* u64: bytes counted against the ceiling */
	IOTRACE_A_ID,		 /* u32: never 0 */
	IOTRACE_A_FLAGS,	 /* u32: IOTRACE_F_* */
	IOTRACE_A_DISK,		 /* u32 */
	IOTRACE_A_ENGINE,	 /* u32: enum iotrace_engine */
	IOTRACE_A_BUFFER_SIZE,	 /* u32 */
	IOTRACE_A_TABLE_SIZE,	 /* u32 */
	IOTRACE_A_LABEL,	 /* string */
	IOTRACE_A_PID,		 /* u32 */
	IOTRACE_A_TID,		 /* u32 */
	IOTRACE_A_COMM,		 /* string */
	IOTRACE_A_CGROUP,	 /* u64 */
	IOTRACE_A_OPS,		 /* u32 */
	IOTRACE_A_MIN_LATENCY,	 /* u64 */
	IOTRACE_A_MIN_BYTES,	 /* u64 */
	IOTRACE_A_STATE,	 /* u32: enum iotrace_state */
	IOTRACE_A_OWNER,	 /* u32: the process that sent NEW */
	IOTRACE_A_HOOK,		 /* nest: IOTRACE_HOOK_A_* */
	IOTRACE_A_START_TIME,	 /* u64: 0 before START */
	IOTRACE_A_STOP_TIME,	 /* u64: 0 before STOP */
	IOTRACE_A_HORIZON,	 /* u64 */
	IOTRACE_A_BUFFERS,	 /* u32: how many buffer files there are */
	IOTRACE_A_DELIVERED,	 /* u64: events written to a buffer, or to a tally */
	IOTRACE_A_FILTERED,	 /* u64: events that a filter dropped */
	IOTRACE_A_HIDDEN,	 /* u64: of FILTERED, those of other owners */
	IOTRACE_A_IN_FLIGHT,	 /* u64: an estimate while the trace runs */
	IOTRACE_A_LOSS,		 /* nest: IOTRACE_LOSS_A_* */
	IOTRACE_A_CONTEXT_LOST,	 /* u64: records other than events that found no room */
	IOTRACE_A_PARTITION,	 /* u64 */
	IOTRACE_A_STACK_SIZE,	 /* u32 */
	IOTRACE_A_DIRTIERS_LOST, /* u64: how often an owner was needed, and forgotten */
	IOTRACE_A_FD,		 /* u32 */
	IOTRACE_A_SITE,		 /* nest: IOTRACE_SITE_A_* */
	IOTRACE_A_SITES,	 /* u32: how many are armed */
	IOTRACE_A_RECORD,	 /* binary */
	IOTRACE_A_TEXT,		 /* string */
	IOTRACE_A_MARKED,	 /* u32: how many traces got the note */
	IOTRACE_A_SOURCES,	 /* string, as long as a label */
	IOTRACE_A_LUA_LINE,	 /* u32 */
	IOTRACE_A_BLOCKER,	 /* u32: the process that keeps breakpoints from being removed */
	IOTRACE_A_FILES_CHANGED, /* u64: files that were written, and so lost their sites */
	IOTRACE_A_DISK_STATS,	 /* binary: an array of struct iotrace_disk_stats */
	IOTRACE_A_UNCHECKED,	 /* u32: disks that could not be compared */
	IOTRACE_A_DOOMED,	 /* u32: 1 once its owner has sent DEL or closed the socket */
	IOTRACE_A_MIN_SLEEP,	 /* u64 */
	IOTRACE_A_SLEEPS_LOST,	 /* u64: sleeps that found no room, in a table or a buffer */
	IOTRACE_A_PLACE,	 /* u64 */

	IOTRACE_A_FILE_OPS_UNSEEN, /* u32: IOTRACE_UNSEEN_* */
	IOTRACE_A_OUTCOME_ID,	   /* u32 */
	IOTRACE_A_RELEASED,	   /* u64 */
	IOTRACE_A_UNHELD,	   /* u64: hits of a HOLD whose thread went on unreleased */
	IOTRACE_A_COOKIE,	   /* u32: of a site */
	IOTRACE_A_TALLY_INTERVAL,  /* u64: below 2^62 */
	IOTRACE_A_CURSOR,	   /* u32 */

	__IOTRACE_A_COUNT,
	IOTRACE_A_MAX = __IOTRACE_A_COUNT - 1
};

enum iotrace_hook_attr {
	IOTRACE_HOOK_A_UNSPEC,
	IOTRACE_HOOK_A_PAD,
	IOTRACE_HOOK_A_NAME,	/* string */
	IOTRACE_HOOK_A_KIND,	/* u32: IOTRACE_ENGINE_TRACEPOINT or _KPROBE */
	IOTRACE_HOOK_A_SKIPPED, /* u64: hits of a kprobe that the kernel skipped */

	__IOTRACE_HOOK_A_COUNT,
	IOTRACE_HOOK_A_MAX = __IOTRACE_HOOK_A_COUNT - 1
};

enum iotrace_site_attr {
	IOTRACE_SITE_A_UNSPEC,
	IOTRACE_SITE_A_PAD,
	IOTRACE_SITE_A_COOKIE,	    /* u32: any number, which its records carry */
	IOTRACE_SITE_A_OFFSET,	    /* u64: of the instruction, in the file */
	IOTRACE_SITE_A_SEMAPHORE,   /* u64: of a 16-bit counter to raise, in the file */
	IOTRACE_SITE_A_FETCHES,	    /* binary: struct iotrace_fetch, of <linux/iotrace_probe.h> */
	IOTRACE_SITE_A_LUA,	    /* u32: enum iotrace_lua_event */
	IOTRACE_SITE_A_LOADED_ONLY, /* flag: not in a process that maps the file later */
	IOTRACE_SITE_A_STACKS, /* flag: write a TICKET and the trace's stacks before each hit */
	IOTRACE_SITE_A_HOLD,   /* flag: see IOTRACE_CMD_RELEASE */

	IOTRACE_SITE_A_DISTANCE, /* u64: the semaphore's address less the site's, modulo 2^64 */
	IOTRACE_SITE_A_LOADS,	 /* flag: it is hit once a process has loaded the file */

	__IOTRACE_SITE_A_COUNT,
	IOTRACE_SITE_A_MAX = __IOTRACE_SITE_A_COUNT - 1
};

enum iotrace_loss_attr {
	IOTRACE_LOSS_A_UNSPEC,
	IOTRACE_LOSS_A_PAD,
	IOTRACE_LOSS_A_CPU,   /* u32: left out if the loss is no one CPU's */
	IOTRACE_LOSS_A_CAUSE, /* u32: enum iotrace_loss */
	IOTRACE_LOSS_A_COUNT, /* u64: since START */

	__IOTRACE_LOSS_A_COUNT,
	IOTRACE_LOSS_A_MAX = __IOTRACE_LOSS_A_COUNT - 1
};

/* TRACEPOINT, KPROBE, STACKED, FILES, STACKS, PROBES, LUA and WAITS also depend on the kernel. */
#define IOTRACE_FEATURE_BLOCK	     (1ULL << 0) /* disks, and all filters but CGROUP */
#define IOTRACE_FEATURE_TRACEPOINT   (1ULL << 1) /* the kernel has tracepoints */
#define IOTRACE_FEATURE_KPROBE	     (1ULL << 2) /* the kernel has kprobes */
#define IOTRACE_FEATURE_CGROUP	     (1ULL << 3) /* CGROUP */
#define IOTRACE_FEATURE_STACKED	     (1ULL << 4) /* PARTITION, FLIGHT and IOTRACE_F_STACKED */
#define IOTRACE_FEATURE_FILES	     (1ULL << 5)
#define IOTRACE_FEATURE_STACKS	     (1ULL << 6) /* STACK_SIZE */
#define IOTRACE_FEATURE_PROBES	     (1ULL << 7)
#define IOTRACE_FEATURE_MARK	     (1ULL << 8)
#define IOTRACE_FEATURE_LUA	     (1ULL << 9) /* IOTRACE_F_LUA_STACKS, LUA_LINE, a site's LUA */
#define IOTRACE_FEATURE_AUDIT	     (1ULL << 10) /* AUDIT, OUTCOME, blockers, CHANGED, LOADED_ONLY */
#define IOTRACE_FEATURE_ORIGINS	     (1ULL << 11) /* struct iotrace_origin, RENAME and IOTRACE_F_DIRTY */
#define IOTRACE_FEATURE_WAITS	     (1ULL << 12) /* IOTRACE_F_WAITS, SLEEPERS and PLACE */
#define IOTRACE_FEATURE_SPANS	     (1ULL << 13) /* IOTRACE_REG_MISSED and _FETCH_FILE; a site's STACKS */
#define IOTRACE_FEATURE_FILE_OPS     (1ULL << 14) /* IOTRACE_F_FILE_OPS; depends on the kernel */
#define IOTRACE_FEATURE_STACK_TAIL   (1ULL << 15) /* and IOTRACE_REG_RANDOM and _FETCH_INDEX_* */
#define IOTRACE_FEATURE_OUTCOMES     (1ULL << 16) /* OUTCOME_ID */
#define IOTRACE_FEATURE_VALUES	     (1ULL << 17) /* IOTRACE_REG_VECTOR and IOTRACE_FETCH_COUNTED */
#define IOTRACE_FEATURE_HOLD	     (1ULL << 18) /* a site's HOLD, and RELEASE */
#define IOTRACE_FEATURE_LOADS	     (1ULL << 19) /* a site's DISTANCE and LOADS */
#define IOTRACE_FEATURE_PYTHON	     (1ULL << 22) /* IOTRACE_F_PYTHON */
#define IOTRACE_FEATURE_PLACES	     (1ULL << 23) /* IOTRACE_F_PLACES */
#define IOTRACE_FEATURE_DEFERRED     (1ULL << 24) /* IOTRACE_F_DEFERRED */
#define IOTRACE_FEATURE_DELTAS	     (1ULL << 25) /* IOTRACE_F_DELTAS */
#define IOTRACE_FEATURE_MIRROR	     (1ULL << 26) /* IOTRACE_F_MIRROR */
#define IOTRACE_FEATURE_TALLIES	     (1ULL << 27) /* IOTRACE_F_TALLIES, and the three flags after it */
#define IOTRACE_FEATURE_DISMISS	     (1ULL << 32) /* DISMISS */
#define IOTRACE_FEATURE_HIGH_VECTORS (1ULL << 33) /* IOTRACE_REG_HIGH_VECTOR */
#define IOTRACE_FEATURE_LUA_ENDS     (1ULL << 34) /* IOTRACE_LUA_C_RETURN and the two after it */

/* STACK_PART, and a STACK_SIZE up to IOTRACE_MAX_STACK_DEPTH. A copy ends where its stack does. */
#define IOTRACE_FEATURE_DEEP_STACKS (1ULL << 20)
/* enum iotrace_lua_extra, and lines inside functions. */
#define IOTRACE_FEATURE_LUA_EXTRAS (1ULL << 21)

/* File operations that may have happened, and that could not even be counted. */
#define IOTRACE_UNSEEN_COMPAT (1U << 0) /* the system calls of a 32-bit program */
#define IOTRACE_UNSEEN_URING  (1U << 1)
#define IOTRACE_UNSEEN_AIO    (1U << 2)
#define IOTRACE_UNSEEN_FAULTS (1U << 3)

#define IOTRACE_F_ALL_DISKS   (1U << 0)	 /* also those added later */
#define IOTRACE_F_NO_CHILDREN (1U << 1)	 /* PID leaves out descendants */
#define IOTRACE_F_ERRORS      (1U << 2)	 /* keep only I/O that failed */
#define IOTRACE_F_FORKS	      (1U << 3)	 /* write a FORK record for every new process */
#define IOTRACE_F_NOT_OWNER   (1U << 4)	 /* filter out the owner's own I/O */
#define IOTRACE_F_DETACHED    (1U << 5)	 /* for descriptions: the owner has no terminal */
#define IOTRACE_F_STRICT      (1U << 6)	 /* for descriptions: a loss is a failure */
#define IOTRACE_F_STACKED     (1U << 7)	 /* also devices that have no requests */
#define IOTRACE_F_FILES	      (1U << 8)	 /* find each I/O's file and true owner */
#define IOTRACE_F_SUBMITS     (1U << 9)	 /* write SUBMIT and DROP; STACK_SIZE implies it */
#define IOTRACE_F_PROBES      (1U << 10) /* allow PROBE, and write LEAVE */
#define IOTRACE_F_ALL_OWNERS  (1U << 11) /* PID narrows only the probes */
#define IOTRACE_F_LUA_STACKS  (1U << 12) /* write LUA before a SUBMIT, which it implies */
#define IOTRACE_F_DIRTY	      (1U << 13) /* write DIRTY at the end; needs IOTRACE_F_FILES */
#define IOTRACE_F_WAITS	      (1U << 14) /* write SLEEP, ASLEEP and FREEZE; likewise */
#define IOTRACE_F_FILE_OPS    (1U << 15) /* write FILE_BEGIN, FILE_OP, PATH and CANCEL; likewise */
#define IOTRACE_F_LUA_LOCALS  (1U << 19) /* a hit of a Lua site has locals, and what tables hold */
#define IOTRACE_F_PYTHON      (1U << 20) /* as LUA_STACKS, for CPython; see iotrace_python.h */
#define IOTRACE_F_PLACES      (1U << 21) /* give each I/O a place; likewise, and needs stacks */
#define IOTRACE_F_DEFERRED    (1U << 22) /* write DEFERRED; likewise */
#define IOTRACE_F_DELTAS      (1U << 23) /* write IO_DELTA for most I/O; needs IOTRACE_F_FILES */
#define IOTRACE_F_MIRROR      (1U << 24) /* with STACK_SIZE: see iotrace_mirror.h */

/* See iotrace_tally.h. They need IOTRACE_F_FILES, and no flag or stack that ties a record to an I/O. */
#define IOTRACE_F_TALLIES      (1U << 25)
#define IOTRACE_F_TALLY_OWNERS (1U << 26)
#define IOTRACE_F_TALLY_FILES  (1U << 27)

#define IOTRACE_F_BEGUN (1U << 28) /* write BEGUN in place of SUBMIT */

enum iotrace_engine {
	IOTRACE_ENGINE_AUTO,
	IOTRACE_ENGINE_TRACEPOINT,
	IOTRACE_ENGINE_KPROBE,
};

enum iotrace_state {
	IOTRACE_STATE_NEW,
	IOTRACE_STATE_RUNNING,
	IOTRACE_STATE_STOPPED,
};

enum iotrace_loss {
	IOTRACE_LOSS_BUFFER_FULL, /* the reader fell behind */
	IOTRACE_LOSS_TABLE_FULL,  /* too many requests were in flight */
	IOTRACE_LOSS_HOOK_MISSED, /* no hook saw the request's start, or its end */
	IOTRACE_LOSS_PAGED_OUT,	  /* a Lua call's frame was not in memory */
	IOTRACE_LOSS_UNSEEN,	  /* the disk counted it, and no hook saw it at all */

	__IOTRACE_LOSS_COUNT
};

#endif
