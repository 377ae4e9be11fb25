// SPDX-License-Identifier: GPL-2.0
/* The bounded tables behind a verdict, and what only a live trace does with a wait. */
#include <kselftest_harness.h>

#include "analysis/coverage.h"
#include "analysis/heavy.h"
#include "event/stream.h"
#include "event/wait.h"
#include "seeded.h"

#define KEYS 1000

static void clear_nothing(void *item)
{
}

TEST(the_heaviest_is_found_and_never_overrated)
{
	struct heavy items[16] = { 0 };
	static u64 truth[KEYS + 1];

	EXPECT_EQ(NULL, heavy_top(items));
	for (int i = 0; i < 100000; i++) {
		u64 key = i > 50000 && !seeded_below(2) ? 7 : 1 + seeded_below(KEYS);
		u64 weight = 1 + seeded_below(100);

		truth[key] += weight;
		ASSERT_EQ(key, heavy_add(items, key, weight, clear_nothing)->key);
	}
	EXPECT_EQ(7, heavy_top(items)->key);
	for (size_t i = 0; i < ARRAY_SIZE(items); i++) {
		EXPECT_LE(items[i].weight, truth[items[i].key]);
		EXPECT_GE(items[i].weight + items[i].head_start, truth[items[i].key]);
	}
}

#define MOMENTS (400UL * COVERAGE_STRETCHES)

TEST(coverage_counts_overlaps_once_past_its_bound)
{
	static struct coverage coverage;
	static bool covered[MOMENTS];
	u64 truth = 0;

	for (u64 end = 100; end < MOMENTS; end += seeded_below(40)) {
		u64 length = seeded_below(30);

		coverage_add(&coverage, length, end);
		for (u64 at = end - length; at < end; at++) {
			truth += !covered[at];
			covered[at] = true;
		}
		ASSERT_EQ(truth, coverage.ns);
	}

	/* This one begins among the stretches that have been joined. */
	truth = MOMENTS / 2;
	for (u64 at = 0; at < MOMENTS / 2; at++)
		truth += covered[at];
	coverage_add(&coverage, MOMENTS / 2, MOMENTS);
	EXPECT_LT(max_u64(truth, coverage.ns) - min_u64(truth, coverage.ns), truth / 100);
	coverage_add(&coverage, MOMENTS, MOMENTS);
	EXPECT_EQ(MOMENTS, coverage.ns);
}

/* It spans all the time so far, and its thread ran for all of that but @duration_ns. */
static int put_wait(struct stream *stream, u16 type, u64 end_ns, u64 duration_ns)
{
	static union record_space space;
	struct record_wait *wait = (void *)&space;

	*wait = (struct record_wait){ .rec = { .type = type, .time_ns = end_ns },
				      .duration_ns = duration_ns,
				      .nr_parts = 1 };
	wait->parts[0] = (struct wait_part){ .ns = duration_ns };
	record_close(&wait->rec, wait->parts + 1);
	return record_is_valid(&wait->rec) ? stream_put(stream, &wait->rec) : -1;
}

TEST(stop_on_slow_goes_by_the_time_off_the_cpu)
{
	const u16 types[] = { RECORD_WAIT, RECORD_STALL };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		struct stream stream = { .slow_ns = 100 };

		ASSERT_EQ(0, put_wait(&stream, types[i], 1000, 99));
		EXPECT_EQ(0, stream.slow_at_ns);
		ASSERT_EQ(0, put_wait(&stream, types[i], 2000, 100));
		ASSERT_EQ(0, put_wait(&stream, types[i], 3000, 500));
		EXPECT_EQ(2000, stream.slow_at_ns);
		stream_deinit(&stream);
	}
}

TEST_HARNESS_MAIN
