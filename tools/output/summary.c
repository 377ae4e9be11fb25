// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/error.h"
#include "base/units.h"
#include "output/summary.h"
#include "recording/writer.h"

void header_json(struct json *json, const struct context *context)
{
	json_string(json, "version", context_fact(context, FACT_VERSION));
	json_string(json, "kernel", context_fact(context, FACT_KERNEL));
	json_string(json, "host", context_fact(context, FACT_HOST));
	json_u64(json, "start_ns", context->begin.rec.time_ns);
	if (context->begin.wall_ns)
		json_u64(json, "wall_ns", context->begin.wall_ns);
	if (context->facts[FACT_ARGUMENT].count)
		json_strings(json, "command", &context->facts[FACT_ARGUMENT]);
	json_strings(json, "disks", &context->first_disks);
	json_string(json, "engine", context_fact(context, FACT_ENGINE));
	if (context->facts[FACT_FILTER].count)
		json_strings(json, "filters", &context->facts[FACT_FILTER]);
	if (context->begin.flags & BEGIN_REDACTED)
		json_bool(json, "redacted", true);
}

struct lack {
	u64 count;
	const char *key;
	const char *what; /* follows the count */
	const char *advice;
};

#define LACK_KINDS 3

static void lacks_list(const struct lacks *lacks, struct lack list[LACK_KINDS])
{
	list[0] = (struct lack){
		lacks->context, "context_lost", "names, stacks, forks or marks lost",
		"they found no room, so rows may lack them, and a replay's --pid and --cgroup may hide too much; raise --buffer-size"
	};
	list[1] = (struct lack){
		lacks->writeback_owners, "originators_lost", "writers of dirty files lost",
		"they had to be forgotten, so the files' writeback shows only its submitter; raise --table-size"
	};
	list[2] = (struct lack){
		lacks->files, "files_changed",
		lacks->files == 1 ? "probed file changed" : "probed files changed",
		"a file's probes are removed when it is written, and the hits that they miss cannot be counted"
	};
}

void lacks_json(struct json *json, const struct lacks *lacks)
{
	struct lack list[LACK_KINDS];

	lacks_list(lacks, list);
	for (size_t i = 0; i < LACK_KINDS; i++)
		if (list[i].count)
			json_u64(json, list[i].key, list[i].count);
}

const char *summary_lost(u64 lost, const struct lacks *lacks)
{
	static char text[(LACK_KINDS + 1) * (NUMBER_SIZE + 48)];
	struct lack list[LACK_KINDS];
	char *at = put_decimal(text, lost);

	at = stpcpy(at, !has_loss(0, lacks) ? " lost" : lost == 1 ? " event lost" : " events lost");
	lacks_list(lacks, list);
	for (size_t i = 0; i < LACK_KINDS; i++)
		if (list[i].count)
			at += sprintf(at, ", %llu %s", list[i].count, list[i].what);
	return text;
}

void summary_json(struct json *json, const struct totals *totals)
{
	json_u64(json, "events", totals->events);
	json_u64(json, "filtered", totals->filtered);
	json_u64(json, "lost", totals->lost);
	if (totals->ended)
		json_u64(json, "in_flight", totals->in_flight);
	else
		json_bool(json, "truncated", true);
	json_u64(json, "hidden", totals->hidden);
	if (totals->dropped)
		json_u64(json, "dropped", totals->dropped);
	if (totals->from_ns)
		json_u64(json, "from_ns", totals->from_ns);
	json_u64(json, "end_ns", totals->end_ns);
	json_u64(json, "ios", totals->ios);
	json_u64(json, "bytes", totals->bytes);
	json_u64(json, "errors", totals->errors);
	if (totals->latency.count) {
		json_u64(json, "p50_ns", histogram_quantile(&totals->latency, 500));
		json_u64(json, "p99_ns", histogram_quantile(&totals->latency, 990));
		json_u64(json, "max_ns", totals->latency.max);
	}
	if (totals->nr_losses) {
		json_open(json, "lost_by_cause", '{');
		for (size_t i = 0; i < totals->nr_losses; i++)
			json_u64(json, loss_name(totals->losses[i].cause), totals->losses[i].count);
		json_close(json, '}');
	}
	lacks_json(json, &totals->lacks);
	if (totals->covered)
		json_u64(json, "stacked", totals->covered);
	for (size_t kind = 0; kind < NR_RECORD_KINDS; kind++)
		if (totals->of_kind[kind])
			json_u64(json, record_kinds[kind].total_key, totals->of_kind[kind]);
	if (totals->stuck)
		json_u64(json, "stuck", totals->stuck);
}

