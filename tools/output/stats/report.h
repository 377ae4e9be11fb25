/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a report says, in its order: the trigger if there is one, the verdict if there are waits,
 * lines about the whole trace, then sections. report.c has that once, and the text, the JSON and
 * the HTML page each only lay it out.
 */
#ifndef OUTPUT_STATS_REPORT_H
#define OUTPUT_STATS_REPORT_H

#include "analysis/report_model.h"
#include "output/stats/stats_table.h"

/* Of each table and list in the overview, unless --limit says otherwise. */
#define REPORT_ROWS 10

struct report {
	struct out *out;
	struct stream *stream; /* that has ended */
	const struct report_model *model;
	const struct filter_spec *filter; /* the report's own */
	u32 tables;			  /* the BY_BITs to show, of those that the model has */
	bool overview;			  /* also list the slowest I/Os, and keep tables short */
	u64 limit;			  /* or 0 */
	bool color;
};

#define REPORT_HABITS_TITLE "Habits that cost time"
#define REPORT_DIRTY_TITLE  "Left dirty by the command"

/* Where a line is shown. */
#define LINE_IN_TEXT	 (1U << 0)
#define LINE_IN_FACTS	 (1U << 1) /* of the page */
#define LINE_IN_WARNINGS (1U << 2) /* likewise */

/* It reads as its title, its words and then its text. */
struct report_line {
	const char *title;
	unsigned int places;
	bool alarming;
	const struct strings *words; /* from users, so not escaped; or NULL */
	const char *text;	     /* the tool's own, or NULL */
	const char *lead; /* if not NULL, a warning begins with this in place of the title */
	/* If the count is not 0, these two become the text. */
	u64 count;
	const char *unit;
	/* For what a replay's JSON lacks: the key of the words in "header", or of count in "summary". */
	const char *key;
};

typedef void report_line_fn(void *data, const struct report_line *line);

/* A list that is empty is left out. A table is not. */
struct report_renderer {
	void (*table)(void *data, struct stats_table *table);
	void (*list)(void *data, const struct report_list *list, const struct samples *samples);
	void (*notes)(void *data, const struct excerpt *notes);
	void (*dirty)(void *data, const struct dirty *dirty); /* or NULL */
	/* It is to show the first @count. */
	void (*habits)(void *data, const struct habits *habits, size_t count);
};

/* The VERDICT_ flags of what it shows besides the causes. */
unsigned int report_verdict_sections(const struct report *report);
/* Puts none if the recording has no trigger. */
void report_trigger_lines(const struct report *report, report_line_fn *put, void *data);
void report_lines(const struct report *report, report_line_fn *put, void *data);
void report_sections(const struct report *report, const struct report_renderer *renderer,
		     void *data);
struct stats_table report_stats_table(const struct report *report, enum by by);
/* What to say after model->longest. It may be empty. */
const char *report_longest_remark(const struct report_model *model);
/* Why the recording ended, or NULL. */
const char *report_end_text(const struct report *report);
/* What the wall clock read at @time_ns, if that is known. */
struct wall_time report_wall(const struct report *report, u64 time_ns);
/* What people read for an item of a list. It is not escaped. */
const char *report_item_text(struct event_text *words, struct sample *sample);

void report_text(const struct report *report);
void report_json(const struct report *report);
/* It has room for one table alone, so the rest that must be known goes to standard error. */
void report_csv(const struct report *report, enum by by);

#endif
