// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <kselftest_harness.h>

#include "kernel/merge.h"
#include "seeded.h"
#include "base/error.h"

#define LANES	 128
#define PER_LANE 200
#define OPAQUE	 0x7000 /* a type that the merge does not look into */

static struct merge merge;
static int feeds[LANES];

static struct {
	size_t count, fail_at;
	u64 last_ns;
	bool disordered, garbled;
} seen;

static int add_lanes(size_t count)
{
	int ends[2];

	for (size_t cpu = 0; cpu < count; cpu++) {
		if (pipe2(ends, O_NONBLOCK) || merge_add(&merge, cpu, ends[0]))
			return -1;
		feeds[cpu] = ends[1];
	}
	return 0;
}

/* The body repeats the time's low byte, so that a wrong join shows. */
static size_t make_record(void *to, u16 size, u64 time_ns)
{
	memset(to, (u8)time_ns, size);
	memcpy(to, &(struct iotrace_rec){ OPAQUE, size, 0, time_ns }, sizeof(struct iotrace_rec));
	return size;
}

static bool feed(size_t cpu, u16 size, u64 time_ns)
{
	static char bytes[RECORD_SIZE_MAX];

	return write(feeds[cpu], bytes, make_record(bytes, size, time_ns)) == size;
}

static int take(void *data, const struct iotrace_rec *rec)
{
	seen.disordered |= rec->time_ns < seen.last_ns;
	seen.last_ns = rec->time_ns;
	for (size_t i = sizeof(*rec); i < rec->size; i++)
		seen.garbled |= ((const u8 *)rec)[i] != (u8)rec->time_ns;
	return ++seen.count == seen.fail_at ? ERR_FAILED : 0;
}

static int drain(u64 watermark)
{
	return merge_drain(&merge, watermark, take, NULL);
}

TEST(many_lanes_come_out_whole_and_in_order)
{
	static struct {
		char bytes[PER_LANE * 128];
		size_t ends[PER_LANE], next, written;
		u64 times[PER_LANE];
	} lanes[LANES];
	size_t due = 0;

	ASSERT_EQ(0, add_lanes(LANES));
	for (size_t cpu = 0; cpu < LANES; cpu++) {
		for (u64 i = 0, now = 0, end = 0; i < PER_LANE; i++) {
			now += seeded_below(2 + cpu);
			end += make_record(lanes[cpu].bytes + end, 16 + 8 * seeded_below(15), now);
			lanes[cpu].times[i] = now;
			lanes[cpu].ends[i] = end;
		}
	}
	for (u64 watermark = 0; due < LANES * PER_LANE; watermark += seeded_below(300)) {
		for (size_t cpu = 0; cpu < LANES; cpu++) {
			typeof(*lanes) *lane = &lanes[cpu];
			size_t end;

			for (; lane->next < PER_LANE && lane->times[lane->next] < watermark; due++)
				lane->next++;
			/* All that is due, and some bytes more, which end anywhere. */
			end = (lane->next ? lane->ends[lane->next - 1] : 0) + seeded_below(200);
			end = min_u64(max_u64(end, lane->written), lane->ends[PER_LANE - 1]);
			lane->written +=
				write(feeds[cpu], lane->bytes + lane->written, end - lane->written);
			ASSERT_EQ(end, lane->written);
		}
		ASSERT_EQ(0, drain(watermark));
		ASSERT_EQ(due, seen.count);
	}
	EXPECT_FALSE(seen.disordered);
	EXPECT_FALSE(seen.garbled);
}

