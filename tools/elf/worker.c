// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <grp.h>
#include <link.h>
#include <linux/capability.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "elf/file.h"
#include "elf/worker.h"

#define PATIENCE_MS 20000
#define DATA_MAX    (2ULL << 30)
#define FILES_MAX   8
#define NOBODY	    65534

static void limit(int resource, rlim_t soft, rlim_t hard)
{
	setrlimit(resource, &(struct rlimit){ soft, hard });
}

void worker_allow_descriptors(bool allow)
{
	limit(RLIMIT_NOFILE, allow ? FILES_MAX : 0, FILES_MAX);
}

static bool drop_privileges(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	/* The capabilities for this may be missing, or a user namespace may lack that user. */
	if (!geteuid() && (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY)) &&
	    errno != EPERM && errno != EINVAL)
		return false;
	/* Another user than root may have been given some. */
	return !syscall(SYS_capset, &header, none);
}

/* The kernel counts the copy of the tool's memory against the worker's limit. */
static u64 inherited_data(void)
{
	char line[128];
	const char *at = read_line(line, sizeof(line), "/proc/self/statm") ? line : "";

	for (int field = 0; field < 5 && *at; field++)
		at = strchrnul(at + 1, ' ');
	return strtoull(at, NULL, 10) * getpagesize();
}

static bool confine(int socket)
{
	u64 data_max = inherited_data() + DATA_MAX;
	sigset_t all;

	/* Ctrl-C reaches the whole group, while stacks are still to be unwound. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	if (dup2(socket, WORKER_SOCKET) < 0)
		return false;
	/* The module's socket would keep the trace. */
	closefrom(WORKER_SOCKET + 1);
	worker_allow_descriptors(false);
	limit(RLIMIT_DATA, data_max, data_max);
	if (!drop_privileges())
		return false;
	limit(RLIMIT_NPROC, 0, 0);
	return !prctl(PR_SET_DUMPABLE, 0) && !prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* The tool's I/O is left out of a trace and its child's is not, so the tool pages code in. */
static int page_in(struct dl_phdr_info *object, size_t size, void *data)
{
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &object->dlpi_phdr[i];
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		const void *start = (const void *)(object->dlpi_addr + segment->p_vaddr);

		if (segment->p_type == PT_LOAD && !mlock(start, segment->p_filesz))
			munlock(start, segment->p_filesz);
	}
	return 0;
}

int worker_start(struct worker *worker, void (*serve)(void *data), void *data)
{
	int ends[2], err = 0;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail(
			"cannot make a socket, to read debug data: %m; raise the limit on open files");
	dl_iterate_phdr(page_in, NULL);
	pid = fork();
	if (!pid) {
		if (confine(ends[1]))
			serve(data);
		_exit(0);
	}
	if (pid < 0) {
		err = fail("cannot fork, to read debug data: %m; raise the limit on processes");
		close(ends[0]);
	} else {
		*worker = (struct worker){ .pid = pid, .socket = ends[0] };
	}
	close(ends[1]);
	return err;
}

bool worker_wait(const struct worker *worker)
{
	struct pollfd wait = { .fd = worker->socket, .events = POLLIN };

	return TEMP_FAILURE_RETRY(poll(&wait, 1, PATIENCE_MS));
}

void worker_stop(struct worker *worker)
{
	if (!worker->pid)
		return;
	close(worker->socket);
	kill(worker->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(worker->pid, NULL, 0));
	worker->pid = 0;
}

struct job {
	worker_job_fn run;
	const void *input;
	void *result;
};

static void serve_job(void *data)
{
	const struct job *job = data;

	job->run(job->input, job->result);
	send(WORKER_SOCKET, "", 1, MSG_NOSIGNAL);
}

union descriptor {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};

int worker_request_file(const void *request, size_t size)
{
	union descriptor control = { 0 };
	char byte;
	struct msghdr message = { .msg_iov = &(struct iovec){ &byte, 1 },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	int fd = -1;

	worker_allow_descriptors(true);
	if (send(WORKER_SOCKET, request, size, MSG_NOSIGNAL) > 0 &&
	    recvmsg(WORKER_SOCKET, &message, 0) > 0 && CMSG_FIRSTHDR(&message))
		memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	worker_allow_descriptors(false);
	return fd;
}

/* Closes @file, which may be NULL. */
static bool send_file(const struct worker *worker, struct elf_file *file)
{
	union descriptor control = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = { .msg_iov = &(struct iovec){ &(char){ 0 }, 1 }, .msg_iovlen = 1 };
	bool is_sent;

	if (file) {
		memcpy(CMSG_DATA(&control.header), &file->fd, sizeof(file->fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	is_sent = sendmsg(worker->socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
	elf_file_close(file);
	return is_sent;
}

/* A message of one byte says that the job is done. */
static bool await_job(const struct worker *worker, worker_open_fn open, const void *input)
{
	u64 deadline_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_MS * NSEC_PER_MSEC;

	while (clock_ns(CLOCK_MONOTONIC) < deadline_ns && worker_wait(worker)) {
		u64 request[WORKER_REQUEST_MAX / sizeof(u64)] = { 0 };
		ssize_t len = recv(worker->socket, request, sizeof(request), MSG_DONTWAIT);

		if (len <= 1 || !open || !send_file(worker, open(input, request)))
			return len == 1;
	}
	return false;
}

int worker_run(const char *name, worker_job_fn run, const void *input, size_t size, void **result)
{
	return worker_run_with_files(name, run, NULL, input, size, result);
}

int worker_run_with_files(const char *name, worker_job_fn run, worker_open_fn open,
			  const void *input, size_t size, void **result)
{
	struct job job = { .run = run, .input = input };
	struct worker worker = { 0 };
	int err;

	job.result = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (job.result == MAP_FAILED)
		return fail_memory();
	err = worker_start(&worker, serve_job, &job);
	if (!err && !await_job(&worker, open, input))
		err = fail(
			"the reader of the debug data of '%s' died or took too long; reinstall or rebuild the file",
			name);
	worker_stop(&worker);
	if (err)
		munmap(job.result, size);
	else
		*result = job.result;
	return err;
}
