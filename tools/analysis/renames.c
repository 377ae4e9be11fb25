// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "analysis/renames.h"
#include "base/error.h"

/* No file has this name. One of two that exchange theirs has it for a moment. */
#define ASIDE "[aside]"

static bool path_is_within(const char *path, const char *folder)
{
	size_t len = strlen(folder);

	return !strncmp(path, folder, len) && (!path[len] || path[len] == '/');
}

const char *path_moved(char space[FILE_PATH_MAX + 1], const char *path, const char *from,
		       const char *to)
{
	size_t head, tail;

	if (!path_is_within(path, from))
		return path;
	path += strlen(from);
	head = strnlen(to, FILE_PATH_MAX);
	tail = strnlen(path, FILE_PATH_MAX - head);
	memmove(space + head, path, tail);
	space[head + tail] = '\0';
	return memcpy(space, to, head);
}

static size_t rename_bytes(const char *from, const char *to)
{
	return sizeof(struct rename) + strlen(from) + strlen(to) + 2;
}

static void renames_remove(struct renames *renames, struct rename *rename)
{
	if (rename == renames->oldest)
		renames->oldest = rename->newer;
	else
		rename->older->newer = rename->newer;
	if (rename == renames->newest)
		renames->newest = rename->older;
	else
		rename->newer->older = rename->older;
	if (renames->untaken == rename)
		renames->untaken = rename->newer;
	renames->bytes -= rename_bytes(rename->from, rename->to);
	free(rename);
}

static int renames_append(struct renames *renames, u64 time_ns, const char *from, const char *to)
{
	struct rename *rename;
	char *second;

	/* No file system allows either, but a recording may be damaged. */
	if (path_is_within(from, to) || path_is_within(to, from))
		return 0;
	rename = malloc(rename_bytes(from, to));
	if (!rename)
		return fail_memory();
	*rename = (struct rename){ .older = renames->newest,
				   .time_ns = time_ns,
				   .from_len = strlen(from) };
	second = stpcpy(rename->from, from) + 1;
	rename->to = memcpy(second, to, strlen(to) + 1);
	*(renames->newest ? &renames->newest->newer : &renames->oldest) = rename;
	renames->newest = rename;
	renames->untaken = renames->untaken ?: rename;
	renames->bytes += rename_bytes(from, to);
	renames->added += rename_bytes(from, to);
	return 0;
}

bool renames_is_exchange(const struct renames *renames, u64 time_ns, const char *from,
			 const char *to)
{
	const struct rename *last = renames->newest;

	return renames->untaken && last->time_ns == time_ns && !strcmp(last->to, from) &&
	       !strcmp(last->from, to);
}

int renames_add(struct renames *renames, u64 time_ns, const char *from, const char *to)
{
	int err;

	if (!renames_is_exchange(renames, time_ns, from, to)) {
		while (renames->oldest && renames->bytes > RENAMES_BUDGET)
			renames_remove(renames, renames->oldest);
		return renames_append(renames, time_ns, from, to);
	}
	renames_remove(renames, renames->newest);
	err = renames_append(renames, time_ns, to, ASIDE);
	err = err ?: renames_append(renames, time_ns, from, to);
	return err ?: renames_append(renames, time_ns, ASIDE, from);
}

const struct rename *renames_take(struct renames *renames)
{
	const struct rename *rename = renames->untaken;

	if (rename)
		renames->untaken = rename->newer;
	return rename;
}

const char *renames_follow(const struct renames *renames, char space[FILE_PATH_MAX + 1],
			   const char *path, u64 time_ns)
{
	const struct rename *first = NULL;
	size_t len = strlen(path);

	for (const struct rename *at = renames->newest; at && at->time_ns > time_ns; at = at->older)
		first = at;
	for (const struct rename *at = first; at; at = at->newer) {
		size_t end = at->from_len;

		/* Paths tend to begin alike, so their ends rule out most. */
		if (end > len || (end < len && path[end] != '/') ||
		    path[end - 1] != at->from[end - 1])
			continue;
		path = path_moved(space, path, at->from, at->to);
		len = strlen(path);
	}
	return path;
}

u64 renames_last_ns(const struct renames *renames)
{
	return renames->newest ? renames->newest->time_ns : 0;
}

void renames_deinit(struct renames *renames)
{
	for (struct rename *rename = renames->oldest, *next; rename; rename = next) {
		next = rename->newer;
		free(rename);
	}
	*renames = (struct renames){ 0 };
}
