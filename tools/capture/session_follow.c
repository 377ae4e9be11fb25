// SPDX-License-Identifier: GPL-2.0
/* The loop of a session that has begun: when to read, when to flush, and when to stop. */
#include <errno.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/units.h"
#include "capture/guard.h"
#include "sys/signals.h"

/* The longest that an I/O waits to be shown. */
#define TICK_MS 100
/* While a container starts, which may not live for long. */
#define HURRIED_MS 20
/* Between two looks at a trace that has been told to stop. */
#define STOPPING_MS 10
#define HOLD_NS	    (30 * NSEC_PER_SEC)

/* Milliseconds until the next look at the buffers; 0 if it is time to stop. */
static int time_to_wait(struct session *session)
{
	const struct stream *stream = &session->stream;
	u64 now_ns = clock_ns(CLOCK_MONOTONIC), end_ns = guard_update(session);

	if (signals_want_stop() || stream_is_blocked(stream) ||
	    (stream->view && stream->view->done) || command_has_ended(&session->command) ||
	    now_ns >= end_ns)
		return 0;
	return (int)min_u64(session->live.resolver.containers.is_hurried ? HURRIED_MS : TICK_MS,
			    (end_ns - now_ns) / NSEC_PER_MSEC + 1);
}

/* The guard or another process may have stopped it, so this goes by what holds afterwards. */
static enum end_reason session_why_ended(void *data)
{
	struct session *session = data;
	const struct stream *stream = &session->stream;
	const struct trace_info *info = &session->live.info;
	u64 duration_ns = session->spec->duration_ns;

	if (stream->slow_at_ns && stream->slow_at_ns + AFTER_SLOW_NS <= info->stop_ns)
		return ENDED_SLOW;
	if (duration_ns && info->stop_ns - info->start_ns >= duration_ns)
		return ENDED_DURATION;
	if (stream->filter && info->stop_ns >= stream->filter->to_ns)
		return ENDED_RANGE;
	if (signals_want_stop())
		return ENDED_SIGNAL;
	if (stream_is_blocked(stream))
		return ENDED_OUTPUT;
	if (stream->view && stream->view->done)
		return ENDED_VIEW;
	return command_has_ended(&session->command) ? ENDED_COMMAND : ENDED_STOP;
}

/*
 * Writing a file makes a journal's thread write too, and that is not our own I/O. So a
 * recording that has only such I/O to add waits up to HOLD_NS, or it would feed itself.
 */
static void session_flush(struct session *session)
{
	const struct resolver *resolver = &session->live.resolver;
	struct stream *stream = &session->stream;

	if (session->writes_to_disk && session->flushed == resolver->from_users &&
	    session->live.watermark < session->flushed_ns + HOLD_NS) {
		if (stream->view && stream->view->out)
			out_flush(stream->view->out);
		return;
	}
	session->flushed = resolver->from_users;
	session->flushed_ns = session->live.watermark;
	stream_flush(stream);
}

static bool is_on_a_disk(const struct out *out)
{
	struct statfs fs;
	struct stat st;

	return !fstat(out->fd, &st) && S_ISREG(st.st_mode) && !fstatfs(out->fd, &fs) &&
	       fs.f_type != TMPFS_MAGIC;
}

/* An idle trace writes nothing, so it would never find that its reader has gone. */
static void session_wait(struct session *session, struct out *out, int wait_ms)
{
	bool is_needed = out && !out->expendable && !out->error;

	if (wait_ms && live_wait(&session->live, wait_ms, is_needed ? out->fd : -1) && is_needed)
		out->error = EPIPE;
}

int session_follow(struct session *session, struct out *out)
{
	struct stream *stream = &session->stream;
	struct live *live = &session->live;
	bool stopping = false;
	int err = 0;

	session->writes_to_disk = stream->recorder && is_on_a_disk(stream->recorder->out);
	live->why_ended = session_why_ended;
	live->data = session;
	backlog_attach(&live->resolver.backlog, stream);
	while (!err && !live->ended) {
		session_wait(session, out, stopping ? STOPPING_MS : time_to_wait(session));
		if (!stopping && !time_to_wait(session)) {
			stopping = true;
			err = live_stop(live);
		}
		err = err   ?:
			      later_serve(&session->plan, &session->probed, stream,
					  max_u64(live->watermark, live->info.start_ns));
		err = err ?: live_pump(live);
		if (!err && !live->ended)
			err = hits_serve(&session->hits, &session->probed);
		/* The flush may wait for the very disk that --stop-on-slow has just caught. */
		guard_update(session);
		session_flush(session);
	}
	backlog_detach(&live->resolver.backlog);
	later_end(&session->plan);
	if (stream->filter)
		path_filter_tell(&stream->filter->paths, &stream->context, NULL);
	/* The guard may have seen that first. */
	command_has_ended(&session->command);
	if (stream->view && stream->view->out && stream->view->out->spool)
		spool_lift_limit(stream->view->out->spool);
	if (!err)
		return stream_end(stream);
	stream_end(stream);
	return err;
}
