// SPDX-License-Identifier: GPL-2.0
#include <kselftest_harness.h>

#include "seeded.h"
#include "base/histogram.h"

static struct histogram histogram;

static int compare(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

TEST(empty)
{
	EXPECT_EQ(0, histogram_percentile(&histogram, 50));
}

TEST(small_values_are_exact)
{
	for (u64 value = 1; value <= 200; value++)
		histogram_add(&histogram, value);
	for (unsigned int percent = 1; percent <= 100; percent++)
		EXPECT_EQ(2 * percent, histogram_percentile(&histogram, percent));
}

TEST(extremes)
{
	histogram_add(&histogram, 0);
	histogram_add(&histogram, UINT64_MAX);
	EXPECT_EQ(0, histogram_percentile(&histogram, 50));
	EXPECT_EQ(UINT64_MAX, histogram_percentile(&histogram, 51));
}

TEST(within_four_in_a_thousand_of_the_exact_percentile)
{
	static u64 values[5000];

	for (int round = 0; round < 60; round++) {
		size_t count = round < 10 ? round + 1 : 1 + seeded_below(ARRAY_SIZE(values));

		memset(&histogram, 0, sizeof(histogram));
		for (size_t i = 0; i < count; i++) {
			values[i] = round % 2 ? seeded_magnitude() : 80000 + seeded_below(40000);
			histogram_add(&histogram, values[i]);
		}
		qsort(values, count, sizeof(*values), compare);
		for (size_t percent = 1, at = 0; percent <= 100; percent++) {
			u64 got = histogram_percentile(&histogram, percent);

			while ((at + 1) * 100 < percent * count)
				at++;
			ASSERT_GE(values[at] / 250,
				  max_u64(got, values[at]) - min_u64(got, values[at]));
			ASSERT_GE(values[count - 1], got);
		}
		ASSERT_EQ(values[count - 1], histogram_percentile(&histogram, 100));
	}
}

TEST_HARNESS_MAIN
