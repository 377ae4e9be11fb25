/* SPDX-License-Identifier: GPL-2.0 */
/* The netlink family, and what the commands of a source need of it. Process context. */
#ifndef IOTRACE_CORE_NETLINK_H
#define IOTRACE_CORE_NETLINK_H

#include <net/genetlink.h>

struct iotrace_rec;
struct iotrace_trace;

/* A macro, because the text of an extended ack must be a literal. */
#define refuse(extack, attr, err, text)                  \
	({                                               \
		NL_SET_ERR_MSG_ATTR(extack, attr, text); \
		err;                                     \
	})

int iotrace_netlink_init(void);
void iotrace_netlink_exit(void);

/* For a struct genl_ops. */
#define IOTRACE_POLICY(table) .policy = (table), .maxattr = ARRAY_SIZE(table) - 1

enum iotrace_access {
	IOTRACE_ANY_SOCKET,
	IOTRACE_OWNER_ONLY,
};

/* Checks the sender's privilege and @access, and calls @run with the named trace locked. */
int iotrace_netlink_on_trace(struct sk_buff *skb, struct genl_info *info,
			     enum iotrace_access access,
			     int (*run)(struct genl_info *info, struct iotrace_trace *trace));
/* Sends the attributes that @describe puts, for which it gets @size bytes. */
int iotrace_netlink_reply(struct genl_info *info, size_t size,
			  int (*describe)(struct sk_buff *skb, void *data), void *data);

/* The start of every dump, which checks the sender's privilege. */
int iotrace_netlink_check_dump(struct netlink_callback *cb);
/*
 * A dump of the trace named by ID. @next fills @rec with its first record, from the place *@at on,
 * that is at least as old as MIN_LATENCY. It leaves *@at there, or returns false.
 */
int iotrace_netlink_dump_records(struct sk_buff *skb, struct netlink_callback *cb, u8 cmd,
				 struct iotrace_rec *rec,
				 bool (*next)(struct iotrace_trace *trace, u64 age_ns, u32 *at,
					      void *rec));

#endif
