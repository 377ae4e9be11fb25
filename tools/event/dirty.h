/* SPDX-License-Identifier: GPL-2.0 */
/* What a COMMAND left unwritten. Zeroed, it is empty. */
#ifndef EVENT_DIRTY_H
#define EVENT_DIRTY_H

#include "base/base.h"

#define DIRTY_FILES_MAX 100

struct dirty_file {
	char *path; /* NULL for all those that are not known */
	u64 bytes;
};

struct dirty {
	u64 bytes;
	struct dirty_file files[DIRTY_FILES_MAX]; /* the largest, largest first */
	size_t nr_files;
};

/* @path may be NULL. */
int dirty_add(struct dirty *dirty, const char *path, u64 bytes);
/* The bytes that are in none of the first @count files. */
u64 dirty_beyond(const struct dirty *dirty, size_t count);
void dirty_deinit(struct dirty *dirty);

#endif
