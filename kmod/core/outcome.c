// SPDX-License-Identifier: GPL-2.0
#include "core/outcome.h"
#include "core/trace.h"

static DEFINE_MUTEX(outcome_lock); /* guards the two below */
static struct iotrace_outcome outcomes[IOTRACE_MAX_TRACES];
static unsigned int oldest;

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
	struct iotrace_outcome *place;

	mutex_lock(&outcome_lock);
	place = outcome_search(outcome->id) ?: &outcomes[oldest++ % ARRAY_SIZE(outcomes)];
	*place = *outcome;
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
