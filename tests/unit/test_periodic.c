// SPDX-License-Identifier: GPL-2.0
/* What 'top' and 'hist' print, without a module. */
#include <fcntl.h>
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
	intervals_init(&periodic.intervals, GROUPING(BY_DISK), MEASURE_NAME, 0, 0);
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
		"start_ns,end_ns,lost,disk,major,minor,disk_alias,stacked,others,partial,from_ns,to_ns,latency,queue,device,held,disk_sequence,removed\n"
		"1000000000,1000000000,0,,0,1,,,,,2097152,4194304,132,0,0,0,,\n"
		"1000000000,1000000000,0,,0,1,,,,,4194304,8388608,1869,0,0,0,,\n",
		printed);
}

/* The rest feed a live view by hand. Times are in milliseconds. */
static struct periodic live;
static struct stream source;
static struct out screen;

static void live_begin_with(u32 flags, const struct layout *layout, enum format format,
			    const char *by, u64 ms)
{
	struct record_begin begin = { .rec = RECORD_HEADER(RECORD_BEGIN, begin, 0),
				      .flags = flags };
	struct grouping grouping;

	grouping_parse(by, BY_ANY, &grouping);
	grouping_fit(&grouping, flags);
	out_init(&screen, memfd_create("printed", 0), "printed");
	live.layout = layout;
	live.format = format;
	live.columns = MEASURE_BIT(MEASURE_IOS) | MEASURE_BIT(MEASURE_MAX);
	live.columns_if_any = MEASURE_BIT(MEASURE_HELD);
	intervals_init(&live.intervals, grouping, MEASURE_NAME, ms * NSEC_PER_MSEC, 0);
	live.intervals.groups.split = layout == &hist;
	periodic_attach(&live, &screen);
	source.view = &live.intervals.view;
	stream_put(&source, &begin.rec);
}

static void live_begin(const struct layout *layout, enum format format, const char *by, u64 ms)
{
	live_begin_with(0, layout, format, by, ms);
}

static const char *read_back(int fd)
{
	static char text[1 << 17];
	ssize_t len = pread(fd, text, sizeof(text) - 1, 0);

	text[len > 0 ? len : 0] = '\0';
	return text;
}

static const char *live_end(void)
{
	int err = stream_end(&source);

	periodic_deinit(&live);
	stream_deinit(&source);
	return err ? "failed" : read_back(screen.fd);
}

static void put_volume(u32 dev, u32 sequence, const char *alias)
{
	struct iotrace_rec_disk disk = { .dev = dev, .sequence = sequence, .name = "dm-3" };
	struct record_device device = { .dev = dev };

	disk.rec = RECORD_HEADER(IOTRACE_REC_DISK, disk, 0);
	device.rec = RECORD_HEADER(RECORD_DEVICE, device, 0);
	snprintf(device.alias, sizeof(device.alias), "%s", alias);
	stream_put(&source, &disk.rec);
	stream_put(&source, &device.rec);
}

/* A write of dd's that takes 2 ms after it was held. */
static void put_write(u64 end_ms, u32 dev, u64 held_ms, u32 above_dev)
{
	struct iotrace_rec_io_origin rec = {
		.io = { .dev = dev,
			.bytes = 4096,
			.pid = 7,
			.tid = 8,
			.comm = "worker",
			.op = IOTRACE_OP_WRITE,
			.start_ns = (end_ms - 2) * NSEC_PER_MSEC,
			.flags = IOTRACE_IO_DETAIL | IOTRACE_IO_ORIGIN | IOTRACE_IO_NO_ISSUE },
		.origin = { .held_ns = held_ms * NSEC_PER_MSEC,
			    .above_devs = { above_dev },
			    .process = "dd" },
	};

	rec.io.rec = RECORD_HEADER(IOTRACE_REC_IO, rec, end_ms * NSEC_PER_MSEC);
	stream_put(&source, &rec.io.rec);
}

