// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <stdio.h>

#include "base/units.h"
#include "event/match.h"
#include "sys/root.h"

/* A shorter word, such as "db", is likelier to be a name. */
#define ID_PREFIX_MIN 4

bool parse_dev(const char *text, u32 *dev)
{
	const char *colon = strchr(text, ':');
	u64 major, minor;
	char first[8];

	if (!colon || colon - text >= (int)sizeof(first))
		return false;
	snprintf(first, sizeof(first), "%.*s", (int)(colon - text), text);
	if (!parse_u64(first, &major) || !parse_u64(colon + 1, &minor) ||
	    major > IOTRACE_DEV_MAJOR(UINT32_MAX) || minor > IOTRACE_DEV_MINOR(UINT32_MAX))
		return false;
	*dev = IOTRACE_DEV(major, minor);
	return true;
}

int disk_match(const char *typed, u32 dev, const char *name, const char *alias)
{
	char partition[PARTITION_NAME_SIZE];
	const char *digits;
	u32 typed_dev;
	u64 number;

	if (parse_dev(typed, &typed_dev))
		return typed_dev == dev ? 0 : -1;
	if (!strncmp(typed, "/dev/mapper/", 12))
		typed += 12;
	else if (!strncmp(typed, "/dev/", 5))
		typed += 5;
	if (alias && !strcmp(typed, alias))
		return 0;
	if (!name || strncmp(typed, name, strlen(name)) != 0)
		return -1;
	digits = typed + strlen(name);
	if (!*digits)
		return 0;
	if (!parse_u64(digits + (*digits == 'p'), &number) || number > UINT8_MAX ||
	    !partition_name(partition, name, number))
		return -1;
	return strcmp(partition, typed) ? -1 : (int)number;
}

/* systemd puts backslashes in names. */
bool cgroup_match(const char *glob, const char *path)
{
	return path_under(path, glob) ||
	       (cgroup_is_glob(glob) && !fnmatch(glob, path, FNM_LEADING_DIR | FNM_NOESCAPE));
}

bool container_match(const char *typed, const struct container *container)
{
	char whole[3 * CONTAINER_NAME_SIZE];
	size_t len = strlen(typed);

	if (len >= ID_PREFIX_MIN && strspn(container->id, "0123456789abcdef") >= 64 &&
	    !strncmp(container->id, typed, len))
		return true;
	if (!strchr(typed, '/'))
		return !strcmp(typed, container->id) ||
		       !fnmatch(typed, *container->name ? container->name : container->id, 0) ||
		       (*container->pod && !fnmatch(typed, container->pod, 0));
	snprintf(whole, sizeof(whole), "%s/%s/%s", container->pod_namespace, container->pod,
		 container->name);
	return *container->pod && !fnmatch(typed, whole, FNM_PATHNAME | FNM_LEADING_DIR);
}

int container_list(struct strings *names, const struct container *container)
{
	char name[2 * CONTAINER_NAME_SIZE];

	if (*container->pod)
		snprintf(name, sizeof(name), "%s/%s", container->pod_namespace, container->pod);
	else if (*container->name)
		snprintf(name, sizeof(name), "%s", container->name);
	else
		snprintf(name, sizeof(name), "%.12s", container->id);
	return names->count == CONTEXT_LIST_MAX || strings_has(names, name) ?
		       0 :
		       strings_add(names, "%s", name);
}
