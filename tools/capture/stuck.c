// SPDX-License-Identifier: GPL-2.0
#include "capture/devices.h"
#include "capture/stuck.h"
#include "util/array.h"

struct busy_disk {
	struct disk disk;
	u64 older; /* at most this many are from before the trace */
	struct disk_load load;
	u64 tracked;
};

int stuck_watch(struct stuck *stuck, const struct disk *disk)
{
	struct busy_disk busy = { .disk = *disk };

	if (!disk_read_load(disk->name, &busy.load) || !busy.load.in_flight)
		return 0;
	busy.older = busy.load.in_flight;
	return array_add(&stuck->busy, &stuck->nr_busy, &busy, sizeof(busy));
}

static int stuck_count_tracked(void *data, const struct iotrace_rec_io_detail *io)
{
	struct stuck *stuck = data;

	/* The disk's statistics count a flush's waiter, and not the flush, or a command. */
	if (!(io->io.flags & IOTRACE_IO_BIO) &&
	    (io->io.op == IOTRACE_OP_FLUSH || io->io.op == IOTRACE_OP_PASSTHROUGH))
		return 0;
	for (size_t i = 0; i < stuck->nr_busy; i++)
		stuck->busy[i].tracked += stuck->busy[i].disk.dev == io->io.dev;
	return 0;
}

/*
 * What the kernel has in flight is either older than the trace, or still known to the
 * module a moment later, or has left in that moment. So this never counts too many.
 */
static int stuck_count_older(struct stuck *stuck)
{
	struct busy_disk *busy, *end = stuck->busy + stuck->nr_busy;
	struct disk_load after;
	int err;

	for (busy = stuck->busy; busy < end; busy++) {
		disk_read_load(busy->disk.name, &busy->load);
		busy->tracked = 0;
	}
	err = module_each_waiting(stuck->module, stuck->resolver->info->id, 0, stuck_count_tracked,
				  stuck);
	for (busy = stuck->busy; busy < end; busy++) {
		u64 others = busy->tracked;

		others += disk_read_load(busy->disk.name, &after) ? after.left - busy->load.left :
								    busy->load.in_flight;
		busy->older = min_u64(busy->older,
				      busy->load.in_flight - min_u64(others, busy->load.in_flight));
	}
	return err;
}

/* The kernel sums its CPUs' counts while they change, so one look is not trusted. */
static int stuck_put_older(struct stuck *stuck)
{
	int err = stuck_count_older(stuck) ?: stuck_count_older(stuck);

	for (size_t i = 0; i < stuck->nr_busy && !err; i++) {
		struct record_older older = {
			.rec = RECORD_HEADER(RECORD_OLDER, older, stuck->now_ns),
			.dev = stuck->busy[i].disk.dev,
			.count = stuck->busy[i].older,
		};

		if (older.count)
			err = stream_put(stuck->resolver->stream, &older.rec);
		stuck->resolver->from_users += !!older.count;
	}
	stuck->nr_busy = 0;
	return err;
}

/* Only a completion names a disk, and one that was added since the start may have had none. */
static int stuck_name_disk(struct stuck *stuck, u32 dev)
{
	struct stream *stream = stuck->resolver->stream;
	const struct disk *disk;
	struct disks disks;
	int err;

	if (context_disk(&stream->context, dev))
		return 0;
	err = disks_init(&disks);
	disk = err ? NULL : disks_find(&disks, dev);
	if (disk)
		err = devices_put(stream, stuck->resolver->info, disk, stuck->now_ns);
	disks_deinit(&disks);
	return err;
}

static int stuck_put(void *data, const struct iotrace_rec_io_detail *given)
{
	struct iotrace_rec_io_detail waiting = *given;
	struct iotrace_rec_io *io = &waiting.io;
	struct stuck *stuck = data;

	if ((waiting.detail.flags & IOTRACE_DETAIL_UNSEEN) || io->start_ns < stuck->reported_ns ||
	    io->start_ns + stuck->after_ns >= stuck->now_ns ||
	    (stuck->filter->ops && !(stuck->filter->ops >> min_u64(io->op, IOTRACE_OP_OTHER) & 1)))
		return 0;
	io->rec.time_ns = stuck->now_ns;
	if (io->issue_ns > stuck->now_ns) {
		io->issue_ns = 0;
		io->requeues = 0;
		io->flags |= IOTRACE_IO_NO_ISSUE;
	}
	return stuck_name_disk(stuck, io->dev) ?: resolver_put(stuck->resolver, &io->rec);
}

int stuck_look(struct stuck *stuck, u64 now_ns, bool last)
{
	const struct trace_info *info = stuck->resolver->info;
	int err = 0;

	if (now_ns - min_u64(now_ns, info->start_ns) <= stuck->after_ns ||
	    (now_ns < stuck->next_ns && !last))
		return 0;
	stuck->now_ns = now_ns;
	stuck->next_ns = now_ns + min_u64(stuck->after_ns / 4, NSEC_PER_SEC);
	/* Once the hooks are gone, the module knows nothing of what begins. */
	if (stuck->nr_busy && !last)
		err = stuck_put_older(stuck);
	err = err   ?:
		      module_each_waiting(stuck->module, info->id, stuck->after_ns, stuck_put,
					  stuck);
	stuck->reported_ns = now_ns - stuck->after_ns;
	return err;
}

void stuck_deinit(struct stuck *stuck)
{
	free(stuck->busy);
}
