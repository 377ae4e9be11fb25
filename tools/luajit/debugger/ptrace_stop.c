// SPDX-License-Identifier: GPL-2.0
/*
 * Pauses a process. A child of ours, the tracer, attaches to its threads and lets go by
 * exiting, which it does when its socket to us closes. Exit is the only way to detach
 * from a thread that has not stopped yet, such as one in disk wait. The tracer never
 * waits for a thread, so the kernel keeps any signal that one was about to take.
 */
#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/error.h"
#include "base/units.h"
#include "luajit/debugger/cpu.h"
#include "luajit/debugger/target.h"

#define DISK_WAIT_NS (20 * NSEC_PER_MSEC)
#define STOP_WAIT_NS (2 * NSEC_PER_SEC)
/* The longest pause, should the tool be suspended or stuck. */
#define PAUSE_SECONDS_MAX 10

enum outcome {
	TASK_STOPPED,
	TASK_IN_DISK_WAIT,
	TASK_NOT_STOPPED,
	TASK_GONE,
	TASKS_DONE,
};

struct message {
	struct lua_regs regs;
	enum outcome outcome;
	pid_t tid;
	int error;
};

static char task_state(pid_t tid)
{
	char line[512];
	const char *end;

	if (!read_line(line, sizeof(line), "/proc/%d/task/%d/stat", tid, tid))
		return 'X';
	end = strrchr(line, ')');
	return (char)(end && end[1] ? end[2] : '?');
}

/* Of a thread that sleeps in the kernel, this much is known without stopping it. */
static void read_sleeper(struct message *task)
{
	char line[256], *last;

	if (!read_line(line, sizeof(line), "/proc/%d/syscall", task->tid))
		return;
	last = strrchr(line, ' ');
	if (!last)
		return;
	task->regs.ip = strtoull(last, NULL, 16);
	*last = '\0';
	task->regs.sp = strtoull(strrchr(line, ' ') ?: "", NULL, 16);
}

static enum outcome await_stop(struct message *task, u64 began)
{
	elf_gregset_t registers;
	struct iovec vector = { registers, sizeof(registers) };

	while (ptrace(PTRACE_GETREGSET, task->tid, NT_PRSTATUS, &vector)) {
		u64 waited = clock_ns(CLOCK_MONOTONIC) - began;
		char state = task_state(task->tid);

		if (state == 'X' || state == 'Z')
			return TASK_GONE;
		if (state == 'D' && waited > DISK_WAIT_NS)
			return TASK_IN_DISK_WAIT;
		if (task->error || waited > STOP_WAIT_NS)
			return TASK_NOT_STOPPED;
		usleep(20);
	}
	task->regs = lua_cpu_regs(registers);
	return TASK_STOPPED;
}

/* Interrupts the threads that are not yet in @tasks, and returns the new count. */
static size_t seize_new(pid_t pid, struct message **tasks, size_t count)
{
	size_t known = count, i;
	struct dirent *entry;
	char path[64];
	DIR *folder;
	u64 tid;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	folder = opendir(path);
	while (folder && (entry = readdir(folder))) {
		struct message task = { 0 };

		if (!parse_u64(entry->d_name, &tid))
			continue;
		task.tid = (pid_t)tid;
		for (i = 0; i < known && (*tasks)[i].tid != task.tid; i++)
			;
		if (i < known)
			continue;
		if (ptrace(PTRACE_SEIZE, task.tid, 0, 0) ||
		    ptrace(PTRACE_INTERRUPT, task.tid, 0, 0))
			task.error = errno;
		array_add(tasks, &count, &task, sizeof(task));
	}
	if (folder)
		closedir(folder);
	return count;
}

static _Noreturn void run_tracer(pid_t pid, int fd)
{
	struct message *tasks = NULL, done = { .outcome = TASKS_DONE };
	u64 began = clock_ns(CLOCK_MONOTONIC);
	size_t count = 0, sent = 0;

	/* Out of reach of Ctrl-Z, and with a deadline that nothing inherited can mask. */
	setsid();
	signal(SIGALRM, SIG_DFL);
	sigprocmask(SIG_SETMASK, &(sigset_t){ 0 }, NULL);
	alarm(PAUSE_SECONDS_MAX);

	/* A thread may start another before it stops. */
	while ((count = seize_new(pid, &tasks, count)) > sent) {
		for (; sent < count; sent++) {
			tasks[sent].outcome = await_stop(&tasks[sent], began);
			if (tasks[sent].outcome != TASK_STOPPED)
				read_sleeper(&tasks[sent]);
			if (send(fd, &tasks[sent], sizeof(done), MSG_NOSIGNAL) < 0)
				_exit(0);
		}
	}
	send(fd, &done, sizeof(done), MSG_NOSIGNAL);
	poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1);
	_exit(0);
}

static int note_running(struct target *target, const struct message *task)
{
	if (task->outcome == TASK_IN_DISK_WAIT)
		return strings_add(
			&target->notes,
			"thread %d is in disk wait and cannot stop; it was read as it is",
			task->tid);
	if (task->outcome != TASK_NOT_STOPPED || target->moving)
		return 0;
	target->moving = true;
	return strings_add(&target->notes, "thread %d was read without a pause: %s", task->tid,
			   task->error ? "a debugger has it, or ptrace is not allowed" :
					 "it did not stop in time");
}

int target_pause(struct target *target)
{
	struct message task;
	int fds[2], err;

	if (!target->pid)
		return 0;
	target_resume(target);
	/* The tracer would inherit the copy, and be slow to start and to exit. */
	target_forget(target);
	strings_deinit(&target->notes);
	target->notes = (struct strings){ 0 };
	target->moving = false;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds))
		return fail("cannot pause %s: %m", target->name);
	target->paused_at = clock_ns(CLOCK_MONOTONIC);
	target->tracer = fork();
	if (!target->tracer) {
		close(fds[0]);
		run_tracer(target->pid, fds[1]);
	}
	err = target->tracer < 0 ? fail("cannot pause %s: %m", target->name) : 0;
	close(fds[1]);
	if (err) {
		close(fds[0]);
		target->tracer = 0;
		return err;
	}
	target->tracer_fd = fds[0];

	for (;;) {
		if (recv(fds[0], &task, sizeof(task), 0) != sizeof(task))
			err = fail("cannot pause %s: its threads keep changing; take a core",
				   target->name);
		if (err || task.outcome == TASKS_DONE)
			break;
		err = note_running(target, &task) ?: target_add_task(target, &task.regs);
	}
	return err ?: target_read_maps(target);
}

void target_resume(struct target *target)
{
	int status = 0;

	if (!target->tracer)
		return;
	close(target->tracer_fd);
	waitpid(target->tracer, &status, 0);
	target->tracer = 0;
	target->paused_ns += clock_ns(CLOCK_MONOTONIC) - target->paused_at;
	if (WIFSIGNALED(status)) {
		target->moving = true;
		strings_add(&target->notes, "%s ran on before it was all read", target->name);
	}
}
