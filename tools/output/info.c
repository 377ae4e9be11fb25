// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "event/trigger.h"
#include "output/info.h"
#include "output/summary.h"
#include "recording/index.h"
#include "recording/playback.h"

#define LABEL "%-11s"

static void info_line(struct out *out, const char *label, const struct strings *list,
		      const char *separator)
{
	if (!list->count)
		return;
	out_printf(out, LABEL, label);
	for (size_t i = 0; i < list->count; i++) {
		out_string(out, i ? separator : "");
		out_text(out, list->items[i], 0);
	}
	out_string(out, "\n");
}

static int list_traced(struct strings *list, u32 flags)
{
	static const struct {
		u32 flag;
		const char *name;
	} details[] = {
		{ BEGIN_FILES | BEGIN_ORIGINS, "files" }, { BEGIN_STACKS, "stacks" },
		{ BEGIN_KERNEL_STACKS, "kernel_stacks" }, { BEGIN_LUA_STACKS, "lua_stacks" },
		{ BEGIN_PYTHON, "python_stacks" },
	};
	int err = flags & BEGIN_NO_DISKS ? 0 : strings_add(list, "disks");

	for (size_t i = 0; i < ARRAY_SIZE(details) && !err; i++)
		if (flags & details[i].flag)
			err = strings_add(list, "%s", details[i].name);
	for (size_t kind = 0; kind < NR_RECORD_KINDS && !err; kind++)
		if (flags & record_kinds[kind].begin_flag)
			err = strings_add(list, "%s", record_kinds[kind].total_key);
	return err;
}

static void info_counts(struct out *out, const struct stream *stream)
{
	const struct totals *totals = &stream->totals;
	u32 flags = stream->context.begin.flags;

	for (size_t kind = NR_RECORD_KINDS; kind--;) {
		char label[32];

		if (!(flags & record_kinds[kind].begin_flag))
			continue;
		snprintf(label, sizeof(label), "%ss ", record_kinds[kind].noun);
		out_printf(out, LABEL "%llu\n", label, totals->of_kind[kind]);
	}
	if (totals->waited_ns)
		out_printf(out, LABEL "%s\n", "waited", span_text(totals->waited_ns).text);
	if (totals->beneath.count)
		out_printf(out,
			   LABEL "%llu of those, %llu failed; only the top of a stack is summed\n",
			   "beneath", totals->beneath.count, totals->beneath.errors);
	if (totals->dirty.bytes)
		out_printf(out, LABEL "%s\n", "left dirty", size_text(totals->dirty.bytes).text);
	if (totals->stuck)
		out_printf(out, LABEL "%llu\n", "stuck", totals->stuck);
	if (totals->dropped)
		out_printf(out, LABEL "the oldest %llu, by --max-size\n", "dropped",
			   totals->dropped);
}

static void info_trigger(struct out *out, const struct record_trigger *trigger)
{
	struct short_text wall;

	*put_wall(wall.text, trigger->wall_ns, trigger->utc_offset) = '\0';
	out_printf(out, LABEL "%s", "trigger", trigger_title(trigger));
	if (trigger_has_duration(trigger))
		out_printf(out, " of %s", span_text(trigger_duration_ns(trigger)).text);
	if (trigger->wall_ns)
		out_printf(out, ", from %s", wall.text);
	out_printf(out, "\n" LABEL, "");
	out_text(out, trigger->event, 0);
	if (*trigger->verdict) {
		out_printf(out, "\n" LABEL, "verdict");
		out_text(out, trigger->verdict, 0);
	}
	out_string(out, "\n");
}

static bool is_by_index(const struct reader *reader)
{
	return reader->from_ns;
}

