// SPDX-License-Identifier: GPL-2.0
/* A comparison as data for diff.js. */
#include "output/html/data.h"

#define FLAME_ROOM (500 << 10)
#define TEXT_SIZE  1000
#define SHEET_ROWS 50 /* unless --limit says otherwise */
#define ROWS_MAX   500
/* Of a distribution, for each doubling: as many as this, until there are too many in all. */
#define STEPS_MAX   16
#define BUCKETS_MAX 120

static void put_direction(struct page_data *data, const char *key, int direction)
{
	json_literal(&data->json, key, direction > 0 ? "1" : direction < 0 ? "-1" : "0");
}

static void put_sheet(void *page, const struct diff_sheet *sheet)
{
	struct page_data *data = page;
	struct json *json = &data->json;
	struct diff_line line;

	line.count = 0;
	json_open(json, NULL, '{');
	json_string(json, "id", sheet->table ? by_kinds[sheet->table->by].name : "total");
	json_string(json, "title", sheet->title);
	json_string(json, "name", sheet->name_title);
	json_string(json, "footer", sheet->footer);
	json_open(json, "rows", '[');
	for (size_t at = 0; at < sheet->count; at++) {
		if (!diff_sheet_line(sheet, at, &line))
			continue;
		json_open(json, NULL, '[');
		put_direction(data, NULL, line.direction);
		data_text(data, NULL, line.name.text, TEXT_SIZE);
		json_string(json, NULL, line.verdict);
		for (size_t i = 0; i < line.count; i++)
			json_string(json, NULL, line.cells[i].text);
		json_close(json, ']');
	}
	json_close(json, ']');
	json_open(json, "titles", '[');
	for (size_t i = 0; i < line.count; i++)
		json_string(json, NULL, line.titles[i]);
	json_close(json, ']');
	json_close(json, '}');
}

/* The bounds of buckets: @steps for each doubling, from 2 to the @first on. They are exact ones. */
struct scale {
	unsigned int first, steps, count;
};

static u64 scale_bound(const struct scale *scale, unsigned int index)
{
	static const u8 of_128[STEPS_MAX] = { 128, 134, 140, 146, 152, 159, 166, 173,
					      181, 189, 197, 206, 215, 225, 235, 245 };
	unsigned int power = scale->first + index / scale->steps;

	if (power > 63)
		return UINT64_MAX;
	return (u64)of_128[index % scale->steps * (STEPS_MAX / scale->steps)] << (power - 7);
}

/* It has a doubling to spare at each end. What is below 128 ns is in its first bucket. */
static struct scale scale_fit(const struct histogram *const times[SIDES])
{
	u64 longest = max_u64(times[BEFORE]->max, times[AFTER]->max);
	struct scale scale = { .first = 7, .steps = STEPS_MAX };
	unsigned int doublings;

	while (scale.first < 61 && !histogram_below(times[BEFORE], 4ULL << scale.first) &&
	       !histogram_below(times[AFTER], 4ULL << scale.first))
		scale.first++;
	doublings = 65 - __builtin_clzll(longest | 1ULL << scale.first) - scale.first;
	while (scale.steps * doublings > BUCKETS_MAX)
		scale.steps /= 2;
	scale.count = scale.steps * doublings;
	return scale;
}

static void put_spread(struct page_data *data, const char *key, const struct diff *diff,
		       enum row_time time)
{
	const struct histogram *const times[] = { &diff->sides[BEFORE].total.times[time],
						  &diff->sides[AFTER].total.times[time] };
	struct json *json = &data->json;
	struct scale scale;

