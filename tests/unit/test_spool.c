// SPDX-License-Identifier: GPL-2.0
#include <kselftest_harness.h>
#include <stdlib.h>

#include "seeded.h"
#include "base/spool.h"

#define LINES 50000
#define LINE  "line %06u\n"
#define GAP   "gap "

static _Atomic bool stalled;

static bool is_hurried(void)
{
	return false;
}

/* A few bytes at a time, and none while it is stalled. */
static ssize_t write_slowly(int fd, const void *bytes, size_t size)
{
	return stalled ? 0 : write(fd, bytes, min_u64(size, 100));
}

/* Numbered lines, cut anywhere. With @skips the reader stalls now and then. */
static u64 put_lines(FILE *file, bool skips)
{
	struct spool_options options = {
		.fd = fileno(file),
		.write = write_slowly,
		.limit = 4096,
		.skips = skips,
		.before_gap = GAP,
		.after_gap = "",
		.hurried = is_hurried,
	};
	static char text[LINES * 16];
	struct spool *spool;
	size_t size = 0;

	for (u32 number = 0; number < LINES; number++)
		size += sprintf(text + size, LINE, number);
	if (spool_create(&options, &spool))
		abort();
	for (size_t at = 0, len; at < size; at += len) {
		len = min_u64(seeded_below(30), size - at);
		stalled = skips && at / 50000 % 2;
		if (!stalled && !seeded_below(50))
			spool_settle(spool);
		spool_put(spool, text + at, len);
	}
	stalled = false;
	return spool_destroy(spool).unwritten;
}

/* Returns the sum of the gaps, or -1 unless they and the lines account for every number. */
static s64 sum_gaps(FILE *file)
{
	char line[32], expected[32];
	u32 next = 0, missing = 0;

	rewind(file);
	while (fgets(line, sizeof(line), file)) {
		u32 gap = strncmp(line, GAP, strlen(GAP)) ? 0 : atoi(line + strlen(GAP));

		sprintf(expected, LINE, next);
		if (!gap && strcmp(line, expected) != 0)
			return -1;
		next += gap ?: 1;
		missing += gap;
	}
	fclose(file);
	return next == LINES ? (s64)missing : -1;
}

TEST(waiting_loses_no_line)
{
	FILE *file = tmpfile();

	EXPECT_EQ(0, put_lines(file, false));
	EXPECT_EQ(0, sum_gaps(file));
}

TEST(each_gap_stands_for_the_lines_that_are_missing_there)
{
	FILE *file = tmpfile();
	s64 unwritten = put_lines(file, true);

	EXPECT_GT(unwritten, LINES / 4);
	EXPECT_EQ(unwritten, sum_gaps(file));
}

TEST_HARNESS_MAIN
