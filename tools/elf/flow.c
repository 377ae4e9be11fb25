// SPDX-License-Identifier: GPL-2.0
#include "elf/flow.h"
#include "base/array.h"

#define MAX_TABLE_ENTRIES 4096
/* A table does not say where it ends, and some of its entries may lead to other code. */
#define MAX_TABLE_MISSES 64
/* The largest piece of code that is searched for a jump back. */
#define MAX_FRAMELESS_PART 1024
/* The longest atomic sequence, in instructions. */
#define MAX_ATOMIC 32

static void doubt(struct elf_flow *flow, const char *reason)
{
	flow->doubt = flow->doubt ?: reason;
}

static bool spend(struct elf_flow *flow, u64 cost)
{
	if (cost > flow->functions->budget) {
		doubt(flow, "is in a file that takes too long to decode");
		return false;
	}
	flow->functions->budget -= cost;
	return true;
}

static bool is_direct_jump(const struct insn *insn)
{
	return insn->kind == INSN_JUMP || insn->kind == INSN_JUMP_IF;
}

static bool may_add_part(struct elf_flow *flow, u64 start, u64 size)
{
	const struct elf_sites *sites = flow->sites;
	u64 total = size;

	for (size_t i = 0; i < sites->part_count; i++) {
		total += sites->parts[i].size;
		if (sites->parts[i].start - start < size || elf_sites_contain(sites, start))
			doubt(flow, "overlaps its own cold part");
	}
	if (!size)
		doubt(flow, "has no known size");
	if (!elf_file_locate_code(flow->functions->file, start, size, NULL))
		doubt(flow, "runs past the file's code");
	if (total > ELF_MAX_FUNCTION_SIZE || sites->part_count == ELF_MAX_PARTS)
		doubt(flow, "is too large to decode");
	return !flow->doubt && spend(flow, size);
}

static int add_part(struct elf_flow *flow, u64 start, u64 size)
{
	struct insn insn;
	int err = 0;
	u8 *code;

	if (!may_add_part(flow, start, size))
		return 0;
	code = malloc(size);
	if (!code)
		return fail_memory();
	flow->sites->parts[flow->sites->part_count++] = (struct elf_range){ start, size };
	if (elf_file_read(flow->functions->file, start, code, size) != size)
		doubt(flow, "cannot be read");
	for (u64 at = 0; !err && !flow->doubt && at < size; at += insn.length) {
		if (!insn_decode(code + at, size - at, start + at, &insn)) {
			doubt(flow, "holds data, or an unknown instruction");
			break;
		}
		err = array_add(&flow->insns, &flow->count, &insn, sizeof(insn));
	}
	free(code);
	return err;
}

static bool jumps_back(struct elf_flow *flow, const struct elf_frame *frame)
{
	u8 code[MAX_FRAMELESS_PART];
	struct insn insn;
	size_t size;

	if (frame->size > sizeof(code) || !spend(flow, frame->size))
		return false;
	size = elf_file_read(flow->functions->file, frame->start, code, frame->size);
	for (u64 at = 0; insn_decode(code + at, size - at, frame->start + at, &insn);
	     at += insn.length)
		if (is_direct_jump(&insn) && insn.target != flow->sites->start &&
		    elf_sites_contain(flow->sites, insn.target))
			return true;
	return false;
}

/*
 * To avoid a processor's fault, a linker may move one instruction out of line. Returns the size of
 * such a stub behind @jump, or 0.
 */
static u64 stub_size(const struct elf_flow *flow, const struct insn *jump)
{
	u8 code[2 * INSN_MAX_LENGTH];
	size_t size = elf_file_read(flow->functions->file, jump->target, code, sizeof(code));
	struct insn moved, back;

	if (!insn_decode(code, size, jump->target, &moved) || moved.kind != INSN_PLAIN ||
	    !insn_decode(code + moved.length, size - moved.length, jump->target + moved.length,
			 &back))
		return 0;
	return back.kind == INSN_JUMP && back.target == jump->address + jump->length ?
		       moved.length + back.length :
		       0;
}

/*
 * No function begins with a frame set up, and none jumps into the middle of another. Nameless
 * code that does either is a cold part. One that does neither is as good as a tail call.
 */
