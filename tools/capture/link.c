// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/iotrace.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#include "capture/link.h"
#include "util/error.h"

/* The largest NEW, with every list full. */
#define MESSAGE_SIZE 49152

struct exchange {
	struct link *link;
	link_reply_fn reply;
	void *data;
	int err;
	bool done;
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
	struct nl_msg *msg = nlmsg_alloc_size(MESSAGE_SIZE);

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
	if (exchange->reply && !exchange->err)
		exchange->err = exchange->reply(genlmsg_attrdata(header, 0),
						genlmsg_attrlen(header, 0), exchange->data);
	return NL_OK;
}

static int on_done(struct nl_msg *msg, void *data)
{
	((struct exchange *)data)->done = true;
	return NL_STOP;
}

/* libnl knows nothing of extended acks, but hands over the error inside its message. */
static int on_error(struct sockaddr_nl *from, struct nlmsgerr *error, void *data)
{
	struct nlmsghdr *header = (struct nlmsghdr *)((char *)error - NLMSG_HDRLEN);
	const int wanted = NLM_F_ACK_TLVS | NLM_F_CAPPED;
	struct exchange *exchange = data;
	struct nlattr *text = NULL;

	if ((header->nlmsg_flags & wanted) == wanted)
		text = nlmsg_find_attr(header, sizeof(*error), NLMSGERR_ATTR_MSG);
	exchange->link->error = -error->error;
	exchange->err = text ? fail("%.*s", nla_len(text), nla_get_string(text)) :
			       fail("%s", strerror(-error->error));
	exchange->done = true;
	return NL_STOP;
}

int link_request(struct link *link, struct nl_msg *msg, link_reply_fn reply, void *data)
{
	struct exchange exchange = { .link = link, .reply = reply, .data = data };
	int ret;

	link->error = 0;
	if (!msg)
		return ERR_FAILED;
	nl_socket_modify_cb(link->socket, NL_CB_VALID, NL_CB_CUSTOM, on_reply, &exchange);
	nl_socket_modify_cb(link->socket, NL_CB_ACK, NL_CB_CUSTOM, on_done, &exchange);
	nl_socket_modify_cb(link->socket, NL_CB_FINISH, NL_CB_CUSTOM, on_done, &exchange);
	nl_socket_modify_err_cb(link->socket, NL_CB_CUSTOM, on_error, &exchange);

	ret = nl_send_auto(link->socket, msg);
	nlmsg_free(msg);
	while (ret >= 0 && !exchange.done)
		ret = nl_recvmsgs_default(link->socket);
	return exchange.done ? exchange.err : fail("netlink failed: %s", nl_geterror(ret));
}
