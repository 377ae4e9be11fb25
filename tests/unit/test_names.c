// SPDX-License-Identifier: GPL-2.0
#include <kselftest_harness.h>

#include "seeded.h"
#include "event/names.h"

static struct names names;

/* 4 MiB holds under 5000 of these. */
static const char *long_name(u64 key)
{
	static char text[901];

	snprintf(text, sizeof(text), "%-900llu", key);
	return text;
}

TEST(set_repeat_and_rename)
{
	EXPECT_EQ(NULL, names_get(&names, 8));
	EXPECT_EQ(1, names_set(&names, 8, "sda"));
	EXPECT_EQ(0, names_set(&names, 8, "sda"));
	EXPECT_STREQ("sda", names_get(&names, 8));
	EXPECT_EQ(1, names_set(&names, 8, "sdb"));
	EXPECT_STREQ("sdb", names_get(&names, 8));
	EXPECT_EQ(NULL, names_get(&names, 8 + (1ULL << 32)));
	names_deinit(&names);
	EXPECT_EQ(NULL, names_get(&names, 8));
}

TEST(the_oldest_go_past_the_budget)
{
	size_t kept = 0;

	for (u64 key = 0; key < 20000; key++)
		ASSERT_EQ(1, names_set(&names, key, long_name(key)));
	while (names_get(&names, 19999 - kept))
		kept++;
	EXPECT_GE(NAMES_BUDGET, kept * 900);
	EXPECT_LT(NAMES_BUDGET / 2, kept * 900);
	for (u64 key = 0; key < 20000 - kept; key++)
		ASSERT_EQ(NULL, names_get(&names, key));
}

TEST(a_name_that_is_repeated_stays)
{
	for (u64 key = 1; key < 20000; key++) {
		if (key % 1000 == 1)
			names_set(&names, 0, "busy");
		names_set(&names, key, long_name(key));
		ASSERT_NE(NULL, names_get(&names, 0));
	}
}

/* A recording holds only the names that were stored, and must replay as the live run showed. */
TEST(the_stored_calls_alone_give_the_same_table)
{
	struct names replayed = { 0 };
	size_t repeats = 0;

	for (int i = 0; i < 40000; i++) {
		u64 key = seeded_below(8000), other = seeded_below(8000);

		if (names_set(&names, key, long_name(key)))
			names_set(&replayed, key, long_name(key));
		else
			repeats++;
		ASSERT_EQ(!names_get(&names, other), !names_get(&replayed, other));
	}
	EXPECT_LT(1000, repeats);
	names_deinit(&replayed);
}

TEST_HARNESS_MAIN
