// SPDX-License-Identifier: GPL-2.0
#include <xxhash.h>

#include "analysis/course.h"
#include "base/error.h"

#define COUNTER(member)	     .offset = offsetof(struct group, member)
#define QUANTILE(time, rank) COUNTER(times[time]), .per_mille = (rank)

const struct measure measures[MEASURE_COUNT] = {
	[MEASURE_NAME] = { "name", "name", "NAME", UNIT_COUNT },
	[MEASURE_CALLS] = { "calls", "calls", "CALLS", UNIT_COUNT, COUNTER(calls) },
	[MEASURE_UNTIMED] = { "untimed", "untimed", "UNTIMED", UNIT_COUNT, COUNTER(untimed) },
	[MEASURE_TOTAL] = { "total", "total_ns", "TOTAL(ms)", UNIT_NS, COUNTER(total_ns) },
	[MEASURE_SELF] = { "self", "self_ns", "SELF(ms)", UNIT_NS, COUNTER(self_ns) },
	[MEASURE_CALL_P50] = { "call50", "call_p50_ns", "CALL50(ms)", UNIT_NS,
			       QUANTILE(TIME_CALL, 500) },
	[MEASURE_CALL_P90] = { "call90", "call_p90_ns", "CALL90(ms)", UNIT_NS,
			       QUANTILE(TIME_CALL, 900) },
	[MEASURE_CALL_P99] = { "call99", "call_p99_ns", "CALL99(ms)", UNIT_NS,
			       QUANTILE(TIME_CALL, 990) },
	[MEASURE_CALL_P999] = { "call999", "call_p999_ns", "CALL99.9(ms)", UNIT_NS,
				QUANTILE(TIME_CALL, 999) },
	[MEASURE_LONGEST] = { "longest", "longest_ns", "LONGEST(ms)", UNIT_NS,
			      QUANTILE(TIME_CALL, 1000) },
	[MEASURE_HITS] = { "hits", "hits", "HITS", UNIT_COUNT, COUNTER(hits) },
	[MEASURE_HIT_RATE] = { "rate", "hits_per_s", "HITS/s", UNIT_COUNT_RATE, COUNTER(hits) },
	[MEASURE_FILE_OPS] = { "ops", "file_ops", "OPS", UNIT_COUNT, COUNTER(files.ops) },
	[MEASURE_FILE_TIME] = { "took", "file_ops_ns", "TOOK(ms)", UNIT_NS, COUNTER(files.ns) },
	[MEASURE_FILE_ERRORS] = { "failed", "file_ops_failed", "FAILED", UNIT_COUNT,
				  COUNTER(files.failed) },
	[MEASURE_FILE_READ] = { "file_read", "file_read_bytes", "FILE_READ", UNIT_BYTES,
				COUNTER(files.read) },
	[MEASURE_HIT_RATIO] = { "cached", "cache_hit_ratio", "CACHED", UNIT_SHARE },
	[MEASURE_DISK_READ] = { "disk_read", "disk_read_bytes", "DISK_READ", UNIT_BYTES,
				COUNTER(read_bytes) },
	[MEASURE_READAHEAD] = { "ahead", "readahead_bytes", "AHEAD", UNIT_BYTES },
	[MEASURE_FILE_WRITTEN] = { "file_write", "file_written_bytes", "FILE_WRITE", UNIT_BYTES,
				   COUNTER(files.written) },
	[MEASURE_DISK_WRITTEN] = { "disk_write", "disk_written_bytes", "DISK_WRITE", UNIT_BYTES,
				   COUNTER(write_bytes) },
	[MEASURE_AMPLIFICATION] = { "ampl", "write_amplification", "AMPL", UNIT_FACTOR },
	[MEASURE_CANCELLED] = { "cancelled", "cancelled_bytes", "CANCELLED", UNIT_BYTES,
				COUNTER(files.cancelled) },
	[MEASURE_WAIT] = { "wait", "wait_sum_ns", "WAIT(ms)", UNIT_NS, COUNTER(wait_ns) },
	[MEASURE_MAIN_CAUSE] = { "main_cause", "main_cause", "MAIN_CAUSE", UNIT_CAUSE },
	[MEASURE_WAITS] = { "waits", "waits", "WAITS", UNIT_COUNT, COUNTER(waits) },
	[MEASURE_WAIT_P50] = { "wait50", "wait_p50_ns", "WAIT50(ms)", UNIT_NS,
			       QUANTILE(TIME_WAIT, 500) },
	[MEASURE_WAIT_P99] = { "wait99", "wait_p99_ns", "WAIT99(ms)", UNIT_NS,
			       QUANTILE(TIME_WAIT, 990) },
	[MEASURE_WAIT_MAX] = { "maxwait", "wait_max_ns", "MAXWAIT(ms)", UNIT_NS,
			       QUANTILE(TIME_WAIT, 1000) },
	[MEASURE_IOS] = { "ios", "ios", "IOS", UNIT_COUNT, COUNTER(ios) },
	[MEASURE_IOPS] = { "iops", "iops", "IOPS", UNIT_COUNT_RATE, COUNTER(ios) },
	[MEASURE_SHARED] = { "shared", "shared", "SHARED", UNIT_COUNT, COUNTER(shared) },
	[MEASURE_READS] = { "reads", "reads", "READS", UNIT_COUNT, COUNTER(reads) },
	[MEASURE_WRITES] = { "writes", "writes", "WRITES", UNIT_COUNT, COUNTER(writes) },
	[MEASURE_BYTES] = { "bytes", "bytes", "BYTES", UNIT_BYTES, COUNTER(bytes) },
	[MEASURE_READ_BYTES] = { "read", "read_bytes", "READ", UNIT_BYTES, COUNTER(read_bytes) },
	[MEASURE_WRITE_BYTES] = { "written", "write_bytes", "WRITTEN", UNIT_BYTES,
				  COUNTER(write_bytes) },
	[MEASURE_THROUGHPUT] = { "throughput", "bytes_per_s", "BYTES/s", UNIT_BYTE_RATE,
				 COUNTER(bytes) },
	[MEASURE_ERRORS] = { "errors", "errors", "ERRORS", UNIT_COUNT, COUNTER(errors) },
	[MEASURE_LATENCY] = { "lat", "latency_sum_ns", "SUM(ms)", UNIT_NS, COUNTER(sum_ns) },
	[MEASURE_P50] = { "p50", "p50_ns", "P50(ms)", UNIT_NS, QUANTILE(TIME_MAIN, 500) },
	[MEASURE_P90] = { "p90", "p90_ns", "P90(ms)", UNIT_NS, QUANTILE(TIME_MAIN, 900) },
	[MEASURE_P99] = { "p99", "p99_ns", "P99(ms)", UNIT_NS, QUANTILE(TIME_MAIN, 990) },
	[MEASURE_P999] = { "p999", "p999_ns", "P99.9(ms)", UNIT_NS, QUANTILE(TIME_MAIN, 999) },
	[MEASURE_MAX] = { "max", "max_ns", "MAX(ms)", UNIT_NS, QUANTILE(TIME_MAIN, 1000) },
	[MEASURE_HELD] = { "held", "held_sum_ns", "HELD(ms)", UNIT_NS, COUNTER(held_ns) },
	[MEASURE_HELD_MAX] = { "maxheld", "held_max_ns", "MAXHELD(ms)", UNIT_NS,
			       QUANTILE(TIME_HELD, 1000) },
	[MEASURE_QUEUE_P50] = { "que50", "queue_p50_ns", "QUE50(ms)", UNIT_NS,
				QUANTILE(TIME_QUEUE, 500) },
	[MEASURE_QUEUE_P99] = { "que99", "queue_p99_ns", "QUE99(ms)", UNIT_NS,
				QUANTILE(TIME_QUEUE, 990) },
	[MEASURE_DEVICE_P50] = { "dev50", "device_p50_ns", "DEV50(ms)", UNIT_NS,
				 QUANTILE(TIME_DEVICE, 500) },
	[MEASURE_DEVICE_P99] = { "dev99", "device_p99_ns", "DEV99(ms)", UNIT_NS,
				 QUANTILE(TIME_DEVICE, 990) },
	[MEASURE_BENEATH_IOS] = { "beneath", "beneath_ios", "BENEATH", UNIT_COUNT,
				  COUNTER(beneath_ios) },
	[MEASURE_BENEATH_BYTES] = { "beneath_bytes", "beneath_bytes", "BYTES_BENEATH", UNIT_BYTES,
				    COUNTER(beneath_bytes) },
};

