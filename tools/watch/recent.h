/* SPDX-License-Identifier: GPL-2.0 */
/* The recent past: a size-capped recording that lies in memory. */
#ifndef WATCH_RECENT_H
#define WATCH_RECENT_H

#include "recording/writer.h"

/* It is large. Zero it. */
struct recent {
	struct writer writer;
	struct out out;
	void *map;
	u64 size;
};

/* It takes all its memory at once. Call recent_deinit() in either case. */
int recent_init(struct recent *recent, u64 size);
void recent_deinit(struct recent *recent);

/* Returns a descriptor of a copy, which is a recording that has not ended; or an error. */
int recent_copy(struct recent *recent);

#endif
