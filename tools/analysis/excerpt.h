/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The notes that matter, of any number, in bounded memory: those inside the trace before those
 * outside, and of each those that are nearest to the trigger and to some records. Zeroed, it is
 * empty.
 */
#ifndef ANALYSIS_EXCERPT_H
#define ANALYSIS_EXCERPT_H

#include "analysis/samples.h"

#define EXCERPT_NOTES 1000
#define EXCERPT_BYTES (4U << 20)

struct kept_note {
	u64 number; /* how many came before it */
	bool outside;
	double remoteness;
	struct iotrace_rec rec[]; /* a NOTE */
};

struct excerpt {
	u64 seen;
	size_t count, bytes;
	struct kept_note **items;  /* as they came, which is by time */
	struct kept_note **ranked; /* after excerpt_finish(): the same, the nearest first */
};

/* What is known of the trace so far. */
struct excerpt_focus {
	u64 from_ns, to_ns;
	const struct samples *lists;
	size_t nr_lists;
	const struct record_trigger *trigger; /* or NULL */
};

/* Whether it is from 'iotracectl mark'. Only those come through a CPU's buffer. */
static inline bool note_is_mark(const struct iotrace_rec *note)
{
	return note->cpu != RECORD_NO_CPU;
}

int excerpt_add(struct excerpt *excerpt, const struct iotrace_rec *note,
		const struct excerpt_focus *focus);
/* Leaves at most EXCERPT_NOTES and EXCERPT_BYTES. */
int excerpt_finish(struct excerpt *excerpt, const struct excerpt_focus *focus);
void excerpt_deinit(struct excerpt *excerpt);

#endif
