// SPDX-License-Identifier: GPL-2.0
/* Any records come back as they were, and any data is decoded within its bounds. */
#include <kselftest_harness.h>

#include "seeded.h"
#include "recording/delta_format.h"

#define RECORDS_MAX 3000

static struct delta_encoder encoder;
static struct delta_decoder decoder;

static struct {
	size_t count;
	size_t ends[RECORDS_MAX + 1], data_ends[RECORDS_MAX + 1];
	u64 records[CHUNK_SIZE_MAX / sizeof(u64)];
	char data[DELTA_BOUND(CHUNK_SIZE_MAX) + DELTA_SLACK];
} chunk;

/* Those at which a number gets longer or wraps around, and ones that have been used before. */
static u64 next_word(u64 old, u64 neighbour)
{
	u64 edge = (1ULL << seeded_below(64)) - seeded_below(3);
	const u64 choices[] = {
		0,
		UINT64_MAX,
		edge,
		-edge,
		old + edge,
		old - edge,
		neighbour + edge,
		neighbour - edge,
		neighbour,
		seeded(),
		seeded_magnitude(),
		seeded_below(1500) * 0x9e3779b97f4a7c15ULL,
	};

	return choices[seeded_below(ARRAY_SIZE(choices))];
}

/* A few words of the last record change, and now and then its type or its size. */
static const struct iotrace_rec *next_record(size_t largest)
{
	static const u16 types[] = {
		IOTRACE_REC_IO,
		IOTRACE_REC_IO,
		IOTRACE_REC_SUBMIT,
		IOTRACE_REC_WAITING,
		RECORD_ENTER,
		RECORD_CALL,
		RECORD_SPAN,
		RECORD_FILE_OP,
		RECORD_USDT,
		RECORD_WAIT,
		RECORD_STALL,
		IOTRACE_REC_DROP,
		RECORD_RESUME,
		RECORD_NAME,
		0x4abc,
		0x3000,
	};
	static const u16 sizes[] = { 16, 24, 80, 88, 104, 112, 128, 136, 200, 240, 256, 264, 384 };
	static u64 words[RECORD_SIZE_MAX / sizeof(u64)];
	struct iotrace_rec *rec = (void *)words, last = *rec;
	size_t count;

	if (!last.size || !seeded_below(3)) {
		last.type = types[seeded_below(ARRAY_SIZE(types))];
		last.size = sizes[seeded_below(ARRAY_SIZE(sizes))];
	}
	if (last.size > 384 || !seeded_below(200))
		last.size = seeded_below(2) ? 240 : 16 + 8 * seeded_below(largest / 8 - 1);
	count = last.size / sizeof(u64);
	for (size_t left = seeded_below(20) ? seeded_below(6) : 4 * count; left; left--) {
		size_t at = seeded_below(seeded_below(2) ? count : min_u64(count, 5));

		words[at] = next_word(words[at], words[at - !!at]);
	}
	rec->type = last.type;
	rec->size = last.size;
	return rec;
}

/* False if a record took more than its bound. */
static bool make_chunk(size_t count, size_t largest)
{
	delta_begin_chunk(&encoder);
	for (chunk.count = 0; chunk.count < count; chunk.count++) {
		const struct iotrace_rec *rec = next_record(largest);
		size_t at = chunk.ends[chunk.count];
		char *from = chunk.data + chunk.data_ends[chunk.count], *end;

		if (at + rec->size > CHUNK_SIZE_MAX)
			break;
		/* With no bytes after it, so that the sanitizer sees a read of those. */
		rec = memcpy(malloc(rec->size), rec, rec->size);
		memcpy((char *)chunk.records + at, rec, rec->size);
		end = delta_encode(&encoder, rec, from);
		chunk.ends[chunk.count + 1] = at + rec->size;
		chunk.data_ends[chunk.count + 1] = end - chunk.data;
		if ((size_t)(end - from) > DELTA_BOUND(rec->size))
			return false;
		free((void *)rec);
	}
	return true;
}

