// SPDX-License-Identifier: GPL-2.0
/* The explaining of a sleep, on histories whose right answer is known by construction. */
#include <kselftest_harness.h>
#include <sys/syscall.h>

#include "seeded.h"
#include "wait/chain.h"

#define MS     NSEC_PER_MSEC
#define DISK   IOTRACE_DEV(8, 0)
#define VICTIM 100
#define BACKUP 200
#define LIGHT  300
#define OTHER  400

#define READING	   "__schedule\nio_schedule\nblk_io_schedule\n__iomap_dio_rw\n"
#define COMMITTING "__schedule\njbd2_log_wait_commit\next4_sync_file\n"
#define LOCKING	   "__schedule\nrwsem_down_write_slowpath\next4_file_write_iter\n"
#define ON_A_FUTEX "__schedule\nfutex_wait_queue\nfutex_wait\n"

static struct history history;
static struct places places;
static struct context context;
static struct draft_parts parts;

FIXTURE(chain)
{
	char unused;
};

FIXTURE_SETUP(chain)
{
	memset(&history, 0, sizeof(history));
	parts.count = 0;
	ASSERT_EQ(0, history_init(&history));
}

FIXTURE_TEARDOWN(chain)
{
	history_deinit(&history);
	places_deinit(&places);
}

/* Returns the cue of the interrupt that ends it. */
static struct iotrace_cue put_io(u32 pid, u64 start_ns, u64 issue_ns, u64 end_ns)
{
	struct iotrace_rec_io io = {
		.rec = { .type = IOTRACE_REC_IO, .size = sizeof(io), .time_ns = end_ns },
		.start_ns = start_ns,
		.issue_ns = issue_ns,
		.dev = DISK,
		.bytes = 4096,
		.pid = pid,
		.tid = pid,
	};

	history_add_io(&history, &io, 0);
	return (struct iotrace_cue){ .time_ns = end_ns, .io_ns = end_ns };
}

static struct past_sleep *put_sleep(u32 tid, const char *frames, u64 start_ns,
				    struct iotrace_cue woken)
{
	struct iotrace_rec_sleep rec = {
		.rec.time_ns = woken.time_ns,
		.start_ns = start_ns,
		.sleeper = { .pid = tid, .tid = tid },
		.syscall = strcmp(frames, ON_A_FUTEX) ? SYS_read : SYS_futex,
		.flags = strcmp(frames, ON_A_FUTEX) ? 0 : IOTRACE_SLEEP_INTERRUPTIBLE,
		.woken = woken,
		.waker = { .pid = woken.tid, .tid = woken.tid },
	};
	u64 key = (uintptr_t)frames;

	return history_add_sleep(&history, &rec,
				 places_find(&places, key) ?: places_add(&places, key, frames));
}

static struct iotrace_cue by(u32 tid, u64 time_ns)
{
	return (struct iotrace_cue){ .time_ns = time_ns, .tid = tid };
}

static u64 explain(const struct past_sleep *sleep)
{
	return chain_explain(&history, &context, sleep, &parts);
}

static u64 time_of(enum cause cause, u32 pid)
{
	u64 ns = 0;

	for (size_t i = 0; i < parts.count; i++)
		if (parts.items[i].cause == cause && parts.items[i].culprit.pid == pid)
			ns += parts.items[i].ns;
	return ns;
}

/* A disk serves one request at a time, each in 10 ms. One in twenty is the light user's. */
static void fill_disk(u64 until_ns)
{
	for (u64 at = 0; at < until_ns; at += 10 * MS)
		put_io(at / (10 * MS) % 20 == 19 ? LIGHT : BACKUP, at, at, at + 10 * MS);
}

TEST_F(chain, a_light_user_of_the_same_disk_is_not_blamed)
{
	fill_disk(1000 * MS);
	EXPECT_EQ(50 * MS, explain(put_sleep(VICTIM, READING, 960 * MS,
					     put_io(VICTIM, 960 * MS, 1000 * MS, 1010 * MS))));
	EXPECT_EQ(30 * MS, time_of(CAUSE_QUEUE, BACKUP));
	EXPECT_EQ(10 * MS, time_of(CAUSE_QUEUE, 0));
	EXPECT_EQ(10 * MS, time_of(CAUSE_DEVICE, 0));
}