#define CAUSES_BYTES (CAUSE_COUNT * sizeof(u64))

u64 text_key(const char *text)
{
	return text ? XXH3_64bits(text, strlen(text)) ?: 1 : 0;
}

enum cause causes_largest(const u64 cause_ns[CAUSE_COUNT])
{
	enum cause largest = 0;

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		if (cause_ns[cause] > cause_ns[largest])
			largest = cause;
	return largest;
}

/* *@value has the counter, if the measure is one. A row with no operations may be an untraced program's. */
static bool group_knows_use(const struct group *group, enum measure_id id, u64 *value)
{
	const struct file_use *use = &group->files;

	switch (id) {
	case MEASURE_HIT_RATIO:
		return file_use_hit_ratio(use, value);
	case MEASURE_DISK_READ:
		return file_use_knows_disk_read(use, group->read_bytes);
	case MEASURE_READAHEAD:
		return file_use_readahead(use, group->read_bytes, value);
	case MEASURE_DISK_WRITTEN:
		return file_use_knows_disk_written(use, group->write_bytes);
	case MEASURE_AMPLIFICATION:
		return file_use_amplification(use, group->write_bytes, value);
	default:
		return id == MEASURE_FILE_OPS || use->ops || *value;
	}
}

bool group_measure(const struct group *group, enum measure_id id, u64 *value)
{
	const struct measure *measure = &measures[id];
	const void *member = (const char *)group + measure->offset;
	const struct histogram *histogram = member;

	if (measure->per_mille) {
		*value = histogram_quantile(histogram, measure->per_mille);
		return histogram->count;
	}
	if (id == MEASURE_MAIN_CAUSE) {
		*value = group->cause_ns ? causes_largest(group->cause_ns) : 0;
		return group->cause_ns;
	}
	*value = id == MEASURE_NAME ? 0 : *(const u64 *)member;
	if (MEASURES_OF_FILES & MEASURE_BIT(id)) {
		bool known = group_knows_use(group, id, value);

		*value = known ? *value : 0;
		return known;
	}
	if (id == MEASURE_LATENCY)
		return group->times[TIME_MAIN].count;
	if (id == MEASURE_HELD)
		return group->times[TIME_HELD].count;
	if (id == MEASURE_WAIT)
		return group->cause_ns;
	return measure->unit != UNIT_NS || group->calls > group->untimed;
}

