/* SPDX-License-Identifier: GPL-2.0 */
#ifndef IOTRACE_CORE_NETLINK_H
#define IOTRACE_CORE_NETLINK_H

/* A macro, because the text of an extended ack must be a literal. */
#define refuse(extack, attr, err, text)                  \
	({                                               \
		NL_SET_ERR_MSG_ATTR(extack, attr, text); \
		err;                                     \
	})

int iotrace_netlink_init(void);
void iotrace_netlink_exit(void);

#endif
