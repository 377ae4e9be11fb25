/* SPDX-License-Identifier: GPL-2.0 */
/* A netlink client on libmnl, which shares no code with iotracectl and can send anything. */
#ifndef CLIENT_H
#define CLIENT_H

#include <errno.h>
#include <fcntl.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <linux/iotrace.h>
#include <linux/iotrace_probe.h>
#include <linux/iotrace_record.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MESSAGE_SIZE 65536

struct client {
	struct mnl_socket *socket;
	uint16_t family;
	struct nlmsghdr *request;
	unsigned int replies;
	char ack_text[256];
	uint32_t ack_offset;
	char out[MESSAGE_SIZE], reply[MESSAGE_SIZE];
};

static inline struct nlmsghdr *client_begin(struct client *client, uint8_t cmd)
{
	struct nlmsghdr *header = mnl_nlmsg_put_header(client->out);
	struct genlmsghdr *genl = mnl_nlmsg_put_extra_header(header, sizeof(*genl));

	header->nlmsg_type = client->family;
	header->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
	genl->cmd = cmd;
	genl->version = IOTRACE_GENL_VERSION;
	client->request = header;
	return header;
}

static inline int client_take_ack(struct client *client, const struct nlmsghdr *header)
{
	const struct nlmsgerr *error = mnl_nlmsg_get_payload(header);
	const struct nlattr *attr;

	if (header->nlmsg_type != NLMSG_ERROR)
		return -error->error;
	mnl_attr_for_each(attr, header, sizeof(*error)) {
		if (mnl_attr_get_type(attr) == NLMSGERR_ATTR_MSG)
			snprintf(client->ack_text, sizeof(client->ack_text), "%s",
				 mnl_attr_get_str(attr));
		if (mnl_attr_get_type(attr) == NLMSGERR_ATTR_OFFS)
			client->ack_offset = mnl_attr_get_u32(attr);
	}
	return -error->error;
}

/* Returns the errno of the answer, or 0, and keeps the last reply. */
static inline int client_receive(struct client *client)
{
	static char in[MESSAGE_SIZE];

	client->replies = 0;
	client->ack_offset = 0;
	client->ack_text[0] = '\0';
	for (;;) {
		int len = mnl_socket_recvfrom(client->socket, in, sizeof(in));
		struct nlmsghdr *header = (void *)in;

		if (len < 0)
			return errno;
		for (; mnl_nlmsg_ok(header, len); header = mnl_nlmsg_next(header, &len)) {
			if (header->nlmsg_type < NLMSG_MIN_TYPE)
				return client_take_ack(client, header);
			memcpy(client->reply, header, header->nlmsg_len);
			client->replies++;
		}
	}
}

static inline int client_send(struct client *client)
{
	if (mnl_socket_sendto(client->socket, client->request, client->request->nlmsg_len) < 0)
		return errno;
	return client_receive(client);
}

/* A number from the last reply, or UINT64_MAX. */
static inline uint64_t client_number(const struct client *client, int type)
{
	const struct nlmsghdr *header = (const void *)client->reply;
	const struct nlattr *attr;
	uint64_t value = 0;

	mnl_attr_for_each(attr, header, GENL_HDRLEN) {
		if (mnl_attr_get_type(attr) != type || mnl_attr_get_payload_len(attr) > 8)
			continue;
		memcpy(&value, mnl_attr_get_payload(attr), mnl_attr_get_payload_len(attr));
		return value;
	}
	return UINT64_MAX;
}

static inline int client_open(struct client *client)
{
	int on = 1, err;

	client->socket = mnl_socket_open2(NETLINK_GENERIC, SOCK_CLOEXEC);
	if (!client->socket || mnl_socket_bind(client->socket, 0, MNL_SOCKET_AUTOPID))
		return errno;
	mnl_socket_setsockopt(client->socket, NETLINK_EXT_ACK, &on, sizeof(on));
	mnl_socket_setsockopt(client->socket, NETLINK_CAP_ACK, &on, sizeof(on));
	client->family = GENL_ID_CTRL;
	mnl_attr_put_strz(client_begin(client, CTRL_CMD_GETFAMILY), CTRL_ATTR_FAMILY_NAME,
			  IOTRACE_GENL_NAME);
	err = client_send(client);
	client->family = client_number(client, CTRL_ATTR_FAMILY_ID);
	return err;
}

static inline void client_close(struct client *client)
{
	if (client->socket)
		mnl_socket_close(client->socket);
	client->socket = NULL;
}

/* A NEW for every disk, with small buffers, to which more can be added. */
static inline struct nlmsghdr *client_begin_new(struct client *client)
{
	struct nlmsghdr *header = client_begin(client, IOTRACE_CMD_NEW);

	mnl_attr_put_u32(header, IOTRACE_A_FLAGS, IOTRACE_F_ALL_DISKS);
	mnl_attr_put_u32(header, IOTRACE_A_BUFFER_SIZE, 16384);
	return header;
}

/* Returns the ID of a new trace, or 0. */
static inline uint32_t client_new(struct client *client)
{
	client_begin_new(client);
	return client_send(client) ? 0 : client_number(client, IOTRACE_A_ID);
}

static inline int client_command(struct client *client, uint8_t cmd, uint32_t id)
{
	mnl_attr_put_u32(client_begin(client, cmd), IOTRACE_A_ID, id);
	return client_send(client);
}

static inline int client_dump(struct client *client)
{
	client_begin(client, IOTRACE_CMD_GET)->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	return client_send(client);
}

static inline int open_buffer(uint32_t id, int cpu)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/kernel/debug/iotrace/%u/cpu%d", id, cpu);
	return open(path, O_RDONLY | O_CLOEXEC);
}

/* Returns 0 once the module is loaded. Outside a guest it never is. */
static inline int load_module(void)
{
	if (!getenv("IOTRACE_GUEST"))
		return -1;
	return access("/sys/module/iotrace", F_OK) && system("insmod " MODULE);
}

#endif
