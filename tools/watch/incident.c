// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analysis/verdict.h"
#include "base/error.h"
#include "event/trigger.h"
#include "recording/reader.h"
#include "recording/writer.h"
#include "watch/incident.h"

/* Beside a slow I/O or wait, a wait counts only if it is at least this part of that. */
#define LONG_WAIT_PART 10

/* The first reading finds the verdict and the beginning, and the second writes. */
struct cut {
	struct view view; /* first, so that it can be cast back */
	struct incident *incident;
	struct verdict verdict;
	struct record_begin begin;
	u64 earliest_ns; /* the start of any event that is kept */
	struct stream stream;
	struct writer writer;
	struct out out;
};

static bool bears_on_trigger(const struct incident *incident, const struct record_wait *wait)
{
	const struct record_trigger *trigger = &incident->trigger;

	/* This process waits for the folder. */
	if (wait->pid == (u32)getpid())
		return false;
	if (trigger->kind == TRIGGER_SNAPSHOT)
		return true;
	if (trigger->kind == TRIGGER_ERROR || wait->start_ns > trigger->rec.time_ns ||
	    (wait->rec.type == RECORD_WAIT && wait->rec.time_ns < trigger->start_ns))
		return false;
	if (trigger->kind == TRIGGER_CALL)
		return wait->tid == incident->tid;
	return trigger->kind == TRIGGER_PRESSURE || wait->rec.type == RECORD_STALL ||
	       wait->duration_ns >= trigger_duration_ns(trigger) / LONG_WAIT_PART;
}

/* If no WAIT takes its place, a stall has lasted until the end, for what held it up the most. */
static int cut_put_stall(struct cut *cut, struct stream *stream, const struct record_wait *stall)
{
	u64 end_ns = max_u64(cut->incident->end.rec.time_ns, stall->rec.time_ns);
	union record_space space;
	struct record_wait *longer = memcpy(&space, stall, stall->rec.size);

	longer->rec.time_ns = end_ns;
	longer->duration_ns += end_ns - stall->rec.time_ns;
	longer->parts[wait_main_part(stall) - stall->parts].ns += end_ns - stall->rec.time_ns;
	return verdict_put(&cut->verdict, stream, longer);
}

/* A STALL is taken back by its WAIT, so one that has ended before the trigger is left out too. */
static void cut_look(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
	const struct record_wait *wait = wait_of(rec);
	struct cut *cut = (struct cut *)view;
	u64 start_ns;

	if (rec->time_ns < cut->incident->from_ns)
		return;
	if (record_whole_span(rec, &start_ns))
		cut->earliest_ns = min_u64(cut->earliest_ns, start_ns);
	if (wait && bears_on_trigger(cut->incident, wait))
		view->error = rec->type == RECORD_STALL ? cut_put_stall(cut, stream, wait) :
							  verdict_put(&cut->verdict, stream, wait);
	else if (wait)
		verdict_forget_stall(&cut->verdict, wait->tid);
}

static void trigger_set_culprit(struct record_trigger *trigger, const struct culprit *culprit)
{
	const char *name = culprit->kind == CULPRIT_PROCESS ? culprit->comm :
							      culprit_place(culprit);

	trigger_set_text(trigger->culprit, sizeof(trigger->culprit), name ?: "");
}

/* Whether storage explains the trigger. If so, the main cause is to follow @words. */
static bool begin_verdict(struct event_text *words, const struct record_trigger *trigger,
			  const struct verdict *verdict)
{
	u64 duration_ns = trigger_duration_ns(trigger);

	if (trigger->kind == TRIGGER_SNAPSHOT && !verdict_blames_storage(verdict)) {
		verdict_headline(words, verdict);
		return false;
	}
	if (!verdict->nr_rows) {
		event_text_add(words, trigger->kind == TRIGGER_CALL ?
					      "its thread did not wait for storage" :
					      "no traced thread waited long meanwhile");
		return false;
	}
	if (trigger->kind != TRIGGER_CALL)
		return true;
	event_text_add(words, "its thread waited for storage for ");
	event_text_add(words, share_text(min_u64(verdict->ns, duration_ns), duration_ns).text);
	event_text_add(words, " of it");
	if (verdict->ns < duration_ns / LONG_WAIT_PART)
		return false;
	event_text_add(words, "; ");
	return true;
}

static void trigger_judge(struct record_trigger *trigger, const struct verdict *verdict)
{
	const struct verdict_row *row = verdict->rows;
	struct event_text words;

	words.len = 0;
	if (begin_verdict(&words, trigger, verdict)) {
		trigger->flags |= TRIGGER_HAS_CAUSE;
		trigger->cause = row->reason.cause;
		if (row->reason.culprit.kind)
			trigger_set_culprit(trigger, &row->reason.culprit);
		else
			trigger_set_text(trigger->culprit, sizeof(trigger->culprit),
					 row->reason.disk ?: "");
		event_text_add(&words, share_text(row->ns, verdict->ns).text);
		event_text_add(&words, " ");
		event_text_add(&words, cause_name(row->reason.cause));
		event_text_add(&words, ", because of ");
		verdict_because(&words, row);
	}
	trigger_set_text(trigger->verdict, sizeof(trigger->verdict), words.text);
}

