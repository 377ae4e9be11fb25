// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/escape.h"
#include "output/stats/metrics.h"

/* Buckets run from 4 microseconds to 34 seconds. */
#define FIRST_BITS 12
#define LAST_BITS  35

/* The longest text is a USDT probe's provider and name. */
#define LABEL_TEXT_MAX (2 * NAME_TEXT_MAX + 1)
#define LABELS_SIZE    (2 * ESCAPE_GROWTH * LABEL_TEXT_MAX + 128)

enum series {
	SERIES_IOS,
	SERIES_BYTES,
	SERIES_ERRORS,
	SERIES_BENEATH_IOS,
	SERIES_BENEATH_BYTES,
	SERIES_LATENCY, /* the rest are histograms */
	SERIES_QUEUE,
	SERIES_DEVICE,
	SERIES_HELD,

	SERIES_COUNT
};

static const struct {
	const char *name, *help;
	enum row_time time;
} families[SERIES_COUNT] = {
	{ "ios_total", .help = "I/Os that have ended." },
	{ "io_bytes_total", .help = "Their bytes." },
	{ "io_errors_total", .help = "Those that failed." },
	{ "beneath_ios_total", .help = "Those that were parts of I/Os on a traced device above." },
	{ "beneath_bytes_total", .help = "Their bytes." },
	{ "io_latency_seconds", "From a request's creation to its end.", TIME_MAIN },
	{ "io_queue_seconds", "The part of the latency before the driver had the request.",
	  TIME_QUEUE },
	{ "io_device_seconds", "The part of the latency after the driver had the request.",
	  TIME_DEVICE },
	{ "io_held_seconds",
	  "From submission to the request's creation, of the I/Os that were held.", TIME_HELD },
};

void metrics_heading(struct out *out, const char *name, const char *type, const char *help)
{
	out_printf(out, METRICS_START "%s %s\n# TYPE iotrace_%s %s\n", name, help, name, type);
}

/* A value must be UTF-8, so it is first escaped as for a terminal. */
static char *put_label(char *to, const char *name, const char *text, size_t max)
{
	char plain[ESCAPE_GROWTH * LABEL_TEXT_MAX + ESCAPE_EXTRA];
	char *end = escape_text(plain, text, strnlen(text, max));

	to = stpcpy(stpcpy(to, name), "=\"");
	for (const char *at = plain; at < end; at++) {
		if (*at == '\\' || *at == '"')
			*to++ = '\\';
		*to++ = *at;
	}
	return stpcpy(to, "\"");
}

/* The device's number is there because two devices can have one name in turn. */
static void make_labels(char *to, const struct group *group)
{
	const struct part *disk = group->parts;
	const char *name = disk->texts[PART_NAME] ?: "";

	to = put_label(to, "disk", group->is_rest ? "[others]" : name, IOTRACE_DISK_NAME_SIZE);
	if (group->is_rest)
		return;
	to += sprintf(to, ",id=\"%u:%u\",op=\"%s\"", IOTRACE_DEV_MAJOR(disk->number),
		      IOTRACE_DEV_MINOR(disk->number), op_name(disk->op));
	if (disk->texts[PART_ALIAS])
		to = put_label(to, ",alias", disk->texts[PART_ALIAS], DEVICE_ALIAS_SIZE);
	if (disk->over_traced)
		to = stpcpy(to, ",stacked=\"true\"");
	if (group->labels == LABELS_WITH_SEQUENCE)
		sprintf(to, ",sequence=\"%u\"", disk->inner);
}

/* A bound includes its own value, so it is a nanosecond short of the next bucket. */
static void put_bucket(struct out *out, const char *name, const char *labels,
		       const struct histogram *histogram, u64 next_ns)
{
	out_printf(out, "iotrace_%s_bucket{%s,le=\"%llu.%09llu\"} %llu\n", name, labels,
		   (next_ns - 1) / NSEC_PER_SEC, (next_ns - 1) % NSEC_PER_SEC,
		   histogram_below(histogram, next_ns));
}

static void put_histogram(struct out *out, const char *name, const char *labels,
			  const struct histogram *histogram, bool fine)
{
	if (!histogram->count)
		return;
	for (unsigned int bits = FIRST_BITS; bits <= LAST_BITS; bits++) {
		put_bucket(out, name, labels, histogram, 1ULL << bits);
		if (fine && bits < LAST_BITS)
			put_bucket(out, name, labels, histogram, 3ULL << (bits - 1));
	}
	out_printf(out, "iotrace_%s_bucket{%s,le=\"+Inf\"} %llu\n", name, labels, histogram->count);
	out_printf(out, "iotrace_%s_sum{%s} %llu.%09llu\n", name, labels,
		   histogram->sum / NSEC_PER_SEC, histogram->sum % NSEC_PER_SEC);
	out_printf(out, "iotrace_%s_count{%s} %llu\n", name, labels, histogram->count);
}

static void put_series(struct out *out, enum series series, const struct group *group)
{
	const u64 counters[] = { group->ios, group->bytes, group->errors, group->beneath_ios,
				 group->beneath_bytes };
	const char *name = families[series].name;
	char labels[LABELS_SIZE];

	make_labels(labels, group);
	if (series < SERIES_LATENCY)
		out_printf(out, "iotrace_%s{%s} %llu\n", name, labels, counters[series]);
	else
		put_histogram(out, name, labels, &group->times[families[series].time],
			      series == SERIES_LATENCY);
}

