// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>

#include "output/rows.h"
#include "output/stats/bars.h"

/* The first bucket ends at about a microsecond, and each of the others doubles. */
#define FIRST_BITS 10
#define BUCKETS	   (64 - FIRST_BITS + 1)
#define BAR	   "##############################"

#define TOTALS (MEASURE_BIT(MEASURE_IOS) | MEASURE_BIT(MEASURE_BYTES) | MEASURE_BIT(MEASURE_ERRORS))

static const char *const time_keys[TIME_COUNT] = { "latency", "queue", "device" };

static u64 bucket_start(unsigned int bucket)
{
	if (bucket == BUCKETS)
		return UINT64_MAX;
	return bucket ? 1ULL << (FIRST_BITS + bucket - 1) : 0;
}

static u64 bucket_count(const struct histogram *histogram, unsigned int bucket)
{
	u64 below = bucket + 1 < BUCKETS ? histogram_below(histogram, bucket_start(bucket + 1)) :
					   histogram->count;

	return below - histogram_below(histogram, bucket_start(bucket));
}

static void put_buckets(struct out *out, const struct group *group)
{
	unsigned int first = BUCKETS, last = 0;
	u64 counts[TIME_COUNT][BUCKETS], most = 1;

	for (enum io_time time = 0; time < TIME_COUNT; time++) {
		for (unsigned int i = 0; i < BUCKETS; i++) {
			counts[time][i] = bucket_count(&group->times[time], i);
			first = counts[time][i] && i < first ? i : first;
			last = counts[time][i] && i > last ? i : last;
			most = max_u64(most, counts[TIME_LATENCY][i]);
		}
	}
	for (unsigned int i = first; i <= last; i++) {
		int length = (int)((counts[TIME_LATENCY][i] * strlen(BAR) + most - 1) / most);

		out_printf(out, "%9s - %9s", ms_text(bucket_start(i)).text,
			   ms_text(bucket_start(i + 1)).text);
		for (enum io_time time = 0; time < TIME_COUNT; time++) {
			if (group->times[time].count)
				out_printf(out, " %9llu", counts[time][i]);
			else
				out_printf(out, " %9s", "-");
		}
		out_printf(out, "%s%.*s\n", length ? " " : "", length, BAR);
	}
}

static void put_quantiles(struct out *out, const struct group *group)
{
	for (enum measure_id id = MEASURE_P50; id <= MEASURE_MAX; id++) {
		char title[NUMBER_SIZE] = "";

		for (size_t i = 0; measures[id].title[i]; i++)
			title[i] = (char)tolower(measures[id].title[i]);
		out_printf(out, "%21s", title);
		for (enum io_time time = 0; time < TIME_COUNT; time++) {
			const struct histogram *histogram = &group->times[time];
			u64 ns = histogram_quantile(histogram, measures[id].per_mille);

			out_printf(out, " %9s", histogram->count ? ms_text(ns).text : "-");
		}
		out_string(out, "\n");
	}
}

void bars_text(const struct stats_table *table)
{
	const struct group *group = NULL;
	struct out *out = table->out;
	struct event_text words;
	u64 shown = 0;

	while ((group = stats_table_next(table, group, &shown))) {
		out_string(out, table->color ? "\n" BOLD : "\n");
		out_text(out, stats_table_label(&words, table, group), 0);
		out_printf(out, "%s: %llu I/O%s, %s", table->color ? PLAIN : "", group->ios,
			   group->ios == 1 ? "" : "s", size_text(group->bytes).text);
		if (group->errors)
			out_printf(out, ", %llu failed", group->errors);
		if (group->ios > group->times[TIME_LATENCY].count)
			out_printf(out, ", %llu from before the trace",
				   group->ios - group->times[TIME_LATENCY].count);
		out_string(out, "\n");
		if (!group->times[TIME_LATENCY].count)
			continue;
		out_printf(out, "%9s   %9s %9s %9s %9s\n", "FROM(ms)", "TO(ms)", "LAT", "QUE",
			   "DEV");
		put_buckets(out, group);
		put_quantiles(out, group);
	}
	stats_table_text_footer(table, shown);
}

static void histogram_json(struct json *json, const char *key, const struct histogram *histogram)
{
	json_open(json, key, '{');
	json_u64(json, "count", histogram->count);
	json_u64(json, "sum_ns", histogram->sum);
	for (enum measure_id id = MEASURE_P50; id <= MEASURE_MAX; id++)
		json_u64(json, measures[id].key,
			 histogram_quantile(histogram, measures[id].per_mille));
	json_open(json, "buckets", '[');
	for (unsigned int i = 0; i < BUCKETS; i++) {
		u64 count = bucket_count(histogram, i);

		if (!count)
			continue;
		json_open(json, NULL, '{');
		json_u64(json, "from_ns", bucket_start(i));
		json_u64(json, "to_ns", bucket_start(i + 1));
		json_u64(json, "count", count);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

void bars_json(const struct stats_table *table)
{
	const struct group *group = NULL;
	struct cells cells;
	u64 shown = 0;

	stats_table_json_table(table);
	while ((group = stats_table_next(table, group, &shown))) {
		struct json json = json_begin_line(table->out, "hist");

		stats_table_key(&cells, table, group, FORMAT_JSON);
		stats_table_measures(&cells, table, group, TOTALS);
		cells_json(&json, &cells);
		for (enum io_time time = 0; time < TIME_COUNT; time++)
			if (group->times[time].count)
				histogram_json(&json, time_keys[time], &group->times[time]);
		json_end_line(&json);
	}
}

/* Returns whether the bucket has any I/O. */
static bool bucket_cells(struct cells *cells, const struct stats_table *table,
			 const struct group *group, unsigned int bucket)
{
	bool used = false;

	stats_table_key(cells, table, group, FORMAT_CSV);
	cells_add_number(cells, "from_ns", true, bucket_start(bucket));
	cells_add_number(cells, "to_ns", true, bucket_start(bucket + 1));
	for (enum io_time time = 0; time < TIME_COUNT; time++) {
		u64 count = bucket_count(&group->times[time], bucket);

		cells_add_number(cells, time_keys[time], true, count);
		used = used || count;
	}
	return used;
}

void bars_csv_titles(const struct stats_table *table)
{
	struct cells cells;

	bucket_cells(&cells, table, &table->groups->rest, 0);
	cells_csv_titles(table->out, &cells);
}

void bars_csv(const struct stats_table *table)
{
	const struct group *group = NULL;
	struct cells cells;
	u64 shown = 0;

	while ((group = stats_table_next(table, group, &shown)))
		for (unsigned int i = 0; i < BUCKETS; i++)
			if (bucket_cells(&cells, table, group, i))
				cells_csv(table->out, &cells);
}
