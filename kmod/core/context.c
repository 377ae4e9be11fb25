// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/sched/task_stack.h>

#include "arch/arch.h"
#include "core/context.h"
#include "core/lua.h"
#include "core/names.h"
#include "core/peek.h"
#include "core/python.h"

#define STACK_RECORD(bytes) \
	(sizeof(struct iotrace_rec_stack) + (bytes) + sizeof(struct iotrace_stack_tail))

static_assert(STACK_RECORD(IOTRACE_MAX_STACK_SIZE) < IOTRACE_RECORD_MAX);

/* Returns how much it copied: all up to the first page that is not there, or is a device's. */
static u32 context_copy(u8 *to, unsigned long from, u32 size)
{
	u32 done = 0;

	while (done < size) {
		u32 part = min_t(u32, size - done, PAGE_SIZE - offset_in_page(from + done));

		if (iotrace_peek(to + done, from + done, part))
			break;
		done += part;
	}
	return done;
}

u64 iotrace_context_begin(struct iotrace_trace *trace, struct iotrace_ring *ring)
{
	u64 id = iotrace_new_id(trace);

	if ((trace->config->flags & IOTRACE_F_LUA_STACKS) && !iotrace_lua_write_stack(ring, id))
		iotrace_count(trace, context_lost);
	if ((trace->config->flags & IOTRACE_F_PYTHON) && !iotrace_python_write_stack(ring, id))
		iotrace_count(trace, context_lost);
	return id;
}

void iotrace_context_end(struct iotrace_trace *trace, struct iotrace_ring *ring, u64 id)
{
	u32 most = round_down(trace->config->stack_size, IOTRACE_REC_ALIGN), size;
	struct pt_regs *regs = task_pt_regs(current);
	struct iotrace_stack_tail *tail;
	struct iotrace_rec_stack *rec;
	unsigned int i;

	if (!most || !iotrace_arch_has_user_stack(regs))
		return;
	rec = iotrace_ring_reserve(ring, STACK_RECORD(most), IOTRACE_RANK_BULK);
	if (!rec) {
		iotrace_count(trace, context_lost);
		return;
	}
	memset(rec, 0, sizeof(*rec));
	rec->ticket = id;
	rec->pid = current->tgid;
	for (i = 0; i < min(IOTRACE_ARCH_REGS, IOTRACE_STACK_REGS); i++)
		rec->regs[i] = iotrace_arch_register(regs, i);
	rec->bytes = context_copy(rec->data, user_stack_pointer(regs), most);
	size = ALIGN(rec->bytes, IOTRACE_REC_ALIGN);
	memset(rec->data + rec->bytes, 0, size - rec->bytes);
	tail = (void *)rec->data + size;
	tail->ip = instruction_pointer(regs);
	tail->code_mask = iotrace_arch_code_mask();
	iotrace_ring_commit(ring, IOTRACE_REC_STACK, STACK_RECORD(size));
}

void iotrace_context_ahead(struct iotrace_trace *trace, struct iotrace_ring *ring)
{
	u64 id = iotrace_context_begin(trace, ring);
	struct iotrace_rec_ticket *rec =
		iotrace_ring_reserve(ring, sizeof(*rec), IOTRACE_RANK_EVENT);

	if (!rec) {
		iotrace_count(trace, context_lost);
		return;
	}
	*rec = (typeof(*rec)){ .ticket = id, .pid = current->tgid, .tid = current->pid };
	iotrace_ring_commit(ring, IOTRACE_REC_TICKET, sizeof(*rec));
	iotrace_context_end(trace, ring, id);
}
