// SPDX-License-Identifier: GPL-2.0
#include <kselftest_harness.h>

#include "seeded.h"
#include "analysis/report_model.h"
#include "analysis/intervals.h"

#define VALUES_MAX 5000

static struct stream stream;
static u64 values[VALUES_MAX];

static struct iotrace_rec_io io_at(u64 end_ns, u32 dev)
{
	struct iotrace_rec_io io = { .start_ns = end_ns - 1, .issue_ns = end_ns, .dev = dev };

	io.rec = RECORD_HEADER(IOTRACE_REC_IO, io, end_ns);
	return io;
}

/* A row that does not say that it is partial must be whole. */
TEST(folding_hides_nothing)
{
	struct groups groups = { .by = GROUPING(BY_PROCESS),
				 .sort = MEASURE_IOS,
				 .budget = 64 << 10 };
	u64 sum, partial = 0;

	for (size_t i = 0; i < 20000; i++) {
		struct iotrace_rec_io io = io_at(1000, 1);

		io.pid = i % 10 ? seeded_below(VALUES_MAX) : 0;
		values[io.pid]++;
		ASSERT_EQ(0, charge_io(&groups, &stream, &io));
		ASSERT_LE(groups.bytes, groups.budget);
	}
	groups_sort(&groups);
	EXPECT_EQ(0, groups.table->parts->number);
	EXPECT_FALSE(groups.table->partial);
	sum = groups.rest.times[TIME_MAIN].count;
	for (const struct group *group = groups.table; group; group = group->hh.next) {
		EXPECT_TRUE(group->partial || group->ios == values[group->parts->number]);
		partial += group->partial;
		sum += group->ios;
	}
	EXPECT_EQ(20000, sum);
	EXPECT_GT(partial, 0);
	groups_deinit(&groups);
}

#define KEYS 20000

static struct iotrace_rec_io_origin varied_io(u32 pid)
{
	struct iotrace_rec_io_origin row = {
		.io = { .pid = pid, .op = seeded_below(3), .error = !seeded_below(9) },
		.detail.content = seeded_below(2),
		.origin = { .held_ns = seeded_below(2) * seeded_below(100) },
	};

	row.io.rec = RECORD_HEADER(IOTRACE_REC_IO, row, NSEC_PER_SEC);
	row.io.flags = IOTRACE_IO_DETAIL | IOTRACE_IO_ORIGIN;
	row.io.flags |= seeded_below(20) ? 0 : IOTRACE_IO_NO_START;
	row.io.bytes = 1 + seeded_below(4096);
	row.io.issue_ns = NSEC_PER_SEC - seeded_below(1000);
	row.io.start_ns = row.io.issue_ns - seeded_below(1000);
	snprintf(row.origin.process, sizeof(row.origin.process), "p%u", pid);
	return row;
}

static bool rows_agree(const struct group *row, const struct group *expected)
{
	for (enum measure_id id = 0; id < MEASURE_COUNT; id++) {
		u64 value, expected_value;

		if (group_measure(row, id, &value) !=
			    group_measure(expected, id, &expected_value) ||
		    value != expected_value)
			return false;
	}
	return row->files.fetched == expected->files.fetched;
}

/* The judge is a table with room for all. Now and then, a light process turns out to be heavy. */
static void check_newcomers(struct __test_metadata *_metadata, enum measure_id sort)
{
	struct groups all = { .by = GROUPING(BY_PROCESS), .budget = SIZE_MAX, .split = true };
	struct groups some = all;
	struct group sum = { 0 }, expected_sum = { 0 };
	size_t bytes = 0, deferred = 0, heavy = 0;

	some.sort = sort;
	some.budget = 1 << 20;
	some.takes_newcomers = true;
	for (u32 burst = 1; burst <= KEYS; burst++) {
		u32 pid = burst % 1000 ? 1 + seeded_below(KEYS) : KEYS + burst;

		for (u32 left = pid > KEYS ? 40 : 1 + seeded_below(3); left; left--) {
			struct iotrace_rec_io_origin row = varied_io(pid);
			size_t before = some.newcomers.used;

			ASSERT_EQ(0, charge_io(&all, &stream, &row.io));
			ASSERT_EQ(0, charge_io(&some, &stream, &row.io));
			ASSERT_LE(some.bytes, some.budget);
			deferred += some.newcomers.used > before;
		}
	}
	ASSERT_EQ(0, charge_finish(&some, &stream.context));
	ASSERT_EQ(0, group_merge(&sum, &some.rest, &bytes));
	for (const struct group *whole = all.table; whole; whole = whole->hh.next) {
		const struct group *row = table_find(some.table, whole->key);

		ASSERT_EQ(0, group_merge(&expected_sum, whole, &bytes));
		ASSERT_TRUE(row || groups_has_lost(&some, whole->key));
		if (!row)
			continue;
		ASSERT_EQ(0, group_merge(&sum, row, &bytes));
		ASSERT_STREQ(whole->parts->texts[PART_NAME], row->parts->texts[PART_NAME]);
		ASSERT_TRUE(row->partial || rows_agree(row, whole));
		heavy += row->parts->number > KEYS && rows_agree(row, whole);
	}
	EXPECT_TRUE(rows_agree(&sum, &expected_sum));
	EXPECT_LE(KEYS / 1000 - 1, heavy);
	EXPECT_LT(KEYS, deferred);
	groups_deinit(&some);
	EXPECT_EQ(0, some.bytes);
}

