// SPDX-License-Identifier: GPL-2.0
/* Storms that last for longer than a guest's test can. Times are in seconds. */
#include <kselftest_harness.h>

#include "watch/storm.h"

#define S NSEC_PER_SEC

static struct storm storm = { .after_ns = 10 * S };

static struct record_trigger saved;

static struct fired fired(enum trigger_kind kind, u64 start, u64 end, u8 flags)
{
	return (struct fired){ .trigger = { .rec.time_ns = end * S,
					    .start_ns = start * S,
					    .kind = kind,
					    .flags = flags } };
}

static bool add(enum trigger_kind kind, u64 start, u64 end, u8 flags)
{
	struct fired trigger = fired(kind, start, end, flags);

	return storm_add(&storm, &trigger);
}

/* A thread's wait is reported as stuck after a second. */
static struct stuck_event hang(u64 start, u32 tid)
{
	struct fired trigger = fired(TRIGGER_WAIT, start, start + 1, TRIGGER_STUCK);
	struct stuck_event event = { start * S, .tid = tid };

	storm_add(&storm, &trigger);
	storm_hold(&storm, &trigger, event);
	return event;
}

/* Closes the incident if that is due, and returns why. */
static enum end_reason advance(u64 now)
{
	enum end_reason reason = storm_advance(&storm, now * S);

	if (reason) {
		saved = storm_worst(&storm, now * S).trigger;
		storm_close(&storm, now * S);
	}
	return reason;
}

TEST(an_hour_of_stalls_is_one_incident_unless_one_is_much_worse)
{
	unsigned int opened = 0, closed = 0;

	for (u64 now = 100; now < 3700; now += 5) {
		opened += add(TRIGGER_WAIT, now - 2 - now % 2, now, 0);
		closed += advance(now) == ENDED_LIMIT;
	}
	EXPECT_TRUE(opened == 1 && closed == 1);
	EXPECT_TRUE(add(TRIGGER_WAIT, 3694, 3700, 0));
	EXPECT_EQ(ENDED_UNKNOWN, advance(3709));
	EXPECT_EQ(ENDED_INCIDENT, advance(3710));
	EXPECT_TRUE(add(TRIGGER_WAIT, 3710, 3711, 0));
}

TEST(a_disk_that_fails_for_ever_hides_no_stall)
{
	unsigned int errors = 0, stalls = 0;

	for (u64 now = 100; now < 100 + 3 * 3600; now += 5) {
		add(TRIGGER_ERROR, now, now, 0);
		if (now == 1000)
			add(TRIGGER_WAIT, now - 1, now, 0);
		if (advance(now))
			++*(saved.kind == TRIGGER_ERROR ? &errors : &stalls);
	}
	EXPECT_TRUE(errors == 3 && stalls == 1);
}

TEST(a_hang_holds_its_incident_open)
{
	struct stuck_event wait = hang(100, 7);

	storm_release(&storm, (struct stuck_event){ 90 * S, .dev = 8 });
	EXPECT_EQ(ENDED_UNKNOWN, advance(160));
	EXPECT_FALSE(storm_release(&storm, wait));
	EXPECT_FALSE(add(TRIGGER_WAIT, 100, 161, 0));
	EXPECT_EQ(ENDED_INCIDENT, advance(171));
	EXPECT_TRUE(saved.rec.time_ns == 161 * S && !saved.flags);
}

TEST(a_long_hang_names_its_incident_and_hides_no_later_stall)
{
	struct stuck_event wait = hang(100, 7);

	add(TRIGGER_IO, 110, 115, 0);
	EXPECT_EQ(ENDED_LIMIT, advance(221));
	EXPECT_TRUE(saved.start_ns == 100 * S && saved.rec.time_ns == 221 * S);
	EXPECT_EQ(ENDED_UNKNOWN, advance(231));
	EXPECT_TRUE(add(TRIGGER_WAIT, 231, 232, 0));
	EXPECT_TRUE(storm_release(&storm, wait));
}

TEST(an_event_names_the_incident_before_pressure_or_a_snapshot)
{
	add(TRIGGER_SNAPSHOT, 100, 100, 0);
	add(TRIGGER_PRESSURE, 96, 101, 0);
	EXPECT_EQ(TRIGGER_PRESSURE, storm.worst.trigger.kind);
	add(TRIGGER_IO, 101, 102, 0);
	add(TRIGGER_SNAPSHOT, 103, 103, 0);
	EXPECT_EQ(ENDED_INCIDENT, advance(113));
	EXPECT_TRUE(saved.kind == TRIGGER_IO && saved.count == 4);
	EXPECT_TRUE(storm.start_ns == 96 * S && trigger_severity(&saved) == 60 * S);
}

TEST_HARNESS_MAIN