static void put_loss(struct out *out, u32 cause, u64 count)
{
	out_printf(out, "iotrace_lost_events_total{cause=\"%s\"} %llu\n", loss_name(cause), count);
}

/* A counter must be there at 0, or rate() misses its first rise. */
static void put_losses(struct out *out, const struct totals *totals)
{
	static const u32 usual[] = { IOTRACE_LOSS_BUFFER_FULL, IOTRACE_LOSS_TABLE_FULL,
				     IOTRACE_LOSS_HOOK_MISSED };

	metrics_heading(out, "lost_events_total", "counter",
			"Events that every other series lacks.");
	for (size_t i = 0; i < totals->nr_losses; i++)
		put_loss(out, totals->losses[i].cause, totals->losses[i].count);
	for (size_t i = 0; i < ARRAY_SIZE(usual); i++) {
		bool seen = false;

		for (size_t j = 0; j < totals->nr_losses; j++)
			seen |= totals->losses[j].cause == usual[i];
		if (!seen)
			put_loss(out, usual[i], 0);
	}
}

static void put_single(struct out *out, const char *name, const char *type, const char *help,
		       u64 value)
{
	metrics_heading(out, name, type, help);
	out_printf(out, "iotrace_%s %llu\n", name, value);
}

/* Every cause is there from the start, and nothing else is a label. */
static void put_waits(struct out *out, const struct wait_sums *waits, u64 stalls)
{
	put_single(out, "waits_total", "counter",
		   "System calls and page faults that waited for storage.", waits->count);
	metrics_heading(out, "wait_seconds_total", "counter",
			"Their waiting time, added as each ends.");
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		out_printf(out, "iotrace_wait_seconds_total{cause=\"%s\"} %llu.%09llu\n",
			   cause_name(cause), waits->cause_ns[cause] / NSEC_PER_SEC,
			   waits->cause_ns[cause] % NSEC_PER_SEC);
	put_single(out, "stuck_waits_total", "counter",
		   "Waits that went on for too long, whether or not they have ended.", stalls);
}

enum function_series {
	SERIES_HITS,
	SERIES_CALLS,
	SERIES_FILE_BYTES,
	SERIES_FILE_ERRORS,
	SERIES_CALL_TIME, /* a histogram */

	FUNCTION_SERIES_COUNT
};

static const struct {
	const char *name, *help;
} function_families[FUNCTION_SERIES_COUNT] = {
	{ "usdt_hits_total", "Hits of USDT probes." },
	{ "calls_total", "Calls, spans and file operations that have ended." },
	{ "file_op_bytes_total", "The bytes that file operations read or wrote." },
	{ "file_op_errors_total", "File operations that failed." },
	{ "call_seconds", "How long calls, spans and file operations took, where that is known." },
};

/* Gives what @group has counted for @series, and returns whether it is a row of that kind. */
static bool function_value(enum function_series series, const struct group *group, u64 *value)
{
	const u64 values[] = { group->hits, group->calls, group->files.read + group->files.written,
			       group->files.failed, group->times[TIME_CALL].count };

	*value = values[series];
	return *value || (series == SERIES_FILE_ERRORS && group->files.ops);
}

static void put_function(struct out *out, enum function_series series, const struct group *group,
			 bool *has_family)
{
	const char *name = function_families[series].name;
	char labels[LABELS_SIZE];
	u64 value;

	if (!function_value(series, group, &value))
		return;
	if (!*has_family)
		metrics_heading(out, name, series == SERIES_CALL_TIME ? "histogram" : "counter",
				function_families[series].help);
	*has_family = true;
	put_label(labels, series == SERIES_HITS ? "probe" : "function",
		  group->is_rest		 ? "[others]" :
		  group->parts->texts[PART_NAME] ?:
						   "",
		  LABEL_TEXT_MAX);
	if (series == SERIES_CALL_TIME)
		put_histogram(out, name, labels, &group->times[TIME_CALL], false);
	else
		out_printf(out, "iotrace_%s{%s} %llu\n", name, labels, value);
}

void metrics_print_functions(struct out *out, const struct groups *groups)
{
	for (enum function_series series = 0; series < FUNCTION_SERIES_COUNT; series++) {
		bool has_family = false;

		for (const struct group *group = groups->table; group; group = group->hh.next)
			put_function(out, series, group, &has_family);
		put_function(out, series, &groups->rest, &has_family);
	}
}

void metrics_print(struct out *out, const struct groups *groups, const struct wait_sums *waits,
		   struct stream *stream)
{
	put_single(out, "start_time_seconds", "gauge", "When the trace began, in Unix time.",
		   stream->context.begin.wall_ns / NSEC_PER_SEC);
	put_losses(out, &stream->totals);
	put_single(out, "stuck_ios_total", "counter", "I/Os that were in flight for too long.",
		   stream->totals.stuck);
	put_single(out, "folded_rows_total", "counter",
		   "Disks and operations that found no room, and are in the disk [others].",
		   groups->folded);
	if (stream->context.begin.flags & BEGIN_WAITS)
		put_waits(out, waits, stream->totals.stalls);
	for (enum series series = 0; series < SERIES_COUNT && (groups->table || groups->folded);
	     series++) {
		metrics_heading(out, families[series].name,
				series < SERIES_LATENCY ? "counter" : "histogram",
				families[series].help);
		for (const struct group *group = groups->table; group; group = group->hh.next)
			if (group->parts->op != PART_OP_WAIT)
				put_series(out, series, group);
		if (groups->folded)
			put_series(out, series, &groups->rest);
	}
}
