/* SPDX-License-Identifier: GPL-2.0 */
/* Finds whose limit a wait has met, and the settings that bear on it. For the main thread alone. */
#ifndef WAIT_SETTINGS_H
#define WAIT_SETTINGS_H

#include "wait/parts.h"

struct surveyed;

/* Zeroed, it is empty. What it finds is kept for a second. */
struct settings {
	struct surveyed *table;
};

/* Completes @to, a part of @wait that is made from @part. The names that it then uses are put in @stream. */
int settings_apply(struct settings *settings, struct stream *stream, const struct record_wait *wait,
		   const struct draft_part *part, struct wait_part *to);
void settings_deinit(struct settings *settings);

#endif
