/* SPDX-License-Identifier: GPL-2.0 */
/* The sleeps that have not ended. Process context. */
#ifndef IOTRACE_WAIT_SLEEPERS_H
#define IOTRACE_WAIT_SLEEPERS_H

#include "wait/source.h"

struct netlink_callback;

/* Begins to follow the sleeps that are older than the trace. */
void iotrace_sleepers_adopt(struct iotrace_trace *trace);
int iotrace_sleepers_dump(struct sk_buff *skb, struct netlink_callback *cb);

#endif
