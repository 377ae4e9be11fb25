// SPDX-License-Identifier: GPL-2.0
#include "output/rows.h"
#include "output/stats/bars.h"

/* The first bucket ends at about a microsecond, and each of the others doubles. */
#define FIRST_BITS 10
#define BUCKETS	   (64 - FIRST_BITS + 1)
#define BAR	   "##############################"

enum part {
	PART_LATENCY,
	PART_QUEUE,
	PART_DEVICE,

	PART_COUNT
};

static const char *const part_keys[PART_COUNT] = { "latency", "queue", "device" };

static const struct {
	unsigned int per_mille;
	const char *key, *title;
} quantiles[] = {
	{ 500, "p50_ns", "p50" },    { 900, "p90_ns", "p90" },	{ 990, "p99_ns", "p99" },
	{ 999, "p999_ns", "p99.9" }, { 1000, "max_ns", "max" },
};

static const struct sketch *part_of(const struct group *group, enum part part)
{
	if (part == PART_LATENCY)
		return &group->latency;
	return part == PART_QUEUE ? &group->queue : &group->device;
}

static u64 bucket_start(unsigned int bucket)
{
	if (bucket == BUCKETS)
		return UINT64_MAX;
	return bucket ? 1ULL << (FIRST_BITS + bucket - 1) : 0;
}

static void count_buckets(const struct sketch *sketch, u64 counts[BUCKETS])
{
	u64 before = 0;

	for (unsigned int i = 0; i < BUCKETS; i++) {
		u64 below = i + 1 < BUCKETS ? sketch_below(sketch, bucket_start(i + 1)) :
					      sketch->count;

		counts[i] = below - before;
		before = below;
	}
}

static void put_buckets(struct out *out, const struct group *group)
{
	unsigned int first = BUCKETS, last = 0;
	u64 counts[PART_COUNT][BUCKETS], most = 1;

	for (enum part part = 0; part < PART_COUNT; part++) {
		count_buckets(part_of(group, part), counts[part]);
		for (unsigned int i = 0; i < BUCKETS; i++) {
			first = counts[part][i] && i < first ? i : first;
			last = counts[part][i] && i > last ? i : last;
			most = max_u64(most, counts[PART_LATENCY][i]);
		}
	}
	for (unsigned int i = first; i <= last; i++) {
		int length = (int)((counts[PART_LATENCY][i] * strlen(BAR) + most - 1) / most);

		out_printf(out, "%9s - %9s", ms_text(bucket_start(i)).text,
			   ms_text(bucket_start(i + 1)).text);
		for (enum part part = 0; part < PART_COUNT; part++) {
			if (part_of(group, part)->count)
				out_printf(out, " %9llu", counts[part][i]);
			else
				out_printf(out, " %9s", "-");
		}
		out_printf(out, "%s%.*s\n", length ? " " : "", length, BAR);
	}
}

static void put_quantiles(struct out *out, const struct group *group)
{
	for (size_t i = 0; i < ARRAY_SIZE(quantiles); i++) {
		out_printf(out, "%17s(ms)", quantiles[i].title);
		for (enum part part = 0; part < PART_COUNT; part++) {
			const struct sketch *sketch = part_of(group, part);
			u64 ns = sketch_quantile(sketch, quantiles[i].per_mille);

			out_printf(out, " %9s", sketch->count ? ms_text(ns).text : "-");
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
		if (group->ios > group->latency.count)
			out_printf(out, ", %llu from before the trace",
				   group->ios - group->latency.count);
		out_string(out, "\n");
		if (!group->latency.count)
			continue;
		out_printf(out, "%9s   %9s %9s %9s %9s\n", "FROM(ms)", "TO(ms)", "LAT", "QUE",
			   "DEV");
		put_buckets(out, group);
		put_quantiles(out, group);
	}
	stats_table_text_footer(table, shown);
}

static void part_json(struct json *json, const char *key, const struct sketch *sketch)
{
	u64 counts[BUCKETS];

	json_open(json, key, '{');
	json_u64(json, "count", sketch->count);
	json_u64(json, "sum_ns", sketch->sum);
	for (size_t i = 0; i < ARRAY_SIZE(quantiles); i++)
		json_u64(json, quantiles[i].key, sketch_quantile(sketch, quantiles[i].per_mille));
	count_buckets(sketch, counts);
	json_open(json, "buckets", '[');
	for (unsigned int i = 0; i < BUCKETS; i++) {
		if (!counts[i])
			continue;
		json_open(json, NULL, '{');
		json_u64(json, "from_ns", bucket_start(i));
		json_u64(json, "to_ns", bucket_start(i + 1));
		json_u64(json, "count", counts[i]);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

void bars_json(const struct stats_table *table)
{
	const struct group *group = NULL;
	u64 shown = 0;

	stats_table_json_table(table);
	while ((group = stats_table_next(table, group, &shown))) {
		struct json json = json_begin_line(table->out, "hist");

		json_string(&json, "by", by_kinds[table->groups->by].name);
		stats_table_json_key(&json, table, group);
		json_u64(&json, "ios", group->ios);
		json_u64(&json, "bytes", group->bytes);
		json_u64(&json, "errors", group->errors);
		for (enum part part = 0; part < PART_COUNT; part++)
			if (part_of(group, part)->count)
				part_json(&json, part_keys[part], part_of(group, part));
		json_end_line(&json);
	}
}

void bars_csv_titles(const struct stats_table *table)
{
	stats_table_csv_key_titles(table);
	out_string(table->out, ",from_ns,to_ns,latency,queue,device\n");
}

void bars_csv(const struct stats_table *table)
{
	const struct group *group = NULL;
	u64 counts[PART_COUNT][BUCKETS];
	u64 shown = 0;

	while ((group = stats_table_next(table, group, &shown))) {
		for (enum part part = 0; part < PART_COUNT; part++)
			count_buckets(part_of(group, part), counts[part]);
		for (unsigned int i = 0; i < BUCKETS; i++) {
			if (!counts[PART_LATENCY][i] && !counts[PART_QUEUE][i] &&
			    !counts[PART_DEVICE][i])
				continue;
			stats_table_csv_key(table, group);
			out_printf(table->out, ",%llu,%llu,%llu,%llu,%llu\n", bucket_start(i),
				   bucket_start(i + 1), counts[PART_LATENCY][i],
				   counts[PART_QUEUE][i], counts[PART_DEVICE][i]);
		}
	}
}
