/* SPDX-License-Identifier: GPL-2.0 */
/* Tells a program's log from notes that were written by hand, by its first lines. */
#ifndef RECORDING_LOG_SAMPLE_H
#define RECORDING_LOG_SAMPLE_H

#include "base/textfile.h"
#include "recording/log_time.h"

/* Uses up none of @file. Sets needs_date in @clock, which has the file's format. */
bool log_sample_is_log(const struct textfile *file, struct log_clock *clock);

/* What a line has, in which no time was found. */
enum log_oddity {
	ODD_NOTHING,
	ODD_TIME,
	ODD_DATE_ORDER, /* 01/03/2026 */
	ODD_UPTIME,
	ODD_FIELDS,
	ODD_DOCUMENT, /* JSON that is not an object to a line */
};

enum log_oddity log_oddity_of(const char *line);

#endif
