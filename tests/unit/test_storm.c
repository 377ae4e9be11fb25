// SPDX-License-Identifier: GPL-2.0
/* Storms that last for longer than a guest's test can. Times are in seconds. */
#include <kselftest_harness.h>

#include "watch/storm.h"

#define S NSEC_PER_SEC

static struct storm storm = { .after_ns = 10 * S };

static bool add(enum trigger_kind kind, u64 start, u64 end, u8 flags)
{
	struct record_trigger trigger = {
		.rec.time_ns = end * S, .start_ns = start * S, .kind = kind, .flags = flags
	};

	return storm_add(&storm, &trigger, 7);
}

/* Closes the incident if that is due, and returns why. */
static enum end_reason advance(u64 now)
{
	enum end_reason reason = storm_advance(&storm, now * S);

	if (reason)
		storm_close(&storm, now * S);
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

TEST(a_hang_holds_its_incident_open)
{
	struct stuck_event wait = { 100 * S, .tid = 7 };

	add(TRIGGER_WAIT, 100, 101, TRIGGER_STUCK);
	storm_hold(&storm, wait);
	storm_release(&storm, (struct stuck_event){ 90 * S, .dev = 8 });
	EXPECT_EQ(ENDED_UNKNOWN, advance(160));
	storm_release(&storm, wait);
	EXPECT_FALSE(add(TRIGGER_WAIT, 100, 161, 0));
	EXPECT_EQ(ENDED_INCIDENT, advance(171));
	EXPECT_TRUE(storm.worst.rec.time_ns == 161 * S && !storm.worst.flags);
}

TEST(a_hang_for_good_hides_no_later_stall)
{
	add(TRIGGER_IO, 100, 101, TRIGGER_STUCK);
	storm_hold(&storm, (struct stuck_event){ 100 * S, .dev = 8 });
	EXPECT_EQ(ENDED_LIMIT, advance(221));
	EXPECT_EQ(221 * S, storm.worst.rec.time_ns);
	EXPECT_EQ(ENDED_UNKNOWN, advance(231));
	EXPECT_TRUE(add(TRIGGER_WAIT, 231, 232, 0));
}

TEST(an_event_names_the_incident_before_pressure_or_a_snapshot)
{
	add(TRIGGER_SNAPSHOT, 100, 100, 0);
	add(TRIGGER_PRESSURE, 96, 101, 0);
	EXPECT_EQ(TRIGGER_PRESSURE, storm.worst.kind);
	add(TRIGGER_IO, 101, 102, 0);
	add(TRIGGER_SNAPSHOT, 103, 103, 0);
	EXPECT_TRUE(storm.worst.kind == TRIGGER_IO && storm.worst.count == 4);
	EXPECT_EQ(96 * S, storm.start_ns);
}

TEST_HARNESS_MAIN
