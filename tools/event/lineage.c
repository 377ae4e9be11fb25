// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "event/lineage.h"

/* The hash of an old path is the key of its count of moves. They have the keys that follow. */
struct move {
	u64 time_ns;
	u64 files_added; /* it applies to the files that were named before this */
	char to[FILE_PATH_MAX + 1];
};

static u64 number_get(struct names *names, u64 key)
{
	return strtoull(names_get(names, key) ?: "0", NULL, 16);
}

static int number_set(struct names *names, u64 key, u64 number)
{
	char text[2 * sizeof(number) + 1];

	snprintf(text, sizeof(text), "%llx", number);
	return names_set(names, key, text);
}

static int lineage_put_move(struct lineage *lineage, struct context *context,
			    const struct iotrace_rec_rename *rename)
{
	const char *from = context_content(context, IOTRACE_CONTENT_FILE, rename->from, NULL);
	const char *to = context_content(context, IOTRACE_CONTENT_FILE, rename->to, NULL);
	struct move move;
	u64 key, count;
	int ret;

	if (!from || !to)
		return 0;
	key = XXH3_64bits(from, strlen(from));
	count = number_get(&lineage->moves, key) + 1;
	move.time_ns = rename->rec.time_ns;
	move.files_added = context->files.added;
	ret = names_set_bytes(&lineage->moves, key + count, (const char *)&move,
			      stpcpy(move.to, to) + 1 - (char *)&move);
	return ret < 0 ? ret : number_set(&lineage->moves, key, count);
}

int lineage_put(struct lineage *lineage, struct context *context,
		const struct iotrace_rec_rename *rename)
{
	int ret = number_set(&lineage->successors, rename->from, rename->to);

	/* The newest name has no successor, so that they never form a circle. */
	if (ret >= 0 && number_get(&lineage->successors, rename->to))
		ret = number_set(&lineage->successors, rename->to, 0);
	if (ret >= 0)
		ret = lineage_put_move(lineage, context, rename);
	return ret < 0 ? ret : 0;
}

/* Finds the first move of the @len bytes at @path that came after both @named_at and @after_ns. */
static bool lineage_find_move(struct lineage *lineage, const char *path, size_t len, u64 named_at,
			      u64 after_ns, struct move *first)
{
	u64 key = XXH3_64bits(path, len);
	bool found = false;

	for (u64 count = number_get(&lineage->moves, key); count; count--) {
		const char *bytes = names_get(&lineage->moves, key + count);
		struct move move;

		if (!bytes)
			break;
		memcpy(&move, bytes, offsetof(struct move, to));
		if (move.files_added <= named_at || move.time_ns <= after_ns)
			break;
		first->time_ns = move.time_ns;
		snprintf(first->to, sizeof(first->to), "%s", bytes + offsetof(struct move, to));
		found = true;
	}
	return found;
}

/* Applies the next move to @path, and returns its time, or 0 if there is none. */
static u64 lineage_move(struct lineage *lineage, char *path, u64 named_at, u64 after_ns)
{
	size_t size = strlen(path), first_len = 0;
	struct move first, move;

	/* Until a folder has moved, the file's own renames go by its ID, which is surer. */
	for (size_t len = 1; len < size + !!after_ns; len++) {
		if ((path[len] && path[len] != '/') ||
		    !lineage_find_move(lineage, path, len, named_at, after_ns, &move) ||
		    (first_len && first.time_ns <= move.time_ns))
			continue;
		first = move;
		first_len = len;
	}
	if (!first_len || strlen(first.to) + size - first_len > FILE_PATH_MAX)
		return 0;
	memmove(path + strlen(first.to), path + first_len, size - first_len + 1);
	memcpy(path, first.to, strlen(first.to));
	return first.time_ns;
}

bool lineage_follow(struct lineage *lineage, struct context *context, u64 *file,
		    char path[FILE_PATH_MAX + 1])
{
	u64 next, named_at, moved_ns = 0;
	const char *named;

	while (*file && (next = number_get(&lineage->successors, *file)))
		*file = next;
	named = context_content(context, IOTRACE_CONTENT_FILE, *file, NULL);
	if (!named)
		return false;
	memcpy(path, named, strlen(named) + 1);
	named_at = names_added_at(&context->files, *file);
	while ((next = lineage_move(lineage, path, named_at, moved_ns)))
		moved_ns = next;
	return moved_ns;
}

void lineage_deinit(struct lineage *lineage)
{
	names_deinit(&lineage->successors);
	names_deinit(&lineage->moves);
}
