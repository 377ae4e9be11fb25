// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "unwind/question.h"

#define OPENED_MAX 32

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

	worker_allow_descriptors(true);
	if (recvmsg(WORKER_SOCKET, &message, 0) != sizeof(*question) ||
	    (message.msg_flags & MSG_CTRUNC))
		return false;
	worker_allow_descriptors(false);
	memcpy(fds, CMSG_DATA(&control.header), 2 * sizeof(*fds));
	return true;
}

static void serve(void *unused)
{
	struct opened opened[OPENED_MAX] = { 0 };
	struct question question;
	struct answer answer;
	int fds[2];

	/* All of libdw is too much to run as user 0, even without capabilities. */
	if (!geteuid())
		return;
	for (u64 now = 1; receive_question(&question, fds); now++) {
		struct debuginfo *info = find_opened(opened, &question, fds, now);

		close(fds[0]);
		if (question.has_frames && question.has_debug)
			close(fds[1]);
		if (!info)
			return;
		memset(&answer, 0, sizeof(answer));
		debuginfo_ask(info, question.address, &answer);
		send(WORKER_SOCKET, &answer, sizeof(answer), MSG_NOSIGNAL);
	}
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

int worker_ask(struct worker *worker, struct images *images, u64 address, struct answer *answer)
{
	int err = 0;

	while (images->frames >= 0 || images->debug >= 0) {
		int *suspect = images->debug >= 0 ? &images->debug : &images->frames;
		bool is_new = !worker->pid, is_late = false;

		err = is_new ? worker_start(worker, serve, NULL) : 0;
		if (err)
			break;
		if (send_question(worker, images, address))
			is_late = !worker_wait(worker);
		if (recv(worker->socket, answer, sizeof(*answer), MSG_DONTWAIT) ==
			    sizeof(*answer) &&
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
