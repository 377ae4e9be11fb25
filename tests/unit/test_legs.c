// SPDX-License-Identifier: GPL-2.0
/* A span's sums are whole or are said to be partial, in bounded memory. */
#include <kselftest_harness.h>

#include "event/args.h"
#include "event/legs.h"

#define MANY (LEGS_BUDGET / 64)

static struct legs legs;

static int put_io(u32 tid, u64 time_ns)
{
	struct iotrace_rec_io io = { .tid = tid, .start_ns = time_ns, .bytes = 512 };

	io.rec = RECORD_HEADER(IOTRACE_REC_IO, io, time_ns);
	return legs_put(&legs, &io.rec);
}

/* How many I/Os the leg of @tid from @start_ns on holds, or -1 if it is partial. */
static s64 held(u32 tid, u64 start_ns)
{
	static union record_space space;
	struct record_hit *span = (void *)&space;
	struct leg leg;

	*span = (struct record_hit){ { .type = RECORD_SPAN, .time_ns = UINT64_MAX }, .tid = tid };
	record_close(&span->rec, arg_put_number(span->args, ROLE_LEG_START, ARG_UINT, start_ns));
	return leg_init(&leg, &legs, span) && !leg.is_partial ? (s64)leg_sum(&leg).ios : -1;
}

TEST(a_busy_thread_does_not_push_out_a_slow_one)
{
	ASSERT_EQ(0, put_io(1, 1));
	for (u64 now = 2; now <= MANY; now++)
		ASSERT_EQ(0, put_io(2, now));
	EXPECT_LT(legs.bytes, LEGS_BUDGET + 1024);
	EXPECT_EQ(1, held(1, 1));
	EXPECT_EQ(-1, held(2, 1));
	EXPECT_EQ(100, held(2, MANY - 99));
	EXPECT_EQ(0, held(3, 1));
	legs_deinit(&legs);
}

TEST(threads_that_come_and_go_are_forgotten)
{
	for (u32 tid = 1; tid <= MANY / 2; tid++)
		ASSERT_EQ(0, put_io(tid, tid));
	EXPECT_LT(legs.bytes, LEGS_BUDGET + 1024);
	EXPECT_EQ(-1, held(1, 1));
	EXPECT_EQ(1, held(MANY / 2, MANY / 2));
	legs_deinit(&legs);
}

TEST_HARNESS_MAIN
