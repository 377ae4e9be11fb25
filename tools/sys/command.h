/* SPDX-License-Identifier: GPL-2.0 */
/* The COMMAND of a trace: forked early, so that it has a PID, and held until all is armed. */
#ifndef SYS_COMMAND_H
#define SYS_COMMAND_H

#include <sys/types.h>

#include "base/base.h"

/* Zeroed, there is no command. */
struct command {
	char **argv;
	pid_t pid;
	int gate; /* a socket to the child until it is released */
	bool held;
	bool ended;
	int status; /* as a shell would give it, once it has ended */
};

/* Call before changing signal handling, which the command would inherit. */
int command_fork(struct command *command, char **argv, bool stdout_to_stderr);
/* Lets it run, and fails if it cannot. */
int command_release(struct command *command);
/* Does not wait. */
bool command_has_ended(struct command *command);
/* A command that is still held never runs. One that runs is left running. */
void command_deinit(struct command *command);

/* Puts where execvp() would find @name into @path, which has PATH_MAX bytes. */
int command_find(const char *name, char *path);

#endif
