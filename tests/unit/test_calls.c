// SPDX-License-Identifier: GPL-2.0
/* Whatever hits come or are lost, every call that is entered is closed once, by its own exit. */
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
	u64 end_ns; /* if it has a duration */
} seen[HITS + 1];
static size_t ends[CALL_ENTRY + 1], strays;

static struct name_ref scope = { "program" };
static struct point points[] = { { { "one" }, &scope }, { { "two" }, &scope } };
static struct lookout lookout;
static struct point spans[] = {
	{ { "job" }, &scope, .hit_flags = HIT_SPAN },
	{ { "method" }, &scope, .hit_flags = HIT_SPAN, .recurs = true },
	{ { "request" }, &scope, .hit_flags = HIT_SPAN | HIT_KEYED },
};

static void watch(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
	const struct record_hit *hit = (const void *)rec;

	if (rec->type == RECORD_ENTER) {
		seen[hit->start_ns].entered++;
		seen[hit->start_ns].tid = hit->tid;
	} else if (record_ends_call(rec) && hit->end != CALL_ENTRY &&
		   !(hit->flags & HIT_NO_START)) {
		seen[hit->start_ns].closed++;
		seen[hit->start_ns].end_ns = call_is_timed(hit) ? rec->time_ns : 0;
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
	if (!seeded_below(4)) {
		moment.point = &spans[seeded_below(2)];
		return seeded_below(2) ? calls_begin_span(calls, &moment) :
					 calls_end_span(calls, &moment);
	}
	switch (seeded_below(16)) {
	case 0:
		return calls_switch(calls, &moment, seeded_below(2) ? some_pointer() : 0,
				    some_pointer());
	case 1:
		return calls_land(calls, &moment);
	case 2:
		if (!seeded_below(32))
			return calls_gap(calls, probe.pid, probe.tid, time_ns);
		calls_loop(calls, &moment);
		return calls_usdt(calls, &moment, 1);
	case 3:
		return seeded_below(16) ? calls_enter_alone(calls, &moment) :
					  calls_leave(calls, probe.tid, time_ns);
	case 4:
		return calls_tail(calls, &moment,
				  (struct tail_call){ seeded_below(2) ? points : NULL,
						      seeded_below(2) ? &lookout : NULL });
	case 5:
		if (seeded_below(2))
			return calls_end_tail(calls, &moment);
		if (!seeded_below(16))
			return calls_leave_process(calls, probe.pid, time_ns);
		return calls_resume(calls, &probe, (struct coroutine_id){ seeded_below(5), false },
				    time_ns / 1000);
	case 6 ... 9:
		return calls_exit(calls, &moment, seeded_below(4) ? CALL_RETURN : CALL_TAIL);
	default:
		return calls_enter(calls, &moment);
	}
}

static struct view view = { .put = watch };
static struct stream stream = { .view = &view };
static struct calls calls = { .stream = &stream };

static int begin(void)
{
	struct record_begin record = { .rec = RECORD_HEADER(RECORD_BEGIN, record, 1) };

	return stream_put(&stream, &record.rec);
}

/* Valid until the next call. */
static const struct moment *hit_at(u64 time_ns, u32 tid, u64 pointer)
{
	static struct iotrace_rec_probe probe;
	static struct moment moment;

	probe = (struct iotrace_rec_probe){ RECORD_HEADER(IOTRACE_REC_PROBE, probe, time_ns),
					    .pid = 1, .tid = tid };
	moment = (struct moment){ &probe, points, pointer };
	return &moment;
}

TEST(no_entry_pairs_with_a_later_exit)
{
	static u64 true_end[HITS + 1];
	u64 entries[8], depth = 0, paired = 0;

	ASSERT_EQ(0, begin());
	for (u64 now = 1; now <= HITS; now++) {
		bool enters = !depth || (depth < ARRAY_SIZE(entries) && seeded_below(2));
		const struct moment *moment =
			hit_at(now, 1, (1 << 30) - 64 * (enters ? depth : depth - 1));

		if (enters)
			entries[depth++] = now;
		else
			true_end[entries[--depth]] = now;
		if (now % 50 < now / 50 % 5)
			ASSERT_EQ(0, calls_gap(&calls, 1, 1, now));
		else if (enters)
			ASSERT_EQ(0, calls_enter(&calls, moment));
		else
			ASSERT_EQ(0, calls_exit(&calls, moment, CALL_RETURN));
	}
	for (size_t i = 0; i <= HITS; i++) {
		ASSERT_EQ(seen[i].end_ns, seen[i].end_ns ? true_end[i] : 0);
		paired += !!seen[i].end_ns;
	}
	EXPECT_GT(paired, HITS / 4);
}

#define MAIN	  (1ULL << 30)
#define OTHER	  (2ULL << 30)
#define COROUTINE (3ULL << 30)

/* Thread 1 starts a coroutine, which enters a call at time 2 and yields. */
static int park_a_call(void)
{
	return begin() || calls_switch(&calls, hit_at(1, 1, MAIN), MAIN, COROUTINE) ||
	       calls_enter(&calls, hit_at(2, 1, COROUTINE - 64)) ||
	       calls_switch(&calls, hit_at(3, 1, COROUTINE - 128), COROUTINE - 128, MAIN);
}

TEST(a_call_goes_with_its_coroutine_to_another_thread)
{
	ASSERT_EQ(0, park_a_call());
	ASSERT_EQ(0, calls_switch(&calls, hit_at(4, 2, OTHER), OTHER, COROUTINE - 128));
	ASSERT_EQ(0, calls_exit(&calls, hit_at(5, 2, COROUTINE - 64), CALL_RETURN));
	EXPECT_EQ(5, seen[2].end_ns);
}

TEST(a_gap_in_one_thread_closes_the_coroutines_of_another)
{
	ASSERT_EQ(0, park_a_call());
	ASSERT_EQ(0, calls_gap(&calls, 1, 2, 4));
	ASSERT_EQ(0, calls_switch(&calls, hit_at(5, 1, MAIN), MAIN, COROUTINE - 128));
	ASSERT_EQ(0, calls_exit(&calls, hit_at(6, 1, COROUTINE - 64), CALL_RETURN));
	EXPECT_EQ(1, seen[2].closed);
	EXPECT_EQ(0, seen[2].end_ns);
}

static int resume_at(u64 time_ns, u32 tid, u64 number, u64 missed)
{
	return calls_resume(&calls, hit_at(time_ns, tid, 0)->probe,
			    (struct coroutine_id){ number, false }, missed);
}

/* The hits that are missing may be the exit of the one call and the entry of the next. */
TEST(a_goroutine_is_not_paired_across_a_hit_that_another_thread_lost)
{
	ASSERT_EQ(0, begin());
	for (u64 number = 1; number <= 2; number++) {
		ASSERT_EQ(0, resume_at(1 + number, 1, number, 0));
		ASSERT_EQ(0, calls_enter(&calls, hit_at(1 + number, 1, MAIN)));
	}
	for (u64 number = 1; number <= 2; number++) {
		ASSERT_EQ(0, resume_at(3 + number, 2, number, number - 1));
		ASSERT_EQ(0, calls_exit(&calls, hit_at(3 + number, 2, MAIN), CALL_RETURN));
	}
	EXPECT_EQ(4, seen[2].end_ns);
	EXPECT_EQ(1, seen[3].closed);
	EXPECT_EQ(0, seen[3].end_ns);
	ASSERT_EQ(0, resume_at(6, 2, 0, 1));
	EXPECT_EQ(0, calls.bytes);
}

static const struct moment *span_at(u64 time_ns, u32 tid, u64 pointer, struct point *point)
{
	static struct moment moment;

	moment = *hit_at(time_ns, tid, pointer);
	moment.point = point;
	return &moment;
}

TEST(a_span_is_not_ended_across_a_gap)
{
	ASSERT_EQ(0, begin());
	ASSERT_EQ(0, calls_begin_span(&calls, span_at(2, 1, MAIN, &spans[0])));
	ASSERT_EQ(0, calls_gap(&calls, 1, 1, 3));
	ASSERT_EQ(0, calls_end_span(&calls, span_at(4, 1, MAIN, &spans[0])));
	EXPECT_EQ(1, seen[2].closed);
	EXPECT_EQ(0, seen[2].end_ns);
}

TEST(an_interpreter_nests_its_calls_in_one_stack_frame)
{
	ASSERT_EQ(0, begin());
	for (u64 now = 2; now < 4; now++)
		ASSERT_EQ(0, calls_begin_span(&calls, span_at(now, 1, MAIN, &spans[1])));
	for (u64 now = 4; now < 6; now++)
		ASSERT_EQ(0, calls_end_span(&calls, span_at(now, 1, MAIN, &spans[1])));
	EXPECT_EQ(5, seen[2].end_ns);
	EXPECT_EQ(4, seen[3].end_ns);
}

TEST(a_span_outlasts_its_call_and_holds_the_next)
{
	ASSERT_EQ(0, begin());
	ASSERT_EQ(0, calls_enter(&calls, hit_at(2, 1, MAIN)));
	ASSERT_EQ(0, calls_begin_span(&calls, span_at(3, 1, MAIN - 64, &spans[0])));
	ASSERT_EQ(0, calls_exit(&calls, hit_at(4, 1, MAIN), CALL_RETURN));
	EXPECT_EQ(&spans[0].name, calls_innermost(&calls, 1));
	ASSERT_EQ(0, calls_enter(&calls, hit_at(5, 1, MAIN)));
	EXPECT_EQ(&points[0].name, calls_innermost(&calls, 1));
	ASSERT_EQ(0, calls_end_span(&calls, span_at(6, 1, MAIN - 32, &spans[0])));
	ASSERT_EQ(0, calls_exit(&calls, hit_at(7, 1, MAIN), CALL_RETURN));
	EXPECT_EQ(4, seen[2].end_ns);
	EXPECT_EQ(6, seen[3].end_ns);
	EXPECT_EQ(7, seen[5].end_ns);
	EXPECT_EQ(0, calls_depth(&calls, 1));
}

/* An event loop has several requests under way, and no key was given. */
TEST(spans_that_overlap_get_no_wrong_time)
{
	u64 began[8] = { 0 }, paired = 0;
	u8 value[16];

	ASSERT_EQ(0, begin());
	for (u64 now = 1; now <= HITS; now++) {
		struct moment moment = *span_at(now, 1, MAIN, &spans[0]);
		u64 *slot = &began[seeded_below(ARRAY_SIZE(began))], id = *slot ?: now;

		moment.args = value;
		moment.args_end = arg_put_number(value, ROLE_ARGUMENT, ARG_UINT, id);
		ASSERT_EQ(0, (*slot ? calls_end_span : calls_begin_span)(&calls, &moment));
		*slot = *slot ? 0 : now;
		for (size_t i = 0; i < ARRAY_SIZE(began); i++)
			ASSERT_EQ(0, seen[began[i]].end_ns);
		paired += seen[id].end_ns == now;
	}
	EXPECT_GT(paired, HITS / 10);
}

/* Any thread begins or ends any of a few keys, and now and then its hit is lost. */
TEST(no_key_pairs_with_a_later_end)
{
	static u64 true_end[HITS + 1];
	u64 open[4] = { 0 }, missed = 0, paired = 0;

	ASSERT_EQ(0, begin());
	for (u64 now = 1; now <= HITS; now++) {
		const struct moment *moment = span_at(now, 1 + seeded_below(THREADS), 0, &spans[2]);
		struct span_key key = { true, seeded_below(ARRAY_SIZE(open)), missed };
		u64 began = open[key.value];

		true_end[began] = now;
		open[key.value] = began ? 0 : now;
		if (!seeded_below(10))
			missed++;
		else if (began)
			ASSERT_EQ(0, calls_end_keyed(&calls, moment, key));
		else
			ASSERT_EQ(0, calls_begin_keyed(&calls, moment, key));
	}
	ASSERT_EQ(0, calls_end(&calls, HITS));
	for (size_t i = 1; i <= HITS; i++) {
		ASSERT_EQ(seen[i].end_ns, seen[i].end_ns ? true_end[i] : 0);
		paired += !!seen[i].end_ns;
	}
	EXPECT_GT(paired, HITS / 4);
	EXPECT_EQ(0, calls.bytes);
}

TEST(every_call_is_closed)
{
	ASSERT_EQ(0, begin());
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
	EXPECT_EQ(0, lookout.awaited);
	EXPECT_EQ(0, calls.bytes);
	calls_deinit(&calls);
	stream_deinit(&stream);
}

TEST_HARNESS_MAIN
