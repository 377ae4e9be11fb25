// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <xxhash.h>

#include "base/array.h"
#include "base/table.h"
#include "event/name_history.h"
#include "event/record.h"

#define HISTORY_BYTES_MAX (32U << 20)
/* A file is followed through this many renames, each way. */
#define RENAMES_MAX 256

/* A file or a folder got a name, or gave it up. */
struct name_change {
	u64 time_ns;
	const struct past_name *other;
	u64 inode;
	bool is_arrival;
};

struct past_name {
	u64 key;
	UT_hash_handle hh;
	struct name_change *changes;
	size_t count;
	char path[];
};

/* Finds or makes it. NULL for want of memory. */
static struct past_name *name_history_get(struct name_history *history, const char *path)
{
	size_t len = strlen(path);
	u64 key = XXH3_64bits(path, len);
	struct past_name *name = table_find(history->names, key);

	if (name)
		return name;
	name = calloc(1, sizeof(*name) + len + 1);
	if (!name)
		return NULL;
	name->key = key;
	memcpy(name->path, path, len + 1);
	history->bytes += sizeof(*name) + len;
	if (table_add(history->names, name))
		return name;
	free(name);
	return NULL;
}

int name_history_add(struct name_history *history, u64 time_ns, const char *from, const char *to,
		     u64 inode)
{
	struct past_name *old = name_history_get(history, from);
	struct past_name *new = name_history_get(history, to);
	struct name_change left = { time_ns, new, inode, false };
	struct name_change came = { time_ns, old, inode, true };
	const struct name_change *last;

	if (!old || !new)
		return fail_memory();
	last = old->count ? &old->changes[old->count - 1] : NULL;
	if (old == new ||
	    (last && last->time_ns == time_ns && last->other == new && !last->is_arrival))
		return 0;
	history->bytes += 4 * sizeof(left);
	return array_add(&old->changes, &old->count, &left, sizeof(left)) ?:
		       array_add(&new->changes, &new->count, &came, sizeof(came));
}

bool name_history_is_full(const struct name_history *history)
{
	return history->bytes > HISTORY_BYTES_MAX;
}

static void past_name_destroy(struct past_name *name)
{
	free(name->changes);
	free(name);
}

void name_history_deinit(struct name_history *history)
{
	table_clear(history->names, past_name_destroy);
	history->bytes = 0;
}

/* The change of @name that is next after @time_ns, or with @back the last up to it. */
static const struct name_change *past_name_nearest(const struct past_name *name, u64 time_ns,
						   bool back)
{
	size_t at = array_rank(name->changes, name->count, sizeof(*name->changes), time_ns) - back;
	size_t beyond = back ? at - 1 : at + 1;

	if (at >= name->count)
		return NULL;
	/* In an exchange, a name is given up and got at one time. */
	if (beyond < name->count && name->changes[beyond].time_ns == name->changes[at].time_ns &&
	    name->changes[beyond].is_arrival == back)
		return &name->changes[beyond];
	return &name->changes[at];
}

/* Likewise for @path and its folders. *@len is the length of the one that changes. */
static const struct name_change *name_history_nearest(struct name_history *history,
						      const char *path, u64 time_ns, bool back,
						      size_t *len)
{
	const struct name_change *nearest = NULL, *change;

	for (const char *end = path; *end;) {
		const struct past_name *name;

		end = strchrnul(end + 1, '/');
		name = table_find(history->names, XXH3_64bits(path, end - path));
		change = name ? past_name_nearest(name, time_ns, back) : NULL;
		if (change && (!nearest || (change->time_ns > nearest->time_ns) == back)) {
			nearest = change;
			*len = end - path;
		}
	}
	return nearest;
}

static bool name_history_walk(struct name_history *history, struct name_query *query, bool back)
{
	char paths[2][FILE_PATH_MAX + 1];
	const char *path = query->path;
	u64 time_ns = query->time_ns;
	size_t len = 0;

	for (size_t i = 0; i < RENAMES_MAX; i++) {
		const struct name_change *change =
			name_history_nearest(history, path, time_ns, back, &len);

		if (!change)
			break;
		if (!i)
			*(back ? &query->first_ns : &query->last_ns) = change->time_ns - !back;
		/* Then the name was another file's. */
		if (change->is_arrival != back || (back && !change->time_ns) ||
		    (!path[len] && query->inode && change->inode && query->inode != change->inode))
			break;
		if (snprintf(paths[i % 2], sizeof(paths[0]), "%s%s", change->other->path,
			     path + len) > FILE_PATH_MAX)
			break;
		path = paths[i % 2];
		time_ns = change->time_ns - back;
		if (query->each(query->data, path))
			return true;
	}
	return false;
}

bool name_history_each(struct name_history *history, struct name_query *query)
{
	bool later, earlier;

	query->first_ns = 0;
	query->last_ns = UINT64_MAX;
	if (!history->names)
		return false;
	later = name_history_walk(history, query, false);
	earlier = name_history_walk(history, query, true);
	return later || earlier;
}
