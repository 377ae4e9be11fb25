/* SPDX-License-Identifier: GPL-2.0 */
/* Which calls of the flow are folded: all from some depth on, and those that the user has picked. */
#ifndef VIEWER_FOLDS_H
#define VIEWER_FOLDS_H

#include "output/flow.h"

/* Stands for what the calls of @line nest within: its coroutine, or else its thread. Or 0. */
static inline u64 line_nest(const struct flow_line *line)
{
	if (!line->coroutine.number)
		return line->tid;
	return (line->coroutine.number ^ (u64)record_owner(line->rec).pid << 41) | 1ULL << 63;
}

struct fold {
	u64 nest;
	u32 depth;
	u64 start_ns;
	u64 end_ns; /* UINT64_MAX if it is not seen to end */
	bool is_open;
};

/* Zeroed, nothing is folded. */
struct folds {
	u32 levels; /* that are shown, or 0 for all */
	struct fold *picked;
	size_t count;
};

enum fold_state {
	FOLD_SHOWN,
	FOLD_HIDDEN,
	FOLD_HEAD, /* it opens a call that is folded */
	FOLD_FOOT, /* it closes one */
};

enum fold_state folds_judge(const struct folds *folds, const struct flow_line *line);
/* What was picked inside the call is forgotten. */
int folds_pick(struct folds *folds, const struct fold *fold);
void folds_reset(struct folds *folds, u32 levels);

#endif
