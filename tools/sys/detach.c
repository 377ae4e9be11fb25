// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/out.h"
#include "sys/detach.h"

static int detach_wait(pid_t child, int ready)
{
	int status;
	u32 id;

	if (TEMP_FAILURE_RETRY(read(ready, &id, sizeof(id))) == sizeof(id)) {
		out_printf(out_stdout(), "%u\n", id);
		return 0;
	}
	/* The child still had our standard error, and has said why. */
	if (waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status))
		return WEXITSTATUS(status);
	return fail("the tracing process died before the trace began");
}

int detach_fork(int *ready)
{
	int ends[2], ret;
	pid_t child;

	*ready = -1;
	if (pipe2(ends, O_CLOEXEC))
		return fail("cannot make a pipe: %m");
	child = fork();
	if (!child) {
		close(ends[0]);
		setsid();
		*ready = ends[1];
		return 0;
	}
	ret = child < 0 ? fail("cannot fork: %m") : 0;
	close(ends[1]);
	ret = ret ?: detach_wait(child, ends[0]);
	close(ends[0]);
	return ret;
}

void detach_ready(int ready, u32 id)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	say_to_syslog();
	for (int fd = STDIN_FILENO; null >= 0 && fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	if (null >= 0)
		close(null);
	if (chdir("/") || write(ready, &id, sizeof(id)) < 0)
		say("trace %u goes on, though detaching it failed: %m", id);
	close(ready);
}
