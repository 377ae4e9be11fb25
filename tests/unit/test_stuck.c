// SPDX-License-Identifier: GPL-2.0
/* The orders of events that a guest seldom gives. The linker puts stand-ins around the code. */
#include <kselftest_harness.h>

#include "capture/stuck.h"

#define DEV   IOTRACE_DEV(8, 0)
#define AFTER NSEC_PER_SEC

static struct iotrace_rec_io_detail listed[4];
static size_t nr_listed, nr_reports;
static struct disk_load kernel;
static u64 older, now_ns;
static bool one_arrives, one_ends;

static struct stream stream;
static struct trace_info info;
static struct filter_spec filter;
static struct resolver resolver = { .stream = &stream, .info = &info };
static struct stuck stuck = { .resolver = &resolver, .filter = &filter, .after_ns = AFTER };

static void list(u64 start_ns, u64 sector)
{
	listed[nr_listed++].io = (struct iotrace_rec_io){
		.start_ns = start_ns, .sector = sector, .dev = DEV, .op = IOTRACE_OP_READ
	};
}

int __wrap_module_each_waiting(struct module *module, u32 id, u64 age_ns,
			       int (*each)(void *data, const struct iotrace_rec_io_detail *io),
			       void *data)
{
	int err = 0;

	/* Older kernels count a stacked device's I/O as done when it begins. */
	if (one_arrives) {
		list(now_ns, 0);
		kernel.in_flight++;
		kernel.left++;
		one_arrives = false;
	}
	kernel.in_flight -= one_ends && kernel.in_flight;
	for (size_t i = 0; i < nr_listed && !err; i++)
		err = each(data, &listed[i]);
	return err;
}

bool __wrap_disk_read_load(const char *name, struct disk_load *load)
{
	*load = kernel;
	return true;
}

const char *__wrap_context_disk(struct context *context, u32 dev)
{
	return "sda";
}

int __wrap_resolver_put(void *data, const struct iotrace_rec *rec)
{
	nr_reports++;
	return 0;
}

int __wrap_stream_put(struct stream *to, const struct iotrace_rec *rec)
{
	older += ((const struct record_older *)rec)->count;
	return 0;
}

/* Looks, a good while after the last time. Returns how many it reported. */
static size_t look(void)
{
	nr_reports = 0;
	now_ns += 2 * AFTER;
	return stuck_look(&stuck, now_ns, false) ? SIZE_MAX : nr_reports;
}

TEST(an_io_that_is_listed_late_is_reported)
{
	EXPECT_EQ(0, look());
	EXPECT_EQ(0, look());
	list(1, 0);
	EXPECT_EQ(1, look());
	EXPECT_EQ(0, look());
}

TEST(one_that_a_look_misses_or_a_merge_changes_is_reported_once)
{
	list(1, 64);
	EXPECT_EQ(1, look());
	nr_listed = 0;
	EXPECT_EQ(0, look());
	list(1, 56);
	EXPECT_EQ(0, look());
}

TEST(each_of_those_that_began_in_one_tick_is_reported)
{
	list(1, 0);
	list(1, 64);
	EXPECT_EQ(2, look());
	list(1, 128);
	EXPECT_EQ(1, look());
	EXPECT_EQ(0, look());
}

TEST(what_has_ended_is_forgotten)
{
	list(1, 0);
	EXPECT_EQ(1, look());
	nr_listed = 0;
	EXPECT_EQ(0, look() + look());
	EXPECT_EQ(NULL, stuck.reported);
}

static int start_with(u64 in_flight)
{
	kernel.in_flight = in_flight;
	return stuck_watch(&stuck, &(struct disk){ .dev = DEV });
}

TEST(an_arrival_during_a_look_does_not_hide_older_io)
{
	ASSERT_EQ(0, start_with(2));
	one_arrives = true;
	EXPECT_EQ(1, look() + look());
	EXPECT_EQ(2, older);
	EXPECT_EQ(0, look() + look());
	EXPECT_EQ(2, older);
}

TEST(older_io_that_has_ended_is_not_counted)
{
	ASSERT_EQ(0, start_with(5));
	kernel = (struct disk_load){ .in_flight = 2, .left = 3 };
	EXPECT_EQ(0, look() + look() + look());
	EXPECT_EQ(2, older);
}

TEST(an_end_that_the_kernel_does_not_count_is_not_taken_for_stuck)
{
	ASSERT_EQ(0, start_with(2));
	one_ends = true;
	EXPECT_EQ(0, look());
	one_ends = false;
	EXPECT_EQ(0, look() + look());
	EXPECT_EQ(0, older);
}

TEST(a_count_that_waits_is_reported_when_the_trace_ends)
{
	ASSERT_EQ(0, start_with(5));
	kernel = (struct disk_load){ .in_flight = 2, .left = 3 };
	EXPECT_EQ(0, look());
	EXPECT_EQ(0, stuck_look(&stuck, now_ns, true));
	EXPECT_EQ(2, older);
}

TEST_HARNESS_MAIN
