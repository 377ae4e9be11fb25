// SPDX-License-Identifier: GPL-2.0
#include "base/hot.h"
#include "event/coroutine.h"
#include "event/args.h"
#include "event/event_json.h"
#include "event/file_op.h"
#include "event/script_place.h"
#include "event/kinds.h"
#include "event/wait_json.h"

/* Of a record that has an origin; 0 if that is not valid. */
static size_t origin_measure(const struct iotrace_rec_io_origin *rec)
{
	size_t size = sizeof(*rec) + rec->origin.nr_shares * sizeof(rec->shares[0]);
	u64 bytes = 0;

	if (rec->io.rec.size < size || rec->origin.nr_shares > IOTRACE_MAX_SHARES ||
	    rec->origin.process[IOTRACE_COMM_SIZE - 1] || rec->origin.held_ns > rec->io.start_ns)
		return 0;
	for (size_t i = 0; i < rec->origin.nr_shares; i++) {
		if (rec->shares[i].comm[IOTRACE_COMM_SIZE - 1] ||
		    rec->shares[i].process[IOTRACE_COMM_SIZE - 1])
			return 0;
		bytes += rec->shares[i].bytes;
	}
	return !rec->origin.nr_shares || bytes == rec->io.bytes ? size : 0;
}

static size_t io_measure(const struct iotrace_rec *rec)
{
	const struct iotrace_rec_io *io = (const void *)rec;
	size_t size = sizeof(*io);

	if (io->comm[sizeof(io->comm) - 1])
		return 0;
	if (io->flags & IOTRACE_IO_DETAIL) {
		size = sizeof(struct iotrace_rec_io_detail);
		if (rec->size < size || io_detail(io)->submitter_comm[IOTRACE_COMM_SIZE - 1])
			return 0;
		if (io_has_origin(io))
			size = origin_measure((const void *)io);
		if (unlikely(io_script(io)) && size)
			size = io_script_measure(io);
	}
	return likely(io_times_are_valid(io)) ? size : 0;
}

static struct owner io_owner(const struct iotrace_rec *rec)
{
	const struct iotrace_rec_io *io = (const void *)rec;

	return (struct owner){ io->pid, io->tid, io->flags & IOTRACE_IO_NO_OWNER ? NULL : io->comm,
			       io->cgroup };
}

static struct stack_ids io_stacks(const struct iotrace_rec *rec)
{
	const struct iotrace_detail *detail = io_detail((const void *)rec);

	return (struct stack_ids){ detail->stack, detail->lua_stack };
}

static bool io_span(const struct iotrace_rec *rec, u64 *start_ns)
{
	const struct iotrace_rec_io *io = (const void *)rec;

	*start_ns = io->start_ns;
	return !(io->flags & IOTRACE_IO_NO_START);
}

static noinline size_t file_op_measure(const struct record_file_op *op)
{
	const struct record_hit *hit = &op->hit;
	bool may_be_one = hit->rec.type == RECORD_FILE_OP || hit->rec.type == RECORD_ENTER;
	size_t size = hit->rec.size >= sizeof(*op) ?
			      sizeof(*op) :
			      offsetof(struct record_file_op, container_file);

	return may_be_one && hit->rec.size >= size && (hit->flags & HIT_FILE_OP) &&
			       (hit->flags & HIT_STACKS) && !op->no_values &&
			       !op->process[IOTRACE_COMM_SIZE - 1] && op->cached <= op->bytes ?
		       size :
		       0;
}

static noinline size_t values_measure(const struct record_hit *hit)
{
	size_t size = hit_args_offset(hit);

	return hit->rec.size >= size && args_are_valid(hit) ? size : 0;
}

static size_t hit_measure(const struct iotrace_rec *rec)
{
	const struct record_hit *hit = (const void *)rec;

	if (hit->comm[sizeof(hit->comm) - 1] ||
	    (rec->type != RECORD_USDT && hit->start_ns > rec->time_ns))
		return 0;
	if (unlikely(rec->type == RECORD_FILE_OP || (hit->flags & HIT_FILE_OP)))
		return file_op_measure((const void *)rec);
	if (likely(!hit->args[0] && !(hit->flags & HIT_STACKS)))
		return offsetof(struct record_hit, args);
	return values_measure(hit);
}

static struct owner hit_owner(const struct iotrace_rec *rec)
{
	const struct record_hit *hit = (const void *)rec;

	return (struct owner){ hit->pid, hit->tid, hit->comm, hit->cgroup };
}

static struct stack_ids hit_stacks(const struct iotrace_rec *rec)
{
	return hit_stack_ids((const void *)rec);
}

static bool call_span(const struct iotrace_rec *rec, u64 *start_ns)
{
	const struct record_hit *call = (const void *)rec;

	*start_ns = call->start_ns;
	return call_is_timed(call);
}

