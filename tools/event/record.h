/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The records that the tool adds to the module's. Together they are the stream
 * that a live trace and a recording both yield; docs/reference/recording-format.md has it.
 */
#ifndef EVENT_RECORD_H
#define EVENT_RECORD_H

#include <linux/iotrace.h>
#include <linux/iotrace_record.h>
#include <string.h>

#include "base/base.h"

#define RECORD_SIZE_MAX (UINT16_MAX / IOTRACE_REC_ALIGN * IOTRACE_REC_ALIGN)

enum record_type {
	RECORD_FACT = IOTRACE_REC_USER,
	RECORD_BEGIN,
	RECORD_LOST,
	RECORD_END,
	RECORD_NAME,
	RECORD_DEVICE,
	RECORD_OLDER,
	RECORD_USDT, /* these three are struct record_hit */
	RECORD_ENTER,
	RECORD_CALL,
	RECORD_SINCE,
	RECORD_CONTAINER,
	RECORD_CLOCK,
	RECORD_STALL, /* these two are struct record_wait, of event/wait.h */
	RECORD_TRIGGER,
	RECORD_RESUME = IOTRACE_REC_USER + 33, /* of event/coroutine.h */
	RECORD_WAIT = IOTRACE_REC_USER | IOTRACE_REC_EVENT,
	RECORD_SPAN,	/* struct record_hit: what CALL is to a function, for two probes */
	RECORD_FILE_OP, /* struct record_file_op, of event/file_op.h */
};

enum fact_key {
	FACT_VERSION,
	FACT_KERNEL,
	FACT_HOST,
	FACT_ENGINE,
	FACT_HOOK,     /* one for each hook */
	FACT_ARGUMENT, /* one for each word of COMMAND */
	FACT_FILTER,   /* one for each filter, as it was typed */
	FACT_PROCESSOR,

	FACT_COUNT
};

#define FACT_TEXT_MAX 4095

/* Something about the whole trace. Facts, and the disks traced, come before BEGIN. */
struct record_fact {
	struct iotrace_rec rec;
	__u32 key;
	char text[]; /* ends in NUL */
};

#define BEGIN_HAS_FORKS (1U << 0) /* every process, present and future, has a FORK record */
/* What was asked for. */
#define BEGIN_NO_DISKS	    (1U << 1)
#define BEGIN_FILES	    (1U << 2)
#define BEGIN_STACKS	    (1U << 3)
#define BEGIN_LUA_STACKS    (1U << 4)
#define BEGIN_USDT	    (1U << 5)
#define BEGIN_CALLS	    (1U << 6)
#define BEGIN_REDACTED	    (1U << 7)
#define BEGIN_ORIGINS	    (1U << 8) /* each I/O has its origin and its file, asked for or not */
#define BEGIN_WAITS	    (1U << 9)
#define BEGIN_SPANS	    (1U << 10)
#define BEGIN_PAIRS	    (1U << 11) /* spans that were not, between the USDT probes that were */
#define BEGIN_FILE_OPS	    (1U << 12)
#define BEGIN_KEYED	    (1U << 13) /* spans that are matched by an argument */
#define BEGIN_KERNEL_STACKS (1U << 14) /* the stacks of I/Os and waits begin in the kernel */
#define BEGIN_PYTHON	    (1U << 20) /* its stacks, in the slot of Lua's */

#define BEGIN_ANY_STACKS (BEGIN_STACKS | BEGIN_LUA_STACKS | BEGIN_PYTHON)
#define BEGIN_PROBES	 (BEGIN_USDT | BEGIN_CALLS | BEGIN_SPANS)
/* It has calls, spans or file operations, and so the SUBMIT of each I/O. */
#define BEGIN_TIMED (BEGIN_CALLS | BEGIN_SPANS | BEGIN_PAIRS | BEGIN_FILE_OPS)

/* The trace began at rec.time_ns. */
struct record_begin {
	struct iotrace_rec rec;
	__u64 wall_ns;	  /* CLOCK_REALTIME at that moment */
	__s32 utc_offset; /* of the machine's time zone, in seconds */
	__u32 flags;
};

/* Causes of loss are enum iotrace_loss, and from here up the tool's own. */
enum record_loss {
	LOSS_UNREAD = 0x8000, /* the module delivered it, and the tool never got it */
	LOSS_DAMAGED,	      /* it was in a damaged part of the recording */
};

#define RECORD_NO_CPU UINT32_MAX

/* Events of rec.cpu were lost at some time before rec.time_ns. */
struct record_lost {
	struct iotrace_rec rec;
	__u64 count;
	__u32 cause;
	__u32 reserved;
};