static int add_part_behind(struct elf_flow *flow, struct insn jump)
{
	const struct elf_cold_part *part = elf_functions_cold_at(flow->functions, jump.target);
	const struct elf_frame *frame = elf_frames_at(&flow->functions->frames, jump.target);
	u64 stub = part || frame ? 0 : stub_size(flow, &jump);
	s64 depth;

	if (part)
		return add_part(flow, part->address, part->size);
	if (stub)
		return add_part(flow, jump.target, stub);
	if (!frame || elf_functions_at(flow->functions, jump.target) ||
	    elf_functions_at(flow->functions, frame->start))
		return 0;
	depth = elf_flow_depth(flow, jump.target);
	if (has_frame(depth) ? depth == elf_flow_depth(flow, jump.address) :
			       !depth && jumps_back(flow, frame))
		return add_part(flow, frame->start, frame->size);
	return 0;
}

static int add_parts(struct elf_flow *flow, const struct elf_function *function)
{
	int err = add_part(flow, function->address, function->size);

	for (const struct elf_cold_part *part = function->cold; !err && part; part = part->next)
		if (part->size && !elf_sites_contain(flow->sites, part->address))
			err = add_part(flow, part->address, part->size);
	for (size_t i = 0; !err && !flow->doubt && i < flow->count; i++)
		if (is_direct_jump(&flow->insns[i]) &&
		    !elf_sites_contain(flow->sites, flow->insns[i].target))
			err = add_part_behind(flow, flow->insns[i]);
	if (flow->sites->part_count > 1)
		array_sort(flow->insns, flow->count, sizeof(*flow->insns), compare_u64);
	return err;
}

static struct insn *insn_at(const struct elf_flow *flow, u64 address)
{
	size_t rank = array_rank(flow->insns, flow->count, sizeof(*flow->insns), address);

	return rank && flow->insns[rank - 1].address == address ? &flow->insns[rank - 1] : NULL;
}

static void reach(struct elf_flow *flow, struct insn *insn)
{
	if (!insn->reached)
		flow->pending[flow->pending_count++] = insn - flow->insns;
	insn->reached = true;
}

static void reach_target(void *data, u64 address)
{
	struct elf_flow *flow = data;
	struct insn *insn = insn_at(flow, address);

	if (insn) {
		insn->is_target = true;
		reach(flow, insn);
	} else if (elf_sites_contain(flow->sites, address)) {
		doubt(flow, "jumps into the middle of an instruction");
	}
}

/* Entries of four bytes count from the table. Those of eight are addresses. */
static void follow_table(struct elf_flow *flow, u64 table, size_t width)
{
	const struct elf_file *file = flow->functions->file;
	u8 entries[MAX_TABLE_MISSES * sizeof(u64)];
	size_t misses = 0, size = 0, at = 0;

	for (size_t i = 0; i < MAX_TABLE_ENTRIES && misses < MAX_TABLE_MISSES; i++, at += width) {
		u64 target = 0;

		if (at == size) {
			size = elf_file_read(file, table + i * width, entries, sizeof(entries));
			at = 0;
		}
		if (size - at < width || !spend(flow, 1))
			return;
		memcpy(&target, entries + at, width);
		if (width < sizeof(target))
			target = table + (int32_t)target;
		if (insn_at(flow, target)) {
			reach_target(flow, target);
			flow->has_tables = true;
			misses = 0;
			continue;
		}
		if (elf_sites_contain(flow->sites, target) ||
		    !elf_file_locate_code(file, target, 1, NULL))
			return;
		misses++;
	}
}

static bool goes_on(const struct insn *insn)
{
	return insn->kind == INSN_PLAIN || insn->kind == INSN_CALL || insn->kind == INSN_JUMP_IF;
}

/* A compiler puts no data among its code, so whatever nothing runs into is a case of the switch. */
static void follow_switch(struct elf_flow *flow)
{
	if (flow->all_is_code)
		return;
	flow->all_is_code = true;
	for (size_t i = 1; i < flow->count; i++)
		if (!goes_on(&flow->insns[i - 1]))
			reach_target(flow, flow->insns[i].address);
}

