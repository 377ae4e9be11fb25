// SPDX-License-Identifier: GPL-2.0
/* What 'top' and 'hist' print, without a module. */
#include <kselftest_harness.h>
#include <sys/mman.h>
#include <unistd.h>

#include "output/stats/bars.h"
#include "output/stats/periodic.h"
#include "output/summary.h"

static const struct layout top = { stats_table_text, stats_table_json, stats_table_csv_titles,
				   stats_table_csv };
static const struct layout hist = { bars_text, bars_json, bars_csv_titles, bars_csv };

static char printed[1 << 14], totals[128];

/* Prints @count I/Os whose latencies are a microsecond apart, with 5.063 ms in the middle. */
static int print(const struct layout *layout, enum format format, u32 count)
{
	static struct periodic periodic;
	static struct stream stream;
	static struct out out;
	int fd = memfd_create("printed", 0), err = 0;

	out_init(&out, fd, "printed");
	periodic = (struct periodic){ .layout = layout, .format = format };
	periodic.columns = MEASURE_BIT(MEASURE_P50);
	intervals_init(&periodic.intervals, BY_DISK, MEASURE_NAME, 0, 0);
	periodic_attach(&periodic, &out);
	stream = (struct stream){ .view = &periodic.intervals.view };
	for (u32 i = 0; i < count && !err; i++) {
		struct iotrace_rec_io io = { .dev = 1, .flags = IOTRACE_IO_NO_ISSUE };

		io.rec = RECORD_HEADER(IOTRACE_REC_IO, io, NSEC_PER_SEC);
		io.start_ns = NSEC_PER_SEC - (5063 + i - count / 2) * NSEC_PER_USEC;
		err = stream_put(&stream, &io.rec);
	}
	err = err ?: stream_end(&stream);
	snprintf(totals, sizeof(totals), "%s", summary_latency(&stream.totals));
	memset(printed, 0, sizeof(printed));
	err = err ?: pread(fd, printed, sizeof(printed) - 1, 0) <= 0;
	periodic_deinit(&periodic);
	stream_deinit(&stream);
	close(fd);
	return err;
}

static bool has(const char *text, const char *before, const char *value)
{
	char wanted[128];

	snprintf(wanted, sizeof(wanted), "%s%s", before, value);
	return strstr(text, wanted);
}

/* Among few the median is exact. Among many it is the middle of its bucket, 154.5 * 2^15 ns. */
TEST(a_percentile_has_one_value)
{
	static const struct {
		u32 count;
		const char *ns, *ms;
	} cases[] = { { 3, "5063000,", "5.063 " }, { 301, "5062656,", "5.063 " } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ASSERT_EQ(0, print(&top, FORMAT_TEXT, cases[i].count));
		EXPECT_TRUE(has(totals, "p50 ", cases[i].ms));
		EXPECT_TRUE(has(printed, "DISK\n  ", cases[i].ms));
		ASSERT_EQ(0, print(&top, FORMAT_CSV, cases[i].count));
		EXPECT_TRUE(has(printed, ",", cases[i].ns));
		ASSERT_EQ(0, print(&hist, FORMAT_TEXT, cases[i].count));
		EXPECT_TRUE(has(printed, " p50(ms)     ", cases[i].ms));
		for (int is_hist = 0; is_hist < 2; is_hist++) {
			ASSERT_EQ(0, print(is_hist ? &hist : &top, FORMAT_JSON, cases[i].count));
			/* The row comes before the summary. */
			ASSERT_TRUE(
				has(strstr(printed, "\"summary\""), "\"p50_ns\":", cases[i].ns));
			*strstr(printed, "\"summary\"") = '\0';
			EXPECT_TRUE(has(printed, "\"p50_ns\":", cases[i].ns));
		}
	}
}

TEST(hist_has_a_line_of_csv_for_each_bucket)
{
	ASSERT_EQ(0, print(&hist, FORMAT_CSV, 2001));
	EXPECT_STREQ(
		"start_ns,end_ns,lost,disk,major,minor,disk_alias,stacked,others,partial,from_ns,to_ns,latency,queue,device\n"
		"1000000000,1000000000,0,,0,1,,,,,2097152,4194304,132,0,0\n"
		"1000000000,1000000000,0,,0,1,,,,,4194304,8388608,1869,0,0\n",
		printed);
}

TEST_HARNESS_MAIN
