/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the files of --notes. Each is a log, or has lines of TIME TEXT or FUNCTION TEXT. */
#ifndef RECORDING_NOTES_FILE_H
#define RECORDING_NOTES_FILE_H

#include "recording/log_file.h"

/* How the times of a file are read. Zeroed, it changes nothing. */
struct notes_style {
	const char *time_format;
	bool is_notebook; /* it is no log, and one line that is not UTF-8 costs no others */
	bool has_offset;
	s64 offset_ns; /* is added to each time */
};

/*
 * @path must last. A bad line gets a warning, and the rest is used. Returns 1 if the file is a log,
 * which is then left open in @log for log_file_read(); else 0 or an error.
 */
int notes_read(struct notes *notes, const char *path, const struct notes_style *style,
	       struct log_file *log);

#endif
