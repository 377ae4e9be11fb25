// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "unwind/question.h"

#define OPENED_MAX 32

/* The images come with it, in the order of their kinds. */
struct question {
	u64 id, address;
	u64 kinds; /* a bit for each */
};

union descriptors {
	struct cmsghdr header;
	char space[CMSG_SPACE(IMAGE_KINDS * sizeof(int))];
};

struct opened {
	u64 id, used;
	struct debuginfo *info;
};

void images_close(int *fds, int first)
{
	for (int kind = first; kind < IMAGE_KINDS; kind++) {
		if (fds[kind] >= 0)
			close(fds[kind]);
		fds[kind] = -1;
	}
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
		chosen->info = debuginfo_create(fds);
	}
	chosen->used = now;
	return chosen->info;
}

static bool receive_question(struct question *question, int *fds)
{
	struct iovec part = { question, sizeof(*question) };
	union descriptors control = { 0 };
	const int *given = (const void *)CMSG_DATA(&control.header);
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
	for (int kind = 0; kind < IMAGE_KINDS; kind++)
		fds[kind] = question->kinds >> kind & 1 ? *given++ : -1;
	return true;
}

static void serve(void *unused)
{
	struct opened opened[OPENED_MAX] = { 0 };
	struct question question;
	struct answer answer;
	int fds[IMAGE_KINDS];

	/* All of libdw is too much to run as user 0, even without capabilities. */
	if (!geteuid())
		return;
	for (u64 now = 1; receive_question(&question, fds); now++) {
		struct debuginfo *info = find_opened(opened, &question, fds, now);

		if (!info)
			return;
		memset(&answer, 0, sizeof(answer));
		debuginfo_ask(info, fds, question.address, &answer);
		images_close(fds, 0);
		send(WORKER_SOCKET, &answer, sizeof(answer), MSG_NOSIGNAL);
	}
}

static bool send_question(const struct worker *worker, const struct images *images, u64 address)
{
	struct question question = { .id = images->id, .address = address };
	struct iovec part = { &question, sizeof(question) };
	union descriptors control = { 0 };
	struct msghdr message = {
		.msg_iov = &part,
		.msg_iovlen = 1,
		.msg_control = &control,
	};
	size_t size = 0;

	for (int kind = 0; kind < IMAGE_KINDS; kind++) {
		if (images->fds[kind] < 0)
			continue;
		question.kinds |= 1U << kind;
		memcpy(CMSG_DATA(&control.header) + size, &images->fds[kind], sizeof(int));
		size += sizeof(int);
	}
	message.msg_controllen = CMSG_SPACE(size);
	control.header.cmsg_len = CMSG_LEN(size);
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	return sendmsg(worker->socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

/* The kind of the image to give up first, or -1 if there are none. */
static int suspect_of(const struct images *images)
{
	for (int kind = IMAGE_KINDS; kind--;)
		if (images->fds[kind] >= 0 && kind != IMAGE_SHARED && kind != IMAGE_PACKAGE)
			return kind;
	return -1;
}

int worker_ask(struct worker *worker, struct images *images, u64 address, struct answer *answer)
{
	int err = 0;

	for (int suspect; (suspect = suspect_of(images)) >= 0;) {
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
		if (is_new || is_late)
			images_close(images->fds, suspect);
	}
	memset(answer, 0, sizeof(*answer));
	return err;
}
