// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/stat.h>

#include "base/error.h"
#include "cmd/cmd.h"
#include "output/printing.h"
#include "output/summary.h"
#include "sys/signals.h"

/* How far a reader may fall behind before lines are left out. */
#define BACKLOG_SIZE (16U << 20)
/* Where the tool may wait instead, the backlog is in the module's buffers. */
#define HANDOVER_SIZE (1U << 20)

static struct out *printed_by(const struct session *session)
{
	return session->stream.view ? session->stream.view->out : NULL;
}

static bool is_file(const struct out *out)
{
	struct stat st;

	return !fstat(out->fd, &st) && S_ISREG(st.st_mode);
}

int printing_start(struct session *session)
{
	const struct options *options = session->options;
	bool beside_a_file = options->recording || options->prometheus;
	/* --stop-on-slow has to see each event as it comes. */
	struct spool_options spool = {
		.skips = beside_a_file || options->slow_ns,
		.hurried = signals_want_stop,
	};
	struct out *out = printed_by(session);
	int err = say_in_background(signals_want_stop);

	if (err || !out || (!spool.skips && is_file(out)))
		return err;
	spool.limit = spool.skips ? BACKLOG_SIZE : HANDOVER_SIZE;
	if (options->format == FORMAT_TEXT) {
		spool.before_gap = "# ";
		spool.after_gap = " lines were not printed";
	} else if (options->format == FORMAT_JSON) {
		spool.before_gap = "{\"type\":\"unprinted\",\"lines\":";
		spool.after_gap = "}";
	}
	out->expendable = beside_a_file;
	return out_start_spool(out, spool);
}

void printing_announce(struct session *session)
{
	if (!session->options->detach)
		session_announce(session);
	/* On a terminal that has both, the messages come before the rows. */
	say_settle();
	stream_flush(&session->stream);
}

/* Returns whether lines were left out that a reader may have wanted. */
static bool printing_drain(struct session *session, struct out *out)
{
	/* 'stop' waits for the trace to go, which says that its files are complete. */
	if (!is_file(out) && !spool_settle(out->spool))
		module_command(&session->module, IOTRACE_CMD_DEL, session->live.info.id, NULL);
	return out_end_spool(out) && !out->error;
}

int printing_finish(struct session *session)
{
	const struct stream *stream = &session->stream;
	struct out *out = printed_by(session);
	bool has_gaps = out && out->spool && printing_drain(session, out);
	int status;

	/* After a failed write the totals would claim rows that were never written. */
	if (!stream_is_blocked(stream) ||
	    (stream->recorder && stream->recorder->out->error == EPIPE))
		summary_say(stream);
	status = session_exit_status(session);
	return status ?: has_gaps && session->options->strict ? EXIT_LOST : 0;
}
