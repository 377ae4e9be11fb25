/* SPDX-License-Identifier: GPL-2.0 */
/* Notes from files, which become NOTE records among a recording's. Zeroed, it is empty. */
#ifndef EVENT_NOTES_H
#define EVENT_NOTES_H

#include "base/text.h"
#include "event/clock.h"
#include "event/notes_fit.h"

/* Of one note; every view can show this much. */
#define NOTE_TEXT_MAX 32767
/* Of all the files together. */
#define NOTES_BYTES_MAX (32U << 20)
#define NOTES_MAX	500000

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
	size_t texts_before, bytes_before; /* of the files that were read earlier */
	bool is_log;			   /* only its notes inside the trace are shown */
	struct notes_fit fit;
};

/* The text of a note, as it is put together. It stops growing once it is too long for one. */
struct note_draft {
	size_t len;
	char text[NOTE_TEXT_MAX + 2];
};

static inline void note_draft_clear(struct note_draft *draft)
{
	draft->len = 0;
	*draft->text = '\0';
}

static inline void note_draft_add(struct note_draft *draft, const char *text, size_t len)
{
	len = min_u64(len, NOTE_TEXT_MAX + 1 - draft->len);
	memcpy(draft->text + draft->len, text, len);
	draft->len += len;
	draft->text[draft->len] = '\0';
}

struct notes {
	struct note_file *files;
	struct note *timed, *on_calls;
	size_t nr_files, nr_timed, nr_on_calls;
	struct strings texts;
	size_t bytes; /* whoever adds notes counts these */
	size_t next;  /* of the timed */
	u64 warnings;
	bool has_dates, told_of_step;
	bool is_placed; /* none has been added since notes_begin() */
	struct record_begin begin;
	struct clock_steps steps; /* add those that can be known before notes_begin() */
	u64 reached_ns;		  /* by the trace so far */
	struct notes_stretch stretch;
	/* For a recording that cannot be read ahead: */
	void (*at_begin)(struct notes *notes); /* may add notes; notes->begin is set */
	const u64 *latest_ns;		       /* the time of its latest record */
};

/* Says something about the line of @note, unless there has been too much of that. */
void notes_warn(struct notes *notes, const struct note *note, const char *format, ...)
	__printf(3, 4);
void notes_deinit(struct notes *notes);
/*
 * Adds a copy of @note, with copies of @text and @function, which is NULL for a timed one.
 * Returns 0, 1 if there is no room, or an error.
 */
int notes_add(struct notes *notes, const struct note *note, const char *function, const char *text);
/* Of a recording that has @begin, and nothing before @since_ns or after @end_ns. */
void notes_set_stretch(struct notes *notes, const struct record_begin *begin, u64 since_ns,
		       u64 end_ns, u64 from_ns, u64 to_ns);

/* Begins a file that is no log. @path must last. */
int notes_add_file(struct notes *notes, const char *path);
/* Forgets the files from the one at @index on, whose notes are the last that were added. */
void notes_drop_files(struct notes *notes, size_t index);

/* Places them on the clock of the trace. Called again, it goes back to the first. */
void notes_begin(struct notes *notes, const struct record_begin *begin);
/* Moves those that are still to come, unless the step was known. */
int notes_put_clock(struct notes *notes, const struct record_clock *clock);
/* Takes the next timed note if it is due by @time_ns. Else returns NULL. */
const struct note *notes_next_due(struct notes *notes, u64 time_ns);
/* Passes over the next timed note if it is @held, which the recording has too. */
void notes_pass_copy(struct notes *notes, const struct iotrace_rec_note *held);
/* Returns the first of the *@count notes on @function. There must be notes on calls. */
const struct note *notes_on(struct notes *notes, const char *function, size_t *count);
/* Tells of those whose function never came or whose time came twice, and of what logs lost. */
void notes_end(struct notes *notes);
/* In place of that, for notes that are played many times: says beforehand what can be known. */
void notes_tell_ahead(struct notes *notes, const struct record_begin *begin);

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
/* Takes the next line of a note off *@rest, which is NULL after the last. It is not escaped. */
const char *note_next_line(const char **rest);

#endif
