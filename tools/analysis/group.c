// SPDX-License-Identifier: GPL-2.0
#include "analysis/group.h"
#include "base/error.h"

const struct measure measures[MEASURE_COUNT] = {
	[MEASURE_NAME] = { "name", "name", "NAME", UNIT_COUNT },
	[MEASURE_CALLS] = { "calls", "calls", "CALLS", UNIT_COUNT },
	[MEASURE_UNTIMED] = { "untimed", "untimed", "UNTIMED", UNIT_COUNT },
	[MEASURE_TOTAL] = { "total", "total_ns", "TOTAL(ms)", UNIT_NS },
	[MEASURE_SELF] = { "self", "self_ns", "SELF(ms)", UNIT_NS },
	[MEASURE_LONGEST] = { "longest", "longest_ns", "LONGEST(ms)", UNIT_NS },
	[MEASURE_HITS] = { "hits", "hits", "HITS", UNIT_COUNT },
	[MEASURE_HIT_RATE] = { "rate", "hits_per_s", "HITS/s", UNIT_COUNT_RATE },
	[MEASURE_IOS] = { "ios", "ios", "IOS", UNIT_COUNT },
	[MEASURE_IOPS] = { "iops", "iops", "IOPS", UNIT_COUNT_RATE },
	[MEASURE_READS] = { "reads", "reads", "READS", UNIT_COUNT },
	[MEASURE_WRITES] = { "writes", "writes", "WRITES", UNIT_COUNT },
	[MEASURE_BYTES] = { "bytes", "bytes", "BYTES", UNIT_BYTES },
	[MEASURE_READ_BYTES] = { "read", "read_bytes", "READ", UNIT_BYTES },
	[MEASURE_WRITE_BYTES] = { "written", "write_bytes", "WRITTEN", UNIT_BYTES },
	[MEASURE_THROUGHPUT] = { "throughput", "bytes_per_s", "BYTES/s", UNIT_BYTE_RATE },
	[MEASURE_ERRORS] = { "errors", "errors", "ERRORS", UNIT_COUNT },
	[MEASURE_LATENCY] = { "lat", "latency_sum_ns", "SUM(ms)", UNIT_NS },
	[MEASURE_P50] = { "p50", "p50_ns", "P50(ms)", UNIT_NS },
	[MEASURE_P90] = { "p90", "p90_ns", "P90(ms)", UNIT_NS },
	[MEASURE_P99] = { "p99", "p99_ns", "P99(ms)", UNIT_NS },
	[MEASURE_P999] = { "p999", "p999_ns", "P99.9(ms)", UNIT_NS },
	[MEASURE_MAX] = { "max", "max_ns", "MAX(ms)", UNIT_NS },
	[MEASURE_QUEUE_P50] = { "que50", "queue_p50_ns", "QUE50(ms)", UNIT_NS },
	[MEASURE_QUEUE_P99] = { "que99", "queue_p99_ns", "QUE99(ms)", UNIT_NS },
	[MEASURE_DEVICE_P50] = { "dev50", "device_p50_ns", "DEV50(ms)", UNIT_NS },
	[MEASURE_DEVICE_P99] = { "dev99", "device_p99_ns", "DEV99(ms)", UNIT_NS },
};

static u64 group_counter(const struct group *group, enum measure_id id)
{
	const u64 counters[MEASURE_COUNT] = {
		[MEASURE_CALLS] = group->calls,
		[MEASURE_UNTIMED] = group->untimed,
		[MEASURE_TOTAL] = group->total_ns,
		[MEASURE_SELF] = group->self_ns,
		[MEASURE_LONGEST] = group->longest_ns,
		[MEASURE_HITS] = group->calls,
		[MEASURE_HIT_RATE] = group->calls,
		[MEASURE_IOS] = group->ios,
		[MEASURE_IOPS] = group->ios,
		[MEASURE_READS] = group->reads,
		[MEASURE_WRITES] = group->writes,
		[MEASURE_BYTES] = group->bytes,
		[MEASURE_READ_BYTES] = group->read_bytes,
		[MEASURE_WRITE_BYTES] = group->write_bytes,
		[MEASURE_THROUGHPUT] = group->bytes,
		[MEASURE_ERRORS] = group->errors,
		[MEASURE_LATENCY] = group->latency.sum,
	};

	return counters[id];
}

bool group_measure(const struct group *group, enum measure_id id, u64 *value)
{
	static const u16 per_mille[MEASURE_COUNT] = {
		[MEASURE_P50] = 500,	   [MEASURE_P90] = 900,	       [MEASURE_P99] = 990,
		[MEASURE_P999] = 999,	   [MEASURE_MAX] = 1000,       [MEASURE_QUEUE_P50] = 500,
		[MEASURE_QUEUE_P99] = 990, [MEASURE_DEVICE_P50] = 500, [MEASURE_DEVICE_P99] = 990,
	};
	const struct sketch *sketch = &group->latency;

	if (id >= MEASURE_QUEUE_P50)
		sketch = id >= MEASURE_DEVICE_P50 ? &group->device : &group->queue;
	*value = per_mille[id] ? sketch_quantile(sketch, per_mille[id]) : group_counter(group, id);
	if (measures[id].unit != UNIT_NS)
		return true;
	return id >= MEASURE_LATENCY ? sketch->count : group->calls > group->untimed;
}

int group_merge(struct group *group, const struct group *more, size_t *bytes)
{
	int err = sketch_merge(&group->latency, &more->latency, bytes);

	group->ios += more->ios;
	group->bytes += more->bytes;
	group->errors += more->errors;
	group->reads += more->reads;
	group->read_bytes += more->read_bytes;
	group->writes += more->writes;
	group->write_bytes += more->write_bytes;
	group->calls += more->calls;
	group->untimed += more->untimed;
	group->total_ns += more->total_ns;
	group->self_ns += more->self_ns;
	group->longest_ns = max_u64(group->longest_ns, more->longest_ns);
	err = err ?: sketch_merge(&group->queue, &more->queue, bytes);
	return err ?: sketch_merge(&group->device, &more->device, bytes);
}

int group_set_name(struct group *group, const char *name, size_t *bytes)
{
	char *copy = name ? strdup(name) : NULL;

	if (name && !copy)
		return fail_memory();
	*bytes += name ? strlen(name) + 1 : 0;
	*bytes -= group->name ? strlen(group->name) + 1 : 0;
	free(group->name);
	group->name = copy;
	return 0;
}

void group_deinit(struct group *group, size_t *bytes)
{
	group_set_name(group, NULL, bytes);
	sketch_deinit(&group->latency, bytes);
	sketch_deinit(&group->queue, bytes);
	sketch_deinit(&group->device, bytes);
}
