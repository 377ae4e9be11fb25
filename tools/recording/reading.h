/* SPDX-License-Identifier: GPL-2.0 */
/* A recording with its filters, for every subcommand that reads one. */
#ifndef RECORDING_READING_H
#define RECORDING_READING_H

#include "event/stream.h"
#include "recording/notebook.h"
#include "recording/notes_file.h"
#include "recording/playback.h"

#define NOTES_FILES_MAX 1024

struct reading_spec {
	const char *path;
	const struct filter_spec *filter;
	struct strings notes; /* paths */
	/* The first is for every file, unless a file's own, at its index plus one, says otherwise. */
	struct notes_style styles[1 + NOTES_FILES_MAX];
	size_t latest_style; /* while the flags are read */
	bool strict;
	bool needs_waits;
	bool leaves_notebook; /* to the caller, who is to change it */
};

/* It is large. Zero it, and give its stream a view or a writer before reading_play(). */
struct reading {
	struct stream stream;

	const struct reading_spec *spec;
	struct reader reader;
	struct filter filter;
	struct notes notes;
	struct notebook notebook;
	struct log_file *logs; /* open, until they are read */
	size_t nr_logs;
	struct strings filters; /* as a new recording's facts will have them */
	bool open, has_damaged_head;
};

/* Close it in either case. */
int reading_open(struct reading *reading, const struct reading_spec *spec);
/* Fills in the outline of its filter's range, unless the recording can be read only once. */
int reading_need_outline(struct reading *reading);
int reading_play(struct reading *reading);
/* After a reading that did not fail. */
int reading_exit_status(const struct reading *reading);
void reading_close(struct reading *reading);

/* What a reading does for its own filter. @reader is at its start afterwards. */
int filter_look_ahead(struct filter *filter, struct reader *reader);
int filter_need_outline(struct filter *filter, struct reader *reader);

/* The failure of needs_waits. A pipe cannot be read ahead, so there a view has to give it. */
int reading_refuse_no_waits(const char *name);

#endif
