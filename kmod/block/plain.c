// SPDX-License-Identifier: GPL-2.0
#include "block/content.h"
#include "block/pairing.h"
#include "block/plain.h"
#include "block/request.h"
#include "compat/bdev.h"
#include "core/irq.h"

static struct iotrace_inflight_entry *plain_find(struct iotrace_trace *trace, struct bio *bio)
{
	if (!iotrace_block(trace)->engine.has_plain)
		return NULL;
	return iotrace_inflight_find(iotrace_inflight(trace), iotrace_key(bio, IOTRACE_KEY_PLAIN));
}

/* A bio is queued only once, so an entry under its address is an earlier one's. */
static noinline void plain_forget(struct iotrace_trace *trace, struct bio *bio)
{
	struct iotrace_inflight_entry *entry = plain_find(trace, bio);
	unsigned long flags;

	if (likely(!entry))
		return;
	if (entry->stage != IOTRACE_PLAIN_QUEUED) {
		local_irq_save(flags);
		iotrace_io_count_missed(trace, entry);
		iotrace_io_drop_submit(trace, entry);
		local_irq_restore(flags);
	}
	iotrace_inflight_release(iotrace_inflight(trace), entry);
}

static __always_inline bool plain_is_op(struct bio *bio)
{
	const blk_opf_t telling = REQ_OP_MASK | REQ_PREFLUSH | REQ_FUA | REQ_META;
	blk_opf_t opf = bio->bi_opf;

	/* A direct write has REQ_IDLE, and writeback has not. */
	return !(opf & telling) || ((opf & (telling | REQ_IDLE)) == (REQ_OP_WRITE | REQ_IDLE) &&
				    !iotrace_bio_plaintext(bio));
}

static __always_inline bool plain_is_bio(struct iotrace_trace *trace, struct bio *bio,
					 struct gendisk *disk)
{
	const struct iotrace_block *block = iotrace_block(trace);

	return block->engine.has_plain && plain_is_op(bio) && bio->bi_iter.bi_size &&
	       bio->bi_io_vec && !(current->flags & PF_KTHREAD) && !current->bio_list &&
	       in_task() && !iotrace_origin_may_be_let_go(bio) && !iotrace_disk_hands_down(disk) &&
	       iotrace_block_is_traced(trace, disk) &&
	       (likely(!trace->config->has_partitions) ||
		iotrace_filter_partition(trace, disk_devt(disk), iotrace_bio_partition(bio))) &&
	       (likely(!READ_ONCE(block->has_unqueued)) || !iotrace_origin_is_unqueued(trace, bio));
}

/* Only a key's own set is searched in a plain I/O's steps, so one that has spilled is not plain. */
static noinline struct iotrace_inflight_entry *plain_claim(struct iotrace_trace *trace,
							   struct bio *bio)
{
	struct iotrace_inflight_entry *entry;

	plain_forget(trace, bio);
	entry = iotrace_inflight_claim(iotrace_inflight(trace),
				       iotrace_key(bio, IOTRACE_KEY_PLAIN));
	if (!entry || !entry->passed)
		return entry;
	iotrace_inflight_release(iotrace_inflight(trace), entry);
	return NULL;
}

/* Fills in what the entry's last I/O did not have in common with @bio. False if that has no owner. */
static noinline bool plain_fill(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
				struct bio *bio)
{
	const u16 kinds = IOTRACE_IO_DETAIL | IOTRACE_IO_ORIGIN;
	const struct iotrace_self *self = iotrace_self(trace);
	unsigned long flags;
	u32 number;

	local_irq_save(flags);
	number = iotrace_owner_self(trace, bio);
	local_irq_restore(flags);
	if (number != self->number)
		return false;
	if (entry->self != self->serial) {
		iotrace_io_init(trace, iotrace_inflight_clear(entry), 0);
		iotrace_charge_owner(entry, &self->listed);
		entry->owner = number;
		entry->self = self->serial;
	}
	entry->opf = (__force u32)bio->bi_opf;
	entry->io.op = op_is_write(bio_op(bio)) ? IOTRACE_OP_WRITE : IOTRACE_OP_READ;
	entry->io.flags = kinds | iotrace_opf_flags(bio->bi_opf);
	return true;
}

