// SPDX-License-Identifier: GPL-2.0
/*
 * usage: sleeper pipe | futex | read FILE
 *
 * Work that speaks as work.c does, and in which each operation is one sleep. With "done" it prints
 * the instructions that it spent only to keep the CPU busy.
 *
 * It runs under SCHED_FIFO, where no waker is preempted and every switch takes the same path.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define BLOCK_SIZE 4096

static int fd, pipes[2][2];
static atomic_int turn;
static void (*pass_to)(int player);
static void (*wait_as)(int player);

static void set_policy(int policy, int priority)
{
	if (sched_setscheduler(0, policy, &(struct sched_param){ priority }))
		err(1, "cannot set the scheduling policy");
}

static void pipe_pass(int player)
{
	if (write(pipes[player][1], "", 1) != 1)
		err(1, "cannot write");
}

static void pipe_wait(int player)
{
	char byte;

	if (read(pipes[player][0], &byte, 1) != 1)
		err(1, "cannot read");
}

static void futex_pass(int player)
{
	turn = player;
	syscall(SYS_futex, &turn, FUTEX_WAKE_PRIVATE, 1);
}

static void futex_wait(int player)
{
	while (turn != player)
		syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, !player, NULL);
}

static void *answer(void *unused)
{
	for (;;) {
		wait_as(1);
		pass_to(0);
	}
	return NULL;
}

static long play(long count)
{
	for (long i = 0; i < count; i += 2) {
		pass_to(1);
		wait_as(0);
	}
	return 0;
}

static void start_partner(void)
{
	pthread_t partner;

	if (pipe(pipes[0]) || pipe(pipes[1]) || pthread_create(&partner, NULL, answer, NULL))
		errx(1, "cannot start the second thread");
}

/* Returns the instructions that it took, which is why it is not written in C. */
static long spin_until(const char *stop)
{
	long rounds = 0;

	asm volatile("1: inc %0; cmpb $0, %1; je 1b" : "+r"(rounds) : "m"(*stop) : "cc", "memory");
	return 3 * rounds;
}

/*
 * What an idle CPU runs is charged to no cgroup, and that would include a tracer's hooks at a
 * switch and in an interrupt. So another process spins while this one sleeps.
 */
static long read_blocks(long count)
{
	static char block[BLOCK_SIZE] __attribute__((aligned(BLOCK_SIZE)));
	struct {
		long spun;
		char stop;
	} *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			 -1, 0);
	pid_t spinner = shared == MAP_FAILED ? -1 : fork();
	long spun;

	if (spinner < 0)
		err(1, "cannot start the spinner");
	if (!spinner) {
		set_policy(SCHED_IDLE, 0);
		shared->spun = spin_until(&shared->stop);
		_exit(0);
	}
	for (long i = 0; i < count; i++)
		if (pread(fd, block, BLOCK_SIZE, i * BLOCK_SIZE) != BLOCK_SIZE)
			err(1, "cannot read");
	shared->stop = 1;
	waitpid(spinner, NULL, 0);
	spun = shared->spun;
	munmap(shared, sizeof(*shared));
	return spun;
}

static long sleeps(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nvcsw;
}

int main(int argc, char **argv)
{
	long (*work)(long count) = play;
	char line[32];

	set_policy(SCHED_FIFO, 1);
	if (argc == 3 && !strcmp(argv[1], "read")) {
		fd = open(argv[2], O_RDONLY | O_DIRECT);
		if (fd < 0)
			err(1, "cannot use %s", argv[2]);
		work = read_blocks;
	} else if (argc == 2 && !strcmp(argv[1], "pipe")) {
		pass_to = pipe_pass;
		wait_as = pipe_wait;
		start_partner();
	} else if (argc == 2 && !strcmp(argv[1], "futex")) {
		pass_to = futex_pass;
		wait_as = futex_wait;
		start_partner();
	} else {
		errx(2, "usage: sleeper pipe | futex | read FILE");
	}
	setlinebuf(stdout);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		long count = atol(line), before = sleeps(), spun = work(count);

		if (sleeps() - before < count - count / 100)
			errx(1, "only %ld of %ld operations slept", sleeps() - before, count);
		printf("done %ld\n", spun);
	}
	return 0;
}
