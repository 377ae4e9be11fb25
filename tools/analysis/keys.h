/* SPDX-License-Identifier: GPL-2.0 */
/* Which row of a table an event belongs to, and what that row is called. */
#ifndef ANALYSIS_KEYS_H
#define ANALYSIS_KEYS_H

#include "analysis/groups.h"
#include "event/context.h"

/* Each is as groups_get(). The first is for any table but those by function and probe. */
struct group *group_of_share(struct groups *groups, struct context *context,
			     const struct iotrace_rec_io *io, const struct iotrace_share *share);
/* @scope and @name are the IDs of NAMEs. A function has no scope. */
struct group *group_of_name(struct groups *groups, struct context *context, u64 scope, u64 name);

/* Gives each row what has been learnt of its disk or process since its last I/O. */
int groups_refresh(struct groups *groups, struct context *context);

#endif
