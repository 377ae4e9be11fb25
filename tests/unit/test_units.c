// SPDX-License-Identifier: GPL-2.0
#include <kselftest_harness.h>

#include "seeded.h"
#include "base/units.h"

#define REFUSED UINT64_MAX

struct reading {
	const char *text;
	u64 value;
};

TEST(numbers)
{
	static const char *const bad[] = {
		"", "-1", "+1", " 1", "1 ", "1.0", "1.", "0x10", "1e3", "18446744073709551616",
	};
	u64 value;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_STREQ("refused", parse_u64(bad[i], &value) ? bad[i] : "refused");
	ASSERT_TRUE(parse_u64("18446744073709551615", &value));
	EXPECT_EQ(UINT64_MAX, value);
	ASSERT_TRUE(parse_u64("010", &value));
	EXPECT_EQ(10, value);
}

TEST(sizes)
{
	static const struct reading cases[] = {
		{ "0", 0 },	    { "512", 512 },	     { "512B", 512 },
		{ "64K", 65536 },   { "64kb", 65536 },	     { "1.5MiB", 3 << 19 },
		{ "4 M", 4 << 20 }, { "1g", 1 << 30 },	     { "2T", 2ULL << 40 },
		{ ".5K", 512 },	    { "0.0001K", 1 },	     { "", REFUSED },
		{ "K", REFUSED },   { "1.5", REFUSED },	     { "-1K", REFUSED },
		{ "1KK", REFUSED }, { "1X", REFUSED },	     { "1 ", REFUSED },
		{ "1iB", REFUSED }, { "8388608T", REFUSED },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		u64 value;

		if (!parse_size(cases[i].text, &value))
			value = REFUSED;
		EXPECT_EQ(cases[i].value, value);
	}
}

TEST(times)
{
	static const struct reading cases[] = {
		{ "7ns", 7 },		{ "250us", 250000 },	 { "1\u00b5s", 1000 },
		{ "0.1ms", 100000 },	{ "10 ms", 10000000 },	 { "1.5s", 1500000000 },
		{ "2m", 120000000000 }, { "1h", 3600000000000 }, { "1d", 86400000000000 },
		{ "0.1ns", 1 },		{ "10", REFUSED },	 { "ms", REFUSED },
		{ "-1s", REFUSED },	{ "1M", REFUSED },	 { "1.s", REFUSED },
		{ "1s1", REFUSED },	{ "1.2.3s", REFUSED },	 { "200000d", REFUSED },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		u64 value;

		if (!parse_time(cases[i].text, false, &value))
			value = REFUSED;
		EXPECT_EQ(cases[i].value, value);
	}
}

TEST(only_whole_seconds_may_be_bare)
{
	u64 value;

	ASSERT_TRUE(parse_time("10", true, &value));
	EXPECT_EQ(10000000000, value);
	EXPECT_FALSE(parse_time("1.5", true, &value));
}

TEST(decimals_agree_with_printf)
{
	char ours[NUMBER_SIZE], theirs[NUMBER_SIZE];

	for (int i = 0; i < 20000; i++) {
		u64 value = i ? seeded_magnitude() : UINT64_MAX;

		*put_decimal(ours, value) = '\0';
		snprintf(theirs, sizeof(theirs), "%llu", value);
		ASSERT_STREQ(theirs, ours);
	}
}

TEST(milliseconds_and_sizes_round)
{
	static const struct reading times[] = {
		{ "0.000", 499 },
		{ "0.001", 500 },
		{ "1.000", 999500 },
		{ "1204.118", 1204118000 },
		{ "18446744073709.552", UINT64_MAX },
	};
	static const struct reading sizes[] = {
		{ "1023 B", 1023 },	{ "1.0 KiB", 1024 },	    { "1.0 MiB", (1 << 20) - 1 },
		{ "1.5 GiB", 3 << 29 }, { "16.0 EiB", UINT64_MAX },
	};
	struct short_text got;

	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		got = ms_text(times[i].value);
		EXPECT_STREQ(times[i].text, got.text);
	}
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		got = size_text(sizes[i].value);
		EXPECT_STREQ(sizes[i].text, got.text);
	}
}

TEST(wall_clock)
{
	char text[NUMBER_SIZE + 1];

	*put_wall(text, 1700000000123456789, 19800) = '\0';
	EXPECT_STREQ("2023-11-15T03:43:20.123456+05:30", text);
	*put_wall(text, 0, -12600) = '\0';
	EXPECT_STREQ("1969-12-31T20:30:00.000000-03:30", text);
	EXPECT_GE(NUMBER_SIZE, put_wall(text, UINT64_MAX, INT32_MIN) - text);
}

TEST(spans_and_shares)
{
	EXPECT_STREQ("85 us", span_text(85400).text);
	EXPECT_STREQ("1.0 ms", span_text(999500).text);
	EXPECT_STREQ("100 ms", span_text(99960000).text);
	EXPECT_STREQ("12.4 s", span_text(12440000000).text);
	EXPECT_STREQ("18446744074 s", span_text(UINT64_MAX).text);
	EXPECT_STREQ("0%", share_text(0, 0).text);
	EXPECT_STREQ("<1%", share_text(1, 1000).text);
	EXPECT_STREQ("100%", share_text(3, 2).text);
}

TEST_HARNESS_MAIN
