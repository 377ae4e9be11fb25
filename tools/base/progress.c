// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/progress.h"
#include "base/units.h"

#define FIRST_NS (500 * NSEC_PER_MSEC)
#define EVERY_NS (200 * NSEC_PER_MSEC)
#define ERASE	 "\033[K"

void progress_start(struct progress *progress, u64 total)
{
	const char *term = getenv("TERM");

	*progress = (struct progress){ .total = total };
	if (isatty(STDERR_FILENO) && term && strcmp(term, "dumb") != 0)
		progress->due_ns = clock_ns(CLOCK_MONOTONIC) + FIRST_NS;
}

void progress_update(struct progress *progress, u64 done)
{
	u64 now_ns = progress->due_ns ? clock_ns(CLOCK_MONOTONIC) : 0;
	pid_t foreground;

	if (!now_ns || now_ns < progress->due_ns)
		return;
	progress->due_ns = now_ns + EVERY_NS;
	foreground = tcgetpgrp(STDERR_FILENO);
	if (foreground > 0 && foreground != getpgrp())
		return;
	progress->shown = true;
	/* The cursor goes back, so that a message from elsewhere overwrites the line. */
	if (progress->total)
		fprintf(stderr, "read %llu%% of %s" ERASE "\r",
			min_u64(done, progress->total) * 100 / progress->total,
			size_text(progress->total).text);
	else
		fprintf(stderr, "read %s" ERASE "\r", size_text(done).text);
}

void progress_clear(struct progress *progress)
{
	if (progress->shown)
		fputs(ERASE, stderr);
	progress->shown = false;
}
