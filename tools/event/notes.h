/* SPDX-License-Identifier: GPL-2.0 */
/* Notes from files, which become NOTE records among a recording's. Zeroed, it is empty. */
#ifndef EVENT_NOTES_H
#define EVENT_NOTES_H

#include "event/clock.h"

/* Of one note; every view can show this much. */
#define NOTE_TEXT_MAX 32767

struct note {
	union {
		struct {
			struct when when;
			s64 ns;	      /* where it is placed */
			s64 other_ns; /* a later place that fits it as well, or 0 */
		};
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
	struct note_file *files;
	struct note *timed, *on_calls;
	size_t nr_files, nr_timed, nr_on_calls;
	size_t bytes;
	size_t next; /* of the timed */
	u64 warnings;
	bool has_dates, told_of_step;
	struct record_begin begin;
	struct clock_steps steps; /* add those that can be known before notes_begin() */
	u64 reached_ns;		  /* by the trace so far */
};

/* Says something about the line of @note, unless there has been too much of that. */
void notes_warn(struct notes *notes, const struct note *note, const char *format, ...)
	__printf(3, 4);
void notes_deinit(struct notes *notes);

/* Places them on the clock of the trace. */
void notes_begin(struct notes *notes, const struct record_begin *begin);
/* Moves those that are still to come, unless the step was known. */
int notes_put_clock(struct notes *notes, const struct record_clock *clock);
/* Takes the next timed note if it is due by @time_ns. Else returns NULL. */
const struct note *notes_next_due(struct notes *notes, u64 time_ns);
/* Returns the first of the *@count notes on @function. There must be notes on calls. */
const struct note *notes_on(struct notes *notes, const char *function, size_t *count);
/* Warns of those whose function never came, and of those whose time came twice. */
void notes_end(struct notes *notes);

/* Of a timed note, once it is placed. */
static inline u64 note_time(const struct note *note)
{
	return note->ns < 0 ? 0 : note->ns;
}

/*
 * If @text begins with a colour, raw or spelled out, returns its length, and points
 * *@codes at what follows its escape: "[31m". Else returns 0.
 */
size_t note_color(const char *text, const char **codes);
/* @text without its colours, for output that is not a terminal's. Valid until the next call. */
const char *note_plain(const char *text);

#endif
