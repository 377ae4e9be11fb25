/* SPDX-License-Identifier: GPL-2.0 */
/* Holds incidents in memory until a thread has saved them, and then runs the program of --exec. */
#ifndef WATCH_SAVER_H
#define WATCH_SAVER_H

#include "watch/counters.h"
#include "watch/folder.h"
#include "watch/spec.h"

#define UNSAVED_MAX 64

struct unsaved {
	u64 severity;
	u64 size;
	int fd;
	struct short_text name;
};

struct saver {
	struct background background; /* its lock guards the list */
	const struct watch_spec *spec;
	struct folder *folder;
	struct counters *counters;
	struct unsaved unsaved[UNSAVED_MAX + 1]; /* oldest first, and without the one in hand */
	size_t nr_unsaved;
	/* The thread's own. */
	unsigned int nr_programs; /* that are running */
	bool is_failing;
	bool has_lost;
};

int saver_start(struct saver *saver, const struct watch_spec *spec, struct folder *folder,
		struct counters *counters);
/* Takes over @fd. If too much is unsaved, the least severe is dropped. */
void saver_add(struct saver *saver, const struct record_trigger *trigger, int fd);
/* Tries once more to save each. Returns false if any could not be. */
bool saver_finish(struct saver *saver);

#endif
