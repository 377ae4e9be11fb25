/* SPDX-License-Identifier: GPL-2.0 */
/* Notices a step of the wall clock: by a user, a time daemon, a suspend or summer time. */
#ifndef CAPTURE_WALL_WATCH_H
#define CAPTURE_WALL_WATCH_H

#include "base/base.h"

struct wall_watch {
	int fd;	       /* readable once the clock has been set; or -1 */
	u64 offset_ns; /* CLOCK_REALTIME less CLOCK_MONOTONIC */
	u64 error_ns;  /* of that */
	int utc_offset;
};

void wall_watch_init(struct wall_watch *watch);
void wall_watch_deinit(struct wall_watch *watch);
/* Returns whether the offsets have changed. */
bool wall_watch_look(struct wall_watch *watch);

#endif
