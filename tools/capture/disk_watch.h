/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps a stream's names of disks true while volumes are renamed, and while their numbers pass to
 * other devices. The module goes by the number alone, so this also leaves out such a stranger.
 */
#ifndef CAPTURE_DISK_WATCH_H
#define CAPTURE_DISK_WATCH_H

#include "capture/devices.h"

/* A prime, so that major numbers count too. */
#define DISK_WATCH_RECENT 61

/* A disk that --disk has named. */
struct chosen_disk {
	const struct disk *disk;
	u32 sequence;  /* or 0 if it was empty, and so means what is put into it */
	bool by_alias; /* so it also means a later volume with that name */
};

struct watched_disk;

/* Zero it, then set the first two, and any chosen disks. */
struct disk_watch {
	struct stream *stream;
	const struct trace_info *info;
	struct chosen_disk *chosen;
	size_t nr_chosen;

	struct watched_disk *disks, *next; /* whose turn it is, though it may be idle */
	u32 recent[DISK_WATCH_RECENT]; /* those that were looked at in this batch, and are traced */
	u64 batch;
	size_t nr_strangers;
};

/* Takes the module's DISK. */
int disk_watch_put(struct disk_watch *watch, const struct iotrace_rec_disk *named);
/* Call before each batch of records. */
int disk_watch_prepare(struct disk_watch *watch);
int disk_watch_look(struct disk_watch *watch, const struct iotrace_rec_io *io);
bool disk_watch_is_stranger(struct disk_watch *watch, u32 dev);
void disk_watch_deinit(struct disk_watch *watch);

/* Whether disk_watch_see() would find nothing to do for an IO record of @dev. */
static inline bool disk_watch_knows(const struct disk_watch *watch, u32 dev)
{
	return watch->recent[dev % DISK_WATCH_RECENT] == dev;
}

/* Call before @io is put. Returns 1 if it is a stranger's, else 0 or an error. */
static inline int disk_watch_see(struct disk_watch *watch, const struct iotrace_rec_io *io)
{
	if (disk_watch_knows(watch, io->dev) && io->rec.type != IOTRACE_REC_WAITING)
		return 0;
	return disk_watch_look(watch, io);
}

#endif