TEST(newcomers_by_time_become_whole_rows_or_are_in_the_rest)
{
	check_newcomers(_metadata, MEASURE_LATENCY);
}

TEST(newcomers_by_count_become_whole_rows_or_are_in_the_rest)
{
	check_newcomers(_metadata, MEASURE_IOS);
}

static char shown[256];

static int show(struct intervals *intervals, struct stream *from)
{
	sprintf(strchr(shown, '\0'), "[%llu-%llu", intervals->from_ns, intervals->to_ns);
	for (const struct group *group = intervals->groups.table; group; group = group->hh.next)
		sprintf(strchr(shown, '\0'), " %s:%llu", group->parts->texts[PART_NAME],
			group->ios);
	sprintf(strchr(shown, '\0'), " lost:%llu]", intervals->lost);
	return 0;
}

static int ignore(struct intervals *intervals, struct stream *from, const struct iotrace_rec *rec)
{
	return 0;
}

static void put_disk(const char *name)
{
	struct iotrace_rec_disk disk = { .dev = 1 };

	disk.rec = RECORD_HEADER(IOTRACE_REC_DISK, disk, 0);
	snprintf(disk.name, sizeof(disk.name), "%s", name);
	stream_put(&stream, &disk.rec);
}

static void put_ios(u64 from_ns, u64 to_ns)
{
	for (u64 ns = from_ns; ns < to_ns; ns++) {
		struct iotrace_rec_io io = io_at(ns, 1);

		stream_put(&stream, &io.rec);
	}
}

TEST(intervals_go_by_the_time_of_the_event)
{
	static struct intervals intervals;

	intervals_init(&intervals, GROUPING(BY_OP), MEASURE_NAME, 100, 4);
	intervals.show = show;
	intervals.other = ignore;
	stream.view = &intervals.view;
	put_disk("sda");
	put_ios(1000, 1105);
	/* Another disk takes its number. */
	put_disk("sdb");
	put_ios(1105, 1108);
	stream_put_lost(&stream, 1200, 0, IOTRACE_LOSS_BUFFER_FULL, 9);
	stream_tick(&stream, 1350);
	put_ios(1399, 1500);
	EXPECT_TRUE(intervals.view.done);
	EXPECT_EQ(0, stream_end(&stream));
	EXPECT_STREQ(
		"[1000-1100 sda:100 lost:0][1100-1200 sda:5 sdb:3 lost:9][1200-1300 lost:0][1300-1400 sdb:1 lost:0]",
		shown);
	intervals_deinit(&intervals);
	stream_deinit(&stream);
}

TEST(calls_that_never_end_are_bounded)
{
	static struct report_model model;

	report_model_init(&model, BY_BIT(BY_FUNCTION), MEASURE_COUNT, 0);
	stream.view = &model.view;
	for (u32 i = 0; i < CALLTREE_CALLS_MAX + 5; i++) {
		struct record_hit hit = { .name = 1, .tid = i / 8, .depth = i % 8 };

		hit.rec = RECORD_HEADER(RECORD_ENTER, hit, i);
		ASSERT_EQ(0, stream_put(&stream, &hit.rec));
	}
	EXPECT_EQ(5, calltree_lost(&model.tree));
	report_model_deinit(&model);
	EXPECT_EQ(0, model.tree.nr_calls);
}

static void put_hit(u16 type, u32 tid, u64 start_ns, u64 time_ns)
{
	struct record_hit hit = { .start_ns = start_ns, .name = tid == 1 ? 1 : 2, .tid = tid };

	hit.rec = RECORD_HEADER(type, hit, time_ns);
	stream_put(&stream, &hit.rec);
}

TEST(a_call_outlasts_any_number_of_short_threads)
{
	static struct report_model model;
	const struct group *group;

	report_model_init(&model, BY_BIT(BY_FUNCTION), MEASURE_COUNT, 0);
	stream.view = &model.view;
	put_hit(RECORD_ENTER, 1, 1, 1);
	for (u32 tid = 2; tid < CALLTREE_THREADS_MAX + 10; tid++) {
		put_hit(RECORD_ENTER, tid, tid, tid);
		put_hit(RECORD_CALL, tid, tid, tid);
	}
	put_hit(RECORD_CALL, 1, 1, 1000001);
	ASSERT_EQ(0, stream_end(&stream));
	group = model.tables[BY_FUNCTION].table;
	EXPECT_EQ(1000000, group->total_ns);
	EXPECT_EQ(0, calltree_lost(&model.tree));
	report_model_deinit(&model);
}

TEST_HARNESS_MAIN
