/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Codes the records of a chunk by what changed. A record names an earlier one of its type and size,
 * gives its times and its place on the disk as small numbers, and patches any other word that
 * differs. docs/reference/recording-format.md has the bytes, and delta_format.h their names.
 */
#ifndef RECORDING_DELTA_H
#define RECORDING_DELTA_H

#include "recording/format.h"

#define DELTA_FRONT_WORDS 32 /* of a record: those that can be like an earlier record's */
#define DELTA_VALUES	  960
#define DELTA_SLOT_BITS	  9
#define DELTA_SHAPE_BITS  6
#define DELTA_PLACE_BITS  12

/* Both ends work a word at a time, and may touch so many bytes after their input or output. */
#define DELTA_SLACK 64

/* The most that records of @size bytes in all come to. */
#define DELTA_BOUND(size) (2 * (size_t)(size))

/* The words that a chunk's latest patches made. Later ones name them by their place. */
struct delta_values {
	u32 count; /* ever added */
	u64 words[DELTA_VALUES];
};

/* It is large. Zeroed, it is at the start of a chunk. */
struct delta_encoder {
	u64 count,
		count_before; /* of the records that have had a slot: in all, and by this chunk */
	u64 time_ns;
	struct delta_values values;
	/* The rest only guesses what is alike, so it is never cleared. */
	u16 places[1 << DELTA_PLACE_BITS]; /* among the values, by a hash of the word */
	u16 shapes[1 << DELTA_SHAPE_BITS]; /* a slot, by a hash of the type and size */
	u64 counts[1 << DELTA_SLOT_BITS];  /* what count was after each slot's record */
	u64 slots[1 << DELTA_SLOT_BITS][DELTA_FRONT_WORDS] __attribute__((aligned(16)));
};

void delta_begin_chunk(struct delta_encoder *encoder);
/* Writes any record whose size is valid at @to, and returns the end. */
char *delta_encode(struct delta_encoder *encoder, const struct iotrace_rec *rec, char *to);

struct delta_decoder {
	struct delta_values values;
	const char *bases[CHUNK_SIZE_MAX / sizeof(struct iotrace_rec)];
	char records[CHUNK_SIZE_MAX + DELTA_SLACK];
};

enum delta_end {
	DELTA_WHOLE,
	DELTA_CUT, /* the data ends inside a record */
	DELTA_BAD,
};

/*
 * Fills decoder->records from @size bytes of @data, which may be hostile, and says why it stopped.
 * *@made is the bytes of whole records. Their sizes are valid, and nothing else has been checked.
 */
enum delta_end delta_decode(struct delta_decoder *decoder, const char *data, size_t size,
			    size_t *made);

#endif
