// SPDX-License-Identifier: GPL-2.0
/*
 * Makes in minutes as many processes, files and chains of waits as a server does in days. Each
 * process writes a file of its own, and then waits for the others' lock on one that they share.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define AT_ONCE 4

static char block[4096] __attribute__((aligned(4096)));

static void append(const char *path, int flags)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_DIRECT | flags, 0600);

	if (fd < 0 || write(fd, block, sizeof(block)) != sizeof(block))
		err(1, "%s", path);
}

static void live(unsigned long number)
{
	char name[32];

	snprintf(name, sizeof(name), "%lu", number);
	append(name, 0);
	unlink(name);
	/* A chain has the names of its threads. */
	for (int turn = 0; turn < 4; turn++) {
		snprintf(name, sizeof(name), "churn%d%09lu", turn, number);
		prctl(PR_SET_NAME, name);
		append("shared", number % 256 ? 0 : O_TRUNC);
	}
	_exit(0);
}

int main(void)
{
	for (unsigned long number = 0;; number++) {
		int status = 0;
		pid_t pid;

		if (number >= AT_ONCE && (wait(&status) < 0 || status))
			return 1;
		pid = fork();
		if (pid < 0)
			err(1, "fork");
		if (!pid)
			live(number);
	}
}
