/* SPDX-License-Identifier: GPL-2.0 */
/* The host's version 2 cgroups. A cgroup is named by its path from the hierarchy's root. */
#ifndef SYS_CGROUPS_H
#define SYS_CGROUPS_H

#include "sys/root.h"

/* The tool may itself be in a container. */
struct host {
	struct fs_root root;
	char cgroups[PATH_MAX]; /* where they are mounted under that root, or empty */
};

/* Call it in the main thread. The result lasts, and any thread may read it. */
const struct host *host_get(void);

/* Fails unless cgroups are mounted. @flag is the one that needs them. */
int cgroups_require(const char *flag);
/* Finds the ID of a cgroup. @typed may leave off the mount point. */
int cgroup_find(const char *typed, u64 *id);

/*
 * Calls @each on the cgroups, parents first, and leaves out those below one for which it returns
 * true. False if there were too many to visit.
 */
bool cgroups_each(const struct host *host, bool (*each)(void *data, const char *cgroup, u64 id),
		  void *data);
/* A number that nearly always changes when a cgroup is made or removed. It is cheap. */
u64 cgroups_stamp(const struct host *host);
/* Lists up to @room of its threads. Returns how many, or -1 if the cgroup has gone. */
int cgroup_threads(const struct host *host, const char *cgroup, u32 *tids, int room);

#endif