static void info_text(struct out *out, const struct reader *reader, const struct stream *stream,
		      const struct strings *traced)
{
	const struct context *context = &stream->context;
	const struct record_begin *begin = &context->begin;
	const struct totals *totals = &stream->totals;
	struct short_text wall;

	out_printf(out, LABEL "%u, %s, %s%s%s%s\n", "format", reader->header.version,
		   size_text(reader->offset).text, reader->compressed ? "compressed, " : "",
		   begin->flags & BEGIN_REDACTED ? "redacted, " : "",
		   totals->ended ? "complete" : "cut short",
		   reader->damaged_parts ? ", damaged" : "");
	if (is_by_index(reader))
		out_printf(out,
			   LABEL "unknown, since only its index was read; --check reads it all\n",
			   "damage");
	info_line(out, "version", &context->facts[FACT_VERSION], " ");
	info_line(out, "host", &context->facts[FACT_HOST], " ");
	info_line(out, "kernel", &context->facts[FACT_KERNEL], " ");
	out_printf(out, LABEL, "processor");
	out_text(out, header_processor(context), 0);
	out_string(out, "\n");
	*put_wall(wall.text, begin->wall_ns, begin->utc_offset) = '\0';
	out_printf(out, LABEL "%s\n", "began", begin->wall_ns ? wall.text : "unknown");
	out_printf(out, LABEL "%.3f s\n", "duration",
		   (double)(totals->end_ns - begin->rec.time_ns) / NSEC_PER_SEC);
	if (totals->from_ns)
		out_printf(out, LABEL "from %.3f s on\n", "holds",
			   (double)(totals->from_ns - begin->rec.time_ns) / NSEC_PER_SEC);
	if (end_reason_text(totals->reason))
		out_printf(out, LABEL "%s\n", "ended", end_reason_text(totals->reason));
	if (context_trigger(context))
		info_trigger(out, context_trigger(context));
	info_line(out, "traced", traced, ", ");
	info_line(out, "disks", &context->first_disks, ", ");
	info_line(out, "command", &context->facts[FACT_ARGUMENT], " ");
	info_line(out, "filters", &context->facts[FACT_FILTER], " ");
	info_line(out, "engine", &context->facts[FACT_ENGINE], " ");
	info_line(out, "hooks", &context->facts[FACT_HOOK], ", ");

	out_printf(out, LABEL "%llu, %s, %llu failed\n", "events", totals->events,
		   size_text(totals->bytes).text, totals->errors);
	info_counts(out, stream);
	if (totals->latency.count)
		out_printf(out, LABEL "%s\n", "latency", summary_latency(totals));
	if (totals->ended)
		out_printf(out, LABEL "%llu\n" LABEL "%llu\n", "filtered", totals->filtered,
			   "in flight", totals->in_flight);
	out_printf(out, LABEL "%llu", "lost", totals->lost);
	for (size_t i = 0; i < totals->nr_losses; i++)
		out_printf(out, ", %llu %s", totals->losses[i].count,
			   loss_name(totals->losses[i].cause));
	if (has_loss(0, &totals->lacks))
		out_printf(out, "\n" LABEL "%s", "", summary_lost(totals->lost, &totals->lacks));
	out_string(out, "\n");
}

static void info_json(struct out *out, const struct reader *reader, const struct stream *stream,
		      const struct strings *traced)
{
	struct json json = json_begin_line(out, "info");

	json_u64(&json, "format", reader->header.version);
	json_bool(&json, "compressed", reader->compressed);
	json_strings(&json, "traced", traced);
	header_json(&json, &stream->context);
	json_strings(&json, "hooks", &stream->context.facts[FACT_HOOK]);
	summary_json(&json, &stream->totals);
	if (context_trigger(&stream->context)) {
		json_open(&json, "trigger", '{');
		trigger_json(&json, context_trigger(&stream->context));
		json_close(&json, '}');
	}
	json_bool(&json, "checked", !is_by_index(reader));
	if (!is_by_index(reader))
		json_u64(&json, "damaged_parts", reader->damaged_parts);
	json_end_line(&json);
}

/* Goes by its index, unless damage shows in that or in what it leaves to read. Then reads it all. */
static int info_read_index(struct reader *reader, struct stream *stream)
{
	struct index *index = reader_index(reader);
	struct overview *overview = calloc(1, sizeof(*overview));
	bool is_sound = overview && index_load_overview(index, overview);

	reader->from_ns = UINT64_MAX;
	reader->quiet = true;
	if (is_sound)
		is_sound = !playback_part(reader, stream) && reader_index(reader) &&
			   !reader->damaged_parts;
	if (is_sound) {
		totals_deinit(&stream->totals);
		stream->totals = overview->totals;
		overview->totals = (struct totals){ 0 };
		reader->compressed |= index->flags & ROOT_COMPRESSED;
	}
	if (overview)
		overview_deinit(overview);
	free(overview);
	if (is_sound)
		return 0;
	stream_deinit(stream);
	memset(stream, 0, sizeof(*stream));
	reader_rewind(reader);
	reader->quiet = false;
	return playback(reader, stream);
}

int info_print(const char *path, enum format format, bool check)
{
	struct stream stream = { 0 };
	struct strings traced = { 0 };
	struct reader reader;
	int err = reader_open(&reader, path);

	if (err)
		return err;
	err = check || !reader_index(&reader) ? playback(&reader, &stream) :
						info_read_index(&reader, &stream);
	err = err ?: list_traced(&traced, stream.context.begin.flags);
	if (!err && format == FORMAT_JSON)
		info_json(out_stdout(), &reader, &stream, &traced);
	else if (!err)
		info_text(out_stdout(), &reader, &stream, &traced);
	strings_deinit(&traced);
	stream_deinit(&stream);
	reader_close(&reader);
	return err;
}