static __always_inline bool plain_queue(struct iotrace_trace *trace, struct bio *bio,
					struct gendisk *disk)
{
	struct iotrace_inflight_entry *entry = iotrace_inflight_retake(
		iotrace_inflight(trace), iotrace_key(bio, IOTRACE_KEY_PLAIN));
	const struct iotrace_self *self = iotrace_self(trace);

	if (unlikely(!entry))
		entry = plain_claim(trace, bio);
	if (unlikely(!entry))
		return false;
	if (unlikely(entry->self != self->serial || entry->opf != (__force u32)bio->bi_opf ||
		     !iotrace_self_is_fresh(self, iotrace_task_cgroup(current))) &&
	    !plain_fill(trace, entry, bio)) {
		iotrace_inflight_release(iotrace_inflight(trace), entry);
		return false;
	}
	entry->stage = IOTRACE_PLAIN_QUEUED;
	entry->sleeps = current->nvcsw;
	entry->io.dev = disk_devt(disk);
	entry->io.partition = iotrace_bio_partition(bio);
	entry->io.sector = bio->bi_iter.bi_sector;
	entry->io.bytes = bio->bi_iter.bi_size;
	entry->io.issue_ns = 0;
	entry->detail.file = 0;
	entry->detail.offset = 0;
	entry->detail.content = IOTRACE_CONTENT_UNKNOWN;
	entry->detail.flags = 0;
	entry->detail.ticket = 0;
	entry->detail.deferred = 0;
	entry->detail.place = 0;
	if (!iotrace_bio_is_raw(bio))
		iotrace_content_locate(trace, bio, entry->owner, &entry->detail);
	entry->io.start_ns = iotrace_now();
	iotrace_io_list(entry);
	return true;
}

bool iotrace_plain_queue(struct iotrace_trace *trace, struct bio *bio, struct gendisk *disk)
{
	if (likely(plain_is_bio(trace, bio, disk)))
		return plain_queue(trace, bio, disk);
	plain_forget(trace, bio);
	return false;
}

void iotrace_plain_submit(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			  struct bio *bio)
{
	unsigned long flags = iotrace_irq_save(trace);

	iotrace_io_submit(trace, entry, bio);
	iotrace_irq_restore(trace, flags);
}

/* With interrupts off. @rq is NULL only while @entry is queued. */
static void plain_leave(struct iotrace_trace *trace, struct iotrace_inflight_entry *entry,
			struct bio *bio, struct request *rq)
{
	bool is_queued = entry->stage == IOTRACE_PLAIN_QUEUED;
	struct iotrace_bio_origin origin = {
		.load.part = {
			.file = entry->detail.file,
			.owner = entry->owner,
			.bytes = entry->io.bytes,
			.content = entry->detail.content,
		},
		.offset = entry->detail.offset,
		.has_offset = entry->detail.flags & IOTRACE_DETAIL_OFFSET,
		.submit_ns = entry->io.start_ns,
		.sector = entry->io.sector,
		.tid = entry->io.tid,
		.sleeps = entry->sleeps,
	};

	iotrace_origin_keep(trace, &origin, bio,
			    is_queued ? IOTRACE_BIO_QUEUED : IOTRACE_BIO_BEGUN);
	if (is_queued || !rq)
		iotrace_inflight_release(iotrace_inflight(trace), entry);
	else
		iotrace_block_take_over(trace, entry, rq, bio);
}

void iotrace_plain_leave(struct iotrace_trace *trace, struct bio *bio, struct request *rq)
{
	struct iotrace_inflight_entry *entry = plain_find(trace, bio);
	unsigned long flags;

	if (!entry)
		return;
	local_irq_save(flags);
	plain_leave(trace, entry, bio, rq);
	local_irq_restore(flags);
}

void iotrace_plain_divert(struct iotrace_trace *trace, struct bio *bio)
{
	if (READ_ONCE(trace->disk_bits))
		iotrace_plain_leave(trace, bio, NULL);
}

void iotrace_plain_leave_request(struct iotrace_trace *trace, struct request *rq)
{
	unsigned int left = IOTRACE_MAX_BIOS;
	struct bio *bio;

	for (bio = rq->bio; bio && left; bio = bio->bi_next, left--)
		if (plain_is_op(bio))
			iotrace_plain_leave(trace, bio, rq);
}

void iotrace_plain_fail(struct iotrace_trace *trace, struct bio *bio)
{
	if (READ_ONCE(trace->disk_bits))
		plain_forget(trace, bio);
}
