// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "event/totals.h"

void totals_add_lost(struct totals *totals, const struct record_lost *lost)
{
	size_t i;

	totals->lost += lost->count;
	/* Causes that are new to us share the name "other", so there is always room. */
	for (i = 0; i < totals->nr_losses; i++)
		if (!strcmp(loss_name(totals->losses[i].cause), loss_name(lost->cause)))
			break;
	if (i == totals->nr_losses)
		totals->losses[totals->nr_losses++].cause = lost->cause;
	totals->losses[i].count += lost->count;
}
