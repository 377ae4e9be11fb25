// SPDX-License-Identifier: GPL-2.0
#include <kselftest_harness.h>

#include "seeded.h"
#include "base/escape.h"

typedef char *(*escape_fn)(char *to, const char *text, size_t len);

static const char *escaped(escape_fn escape, const char *text)
{
	static char result[256];

	*escape(result, text, strlen(text)) = '\0';
	return result;
}

TEST(terminal)
{
	static const char *const cases[][2] = {
		{ "kworker/0:1 \"x\"", "kworker/0:1 \"x\"" },
		{ "caf\u00e9 \U0001f4be", "caf\u00e9 \U0001f4be" },
		{ "\n\033[2J\177", "\\x0a\\x1b[2J\\x7f" },
		{ "\\x0a", "\\\\x0a" },
		{ "\xc2\x9b", "\\xc2\\x9b" },			/* a control of two bytes */
		{ "\xe2\x80\x8f", "\\xe2\\x80\\x8f" },		/* the right-to-left mark */
		{ "\xc0\xaf", "\\xc0\\xaf" },			/* overlong */
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" },		/* a surrogate */
		{ "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80" }, /* past Unicode's end */
		{ "x\xe2\x82", "x\\xe2\\x82" },			/* cut short */
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_STREQ(cases[i][1], escaped(escape_text, cases[i][0]));
}

TEST(json)
{
	EXPECT_STREQ("\"\"", escaped(escape_json, ""));
	EXPECT_STREQ("\"\\\"\\\\\\u000a\"", escaped(escape_json, "\"\\\n"));
	EXPECT_STREQ("\"\u00e9\\ufffd\\u2028\"", escaped(escape_json, "\u00e9\xff\xe2\x80\xa8"));
}

TEST(csv)
{
	static const char *const cases[][2] = {
		{ "a-b", "a-b" },	  { "a,b", "\"a,b\"" }, { "a;b", "\"a;b\"" },
		{ "a\"b", "\"a\"\"b\"" }, { "=1", "'=1" },	{ " @x", "' @x" },
		{ "-1,2", "\"'-1,2\"" },  { "+1", "'+1" },	{ "\t=1\r", "\\x09=1\\x0d" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_STREQ(cases[i][1], escaped(escape_csv, cases[i][0]));
}

/* Both buffers have their exact size, so that the sanitizer sees a step past either. */
TEST(any_bytes_fit_the_promised_room_and_leave_no_control)
{
	static const escape_fn escapes[] = { escape_text, escape_json, escape_csv };

	for (int round = 0; round < 30000; round++) {
		size_t len = 1 + seeded_below(12);
		char *text = malloc(len), *to = malloc(len * ESCAPE_GROWTH + ESCAPE_EXTRA), *end;

		for (size_t i = 0; i < len; i++)
			text[i] = (char)seeded();
		end = escapes[round % 3](to, text, len);
		ASSERT_LE(len, end - to);
		for (char *at = to; at < end; at++)
			ASSERT_TRUE((u8)*at >= ' ' && *at != 0x7f);
		free(text);
		free(to);
	}
}

TEST_HARNESS_MAIN
