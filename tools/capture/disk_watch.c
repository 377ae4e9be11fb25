// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/error.h"
#include "base/table.h"
#include "capture/disk_watch.h"

/* The module names a disk again and again, and sysfs is slow. */
#define LOOK_EVERY_NS (100 * NSEC_PER_MSEC)

struct watched_disk {
	u32 key;
	UT_hash_handle hh;
	char name[IOTRACE_DISK_NAME_SIZE];
	u32 sequence; /* in the stream */
	u32 identity; /* by disk_sequence(); the same, except on Linux 5.10 */
	u32 modules;  /* the sequence that the module last gave, or 0 */
	bool is_stranger;
	u64 surveyed_ns;
	u64 batch; /* in which its alias was last read */
};

/* Finds or makes it. NULL for want of memory. */
static struct watched_disk *disk_watch_get(struct disk_watch *watch, u32 dev)
{
	struct watched_disk *disk = table_find(watch->disks, dev);
	struct context *context = &watch->stream->context;

	if (disk)
		return disk;
	disk = calloc(1, sizeof(*disk));
	if (!disk)
		return NULL;
	disk->key = dev;
	disk->sequence = disk->identity = context_disk_sequence(context, dev);
	snprintf(disk->name, sizeof(disk->name), "%s", context_disk(context, dev) ?: "");
	if (table_add(watch->disks, disk))
		return disk;
	free(disk);
	return NULL;
}

/*
 * False unless sysfs still has this very device. Numbers only pass on, so one check will do.
 * A volume that is being removed loses its name first.
 */
static bool watched_disk_read(const struct watched_disk *disk, struct disk *now)
{
	return *disk->name && disk_read(now, disk->name) && now->dev == disk->key &&
	       (*now->alias || strncmp(disk->name, "dm-", 3) != 0) &&
	       disk_sequence(disk->name) == disk->identity;
}

/* @now is NULL if the device has gone already. */
static void disk_watch_judge(struct disk_watch *watch, struct watched_disk *disk,
			     const struct disk *now)
{
	bool was_stranger = disk->is_stranger;

	disk->is_stranger = watch->nr_chosen;
	for (struct chosen_disk *chosen = watch->chosen; chosen < watch->chosen + watch->nr_chosen;
	     chosen++) {
		if (chosen->disk->dev != disk->key)
			continue;
		if (!chosen->sequence ||
		    (chosen->by_alias && now && !strcmp(now->alias, chosen->disk->alias)))
			chosen->sequence = disk->identity;
		disk->is_stranger &= chosen->sequence != disk->identity;
	}
	/* The module also names the devices above a traced one, which were never chosen. */
	disk->is_stranger &= trace_has_disk(watch->info, disk->key, ANY_PARTITION);
	watch->nr_strangers += disk->is_stranger - was_stranger;
	watch->recent[disk->key % DISK_WATCH_RECENT] = 0;
}

static int disk_watch_tell_gone(struct disk_watch *watch, const struct watched_disk *disk,
				u64 time_ns)
{
	struct context *context = &watch->stream->context;
	const struct device_facts *facts = context_device(context, disk->key);
	char text[IOTRACE_NOTE_SIZE];

	snprintf(text, sizeof(text),
		 "%s has gone; another device has its number, %u:%u, and is not traced",
		 facts && *facts->alias		  ? facts->alias :
		 context_disk(context, disk->key) ?:
						    "a disk",
		 IOTRACE_DEV_MAJOR(disk->key), IOTRACE_DEV_MINOR(disk->key));
	return stream_say(watch->stream, time_ns, text);
}

static int disk_watch_survey(struct disk_watch *watch, struct watched_disk *disk, u64 time_ns)
{
	bool was_stranger = disk->is_stranger;
	struct disk now;
	bool is_there = watched_disk_read(disk, &now);

	disk->surveyed_ns = time_ns;
	disk_watch_judge(watch, disk, is_there ? &now : NULL);
	if (disk->is_stranger)
		return was_stranger ? 0 : disk_watch_tell_gone(watch, disk, time_ns);
	return devices_put_disk(watch->stream, disk->key, disk->sequence, disk->name, time_ns) ?:
		       is_there ? devices_put_facts(watch->stream, watch->info, &now, time_ns) :
				  0;
}

