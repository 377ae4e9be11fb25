/* SPDX-License-Identifier: GPL-2.0 */
/* The netlink socket to the module: one request, its replies, and its extended ack. */
#ifndef KERNEL_LINK_H
#define KERNEL_LINK_H

#include <netlink/msg.h>

#include "base/base.h"

struct link {
	struct nl_sock *socket;
	int family;
	int error;	  /* the errno with which the last request was refused, or 0 */
	u64 cookie;	  /* of that refusal's extended ack, or 0 */
	u8 their_version; /* of the protocol, in the last reply */
};

/* Gets the attributes of one reply. */
typedef int (*link_reply_fn)(struct nlattr *attrs, int len, void *data);

/* If the family is not there, it fails with error set to ENOENT. Close it in either case. */
int link_open(struct link *link);
void link_close(struct link *link);

/* Returns NULL, with the error set, if there is no memory. */
struct nl_msg *link_message(struct link *link, u8 cmd, int flags);
/*
 * Sends and frees @msg, which may be NULL, and waits. A refusal has the module's words. If the
 * kernel had no memory for the request or its answer, error is ENOMEM, and the link still works.
 */
int link_request(struct link *link, struct nl_msg *msg, link_reply_fn reply, void *data);

#endif
