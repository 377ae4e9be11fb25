/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The JSON inside the page. Each part has an allowance of bytes, and puts what matters most
 * first, so no recording can make the page large.
 */
#ifndef OUTPUT_HTML_DATA_H
#define OUTPUT_HTML_DATA_H

#include "output/stats/diff.h"
#include "output/stats/report.h"

struct word;

struct page_data {
	struct json json;
	u64 begin_ns; /* times in the page count from this */
	s64 room;     /* left to the present part */
	struct word *words;
};

/* Escapes @text as for a terminal, and cuts it to @size. */
void data_text(struct page_data *data, const char *key, const char *text, size_t size);
/*
 * Adds the place of @text, which is escaped already, in the list of words; or null if it is
 * new and there is no room. @text must last until data_end_words().
 */
void data_word(struct page_data *data, const char *text, size_t len);
void data_end_words(struct page_data *data, const char *key);
void data_time(struct page_data *data, const char *key, u64 time_ns);

/* Each stack is [time, count, frame, ...]. The sums include the stacks that are left out. */
void data_flame(struct page_data *data, const char *key, const struct flame *flame, u64 sum_ns,
		u64 count);

/* Each adds members to the page's object. */
int data_add_timelines(struct page_data *data, const struct report *report);
void data_add_flames(struct page_data *data, const struct report_model *model);
void data_add_verdict(struct page_data *data, const struct verdict *verdict);
void data_add_report(struct page_data *data, const struct report *report);
int data_add_diff(struct page_data *data, const struct diff_report *report);

#endif
