// SPDX-License-Identifier: GPL-2.0
#include "watch/counters.h"
#include "base/error.h"
#include "event/trigger.h"
#include "output/stats/metrics.h"
#include "output/stats/prometheus.h"

#define RETRY_NS (10 * NSEC_PER_SEC)

/* Every series is there from the start, or Prometheus would miss its first increase. */
static void counts_print(struct out *out, void *data)
{
	const struct incident_counts *counts = data;

	metrics_heading(out, "incidents_total", "counter", "Incidents, by their worst trigger.");
	for (unsigned int kind = 0; kind < TRIGGER_KINDS; kind++)
		out_printf(out, "iotrace_incidents_total{trigger=\"%s\"} %llu\n",
			   trigger_name(kind), counts->by_trigger[kind]);
	metrics_heading(out, "incident_causes_total", "counter",
			"Incidents in which threads waited, by the main cause.");
	for (unsigned int cause = 0; cause < CAUSE_COUNT; cause++)
		out_printf(out, "iotrace_incident_causes_total{cause=\"%s\"} %llu\n",
			   cause_name(cause), counts->by_cause[cause]);
	metrics_heading(out, "incidents_dropped_total", "counter",
			"Incidents whose recordings were dropped for want of room.");
	out_printf(out, "iotrace_incidents_dropped_total %llu\n", counts->dropped);
	metrics_heading(out, "incidents_unsaved", "gauge",
			"Incidents that wait in memory until their folder can be written.");
	out_printf(out, "iotrace_incidents_unsaved %llu\n", counts->unsaved);
}

static void *counters_run(void *data)
{
	struct counters *counters = data;
	struct outfile present = { 0 };
	struct incident_counts counts;
	bool is_failing = false, is_last;

	background_lock(&counters->background);
	do {
		bool was_failing = is_failing;

		counts = counters->counts;
		is_last = counters->background.is_ending;
		background_unlock(&counters->background);
		is_failing = prometheus_replace(&present, counters->path, counts_print, &counts);
		if (is_failing && !was_failing)
			say_and_log("%s; the counts go on", error_text());
		background_lock(&counters->background);
		if (!is_last)
			background_wait(&counters->background, is_failing ? RETRY_NS : 0);
	} while (!is_last);
	background_unlock(&counters->background);
	outfile_close(&present, 0);
	return NULL;
}

int counters_start(struct counters *counters, const char *path)
{
	*counters = (struct counters){ .path = path };
	background_init(&counters->background);
	return path ? background_start(&counters->background, counters_run, counters) : 0;
}

void counters_finish(struct counters *counters)
{
	background_finish(&counters->background);
}

void counters_add(struct counters *counters, const struct record_trigger *trigger)
{
	background_lock(&counters->background);
	if (!(trigger->flags & TRIGGER_SEQUEL)) {
		counters->counts.by_trigger[trigger->kind]++;
		counters->counts.by_cause[trigger->cause] += !!(trigger->flags & TRIGGER_HAS_CAUSE);
	}
	counters->counts.unsaved++;
	background_wake(&counters->background);
	background_unlock(&counters->background);
}

void counters_settle(struct counters *counters, u64 dropped)
{
	background_lock(&counters->background);
	counters->counts.dropped += dropped;
	counters->counts.unsaved--;
	background_wake(&counters->background);
	background_unlock(&counters->background);
}
