// SPDX-License-Identifier: GPL-2.0
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/thread.h"
#include "base/units.h"
#include "capture/guard.h"
#include "kernel/audit.h"
#include "sys/signals.h"

struct guard {
	struct module module;
	struct trace_info info;
	int command;   /* a pidfd, or -1 */
	sigset_t mask; /* as the main thread had it */
	pthread_t thread;
	bool running;
	int news; /* an eventfd, for a change of the next two */

	_Atomic u64 end_ns;
	_Atomic bool ending;
};

static struct guard guard = { .news = -1, .command = -1 };

/* Returns true if @command has ended. Signals are taken here, and nowhere else. */
static bool guard_sleep(int command, u64 length_ns)
{
	struct pollfd polls[] = { { guard.news, POLLIN, 0 }, { command, POLLIN, 0 } };
	struct timespec length = timespec_of(length_ns);
	eventfd_t count;

	ppoll(polls, ARRAY_SIZE(polls), &length, &guard.mask);
	eventfd_read(guard.news, &count);
	return polls[1].revents;
}

static void *guard_run(void *data)
{
	bool due = false;

	while (!due) {
		u64 now_ns = clock_ns(CLOCK_MONOTONIC), end_ns = guard.end_ns;

		due = guard.ending || signals_want_stop() || now_ns >= end_ns ||
		      guard_sleep(guard.command, end_ns - now_ns);
	}
	/* The main thread asks too, and reports a refusal. */
	audit_and_stop(&guard.module, &guard.info, NULL);
	while (!guard.ending)
		guard_sleep(-1, UINT64_MAX);
	return NULL;
}

u64 guard_update(const struct session *session)
{
	u64 start_ns = session->live.info.start_ns, end_ns = UINT64_MAX;
	const struct stream *stream = &session->stream;

	if (session->spec->duration_ns)
		end_ns = start_ns + min_u64(session->spec->duration_ns, UINT64_MAX - start_ns);
	if (stream->filter)
		end_ns = min_u64(end_ns, stream->filter->to_ns);
	if (stream->slow_at_ns)
		end_ns = min_u64(end_ns, stream->slow_at_ns + AFTER_SLOW_NS);
	if (end_ns != guard.end_ns) {
		guard.end_ns = end_ns;
		eventfd_write(guard.news, 1);
	}
	return end_ns;
}

static int guard_open(const struct session *session)
{
	const struct command *command = &session->command;
	int err = module_open(&guard.module);

	if (err)
		return err;
	guard.info = session->live.info;
	guard.news = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (guard.news < 0)
		return fail("cannot make an eventfd: %m; raise the limit on open files");
	if (!command->pid)
		return 0;
	guard.command = (int)syscall(SYS_pidfd_open, command->pid, 0);
	if (guard.command < 0)
		return fail("cannot watch for the end of '%s': %m; allow pidfd_open, or use --pid",
			    command->argv[0]);
	return 0;
}

int guard_start(const struct session *session)
{
	int err = guard_open(session);

	if (err)
		return err;
	guard_update(session);
	/* A signal that went to a thread which waits for a frozen file system would wait too. */
	signals_hold(&guard.mask);
	err = thread_start(guard_run, NULL, &guard.thread);
	if (err)
		signals_release(&guard.mask);
	guard.running = !err;
	return err;
}

void guard_end(void)
{
	if (guard.running) {
		guard.ending = true;
		eventfd_write(guard.news, 1);
		pthread_join(guard.thread, NULL);
		signals_release(&guard.mask);
	}
	if (guard.command >= 0)
		close(guard.command);
	if (guard.news >= 0)
		close(guard.news);
	module_close(&guard.module);
}