/* A tournament of any size but a power of two has leaves at two depths. */
TEST(any_number_of_lanes)
{
	for (size_t count = 1; count < LANES; count += 1 + count / 8) {
		ASSERT_EQ(0, add_lanes(count));
		seen.count = 0;
		seen.last_ns = 0;
		for (size_t cpu = 0; cpu < count; cpu++)
			for (u64 i = 0, now = 0; i < 20; i++)
				ASSERT_TRUE(feed(cpu, 24, now += seeded_below(1000)));
		ASSERT_EQ(0, drain(UINT64_MAX));
		EXPECT_EQ(20 * count, seen.count);
		for (size_t cpu = 0; cpu < count; cpu++)
			close(feeds[cpu]);
		merge_deinit(&merge);
	}
	EXPECT_FALSE(seen.disordered);
	EXPECT_FALSE(seen.garbled);
}

TEST(a_record_at_the_watermark_waits)
{
	ASSERT_EQ(0, add_lanes(2));
	ASSERT_TRUE(feed(0, 16, 100) && feed(1, 16, 99));
	ASSERT_EQ(0, drain(100));
	EXPECT_EQ(1, seen.count);
	ASSERT_EQ(0, drain(50));
	EXPECT_EQ(1, seen.count);
	ASSERT_EQ(0, drain(101));
	EXPECT_EQ(2, seen.count);
}

TEST(a_record_that_comes_a_byte_at_a_time)
{
	char bytes[88];

	ASSERT_EQ(0, add_lanes(1));
	make_record(bytes, sizeof(bytes), 7);
	for (size_t i = 0; i < sizeof(bytes); i++) {
		ASSERT_EQ(1, write(feeds[0], bytes + i, 1));
		ASSERT_EQ(0, drain(UINT64_MAX));
		ASSERT_EQ(i + 1 == sizeof(bytes), seen.count);
	}
	EXPECT_FALSE(seen.garbled);
}

TEST(the_largest_record)
{
	ASSERT_EQ(0, add_lanes(1));
	ASSERT_TRUE(feed(0, RECORD_SIZE_MAX, 5));
	ASSERT_EQ(0, drain(UINT64_MAX));
	EXPECT_EQ(1, seen.count);
	EXPECT_FALSE(seen.garbled);
}

TEST(an_invalid_record_is_dropped_and_a_bad_size_is_an_error)
{
	struct iotrace_rec rec = { .type = IOTRACE_REC_IO, .size = sizeof(rec) };

	ASSERT_EQ(0, add_lanes(4));
	ASSERT_EQ(sizeof(rec), write(feeds[3], &rec, sizeof(rec)));
	ASSERT_EQ(0, drain(UINT64_MAX));
	EXPECT_EQ(0, seen.count);
	rec.size = 0;
	ASSERT_EQ(sizeof(rec), write(feeds[3], &rec, sizeof(rec)));
	EXPECT_EQ(ERR_FAILED, drain(UINT64_MAX));
	EXPECT_NE(NULL, strstr(error_text(), "CPU 3"));
}

static int take_io(void *data, const struct iotrace_rec *rec)
{
	seen.garbled |= memcmp(rec, data, sizeof(struct iotrace_rec_io_origin));
	seen.count++;
	return 0;
}

/* Sends what @io has that @base lacks, but for the last @cut words. */
static bool feed_delta(size_t cpu, u32 number, u64 *base, const struct iotrace_rec_io_origin *io,
		       size_t cut)
{
	u64 space[3 + IOTRACE_DELTA_WORDS], words[IOTRACE_DELTA_WORDS];
	struct iotrace_rec_io_delta *delta = (void *)space;
	size_t count = 0;

	*delta = (struct iotrace_rec_io_delta){ io->io.rec, number };
	memcpy(words, &io->io.start_ns, sizeof(words));
	for (size_t i = 0; i < IOTRACE_DELTA_WORDS; i++) {
		if (words[i] == base[i])
			continue;
		delta->changed |= 1U << i;
		base[i] = delta->words[count++] = words[i];
	}
	delta->rec.type = IOTRACE_REC_IO_DELTA;
	delta->rec.size = sizeof(*delta) + (count - cut) * sizeof(u64);
	return write(feeds[cpu], delta, delta->rec.size) == delta->rec.size;
}

