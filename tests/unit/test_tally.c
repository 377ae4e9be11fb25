// SPDX-License-Identifier: GPL-2.0
/* Tallies, made here by the words of <linux/iotrace_tally.h>, against the same values one by one. */
#include <kselftest_harness.h>

#include "seeded.h"
#include "event/tally.h"

#define TIMES __IOTRACE_TALLY_TIME_COUNT

static struct {
	struct iotrace_tally head;
	struct iotrace_tally_page pages[TIMES][IOTRACE_TALLY_POWERS];
} made;

static void begin_tally(void)
{
	memset(&made, 0, sizeof(made));
	made.head.io.rec = (struct iotrace_rec){ .type = IOTRACE_REC_IO,
						 .size = sizeof(struct iotrace_rec_io_origin) };
	made.head.io.flags = IOTRACE_IO_DETAIL | IOTRACE_IO_ORIGIN;
	made.head.nr_pages = TIMES * IOTRACE_TALLY_POWERS;
	for (size_t time = 0; time < TIMES; time++)
		for (size_t power = 0; power < IOTRACE_TALLY_POWERS; power++)
			made.pages[time][power] =
				(struct iotrace_tally_page){ .time = time, .power = power };
}

static void count(u32 ns)
{
	u32 power = 0, rest = ns;

	if (ns >= IOTRACE_TALLY_BUCKETS)
		for (power = 1; rest >= 2 * IOTRACE_TALLY_BUCKETS; power++)
			rest /= 2;
	for (size_t time = 0; time < TIMES; time++) {
		made.pages[time][power].buckets[rest % IOTRACE_TALLY_BUCKETS]++;
		made.head.times[time].sum_ns += ns;
		made.head.times[time].max_ns = max_u64(made.head.times[time].max_ns, ns);
	}
	made.head.count++;
}

/* With fewer than IOTRACE_TALLY_AFTER before it, as after a loss, percentiles are only near. */
TEST(gives_what_its_values_would)
{
	for (int round = 0; round < 200; round++) {
		size_t before = round % 2 ? IOTRACE_TALLY_AFTER : seeded_below(100), bytes = 0;
		size_t all = before + 1 + seeded_below(round % 4 ? 3000 : 20);
		struct histogram judge = { 0 }, tallied = { 0 };

		begin_tally();
		for (size_t i = 0; i < all; i++) {
			u32 ns = (u32)seeded() >> seeded_below(32);

			ASSERT_EQ(0, histogram_add(&judge, ns, NULL));
			if (i >= before)
				count(ns);
			else
				ASSERT_EQ(0, histogram_add(&tallied, ns, &bytes));
		}
		ASSERT_TRUE(tally_is_valid(&made.head, sizeof(made)));
		ASSERT_EQ(0, tally_add_times(&made.head, round % TIMES, &tallied, &bytes));
		EXPECT_EQ(judge.count, tallied.count);
		EXPECT_EQ(judge.sum, tallied.sum);
		EXPECT_EQ(judge.max, tallied.max);
		for (unsigned int per_mille = 1; per_mille <= 1000; per_mille += 37) {
			u64 wanted = histogram_quantile(&judge, per_mille);
			u64 found = histogram_quantile(&tallied, per_mille);

			ASSERT_LE(max_u64(wanted, found) - min_u64(wanted, found),
				  all > HISTOGRAM_FEW ? 0 : wanted / 256);
		}
		histogram_deinit(&judge, NULL);
		histogram_deinit(&tallied, &bytes);
		EXPECT_EQ(0, bytes);
	}
}

TEST(damage_is_refused)
{
	begin_tally();
	EXPECT_FALSE(tally_is_valid(&made.head, sizeof(made)));
	count(5000);
	EXPECT_TRUE(tally_is_valid(&made.head, sizeof(made)));
	EXPECT_FALSE(tally_is_valid(&made.head, sizeof(made) - 1));
	EXPECT_FALSE(tally_is_valid(&made.head, sizeof(made.head) - 1));
	made.pages[1][0].buckets[3] = 1;
	EXPECT_FALSE(tally_is_valid(&made.head, sizeof(made)));
	made.pages[1][0] = (struct iotrace_tally_page){ .time = TIMES };
	EXPECT_FALSE(tally_is_valid(&made.head, sizeof(made)));
	made.pages[1][0] = (struct iotrace_tally_page){ .power = IOTRACE_TALLY_POWERS };
	EXPECT_FALSE(tally_is_valid(&made.head, sizeof(made)));
}

TEST_HARNESS_MAIN
