/* SPDX-License-Identifier: GPL-2.0 */
/* Tells whose container a cgroup is, from its path and the runtimes' files. For any thread. */
#ifndef SYS_CONTAINERS_H
#define SYS_CONTAINERS_H

#include "sys/root.h"

/* What is not known is empty. */
struct container_facts {
	char id[72];
	char runtime[16];
	char name[256];
	char pod[256];
	char pod_namespace[256];
	bool has_files; /* else only the cgroup's path tells of it */
};

/*
 * False if @cgroup is not known to be a container's, or inside one. Of containers inside each
 * other it finds the outermost. It reads files under @root, so it can hang.
 */
bool container_identify(const struct fs_root *root, const char *cgroup,
			struct container_facts *facts);

#endif
