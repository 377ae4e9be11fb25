/* SPDX-License-Identifier: GPL-2.0 */
/* A view that prints nothing: it collects all that a report shows, in bounded memory. */
#ifndef ANALYSIS_REPORT_MODEL_H
#define ANALYSIS_REPORT_MODEL_H

#include "analysis/charge.h"
#include "analysis/charts.h"
#include "analysis/excerpt.h"
#include "analysis/habits.h"
#include "analysis/verdict.h"

/* For all the tables together. */
#define REPORT_MODEL_BUDGET (40U << 20)
/* Of each list of I/Os. */
#define REPORT_MODEL_SAMPLES_MAX 100
#define REPORT_MODEL_SAMPLES	 10

enum report_list_id {
	LIST_SLOWEST,
	LIST_FAILED,
	LIST_STUCK,
	LIST_STALLS,
	LIST_CALLS,

	LIST_COUNT
};

/* A section of the report that lists records. Every format shows it from this alone. */
struct report_list {
	const char *name; /* the "type" of its lines in JSON, and its ID in the page */
	const char *title;
	bool ranked; /* it has the heaviest; otherwise the earliest, and JSON counts the rest */
	bool timed;  /* its records have ended, and have columns for their times */
	u32 tables;  /* the BY_BITs of the tables that it is shown with, besides the overview */
};

extern const struct report_list report_lists[LIST_COUNT];

/* The longest time of any I/O, on any layer, so that no list has a longer one. */
struct longest_io {
	u64 ns;
	enum {
		LONGEST_COUNTED,
		LONGEST_COVERED, /* the totals count another layer of its stack */
		LONGEST_STUCK,	 /* it was not seen to end */
	} kind;
};

struct report_model {
	struct view view; /* first, so that it can be cast back */
	u32 wanted;	  /* BY_BITs; from BEGIN on, only those that the trace can fill */
	u32 of_probes;	  /* those among them that are of hits and calls */
	enum measure_id sort;
	bool has_waits;

	/* After the view's end these are complete, and sorted. */
	struct verdict verdict;
	struct habits habits;
	struct groups tables[BY_COUNT]; /* a pair is in the place of its first key */
	struct samples lists[LIST_COUNT];
	struct excerpt notes;	/* those nearest to what these lists have */
	struct histogram times; /* the whole times of the I/Os that the totals count */
	struct longest_io longest;
	u64 from_ns, to_ns;		/* the time that rates are over */
	struct charts *charts;		/* or NULL */
	struct record_trigger foreseen; /* for the charts, or all zero */

	struct calltree tree;
	struct renames renames; /* for the lists and the charts */
	u64 renames_followed;	/* how much had been added when those last caught up */
};

/*
 * Tables that have the measure @sort are sorted by it; MEASURE_COUNT leaves each its own.
 * Each list keeps @samples, or REPORT_MODEL_SAMPLES if that is 0.
 */
void report_model_init(struct report_model *model, u32 wanted, enum measure_id sort, u64 samples);
/* Has the table of @by's first key go by all its keys. */
void report_model_group(struct report_model *model, struct grouping by);
/* Has it fill the charts too. @trigger is one that will come after BEGIN, or is all zero. */
int report_model_add_charts(struct report_model *model, const struct record_trigger *trigger);
void report_model_deinit(struct report_model *model);

/* A COMMAND narrows a trace as --pid does. @facts are those of its context. */
static inline bool is_of_command_alone(const struct strings *facts)
{
	return facts[FACT_ARGUMENT].count && !strings_has(&facts[FACT_FILTER], "--all");
}

/* Whether any of @trigger is in the time that the model covers. That is known after its end. */
static inline bool report_model_covers(const struct report_model *model,
				       const struct record_trigger *trigger)
{
	return trigger->start_ns <= model->to_ns && trigger->rec.time_ns >= model->from_ns;
}

#endif