static size_t wait_measure(const struct iotrace_rec *rec)
{
	const struct record_wait *wait = (const void *)rec;
	size_t size = sizeof(*wait) + wait->nr_parts * sizeof(wait->parts[0]);
	u64 left = wait->duration_ns;

	if (!wait->nr_parts || wait->nr_parts > WAIT_PARTS_MAX || rec->size < size ||
	    wait->comm[IOTRACE_COMM_SIZE - 1] || wait->process[IOTRACE_COMM_SIZE - 1] ||
	    wait->start_ns > rec->time_ns || left > rec->time_ns - wait->start_ns)
		return 0;
	for (size_t i = 0; i < wait->nr_parts; i++) {
		if (wait->parts[i].comm[IOTRACE_COMM_SIZE - 1] || wait->parts[i].ns > left)
			return 0;
		left -= wait->parts[i].ns;
	}
	return left ? 0 : size;
}

static unsigned int wait_nr_parts(const struct iotrace_rec *rec)
{
	return ((const struct record_wait *)rec)->nr_parts;
}

static struct owner wait_owner(const struct iotrace_rec *rec)
{
	const struct record_wait *wait = (const void *)rec;

	return (struct owner){ wait->pid, wait->tid, wait->comm, wait->cgroup };
}

static struct stack_ids wait_stacks(const struct iotrace_rec *rec)
{
	const struct record_wait *wait = (const void *)rec;

	return (struct stack_ids){ wait->stack, wait->lua_stack };
}

static bool wait_span(const struct iotrace_rec *rec, u64 *start_ns)
{
	*start_ns = ((const struct record_wait *)rec)->start_ns;
	return true;
}

static size_t device_measure(const struct iotrace_rec *rec)
{
	const struct record_device *device = (const void *)rec;
	size_t size = sizeof(*device) + device->nr_lower * sizeof(device->lower[0]);

	if (device->nr_lower > DEVICE_LOWER_MAX || rec->size < size)
		return 0;
	for (size_t i = 0; i < device->nr_lower; i++)
		if (device->lower[i].name[IOTRACE_DISK_NAME_SIZE - 1])
			return 0;
	return device->alias[DEVICE_ALIAS_SIZE - 1] ? 0 : size;
}

#define ENDS(text) (!(text)[sizeof(text) - 1])

static size_t container_measure(const struct iotrace_rec *rec)
{
	const struct record_container *container = (const void *)rec;

	return ENDS(container->id) && ENDS(container->runtime) && ENDS(container->name) &&
			       ENDS(container->pod) && ENDS(container->pod_namespace) ?
		       sizeof(*container) :
		       0;
}

static size_t cancel_measure(const struct iotrace_rec *rec)
{
	const struct iotrace_rec_cancel *cancel = (const void *)rec;

	return ENDS(cancel->comm) && ENDS(cancel->owner.process) ? sizeof(*cancel) : 0;
}

static struct owner cancel_owner(const struct iotrace_rec *rec)
{
	const struct iotrace_rec_cancel *cancel = (const void *)rec;
	const struct iotrace_actor *owner = &cancel->owner;

	return (struct owner){ owner->pid, owner->tid, owner->pid ? cancel->comm : NULL,
			       owner->cgroup };
}

static size_t trigger_measure(const struct iotrace_rec *rec)
{
	const struct record_trigger *trigger = (const void *)rec;

	return ENDS(trigger->event) && ENDS(trigger->culprit) && ENDS(trigger->verdict) &&
			       trigger->start_ns <= rec->time_ns ?
		       sizeof(*trigger) :
		       0;
}

static size_t end_measure(const struct iotrace_rec *rec)
{
	return min_u64(rec->size, sizeof(struct record_end));
}

static size_t stack_measure(const struct iotrace_rec *rec)
{
	const struct iotrace_rec_stack *stack = (const void *)rec;

	return stack->bytes <= rec->size - sizeof(*stack) ? sizeof(*stack) + stack->bytes : 0;
}

#define FIXED(type)		  .size = sizeof(type)
#define TEXT(type, member, limit) .size = offsetof(type, member), .text_max = (limit)
/* clang-format off */
#define ID(type, member, ids) { .space = (ids), .offset = offsetof(type, member) }

static const struct item_info io_shares = {
	.count = record_nr_shares,
	.offset = sizeof(struct iotrace_rec_io_origin),
	.size = sizeof(struct iotrace_share),
	.nr_uses = 2,
	.uses = {
		ID(struct iotrace_share, file, IDS_FILE),
		ID(struct iotrace_share, cgroup, IDS_CGROUP),
	},
};

static const struct item_info wait_parts = {
	.count = wait_nr_parts,
	.offset = sizeof(struct record_wait),
	.size = sizeof(struct wait_part),
	.nr_uses = 5,
	.uses = {
		ID(struct wait_part, chain, IDS_NAME),
		ID(struct wait_part, settings, IDS_NAME),
		ID(struct wait_part, cgroup, IDS_CGROUP),
		ID(struct wait_part, file, IDS_FILE),
		ID(struct wait_part, dev, IDS_DISK),
	},
};

