/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What would be rows of a full table, if they were not so light that most will only be folded. A
 * newcomer keeps its name and its few I/Os, so it can still become a whole row. They lie in one
 * block and all go at once, which costs a small part of what making and freeing a row does.
 */
#ifndef ANALYSIS_NEWCOMERS_H
#define ANALYSIS_NEWCOMERS_H

#include "analysis/group.h"

#define NEWCOMER_IOS_MAX 8

struct newcomer_io;
struct newcomer_slot;

struct newcomer {
	struct group_key key;
	struct newcomer *older;
	struct newcomer_io *ios; /* NULL once it has become a row */
	u64 weight;
	u32 hash; /* of its key */
	u32 slot;
	size_t nr_ios;
	struct part parts[];
};

/* Zeroed, it has none, and no room. */
struct newcomers {
	struct newcomer *newest;
	size_t bytes; /* what they would take with all their I/Os, and so at least what is used */
	size_t used, size;
	char *block;
	size_t nr_slots;
	struct newcomer_slot *slots;
};

int newcomers_init(struct newcomers *newcomers, size_t size);
void newcomers_deinit(struct newcomers *newcomers);

/* In these two, @hash is table_hash()'s of @key. NULL if there is none. */
struct newcomer *newcomers_find(const struct newcomers *newcomers, const struct group_key *key,
				u32 hash);
/* Copies @count parts. NULL if there is no room. It must then be given an I/O. */
struct newcomer *newcomers_add(struct newcomers *newcomers, const struct group_key *key, u32 hash,
			       const struct part *parts, size_t count);
/* False if it has NEWCOMER_IOS_MAX. */
bool newcomers_add_io(struct newcomers *newcomers, struct newcomer *newcomer,
		      const struct iotrace_rec_io *io);
/* Takes its I/Os from it, and gives them to @group as group_add_io() does. */
int newcomer_charge(struct newcomer *newcomer, struct group *group, unsigned int how,
		    size_t *bytes);
void newcomers_clear(struct newcomers *newcomers);

#endif
