// SPDX-License-Identifier: GPL-2.0
/* How an exchange ends. The socket is real, but its sending and receiving are replaced. */
#include <errno.h>
#include <netlink/genl/genl.h>

#include "kernel/link.h"
#include "kselftest_harness.h"
#include "base/error.h"

static u32 sequence;
static int dump_error;

static int swallow(struct nl_sock *socket, struct nl_msg *msg)
{
	sequence = nlmsg_hdr(msg)->nlmsg_seq;
	return 1;
}

/* The end of an earlier dump, which was given up, and then that of this one. */
static int answer(struct nl_sock *socket, struct sockaddr_nl *from, unsigned char **bytes,
		  struct ucred **creds)
{
	struct {
		struct nlmsghdr header;
		int error;
	} ends[] = {
		{ { sizeof(ends[0]), NLMSG_DONE, NLM_F_MULTI, sequence - 1, 0 }, -EIO },
		{ { sizeof(ends[0]), NLMSG_DONE, NLM_F_MULTI, sequence, 0 }, dump_error },
	};

	*bytes = memcpy(malloc(sizeof(ends)), ends, sizeof(ends));
	return sizeof(ends);
}

static int dump(struct link *link, int error)
{
	struct nl_cb *callbacks;
	int err;

	*link = (struct link){ .socket = nl_socket_alloc() };
	callbacks = nl_socket_get_cb(link->socket);
	nl_cb_overwrite_send(callbacks, swallow);
	nl_cb_overwrite_recv(callbacks, answer);
	nl_cb_put(callbacks);
	dump_error = error;
	err = link_request(link, link_message(link, 1, NLM_F_DUMP), NULL, NULL);
	link_close(link);
	return err;
}

TEST(whole_dump)
{
	struct link link;

	EXPECT_EQ(0, dump(&link, 0));
	EXPECT_EQ(0, link.error);
}

TEST(failed_dump_is_no_short_list)
{
	struct link link;

	EXPECT_EQ(ERR_FAILED, dump(&link, -EMSGSIZE));
	EXPECT_EQ(EMSGSIZE, link.error);
	EXPECT_STREQ(strerror(EMSGSIZE), error_text());
}

TEST_HARNESS_MAIN
