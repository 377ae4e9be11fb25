/* SPDX-License-Identifier: GPL-2.0 */
/* The layout of a recording's index. docs/reference/recording-format.md is its manual. */
#ifndef RECORDING_INDEX_FORMAT_H
#define RECORDING_INDEX_FORMAT_H

#include "analysis/heatmap.h"
#include "recording/format.h"

/* Only chunks that have CHUNK_INDEX hold one, so no stream gets it. */
#define RECORD_INDEX (RECORD_TRIGGER + 1)

enum index_part_id {
	PART_NAMES, /* copies of the records that give names, and now and then of all in use */
	PART_FORKS,
	PART_BOOKKEEPING, /* copies of the other records that a later one may need */
	PART_TABLE,	  /* where the pages of those three are, the segments, and the overview */
	PART_ROOT, /* a struct index_root; its chunk is not packed, and comes just before END's */
};

/* A part is a run of bytes, cut into pages of this size. Each page has a chunk to itself. */
#define INDEX_PAGE_SIZE 64000

struct record_index {
	struct iotrace_rec rec;
	u32 part;
	u32 size;
	char bytes[];
};

#define ROOT_COMPRESSED (1U << 0) /* a chunk of events is */

struct index_root {
	u64 offset;	  /* of its own chunk */
	u64 table_offset; /* of the first page; the others follow it */
	u64 sizes[PART_ROOT];
	u32 nr_segments;
	u32 flags;
};

/* What a segment holds: a bit for each enum timed, whether or not its time is known, and these. */
#define HOLDS_NOTE (1U << TIMED_COUNT)
#define HOLDS_LOST (2U << TIMED_COUNT)

#define SEGMENTS_MAX (1U << 16)

/* A run of chunks, up to the next segment. The first ends with BEGIN. */
struct segment {
	u64 offset;
	u32 sequence; /* of the chunk that is there */
	u32 holds;
	u64 first_ns, last_ns; /* of its momentary records and losses; UINT64_MAX and 0 for none */
	u64 earliest_ns;       /* at which one of its I/Os or waits began, or UINT64_MAX */
	u64 longest_ns[TIMED_COUNT];

	/* Of all the segments before it. */
	u64 events, lost;
	u64 names_from;	      /* from here on, PART_NAMES gives every name that is in use */
	u64 ends[PART_TABLE]; /* of their bytes in each part */
};

enum item_key {
	ITEM_TOTAL,	/* which, by its place in a list; its value */
	ITEM_EVENTS,	/* a type other than IO, or 0 for unknown ones; how many */
	ITEM_LOSS,	/* a cause; how many */
	ITEM_LATENCY,	/* a time; how many I/Os took about that long */
	ITEM_DIRTY,	/* 0; bytes; the path, or none */
	ITEM_HEAT,	/* (column * TIMED_COUNT + timed) * HEAT_ROWS + row; how many */
	ITEM_HEAT_LOST, /* a column; how many */
	ITEM_HEADLINE,
	ITEM_CAUSE, /* a cause; nanoseconds; the reason */
};

/* The overview is a list of these. The text that follows ends in NUL, and is padded to 8 bytes. */
struct index_item {
	u32 key;
	u32 text_size;
	u64 which, value;
};

#endif
