/* SPDX-License-Identifier: GPL-2.0 */
/* Makes notes of the stretch of a log that a trace covers, and keeps nothing of the rest. */
#ifndef RECORDING_LOG_FILE_H
#define RECORDING_LOG_FILE_H

#include "base/textfile.h"
#include "event/notes.h"
#include "recording/log_time.h"

/* A log that is open, and waits until the trace's times are known. */
struct log_file {
	struct textfile text;
	struct log_clock clock;
	s64 offset_ns;
	u32 index; /* among the files of the notes */
};

/* Call it after notes_set_stretch(). */
int log_file_read(struct log_file *file, struct notes *notes);

#endif
