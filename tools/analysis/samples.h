/* SPDX-License-Identifier: GPL-2.0 */
/* The few records that weigh most, each with the names that the stream may forget. */
#ifndef ANALYSIS_SAMPLES_H
#define ANALYSIS_SAMPLES_H

#include "analysis/renames.h"
#include "event/context.h"

struct sample {
	u64 weight;
	u64 named_ns;		/* its files have the names that they had then */
	struct context context; /* enough for the fields and the text of this record */
	struct iotrace_rec rec[];
};

/* Zero it, then set the first. */
struct samples {
	size_t limit;

	u64 seen;
	size_t count;
	struct sample **items; /* the heaviest first, and among equals the earliest */
};

int samples_insert(struct samples *samples, struct context *context, const struct iotrace_rec *rec,
		   u64 weight);

/* @rec may be of any kind that views get. */
static inline int samples_offer(struct samples *samples, struct context *context,
				const struct iotrace_rec *rec, u64 weight)
{
	samples->seen++;
	if (samples->count == samples->limit &&
	    (!samples->count || weight <= samples->items[samples->count - 1]->weight))
		return 0;
	return samples_insert(samples, context, rec, weight);
}

void samples_remove(struct samples *samples, size_t index);
/* Gives their files the names that they have after @renames. */
int samples_follow(struct samples *samples, const struct renames *renames);
/* Leaves it empty, and fit for use. */
void samples_clear(struct samples *samples);

#endif
