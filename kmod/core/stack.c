// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/sizes.h>

#include "arch/arch.h"
#include "core/peek.h"
#include "core/stack.h"

#define STACK_RECORD(bytes) \
	(sizeof(struct iotrace_rec_stack) + (bytes) + sizeof(struct iotrace_stack_tail))
#define PART_RECORD(bytes) (sizeof(struct iotrace_rec_stack_part) + (bytes))

#define GO_STACK_MIN SZ_2K

static_assert(STACK_RECORD(IOTRACE_MAX_STACK_SIZE) < IOTRACE_RECORD_MAX);

/* Go keeps a register on the current goroutine, which begins with the bounds of its stack. */
static unsigned long stack_end_of_goroutine(struct pt_regs *regs, unsigned long sp)
{
	unsigned long bounds[2];

	if (iotrace_peek_hidden(bounds, iotrace_arch_register(regs, IOTRACE_ARCH_GOROUTINE),
				sizeof(bounds)))
		return 0;
	return bounds[0] <= sp && IS_ALIGNED(bounds[0] | bounds[1], GO_STACK_MIN) &&
			       is_power_of_2(bounds[1] - bounds[0]) ?
		       bounds[1] :
		       0;
}

/*
 * How far above @sp its stack ends, at most. The first thread's ends at its arguments. A thread
 * library puts a thread's own data at the end of its stack. No stack goes on past any of these,
 * so the nearest is the best; one below @sp wraps around, and is far.
 */
static unsigned long stack_depth(struct pt_regs *regs, unsigned long sp)
{
	unsigned long depth = READ_ONCE(current->mm->start_stack) + sizeof(long) - sp;

	depth = min_t(unsigned long, depth, iotrace_arch_thread_pointer() - sp);
	if (on_sig_stack(sp))
		depth = min(depth, current->sas_ss_sp + current->sas_ss_size - sp);
	if (depth > SZ_4K)
		depth = min(depth, stack_end_of_goroutine(regs, sp) - sp);
	return depth;
}

u32 iotrace_stack_extent(const struct iotrace_trace *trace, struct pt_regs *regs, bool *is_whole)
{
	u32 most = round_down(trace->config->stack_size, IOTRACE_REC_ALIGN);
	unsigned long depth = stack_depth(regs, user_stack_pointer(regs));

	*is_whole = depth <= most;
	return *is_whole ? depth : min(most, IOTRACE_MAX_STACK_SIZE);
}

/*
 * Returns how much it copied: all up to the first page that is not there, or is a device's. It
 * pads that with zeros, as a record needs.
 */
static u32 stack_copy(u8 *to, unsigned long from, u32 size)
{
	u32 done = 0;

	while (done < size) {
		u32 part = min_t(u32, size - done, PAGE_SIZE - offset_in_page(from + done));

		if (iotrace_peek_hidden(to + done, from + done, part))
			break;
		done += part;
	}
	memset(to + done, 0, ALIGN(done, IOTRACE_REC_ALIGN) - done);
	return done;
}

/* Enough for @size bytes, even if each page takes a record of its own. */
static u32 stack_room(u32 size)
{
	return STACK_RECORD(size) + (size / PAGE_SIZE + 2) * PART_RECORD(IOTRACE_REC_ALIGN);
}

/* A buffer on a stack may have pages that were never touched. The callers are beyond them. */
static void stack_write_parts(struct iotrace_ring *ring, u64 ticket, unsigned long from, u32 size)
{
	u32 done = 0;

	while (done < size) {
		u32 most = min(size - done, IOTRACE_MAX_STACK_SIZE), bytes;
		struct iotrace_rec_stack_part *part;

		part = iotrace_ring_reserve(ring, PART_RECORD(ALIGN(most, IOTRACE_REC_ALIGN)),
					    IOTRACE_RANK_BULK);
		if (!part)
			return;
		bytes = stack_copy(part->data, from + done, most);
		if (bytes) {
			*part = (typeof(*part)){ .ticket = ticket,
						 .address = from + done,
						 .bytes = bytes };
			iotrace_ring_commit(ring, IOTRACE_REC_STACK_PART,
					    PART_RECORD(ALIGN(bytes, IOTRACE_REC_ALIGN)));
		}
		done += bytes;
		if (bytes < most)
			done += PAGE_SIZE - offset_in_page(from + done);
	}
}

/* Returns a record that has only its data, or NULL. */
static struct iotrace_rec_stack *stack_begin(struct iotrace_ring *ring, unsigned long sp, u32 size)
{
	struct iotrace_rec_stack *rec = iotrace_ring_reserve(
		ring, STACK_RECORD(ALIGN(size, IOTRACE_REC_ALIGN)), IOTRACE_RANK_BULK);

	if (rec) {
		memset(rec, 0, sizeof(*rec));
		rec->bytes = stack_copy(rec->data, sp, size);
	}
	return rec;
}

/* The same for a stack that is known to be @size deep. What one record cannot hold goes first. */
static struct iotrace_rec_stack *stack_begin_whole(struct iotrace_ring *ring, u64 ticket,
						   unsigned long sp, u32 size)
{
	struct iotrace_rec_stack *rec;
	u32 first = 0;

	if (size <= IOTRACE_MAX_STACK_SIZE) {
		rec = stack_begin(ring, sp, size);
		if (!rec || rec->bytes == size)
			return rec;
		first = rec->bytes;
	}
	stack_write_parts(ring, ticket, sp + first, size - first);
	return stack_begin(ring, sp, first);
}

static void stack_commit(struct iotrace_ring *ring, struct iotrace_rec_stack *rec,
			 struct pt_regs *regs, u64 ticket)
{
	u32 size = ALIGN(rec->bytes, IOTRACE_REC_ALIGN);
	struct iotrace_stack_tail *tail = (void *)rec->data + size;
	unsigned int i;

	rec->ticket = ticket;
	rec->pid = current->tgid;
	for (i = 0; i < min(IOTRACE_ARCH_REGS, IOTRACE_STACK_REGS); i++)
		rec->regs[i] = iotrace_arch_register(regs, i);
	tail->ip = instruction_pointer(regs);
	tail->code_mask = iotrace_arch_code_mask();
	iotrace_ring_commit(ring, IOTRACE_REC_STACK, STACK_RECORD(size));
}

void iotrace_stack_write(struct iotrace_trace *trace, struct iotrace_ring *ring, u64 ticket)
{
	struct pt_regs *regs = task_pt_regs(current);
	unsigned long sp = user_stack_pointer(regs);
	struct iotrace_rec_stack *rec;
	bool is_whole;
	u32 size = iotrace_stack_extent(trace, regs, &is_whole);

	/* Deep stacks leave room for the innermost frames of many more. */
	if (size > IOTRACE_SHALLOW_STACK &&
	    !iotrace_ring_reserve(ring, stack_room(size) + ring->size / 8, IOTRACE_RANK_BULK)) {
		rec = stack_begin(ring, sp, IOTRACE_SHALLOW_STACK);
		if (rec && (is_whole || rec->bytes == IOTRACE_SHALLOW_STACK))
			iotrace_count(trace, context_lost);
	} else if (is_whole) {
		rec = stack_begin_whole(ring, ticket, sp, size);
	} else {
		rec = stack_begin(ring, sp, size);
	}
	if (rec)
		stack_commit(ring, rec, regs, ticket);
	else
		iotrace_count(trace, context_lost);
}
