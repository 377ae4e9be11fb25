/* SPDX-License-Identifier: GPL-2.0 */
/* The attributes of each reply. Process context, trace locked. 0 or -EMSGSIZE. */
#ifndef IOTRACE_CORE_DESCRIBE_H
#define IOTRACE_CORE_DESCRIBE_H

#include <linux/sizes.h>

#include "core/trace.h"

struct sk_buff;

/* Room for any reply but SYNC. */
#define IOTRACE_DESCRIPTION_SIZE SZ_16K

int iotrace_describe_u64(struct sk_buff *skb, int type, u64 value);

int iotrace_describe_module(struct sk_buff *skb, void *unused);
int iotrace_describe_trace(struct sk_buff *skb, void *trace);

/* What the reply needs as things stand. It makes do with less, down to a page. */
size_t iotrace_describe_sync_size(struct iotrace_trace *trace);
int iotrace_describe_sync(struct sk_buff *skb, void *trace);

#endif