/* None was held, so each one's whole time is its latency. */
int group_add_tally(struct group *group, const struct iotrace_tally *tally, unsigned int how,
		    size_t *bytes)
{
	struct histogram *times = group->times;
	int err = tally_add_times(tally, IOTRACE_TALLY_LATENCY, &times[TIME_MAIN], bytes);

	group_count_ios(group, &tally->io, tally->count);
	group_add_bytes(group, &tally->io, tally->bytes, tally->detail.content);
	group->sum_ns += tally->times[IOTRACE_TALLY_LATENCY].sum_ns;
	if (!err && how == (GROUP_WHOLE | GROUP_SPLIT))
		err = tally_add_times(tally, IOTRACE_TALLY_LATENCY, &times[TIME_LATENCY], bytes);
	if (err || !(how & GROUP_SPLIT) ||
	    (tally->io.flags & (IOTRACE_IO_NO_ISSUE | IOTRACE_IO_BIO)))
		return err;
	return tally_add_times(tally, IOTRACE_TALLY_QUEUE, &times[TIME_QUEUE], bytes) ?:
		       tally_add_times(tally, IOTRACE_TALLY_DEVICE, &times[TIME_DEVICE], bytes);
}

int group_add_cause(struct group *group, enum cause cause, u64 ns, size_t *bytes)
{
	if (!group->cause_ns) {
		group->cause_ns = calloc(1, CAUSES_BYTES);
		if (!group->cause_ns)
			return fail_memory();
		*bytes += CAUSES_BYTES;
	}
	group->cause_ns[cause] += ns;
	group->wait_ns += ns;
	return 0;
}

