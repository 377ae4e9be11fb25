/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The notes that were written in the viewer: ordinary notes files, whose first line names their
 * recording. Every reading of that recording merges them in.
 */
#ifndef RECORDING_NOTEBOOK_H
#define RECORDING_NOTEBOOK_H

#include <sys/stat.h>

#include "base/out.h"
#include "event/notes.h"

#define NOTEBOOK_SUFFIX ".notes"
/* Of the text of a note that is typed, with its NUL. */
#define JOT_SIZE 1024

enum notebook_place {
	NOTEBOOK_BESIDE, /* the recording */
	NOTEBOOK_HOME,	 /* in the user's folder for state, when that cannot be written */
	NOTEBOOK_PLACES
};

/* Zeroed, it has no place. */
struct notebook {
	char *paths[NOTEBOOK_PLACES]; /* or NULL */
	char heading[128];
	struct record_begin begin;
	struct stat recording;
};

struct jot {
	u64 time_ns;
	u32 tid;
	char text[JOT_SIZE]; /* one line of UTF-8, with no blank at either end */
};

/* A recording that has no name in a folder gets no place. */
int notebook_init(struct notebook *notebook, const char *path, const struct record_begin *begin);
void notebook_deinit(struct notebook *notebook);

/* Whether @path is one of its files, by whatever name. */
bool notebook_has(const struct notebook *notebook, const char *path);
/* Adds the notes of its files, but of none that @notes has already. Nobody asked for them, so it only says what fails. */
void notebook_read(const struct notebook *notebook, struct notes *notes);
/* Differs once any of its files has changed. */
u64 notebook_stamp(const struct notebook *notebook);

/*
 * Takes @gone out of one file, if it is still there, and puts @added in. Either may be NULL. The
 * change is on disk when this returns, and after a failure the file is as it was.
 */
int notebook_change(const struct notebook *notebook, enum notebook_place place,
		    const struct jot *gone, const struct jot *added);
/* As a line of such a file. */
void notebook_put_line(const struct notebook *notebook, struct out *out, const struct jot *jot);

#endif
