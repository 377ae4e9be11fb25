/* SPDX-License-Identifier: GPL-2.0 */
/* Which row of a table an event belongs to, and what that row is called. */
#ifndef ANALYSIS_KEYS_H
#define ANALYSIS_KEYS_H

#include "analysis/groups.h"
#include "event/stream.h"

/* In the name of a stack, this line ends the Lua frames, which come first. */
#define STACK_LUA_END "\n\n"

/* Each is as groups_get(). The first is for any table but those by function and probe. */
struct group *group_of_io(struct groups *groups, struct stream *stream,
			  const struct iotrace_rec_io *io);
/* @scope and @name are the IDs of NAMEs. A function has no scope. */
struct group *group_of_name(struct groups *groups, struct context *context, u64 scope, u64 name);

/* A table across disks leaves out an I/O that is counted on the devices beneath. */
int groups_put_io(struct groups *groups, struct stream *stream, const struct iotrace_rec_io *io);

#endif
