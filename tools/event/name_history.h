/* SPDX-License-Identifier: GPL-2.0 */
/* The names that a file has had and will have, by the renames of it and its folders. */
#ifndef EVENT_NAME_HISTORY_H
#define EVENT_NAME_HISTORY_H

#include "base/base.h"

struct past_name;

/* Zeroed, it is empty. */
struct name_history {
	struct past_name *names;
	size_t bytes;
};

/* Add them in the order of time; a repeat of the last does nothing. @inode is 0 if not known. */
int name_history_add(struct name_history *history, u64 time_ns, const char *from, const char *to,
		     u64 inode);
bool name_history_is_full(const struct name_history *history);
/* Leaves it empty. */
void name_history_deinit(struct name_history *history);

struct name_query {
	const char *path;
	u64 inode; /* or 0 */
	u64 time_ns;
	bool (*each)(void *data, const char *path);
	void *data;

	u64 first_ns, last_ns; /* the result holds for the times between these */
};

/* Calls each on the other names of the file that had the path then, until it returns true. */
bool name_history_each(struct name_history *history, struct name_query *query);

#endif
