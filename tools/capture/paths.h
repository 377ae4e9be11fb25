/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a path within a file system, which is all that the module knows, into one from our root. */
#ifndef CAPTURE_PATHS_H
#define CAPTURE_PATHS_H

#include "event/record.h"

struct mounted;

/* Zeroed, it is empty. */
struct paths {
	struct mounted *mounts;
	size_t count;
	u64 generation; /* of the mount table that was last taken in */
};

/* Reads the mounts if they have changed. Those that have gone stay, for the I/O of an unmount. */
int paths_refresh(struct paths *paths);
void paths_deinit(struct paths *paths);

/* Where no mount of ours shows the file, as in another namespace, the path follows [MAJOR:MINOR]. */
void paths_resolve(const struct paths *paths, const struct iotrace_rec_file *file,
		   char to[FILE_PATH_MAX + 1]);

#endif
