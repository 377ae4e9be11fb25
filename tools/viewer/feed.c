// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "event/stream.h"
#include "viewer/feed.h"

#define PIPE_SIZE (1 << 20)
#define PAUSE_MS  10

struct ready {
	struct view view; /* first, so that it can be cast back */
	int fd;
};

static void ready_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
}

/* By the first tick or the end, the recording has its name and its BEGIN. */
static void ready_end(struct view *view, struct stream *stream)
{
	stream_flush(stream);
	if (write(((struct ready *)view)->fd, "", 1) < 0)
		view->error = fail("the viewer has gone");
	stream->view = NULL;
}

static void ready_tick(struct view *view, struct stream *stream, u64 now_ns)
{
	ready_end(view, stream);
}

/* It leaves the terminal to the viewer, and so does COMMAND. */
static void run_child(feed_trace_fn *trace, void *data, int recording, int ready_fd)
{
	struct ready ready = { { .put = ready_put, .tick = ready_tick, .end = ready_end },
			       ready_fd };
	int ret = 0, null = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (setsid() < 0 || prctl(PR_SET_PDEATHSIG, SIGTERM) || dup2(null, STDIN_FILENO) < 0 ||
	    dup2(recording, STDOUT_FILENO) < 0)
		ret = fail("cannot start the tracing process: %m");
	ret = ret ?: trace(data, &ready.view);
	if (ret < 0)
		say("%s", error_text());
	say_finish();
	_exit(abs(ret));
}

static void feed_reap(struct feed *feed, int flags)
{
	int status;

	if (feed->has_ended || TEMP_FAILURE_RETRY(waitpid(feed->child, &status, flags)) <= 0)
		return;
	feed->has_ended = true;
	feed->status = WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
	if (WIFSIGNALED(status))
		say("the tracing process was killed by signal %d", WTERMSIG(status));
}

static int feed_open_memory(struct feed *feed, int ends[2])
{
	feed->memory = memfd_create("iotrace-live", MFD_CLOEXEC);
	if (feed->memory < 0 || pipe2(ends, O_CLOEXEC))
		return fail("cannot make a file in memory: %m");
	feed->pipe = ends[0];
	fcntl(feed->pipe, F_SETPIPE_SZ, PIPE_SIZE);
	snprintf(feed->path, sizeof(feed->path), "/proc/self/fd/%d", feed->memory);
	return 0;
}

int feed_start(struct feed *feed, feed_trace_fn *trace, void *data, bool is_to_file)
{
	int ready[2], ends[2] = { -1, STDERR_FILENO };
	struct pollfd told = { .events = POLLIN };
	char byte;

	*feed = (struct feed){ .pipe = -1, .memory = -1 };
	if (!is_to_file && feed_open_memory(feed, ends))
		return ERR_FAILED;
	feed->child = pipe2(ready, O_CLOEXEC) ? -1 : fork();
	if (feed->child < 0) {
		feed->child = 0;
		return fail("cannot start the tracing process: %m");
	}
	if (!feed->child) {
		close(feed->pipe);
		run_child(trace, data, ends[1], ready[1]);
	}
	if (!is_to_file)
		close(ends[1]);
	close(ready[1]);
	told.fd = ready[0];
	while (!feed->has_ended && poll(&told, 1, PAUSE_MS) <= 0)
		feed_pump(feed, UINT64_MAX);
	if (poll(&told, 1, 0) <= 0 || read(told.fd, &byte, 1) != 1)
		feed_reap(feed, 0);
	else
		feed->has_begun = true;
	close(told.fd);
	feed_pump(feed, feed->size + PIPE_SIZE);
	return 0;
}

void feed_pump(struct feed *feed, u64 size)
{
	ssize_t got = 0;

	while (feed->pipe >= 0 && feed->size < size &&
	       (got = splice(feed->pipe, NULL, feed->memory, NULL, PIPE_SIZE, SPLICE_F_NONBLOCK)) >
		       0)
		feed->size += got;
	if (feed->pipe >= 0 && feed->size < size && (!got || (errno != EAGAIN && errno != EINTR))) {
		if (got)
			say("the trace ends, since it cannot be kept in memory: %m");
		close(feed->pipe);
		feed->pipe = -1;
	}
	if (feed->pipe < 0)
		feed_reap(feed, WNOHANG);
}

void feed_forget(struct feed *feed, u64 from, u64 to)
{
	if (from < to)
		fallocate(feed->memory, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)from,
			  (off_t)(to - from));
}

int feed_stop(struct feed *feed)
{
	if (!feed->child)
		return 0;
	if (!feed->has_ended)
		kill(feed->child, SIGTERM);
	while (!feed->has_ended) {
		poll(&(struct pollfd){ .fd = feed->pipe, .events = POLLIN }, 1, PAUSE_MS);
		feed_forget(feed, 0, feed->size);
		feed_pump(feed, feed->size + PIPE_SIZE);
	}
	if (feed->memory >= 0)
		close(feed->memory);
	feed->child = 0;
	return feed->status;
}
