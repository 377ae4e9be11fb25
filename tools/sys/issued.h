/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The requests that a disk's driver has, from debugfs. They are known only by their addresses,
 * which are used again and again. But one that is stuck is there at every look.
 */
#ifndef SYS_ISSUED_H
#define SYS_ISSUED_H

#include <dirent.h>

#include "base/base.h"

/* Zeroed, it is closed. */
struct issued {
	DIR *folder; /* the disk's, or NULL */
	struct issued_request *kept;
	size_t nr_kept; /* those that every look has found */
	size_t nr_now;	/* all that the last look found */
	u64 steady;	/* looks since one of the kept was missed */
};

/* Takes the first look. False, and closed, if the kernel does not show the disk's requests. */
bool issued_open(struct issued *issued, const char *disk);
/* Closes it if the disk has gone. */
void issued_look(struct issued *issued);
/* How many requests its scheduler has, or has passed on to the driver; 0 without one. */
u64 issued_count_scheduled(struct issued *issued);
void issued_close(struct issued *issued);

#endif
