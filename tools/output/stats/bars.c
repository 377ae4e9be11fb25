// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>

#include "output/rows.h"
#include "output/stats/bars.h"

/* The first bucket ends at about a microsecond, and each of the others doubles. */
#define FIRST_BITS 10
#define BUCKETS	   (64 - FIRST_BITS + 1)
#define BAR	   "##############################"

#define TOTALS (MEASURE_BIT(MEASURE_IOS) | MEASURE_BIT(MEASURE_BYTES) | MEASURE_BIT(MEASURE_ERRORS))

#define WAIT_TOTALS MEASURE_RANGE(MEASURE_WAIT, MEASURE_WAITS)

#define CALL_TOTALS (MEASURE_RANGE(MEASURE_CALLS, MEASURE_UNTIMED) | MEASURE_BIT(MEASURE_HITS))

#define FILE_TOTALS MEASURE_RANGE(MEASURE_FILE_OPS, MEASURE_FILE_ERRORS)

#define MORE_TOTALS \
	(MEASURE_BIT(MEASURE_SHARED) | MEASURE_RANGE(MEASURE_BENEATH_IOS, MEASURE_BENEATH_BYTES))

enum series {
	SERIES_WHOLE,
	SERIES_HELD,
	SERIES_LATENCY,
	SERIES_QUEUE,
	SERIES_DEVICE,
	SERIES_WAIT, /* those before it are of I/O */
	SERIES_CALL,

	SERIES_COUNT
};

static const struct {
	const char *key, *title;
	enum row_time time;
} all_series[SERIES_COUNT] = {
	[SERIES_WHOLE] = { "whole", "WHOLE", TIME_MAIN },
	[SERIES_HELD] = { "held", "HELD", TIME_HELD },
	[SERIES_LATENCY] = { "latency", "LAT", TIME_LATENCY },
	[SERIES_QUEUE] = { "queue", "QUE", TIME_QUEUE },
	[SERIES_DEVICE] = { "device", "DEV", TIME_DEVICE },
	[SERIES_WAIT] = { "wait", "WAIT", TIME_WAIT },
	[SERIES_CALL] = { "call", "CALL", TIME_CALL },
};

/* The series that have a column, and the time that the bars show. */
struct chart {
	enum series from, end;
	enum row_time bars;
};

/* A table of disks has no whole time, and goes by the latency. */
static enum series first_series(const struct stats_table *table)
{
	if (grouping_has_cause(&table->groups->by))
		return SERIES_WAIT;
	return grouping_is_of_disks(&table->groups->by) ? SERIES_HELD : SERIES_WHOLE;
}

static const struct histogram *series_histogram(const struct stats_table *table,
						const struct group *group, enum series series)
{
	if (series == SERIES_LATENCY && grouping_is_of_disks(&table->groups->by))
		return &group->times[TIME_MAIN];
	return &group->times[all_series[series].time];
}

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

static void put_buckets(const struct stats_table *table, const struct group *group,
			struct chart chart)
{
	u64 counts[SERIES_COUNT][BUCKETS], bars[BUCKETS], most = 1;
	unsigned int first = BUCKETS, last = 0;
	struct out *out = table->out;

	for (unsigned int i = 0; i < BUCKETS; i++) {
		for (enum series series = chart.from; series < chart.end; series++) {
			counts[series][i] = bucket_count(series_histogram(table, group, series), i);
			first = counts[series][i] && i < first ? i : first;
			last = counts[series][i] ? i : last;
		}
		bars[i] = bucket_count(&group->times[chart.bars], i);
		most = max_u64(most, bars[i]);
	}
	for (unsigned int i = first; i <= last; i++) {
		int length = (int)((bars[i] * strlen(BAR) + most - 1) / most);

		out_printf(out, "%9s - %9s", ms_text(bucket_start(i)).text,
			   ms_text(bucket_start(i + 1)).text);
		for (enum series series = chart.from; series < chart.end; series++) {
			if (series_histogram(table, group, series)->count)
				out_printf(out, " %9llu", counts[series][i]);
			else
				out_printf(out, " %9s", "-");
		}
		out_printf(out, "%s%.*s\n", length ? " " : "", length, BAR);
	}
}

static void put_quantiles(const struct stats_table *table, const struct group *group,
			  struct chart chart)
{
	struct out *out = table->out;

	for (enum measure_id id = MEASURE_P50; id <= MEASURE_MAX; id++) {
		char title[NUMBER_SIZE] = "";

		for (size_t i = 0; measures[id].title[i]; i++)
			title[i] = (char)tolower(measures[id].title[i]);
		out_printf(out, "%21s", title);
		for (enum series series = chart.from; series < chart.end; series++) {
			const struct histogram *histogram = series_histogram(table, group, series);
			u64 ns = histogram_quantile(histogram, measures[id].per_mille);

			out_printf(out, " %9s", histogram->count ? ms_text(ns).text : "-");
		}
		out_string(out, "\n");
	}
}

static void put_chart(const struct stats_table *table, const struct group *group,
		      struct chart chart)
{
	if (!group->times[chart.bars].count)
		return;
	out_printf(table->out, "%9s   %9s", "FROM(ms)", "TO(ms)");
	for (enum series series = chart.from; series < chart.end; series++)
		out_printf(table->out, " %9s", all_series[series].title);
	out_string(table->out, "\n");
	put_buckets(table, group, chart);
	put_quantiles(table, group, chart);
}