/* Likewise from a copy that has no more than the slack after it. */
static enum delta_end decode(size_t size, size_t *made)
{
	char *copy = memcpy(malloc(size + DELTA_SLACK), chunk.data, size);
	enum delta_end end;

	memset(copy + size, seeded_below(2) ? 0 : (int)seeded(), DELTA_SLACK);
	end = delta_decode(&decoder, copy, size, made);
	free(copy);
	return end;
}

TEST(any_records_come_back_from_each_chunk_alone)
{
	bool has_wrapped = false;
	size_t made;

	for (int round = 0; round < 200; round++) {
		ASSERT_TRUE(make_chunk(1 + seeded_below(RECORDS_MAX), RECORD_SIZE_MAX));
		has_wrapped |= encoder.values.count > 2 * DELTA_VALUES;
		memset(&decoder.values, 0xff, sizeof(decoder.values));
		ASSERT_EQ(DELTA_WHOLE, decode(chunk.data_ends[chunk.count], &made));
		ASSERT_EQ(chunk.ends[chunk.count], made);
		ASSERT_EQ(0, memcmp(decoder.records, chunk.records, made));
	}
	EXPECT_TRUE(has_wrapped);
}

TEST(a_cut_at_every_byte_leaves_the_whole_records)
{
	for (int round = 0; round < 20; round++) {
		size_t whole = 0, made;

		ASSERT_TRUE(make_chunk(40, 600));
		for (size_t size = 0; size <= chunk.data_ends[chunk.count]; size++) {
			whole += whole < chunk.count && size == chunk.data_ends[whole + 1];
			ASSERT_EQ(size == chunk.data_ends[whole] ? DELTA_WHOLE : DELTA_CUT,
				  decode(size, &made));
			ASSERT_EQ(chunk.ends[whole], made);
			ASSERT_EQ(0, memcmp(decoder.records, chunk.records, made));
		}
	}
}

TEST(damaged_data_gives_records_whose_sizes_add_up)
{
	size_t seen[DELTA_BAD + 1] = { 0 }, made, at;

	for (int round = 0; round < 20000; round++) {
		size_t size;

		ASSERT_TRUE(make_chunk(1 + seeded_below(20), 600));
		size = chunk.data_ends[chunk.count];
		for (size_t left = 1 + seeded_below(4); left; left--)
			chunk.data[seeded_below(size)] = seeded_below(4) ? (char)seeded() : 0;
		seen[decode(size, &made)]++;
		for (at = 0; at < made; at += ((struct iotrace_rec *)(decoder.records + at))->size)
			ASSERT_TRUE(record_size_is_valid((void *)(decoder.records + at)));
		ASSERT_EQ(made, at);
	}
	EXPECT_TRUE(seen[DELTA_WHOLE] && seen[DELTA_CUT] && seen[DELTA_BAD]);
}

/* After the first, each record is two bytes of data. */
TEST(data_may_not_make_more_than_a_chunk)
{
	const struct iotrace_rec rec = { 0x3000, 256 };
	const size_t fit = CHUNK_SIZE_MAX / rec.size;
	char *at = chunk.data;
	size_t made;

	*at++ = 2 * LEAD_FRESH + 1;
	at = mempcpy(at, &rec, offsetof(struct iotrace_rec, cpu));
	*at++ = 1;
	for (size_t i = 0; i < fit; i++)
		at = mempcpy(at, "\x09\x01", 2);
	EXPECT_EQ(DELTA_WHOLE, decode(at - 2 - chunk.data, &made));
	EXPECT_EQ(CHUNK_SIZE_MAX, made);
	EXPECT_EQ(DELTA_BAD, decode(at - chunk.data, &made));
	EXPECT_EQ(CHUNK_SIZE_MAX, made);
}

TEST_HARNESS_MAIN
