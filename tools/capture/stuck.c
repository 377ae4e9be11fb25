// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "base/array.h"
#include "base/error.h"
#include "base/table.h"
#include "capture/devices.h"
#include "capture/stuck.h"

#define OLDER_LOOKS 3

struct busy_disk {
	struct disk disk;
	u64 at_start; /* at most this many are from before the trace */
	u64 older;    /* and at least this many, by the best look */
	u64 counted;  /* by this look */
	struct disk_load load;
	u64 tracked;
};

/* I/O that is not to be reported again. With a coarse clock, several can have one key. */
struct reported {
	struct reported_key {
		u64 start_ns, dev, tid, op; /* what neither a merge nor a requeue changes */
	} key;
	UT_hash_handle hh;
	u64 look;	  /* the last that found any */
	u32 found, count; /* by that look, and by any */
};

int stuck_watch(struct stuck *stuck, const struct disk *disk)
{
	struct busy_disk busy = { .disk = *disk };

	if (!disk_read_load(disk->name, &busy.load) || !busy.load.in_flight)
		return 0;
	busy.at_start = busy.load.in_flight;
	return array_add(&stuck->busy, &stuck->nr_busy, &busy, sizeof(busy));
}

static int stuck_count_tracked(void *data, const struct iotrace_rec_io_origin *io)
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

		if (disk_read_load(busy->disk.name, &after))
			others += after.left - busy->load.left;
		/* Before Linux 6.3, a stacked device counts starts there, and not ends. */
		others += busy->load.in_flight - min_u64(after.in_flight, busy->load.in_flight);
		others = min_u64(others, busy->load.in_flight);
		busy->counted = min_u64(busy->counted, busy->load.in_flight - others);
	}
	return err;
}

/* The kernel sums its CPUs' counts while they change, so one count is not trusted. */
static int stuck_look_for_older(struct stuck *stuck)
{
	struct busy_disk *busy, *end = stuck->busy + stuck->nr_busy;
	int err;

	for (busy = stuck->busy; busy < end; busy++)
		busy->counted = busy->at_start;
	err = stuck_count_older(stuck) ?: stuck_count_older(stuck);
	for (busy = stuck->busy; busy < end; busy++)
		busy->older = max_u64(busy->older, busy->counted);
	return err;
}

/* I/O that arrives during a look lowers its count, so one that may be short waits for more. */
static int stuck_put_older(struct stuck *stuck, bool last)
{
	/* Once the hooks are gone, the module knows nothing of what begins. */
	int err = last ? 0 : stuck_look_for_older(stuck);
	size_t kept = 0;

	for (size_t i = 0; i < stuck->nr_busy && !err; i++) {
		const struct busy_disk *busy = &stuck->busy[i];
		struct record_older older = {
			.rec = RECORD_HEADER(RECORD_OLDER, older, stuck->now_ns),
			.dev = busy->disk.dev,
			.count = busy->older,
		};

		if (busy->older < busy->at_start && stuck->looks < OLDER_LOOKS && !last) {
			stuck->busy[kept++] = *busy;
		} else if (older.count) {
			err = stream_put(stuck->resolver->stream, &older.rec);
			stuck->resolver->from_users++;
		}
	}
	stuck->nr_busy = kept;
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

/* Finds or makes it. NULL for want of memory. */
static struct reported *stuck_get_reported(struct stuck *stuck, const struct iotrace_rec_io *io)
{
	struct reported_key key = { io->start_ns, io->dev, io->tid, io->op };
	struct reported *reported = table_find(stuck->reported, key);

	if (reported)
		return reported;
	reported = calloc(1, sizeof(*reported));
	if (reported)
		reported->key = key;
	if (reported && table_add(stuck->reported, reported))
		return reported;
	free(reported);
	return NULL;
}

/* One look can miss a request, as its issue moves it to another place in the module's table. */
static void stuck_forget_ended(struct stuck *stuck)
{
	struct reported *reported, *next;

	for (reported = stuck->reported; reported; reported = next) {
		next = reported->hh.next;
		if (stuck->looks - reported->look < 2)
			continue;
		table_remove(stuck->reported, reported);
		free(reported);
	}
}

/* Age does not tell what is new: a CPU can stall between an I/O's start and its listing. */
static int stuck_put(void *data, const struct iotrace_rec_io_origin *given)
{
	struct iotrace_rec_io_origin waiting = *given;
	struct iotrace_rec_io *io = &waiting.io;
	struct stuck *stuck = data;
	struct reported *reported;

	if ((waiting.detail.flags & IOTRACE_DETAIL_UNSEEN) ||
	    io->start_ns + stuck->after_ns >= stuck->now_ns ||
	    (stuck->filter->ops && !(stuck->filter->ops >> min_u64(io->op, IOTRACE_OP_OTHER) & 1)))
		return 0;
	reported = stuck_get_reported(stuck, io);
	if (!reported)
		return fail_memory();
	reported->found = reported->look == stuck->looks ? reported->found + 1 : 1;
	reported->look = stuck->looks;
	if (reported->found <= reported->count)
		return 0;
	reported->count++;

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
	stuck->looks++;
	stuck->now_ns = now_ns;
	stuck->next_ns = now_ns + min_u64(stuck->after_ns / 4, NSEC_PER_SEC);
	if (stuck->nr_busy)
		err = stuck_put_older(stuck, last);
	err = err   ?:
		      module_each_waiting(stuck->module, info->id, stuck->after_ns, stuck_put,
					  stuck);
	/* The next look will do, and a list that broke off says nothing of what has ended. */
	if (err && (stuck->module->link.error == ENOMEM || stuck->module->link.error == EBUSY))
		return 0;
	stuck_forget_ended(stuck);
	return err;
}

void stuck_deinit(struct stuck *stuck)
{
	table_clear(stuck->reported, free);
	free(stuck->busy);
}