static void follow(struct elf_flow *flow)
{
	bool has_indirect = false;

	for (size_t i = 0; i < flow->count; i++)
		has_indirect |= flow->insns[i].kind == INSN_INDIRECT;
	while (flow->pending_count && !flow->doubt) {
		struct insn *insn = &flow->insns[flow->pending[--flow->pending_count]];

		if (is_direct_jump(insn))
			reach_target(flow, insn->target);
		if (goes_on(insn) && insn + 1 < flow->insns + flow->count &&
		    insn[1].address == insn->address + insn->length)
			reach(flow, insn + 1);
		if (has_indirect && insn->dispatches)
			follow_switch(flow);
		if (has_indirect && insn->reference && !insn->accesses) {
			follow_table(flow, insn->reference, sizeof(u32));
			follow_table(flow, insn->reference, sizeof(u64));
		}
	}
}

static void check_reference(struct elf_flow *flow, const struct insn *insn)
{
	const struct insn *label = insn_at(flow, insn->reference);

	/* A breakpoint in a restartable sequence would restart it for ever. */
	if (insn->reference - flow->functions->rseq_start < flow->functions->rseq_size)
		doubt(flow, "holds a restartable sequence");
	if (!elf_sites_contain(flow->sites, insn->reference))
		return;
	if (insn->accesses ||
	    (insn->reference != flow->sites->start && !(label && label->is_target)))
		doubt(flow, "refers to its own bytes, which may be data");
}

static void check(struct elf_flow *flow, const struct insn *insn)
{
	bool leaves = insn->kind == INSN_RETURN || insn->kind == INSN_INDIRECT ||
		      (is_direct_jump(insn) && !elf_sites_contain(flow->sites, insn->target));
	bool follows_pop = insn != flow->insns && insn[-1].pops;

	/* What is not reached gets no site, and matters only if it looks like a way out. */
	if (!insn->reached) {
		if (leaves)
			doubt(flow, "holds bytes that no known path reaches, which may be data");
		return;
	}
	if (insn->reference)
		check_reference(flow, insn);
	if (insn->kind == INSN_CALL && insn->target != flow->sites->start &&
	    elf_sites_contain(flow->sites, insn->target))
		doubt(flow, "calls into its own body");
	/* Either the table omits epilogues, or this is data after a call that never returns. */
	if ((insn->kind == INSN_RETURN || (insn->kind == INSN_INDIRECT && follows_pop)) &&
	    has_frame(elf_flow_depth(flow, insn->address))) {
		flow->depth_is_sure = false;
		if (!follows_pop)
			doubt(flow, "seems to return with its frame still set up");
	}
}

/* A breakpoint between the two ends would make the sequence start again, for ever. */
static void guard_atomic(struct elf_flow *flow, size_t first)
{
	for (size_t i = first + 1;
	     i < min_u64(flow->count, first + MAX_ATOMIC) && !flow->insns[i].releases; i++)
		flow->insns[i].safe &= flow->insns[i].kind == INSN_RETURN;
}

/* After a panic, the runtime goes on at such a call, to which nothing else may lead. */
static void reach_recovery(struct elf_flow *flow)
{
	for (size_t i = 0; i < flow->count; i++) {
		const struct insn *insn = &flow->insns[i];
		const struct elf_function *callee =
			insn->kind == INSN_CALL ? elf_functions_at(flow->functions, insn->target) :
						  NULL;

		if (callee && !strcmp(callee->name, "runtime.deferreturn"))
			reach_target(flow, insn->address);
	}
}

int elf_flow_init(struct elf_flow *flow, struct elf_functions *functions,
		  const struct elf_function *function, struct elf_sites *sites)
{
	int err;

	*flow = (struct elf_flow){ .functions = functions, .sites = sites, .depth_is_sure = true };
	flow->is_go = function->abi != ELF_ABI_C;
	err = add_parts(flow, function);
	if (err || flow->doubt || !flow->count)
		return err;
	flow->pending = calloc(flow->count, sizeof(*flow->pending));
	if (!flow->pending)
		return fail_memory();
	reach(flow, insn_at(flow, function->address));
	for (size_t i = 0; i < sites->part_count; i++) {
		const struct elf_frame *frame =
			elf_frames_at(&functions->frames, sites->parts[i].start);

		if (frame)
			spend(flow, elf_frame_landings(frame, functions->file, reach_target, flow));
	}
	if (flow->is_go)
		reach_recovery(flow);
	follow(flow);
	for (size_t i = 0; !flow->doubt && i < flow->count; i++) {
		check(flow, &flow->insns[i]);
		if (flow->insns[i].reserves)
			guard_atomic(flow, i);
	}
	return 0;
}

void elf_flow_deinit(struct elf_flow *flow)
{
	free(flow->insns);
	free(flow->pending);
}