TEST_F(chain, a_device_that_is_no_slower_for_another_has_no_culprit)
{
	fill_disk(1000 * MS);
	explain(put_sleep(VICTIM, READING, 990 * MS,
			  put_io(VICTIM, 990 * MS, 990 * MS, 1000 * MS)));
	EXPECT_EQ(10 * MS, time_of(CAUSE_DEVICE, 0));
}

TEST_F(chain, the_cause_is_the_first_mechanism_and_the_culprit_is_at_the_root)
{
	fill_disk(980 * MS);
	put_sleep(2, READING, 900 * MS, put_io(2, 900 * MS, 980 * MS, 990 * MS));
	put_sleep(OTHER, COMMITTING, 900 * MS, by(2, 990 * MS));
	put_sleep(OTHER + 1, LOCKING, 910 * MS, by(OTHER, 990 * MS));
	EXPECT_EQ(70 * MS,
		  explain(put_sleep(VICTIM, ON_A_FUTEX, 920 * MS, by(OTHER + 1, 990 * MS))));
	EXPECT_EQ(60 * MS, time_of(CAUSE_LOCK, BACKUP));
	EXPECT_EQ(10 * MS, time_of(CAUSE_LOCK, OTHER));
	EXPECT_EQ(4, parts.items[0].nr_links);
}

TEST_F(chain, an_idle_thread_has_not_waited_for_its_wakers_one_read)
{
	put_sleep(OTHER, READING, 900 * MS, put_io(OTHER, 900 * MS, 900 * MS, 910 * MS));
	EXPECT_EQ(0, explain(put_sleep(VICTIM, ON_A_FUTEX, 100 * MS, by(OTHER, 911 * MS))));
	EXPECT_EQ(0, explain(put_sleep(VICTIM + 1, LOCKING, 920 * MS, by(OTHER, 990 * MS))));
	EXPECT_EQ(0, parts.count);
}

/* Threads wake each other at random, so there are cycles, long chains and many culprits. */
TEST_F(chain, parts_add_up_and_never_exceed_the_sleep)
{
	static const char *const stacks[] = {
		READING,
		COMMITTING,
		LOCKING,
		ON_A_FUTEX,
		"blk_mq_get_tag\n",
		"folio_wait_bit\n",
		"balance_dirty_pages\n",
		"folio_wait_bit\ndo_swap_page\n",
		"msleep\n",
	};
	u64 awake[24] = { 0 }, now = 0, explained = 0;

	for (int i = 0; i < 3000; i++) {
		u32 tid = 1 + seeded_below(ARRAY_SIZE(awake) - 1);
		u64 start = awake[tid] + seeded_below(now - awake[tid] + 1), sum = 0, ns;
		struct iotrace_cue cue;
		struct past_sleep *sleep;

		now += 1 + seeded_below(5 * MS);
		cue = by(seeded_below(ARRAY_SIZE(awake)), now);
		if (seeded_below(2)) {
			u64 begun = now - seeded_below(min_u64(now, 200 * MS));

			cue = put_io(1 + seeded_below(12), begun,
				     begun + seeded_below(now - begun + 1), now);
		}
		sleep = put_sleep(tid, stacks[seeded_below(ARRAY_SIZE(stacks))], start, cue);
		sleep->rec.rec.time_ns = awake[tid] = now += seeded_below(3 * MS);
		parts.count = 0;
		ns = explain(sleep);
		for (size_t part = 0; part < parts.count; part++)
			sum += parts.items[part].ns;
		ASSERT_EQ(ns, sum);
		ASSERT_LE(ns, now - start);
		ASSERT_LE(parts.count, WAIT_PARTS_MAX);
		explained += ns;
	}
	EXPECT_GT(explained, now);
}

TEST(a_wait_for_a_page_that_is_inlined)
{
	struct places own = { 0 };

	EXPECT_EQ(SLEEP_PAGE,
		  places_add(&own, 1, "io_schedule\nfilemap_get_pages\nfilemap_read")->kind);
	EXPECT_EQ(SLEEP_OTHER, places_add(&own, 2, "msleep\nread_pages\nfilemap_get_pages")->kind);
	places_deinit(&own);
}

TEST_HARNESS_MAIN