const char *summary_latency(const struct totals *totals)
{
	static char text[4 * NUMBER_SIZE];

	if (!totals->latency.count)
		return NULL;
	snprintf(text, sizeof(text), "p50 %s ms, p99 %s ms, max %s ms",
		 ms_text(histogram_quantile(&totals->latency, 500)).text,
		 ms_text(histogram_quantile(&totals->latency, 990)).text,
		 ms_text(totals->latency.max).text);
	return text;
}

static const char *loss_advice(u32 cause)
{
	switch (cause) {
	case IOTRACE_LOSS_BUFFER_FULL:
		return "the reader fell behind; raise --buffer-size, filter more, or record with -w";
	case IOTRACE_LOSS_TABLE_FULL:
		return "too many requests were in flight at once; raise --table-size";
	case IOTRACE_LOSS_HOOK_MISSED:
		return "no hook saw their start or their end; try the other --hook";
	case IOTRACE_LOSS_PAGED_OUT:
		return "the Lua VM's memory was swapped out or being moved";
	case IOTRACE_LOSS_UNSEEN:
		return "the disk counted at least that many I/Os which no hook saw; see 'iotracectl doctor'";
	case LOSS_UNREAD:
		return "the module wrote them, but they could not be read";
	case LOSS_DAMAGED:
		return "they were in damaged parts of the recording";
	default:
		return "for a cause that a newer iotracectl can name";
	}
}

static char *put_count(char *to, u64 count, const char *noun)
{
	return to + sprintf(to, "%llu %s%s, ", count, noun, count == 1 ? "" : "s");
}

static void say_dropped(const struct stream *stream)
{
	const struct ring_mark *mark =
		stream->recorder ? writer_dropped(writer_of(stream->recorder)) : NULL;
	u64 count = mark ? mark->events + mark->lost : stream->totals.dropped;
	u64 until_ns = mark ? mark->time_ns : stream->since.rec.time_ns;

	if (count)
		say("--max-size dropped the oldest %llu events; the recording begins %s ms into the trace",
		    count,
		    ms_text(until_ns - min_u64(until_ns, stream->context.begin.rec.time_ns)).text);
}

void summary_say(const struct stream *stream)
{
	const struct totals *totals = &stream->totals;
	u64 span_ns = totals->end_ns - stream_start_ns(stream);
	u32 flags = stream->context.begin.flags;
	const char *latency = summary_latency(totals);
	char counts[NR_RECORD_KINDS * NUMBER_SIZE], *at = counts;
	struct lack lacks[LACK_KINDS];

	for (size_t kind = NR_RECORD_KINDS; kind--;)
		if (flags & record_kinds[kind].begin_flag)
			at = put_count(at, totals->of_kind[kind], record_kinds[kind].noun);
	if (!(flags & BEGIN_NO_DISKS))
		at = stpcpy(stpcpy(put_count(at, totals->ios, "I/O"),
				   size_text(totals->bytes).text),
			    ", ");
	say("%.*s in %.1f s; %s%s%s", at > counts ? (int)(at - counts) - 2 : 0, counts,
	    (double)span_ns / NSEC_PER_SEC, latency ?: "", latency ? "; " : "",
	    summary_lost(totals->lost, &totals->lacks));
	say_dropped(stream);
	if (totals->covered)
		say("%llu more on stacked devices, left out of those totals since the disks beneath are in them",
		    totals->covered);
	if (totals->stuck)
		say("%llu reported as stuck", totals->stuck);
	if (totals->errors)
		say("%llu failed; --errors shows only those", totals->errors);
	if (totals->filtered > totals->hidden)
		say("%llu filtered out", totals->filtered - totals->hidden);
	if (totals->hidden)
		say("%llu hidden because they belong to others; with --pid or COMMAND, --all shows them",
		    totals->hidden);
	if (totals->in_flight)
		say("%llu still in flight at the end", totals->in_flight);
	for (size_t i = 0; i < totals->nr_losses; i++)
		say("%llu lost (%s): %s", totals->losses[i].count,
		    loss_name(totals->losses[i].cause), loss_advice(totals->losses[i].cause));
	lacks_list(&totals->lacks, lacks);
	for (size_t i = 0; i < LACK_KINDS; i++)
		if (lacks[i].count)
			say("%llu %s: %s", lacks[i].count, lacks[i].what, lacks[i].advice);
}
