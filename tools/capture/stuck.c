// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "base/table.h"
#include "capture/devices.h"
#include "capture/stuck.h"

/* I/O that is not to be reported again. With a coarse clock, several can have one key. */
struct reported {
	struct reported_key {
		/* What stays when it gets its request, is merged, or is requeued. */
		u64 submit_ns, dev, tid, op;
	} key;
	UT_hash_handle hh;
	u64 look;	  /* the last that found any */
	u32 found, count; /* by that look, and by any */
};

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
	struct reported_key key = { io_submit_ns(io), io->dev, io->tid, io->op };

	return table_get(stuck->reported, key);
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
	    io_submit_ns(io) + stuck->after_ns >= stuck->now_ns ||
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
	/* It was still being held then. */
	if (io->start_ns > stuck->now_ns) {
		waiting.origin.held_ns -= io->start_ns - stuck->now_ns;
		waiting.detail.flags |= IOTRACE_DETAIL_HELD;
		io->start_ns = stuck->now_ns;
	}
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
	int err;

	if (now_ns - min_u64(now_ns, info->start_ns) <= stuck->after_ns ||
	    (now_ns < stuck->next_ns && !last))
		return 0;
	stuck->looks++;
	stuck->now_ns = now_ns;
	stuck->next_ns = now_ns + min_u64(stuck->after_ns / 4, NSEC_PER_SEC);
	err = module_each_waiting(stuck->module, info->id, stuck->after_ns, stuck_put, stuck);
	/* The next look will do, and a list that broke off says nothing of what has ended. */
	if (err && module_is_short_of_room(stuck->module))
		return 0;
	stuck_forget_ended(stuck);
	return err;
}

void stuck_deinit(struct stuck *stuck)
{
	table_clear(stuck->reported, free);
}
