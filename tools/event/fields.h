/* SPDX-License-Identifier: GPL-2.0 */
/* The columns of a row: what each is called, and its value, for every format. */
#ifndef EVENT_FIELDS_H
#define EVENT_FIELDS_H

#include <string.h>

#include "base/units.h"
#include "event/context.h"

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_CSV,
};

enum field_id {
	FIELD_TIME,
	FIELD_START,
	FIELD_WALL,
	FIELD_DISK,
	FIELD_ID,
	FIELD_MAJOR,
	FIELD_MINOR,
	FIELD_COMM,
	FIELD_PID,
	FIELD_TID,
	FIELD_OP,
	FIELD_FLAGS,
	FIELD_SECTOR,
	FIELD_BYTES,
	FIELD_QUE,
	FIELD_DEV,
	FIELD_LAT,
	FIELD_REQUEUES,
	FIELD_ERROR,
	FIELD_CGROUP,
	FIELD_CPU,
	FIELD_PARTITION,
	FIELD_ALIAS,
	FIELD_STACKED,
	FIELD_KERNEL,
	FIELD_FILE,
	FIELD_OFFSET,
	FIELD_DELETED,
	FIELD_SPANS,
	FIELD_VIA,
	FIELD_SUBMITTER,
	FIELD_FUNCTION,
	FIELD_STACK,
	FIELD_LUA_STACK,
	FIELD_PYTHON_STACK,
	/* These are from an I/O's origin. */
	FIELD_PROCESS,
	FIELD_HELD,
	FIELD_OWNER_UNKNOWN,
	FIELD_SHARES,
	FIELD_IO_ID,
	FIELD_ABOVE_ID,
	FIELD_ABOVE_DISK,
	FIELD_COROUTINE,
	FIELD_REQUEST,
	FIELD_CONTAINER_PID,
	FIELD_CONTAINER_FILE,
	/* The rest are for events other than I/O, or for all. */
	FIELD_CONTAINER,
	FIELD_CONTAINER_ID,
	FIELD_POD,
	FIELD_POD_NAMESPACE,
	FIELD_TYPE,
	FIELD_TEXT,
	FIELD_DURATION,
	FIELD_DEPTH,
	FIELD_END,
	FIELD_MODULE,
	FIELD_ELAPSED,
	FIELD_DELTA, /* only in the flow */
	FIELD_TASK,
	/* These are of a wait, and the last two of its largest part. */
	FIELD_SYSCALL,
	FIELD_CAUSE,
	FIELD_CULPRIT,
	/* The ID of a file operation, or of the one that an I/O or a wait is in; then the rest of it. */
	FIELD_FILE_OP,
	FIELD_WAY,
	FIELD_CACHED,
	FIELD_DIRECT,
	FIELD_TARGET,
	FIELD_IOS,
	FIELD_IO_BYTES,
	FIELD_WAIT,

	FIELD_COUNT
};

struct field {
	const char *name;  /* for --fields, which also takes the key */
	const char *key;   /* in JSON and CSV */
	const char *title; /* in text */
	u8 width;
	bool right;
};

extern const struct field fields[FIELD_COUNT];

#define IO_COLUMNS                                                                             \
	"start,time,disk,major,minor,pid,tid,comm,op,flags,sector,bytes,que,dev,lat,requeues," \
	"error,cgroup,partition,alias,stacked"
#define FILE_COLUMNS "file,offset,deleted,spans,via,submitter"
#define ORIGIN_COLUMNS                                                                        \
	"held,process,owner_unknown,shares,io_id,above_id,above_disk,container,container_id," \
	"container_pid,container_file,pod,pod_namespace"
#define CALL_COLUMNS	"function,duration,depth,end"
#define WAIT_COLUMNS	"file,duration,end,syscall,cause,culprit"
#define FILE_OP_COLUMNS "file_op,way,syscall,cached,direct,target,ios,io_bytes,wait"
#define JSON_COLUMNS                                                                   \
	IO_COLUMNS ",kernel," FILE_COLUMNS ",function,stack,lua_stack," ORIGIN_COLUMNS \
		   ",file_op,coroutine,request,python_stack"

struct columns {
	u8 ids[FIELD_COUNT];
	size_t count;
	bool exact; /* the user's list took the place of the usual one */
};

/* Applies the lists of --fields, in order, to the @usual list. */
int columns_init(struct columns *columns, const char *usual, const struct strings *lists);

static inline bool columns_have(const struct columns *columns, enum field_id id)
{
	return memchr(columns->ids, id, columns->count);
}

enum value_kind {
	VALUE_ABSENT,  /* it does not apply */
	VALUE_UNKNOWN, /* it applies, and was not seen */
	VALUE_NUMBER,
	VALUE_SPAN,   /* nanoseconds */
	VALUE_MOMENT, /* nanoseconds of CLOCK_MONOTONIC */
	VALUE_TEXT,
	VALUE_OP,    /* enum iotrace_op */
	VALUE_FLAGS, /* IOTRACE_IO_* */
	VALUE_TRUE,
	VALUE_LINES,	 /* text with a line for each frame */
	VALUE_SUBMITTER, /* the record's */
	VALUE_SHARES,	 /* the record's */
	VALUE_HIT,	 /* the record's name and values */
	VALUE_WAIT,	 /* the record's call and its causes */
};

struct value {
	enum value_kind kind;
	union {
		u64 number;
		const char *text;
	};
};

static inline struct value number_value(enum value_kind kind, u64 number, bool unknown)
{
	return (struct value){ .kind = unknown ? VALUE_UNKNOWN : kind, .number = number };
}

/* NULL is unknown. */
static inline struct value text_value(const char *text)
{
	return (struct value){ .kind = text ? VALUE_TEXT : VALUE_UNKNOWN, .text = text };
}

static inline struct value absent_value(void)
{
	return (struct value){ .kind = VALUE_ABSENT };
}

static inline struct value optional_value(enum value_kind kind, const char *text)
{
	return text && *text ? (struct value){ .kind = kind, .text = text } : absent_value();
}

static inline struct value flag_value(bool set)
{
	return set ? (struct value){ .kind = VALUE_TRUE } : absent_value();
}

static inline struct value scratch_value(struct short_text *scratch, char *end)
{
	*end = '\0';
	return text_value(scratch->text);
}

/* The name of an errno, which may be put in @scratch. Absent for 0. */
struct value error_value(int error, struct short_text *scratch);

/* Of any momentary record. Text may be put in @scratch. */
struct value field_value(enum field_id id, struct context *context, const struct iotrace_rec *rec,
			 struct short_text *scratch);

/* For the table of kinds. Each ends in common_field(). */
kind_field_fn common_field, io_field, hit_field, wait_field, file_op_field, older_field, note_field;

/* What people call a cgroup's container: its name, or else the start of its ID. Or NULL. */
const char *container_label(struct context *context, u64 cgroup, struct short_text *scratch);

/* What people call an I/O's device: its partition, or else its alias, or else its disk. */
const char *device_label(struct context *context, u32 dev, u8 partition,
			 struct short_text *scratch);

/* Returns the name of the lowest flag in *@flags and clears it; NULL once none is left. */
const char *flags_next(u64 *flags);

#endif
