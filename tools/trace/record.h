/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The records that the tool adds to the module's. Together they are the stream
 * that a live trace and a recording both yield; docs/recording-format.md has it.
 */
#ifndef TRACE_RECORD_H
#define TRACE_RECORD_H

#include <linux/iotrace.h>
#include <linux/iotrace_record.h>

#include "util/base.h"

#define RECORD_SIZE_MAX (UINT16_MAX / IOTRACE_REC_ALIGN * IOTRACE_REC_ALIGN)

enum record_type {
	RECORD_FACT = IOTRACE_REC_USER,
	RECORD_BEGIN,
	RECORD_LOST,
	RECORD_END,
};

enum fact_key {
	FACT_VERSION,
	FACT_KERNEL,
	FACT_HOST,
	FACT_ENGINE,
	FACT_HOOK,     /* one for each hook */
	FACT_ARGUMENT, /* one for each word of COMMAND */
	FACT_FILTER,   /* one for each filter, as it was typed */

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

/* The trace stopped at rec.time_ns. A stream without this was cut short. */
struct record_end {
	struct iotrace_rec rec;
	__u64 events; /* before this record */
	__u64 lost;   /* the sum of the LOST records */
	__u64 filtered;
	__u64 hidden;
	__u64 in_flight;
	__u64 context_lost;
};

#define RECORD_HEADER(kind, variable, time)              \
	((struct iotrace_rec){ .type = (kind),           \
			       .size = sizeof(variable), \
			       .cpu = RECORD_NO_CPU,     \
			       .time_ns = (time) })

static inline bool record_size_is_valid(const struct iotrace_rec *rec)
{
	return rec->size >= sizeof(*rec) && !(rec->size % IOTRACE_REC_ALIGN);
}

/*
 * Whether @rec, all rec->size bytes of which are there, can be used without more
 * checks: its fields are present, its strings end, and its times are in order.
 */
bool record_is_valid(const struct iotrace_rec *rec);

/* Any value gives a name. */
const char *op_name(unsigned int op);
const char *op_letters(unsigned int op);
const char *loss_name(u32 cause);
const char *engine_name(u32 engine);

#endif
