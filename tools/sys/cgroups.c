// SPDX-License-Identifier: GPL-2.0
#include <linux/iotrace_record.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "sys/cgroups.h"
#include "sys/mounts.h"

#define VISITS_MAX 20000

static bool host_has_cgroups_at(struct host *host, const char *point)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/cgroup.threads", point);
	fd = fs_root_open_regular(&host->root, path);
	if (fd < 0)
		return false;
	close(fd);
	return snprintf(host->cgroups, sizeof(host->cgroups), "%s", point);
}

const struct host *host_get(void)
{
	static struct host host;
	static bool is_known;

	if (is_known)
		return &host;
	is_known = true;
	if (is_same_file("/", "/proc/1/root") || !fs_root_init(&host.root, 1))
		fs_root_init(&host.root, 0);
	if (!host_has_cgroups_at(&host, "/sys/fs/cgroup") &&
	    !host_has_cgroups_at(&host, "/sys/fs/cgroup/unified"))
		host_has_cgroups_at(&host, cgroup_mount_point() ?: "");
	return &host;
}

int cgroups_require(const char *flag)
{
	if (cgroup_mount_point() || *host_get()->cgroups)
		return 0;
	if (!access("/proc/self", F_OK) && access("/proc/self/cgroup", F_OK))
		return fail("%s needs a kernel with CONFIG_CGROUPS; filter by --pid", flag);
	return fail("%s needs cgroup version 2, which is not mounted; mount it, or filter by --pid",
		    flag);
}

int cgroup_find(const char *typed, u64 *id)
{
	const char *point = cgroup_mount_point() ?: host_get()->cgroups;
	char path[2 * PATH_MAX];
	struct stat st;

	if (typed[0] == '/' && path_is_on(typed, CGROUP2_SUPER_MAGIC))
		snprintf(path, sizeof(path), "%s", typed);
	else
		snprintf(path, sizeof(path), "%s/%s", point, typed + strspn(typed, "/"));
	if (stat(path, &st) || !S_ISDIR(st.st_mode) || !path_is_on(path, CGROUP2_SUPER_MAGIC))
		return fail("no cgroup '%s' in %s; /proc/PID/cgroup names the cgroup of a process",
			    typed, point);
	*id = st.st_ino;
	return 0;
}

struct cgroup_walk {
	const struct host *host;
	bool (*each)(void *data, const char *cgroup, u64 id);
	void *data;
	size_t visits;
	size_t start; /* of the cgroup, in path */
	char path[PATH_MAX + IOTRACE_CGROUP_PATH_SIZE];
};

/* NOLINTNEXTLINE(misc-no-recursion): the length of a cgroup's path bounds it. */
static void cgroups_visit(struct cgroup_walk *walk)
{
	DIR *folder = fs_root_open_folder(&walk->host->root, walk->path);
	size_t len = strlen(walk->path);
	const struct dirent *entry;

	while (folder && walk->visits < VISITS_MAX && (entry = readdir(folder))) {
		const char *name = entry->d_name;

		if (entry->d_type != DT_DIR || !strcmp(name, ".") || !strcmp(name, "..") ||
		    len - walk->start + 1 + strlen(name) >= IOTRACE_CGROUP_PATH_SIZE)
			continue;
		walk->visits++;
		snprintf(walk->path + len, sizeof(walk->path) - len, "/%s", name);
		if (!walk->each(walk->data, walk->path + walk->start, entry->d_ino))
			cgroups_visit(walk);
	}
	if (folder)
		closedir(folder);
}

bool cgroups_each(const struct host *host, bool (*each)(void *data, const char *cgroup, u64 id),
		  void *data)
{
	struct cgroup_walk walk = { host, each, data, .start = strlen(host->cgroups) };

	memcpy(walk.path, host->cgroups, walk.start);
	if (walk.start)
		cgroups_visit(&walk);
	return walk.visits < VISITS_MAX;
}

u64 cgroups_stamp(const struct host *host)
{
	char path[2 * PATH_MAX], *text;
	u64 mixed = 0;
	size_t size;

	snprintf(path, sizeof(path), "%s/cgroup.stat", host->cgroups);
	text = read_and_close(fs_root_open_regular(&host->root, path), 1024, &size);
	for (size_t i = 0; i < size; i++)
		mixed = mixed * 131 + text[i];
	free(text);
	return mixed;
}

int cgroup_threads(const struct host *host, const char *cgroup, u32 *tids, int room)
{
	char path[2 * PATH_MAX], *text, *end;
	int count = 0;
	size_t size;

	snprintf(path, sizeof(path), "%s%s/cgroup.threads", host->cgroups, cgroup);
	text = read_and_close(fs_root_open_regular(&host->root, path), 4096, &size);
	if (!text)
		return -1;
	/* One in a PID namespace that we cannot see is listed as 0. */
	for (char *at = text; count < room && (end = strchr(at, '\n')); at = end + 1) {
		tids[count] = strtoul(at, NULL, 10);
		count += !!tids[count];
	}
	free(text);
	return count;
}
