/* SPDX-License-Identifier: GPL-2.0 */
/* A line on a terminal that says how far a long reading has come. Zeroed, it shows nothing. */
#ifndef BASE_PROGRESS_H
#define BASE_PROGRESS_H

#include "base/base.h"

struct progress {
	u64 total;  /* in bytes; 0 if it is not known */
	u64 due_ns; /* 0 for never */
	bool shown;
};

/* Does nothing unless standard error is a terminal, with this process in its foreground. */
void progress_start(struct progress *progress, u64 total);
void progress_update(struct progress *progress, u64 done);
/* Call it before any other output. The next update brings the line back. */
void progress_clear(struct progress *progress);

#endif
