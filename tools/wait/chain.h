/* SPDX-License-Identifier: GPL-2.0 */
/* Passes each stretch of a sleep on to whatever its waker was waiting for, and so on to the root. */
#ifndef WAIT_CHAIN_H
#define WAIT_CHAIN_H

#include "wait/parts.h"

enum sleep_kind sleep_kind(const struct past_sleep *sleep);

/* Adds as much of @sleep as was for storage to @parts, and returns how much that is. */
u64 chain_explain(const struct history *history, struct context *context,
		  const struct past_sleep *sleep, struct draft_parts *parts);

#endif
