// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/stat.h>

#include "base/error.h"
#include "capture/guard.h"
#include "output/overlap.h"
#include "output/printing.h"
#include "output/summary.h"
#include "sys/detach.h"
#include "sys/signals.h"

/* How far a reader may fall behind before lines are left out. */
#define BACKLOG_SIZE (16U << 20)
/* Where the tool may wait instead, the backlog is in the module's buffers. */
#define HANDOVER_SIZE (1U << 20)

static bool is_file(const struct out *out)
{
	struct stat st;

	return !fstat(out->fd, &st) && S_ISREG(st.st_mode);
}

static int check_probed_files(const struct session *session, const struct outputs *outputs)
{
	const struct lua_plan *lua_plan = &session->lua_plan;
	int err = 0;

	for (const struct plan_file *at = session->plan.files; at && !err; at = at->next)
		err = overlap_check_probed(outputs, at->file);
	for (size_t i = 0; i < lua_plan->nr_libraries && !err; i++)
		err = overlap_check_probed(outputs, lua_plan->libraries[i].file);
	return err;
}

/* Hands messages and rows to threads, so that a slow reader does not hold the trace up. */
static int printing_start(const struct session *session, const struct outputs *outputs)
{
	const struct output_spec *spec = outputs->spec;
	bool beside_a_file = spec->recording || spec->prometheus;
	/* --stop-on-slow has to see each event as it comes. */
	struct spool_options spool = {
		.skips = beside_a_file || session->spec->slow_ns,
		.hurried = signals_want_stop,
	};
	struct out *out = outputs->printed.out;
	int err = say_in_background(signals_want_stop);

	if (err || !out || (!spool.skips && is_file(out)))
		return err;
	spool.limit = spool.skips ? BACKLOG_SIZE : HANDOVER_SIZE;
	if (spec->format == FORMAT_TEXT) {
		spool.before_gap = "# ";
		spool.after_gap = " lines were not printed";
	} else if (spec->format == FORMAT_JSON) {
		spool.before_gap = "{\"type\":\"unprinted\",\"lines\":";
		spool.after_gap = "}";
	}
	out->expendable = beside_a_file;
	return out_start_spool(out, spool);
}

/* Returns whether lines were left out that a reader may have wanted. */
static bool printing_drain(struct session *session, struct out *out)
{
	/* 'stop' waits for the trace to go, which says that its files are complete. */
	if (!is_file(out) && !spool_settle(out->spool))
		module_command(&session->module, IOTRACE_CMD_DEL, session->live.info.id, NULL);
	return out_end_spool(out) && !out->error;
}

static int printing_finish(struct session *session, const struct outputs *outputs)
{
	const struct stream *stream = &session->stream;
	struct out *out = outputs->printed.out, *recorded = outputs->recorded.out;
	bool has_gaps = out && out->spool && printing_drain(session, out);
	int status;

	/* After a failed write the totals would claim rows that were never written. */
	if (!stream_is_blocked(stream) || (recorded && recorded->error == EPIPE))
		summary_say(stream);
	status = session_exit_status(session);
	return status ?: has_gaps && session->spec->strict ? EXIT_LOST : 0;
}

static int printing_begin(struct session *session, struct outputs *outputs)
{
	const char *label = outputs->recorded.path ?: outputs->spec->prometheus;
	bool stdout_is_data = outputs->spec->detach || outputs_need_stdout(outputs);
	const struct view *view = session->stream.view;
	int err = session_start(session, label ?: outputs->printed.path, stdout_is_data);

	/* No file that was there is touched until the trace and COMMAND both run. */
	err = err ?: outputs_commit(outputs);
	err = err ?: session_begin(session);
	return err || !view ? err : view->error;
}

int printing_run(struct session *session, struct outputs *outputs, int ready, struct screen *screen)
{
	int err = check_probed_files(session, outputs) ?: printing_start(session, outputs);

	err = err ?: printing_begin(session, outputs);
	if (!err) {
		if (screen)
			screen_take_keys(screen);
		if (ready < 0)
			session_announce(session);
		/* On a terminal that has both, the messages come before the rows. */
		say_settle();
		stream_flush(&session->stream);
		if (ready >= 0)
			detach_ready(ready, session->live.info.id);
		err = session_follow(session, outputs->recorded.out ?: outputs->printed.out);
	}
	guard_end();
	return err ?: printing_finish(session, outputs);
}