/* The recording has nothing from before rec.time_ns. Comes before BEGIN. */
struct record_since {
	struct iotrace_rec rec;
	/* What --max-size pushed out. END still counts them. */
	__u64 events;
	__u64 lost;
};

/* Recordings hold these numbers. */
enum trigger_kind {
	TRIGGER_IO,
	TRIGGER_WAIT,
	TRIGGER_CALL, /* or a span, or a file operation */
	TRIGGER_ERROR,
	TRIGGER_PRESSURE,
	TRIGGER_SNAPSHOT,
	TRIGGER_KINDS
};

#define TRIGGER_STUCK	  (1U << 0) /* its event had not ended by rec.time_ns */
#define TRIGGER_HAS_CAUSE (1U << 1)
#define TRIGGER_ASKED	  (1U << 2) /* its incident has a snapshot */
#define TRIGGER_SEQUEL	  (1U << 3) /* the end of what an earlier incident has as stuck */

/*
 * What made --stop-on-slow end the trace, or the worst event of an incident. It lasted from start_ns
 * to rec.time_ns. An incident's comes before BEGIN, and only that has a verdict.
 */
struct record_trigger {
	struct iotrace_rec rec;
	__u64 start_ns;
	__u64 wall_ns; /* at start_ns, or 0 */
	__s32 utc_offset;
	__u32 count; /* of the incident's triggers */
	__u8 kind;
	__u8 flags;
	__u8 cause; /* enum cause: the main one of the waits at that time */
	__u8 reserved[5];
	char event[512];
	char culprit[128]; /* of that cause, with no PID, so that incidents can be compared */
	char verdict[512];
};

/* Recordings hold these numbers. */
enum end_reason {
	ENDED_UNKNOWN,
	ENDED_DURATION,
	ENDED_SIGNAL,
	ENDED_STOP,
	ENDED_COMMAND,
	ENDED_SLOW,
	ENDED_RANGE,
	ENDED_OUTPUT,
	ENDED_VIEW,
	ENDED_INCIDENT,
	ENDED_LIMIT,
};

/* The trace stopped at rec.time_ns. A stream without this was cut short. */
struct record_end {
	struct iotrace_rec rec;
	__u64 events; /* before this record */
	__u64 lost;   /* the sum of the LOST records */
	__u64 filtered;
	__u64 hidden;
	__u64 in_flight;
	__u64 context_lost;
	__u64 dirtiers_lost;
	__u64 files_changed; /* an END may stop before this or a later one, which then is 0 */
	__u64 sleeps_lost;
	__u64 file_ops_unseen; /* IOTRACE_UNSEEN_* */
	__u64 reason;	       /* enum end_reason */
};

/* In the stream a FILE record's path begins with the mount point, so it may be longer. */
#define FILE_PATH_MAX (2 * IOTRACE_FILE_PATH_SIZE - 1)
#define NAME_TEXT_MAX 16383

/* A function's name, say, or a stack, which has a line for each frame, innermost first. */
struct record_name {
	struct iotrace_rec rec;
	__u64 id;    /* a hash of the text, and never 0 */
	char text[]; /* ends in NUL */
};

#define DEVICE_STACKED	  (1U << 0) /* it is built on other devices */
#define DEVICE_ALIAS_SIZE 128
#define DEVICE_LOWER_MAX  256

struct lower_device {
	__u32 dev; /* of the whole disk; 0 if only its name is known */
	__u32 partition;
	char name[IOTRACE_DISK_NAME_SIZE];
};

/* What sysfs adds to a DISK record. */
struct record_device {
	struct iotrace_rec rec;
	__u32 dev;
	__u16 flags;
	__u16 nr_lower;
	char alias[DEVICE_ALIAS_SIZE];
	struct lower_device lower[]; /* all that are beneath it, however far, and were traced */
};

#define CONTAINER_ID_SIZE      72
#define CONTAINER_RUNTIME_SIZE 16
#define CONTAINER_NAME_SIZE    256

/* A cgroup is a container's, or lies inside one. Follows its CGROUP. What is not known is empty. */
struct record_container {
	struct iotrace_rec rec;
	__u64 cgroup;
	char id[CONTAINER_ID_SIZE];
	char runtime[CONTAINER_RUNTIME_SIZE];
	char name[CONTAINER_NAME_SIZE];
	char pod[CONTAINER_NAME_SIZE]; /* these two are Kubernetes' */
	char pod_namespace[CONTAINER_NAME_SIZE];
};

/* The wall clock or its zone was stepped. From rec.time_ns on, this stands in for BEGIN's. */
struct record_clock {
	struct iotrace_rec rec;
	__u64 wall_ns;
	__s32 utc_offset;
	__u32 reserved;
};

