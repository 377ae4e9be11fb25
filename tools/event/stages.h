/* SPDX-License-Identifier: GPL-2.0 */
/* The stages of a stream, for stream.c and stages.c. */
#ifndef EVENT_STAGES_H
#define EVENT_STAGES_H

#include "event/stream.h"

/*
 * A record goes through these in order, and never back. A stage that makes a record, or lets
 * go of one that it held, enters it at a later stage.
 */
enum stage {
	STAGE_TALLY,	/* counts what the source gave, to check it against END */
	STAGE_BOUNDS,	/* starts the other stages at BEGIN, and settles the totals at END */
	STAGE_CONTEXT,	/* remembers names and facts, and drops repeats */
	STAGE_RENAMES,	/* gives a file that was left dirty its last name */
	STAGE_MIN_CALL, /* holds a call until its duration or its result decides */
	STAGE_FILTER,	/* the other filters */
	STAGE_NOTES,	/* puts in the notes of --notes */
	STAGE_LEGS,	/* keeps what a span may turn out to hold */
	STAGE_COUNT,	/* adds what is left to the totals */
	STAGE_VIEW,
	STAGE_RECORD,
};

/* A stage returns 0 to pass its record on, this if it goes no further, or an error. */
#define STAGE_TAKEN 1

typedef int stage_fn(struct stream *stream, enum record_kind kind, const struct iotrace_rec *rec);

stage_fn stage_bounds, stage_context, stage_renames, stage_min_call, stage_filter, stage_notes;

/* Runs the stages from @first on. Returns 0 or an error. */
int stream_enter(struct stream *stream, enum stage first, const struct iotrace_rec *rec);

/* Damage can take the header. What first needs a BEGIN then stands for the beginning. */
int stream_need_begin(struct stream *stream, u64 time_ns);
/* Lets go of what --min-call need not hold, given that nothing from before @now_ns is to come. */
int stream_release_calls(struct stream *stream, u64 now_ns);
/* Puts in the notes that are due by @time_ns. */
int stream_release_notes(struct stream *stream, u64 time_ns);

#endif
