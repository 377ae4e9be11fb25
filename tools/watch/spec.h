/* SPDX-License-Identifier: GPL-2.0 */
/* The flags of 'watch'. */
#ifndef WATCH_SPEC_H
#define WATCH_SPEC_H

#include "base/base.h"

/* As typed, 0 and NULL stand for what was not given. */
struct watch_spec {
	const char *folder;
	u32 kinds; /* a bit for each enum trigger_kind */
	u64 slow_ns;
	u64 pressure; /* percent */
	u64 before_ns, after_ns;
	u64 history_size;
	u64 folder_size;
	const char *program; /* of --exec */
	const char *prometheus;
};

#endif
