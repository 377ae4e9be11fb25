/* SPDX-License-Identifier: GPL-2.0 */
/* Notes from files, which become NOTE records among a recording's. Zeroed, it is empty. */
#ifndef RECORDING_NOTES_H
#define RECORDING_NOTES_H

#include "event/context.h"
#include "event/when.h"

/* Of all the files together. */
#define NOTES_BYTES_MAX (32U << 20)
#define NOTES_MAX	500000
/* Of one note; every view can show this much. */
#define NOTE_TEXT_MAX 32767

struct note {
	union {
		struct when when;
		struct {
			const char *function;
			bool used;
		};
	};
	const char *text;
	u32 tid;
	u32 file, line;
};

struct note_file {
	const char *path;
	char *text;
};

struct notes {
	/* Set these two before notes_begin(). */
	void (*put)(void *data, const struct iotrace_rec *rec);
	void *data;

	struct note_file *files;
	struct note *timed, *on_calls;
	size_t nr_files, nr_timed, nr_on_calls;
	size_t bytes;
	size_t next; /* of the timed */
	u64 warnings;
};

/* @path must last. A bad line gets a warning, and the rest is used. */
int notes_read(struct notes *notes, const char *path);
void notes_deinit(struct notes *notes);

/* Places them on the clock of the trace. */
void notes_begin(struct notes *notes, const struct record_begin *begin);
/* Puts those that are due by @time_ns. */
void notes_put_until(struct notes *notes, u64 time_ns);
/* Puts those on the function of @call. */
void notes_put_before(struct notes *notes, struct context *context, const struct record_hit *call);
/* Warns of those whose function never came. */
void notes_end(struct notes *notes);

/*
 * If @text begins with a colour, raw or spelled out, returns its length, and points
 * *@codes at what follows its escape: "[31m". Else returns 0.
 */
size_t note_color(const char *text, const char **codes);
/* @text without its colours, for output that is not a terminal's. Valid until the next call. */
const char *note_plain(const char *text);

#endif
