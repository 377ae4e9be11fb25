/* SPDX-License-Identifier: GPL-2.0 */
/* Which row of a table an event belongs to, and what that row is called. */
#ifndef ANALYSIS_KEYS_H
#define ANALYSIS_KEYS_H

#include "analysis/groups.h"
#include "event/context.h"

/*
 * For an I/O that has one share. Gives its row as groups_get() does, or NULL if groups_defer() has
 * taken it, which it @may_defer to.
 */
int group_of_io(struct groups *groups, struct context *context, const struct iotrace_rec_io *io,
		bool may_defer, struct group **group);

/* Each is as groups_get(). */
struct group *group_of_share(struct groups *groups, struct context *context,
			     const struct iotrace_rec_io *io, const struct iotrace_share *share);
struct group *group_of_wait(struct groups *groups, struct context *context,
			    const struct record_wait *wait, const struct wait_part *part);
struct group *group_of_file_op(struct groups *groups, struct context *context,
			       const struct record_file_op *op);
struct group *group_of_cancel(struct groups *groups, struct context *context,
			      const struct iotrace_rec_cancel *cancel);
/* For groups->call itself, which has its hit. */
struct group *group_of_call(struct groups *groups, struct context *context);
/* Equal for two calls that have the same rows. It makes none. */
u64 call_row_hash(struct groups *groups, struct context *context);

/* Gives each row what has been learnt of its disk or process since its last I/O. */
int groups_refresh(struct groups *groups, struct context *context);

#endif