TEST(top_counts_the_top_of_a_stack_and_marks_the_rest)
{
	live_begin(&top, FORMAT_TEXT, "process,disk", 0);
	put_volume(1, 1, "top");
	put_volume(2, 2, "bottom");
	put_write(400, 2, 0, 1);
	put_write(401, 1, 348, 0);
	put_write(402, 2, 0, 0);
	EXPECT_STREQ("2 I/Os, 8.0 KiB in 0.4 s; 0 failed, 0 lost\n"
		     "   IOS  MAX(ms)  HELD(ms)  PROCESS  DISK\n"
		     "     1  350.000   348.000  dd[7]    top\n"
		     "     2    2.000         -  dd[7]    bottom (1 I/O, 4.0 KiB beneath)\n",
		     live_end() + strlen("00:00:00  "));
}

TEST(hist_by_owner_has_the_whole_time_and_the_latency)
{
	const char *text;

	live_begin(&hist, FORMAT_TEXT, "comm", 0);
	put_write(401, 1, 348, 0);
	text = live_end();
	EXPECT_TRUE(has(text, "worker: 1 I/O, 4.0 KiB\n",
			" FROM(ms)      TO(ms)     WHOLE      HELD       LAT"));
	EXPECT_TRUE(has(text, "2.097", "         0         0         1         -         -\n"));
	EXPECT_TRUE(has(text, "536.871", "         1         1         0         -         - ###"));
	EXPECT_TRUE(has(text, "max(ms)", "   350.000   348.000     2.000"));
}

static struct {
	struct prometheus prometheus;
	char folder[32], path[64];
} metrics;

/* The next live run writes a file for Prometheus. */
static int metrics_begin(void)
{
	snprintf(metrics.folder, sizeof(metrics.folder), "/tmp/iotrace-XXXXXX");
	if (!mkdtemp(metrics.folder))
		return -1;
	snprintf(metrics.path, sizeof(metrics.path), "%s/a.prom", metrics.folder);
	live.prometheus = &metrics.prometheus;
	return prometheus_init(&metrics.prometheus, metrics.path);
}

static const char *metrics_read(void)
{
	return read_back(open(metrics.path, O_RDONLY));
}

static int metrics_end(void)
{
	prometheus_deinit(&metrics.prometheus);
	return unlink(metrics.path) ?: rmdir(metrics.folder);
}

#define SERIES "iotrace_ios_total{disk=\"dm-3\",id=\"0:1\",op=\"write\",alias="

TEST(prometheus_keeps_apart_the_devices_that_have_had_one_number)
{
	const char *text;

	ASSERT_EQ(0, metrics_begin());
	live_begin(&hist, FORMAT_CSV, "op", 1000000);
	put_volume(1, 9, "snap");
	put_write(10, 1, 5, 0);
	put_write(11, 1, 0, 2);
	stream_tick(&source, 1000 * NSEC_PER_SEC);
	put_volume(1, 4, "snap");
	put_write(1000010, 1, 0, 0);
	stream_tick(&source, 2000 * NSEC_PER_SEC);
	text = metrics_read();
	EXPECT_TRUE(has(text, SERIES, "\"snap\"} 2\n"));
	EXPECT_TRUE(has(text, SERIES, "\"snap\",sequence=\"4\"} 1\n"));
	EXPECT_TRUE(has(text, "beneath_bytes_total{disk=\"dm-3\",id=\"0:1\",op=\"write\",",
			"alias=\"snap\"} 4096\n"));
	EXPECT_TRUE(has(text, "held_seconds_sum{disk=\"dm-3\",id=\"0:1\",op=\"write\",",
			"alias=\"snap\"} 0.005000000\n"));

	/* An hour on, the first is gone. The second has been renamed, and has done nothing since. */
	put_volume(1, 4, "kept");
	stream_tick(&source, 6000 * NSEC_PER_SEC);
	text = metrics_read();
	EXPECT_FALSE(has(text, SERIES, "\"snap\""));
	EXPECT_TRUE(has(text, SERIES, "\"kept\",sequence=\"4\"} 1\n"));
	live_end();
	EXPECT_EQ(0, metrics_end());
}

