// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "capture/guard.h"
#include "event/trigger.h"
#include "output/stats/prometheus.h"
#include "output/summary.h"
#include "sys/signals.h"
#include "watch/keeper.h"
#include "watch/recent.h"
#include "watch/triggers.h"
#include "watch/watch.h"

/* A process is forgotten at the second look after its end. Its data has been written by then. */
#define PRUNE_EVERY_NS (60 * NSEC_PER_SEC)

struct watch {
	struct view view; /* first, so that it can be cast back */
	const struct watch_spec *spec;
	struct session session;
	struct recent recent;
	struct folder folder;
	struct keeper keeper;
	struct storm storm;
	struct triggers triggers;
	u64 opened_at; /* the history's position, at the open incident's first trigger */
	/* The trace's counts at two moments. The first is from before any incident's start. */
	struct record_end counts[2];
	u64 pruned_ns;
	u64 nr_incidents;
	bool is_failing;
};

/* Fills in what has been counted since watch->counts[0]. */
static int watch_count(struct watch *watch, struct record_end *end, u64 now_ns)
{
	const struct record_end *before = watch->counts;
	int err = live_count(&watch->session.live, end);

	end->rec.time_ns = now_ns;
	end->filtered -= before->filtered;
	end->hidden -= before->hidden;
	end->context_lost -= before->context_lost;
	end->dirtiers_lost -= before->dirtiers_lost;
	end->sleeps_lost -= before->sleeps_lost;
	return err;
}

static int watch_hand_on(struct watch *watch, u64 now_ns, enum end_reason reason)
{
	const struct storm *storm = &watch->storm;
	struct fired worst = storm_worst(storm, now_ns);
	struct incident incident = {
		.trigger = worst.trigger,
		.from_ns = storm->start_ns - min_u64(storm->start_ns, watch->spec->before_ns),
		.tid = worst.tid,
	};
	int history = watch_count(watch, &incident.end, now_ns) ?: recent_copy(&watch->recent), err;

	if (history < 0)
		return history;
	incident.end.reason = reason;
	err = keeper_give(&watch->keeper, &incident, history);
	close(history);
	if (err)
		return err;
	storm_close(&watch->storm, now_ns);
	watch->nr_incidents++;
	return 0;
}

static void watch_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
	struct watch *watch = (struct watch *)view;

	if (triggers_put(&watch->triggers, &stream->context, rec))
		watch->opened_at = writer_position(&watch->recent.writer);
}

static void watch_note_counts(struct watch *watch, u64 now_ns)
{
	const struct session_spec *trace = watch->session.spec;
	u64 reach_ns = watch->spec->before_ns + max_u64(watch->spec->slow_ns, trace->stuck_ns);
	struct record_end counts;

	if (watch->storm.is_open || now_ns - watch->counts[1].rec.time_ns < reach_ns ||
	    live_count(&watch->session.live, &counts))
		return;
	counts.rec.time_ns = now_ns;
	watch->counts[0] = watch->counts[1];
	watch->counts[1] = counts;
}

/* An incident that cannot be handed on now stays open, and is tried again. */
static void watch_tick(struct view *view, struct stream *stream, u64 now_ns)
{
	struct watch *watch = (struct watch *)view;
	u64 position = writer_position(&watch->recent.writer);
	int ready = keeper_is_ready(&watch->keeper);
	enum end_reason reason;

	if (triggers_tick(&watch->triggers, &stream->context, now_ns))
		watch->opened_at = position;
	reason = storm_advance(&watch->storm, now_ns);
	/* Any more would push out its beginning. */
	if (!reason && watch->storm.is_open && position - watch->opened_at > watch->recent.size / 2)
		reason = ENDED_LIMIT;
	if (ready < 0) {
		view->error = ready;
	} else if (reason && ready) {
		bool was_failing = watch->is_failing;

		watch->is_failing = watch_hand_on(watch, now_ns, reason);
		if (watch->is_failing && !was_failing)
			say("%s; the incident is tried again", error_text());
	}
	watch_note_counts(watch, now_ns);
	if (now_ns >= watch->pruned_ns + PRUNE_EVERY_NS) {
		watch->pruned_ns = now_ns;
		writer_prune_processes(&watch->recent.writer);
	}
}

static void watch_end(struct view *view, struct stream *stream)
{
	struct watch *watch = (struct watch *)view;

	if (watch->storm.is_open)
		view->error = watch_hand_on(watch, stream->totals.end_ns, stream->totals.reason);
}

static int watch_check_program(const char *program)
{
	char path[PATH_MAX];

	if (!program || !command_find(program, path))
		return 0;
	if (strchr(program, ' '))
		return fail_usage(
			"--exec '%s': no shell runs it, so it takes no arguments; put them in a script",
			program);
	return fail("--exec: %s", error_text());
}

