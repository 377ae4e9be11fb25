/* SPDX-License-Identifier: GPL-2.0 */
/* Whether what a user has typed means a certain disk, cgroup or container. */
#ifndef EVENT_MATCH_H
#define EVENT_MATCH_H

#include <string.h>

#include "base/array.h"
#include "event/context.h"

/* Reads MAJOR:MINOR. */
bool parse_dev(const char *text, u32 *dev);
/*
 * Returns 0 if @typed, a name, a path in /dev or MAJOR:MINOR, means this disk, the number
 * if it means one of its partitions, and else -1. @name and @alias may be NULL.
 */
int disk_match(const char *typed, u32 dev, const char *name, const char *alias);

static inline bool cgroup_is_glob(const char *typed)
{
	return strpbrk(typed, "*?[");
}

/* @glob is one of a filter's cgroups. */
bool cgroup_match(const char *glob, const char *path);
/* Whether @typed is the start of its ID, or a glob for its name, POD or NAMESPACE/POD[/NAME]. */
bool container_match(const char *typed, const struct container *container);
/* Adds what a user would call it, unless that is there. */
int container_list(struct strings *names, const struct container *container);

#endif
