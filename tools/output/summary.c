// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/error.h"
#include "base/units.h"
#include "event/trigger.h"
#include "output/summary.h"
#include "recording/writer.h"

/* JSON lists more. */
#define DIRTY_FILES_SAID 10

/* The releases that did not record it ran on no other. */
const char *header_processor(const struct context *context)
{
	return context_fact(context, FACT_PROCESSOR) ?: "x86_64";
}

void header_json(struct json *json, const struct context *context)
{
	json_string(json, "version", context_fact(context, FACT_VERSION));
	json_string(json, "kernel", context_fact(context, FACT_KERNEL));
	json_string(json, "processor", header_processor(context));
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

#define LACK_KINDS 4

static void lacks_list(const struct lacks *lacks, struct lack list[LACK_KINDS])
{
	list[0] = (struct lack){
		lacks->context, "context_lost", "names, stacks, forks or marks lost",
		"they found no room, so rows may lack them, and a replay's --pid and --cgroup may hide too much; raise --buffer-size"
	};
	list[1] = (struct lack){
		lacks->writeback_owners, "originators_lost", "owners lost",
		"they had to be forgotten, so some I/O has an unknown owner; raise --table-size"
	};
	list[2] = (struct lack){
		lacks->files, "files_changed",
		lacks->files == 1 ? "probed file changed" : "probed files changed",
		"a file's probes are removed when it is written, and the hits that they miss cannot be counted"
	};
	list[3] = (struct lack){
		lacks->sleeps, "sleeps_lost", lacks->sleeps == 1 ? "sleep lost" : "sleeps lost",
		"waits may be missing or too short, or lack their causes; raise --buffer-size and --table-size"
	};
}

static const struct {
	u32 bit;
	const char *key, *text;
} unseen_kinds[] = {
	{ IOTRACE_UNSEEN_COMPAT, "32_bit",
	  "the system calls of 32-bit programs were not seen, so their file operations are missing" },
	{ IOTRACE_UNSEEN_URING, "io_uring",
	  "file operations through io_uring were not seen: they need Linux 6.0, and a splice must not read a fixed file" },
	{ IOTRACE_UNSEEN_AIO, "aio",
	  "some file operations through AIO were not seen: one call had over 1024, or they were not in memory" },
	{ IOTRACE_UNSEEN_FAULTS, "faults",
	  "some page faults on mapped files were not seen: the kernel refused or skipped their kprobes" },
	{ ~(IOTRACE_UNSEEN_FAULTS * 2 - 1), "other",
	  "some file operations were not seen, for a cause that a newer iotracectl can name" },
};

const char *unseen_next(u64 *unseen, const char **key)
{
	for (size_t i = 0; i < ARRAY_SIZE(unseen_kinds); i++) {
		if (*unseen & unseen_kinds[i].bit) {
			*unseen &= ~(u64)unseen_kinds[i].bit;
			*key = unseen_kinds[i].key;
			return unseen_kinds[i].text;
		}
	}
	return NULL;
}

static void unseen_json(struct json *json, u64 unseen)
{
	const char *key;

	json_open(json, "file_ops_unseen", '[');
	while (unseen_next(&unseen, &key))
		json_string(json, NULL, key);
	json_close(json, ']');
}

void lacks_json(struct json *json, const struct lacks *lacks)
{
	struct lack list[LACK_KINDS];

	lacks_list(lacks, list);
	for (size_t i = 0; i < LACK_KINDS; i++)
		if (list[i].count)
			json_u64(json, list[i].key, list[i].count);
	if (lacks->file_ops)
		unseen_json(json, lacks->file_ops);
}

const char *summary_lost(u64 lost, const struct lacks *lacks)
{
	static char text[(LACK_KINDS + 2) * (NUMBER_SIZE + 48)];
	struct lack list[LACK_KINDS];
	char *at = put_decimal(text, lost);

	at = stpcpy(at, !has_loss(0, lacks) ? " lost" : lost == 1 ? " event lost" : " events lost");
	lacks_list(lacks, list);
	for (size_t i = 0; i < LACK_KINDS; i++)
		if (list[i].count)
			at += sprintf(at, ", %llu %s", list[i].count, list[i].what);
	if (lacks->file_ops)
		stpcpy(at, ", some file operations not seen");
	return text;
}

static void dirty_json(struct json *json, const struct dirty *dirty)
{
	u64 beyond = dirty_beyond(dirty, dirty->nr_files);

	json_open(json, "dirty", '{');
	json_u64(json, "bytes", dirty->bytes);
	json_open(json, "files", '[');
	for (size_t i = 0; i < dirty->nr_files; i++) {
		json_open(json, NULL, '{');
		json_string(json, "file", dirty->files[i].path);
		json_u64(json, "bytes", dirty->files[i].bytes);
		json_close(json, '}');
	}
	json_close(json, ']');
	if (beyond)
		json_u64(json, "other_bytes", beyond);
	json_close(json, '}');
}

/* What only I/Os with an origin can have. */
static void origins_json(struct json *json, const struct totals *totals)
{
	if (totals->held.count) {
		json_u64(json, "held", totals->held.count);
		json_u64(json, "held_ns", totals->held.sum_ns);
		json_u64(json, "max_held_ns", totals->held.max_ns);
		json_u64(json, "max_whole_ns", totals_max_whole_ns(totals));
	}
	if (totals->beneath.count) {
		json_u64(json, "beneath_errors", totals->beneath.errors);
		json_u64(json, "beneath_max_ns", totals->beneath.max_ns);
	}
	if (totals->dirty.bytes)
		dirty_json(json, &totals->dirty);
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
	json_string(json, "ended_by", end_reason_name(totals->reason));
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
	if (totals->covered || totals->beneath.count)
		json_u64(json, "stacked", totals->covered + totals->beneath.count);
	for (size_t kind = 0; kind < NR_RECORD_KINDS; kind++)
		if (totals->of_kind[kind])
			json_u64(json, record_kinds[kind].total_key, totals->of_kind[kind]);
	if (totals->stuck)
		json_u64(json, "stuck", totals->stuck);
	if (totals->waited_ns)
		json_u64(json, "waited_ns", totals->waited_ns);
	if (totals->stalls)
		json_u64(json, "stalls", totals->stalls);
	origins_json(json, totals);
}

const char *summary_latency(const struct totals *totals)
{
	static char text[6 * NUMBER_SIZE];
	int len;

	if (!totals->latency.count)
		return NULL;
	len = snprintf(text, sizeof(text), "p50 %s ms, p99 %s ms, max %s ms",
		       ms_text(histogram_quantile(&totals->latency, 500)).text,
		       ms_text(histogram_quantile(&totals->latency, 990)).text,
		       ms_text(totals->latency.max).text);
	if (totals_max_whole_ns(totals) > totals->latency.max)
		snprintf(text + len, sizeof(text) - len, " (%s ms with the time held)",
			 ms_text(totals_max_whole_ns(totals)).text);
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

const char *summary_counts(u32 begin_flags, const u64 of_kind[NR_RECORD_KINDS], u64 ios, u64 bytes)
{
	static char counts[SUMMARY_COUNTS_SIZE];
	char *at = counts;

	for (size_t kind = NR_RECORD_KINDS; kind--;)
		if (begin_flags & record_kinds[kind].begin_flag)
			at = put_count(at, of_kind[kind], record_kinds[kind].noun);
	if (!(begin_flags & BEGIN_NO_DISKS))
		at = stpcpy(stpcpy(put_count(at, ios, "I/O"), size_text(bytes).text), ", ");
	*(at > counts ? at - 2 : at) = '\0';
	return counts;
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

static void say_origins(const struct totals *totals)
{
	if (totals->held.count)
		say("%llu held before the disk, for %s ms in all and at most %s ms; LAT leaves that out",
		    totals->held.count, ms_text(totals->held.sum_ns).text,
		    ms_text(totals->held.max_ns).text);
	if (totals->beneath.count)
		say("%llu more on the devices beneath, left out of those totals as parts of the I/Os above; %llu failed, max %s ms",
		    totals->beneath.count, totals->beneath.errors,
		    ms_text(totals->beneath.max_ns).text);
}

static void say_dirty(const struct dirty *dirty)
{
	size_t count = min_u64(dirty->nr_files, DIRTY_FILES_SAID);
	u64 beyond = dirty_beyond(dirty, count);

	if (!dirty->bytes)
		return;
	say("the command left %s dirty, which is not in those totals; the kernel writes it later",
	    size_text(dirty->bytes).text);
	for (size_t i = 0; i < count; i++)
		say("%11s  %s", size_text(dirty->files[i].bytes).text,
		    dirty->files[i].path ?: "[unknown]");
	if (beyond)
		say("%11s  in other files", size_text(beyond).text);
}

/* Whether --pid or a COMMAND narrows the I/O, which --all would undo. */
static bool all_shows_more(const struct stream *stream)
{
	const struct filter_spec *spec = stream->filter ? stream->filter->spec : NULL;
	const struct strings *facts = stream->context.facts, *filters = &facts[FACT_FILTER];
	bool narrowed = facts[FACT_ARGUMENT].count;

	for (size_t i = 0; i < filters->count; i++)
		narrowed |= !strncmp(filters->items[i], "--pid ", strlen("--pid "));
	return (narrowed && !strings_has(filters, "--all")) ||
	       (spec && spec->nr_pids && !spec->all_owners);
}

/* What the first line of the summary leaves out, other than losses. */
static void say_asides(const struct stream *stream)
{
	const struct totals *totals = &stream->totals;

	if (totals->waited_ns)
		say("the waits took %s in all; 'iotracectl why' sums them up by cause",
		    span_text(totals->waited_ns).text);
	if (totals->covered)
		say("%llu more on stacked devices, left out of those totals since the disks beneath are in them",
		    totals->covered);
	say_origins(totals);
	if (totals->stuck)
		say("%llu reported as stuck", totals->stuck);
	if (totals->errors)
		say("%llu failed; --errors shows only those", totals->errors);
	if (totals->filtered > totals->hidden)
		say("%llu filtered out", totals->filtered - totals->hidden);
	if (totals->hidden)
		say("%llu hidden because they belong to others%s", totals->hidden,
		    all_shows_more(stream) ? "; with --pid or COMMAND, --all shows them" : "");
	if (totals->in_flight)
		say("%llu still in flight at the end", totals->in_flight);
}

void summary_say(const struct stream *stream)
{
	const struct totals *totals = &stream->totals;
	u64 span_ns = totals->end_ns - stream_start_ns(stream);
	const char *latency = summary_latency(totals);
	bool only_losses = stream->view && stream->view->is_about_waits;
	struct lack lacks[LACK_KINDS];
	u64 unseen = totals->lacks.file_ops;
	const char *text, *key;

	say("%s in %.1f s; %s%s%s",
	    summary_counts(stream->context.begin.flags, totals->of_kind, totals->ios,
			   totals->bytes),
	    (double)span_ns / NSEC_PER_SEC, latency ?: "", latency ? "; " : "",
	    summary_lost(totals->lost, &totals->lacks));
	say_dropped(stream);
	if (!only_losses)
		say_asides(stream);
	for (size_t i = 0; i < totals->nr_losses; i++)
		say("%llu lost (%s): %s", totals->losses[i].count,
		    loss_name(totals->losses[i].cause), loss_advice(totals->losses[i].cause));
	lacks_list(&totals->lacks, lacks);
	for (size_t i = 0; i < LACK_KINDS; i++)
		if (lacks[i].count)
			say("%llu %s: %s", lacks[i].count, lacks[i].what, lacks[i].advice);
	while ((text = unseen_next(&unseen, &key)))
		say("%s", text);
	if (!only_losses)
		say_dirty(&totals->dirty);
}