static struct iotrace_rec_io_origin any_io(u32 cpu, u64 time_ns)
{
	return (struct iotrace_rec_io_origin){
		.io = { { IOTRACE_REC_IO, sizeof(struct iotrace_rec_io_origin), cpu, time_ns },
			.start_ns = time_ns - 2,
			.issue_ns = time_ns - 1,
			.sector = seeded_below(3),
			.tid = seeded_below(3),
			.comm = { 'a' + seeded_below(2) },
			.flags = IOTRACE_IO_DETAIL | IOTRACE_IO_ORIGIN },
		.detail = { .file = seeded_below(2), .offset = seeded_below(3) },
		.origin = { .ns_pid = seeded_below(2), .container_file = seeded_below(2) },
	};
}

TEST(each_buffer_has_its_own_bases)
{
	static u64 bases[3][IOTRACE_DELTA_BASES][IOTRACE_DELTA_WORDS];

	ASSERT_EQ(0, add_lanes(3));
	for (size_t i = 1; i <= 2000; i++) {
		u32 cpu = seeded_below(3), number = seeded_below(IOTRACE_DELTA_BASES);
		struct iotrace_rec_io_origin io = any_io(cpu, 10 * i);

		ASSERT_TRUE(feed_delta(cpu, number, bases[cpu][number], &io, 0));
		ASSERT_EQ(0, merge_drain(&merge, UINT64_MAX, take_io, &io));
		ASSERT_EQ(i, seen.count);
	}
	EXPECT_FALSE(seen.garbled);
}

TEST(a_delta_that_is_short_or_has_no_base_is_dropped)
{
	struct iotrace_rec_io_origin io = any_io(0, 10);
	u64 bases[2][IOTRACE_DELTA_WORDS] = { 0 };

	ASSERT_EQ(0, add_lanes(1));
	ASSERT_TRUE(feed_delta(0, 0, bases[0], &io, 1));
	ASSERT_TRUE(feed_delta(0, IOTRACE_DELTA_BASES, bases[1], &io, 0));
	ASSERT_EQ(0, drain(UINT64_MAX));
	EXPECT_EQ(0, seen.count);
}

#define FLOOD 2000

/* At its first record it writes far more than a pipe holds, and so waits for another reader. */
static int take_and_flood(void *data, const struct iotrace_rec *rec)
{
	for (u64 i = 0; !seen.count && i < FLOOD; i++)
		seen.garbled |= !feed(i % 2, 1000, 2 + i);
	return take(data, rec);
}

TEST(buffers_are_emptied_while_their_reader_is_held_up)
{
	ASSERT_EQ(0, add_lanes(2));
	ASSERT_EQ(0, fcntl(feeds[0], F_SETFL, 0) | fcntl(feeds[1], F_SETFL, 0));
	ASSERT_EQ(0, overflow_start(&merge.overflow));
	ASSERT_TRUE(feed(0, 16, 1));
	overflow_set_busy(&merge.overflow, true);
	ASSERT_EQ(0, merge_drain(&merge, 2, take_and_flood, NULL));
	ASSERT_EQ(0, drain(UINT64_MAX));
	EXPECT_EQ(1 + FLOOD, seen.count);
	EXPECT_FALSE(seen.disordered);
	EXPECT_FALSE(seen.garbled);
	EXPECT_EQ(0, merge.overflow.bytes);
	merge_deinit(&merge);
}

TEST(a_failing_sink_stops_it)
{
	ASSERT_EQ(0, add_lanes(1));
	ASSERT_TRUE(feed(0, 16, 1) && feed(0, 16, 2) && feed(0, 16, 3));
	seen.fail_at = 2;
	EXPECT_EQ(ERR_FAILED, drain(UINT64_MAX));
	EXPECT_EQ(2, seen.count);
}

TEST_HARNESS_MAIN
