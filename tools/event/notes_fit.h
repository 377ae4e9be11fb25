/* SPDX-License-Identifier: GPL-2.0 */
/* How the times of one file of notes lie about a trace, so as to say why none is inside it. */
#ifndef EVENT_NOTES_FIT_H
#define EVENT_NOTES_FIT_H

#include "event/when.h"

/* Two zones differ by a number of quarters of an hour, and by at most this many. */
#define ZONE_QUARTERS (26 * 4)

/* On the clock of the trace. None is negative. An end that is not known yet is INT64_MAX. */
struct notes_stretch {
	s64 start_ns, end_ns; /* what the recording has */
	s64 from_ns, to_ns;   /* what the filter keeps; from_ns is not before start_ns */
};

struct fit_line {
	s64 ns;
	u32 number; /* or 0 if there is none */
};

struct notes_fit {
	u64 entries, shown;
	bool has_local;	     /* times without a zone */
	bool is_shifted;     /* by --clock-offset */
	enum when_lack lack; /* the most that a time has */
	s64 full_ns;	     /* of the earliest that there was no room for */
	/* The nearest on each side of the recording's start. */
	struct fit_line before, after;
	/* The earliest time without a zone in each quarter of an hour around that, or INT64_MAX. */
	s64 quarters_ns[2 * ZONE_QUARTERS + 1];
};

struct note;

void notes_fit_init(struct notes_fit *fit);
/* @note is at @ns, or up to @vague_ns later. */
void notes_fit_add(struct notes_fit *fit, const struct notes_stretch *stretch,
		   const struct note *note, s64 ns, s64 vague_ns);
/* These two are for when the recording's end is known. @utc_offset is the traced machine's. */
void notes_fit_tell_of_log(const struct notes_fit *fit, const char *path,
			   const struct notes_stretch *stretch, int utc_offset);
/* Notes that are written by hand may well be outside the trace, so this says less. */
void notes_fit_tell_of_notes(const struct notes_fit *fit, const char *path,
			     const struct notes_stretch *stretch, int utc_offset);

#endif
