/* SPDX-License-Identifier: GPL-2.0 */
/* What the owners of the latest traces have said of their ends. Process context. */
#ifndef IOTRACE_CORE_OUTCOME_H
#define IOTRACE_CORE_OUTCOME_H

#include <linux/iotrace.h>
#include <linux/skbuff.h>

struct iotrace_outcome {
	u32 id; /* 0 for none */
	u32 size;
	u8 data[IOTRACE_MAX_OUTCOME];
};

void iotrace_outcome_keep(const struct iotrace_outcome *outcome);
/* Fills in the one with @outcome's ID. False if there is none. */
bool iotrace_outcome_find(struct iotrace_outcome *outcome);
/* Adds the ID of each to @skb. */
int iotrace_outcome_describe(struct sk_buff *skb);

#endif