/* I/Os that were in flight when the trace began, and still are. */
struct record_older {
	struct iotrace_rec rec;
	__u32 dev;
	__u32 count;
};

enum call_end {
	CALL_RETURN,
	CALL_TAIL,    /* it jumped to another function, which returns in its place */
	CALL_UNWOUND, /* it was gone by rec.time_ns, without a return */
	CALL_OPEN,    /* the trace ended first */
	CALL_ENTRY,   /* only its entry is traced, so there is no ENTER and no duration */
};

#define HIT_NO_START (1U << 0) /* a CALL whose entry was not seen */
#define HIT_SPAN     (1U << 1) /* a SPAN, or its ENTER */
#define HIT_KEYED    (1U << 2) /* a SPAN that a value matched: it has no ENTER, and is in no call */
#define HIT_STACKS   (1U << 3) /* it is a struct record_stacked_hit */
#define HIT_WHOLE    (1U << 4) /* a CALL whose ENTER was left out while --where awaited its result */
#define HIT_FILE_OP  (1U << 5) /* a FILE_OP, or its ENTER */

#define HIT_NO_ENTER (HIT_KEYED | HIT_WHOLE)

/*
 * A USDT hit, a call's entry, or its end. A CALL repeats what its ENTER said. A span is a call
 * that two probes begin and end, so what is said of a CALL holds for a SPAN.
 */
struct record_hit {
	struct iotrace_rec rec;
	union {
		__u64 start_ns;
		__u64 address; /* in USDT: of the site, in the process */
	};
	__u64 name;  /* the ID of a NAME */
	__u64 scope; /* likewise: the probe's provider, or the function's file */
	__u64 cgroup;
	__u32 pid;
	__u32 tid;
	char comm[IOTRACE_COMM_SIZE];
	__u16 depth; /* how many traced calls it is inside */
	__u8 end;    /* in CALL: enum call_end */
	__u8 flags;
	__u8 args[]; /* see event/args.h */
};

/* The IDs of NAMEs, or 0. */
struct stack_ids {
	__u64 user, lua;
};

/* A hit with the stacks that its thread had at its start. Its values begin after those. */
struct record_stacked_hit {
	__u8 hit[sizeof(struct record_hit)];
	struct stack_ids stacks;
	__u8 args[];
};

static inline size_t hit_args_offset(const struct record_hit *hit)
{
	return hit->flags & HIT_STACKS ? offsetof(struct record_stacked_hit, args) :
					 offsetof(struct record_hit, args);
}

static inline struct stack_ids hit_stack_ids(const struct record_hit *hit)
{
	return hit->flags & HIT_STACKS ? ((const struct record_stacked_hit *)hit)->stacks :
					 (struct stack_ids){ 0 };
}

#define RECORD_HEADER(kind, variable, time)              \
	((struct iotrace_rec){ .type = (kind),           \
			       .size = sizeof(variable), \
			       .cpu = RECORD_NO_CPU,     \
			       .time_ns = (time) })

static inline bool record_size_is_valid(const struct iotrace_rec *rec)
{
	return rec->size >= sizeof(*rec) && !(rec->size % IOTRACE_REC_ALIGN);
}

/* Of an IO, SUBMIT or WAITING record. All zero if it has none. */
static inline const struct iotrace_detail *io_detail(const struct iotrace_rec_io *io)
{
	static const struct iotrace_detail none;

	return io->flags & IOTRACE_IO_DETAIL ? &((const struct iotrace_rec_io_detail *)io)->detail :
					       &none;
}

static inline bool io_times_are_valid(const struct iotrace_rec_io *io)
{
	if (io->flags & (IOTRACE_IO_NO_START | IOTRACE_IO_NO_ISSUE))
		return (io->flags & IOTRACE_IO_NO_START) || io->start_ns <= io->rec.time_ns;
	return io->start_ns <= io->issue_ns && io->issue_ns <= io->rec.time_ns;
}

/* Older recordings have none. A record that has it is valid only with all its shares. */
static inline bool io_has_origin(const struct iotrace_rec_io *io)
{
	const u16 both = IOTRACE_IO_DETAIL | IOTRACE_IO_ORIGIN;

	return (io->flags & both) == both && io->rec.size >= sizeof(struct iotrace_rec_io_origin);
}

/* All zero if it has none. */
static inline const struct iotrace_origin *io_origin(const struct iotrace_rec_io *io)
{
	static const struct iotrace_origin none;

	return io_has_origin(io) ? &((const struct iotrace_rec_io_origin *)io)->origin : &none;
}

