/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the files that globs mean on this machine, whatever rows call them: through symbolic and
 * hard links, bind mounts, overlays and other mount namespaces. For the main thread alone.
 */
#ifndef SYS_ALIASES_H
#define SYS_ALIASES_H

#include "sys/mount_view.h"

/* A glob may match the whole path, a folder above it, or, if it has no slash, the file's name. */
bool globs_match(const struct strings *globs, const char *path);

/* Globs as one mount namespace reads them. */
struct alias_scope {
	u32 pid; /* or 0 for ours */
	struct strings globs;
	struct mount_view view;
};

/* Something that is there now, and holds all that a glob can match in one namespace. */
struct alias_place {
	size_t glob; /* its index among those that were typed */
	u32 pid;
	char *path;
};

struct hard_link;

/* Zeroed, it matches nothing. */
struct aliases {
	struct alias_scope *scopes;
	struct alias_place *places;
	struct hard_link *links;
	size_t nr_scopes, nr_places, nr_links;
	u64 generation; /* of the paths that the views show */
};

/* Call aliases_deinit() in either case. */
int aliases_init(struct aliases *aliases, const struct strings *typed);
void aliases_deinit(struct aliases *aliases);
/* Takes in any change of the mounts, and with it changes the generation. */
int aliases_refresh(struct aliases *aliases);

/* @shown is the path of a file as rows have it. */
bool aliases_match(const struct aliases *aliases, const char *shown);
/* Whether the file is a hard link of one that matched at the start. */
bool aliases_match_link(const struct aliases *aliases, u32 dev, u64 inode, const char *shown);

#endif
