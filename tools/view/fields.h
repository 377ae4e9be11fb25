/* SPDX-License-Identifier: GPL-2.0 */
/* The columns of an I/O's row: what each is called, and its value, for every format. */
#ifndef VIEW_FIELDS_H
#define VIEW_FIELDS_H

#include "trace/context.h"
#include "util/units.h"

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

struct columns {
	u8 ids[FIELD_COUNT];
	size_t count;
};

/* Applies the lists of --fields, in order, to the format's usual columns. */
int columns_init(struct columns *columns, enum format format, const struct strings *lists);

enum value_kind {
	VALUE_ABSENT,  /* it does not apply */
	VALUE_UNKNOWN, /* it applies, and was not seen */
	VALUE_NUMBER,
	VALUE_SPAN,   /* nanoseconds */
	VALUE_MOMENT, /* nanoseconds of CLOCK_MONOTONIC */
	VALUE_TEXT,
	VALUE_OP,    /* enum iotrace_op */
	VALUE_FLAGS, /* IOTRACE_IO_* */
};

struct value {
	enum value_kind kind;
	union {
		u64 number;
		const char *text;
	};
};

/* Text may be put in @scratch. */
struct value field_value(enum field_id id, struct context *context, const struct iotrace_rec_io *io,
			 struct short_text *scratch);

/* Returns the name of the lowest flag in *@flags and clears it; NULL once none is left. */
const char *flags_next(u64 *flags);

#endif
