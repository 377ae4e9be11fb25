// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/units.h"
#include "capture/wall_watch.h"

#define READINGS 3
/* Less than this is left until it has added up. */
#define STEP_MIN_NS (10 * NSEC_PER_USEC)

/* Without the timer, a step is still found by the next look. */
void wall_watch_init(struct wall_watch *watch)
{
	const struct itimerspec never = { .it_value.tv_sec = INT64_MAX / NSEC_PER_SEC };

	*watch = (struct wall_watch){
		.fd = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC),
	};
	if (watch->fd >= 0)
		timerfd_settime(watch->fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never,
				NULL);
}

void wall_watch_deinit(struct wall_watch *watch)
{
	if (watch->fd >= 0)
		close(watch->fd);
	watch->fd = -1;
}

/* The thread can be preempted between two clocks, so the quickest of a few readings is taken. */
static void wall_read(struct wall_watch *now)
{
	u64 wall_ns = 0;
	struct tm local;
	time_t seconds;

	now->error_ns = UINT64_MAX;
	for (int i = 0; i < READINGS; i++) {
		u64 before_ns = clock_ns(CLOCK_MONOTONIC), error_ns;

		wall_ns = clock_ns(CLOCK_REALTIME);
		error_ns = (clock_ns(CLOCK_MONOTONIC) - before_ns) / 2;
		if (error_ns < now->error_ns) {
			now->error_ns = error_ns;
			now->offset_ns = wall_ns - before_ns - error_ns;
		}
	}
	seconds = (time_t)(wall_ns / NSEC_PER_SEC);
	if (localtime_r(&seconds, &local))
		now->utc_offset = (int)local.tm_gmtoff;
}

bool wall_watch_look(struct wall_watch *watch)
{
	struct wall_watch now;
	u64 expiries, apart_ns;

	/* A read fails with ECANCELED once for each setting of the clock. */
	if (watch->fd >= 0 && read(watch->fd, &expiries, sizeof(expiries)) < 0 && errno != EAGAIN &&
	    errno != ECANCELED)
		wall_watch_deinit(watch);
	now = *watch;
	wall_read(&now);
	apart_ns = min_u64(now.offset_ns - watch->offset_ns, watch->offset_ns - now.offset_ns);
	if (apart_ns < STEP_MIN_NS + now.error_ns + watch->error_ns &&
	    now.utc_offset == watch->utc_offset)
		return false;
	*watch = now;
	return true;
}
