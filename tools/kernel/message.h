/* SPDX-License-Identifier: GPL-2.0 */
/* What the files behind module.h share: reading attributes, and sending a message. */
#ifndef KERNEL_MESSAGE_H
#define KERNEL_MESSAGE_H

#include <netlink/attr.h>

#include "base/error.h"
#include "kernel/module.h"

/* Either width; 0 if it is missing or malformed. */
static inline u64 attr_number(const struct nlattr *attr)
{
	if (attr && nla_len(attr) == sizeof(u32))
		return nla_get_u32(attr);
	return attr && nla_len(attr) == sizeof(u64) ? nla_get_u64(attr) : 0;
}

static inline u64 nested_number(const struct nlattr *nest, int type)
{
	return attr_number(nla_find(nla_data(nest), nla_len(nest), type));
}

static inline void attr_string(const struct nlattr *attr, char *to, size_t size)
{
	snprintf(to, size, "%.*s", attr ? nla_len(attr) : 0, attr ? nla_get_string(attr) : "");
}

/* Sends @msg if it is @whole. */
static inline int module_send(struct module *module, struct nl_msg *msg, bool whole,
			      link_reply_fn reply, void *data)
{
	if (whole)
		return link_request(&module->link, msg, reply, data);
	nlmsg_free(msg);
	module->link.error = 0;
	return fail_memory();
}

/* A link_reply_fn that fills in the struct trace_info at @data. */
int trace_info_read(struct nlattr *attrs, int len, void *data);

#endif
