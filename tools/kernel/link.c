// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/iotrace.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <poll.h>

#include "base/error.h"
#include "kernel/link.h"

/* The largest NEW, with every list full. A message is cleared, so the frequent ones take less. */
#define MESSAGE_SIZE	   49152
#define SHORT_MESSAGE_SIZE 128

struct exchange {
	struct link *link;
	link_reply_fn reply;
	void *data;
	u32 sequence;
	int err;
	bool has_reply, done;
};

int link_open(struct link *link)
{
	const int on = 1;
	int err;

	*link = (struct link){ .socket = nl_socket_alloc() };
	if (!link->socket)
		return fail_memory();
	/* libnl opens it close-on-exec, so that COMMAND does not keep a trace alive. */
	err = genl_connect(link->socket);
	if (err)
		return fail("cannot open a netlink socket: %s", nl_geterror(err));
	setsockopt(nl_socket_get_fd(link->socket), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
	setsockopt(nl_socket_get_fd(link->socket), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on));
	nl_socket_enable_msg_peek(link->socket);

	link->family = genl_ctrl_resolve(link->socket, IOTRACE_GENL_NAME);
	if (link->family >= 0)
		return 0;
	link->error = link->family == -NLE_OBJ_NOTFOUND ? ENOENT : EIO;
	return fail("cannot find the module's netlink family: %s", nl_geterror(link->family));
}

void link_close(struct link *link)
{
	nl_socket_free(link->socket);
	link->socket = NULL;
}

struct nl_msg *link_message(struct link *link, u8 cmd, int flags)
{
	bool is_short = cmd == IOTRACE_CMD_SYNC || cmd == IOTRACE_CMD_TALLIES ||
			cmd == IOTRACE_CMD_PLACE || (flags & NLM_F_DUMP);
	struct nl_msg *msg = nlmsg_alloc_size(is_short ? SHORT_MESSAGE_SIZE : MESSAGE_SIZE);

	if (msg && genlmsg_put(msg, NL_AUTO_PORT, NL_AUTO_SEQ, link->family, 0, flags, cmd,
			       IOTRACE_GENL_VERSION))
		return msg;
	nlmsg_free(msg);
	error_set("out of memory");
	return NULL;
}

static int on_reply(struct nl_msg *msg, void *data)
{
	struct genlmsghdr *header = nlmsg_data(nlmsg_hdr(msg));
	struct exchange *exchange = data;

	exchange->link->their_version = header->version;
	exchange->has_reply = !(nlmsg_hdr(msg)->nlmsg_flags & NLM_F_MULTI);
	if (exchange->reply && !exchange->err)
		exchange->err = exchange->reply(genlmsg_attrdata(header, 0),
						genlmsg_attrlen(header, 0), exchange->data);
	return NL_OK;
}

/* What is left of an exchange that was given up is passed over. */
static int on_sequence(struct nl_msg *msg, void *data)
{
	return nlmsg_hdr(msg)->nlmsg_seq == ((struct exchange *)data)->sequence ? NL_OK : NL_SKIP;
}

/* libnl knows nothing of extended acks. Their attributes follow @size bytes of @header's data. */
static int exchange_end(struct exchange *exchange, struct nlmsghdr *header, int size, int error)
{
	bool extended = header->nlmsg_flags & NLM_F_ACK_TLVS;
	struct nlattr *text = extended ? nlmsg_find_attr(header, size, NLMSGERR_ATTR_MSG) : NULL;
	struct nlattr *cookie = extended ? nlmsg_find_attr(header, size, NLMSGERR_ATTR_COOKIE) :
					   NULL;

	exchange->done = true;
	if (error >= 0)
		return NL_STOP;
	exchange->link->error = -error;
	exchange->link->cookie = cookie ? nla_get_u64(cookie) : 0;
	exchange->err = text ? fail("%.*s", nla_len(text), nla_get_string(text)) :
			       fail("%s", strerror(-error));
	return NL_STOP;
}

/* An ack, or the end of a dump. Both begin with an error, which a dump that failed has set. */
static int on_done(struct nl_msg *msg, void *data)
{
	struct nlmsghdr *header = nlmsg_hdr(msg);
	int error = 0;

	memcpy(&error, nlmsg_data(header), min_u64(nlmsg_datalen(header), sizeof(error)));
	return exchange_end(data, header, sizeof(error), error);
}

static int on_error(struct sockaddr_nl *from, struct nlmsgerr *error, void *data)
{
	return exchange_end(data, (struct nlmsghdr *)((char *)error - NLMSG_HDRLEN), sizeof(*error),
			    error->error);
}

/*
 * The socket reports that the kernel had no memory for an ack before it yields the reply. That
 * reply shows that the command has worked, and what TALLIES has sent once, it has forgotten.
 */
static void exchange_rescue(struct exchange *exchange)
{
	struct nl_sock *socket = exchange->link->socket;
	struct pollfd queued = { .fd = nl_socket_get_fd(socket), .events = POLLIN };

	if (poll(&queued, 1, 0) > 0)
		nl_recvmsgs_default(socket);
	exchange->done |= exchange->has_reply;
}

int link_request(struct link *link, struct nl_msg *msg, link_reply_fn reply, void *data)
{
	struct exchange exchange = { .link = link, .reply = reply, .data = data };
	int ret;

	link->error = 0;
	if (!msg)
		return ERR_FAILED;
	nl_socket_modify_cb(link->socket, NL_CB_SEQ_CHECK, NL_CB_CUSTOM, on_sequence, &exchange);
	nl_socket_modify_cb(link->socket, NL_CB_VALID, NL_CB_CUSTOM, on_reply, &exchange);
	nl_socket_modify_cb(link->socket, NL_CB_ACK, NL_CB_CUSTOM, on_done, &exchange);
	nl_socket_modify_cb(link->socket, NL_CB_FINISH, NL_CB_CUSTOM, on_done, &exchange);
	nl_socket_modify_err_cb(link->socket, NL_CB_CUSTOM, on_error, &exchange);

	ret = nl_send_auto(link->socket, msg);
	exchange.sequence = nlmsg_hdr(msg)->nlmsg_seq;
	nlmsg_free(msg);
	while (ret >= 0 && !exchange.done)
		ret = nl_recvmsgs_default(link->socket);
	if (!exchange.done && ret == -NLE_NOMEM)
		exchange_rescue(&exchange);
	if (link->error == ENOBUFS || (!exchange.done && ret == -NLE_NOMEM))
		link->error = ENOMEM;
	return exchange.done ? exchange.err : fail("netlink failed: %s", nl_geterror(ret));
}
