/* SPDX-License-Identifier: GPL-2.0 */
/* The folder of incidents. Any of this may wait for as long as its disk does. */
#ifndef WATCH_FOLDER_H
#define WATCH_FOLDER_H

#include "base/units.h"
#include "event/record.h"

struct saved;

/* Zeroed, it is closed. */
struct folder {
	char *path; /* absolute, and ends in a slash */
	int fd;	    /* locked against a second watch */
	u64 max_size;
	struct saved *known; /* the incidents of the last look, so that none is read twice */
	size_t nr_known;
};

/* Makes it if need be. Call folder_close() in either case. */
int folder_open(struct folder *folder, const char *path, u64 max_size);
void folder_close(struct folder *folder);

/* The name of the file of @trigger's incident: 20260301T021407.310Z.iot */
struct short_text folder_name(const struct record_trigger *trigger);

/*
 * Saves the recording @fd as @name, and then removes the least severe incidents until the rest fit.
 * It logs each of those, and adds it to *@dropped. Returns 1, or 0 if that has left no room for
 * this one, or an error, after which nothing has changed. @name changes if it was taken.
 */
int folder_save(struct folder *folder, struct short_text *name, int fd, u64 severity, u64 *dropped);

#endif