/* An fsync of dd's that waits for a commit on the device 1, and then 1 ms for the CPU. */
static void put_wait(u16 type, u64 end_ms, u64 journal_ms)
{
	union record_space space;
	struct record_wait *wait = (void *)&space;

	*wait = (struct record_wait){
		.rec = RECORD_HEADER(type, *wait, end_ms * NSEC_PER_MSEC),
		.start_ns = (end_ms - journal_ms - 1) * NSEC_PER_MSEC,
		.duration_ns = (journal_ms + 1) * NSEC_PER_MSEC,
		.pid = 7,
		.tid = 8,
		.comm = "worker",
		.process = "dd",
		.nr_parts = 2,
	};
	wait->parts[0] = (struct wait_part){ .ns = journal_ms * NSEC_PER_MSEC,
					     .dev = 1,
					     .cause = CAUSE_JOURNAL };
	wait->parts[1] = (struct wait_part){ .ns = NSEC_PER_MSEC, .cause = CAUSE_CPU };
	wait->rec.size += 2 * sizeof(wait->parts[0]);
	stream_put(&source, &wait->rec);
}

TEST(top_counts_a_wait_in_the_interval_in_which_it_ends)
{
	const char *text;

	live_begin_with(BEGIN_WAITS, &top, FORMAT_TEXT, "process", 1000);
	put_write(400, 1, 0, 0);
	put_wait(RECORD_WAIT, 500, 9);
	put_wait(RECORD_STALL, 900, 299);
	put_wait(RECORD_WAIT, 1100, 499);
	text = live_end();
	EXPECT_TRUE(has(text, "1 stuck\nwaited 10.0 ms in 1 call: 90% journal, 10% cpu\n",
			"waiting at 900.000 ms: dd[7] thread worker[8] has been in "));
	EXPECT_TRUE(has(text, "WAIT(ms)   MAIN_CAUSE     IOS  MAX(ms)  PROCESS\n",
			"  10.000      journal       1    2.000  dd[7]\n"));
	EXPECT_TRUE(has(text, "waited 500 ms in 1 call", ""));
	EXPECT_TRUE(has(text, " 500.000      journal       0        -  dd[7]\n", ""));
}

TEST(top_by_cause_has_waits_alone)
{
	live_begin_with(BEGIN_WAITS, &top, FORMAT_CSV, "comm,cause", 0);
	put_write(400, 1, 0, 0);
	put_wait(RECORD_WAIT, 500, 9);
	put_wait(RECORD_WAIT, 600, 20);
	EXPECT_STREQ(
		"start_ns,end_ns,lost,comm,cause,others,partial,owner_unknown,shared,wait_sum_ns,waits,wait_p50_ns,wait_p99_ns,wait_max_ns\n"
		"0,600000000,0,worker,cpu,,,,2,2000000,0,1000000,1000000,1000000\n"
		"0,600000000,0,worker,journal,,,,0,29000000,2,9000000,20000000,20000000\n",
		live_end());
}