/* Whether another task than its owner submitted it, so that the owner's thread did not wait there. */
static inline bool io_has_submitter(const struct iotrace_rec_io *io)
{
	return io_detail(io)->flags & (IOTRACE_DETAIL_WRITEBACK | IOTRACE_DETAIL_SUBMITTER);
}

/* An enum iotrace_via. */
static inline u8 io_via(const struct iotrace_rec_io *io)
{
	if (io_detail(io)->flags & IOTRACE_DETAIL_WRITEBACK)
		return IOTRACE_VIA_WRITEBACK;
	return io_origin(io)->via ?: io_has_submitter(io) ? IOTRACE_VIA_WORKER : IOTRACE_VIA_NONE;
}

/* Of a WAITING record: whether it is still held, and so has no start yet. */
static inline bool io_is_held(const struct iotrace_rec_io *io)
{
	return io->rec.type == IOTRACE_REC_WAITING && (io_detail(io)->flags & IOTRACE_DETAIL_HELD);
}

/* When it was submitted. With the time for which it was held, its whole time runs from here. */
static inline u64 io_submit_ns(const struct iotrace_rec_io *io)
{
	return io->start_ns - io_origin(io)->held_ns;
}

/* Whether it is a part of a traced I/O on another device. */
static inline bool io_is_beneath(const struct iotrace_rec_io *io)
{
	return io_origin(io)->above_devs[0];
}

/* At least 1: an I/O that is not shared is its own one share. */
static inline unsigned int io_nr_shares(const struct iotrace_rec_io *io)
{
	return io_origin(io)->nr_shares ?: 1;
}

static inline struct iotrace_share io_share(const struct iotrace_rec_io *io, unsigned int index)
{
	const struct iotrace_origin *origin = io_origin(io);
	const struct iotrace_detail *detail = io_detail(io);
	struct iotrace_share share;

	if (origin->nr_shares)
		return ((const struct iotrace_rec_io_origin *)io)->shares[index];
	share = (struct iotrace_share){
		.file = detail->file,
		.cgroup = io->cgroup,
		.bytes = io->bytes,
		.pid = io->pid,
		.tid = io->tid,
		.ns_pid = origin->ns_pid,
		.flags = io->flags & (IOTRACE_IO_KERNEL | IOTRACE_IO_NO_OWNER),
		.content = detail->content,
		.via = io_via(io),
		.unknown = origin->unknown,
	};
	memcpy(share.comm, io->comm, sizeof(share.comm));
	memcpy(share.process, origin->process, sizeof(share.process));
	return share;
}

static inline bool record_ends_call(const struct iotrace_rec *rec)
{
	return rec->type == RECORD_CALL || rec->type == RECORD_SPAN || rec->type == RECORD_FILE_OP;
}

/* The type of the record that ends the call of which @hit is a part. */
static inline u16 call_end_type(const struct record_hit *hit)
{
	return hit->flags & HIT_SPAN ? RECORD_SPAN : RECORD_CALL;
}

/* Whether the time from a CALL's start to its record is how long it took. */
static inline bool call_is_timed(const struct record_hit *call)
{
	return !(call->flags & HIT_NO_START) && call->end == CALL_RETURN;
}

/* Sets the size of a record whose last byte is before @end, and pads it. */
static inline void record_close(struct iotrace_rec *rec, void *end)
{
	size_t size = (char *)end - (char *)rec;

	for (; size % IOTRACE_REC_ALIGN; size++)
		((char *)rec)[size] = '\0';
	rec->size = size;
}

/* Whether the stacks of @io are those of @share. They are one thread's, and in writeback one file's. */
static inline bool share_has_stacks(const struct iotrace_rec_io *io,
				    const struct iotrace_share *share)
{
	return share->tid == io->tid &&
	       (share->via != IOTRACE_VIA_WRITEBACK || share->file == io_detail(io)->file);
}

/* Room for any record. */
union record_space {
	struct iotrace_rec rec;
	char bytes[RECORD_SIZE_MAX];
};

/*
 * Whether @rec, all rec->size bytes of which are there, can be used without more
 * checks: its fields are present, its strings end, and its times are in order.
 */
bool record_is_valid(const struct iotrace_rec *rec);

/* Any value gives a name. */
const char *op_name(unsigned int op);
const char *op_letters(unsigned int op);
const char *loss_name(u32 cause);
const char *via_name(unsigned int via);
const char *unknown_name(unsigned int unknown);
const char *engine_name(u32 engine);
const char *call_end_name(unsigned int end);
/* What to say of a CALL that did not simply return; else NULL. */
const char *call_remark(const struct record_hit *call);

#endif
