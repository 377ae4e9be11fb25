// SPDX-License-Identifier: GPL-2.0
#include <kselftest_harness.h>

#include "event/filter.h"

static struct filter_spec spec;
static struct context context;
static struct filter filter;

static struct iotrace_rec_io io = {
	.rec = { .type = IOTRACE_REC_IO, .time_ns = 5000 },
	.start_ns = 4000,
	.cgroup = 7,
	.dev = IOTRACE_DEV(8, 0),
	.bytes = 4096,
	.pid = 100,
	.tid = 101,
	.comm = "postgres",
	.op = IOTRACE_OP_WRITE,
};

static enum filter_result judge(void)
{
	return filter_record(&filter, &context, &io.rec);
}

static enum filter_result judge_anew(void)
{
	filter_deinit(&filter);
	if (filter_init(&filter, &spec))
		abort();
	return judge();
}

static enum filter_result judge_with(struct strings *list, const char *text)
{
	strings_deinit(list);
	strings_add(list, "%s", text);
	return judge_anew();
}

static enum filter_result judge_child(u32 pid, u32 parent)
{
	struct iotrace_rec_fork fork = { .rec.type = IOTRACE_REC_FORK,
					 .pid = pid,
					 .parent = parent };

	filter_record(&filter, &context, &fork.rec);
	io.pid = pid;
	return judge();
}

TEST(disks)
{
	names_set(&context.disks, io.dev, "sda");
	EXPECT_EQ(FILTER_KEEP, judge_with(&spec.disks, "sda"));
	EXPECT_EQ(FILTER_KEEP, judge_with(&spec.disks, "/dev/sda"));
	EXPECT_EQ(FILTER_KEEP, judge_with(&spec.disks, "8:0"));
	EXPECT_EQ(FILTER_KEEP, judge_with(&spec.disks, "all"));
	EXPECT_EQ(FILTER_OTHER_DISK, judge_with(&spec.disks, "sd"));
	EXPECT_EQ(FILTER_OTHER_DISK, judge_with(&spec.disks, "8:16"));
	/* These would wrap around to 8:0. */
	EXPECT_EQ(FILTER_OTHER_DISK, judge_with(&spec.disks, "4104:0"));
	EXPECT_EQ(FILTER_OTHER_DISK, judge_with(&spec.disks, "0:8388608"));
}

TEST(descendants_until_their_number_is_reused)
{
	spec.pids[spec.nr_pids++] = 100;
	EXPECT_EQ(FILTER_KEEP, judge_anew());
	EXPECT_EQ(FILTER_KEEP, judge_child(100, 1));
	EXPECT_EQ(FILTER_KEEP, judge_child(200, 100));
	EXPECT_EQ(FILTER_KEEP, judge_child(PID_LIMIT - 1, 200));
	EXPECT_EQ(FILTER_HIDE, judge_child(201, 1));
	EXPECT_EQ(FILTER_HIDE, judge_child(200, 1));
	EXPECT_EQ(FILTER_HIDE, judge_child(UINT32_MAX, 100));
	EXPECT_EQ(FILTER_HIDE, judge_child(300, UINT32_MAX));
}

TEST(no_children_and_all)
{
	spec.pids[spec.nr_pids++] = 100;
	spec.no_children = true;
	EXPECT_EQ(FILTER_KEEP, judge_anew());
	EXPECT_EQ(FILTER_HIDE, judge_child(200, 100));
	spec.all_owners = true;
	EXPECT_EQ(FILTER_KEEP, judge_anew());
}

TEST(one_value_of_each_kind_must_match)
{
	spec.tids[spec.nr_tids++] = 100;
	EXPECT_EQ(FILTER_HIDE, judge_anew());
	spec.tids[spec.nr_tids++] = 101;
	EXPECT_EQ(FILTER_KEEP, judge_anew());
	EXPECT_EQ(FILTER_HIDE, judge_with(&spec.comms, "post"));
	EXPECT_EQ(FILTER_KEEP, judge_with(&spec.comms, "p?[r-t]*"));
}

TEST(an_unknown_owner_matches_no_task_filter)
{
	io.flags = IOTRACE_IO_NO_OWNER;
	EXPECT_EQ(FILTER_KEEP, judge_anew());
	EXPECT_EQ(FILTER_HIDE, judge_with(&spec.comms, "*"));
}

TEST(cgroups_match_by_whole_components)
{
	names_set(&context.cgroups, 7, "/db/main");
	EXPECT_EQ(FILTER_KEEP, judge_with(&spec.cgroups, "/"));
	EXPECT_EQ(FILTER_KEEP, judge_with(&spec.cgroups, "db"));
	EXPECT_EQ(FILTER_KEEP, judge_with(&spec.cgroups, "/sys/fs/cgroup/db//main/"));
	EXPECT_EQ(FILTER_HIDE, judge_with(&spec.cgroups, "/db/ma"));
	EXPECT_EQ(FILTER_HIDE, judge_with(&spec.cgroups, "/db/main/wal"));
	io.cgroup = 8;
	EXPECT_EQ(FILTER_HIDE, judge_with(&spec.cgroups, "db"));
}

TEST(thresholds_include_their_value)
{
	spec.min_bytes = 4096;
	spec.min_latency = 1000;
	EXPECT_EQ(FILTER_KEEP, judge_anew());
	io.bytes--;
	EXPECT_EQ(FILTER_DROP, judge());
	io.bytes++;
	io.start_ns++;
	EXPECT_EQ(FILTER_DROP, judge());
}

TEST(an_io_older_than_the_trace_counts_from_its_start)
{
	io.flags = IOTRACE_IO_NO_START;
	context.begin.rec.time_ns = 3000;
	spec.min_latency = 2000;
	EXPECT_EQ(FILTER_KEEP, judge_anew());
	spec.min_latency++;
	EXPECT_EQ(FILTER_DROP, judge_anew());
}

TEST(operations_and_errors)
{
	spec.ops = 1U << IOTRACE_OP_READ | 1U << IOTRACE_OP_OTHER;
	EXPECT_EQ(FILTER_DROP, judge_anew());
	io.op = 200;
	EXPECT_EQ(FILTER_KEEP, judge());
	spec.errors = true;
	EXPECT_EQ(FILTER_DROP, judge_anew());
	io.error = EIO;
	EXPECT_EQ(FILTER_KEEP, judge());
}

TEST_HARNESS_MAIN