#define IO_LAYOUT \
	.size = sizeof(struct iotrace_rec_io), .measure = io_measure, .field = io_field, \
	.stacks = io_stacks, .items = &io_shares, \
	.uses = { \
		ID(struct iotrace_rec_io, dev, IDS_DISK), \
		ID(struct iotrace_rec_io, cgroup, IDS_CGROUP), \
		ID(struct iotrace_rec_io_detail, detail.file, IDS_FILE), \
		ID(struct iotrace_rec_io_detail, detail.function, IDS_NAME), \
		ID(struct iotrace_rec_io_detail, detail.stack, IDS_NAME), \
		ID(struct iotrace_rec_io_detail, detail.lua_stack, IDS_NAME), \
		ID(struct iotrace_rec_io_origin, origin.container_file, IDS_NAME), \
		ID(struct iotrace_rec_io_origin, origin.above_devs[0], IDS_DISK), \
		ID(struct iotrace_rec_io_origin, origin.above_devs[1], IDS_DISK), \
		ID(struct iotrace_rec_io_origin, origin.above_devs[2], IDS_DISK), \
		ID(struct iotrace_rec_io_origin, origin.above_devs[3], IDS_DISK), \
	}

#define HIT_LAYOUT HIT_LAYOUT_WITH(hit_field)
#define HIT_LAYOUT_WITH(field_) \
	.size = sizeof(struct record_hit), .measure = hit_measure, .field = (field_), \
	.stacks = hit_stacks, \
	.uses = { \
		ID(struct record_hit, cgroup, IDS_CGROUP), \
		ID(struct record_hit, name, IDS_NAME), \
		ID(struct record_hit, scope, IDS_NAME), \
		ID(struct record_stacked_hit, stacks.user, IDS_NAME), \
		ID(struct record_stacked_hit, stacks.lua, IDS_NAME), \
		ID(struct record_file_op, file, IDS_FILE), \
		ID(struct record_file_op, target, IDS_FILE), \
		ID(struct record_file_op, syscall, IDS_NAME), \
		ID(struct record_file_op, function, IDS_NAME), \
		ID(struct record_file_op, container_file, IDS_NAME), \
	}

#define WAIT_LAYOUT \
	.size = sizeof(struct record_wait), .measure = wait_measure, .field = wait_field, \
	.stacks = wait_stacks, .items = &wait_parts, \
	.uses = { \
		ID(struct record_wait, cgroup, IDS_CGROUP), \
		ID(struct record_wait, file, IDS_FILE), \
		ID(struct record_wait, syscall, IDS_NAME), \
		ID(struct record_wait, function, IDS_NAME), \
		ID(struct record_wait, stack, IDS_NAME), \
		ID(struct record_wait, lua_stack, IDS_NAME), \
	}

const struct kind_info record_kinds[NR_RECORD_KINDS] = {
#define KIND(name, type, class_, ...) \
	[name] = { .class = (class_), __VA_ARGS__ },
#include "event/kind_table.h"
#undef KIND
	[KIND_UNKNOWN_EVENT] = { .class = CLASS_EVENT, FIXED(struct iotrace_rec),
				 .total_key = "unknown" },
	[KIND_UNKNOWN] = { .class = CLASS_OPAQUE, FIXED(struct iotrace_rec) },
};

/* clang-format on */

static __always_inline size_t kind_measure(const struct kind_info *kind,
					   const struct iotrace_rec *rec)
{
	const char *start = (const char *)rec, *end;

	if (rec->size < kind->size)
		return 0;
	if (!kind->text_max)
		return kind->measure ? kind->measure(rec) : kind->size;
	end = memchr(start + kind->size, '\0', min_u64(rec->size - kind->size, kind->text_max));
	return end ? end + 1 - start : 0;
}

noinline size_t record_measure(const struct iotrace_rec *rec)
{
	return kind_measure(kind_info(rec), rec);
}

/* Apart, since the other kinds need far fewer registers. */
static noinline __flatten bool io_is_valid(const struct iotrace_rec *rec)
{
	return kind_measure(&record_kinds[KIND_IO], rec);
}

/* For the kinds that come by the million, the compiler reads the table. */
__flatten bool record_is_valid(const struct iotrace_rec *rec)
{
	if (likely(rec->type == IOTRACE_REC_IO))
		return io_is_valid(rec);
	if (rec->type == IOTRACE_REC_PROBE)
		return kind_measure(&record_kinds[KIND_PROBE], rec);
	if (rec->type == IOTRACE_REC_BEGUN)
		return kind_measure(&record_kinds[KIND_BEGUN], rec);
	if (rec->type == RECORD_ENTER)
		return kind_measure(&record_kinds[KIND_ENTER], rec);
	if (rec->type == RECORD_CALL)
		return kind_measure(&record_kinds[KIND_CALL], rec);
	return record_measure(rec);
}
