// SPDX-License-Identifier: GPL-2.0
#include <kselftest_harness.h>

#include "seeded.h"
#include "base/out.h"
#include "base/utf8.h"

static struct out out;

static const char *written(void (*put)(struct out *, const char *, size_t), const char *text,
			   size_t columns)
{
	out_init(&out, -1, "nowhere");
	put(&out, text, columns);
	out.data[out.len] = '\0';
	return out.data;
}

TEST(text_is_padded_by_its_columns)
{
	EXPECT_STREQ("abc   ", written(out_text, "abc", 6));
	EXPECT_STREQ("\u6570\u636e  ", written(out_text, "\u6570\u636e", 6));
	EXPECT_STREQ("\U0001f4be    ", written(out_text, "\U0001f4be", 6));
	EXPECT_STREQ("e\u0301     ", written(out_text, "e\u0301", 6));
	EXPECT_STREQ("\\xff  ", written(out_text, "\xff", 6));
	EXPECT_STREQ("\u6570\u636e", written(out_text, "\u6570\u636e", 3));
}

TEST(text_is_cut_by_its_columns)
{
	EXPECT_STREQ("ab...wxyz", written(out_fitted, "abcdefghijklmnopqrstuvwxyz", 9));
	EXPECT_STREQ("\u4e00\u4e8c\u4e09", written(out_fitted, "\u4e00\u4e8c\u4e09", 6));
	EXPECT_STREQ("\u4e00...\u4e94\u516d",
		     written(out_fitted, "\u4e00\u4e8c\u4e09\u56db\u4e94\u516d", 10));
	EXPECT_STREQ("e\u0301...fg", written(out_fitted, "e\u0301abcde\u0301fg", 6));
	EXPECT_STREQ("..", written(out_fitted, "abc", 2));
}

TEST(cut_text_is_whole_characters_and_nearly_fills_its_room)
{
	static const char *const characters[] = { "a", "\u00e9", "\u0301", "\u6570", "\U0001f4be" };

	for (int round = 0; round < 20000; round++) {
		size_t room = seeded_below(30), before, after;
		char text[128] = "", *end = text;

		for (u64 count = seeded_below(30); count; count--)
			end = stpcpy(end, characters[seeded_below(ARRAY_SIZE(characters))]);
		before = utf8_width(text, end);
		end = utf8_shorten(text, end, room);
		after = utf8_width(text, end);
		ASSERT_TRUE(utf8_is_valid(text, end - text));
		ASSERT_LE(after, room);
		ASSERT_GE(after + 1, min_u64(before, room));
	}
}

TEST_HARNESS_MAIN
