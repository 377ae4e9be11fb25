// SPDX-License-Identifier: GPL-2.0
#include <kselftest_harness.h>

#include "seeded.h"
#include "base/array.h"
#include "base/histogram.h"

#define VALUES_MAX 5000

static struct histogram histogram;
static u64 values[VALUES_MAX];

TEST(empty)
{
	EXPECT_EQ(0, histogram_quantile(&histogram, 500));
}

TEST(small_values_are_exact)
{
	for (u64 value = 1; value <= 200; value++)
		ASSERT_EQ(0, histogram_add(&histogram, value, NULL));
	for (unsigned int percent = 1; percent <= 100; percent++)
		EXPECT_EQ(2 * percent, histogram_quantile(&histogram, 10 * percent));
}

TEST(extremes)
{
	ASSERT_EQ(0, histogram_add(&histogram, 0, NULL));
	ASSERT_EQ(0, histogram_add(&histogram, UINT64_MAX, NULL));
	EXPECT_EQ(0, histogram_quantile(&histogram, 500));
	EXPECT_EQ(UINT64_MAX, histogram_quantile(&histogram, 510));
}

TEST(within_four_in_a_thousand_of_the_exact_percentile)
{
	for (int round = 0; round < 60; round++) {
		size_t count = round < 10 ? round + 1 : 1 + seeded_below(ARRAY_SIZE(values));

		histogram_deinit(&histogram, NULL);
		for (size_t i = 0; i < count; i++) {
			values[i] = round % 2 ? seeded_magnitude() : 80000 + seeded_below(40000);
			ASSERT_EQ(0, histogram_add(&histogram, values[i], NULL));
		}
		qsort(values, count, sizeof(*values), compare_u64);
		for (size_t percent = 1, at = 0; percent <= 100; percent++) {
			u64 got = histogram_quantile(&histogram, 10 * percent);

			while ((at + 1) * 100 < percent * count)
				at++;
			ASSERT_GE(values[at] / 250,
				  max_u64(got, values[at]) - min_u64(got, values[at]));
			ASSERT_GE(values[count - 1], got);
		}
		ASSERT_EQ(values[count - 1], histogram_quantile(&histogram, 1000));
	}
}

/* Values go into two histograms, which are then merged. */
TEST(merging_keeps_quantiles_and_counts)
{
	static const size_t counts[] = { 1, 2, 128, 129, 200, 256, 300, VALUES_MAX };

	for (size_t round = 0; round < 3 * ARRAY_SIZE(counts); round++) {
		size_t count = counts[round / 3], bytes = 0;
		struct histogram halves[2] = { 0 };

		for (size_t i = 0; i < count; i++) {
			values[i] = i == 3 ? UINT64_MAX : seeded_magnitude();
			ASSERT_EQ(0, histogram_add(&halves[i < count * (round % 3) / 3], values[i],
						   &bytes));
		}
		ASSERT_EQ(0, histogram_merge(&halves[1], &halves[0], &bytes));
		array_sort(values, count, sizeof(*values), compare_u64);
		for (unsigned int per_mille = 1; per_mille <= 1000; per_mille += 9) {
			u64 exact = values[(count * per_mille + 999) / 1000 - 1];
			u64 found = histogram_quantile(&halves[1], per_mille);

			EXPECT_LE(max_u64(exact, found) - min_u64(exact, found), exact / 250);
		}
		for (unsigned int bits = 0; bits < 62; bits++)
			EXPECT_EQ(array_rank(values, count, sizeof(*values), (3ULL << bits) - 1),
				  histogram_below(&halves[1], 3ULL << bits));
		histogram_deinit(&halves[0], &bytes);
		histogram_deinit(&halves[1], &bytes);
		EXPECT_EQ(0, bytes);
	}
}

TEST_HARNESS_MAIN
