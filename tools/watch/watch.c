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
	/* An incident that is over and that the keeper has yet to take, with its copy of the history. */
	struct incident closed;
	int closed_history;
	bool has_closed;

	bool is_failing;
	/* The trace's counts at two moments. The first is from before any incident's start. */
	struct record_end counts[2];
	u64 pruned_ns;
	u64 nr_incidents;
};

/* Completes @end with what has been counted since watch->counts[0]. */
static int watch_count(struct watch *watch, struct record_end *end)
{
	const struct record_end *before = watch->counts;
	struct record_end now;
	int err = live_count(&watch->session.live, &now);

	now.rec.time_ns = end->rec.time_ns;
	now.reason = end->reason;
	now.filtered -= before->filtered;
	now.hidden -= before->hidden;
	now.context_lost -= before->context_lost;
	now.dirtiers_lost -= before->dirtiers_lost;
	now.sleeps_lost -= before->sleeps_lost;
	*end = now;
	return err;
}

/* Sets the open incident aside. It asks nothing of the module, which may be amid an answer. */
static int watch_close(struct watch *watch, u64 now_ns, enum end_reason reason)
{
	const struct storm *storm = &watch->storm;
	struct fired worst = storm_worst(storm, now_ns);
	int history = recent_copy(&watch->recent);

	if (history < 0)
		return history;
	watch->closed_history = history;
	watch->closed = (struct incident){
		.trigger = worst.trigger,
		.from_ns = storm->start_ns - min_u64(storm->start_ns, watch->spec->before_ns),
		.end = { .rec.time_ns = now_ns, .reason = reason },
		.tid = worst.tid,
	};
	watch->has_closed = true;
	storm_close(&watch->storm, now_ns);
	return 0;
}

static int watch_hand_on(struct watch *watch)
{
	int err;

	if (!watch->has_closed)
		return 0;
	err = watch_count(watch, &watch->closed.end) ?:
		      keeper_give(&watch->keeper, &watch->closed, watch->closed_history);
	if (err)
		return err;
	close(watch->closed_history);
	watch->has_closed = false;
	watch->nr_incidents++;
	return 0;
}

/* Any more would push out the open incident's beginning. */
static bool watch_is_full(const struct watch *watch)
{
	return watch->storm.is_open &&
	       writer_position(&watch->recent.writer) - watch->opened_at > watch->recent.size / 2;
}

/* What failed is tried again at each tick, and is told of once. */
static void watch_note_result(struct watch *watch, int err)
{
	if (err && !watch->is_failing)
		say("%s; the incident is tried again", error_text());
	watch->is_failing = err;
}

/* More than the whole history can come between two ticks. @rec is not in it yet. */
static void watch_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
	struct watch *watch = (struct watch *)view;

	if (watch_is_full(watch) && !watch->has_closed && !watch->is_failing)
		watch_note_result(watch, watch_close(watch, stream->totals.end_ns, ENDED_LIMIT));
	if (triggers_put(&watch->triggers, &stream->context, rec))
		watch->opened_at = writer_position(&watch->recent.writer);
}

static void watch_note_counts(struct watch *watch, u64 now_ns)
{
	const struct session_spec *trace = watch->session.spec;
	u64 reach_ns = watch->spec->before_ns + max_u64(watch->spec->slow_ns, trace->stuck_ns);
	struct record_end counts;

	if (watch->storm.is_open || watch->has_closed ||
	    now_ns - watch->counts[1].rec.time_ns < reach_ns ||
	    live_count(&watch->session.live, &counts))
		return;
	counts.rec.time_ns = now_ns;
	watch->counts[0] = watch->counts[1];
	watch->counts[1] = counts;
}

static void watch_tick(struct view *view, struct stream *stream, u64 now_ns)
{
	struct watch *watch = (struct watch *)view;
	int ready = keeper_is_ready(&watch->keeper), err = 0;
	enum end_reason reason;

	if (triggers_tick(&watch->triggers, &stream->context, now_ns))
		watch->opened_at = writer_position(&watch->recent.writer);
	reason = storm_advance(&watch->storm, now_ns);
	if (!reason && watch_is_full(watch))
		reason = ENDED_LIMIT;
	if (reason && !watch->has_closed)
		err = watch_close(watch, now_ns, reason);
	if (ready < 0)
		view->error = ready;
	watch_note_result(watch, err ?: ready > 0 ? watch_hand_on(watch) : 0);
	watch_note_counts(watch, now_ns);
	if (now_ns >= watch->pruned_ns + PRUNE_EVERY_NS) {
		watch->pruned_ns = now_ns;
		writer_prune_processes(&watch->recent.writer);
	}
}

static void watch_end(struct view *view, struct stream *stream)
{
	struct watch *watch = (struct watch *)view;

	view->error = watch_hand_on(watch);
	if (!view->error && watch->storm.is_open)
		view->error = watch_close(watch, stream->totals.end_ns, stream->totals.reason) ?:
				      watch_hand_on(watch);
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
