// SPDX-License-Identifier: GPL-2.0
/* The loop of a session that has begun: when to read, when to flush, and when to stop. */
#include <errno.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "cmd/session.h"
#include "cmd/signals.h"

/* The longest that an I/O waits to be shown. */
#define TICK_MS 100
/* How long a trace goes on after --stop-on-slow has found something. */
#define AFTER_SLOW_NS (200 * NSEC_PER_MSEC)
#define HOLD_NS	      (30 * NSEC_PER_SEC)

/* Milliseconds until the next look at the buffers; 0 if it is time to stop. */
static int time_to_wait(struct session *session)
{
	const struct stream *stream = &session->stream;
	u64 now_ns = clock_ns(CLOCK_MONOTONIC), end_ns = UINT64_MAX;

	if (session->options->duration_ns)
		end_ns = session->live.info.start_ns + session->options->duration_ns;
	if (stream->filter)
		end_ns = min_u64(end_ns, stream->filter->to_ns);
	if (stream->slow_at_ns)
		end_ns = min_u64(end_ns, stream->slow_at_ns + AFTER_SLOW_NS);
	if (signals_want_stop() || stream_is_blocked(stream) ||
	    (stream->view && stream->view->done) || command_has_ended(&session->command) ||
	    now_ns >= end_ns)
		return 0;
	return (int)min_u64(TICK_MS, (end_ns - now_ns) / NSEC_PER_MSEC + 1);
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
	    session->live.horizon < session->flushed_ns + HOLD_NS) {
		if (stream->view && stream->view->out)
			out_flush(stream->view->out);
		return;
	}
	session->flushed = resolver->from_users;
	session->flushed_ns = session->live.horizon;
	stream_flush(stream);
}

static bool is_on_a_disk(const struct out *out)
{
	struct statfs fs;
	struct stat st;

	return !fstat(out->fd, &st) && S_ISREG(st.st_mode) && !fstatfs(out->fd, &fs) &&
	       fs.f_type != TMPFS_MAGIC;
}

int session_follow(struct session *session, struct out *out)
{
	struct live *live = &session->live;
	int err = 0;

	session->writes_to_disk = session->stream.writer &&
				  is_on_a_disk(session->stream.writer->out);
	while (!err && !live->ended) {
		int wait_ms = time_to_wait(session);

		/* An idle trace writes nothing, so it would never find that its reader has gone. */
		if (wait_ms && live_wait(live, wait_ms, out ? out->fd : -1) && out && !out->error)
			out->error = EPIPE;
		if (!time_to_wait(session))
			err = live_stop(live);
		err = err ?: live_pump(live);
		session_flush(session);
	}
	if (!err)
		return stream_end(&session->stream);
	stream_end(&session->stream);
	return err;
}
