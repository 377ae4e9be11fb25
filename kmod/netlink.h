/* SPDX-License-Identifier: GPL-2.0 */
#ifndef IOTRACE_NETLINK_H
#define IOTRACE_NETLINK_H

int iotrace_netlink_init(void);
void iotrace_netlink_exit(void);

#endif