static int watch_settle(struct watch_spec *spec, struct session_spec *trace)
{
	bool asks_pressure = spec->pressure || (spec->kinds >> TRIGGER_PRESSURE & 1);
	u64 stalled_ns;

	if (spec->pressure && spec->kinds && !(spec->kinds >> TRIGGER_PRESSURE & 1))
		return fail_usage("--pressure is for a trigger that --on leaves out; add it there");
	spec->kinds = spec->kinds ?: UINT32_MAX;
	spec->slow_ns = spec->slow_ns ?: NSEC_PER_SEC;
	spec->pressure = spec->pressure ?: 60;
	spec->before_ns = spec->before_ns ?: 30 * NSEC_PER_SEC;
	spec->after_ns = spec->after_ns ?: 10 * NSEC_PER_SEC;
	spec->history_size = spec->history_size ?: 64U << 20;
	spec->folder_size = spec->folder_size ?: 1U << 30;
	trace->waits = trace->recorded = true;
	trace->stuck_ns = trace->stuck_ns ?: spec->slow_ns;
	if ((spec->kinds >> TRIGGER_PRESSURE & 1) && !pressure_read(&stalled_ns)) {
		if (asks_pressure)
			return fail(
				"this kernel keeps no I/O pressure; boot one that has CONFIG_PSI, with psi=1");
		say("this kernel keeps no I/O pressure, so that is no trigger");
		spec->kinds &= ~(1U << TRIGGER_PRESSURE);
	}
	if (spec->prometheus)
		return watch_check_program(spec->program) ?: prometheus_check(spec->prometheus);
	return watch_check_program(spec->program);
}

static int watch_trace(struct watch *watch)
{
	struct session *session = &watch->session;
	const struct totals *totals = &session->stream.totals;
	int err = say_in_background(signals_want_stop);

	watch->view = (struct view){ .put = watch_put, .tick = watch_tick, .end = watch_end };
	watch->storm.after_ns = watch->spec->after_ns;
	watch->triggers = (struct triggers){ .spec = watch->spec,
					     .storm = &watch->storm,
					     .own_pid = watch->keeper.pid };
	session->stream.view = &watch->view;
	session->stream.recorder = &watch->recent.writer.recorder;
	err = err ?: session_start(session, watch->folder.path, false);
	err = err ?: session_begin(session);
	if (!err) {
		session_announce(session);
		err = session_follow(session, NULL);
	}
	guard_end();
	if (err)
		return err;
	say("%llu incident%s in %s; %s", watch->nr_incidents, watch->nr_incidents == 1 ? "" : "s",
	    span_text(totals->end_ns - stream_start_ns(&session->stream)).text,
	    summary_lost(totals->lost, &totals->lacks));
	return out_finish(&watch->recent.out) ?: session_exit_status(session);
}

int watch_run(struct watch_spec *spec, struct session_spec *trace)
{
	static struct watch watch;
	int ret = watch_settle(spec, trace);

	watch.spec = spec;
	/* Its own code may lie on the disk that hangs. The files that it will probe are not mapped yet. */
	mlockall(MCL_CURRENT);
	ret = ret ?: session_plan(&watch.session, trace);
	ret = ret ?: folder_open(&watch.folder, spec->folder, spec->folder_size);
	ret = ret ?: keeper_start(&watch.keeper, spec, &watch.folder);
	ret = ret ?: session_open(&watch.session);
	ret = ret ?: recent_init(&watch.recent, spec->history_size);
	ret = ret ?: watch_trace(&watch);
	if (!keeper_finish(&watch.keeper) && !ret)
		ret = fail("not every incident could be saved in %s", spec->folder);
	session_deinit(&watch.session);
	recent_deinit(&watch.recent);
	folder_close(&watch.folder);
	return ret;
}

static int count_watch(void *count, const struct trace_info *info)
{
	size_t len = strlen(info->label);

	*(size_t *)count += len && info->label[len - 1] == '/' &&
			    info->state == IOTRACE_STATE_RUNNING;
	return 0;
}

int watch_snapshot(struct module *module, const char *text)
{
	char note[IOTRACE_NOTE_SIZE];
	size_t nr_watches = 0;
	u64 marked;
	int err = module_each_trace(module, count_watch, &nr_watches);

	if (snprintf(note, sizeof(note), SNAPSHOT_NOTE "%s%s", text ? ": " : "", text ?: "") >=
	    (int)sizeof(note))
		return fail_usage("the text is too long; give at most %zu bytes",
				  sizeof(note) - sizeof(SNAPSHOT_NOTE ": "));
	if (!err && !nr_watches)
		return fail("no watch is running; start one with 'iotracectl watch DIR'");
	return err ?: module_mark(module, note, &marked);
}
