// SPDX-License-Identifier: GPL-2.0
#include <net/netlink.h>

#include "core/outcome.h"
#include "core/trace.h"

static DEFINE_MUTEX(outcome_lock); /* guards the list, whose last was kept last */
static struct iotrace_outcome outcomes[IOTRACE_MAX_TRACES];

static struct iotrace_outcome *outcome_search(u32 id)
{
	unsigned int i;

	for (i = 0; id && i < ARRAY_SIZE(outcomes); i++)
		if (outcomes[i].id == id)
			return &outcomes[i];
	return NULL;
}

void iotrace_outcome_keep(const struct iotrace_outcome *outcome)
{
	struct iotrace_outcome *last = &outcomes[ARRAY_SIZE(outcomes) - 1], *gone;

	mutex_lock(&outcome_lock);
	gone = outcome_search(outcome->id) ?: outcomes;
	memmove(gone, gone + 1, (last - gone) * sizeof(*gone));
	*last = *outcome;
	mutex_unlock(&outcome_lock);
}

bool iotrace_outcome_find(struct iotrace_outcome *outcome)
{
	struct iotrace_outcome *found;

	mutex_lock(&outcome_lock);
	found = outcome_search(outcome->id);
	if (found)
		*outcome = *found;
	mutex_unlock(&outcome_lock);
	return found;
}

int iotrace_outcome_describe(struct sk_buff *skb)
{
	unsigned int i;
	int err = 0;

	mutex_lock(&outcome_lock);
	for (i = 0; i < ARRAY_SIZE(outcomes) && !err; i++)
		if (outcomes[i].id)
			err = nla_put_u32(skb, IOTRACE_A_OUTCOME_ID, outcomes[i].id);
	mutex_unlock(&outcome_lock);
	return err;
}
