/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The latest renames, in bounded memory. An I/O has the name that its file had when it was
 * submitted, and may end after the file has got another. Zeroed, it is empty.
 */
#ifndef ANALYSIS_RENAMES_H
#define ANALYSIS_RENAMES_H

#include "event/record.h"

/* Past this, the oldest are forgotten. */
#define RENAMES_BUDGET (4U << 20)

struct rename {
	struct rename *older, *newer;
	u64 time_ns;
	size_t from_len;
	const char *to;
	char from[];
};

struct renames {
	struct rename *oldest, *newest;
	struct rename *untaken; /* the oldest that renames_take() has not given */
	size_t bytes;
	u64 added; /* bytes ever added */
};

/* What @path is called once @from is @to: @path itself if it is neither @from nor beneath it. */
const char *path_moved(char space[FILE_PATH_MAX + 1], const char *path, const char *from,
		       const char *to);

/* Whether this would undo the last, at the same instant. Those two are one exchange of names. */
bool renames_is_exchange(const struct renames *renames, u64 time_ns, const char *from,
			 const char *to);
/* Neither path is empty. Whoever takes them must first take all, unless it is an exchange. */
int renames_add(struct renames *renames, u64 time_ns, const char *from, const char *to);
/* Gives each once, in order, and then NULL. Neither of its paths is or lies beneath the other. */
const struct rename *renames_take(struct renames *renames);
/* The present name of what was called @path at @time_ns. */
const char *renames_follow(const struct renames *renames, char space[FILE_PATH_MAX + 1],
			   const char *path, u64 time_ns);
/* The time as of which renames_follow() gives names. */
u64 renames_last_ns(const struct renames *renames);
void renames_deinit(struct renames *renames);

#endif