TEST(hist_has_a_chart_of_the_waits)
{
	static const struct {
		const char *by;
		enum format format;
		const char *first, *second;
	} cases[] = {
		{ "cause", FORMAT_TEXT,
		  "journal: 1 wait, 9.0 ms\n FROM(ms)      TO(ms)      WAIT\n    8.389 -    16.777         1 ###",
		  "cpu: 0 waits and parts of 1 more, 1.0 ms\n" },
		{ "process", FORMAT_TEXT, "dd[7]: 1 I/O, 4.0 KiB\n",
		  "dd[7]: 1 wait, 10.0 ms, 90% journal\n" },
		{ "op", FORMAT_TEXT, "0:1 wait: 1 wait, 9.0 ms, 100% journal\n",
		  "[no disk] wait: 0 waits and parts of 1 more" },
		{ "process", FORMAT_JSON, "\"wait_sum_ns\":10000000,\"main_cause\":\"journal\"",
		  "\"wait\":{\"count\":1,\"sum_ns\":10000000," },
		{ "cause", FORMAT_CSV, "cause,others,partial,from_ns,to_ns,wait\n",
		  "journal,,,8388608,16777216,1\n" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *text;

		live = (struct periodic){ 0 };
		source = (struct stream){ 0 };
		live_begin_with(BEGIN_WAITS, &hist, cases[i].format, cases[i].by, 0);
		put_write(400, 1, 0, 0);
		put_wait(RECORD_WAIT, 500, 9);
		text = live_end();
		EXPECT_TRUE(has(text, cases[i].first, "") && has(text, cases[i].second, ""))
		TH_LOG("%s", text);
	}
}

/* The ENTER or the CALL of f(@value), in the thread of put_write(). */
static void put_call(u16 type, u64 from_ms, u64 at_ms, u64 value)
{
	union record_space space = { 0 };
	struct record_hit *hit = (void *)&space;

	hit->rec = RECORD_HEADER(type, *hit, at_ms * NSEC_PER_MSEC);
	hit->start_ns = from_ms * NSEC_PER_MSEC;
	hit->pid = 7;
	hit->tid = 8;
	stream_put_name(&source, "f", &hit->name);
	record_close(&hit->rec, arg_put_number(hit->args, ROLE_ARGUMENT, ARG_INT, value));
	stream_put(&source, &hit->rec);
}

TEST(top_counts_io_and_its_call_each_in_the_interval_in_which_it_ends)
{
	const char *text, *second;

	live_begin_with(BEGIN_CALLS, &top, FORMAT_TEXT, "arg1", 1000);
	live.columns = MEASURE_BIT(MEASURE_CALLS) | MEASURE_BIT(MEASURE_TOTAL) |
		       MEASURE_BIT(MEASURE_IOS);
	put_call(RECORD_ENTER, 100, 100, 42);
	put_write(400, 1, 0, 0);
	put_call(RECORD_CALL, 100, 1500, 42);
	text = live_end();
	second = strstr(text, "  1 call, 0 I/Os, 0 B in 0.5 s");
	EXPECT_TRUE(has(text, "  0 calls, 1 I/O, 4.0 KiB in 1.0 s", "") &&
		    has(text, "     0          -       1  42\n", "") && second &&
		    has(second, "     1   1400.000       0  42\n", ""))
	TH_LOG("%s", text);
}

TEST(hist_has_a_chart_of_the_calls)
{
	static const char *const expected[] = {
		[FORMAT_TEXT] =
			"f: 1 call\n FROM(ms)      TO(ms)      CALL\n    2.097 -     4.194         1 #",
		[FORMAT_JSON] = "\"call\":{\"count\":1,\"sum_ns\":3000000,",
		[FORMAT_CSV] = ",f,,,2097152,4194304,0,0,0,0,0,1\n",
	};

	for (enum format format = 0; format < ARRAY_SIZE(expected); format++) {
		const char *text;

		live = (struct periodic){ 0 };
		source = (struct stream){ 0 };
		live_begin_with(BEGIN_CALLS | BEGIN_NO_DISKS, &hist, format, "function", 0);
		put_call(RECORD_ENTER, 1, 1, 0);
		put_call(RECORD_CALL, 1, 4, 0);
		text = live_end();
		EXPECT_TRUE(has(text, expected[format], "") && !has(text, "\"type\":\"call\"", ""))
		TH_LOG("%s", text);
	}
}

#define WAITED "iotrace_wait_seconds_total{cause="

TEST(prometheus_counts_waiting_time_by_cause)
{
	const char *text;

	ASSERT_EQ(0, metrics_begin());
	live_begin_with(BEGIN_WAITS, &hist, FORMAT_JSON, "op", 1000);
	EXPECT_TRUE(has(metrics_read(), WAITED, "\"journal\"} 0.000000000\n"));
	put_wait(RECORD_WAIT, 500, 9);
	put_wait(RECORD_STALL, 2000, 1000);
	put_wait(RECORD_WAIT, 2500, 1500);
	live_end();
	text = metrics_read();
	EXPECT_TRUE(has(text, WAITED, "\"journal\"} 1.509000000\n"));
	EXPECT_TRUE(has(text, WAITED, "\"cpu\"} 0.002000000\n"));
	EXPECT_TRUE(has(text, "\niotrace_waits_total ", "2\n"));
	EXPECT_TRUE(has(text, "\niotrace_stuck_waits_total ", "1\n"));
	EXPECT_FALSE(has(text, "op=", ""));
	EXPECT_EQ(0, metrics_end());
}

TEST_HARNESS_MAIN