/* Sysfs has no sequence on Linux 5.10, and nothing there tells what the module's means. */
static void watched_disk_guess(struct watched_disk *disk, const struct iotrace_rec_disk *named)
{
	u32 identity = disk_sequence(named->name);
	bool is_new = identity && identity != disk->identity;

	if (is_new)
		disk->sequence = identity;
	else if (disk->modules || !disk->sequence)
		disk->sequence = named->sequence | 1U << 31;
	if (is_new || disk->modules)
		disk->identity = identity ?: disk->sequence;
}

int disk_watch_put(struct disk_watch *watch, const struct iotrace_rec_disk *named)
{
	struct watched_disk *disk = disk_watch_get(watch, named->dev);
	u64 time_ns = named->rec.time_ns;
	bool is_repeat;

	if (!disk)
		return fail_memory();
	is_repeat = disk->modules == named->sequence && !strcmp(disk->name, named->name);
	if (is_repeat && time_ns - disk->surveyed_ns < LOOK_EVERY_NS)
		return disk->is_stranger ? 0 :
					   devices_put_disk(watch->stream, disk->key,
							    disk->sequence, disk->name, time_ns);
	if (!is_repeat && named->sequence && disks_have_sequences())
		disk->sequence = disk->identity = named->sequence;
	else if (!is_repeat)
		watched_disk_guess(disk, named);
	disk->modules = named->sequence;
	memcpy(disk->name, named->name, sizeof(disk->name));
	return disk_watch_survey(watch, disk, time_ns);
}

/* An I/O that is waiting is of the device that is there now, which may have completed none. */
static int disk_watch_look_now(struct disk_watch *watch, struct watched_disk *disk, u64 time_ns)
{
	struct disk_part part;
	u32 identity = disk_locate(disk->key, &part) ? disk_sequence(part.name) : 0;

	if (identity && identity != disk->identity) {
		disk->sequence = disk->identity = identity;
		disk->modules = 0;
		memcpy(disk->name, part.name, sizeof(disk->name));
	}
	return *disk->name ? disk_watch_survey(watch, disk, time_ns) : 0;
}

/* Only device-mapper renames. */
static int disk_watch_look_at_alias(struct disk_watch *watch, struct watched_disk *disk,
				    u64 time_ns)
{
	const struct device_facts *facts = context_device(&watch->stream->context, disk->key);
	struct disk now;

	if (strncmp(disk->name, "dm-", 3) != 0 || disk->is_stranger ||
	    !watched_disk_read(disk, &now) || !strcmp(now.alias, facts ? facts->alias : ""))
		return 0;
	return disk_watch_survey(watch, disk, time_ns);
}

int disk_watch_prepare(struct disk_watch *watch)
{
	struct watched_disk *disk = watch->next ?: watch->disks;

	memset(watch->recent, 0, sizeof(watch->recent));
	watch->batch++;
	watch->next = disk ? disk->hh.next : NULL;
	return disk ? disk_watch_look_at_alias(watch, disk, watch->stream->totals.end_ns) : 0;
}

int disk_watch_look(struct disk_watch *watch, const struct iotrace_rec_io *io)
{
	struct watched_disk *disk = disk_watch_get(watch, io->dev);
	int err = 0;

	if (!disk)
		return fail_memory();
	if (io->rec.type == IOTRACE_REC_WAITING && disk->surveyed_ns != io->rec.time_ns)
		err = disk_watch_look_now(watch, disk, io->rec.time_ns);
	else if (disk->batch != watch->batch)
		err = disk_watch_look_at_alias(watch, disk, io->rec.time_ns);
	disk->batch = watch->batch;
	if (!disk->is_stranger)
		watch->recent[io->dev % DISK_WATCH_RECENT] = io->dev;
	return err ?: disk->is_stranger;
}

bool disk_watch_is_stranger(struct disk_watch *watch, u32 dev)
{
	const struct watched_disk *disk = table_find(watch->disks, dev);

	return disk && disk->is_stranger;
}

void disk_watch_deinit(struct disk_watch *watch)
{
	table_clear(watch->disks, free);
}
