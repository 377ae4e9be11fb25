/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a tree of callers out of a table by stack. */
#ifndef ANALYSIS_CALLERS_H
#define ANALYSIS_CALLERS_H

#include "analysis/groups.h"

/*
 * Fills the zeroed @tree with a row for each branch that leads to one of the first @limit rows of
 * @stacks, in the order of printing. Its sums include every stack that passes through it. Its
 * name has a line for each function up to the next fork, outermost first, and its number is how
 * many forks lie before it. Call groups_deinit() in either case.
 */
int callers_fill(struct groups *tree, const struct groups *stacks, u64 limit);

#endif