	if (!times[BEFORE]->count && !times[AFTER]->count)
		return;
	scale = scale_fit(times);
	json_open(json, key, '{');
	json_open(json, "bounds", '[');
	for (unsigned int i = 0; i <= scale.count; i++)
		json_u64(json, NULL, scale_bound(&scale, i));
	json_close(json, ']');
	json_open(json, "sides", '[');
	for (enum side_id id = 0; id < SIDES; id++) {
		u64 counted = 0;

		json_open(json, NULL, '{');
		json_u64(json, "p50", histogram_quantile(times[id], 500));
		json_u64(json, "p99", histogram_quantile(times[id], 990));
		json_open(json, "counts", '[');
		for (unsigned int i = 1; i <= scale.count; i++) {
			u64 below = histogram_below(times[id], scale_bound(&scale, i));

			json_u64(json, NULL, below - counted);
			counted = below;
		}
		json_close(json, ']');
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

/* Otherwise every stack would seem to be new. */
static bool has_like_frames(const struct diff *diff)
{
	u32 unlike = diff_side_flags(&diff->sides[BEFORE]) ^ diff_side_flags(&diff->sides[AFTER]);

	return !(unlike & (BEGIN_ANY_STACKS | BEGIN_KERNEL_STACKS | BEGIN_TIMED | BEGIN_NO_DISKS));
}

/* Files are left out, since those that come and go would split the same code in two. */
static int put_flames(struct page_data *data, const struct diff *diff)
{
	struct json *json = &data->json;
	int err = 0;

	json_open(json, "flames", '[');
	for (enum side_id id = 0; id < SIDES && !err && has_like_frames(diff); id++) {
		const struct diff_side *side = &diff->sides[id];
		struct charts *charts = side->model.charts;
		struct flame *flame = diff->by_waits ? &charts->waits : &charts->without_files;

		err = flame_keep_names(flame);
		data->room = FLAME_ROOM;
		data_flame(data, NULL, flame,
			   diff->by_waits ? side->total.wait_ns : charts->flame_ns,
			   diff->by_waits ? side->total.waits : charts->flame_ios);
	}
	json_close(json, ']');
	json_open(json, "lengths", '[');
	for (enum side_id id = 0; id < SIDES; id++)
		json_u64(json, NULL, diff_side_ns(&diff->sides[id]));
	json_close(json, ']');
	json_bool(json, "perSecond", diff->per == PER_SECOND);
	json_bool(json, "isChanged", diff->outcome == OUTCOME_CHANGED);
	json_string(json, "measure", diff->by_waits ? "waiting" : "I/O time");
	json_string(json, "noun", diff->by_waits ? "wait" : "I/O");
	return err;
}

static void put_fact(struct page_data *data, const char *title, const char *text)
{
	json_open(&data->json, NULL, '[');
	json_string(&data->json, NULL, title);
	data_text(data, NULL, text, TEXT_SIZE);
	json_close(&data->json, ']');
}

static void put_sentences(struct page_data *data, const struct diff_report *report)
{
	const struct diff *diff = report->diff;
	struct json *json = &data->json;
	struct event_text words;

	data_text(data, "headline", diff_headline(&words, diff), TEXT_SIZE);
	put_direction(data, "direction", changes_direction(diff->total.changes));
	json_open(json, "facts", '[');
	put_fact(data, "Before", diff_side_text(&words, &diff->sides[BEFORE]));
	put_fact(data, "After", diff_side_text(&words, &diff->sides[AFTER]));
	put_fact(data, "Filters", diff_filters_text(&words, diff));
	put_fact(data, "Ranked by", diff_basis_text(diff));
	json_close(json, ']');
	json_open(json, "caveats", '[');
	for (size_t i = 0; i < diff->caveats.count; i++)
		data_text(data, NULL, diff->caveats.items[i], TEXT_SIZE);
	json_close(json, ']');
	json_open(json, "checks", '[');
	for (size_t i = 0; i < report->nr_checks; i++)
		put_fact(data, report->checks[i].result >= CHECK_UNDECIDED ? "bad" : "",
			 diff_check_text(&words, diff, &report->checks[i]));
	json_close(json, ']');
}

int data_add_diff(struct page_data *data, const struct diff_report *report)
{
	struct diff_report longer = *report;

	longer.limit = min_u64(report->limit ?: SHEET_ROWS, ROWS_MAX);
	put_sentences(data, report);
	put_spread(data, "ios", report->diff, TIME_MAIN);
	put_spread(data, "waits", report->diff, TIME_WAIT);
	json_open(&data->json, "sheets", '[');
	diff_sheets(&longer, put_sheet, data);
	json_close(&data->json, ']');
	return put_flames(data, report->diff);
}
