// SPDX-License-Identifier: GPL-2.0
/* Whatever hits come, and in whatever order, every call that is entered is closed once. */
#include <kselftest_harness.h>

#include "probe/calls.h"
#include "seeded.h"
#include "base/error.h"

#define HITS	50000
#define THREADS 3

/* Hit number N happens at time N, so a call's start names it. */
static struct {
	u8 entered, closed;
	u32 tid;
} seen[HITS + 1];
static size_t ends[CALL_ENTRY + 1], strays;

static struct name_ref scope = { "program" };
static struct point points[] = { { { "one" }, &scope }, { { "two" }, &scope } };

static void watch(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
	const struct record_hit *hit = (const void *)rec;

	if (rec->type == RECORD_ENTER) {
		seen[hit->start_ns].entered++;
		seen[hit->start_ns].tid = hit->tid;
	} else if (rec->type == RECORD_CALL && hit->end != CALL_ENTRY &&
		   !(hit->flags & HIT_NO_START)) {
		seen[hit->start_ns].closed++;
		ends[hit->end]++;
		strays += seen[hit->start_ns].tid != hit->tid || rec->time_ns < hit->start_ns;
	}
}

/* One of a few places on one of a few stacks, so that they recur. */
static u64 some_pointer(void)
{
	u64 pointer = ((seeded_below(8) ? 1 : 2 + seeded_below(3)) << 30) + 16 * seeded_below(6);

	return pointer + (seeded_below(32) ? 0 : IOTRACE_SIGNAL_STACK);
}

static int some_hit(struct calls *calls, u64 time_ns)
{
	struct iotrace_rec_probe probe = { .pid = 1, .tid = 1 + seeded_below(THREADS) };
	struct moment moment = { &probe, &points[seeded_below(2)], some_pointer() };

	probe.rec = RECORD_HEADER(IOTRACE_REC_PROBE, probe, time_ns);
	switch (seeded_below(16)) {
	case 0:
		return calls_switch(calls, &moment, seeded_below(2) ? some_pointer() : 0,
				    some_pointer());
	case 1:
		return calls_land(calls, &moment);
	case 2:
		calls_loop(calls, &moment);
		return calls_usdt(calls, &moment, 1);
	case 3:
		return seeded_below(16) ? calls_enter_alone(calls, &moment) :
					  calls_leave(calls, probe.tid, time_ns);
	case 4 ... 9:
		return calls_exit(calls, &moment, seeded_below(4) ? CALL_RETURN : CALL_TAIL);
	default:
		return calls_enter(calls, &moment);
	}
}

TEST(every_call_is_closed)
{
	struct record_begin begin = { .rec = RECORD_HEADER(RECORD_BEGIN, begin, 1) };
	struct view view = { .put = watch };
	struct stream stream = { .view = &view };
	struct calls calls = { .stream = &stream };

	ASSERT_EQ(0, stream_put(&stream, &begin.rec));
	for (u64 time_ns = 1; time_ns <= HITS; time_ns++)
		ASSERT_EQ(0, some_hit(&calls, time_ns));
	ASSERT_EQ(0, calls_end(&calls, HITS));

	for (size_t i = 0; i <= HITS; i++) {
		ASSERT_LE(seen[i].entered, 1);
		ASSERT_EQ(seen[i].entered, seen[i].closed);
	}
	for (int end = CALL_RETURN; end <= CALL_OPEN; end++)
		EXPECT_GT(ends[end], 0);
	EXPECT_EQ(0, strays);
	EXPECT_EQ(0, calls.bytes);
	calls_deinit(&calls);
	stream_deinit(&stream);
}

TEST_HARNESS_MAIN
