// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <grp.h>
#include <link.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "unwind/worker.h"

#define PATIENCE_MS 20000
#define DATA_MAX    (2ULL << 30)
#define OPENED_MAX  32
#define FILES_MAX   8
#define NOBODY	    65534

/* The images that it has come with it, in this order. */
struct question {
	u64 id, address;
	u32 has_frames, has_debug;
};

union descriptors {
	struct cmsghdr header;
	char space[CMSG_SPACE(2 * sizeof(int))];
};

struct opened {
	u64 id, used;
	struct debuginfo *info;
};

static void limit(int resource, rlim_t soft, rlim_t hard)
{
	setrlimit(resource, &(struct rlimit){ soft, hard });
}

/* Leaves @socket as descriptor 0, and no other: the module's socket would keep the trace. */
static bool confine(int socket)
{
	const struct dirent *entry;
	sigset_t all;
	DIR *open;
	u64 fd;

	/* Ctrl-C reaches the whole group, while stacks are still to be unwound. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	open = dup2(socket, 0) < 0 ? NULL : opendir("/proc/self/fd");
	if (!open)
		return false;
	while ((entry = readdir(open)))
		if (parse_u64(entry->d_name, &fd) && fd && (int)fd != dirfd(open))
			close((int)fd);
	closedir(open);
	limit(RLIMIT_DATA, DATA_MAX, DATA_MAX);
	if (!geteuid() && (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY)))
		return false;
	return !prctl(PR_SET_DUMPABLE, 0) && !prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static struct debuginfo *find_opened(struct opened *all, const struct question *question,
				     const int *fds, u64 now)
{
	struct opened *chosen = all;

	for (struct opened *at = all; at < all + OPENED_MAX && chosen->id != question->id; at++)
		if (at->id == question->id || at->used < chosen->used)
			chosen = at;
	if (chosen->id != question->id) {
		debuginfo_destroy(chosen->info);
		chosen->id = question->id;
		chosen->info =
			debuginfo_create(question->has_frames ? fds[0] : -1,
					 question->has_debug ? fds[question->has_frames] : -1);
	}
	chosen->used = now;
	return chosen->info;
}

static bool receive_question(struct question *question, int *fds)
{
	struct iovec part = { question, sizeof(*question) };
	union descriptors control = { 0 };
	struct msghdr message = {
		.msg_iov = &part,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	/* Only these descriptors may be made, so libdw's every open() fails at once. */
	limit(RLIMIT_NOFILE, FILES_MAX, FILES_MAX);
	if (recvmsg(0, &message, 0) != sizeof(*question) || (message.msg_flags & MSG_CTRUNC))
		return false;
	limit(RLIMIT_NOFILE, 0, FILES_MAX);
	memcpy(fds, CMSG_DATA(&control.header), 2 * sizeof(*fds));
	return true;
}

static void serve(void)
{
	struct opened opened[OPENED_MAX] = { 0 };
	struct question question;
	struct answer answer;
	int fds[2];

	for (u64 now = 1; receive_question(&question, fds); now++) {
		struct debuginfo *info = find_opened(opened, &question, fds, now);

		close(fds[0]);
		if (question.has_frames && question.has_debug)
			close(fds[1]);
		if (!info)
			return;
		memset(&answer, 0, sizeof(answer));
		debuginfo_ask(info, question.address, &answer);
		send(0, &answer, sizeof(answer), MSG_NOSIGNAL);
	}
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

static int worker_start(struct worker *worker)
{
	int ends[2], err = 0;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail("cannot make a socket, for --stack: %m; raise the limit on open files");
	dl_iterate_phdr(page_in, NULL);
	pid = fork();
	if (!pid) {
		if (confine(ends[1]))
			serve();
		_exit(0);
	}
	if (pid < 0) {
		err = fail("cannot fork, for --stack: %m; raise the limit on processes");
		close(ends[0]);
	} else {
		*worker = (struct worker){ .pid = pid, .socket = ends[0] };
	}
	close(ends[1]);
	return err;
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

static bool send_question(const struct worker *worker, const struct images *images, u64 address)
{
	struct question question = { images->id, address, images->frames >= 0, images->debug >= 0 };
	int fds[2] = { question.has_frames ? images->frames : images->debug, images->debug };
	size_t size = (question.has_frames + question.has_debug) * sizeof(*fds);
	struct iovec part = { &question, sizeof(question) };
	union descriptors control = { 0 };
	struct msghdr message = {
		.msg_iov = &part,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = CMSG_SPACE(size),
	};

	control.header.cmsg_len = CMSG_LEN(size);
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), fds, size);
	return sendmsg(worker->socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

static bool answer_is_valid(const struct answer *answer)
{
	for (const struct place *at = answer->places; at < answer->places + PLACES_MAX; at++)
		if (at->function[sizeof(at->function) - 1] || at->file[sizeof(at->file) - 1])
			return false;
	return answer->rules.nr_ops <= RULES_OPS_MAX && answer->nr_inlined < PLACES_MAX;
}

int worker_ask(struct worker *worker, struct images *images, u64 address, struct answer *answer)
{
	int err = 0;

	while (images->frames >= 0 || images->debug >= 0) {
		int *suspect = images->debug >= 0 ? &images->debug : &images->frames;
		struct pollfd wait = { .events = POLLIN };
		bool is_new = !worker->pid, is_late = false;

		err = is_new ? worker_start(worker) : 0;
		if (err)
			break;
		wait.fd = worker->socket;
		if (send_question(worker, images, address))
			is_late = !TEMP_FAILURE_RETRY(poll(&wait, 1, PATIENCE_MS));
		if (recv(wait.fd, answer, sizeof(*answer), MSG_DONTWAIT) == sizeof(*answer) &&
		    answer_is_valid(answer))
			return 0;
		worker_stop(worker);
		/* An old worker may have died of what other files did to it. */
		if (is_new || is_late) {
			close(*suspect);
			*suspect = -1;
		}
	}
	memset(answer, 0, sizeof(*answer));
	return err;
}