int group_merge(struct group *group, const struct group *more, size_t *bytes)
{
	int err = 0;

	group->ios += more->ios;
	group->bytes += more->bytes;
	group->errors += more->errors;
	group->reads += more->reads;
	group->read_bytes += more->read_bytes;
	group->writes += more->writes;
	group->write_bytes += more->write_bytes;
	group->shared += more->shared;
	group->beneath_ios += more->beneath_ios;
	group->beneath_bytes += more->beneath_bytes;
	group->sum_ns += more->sum_ns;
	group->held_ns += more->held_ns;
	group->hits += more->hits;
	group->calls += more->calls;
	group->untimed += more->untimed;
	group->total_ns += more->total_ns;
	group->self_ns += more->self_ns;
	group->waits += more->waits;
	file_use_merge(&group->files, &more->files);
	for (enum cause cause = 0; more->cause_ns && cause < CAUSE_COUNT && !err; cause++)
		err = group_add_cause(group, cause, more->cause_ns[cause], bytes);
	for (enum row_time time = 0; time < TIME_COUNT && !err; time++)
		if (more->times[time].count)
			err = histogram_merge(&group->times[time], &more->times[time], bytes);
	return err || !more->course ? err : course_merge(group, more->course, bytes);
}

int part_set_text(struct part *part, enum part_text which, const char *text, size_t *bytes)
{
	const char *old = part->texts[which];
	char *copy;

	if (old && text ? !strcmp(old, text) : old == text)
		return 0;
	copy = text ? strdup(text) : NULL;
	if (text && !copy)
		return fail_memory();
	*bytes += text ? strlen(text) + 1 : 0;
	*bytes -= old ? strlen(old) + 1 : 0;
	free((char *)old);
	part->texts[which] = copy;
	return 0;
}

int part_set(struct part *part, const struct part *from, size_t *bytes)
{
	struct part old = *part;
	int err = 0;

	*part = *from;
	memcpy(part->texts, old.texts, sizeof(part->texts));
	for (enum part_text which = 0; which < PART_TEXTS && !err; which++)
		if (part->texts[which] || from->texts[which])
			err = part_set_text(part, which, from->texts[which], bytes);
	return err;
}

void group_deinit(struct group *group, size_t *bytes)
{
	for (struct part *part = group->parts; part < group->parts + GROUP_PARTS; part++) {
		for (enum part_text which = 0; which < PART_TEXTS; which++)
			if (part->texts[which])
				part_set_text(part, which, NULL, bytes);
		*part = (struct part){ 0 };
	}
	for (enum row_time time = 0; time < TIME_COUNT; time++)
		if (group->times[time].values)
			histogram_deinit(&group->times[time], bytes);
	*bytes -= group->cause_ns ? CAUSES_BYTES : 0;
	free(group->cause_ns);
	group->cause_ns = NULL;
	course_drop(group, bytes);
}