static int cut_judge(struct cut *cut, struct reader *reader)
{
	struct incident *incident = cut->incident;
	struct stream *stream = &cut->stream;
	const struct iotrace_rec *rec;
	struct wall_time wall;
	int ret;

	incident->from_ns = max_u64(incident->from_ns, reader->ring.oldest.time_ns);
	cut->view.put = cut_look;
	cut->earliest_ns = incident->from_ns;
	stream->view = &cut->view;
	while ((ret = reader_next(reader, &rec)) > 0 && !(ret = stream_put(stream, rec)))
		;
	cut->begin = stream->context.begin;
	cut->begin.rec.time_ns = max_u64(cut->begin.rec.time_ns, cut->earliest_ns);
	wall = context_wall(&stream->context, cut->begin.rec.time_ns);
	cut->begin.wall_ns = wall.ns;
	cut->begin.utc_offset = wall.utc_offset;
	stream->totals.from_ns = max_u64(incident->from_ns, cut->begin.rec.time_ns);
	stream->totals.end_ns = max_u64(stream->totals.end_ns, incident->end.rec.time_ns);
	incident->end.rec.time_ns = stream->totals.end_ns;
	ret = ret ?: cut->view.error;
	ret = ret ?: verdict_finish(&cut->verdict, stream);
	if (!ret && incident->trigger.kind != TRIGGER_ERROR)
		trigger_judge(&incident->trigger, &cut->verdict);
	return ret;
}

/* The watch may have begun months ago, so the incident gets a BEGIN of its own. */
static int cut_put(struct cut *cut, const struct iotrace_rec *rec)
{
	const struct incident *incident = cut->incident;
	struct record_since since = { .rec = RECORD_HEADER(RECORD_SINCE, since,
							   incident->from_ns) };
	struct stream *stream = &cut->stream;

	if (rec->type == RECORD_BEGIN) {
		int err = stream_put(stream, &incident->trigger.rec);

		err = err ?: stream_put(stream, &since.rec);
		return err ?: stream_put(stream, &cut->begin.rec);
	}
	if (rec->type == RECORD_END ||
	    (rec->type == RECORD_CLOCK && rec->time_ns <= cut->begin.rec.time_ns) ||
	    (kind_is_ordered(record_kind(rec)) && rec->time_ns < incident->from_ns))
		return 0;
	return stream_put(stream, rec);
}

static int cut_write(struct cut *cut, struct reader *reader)
{
	const struct iotrace_rec *rec;
	int ret = writer_init_with(&cut->writer, &cut->out,
				   &(struct writer_options){ .compress = true, .sparing = true });

	cut->stream.recorder = &cut->writer.recorder;
	while (!ret && (ret = reader_next(reader, &rec)) > 0)
		ret = cut_put(cut, rec);
	ret = ret ?: stream_put(&cut->stream, &cut->incident->end.rec);
	ret = ret ?: stream_end(&cut->stream);
	writer_deinit(&cut->writer);
	return ret ?: out_finish(&cut->out);
}

static int cut_read(struct cut *cut, int history,
		    int (*step)(struct cut *cut, struct reader *reader))
{
	struct reader reader;
	char path[32];
	int err;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", history);
	err = reader_open(&reader, path);
	if (err)
		return err;
	err = step(cut, &reader);
	reader_close(&reader);
	stream_deinit(&cut->stream);
	memset(&cut->stream, 0, sizeof(cut->stream));
	return err;
}

int incident_cut(struct incident *incident, int history)
{
	struct cut *cut = calloc(1, sizeof(*cut));
	int fd, err;

	if (!cut)
		return fail_memory();
	fd = memfd_create("iotrace-incident", MFD_CLOEXEC);
	cut->incident = incident;
	out_init(&cut->out, fd, "an incident in memory");
	err = fd < 0 ? fail("cannot make a file in memory: %m") : 0;
	err = err ?: cut_read(cut, history, cut_judge);
	err = err ?: cut_read(cut, history, cut_write);
	verdict_deinit(&cut->verdict);
	free(cut);
	if (err && fd >= 0)
		close(fd);
	return err ?: fd;
}

int incident_read(const char *path, struct record_trigger *trigger, char host[INCIDENT_HOST_SIZE])
{
	const struct iotrace_rec *rec;
	struct reader reader;
	int ret = reader_open(&reader, path);
	bool found = false;

	if (ret)
		return ret;
	*host = '\0';
	while ((ret = reader_next(&reader, &rec)) > 0 && rec->type != RECORD_BEGIN &&
	       !record_is_momentary(rec)) {
		const struct record_fact *fact = (const void *)rec;

		if (rec->type == RECORD_FACT && fact->key == FACT_HOST)
			trigger_set_text(host, INCIDENT_HOST_SIZE, fact->text);
		if (rec->type == RECORD_TRIGGER)
			*trigger = *(const struct record_trigger *)rec;
		found |= rec->type == RECORD_TRIGGER;
	}
	reader_close(&reader);
	return ret < 0 ? ret : found;
}
