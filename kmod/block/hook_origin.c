// SPDX-License-Identifier: GPL-2.0
/*
 * The handlers that follow a bio to its request, and through the devices that hand it down.
 * Those of an issue or a completion run in any context but NMI, and the others in the task that
 * has the bio; a kprobe's with preemption off. None takes a lock or changes a register. Without
 * an optional one, the owner of some I/O is unknown.
 */
#include <linux/major.h>
#include <linux/uio.h>
#include <trace/events/block.h>

#include "block/charge.h"
#include "block/hook_points.h"
#include "block/plain.h"
#include "block/request.h"
#include "block/source.h"
#include "core/filter.h"
#include "core/irq.h"
#include "core/owners.h"

static void origin_remap(void *trace, IOTRACE_BIO_REMAP)
{
	iotrace_origin_remap(trace, bio, from, sector);
}

/* What is left of a bio after a split comes here again. */
static int origin_throttle(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct bio *bio = iotrace_kprobe_pointer(regs, 0);

	if (!bio_flagged(bio, BIO_TRACE_COMPLETION))
		iotrace_origin_submit(iotrace_kprobe_trace(kprobe), bio, IOTRACE_BIO_THROTTLED);
	return 0;
}

static void origin_split(void *trace, IOTRACE_SPLIT)
{
	iotrace_plain_divert(trace, bio->bi_private);
	iotrace_origin_split(trace, bio);
}

static void origin_merge(void *trace, IOTRACE_BIO_MERGE)
{
	iotrace_plain_divert(trace, bio);
	iotrace_origin_begun(trace, bio);
}

static u64 loop_address(const struct bio_vec *vector)
{
	return page_to_phys(vector->bv_page) + vector->bv_offset;
}

/* Nothing tells how far a worker has got, so a request of several owners has none beneath. */
static void loop_leave_errand(struct iotrace_trace *trace, struct request *rq, u64 id)
{
	struct iotrace_errand errand = { .bytes = blk_rq_bytes(rq) };
	struct iotrace_bio_origin first;
	struct iotrace_parts *parts;
	struct bio *bio = rq->bio;
	u64 held_since, address;
	unsigned int i;

	parts = iotrace_charge_gather(trace, rq, &first, &held_since);
	errand.owner = parts->items[0].owner;
	for (i = 1; i < parts->count; i++)
		if (parts->items[i].owner != errand.owner)
			break;
	if (i < parts->count)
		errand.owner = iotrace_owner_unknown(trace, IOTRACE_UNKNOWN_PASSED_ON, bio);
	first.id = id;
	iotrace_origin_descend(&first);
	errand.above = first.above;
	if (first.above_devs[0])
		errand.owner = iotrace_owner_beneath(trace, errand.owner, first.above_devs);

	/* The worker may be given the whole of the vector's first element, or only our part. */
	address = loop_address(&bio->bi_io_vec[bio->bi_iter.bi_idx]);
	iotrace_errand_leave(trace, address + iotrace_iter_done(&bio->bi_iter), &errand);
	if (iotrace_iter_done(&bio->bi_iter) && bio == rq->biotail)
		iotrace_errand_leave(trace, address, &errand);
}

static void origin_hand_down(struct iotrace_trace *trace, struct request *rq, struct gendisk *disk)
{
	struct iotrace_inflight_entry *entry = iotrace_inflight_find(iotrace_inflight(trace), rq);
	u64 id = entry && entry->io.dev == disk_devt(disk) ? entry->origin.id : 0;
	unsigned int left = IOTRACE_MAX_BIOS;
	struct bio *bio;

	if (disk->major == LOOP_MAJOR) {
		loop_leave_errand(trace, rq, id);
		return;
	}
	for (bio = rq->bio; bio && left && id; bio = bio->bi_next, left--) {
		iotrace_origin_set_id(trace, bio, id);
		iotrace_irq_pause(trace);
	}
}

/* After the engine has seen the issue. */
void iotrace_origin_hand_down(struct iotrace_trace *trace, struct request *rq)
{
	struct gendisk *disk;
	unsigned long flags;

	flags = iotrace_irq_save(trace);
	disk = iotrace_rq_disk(rq);
	if (disk && iotrace_trace_is_running(trace) && !blk_rq_is_passthrough(rq) &&
	    bio_has_data(rq->bio) && iotrace_bio_disk(rq->bio))
		origin_hand_down(trace, rq, disk);
	iotrace_irq_restore(trace, flags);
}

static void origin_issue(void *trace, IOTRACE_RQ_EVENT)
{
	if (unlikely(iotrace_rq_is_handed_down(rq)))
		iotrace_origin_hand_down(trace, rq);
}

static_assert(__same_type(&iov_iter_bvec, void (*)(struct iov_iter *, unsigned int,
						   const struct bio_vec *, unsigned long, size_t)));

/* Each version of the loop driver describes a request's data to the file system with this. */
static int loop_begin(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct iotrace_trace *trace = iotrace_kprobe_trace(kprobe);
	unsigned long flags;

	if (likely(!iotrace_is_loop_worker()) || !iotrace_in_task() ||
	    !iotrace_trace_is_running(trace) || !regs_get_kernel_argument(regs, 3))
		return 0;
	local_irq_save(flags);
	iotrace_errand_take(trace, loop_address(iotrace_kprobe_pointer(regs, 2)),
			    regs_get_kernel_argument(regs, 4));
	local_irq_restore(flags);
	return 0;
}

static void __maybe_unused origin_check_prototypes(void)
{
	check_trace_callback_type_block_bio_remap(origin_remap);
	check_trace_callback_type_block_split(origin_split);
	check_trace_callback_type_block_bio_backmerge(origin_merge);
	check_trace_callback_type_block_bio_frontmerge(origin_merge);
	check_trace_callback_type_block_rq_issue(origin_issue);
}

const struct iotrace_hook_point iotrace_kp_throttle = {
	.name = "__blk_throtl_bio",
	.kprobe = origin_throttle,
};

/* Where there is no such function, every bio passes this one. */
const struct iotrace_hook_point iotrace_kp_throttle_all = {
	.name = "blk_throtl_bio",
	.kprobe = origin_throttle,
};

/* For the kprobe engine, whose own hook the kernel may skip. */
const struct iotrace_hook_point *const iotrace_origin_issue_points[] = {
	IOTRACE_POINT(.name = "block_rq_issue", .tracepoint = origin_issue),
	NULL,
};

/* The hooks of a bio's queueing and its end also serve stacked devices; engine.c has those. */
const struct iotrace_hook_point *const iotrace_origin_points[] = {
	IOTRACE_POINT(.name = "block_bio_remap", .tracepoint = origin_remap),
	IOTRACE_POINT(.name = "block_split", .tracepoint = origin_split),
	IOTRACE_POINT(.name = "block_bio_backmerge", .tracepoint = origin_merge),
	IOTRACE_POINT(.name = "block_bio_frontmerge", .tracepoint = origin_merge),
	IOTRACE_POINT(.name = "iov_iter_bvec", .kprobe = loop_begin, .optional = true),
	NULL,
};