/* Begins a heading: the row's name, its @count, and how many @more it has parts of. */
static void put_count(const struct stats_table *table, const struct group *group, u64 count,
		      const char *noun, u64 more)
{
	struct out *out = table->out;
	struct event_text words;

	out_string(out, table->color ? "\n" BOLD : "\n");
	out_text(out, row_label(&words, &table->groups->by, group), 0);
	out_printf(out, "%s: %llu %s%s", table->color ? PLAIN : "", count, noun,
		   count == 1 ? "" : "s");
	if (more)
		out_printf(out, " and parts of %llu more", more);
}

static void put_ios(const struct stats_table *table, const struct group *group)
{
	u64 untimed = group->ios + group->shared - group->times[TIME_MAIN].count;
	enum series from = group->times[TIME_HELD].count ? first_series(table) : SERIES_LATENCY;
	struct out *out = table->out;

	put_count(table, group, group->ios, "I/O", group->shared);
	out_printf(out, ", %s", size_text(group->bytes).text);
	if (group->errors)
		out_printf(out, ", %llu failed", group->errors);
	if (untimed)
		out_printf(out, ", %llu from before the trace", untimed);
	out_string(out, "\n");
	put_chart(table, group, (struct chart){ from, SERIES_WAIT, TIME_MAIN });
}

static void put_waits(const struct stats_table *table, const struct group *group)
{
	struct out *out = table->out;
	u64 cause;

	put_count(table, group, group->waits, "wait", group->times[TIME_WAIT].count - group->waits);
	out_printf(out, ", %s", span_text(group->wait_ns).text);
	if (!grouping_has_cause(&table->groups->by) &&
	    group_measure(group, MEASURE_MAIN_CAUSE, &cause))
		out_printf(out, ", %s %s", share_text(group->cause_ns[cause], group->wait_ns).text,
			   cause_name(cause));
	out_string(out, "\n");
	put_chart(table, group, (struct chart){ SERIES_WAIT, SERIES_CALL, TIME_WAIT });
}

static void put_calls(const struct stats_table *table, const struct group *group)
{
	put_count(table, group, group->calls, "call", 0);
	if (group->untimed)
		out_printf(table->out, ", %llu with no duration", group->untimed);
	out_string(table->out, "\n");
	put_chart(table, group, (struct chart){ SERIES_CALL, SERIES_COUNT, TIME_CALL });
}

static void put_file_ops(const struct stats_table *table, const struct group *group)
{
	put_count(table, group, group->files.ops, "file operation", 0);
	if (group->files.failed)
		out_printf(table->out, ", %llu failed", group->files.failed);
	out_string(table->out, "\n");
	put_chart(table, group, (struct chart){ SERIES_CALL, SERIES_COUNT, TIME_CALL });
}

void bars_text(const struct stats_table *table)
{
	const struct group *group = NULL;
	u64 shown = 0;

	while ((group = stats_table_next(table, group, &shown))) {
		if (group->hits) {
			put_count(table, group, group->hits, "hit", 0);
			out_string(table->out, "\n");
		}
		if (group->calls)
			put_calls(table, group);
		if (group->files.ops)
			put_file_ops(table, group);
		if (!grouping_has_cause(&table->groups->by) && (group->ios || group->shared))
			put_ios(table, group);
		if (group->cause_ns)
			put_waits(table, group);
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
		row_detail_cells(&cells, &table->groups->by, group);
		stats_table_measures(&cells, table, group,
				     (TOTALS | MORE_TOTALS | WAIT_TOTALS | CALL_TOTALS |
				      FILE_TOTALS) &
					     groups_measures(table->groups));
		row_last_cells(&cells, &table->groups->by, group);
		cells_json(&json, &cells);
		for (enum series series = first_series(table); series < SERIES_COUNT; series++) {
			const struct histogram *histogram = series_histogram(table, group, series);

			if (histogram->count)
				histogram_json(&json, all_series[series].key, histogram);
		}
		json_end_line(&json);
	}
}

/* Adds a count for each series before @end, and returns their sum. */
static u64 count_cells(struct cells *cells, const struct stats_table *table,
		       const struct group *group, unsigned int bucket, enum series from,
		       enum series end)
{
	u64 sum = 0;

	for (enum series series = from; series < end; series++) {
		u64 count = bucket_count(series_histogram(table, group, series), bucket);

		cells_add_number(cells, all_series[series].key, true, count);
		sum += count;
	}
	return sum;
}

/* Returns whether the bucket has anything. */
static bool bucket_cells(struct cells *cells, const struct stats_table *table,
			 const struct group *group, unsigned int bucket)
{
	u64 sum = 0;

	stats_table_key(cells, table, group, FORMAT_CSV);
	cells_add_number(cells, "from_ns", true, bucket_start(bucket));
	cells_add_number(cells, "to_ns", true, bucket_start(bucket + 1));
	if (!grouping_has_cause(&table->groups->by))
		sum += count_cells(cells, table, group, bucket, SERIES_LATENCY, SERIES_WAIT);
	sum += count_cells(cells, table, group, bucket, first_series(table), SERIES_LATENCY);
	row_detail_cells(cells, &table->groups->by, group);
	if (table->groups->waits)
		sum += count_cells(cells, table, group, bucket, SERIES_WAIT, SERIES_CALL);
	if ((table->groups->by.counts & COUNTS_CALLS) || table->groups->by.of_file_use)
		sum += count_cells(cells, table, group, bucket, SERIES_CALL, SERIES_COUNT);
	row_last_cells(cells, &table->groups->by, group);
	return sum;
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
