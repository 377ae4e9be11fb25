// SPDX-License-Identifier: GPL-2.0
/* The orders of events that a guest seldom gives. The linker puts stand-ins around the code. */
#include <kselftest_harness.h>

#include "capture/older.h"
#include "capture/stuck.h"
#include "sys/issued.h"

#define DEV   IOTRACE_DEV(8, 0)
#define AFTER NSEC_PER_SEC

static struct iotrace_rec_io_origin listed[4];
static size_t nr_listed, nr_reports;
static struct disk_load kernel;
static u64 older, now_ns;
static u64 queued, scheduled; /* of in_flight; and by debugfs */
static bool one_arrives, one_ends, is_busy, has_no_counts, is_suspended;
static int in_driver = -1; /* how many requests stay there, if debugfs shows them */
static struct iotrace_rec_io_origin reported;
static char said[IOTRACE_NOTE_SIZE];

static struct stream stream;
static struct trace_info info;
static struct filter_spec filter;
static struct resolver resolver = { .stream = &stream, .info = &info };
static struct stuck stuck = { .resolver = &resolver, .filter = &filter, .after_ns = AFTER };
static struct older counter = { .resolver = &resolver };

static void list(u64 start_ns, u64 sector)
{
	listed[nr_listed++].io = (struct iotrace_rec_io){
		.start_ns = start_ns, .sector = sector, .dev = DEV, .op = IOTRACE_OP_READ
	};
}

int __wrap_module_each_waiting(struct module *module, u32 id, u64 age_ns,
			       int (*each)(void *data, const struct iotrace_rec_io_origin *io),
			       void *data)
{
	int err = 0;

	/* Older kernels count a stacked device's I/O as done when it begins. */
	if (one_arrives) {
		list(now_ns, 0);
		listed[nr_listed - 1].io.issue_ns = now_ns;
		kernel.in_flight++;
		kernel.left++;
		one_arrives = false;
	}
	kernel.left += is_busy ? 100 : 0;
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

u64 __wrap_disk_count_in_driver(const struct disk *disk)
{
	return kernel.in_flight - queued;
}

u64 __wrap_issued_count_scheduled(struct issued *issued)
{
	return scheduled;
}

bool __wrap_disk_keeps_counts(const struct disk *disk)
{
	return !has_no_counts;
}

bool __wrap_disk_is_suspended(const struct disk *disk)
{
	return is_suspended;
}

bool __wrap_disk_has_scheduler(const struct disk *disk)
{
	return false;
}

bool __wrap_issued_open(struct issued *issued, const char *disk)
{
	if (in_driver >= 0)
		*issued = (struct issued){ .folder = opendir("/"), .nr_kept = 8, .nr_now = 8 };
	return issued->folder;
}

/* Each of the others is missed at some look. */
void __wrap_issued_look(struct issued *issued)
{
	if (issued->folder && ++issued->steady == 100 && (int)issued->nr_kept > in_driver) {
		issued->nr_kept--;
		issued->steady = 0;
	}
}

int __wrap_stream_say(struct stream *to, u64 time_ns, const char *text)
{
	snprintf(said, sizeof(said), "%s", text);
	return 0;
}

const char *__wrap_context_disk(struct context *context, u32 dev)
{
	return "sda";
}

int __wrap_resolver_put(void *data, const struct iotrace_rec *rec)
{
	reported = *(const struct iotrace_rec_io_origin *)rec;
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
	if (older_look(&counter, AFTER, now_ns, false) || stuck_look(&stuck, now_ns, false))
		return SIZE_MAX;
	return nr_reports;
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

/* The module lists it a little after the time that the stream has reached. */
static void list_held(u64 submit_ns, u64 start_ns)
{
	nr_listed = 0;
	list(start_ns, 0);
	listed[0].io.rec.size = sizeof(listed[0]);
	listed[0].io.flags = IOTRACE_IO_DETAIL | IOTRACE_IO_ORIGIN | IOTRACE_IO_NO_ISSUE;
	listed[0].origin.held_ns = start_ns - submit_ns;
	listed[0].detail.flags = start_ns > now_ns + 2 * AFTER ? IOTRACE_DETAIL_HELD : 0;
}

TEST(one_that_is_held_is_reported_once_by_its_whole_time)
{
	list_held(5, 2 * AFTER + 70);
	EXPECT_EQ(1, look());
	EXPECT_EQ(now_ns, reported.io.start_ns);
	EXPECT_EQ(5, io_submit_ns(&reported.io));
	list_held(5, 4 * AFTER + 90);
	EXPECT_EQ(0, look());
	list_held(5, 5 * AFTER - 1);
	EXPECT_EQ(0, look());
}

static int start_with(u64 in_flight)
{
	kernel.in_flight = in_flight;
	return older_watch(&counter,
			   &(struct disk){ .name = "sda", .dev = DEV, .has_requests = true });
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

TEST(new_io_in_the_queue_is_left_out_where_the_kernel_counts_it)
{
	ASSERT_EQ(0, start_with(2));
	list(1, 0);
	kernel.in_flight = 3;
	queued = 1;
	EXPECT_EQ(1, look());
	EXPECT_EQ(2, older);
}

TEST(new_io_in_the_queue_hides_none_where_the_kernel_does_not)
{
	ASSERT_EQ(0, start_with(2));
	list(1, 0);
	EXPECT_EQ(1, look());
	EXPECT_EQ(2, older);
}

TEST(older_io_in_the_scheduler_is_counted_where_the_kernel_does_not)
{
	scheduled = 7;
	ASSERT_EQ(0, start_with(2));
	list(1, 0);
	scheduled++;
	EXPECT_EQ(1, look());
	EXPECT_EQ(7, older);
}

TEST(one_that_is_held_hides_no_older_io)
{
	ASSERT_EQ(0, start_with(2));
	list_held(5, 2 * AFTER + 70);
	EXPECT_EQ(1, look());
	EXPECT_EQ(2, older);
}

TEST(a_busy_disk_is_counted_by_its_requests)
{
	is_busy = true;
	in_driver = 2;
	ASSERT_EQ(0, start_with(8));
	EXPECT_EQ(0, look() + look() + look());
	EXPECT_EQ(2, older);
	EXPECT_STREQ("", said);
}

TEST(a_busy_disk_whose_requests_all_end_has_none)
{
	is_busy = true;
	in_driver = 0;
	ASSERT_EQ(0, start_with(8));
	EXPECT_EQ(0, look() + look() + look());
	EXPECT_EQ(0, older + counter.nr_busy);
	EXPECT_STREQ("", said);
}

TEST(a_busy_disk_that_shows_no_requests_is_unknown)
{
	is_busy = true;
	ASSERT_EQ(0, start_with(8));
	EXPECT_EQ(0, look());
	EXPECT_STREQ("", said);
	EXPECT_EQ(0, older_look(&counter, AFTER, now_ns, true));
	EXPECT_EQ(0, older);
	EXPECT_NE(NULL, strstr(said, "unknown, and from 0 to 8"));
}

TEST(a_disk_with_neither_counts_nor_requests_is_unknown)
{
	has_no_counts = true;
	ASSERT_EQ(0, start_with(0));
	EXPECT_EQ(0, look());
	EXPECT_NE(NULL, strstr(said, "sda has iostats off"));
}

TEST(a_device_that_has_been_resumed_holds_nothing)
{
	is_suspended = true;
	ASSERT_EQ(0, start_with(0));
	is_suspended = false;
	EXPECT_EQ(0, look());
	EXPECT_STREQ("", said);
}

TEST_HARNESS_MAIN
