/* SPDX-License-Identifier: GPL-2.0 */
/* What the two ends of delta.h agree on. */
#ifndef RECORDING_DELTA_FORMAT_H
#define RECORDING_DELTA_FORMAT_H

#include "event/wait.h"
#include "recording/delta.h"

/* A record begins with a number: one of these, or a distance back, shifted past LEAD_PATCHED. */
#define LEAD_PLAIN   1	       /* the record follows as it is */
#define LEAD_FRESH   2	       /* its type and size follow, and it is like one that is all zero */
#define LEAD_PATCHED (1U << 0) /* on LEAD_FRESH or a distance */

/* A patch has 16 bits. Its code is the place of a value, or else says which bytes follow. */
#define PATCH_LAST	 (1U << 0)
#define PATCH_WORD_SHIFT 1
#define PATCH_CODE_SHIFT 6
#define PATCH_VALUES	 64 /* the code of the first place */

/* After its front, a record comes in pieces as large as a share or a part, each like the last. */
#define PIECE_WORDS 9

#define SECTOR_BITS 9

#define WORD_OF(type, member) (offsetof(type, member) / sizeof(u64))
#define WORD_TIME	      WORD_OF(struct iotrace_rec, time_ns)
#define WORD_START	      WORD_OF(struct iotrace_rec_io, start_ns) /* also a call's and a wait's */
#define WORD_ISSUE	      WORD_OF(struct iotrace_rec_io, issue_ns)
#define WORD_SECTOR	      WORD_OF(struct iotrace_rec_io, sector)
#define WORD_OFFSET	      WORD_OF(struct iotrace_rec_io_detail, detail.offset)
#define WORD_DURATION	      WORD_OF(struct record_wait, duration_ns)
#define WORD_FIRST_PART	      WORD_OF(struct record_wait, parts)

/* Which numbers follow a record's time. Recordings rely on it, so no type may be added. */
enum numbers {
	NUMBERS_NONE,
	NUMBERS_IO,
	NUMBERS_CALL,
	NUMBERS_WAIT,
};

static inline enum numbers numbers_of(u16 type, size_t words)
{
	if (type == IOTRACE_REC_IO || type == IOTRACE_REC_SUBMIT || type == IOTRACE_REC_WAITING)
		return words > WORD_SECTOR ? NUMBERS_IO : NUMBERS_NONE;
	if (type == RECORD_ENTER || type == RECORD_CALL || type == RECORD_SPAN ||
	    type == RECORD_FILE_OP)
		return words > WORD_START ? NUMBERS_CALL : NUMBERS_NONE;
	if (type == RECORD_WAIT || type == RECORD_STALL)
		return words > WORD_FIRST_PART ? NUMBERS_WAIT : NUMBERS_NONE;
	return NUMBERS_NONE;
}

/* Returns its place. */
static inline unsigned int values_add(struct delta_values *values, u64 word)
{
	unsigned int place = values->count++ % DELTA_VALUES;

	values->words[place] = word;
	return place;
}

#endif
