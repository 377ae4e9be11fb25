/* SPDX-License-Identifier: GPL-2.0 */
/* A recording with its filters, for every subcommand that reads one. */
#ifndef RECORDING_READING_H
#define RECORDING_READING_H

#include "event/notes.h"
#include "event/stream.h"
#include "recording/playback.h"

struct reading_spec {
	const char *path;
	const struct filter_spec *filter;
	struct strings notes; /* paths */
	bool strict;
	bool needs_waits;
};

/* It is large. Zero it, and give its stream a view or a writer before reading_play(). */
struct reading {
	struct stream stream;

	const struct reading_spec *spec;
	struct reader reader;
	struct filter filter;
	struct notes notes;
	struct strings filters; /* as a new recording's facts will have them */
	bool open;
};

/* Close it in either case. */
int reading_open(struct reading *reading, const struct reading_spec *spec);
int reading_play(struct reading *reading);
/* After a reading that did not fail. */
int reading_exit_status(const struct reading *reading);
void reading_close(struct reading *reading);

/* The failure of needs_waits. A pipe cannot be read ahead, so there a view has to give it. */
int reading_refuse_no_waits(const char *name);

#endif
