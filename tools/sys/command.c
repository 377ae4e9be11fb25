// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "sys/command.h"

#define DEFAULT_PATH "/bin:/usr/bin"

static bool can_run(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return false;
	errno = EACCES;
	return S_ISREG(status.st_mode) && !access(path, X_OK);
}

int command_find(const char *name, char *path)
{
	const char *list = getenv("PATH") ?: DEFAULT_PATH;

	if (strchr(name, '/')) {
		snprintf(path, PATH_MAX, "%s", name);
		return can_run(name) ? 0 :
				       fail("cannot run '%s': %m; check its path and mode", name);
	}
	do {
		int len = (int)strcspn(list, ":");

		if (snprintf(path, PATH_MAX, "%.*s/%s", len ?: 1, len ? list : ".", name) <
			    PATH_MAX &&
		    can_run(path))
			return 0;
		list += len;
	} while (*list++);
	return fail("cannot run '%s': there is no such program on PATH; give its path", name);
}

/* If the tool goes first, however it goes, the gate closes and the command does not run. */
static void __attribute__((noreturn)) command_wait_and_run(char **argv, int gate, bool redirect)
{
	char go;
	int err;

	if (read(gate, &go, 1) == 1) {
		if (redirect)
			dup2(STDERR_FILENO, STDOUT_FILENO);
		execvp(argv[0], argv);
		err = errno;
		send(gate, &err, sizeof(err), MSG_NOSIGNAL);
	}
	_exit(127);
}

int command_fork(struct command *command, char **argv, bool stdout_to_stderr)
{
	int gate[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
		return fail("cannot make a socket for '%s': %m", argv[0]);
	pid = fork();
	if (!pid) {
		close(gate[0]);
		command_wait_and_run(argv, gate[1], stdout_to_stderr);
	}
	if (pid < 0)
		error_set("cannot fork for '%s': %m", argv[0]);
	close(gate[1]);
	if (pid < 0) {
		close(gate[0]);
		return ERR_FAILED;
	}
	*command = (struct command){ .argv = argv, .pid = pid, .gate = gate[0], .held = true };
	return 0;
}

int command_release(struct command *command)
{
	int err = ESRCH;
	ssize_t got = -1;

	if (!command->held)
		return 0;
	/* A successful exec closes the child's end, with nothing sent. */
	if (send(command->gate, "", 1, MSG_NOSIGNAL) == 1)
		got = TEMP_FAILURE_RETRY(read(command->gate, &err, sizeof(err)));
	if (got) {
		errno = err;
		return fail("cannot run '%s': %m; check its name, its mode and PATH",
			    command->argv[0]);
	}
	close(command->gate);
	command->held = false;
	return 0;
}

bool command_has_ended(struct command *command)
{
	int status;

	if (command->pid && !command->ended && waitpid(command->pid, &status, WNOHANG) > 0) {
		command->ended = true;
		command->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	}
	return command->ended;
}

void command_deinit(struct command *command)
{
	if (!command->held)
		return;
	close(command->gate);
	TEMP_FAILURE_RETRY(waitpid(command->pid, NULL, 0));
}
