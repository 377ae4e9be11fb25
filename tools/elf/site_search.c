// SPDX-License-Identifier: GPL-2.0
/* The part of sites.h that chooses the instructions. */
#include "base/array.h"
#include "elf/cpu.h"
#include "elf/flow.h"

/* How far an entry may be moved, in instructions. */
#define MAX_SKIPPED 32
/* The longest form of Go's stack check, up to its jump. */
#define GO_CHECK_LENGTH 8

#define STACK_POINTER (IOTRACE_REG_CPU + cpu.stack_register)

static bool decode_at(const struct elf_file *file, u64 address, struct insn *insn,
		      struct insn_effects *effects)
{
	u8 code[INSN_MAX_LENGTH];
	size_t size = elf_file_read(file, address, code, sizeof(code));

	return insn_decode(code, size, address, insn) && insn_decode_effects(code, size, effects);
}

/*
 * Go runs a function again from the top once it has grown the stack, but passes the check
 * only once. The check leaves the stack pointer and the arguments alone.
 */
static u64 after_go_check(const struct elf_file *file, const struct elf_function *function)
{
	struct insn_effects effects;
	u64 at = function->address;
	struct insn insn;
	bool compared = false;

	for (int i = 0; i < GO_CHECK_LENGTH && decode_at(file, at, &insn, &effects); i++) {
		at += insn.length;
		if (at - function->address >= function->size ||
		    (effects.written & REG_BIT(STACK_POINTER)))
			break;
		if (compared && insn.kind == INSN_JUMP_IF && insn.condition == cpu.go_condition)
			return at;
		if (insn.kind != INSN_PLAIN && insn.kind != INSN_JUMP_IF)
			break;
		compared = effects.checks_go_stack;
	}
	return function->address;
}

static bool is_jumped_to(const struct elf_flow *flow, u64 address)
{
	size_t rank = array_rank(flow->insns, flow->count, sizeof(*flow->insns), address);

	return rank && flow->insns[rank - 1].is_target;
}

/* Goes forward in a straight line, so that every call comes to the site, and comes once. */
static bool place_entry(const struct elf_flow *flow, const struct elf_function *function,
			struct elf_site *entry)
{
	const struct elf_file *file = flow->functions->file;
	u64 at = function->abi == ELF_ABI_C ? function->address : after_go_check(file, function);
	struct insn_effects effects;
	struct insn insn;
	u32 arguments = 0;

	for (const u8 *reg = cpu.c_arguments; *reg; reg++)
		arguments |= REG_BIT(*reg);
	*entry = (struct elf_site){ .kind = ELF_SITE_ENTRY, .has_args = true };
	for (int i = 0; i < MAX_SKIPPED && decode_at(file, at, &insn, &effects); i++) {
		if (entry->sp_adjust && is_jumped_to(flow, at))
			return false;
		entry->address = at;
		if (insn.safe && !(effects.needs_entry && at == function->address))
			return elf_file_locate_code(file, at, insn.length, &entry->offset);
		if (flow->doubt || (insn.kind != INSN_PLAIN && insn.kind != INSN_CALL) ||
		    ((effects.written & REG_BIT(STACK_POINTER)) && !effects.pushed))
			return false;
		entry->sp_adjust += effects.pushed;
		entry->has_args &= !(effects.written & arguments);
		at += insn.length;
		if (at - function->address >= function->size)
			return false;
	}
	return false;
}

static void miss(struct elf_sites *sites, const char *reason)
{
	sites->coverage = ELF_COVER_SOME;
	sites->reason = reason;
}

/* These two say whether the jump is a site, and fill it in. */
static bool describe_direct(struct elf_flow *flow, const struct insn *insn, struct elf_site *site)
{
	enum elf_destination where = elf_sites_classify(flow->sites, insn->target);
	bool always = insn->kind == INSN_JUMP;
	s64 depth;

	/* The second is how Go starts again on a larger stack, before it has passed the entry. */
	if (where == ELF_GOES_INSIDE || (flow->checks_stack && insn->target == flow->sites->start))
		return false;
	site->target = insn->target;
	if (!always) {
		site->condition = insn->condition;
		site->fetch = (struct iotrace_fetch){ .base = insn->tested ?: IOTRACE_REG_FLAGS,
						      .size = sizeof(u64) };
	}
	if (where == ELF_GOES_TO_ENTRY) {
		site->kind = always ? ELF_SITE_LOOP : ELF_SITE_LOOP_IF;
		return true;
	}
	site->kind = always ? ELF_SITE_TAIL : ELF_SITE_TAIL_IF;
	/* Assembly may jump into code that it shares with another function, frame and all. */
	depth = elf_flow_depth(flow, insn->target);
	if (!has_frame(depth) || !has_frame(elf_flow_depth(flow, insn->address)))
		return true;
	site->sp_adjust = depth;
	if (depth == FRAME_POINTER)
		miss(flow->sites, "jumps out with its frame still set up");
	return depth != FRAME_POINTER;
}

static bool describe_indirect(struct elf_flow *flow, const struct insn *insn, struct elf_site *site)
{
	struct insn_effects effects;
	struct insn again;

	/* No tail call is made from within a frame, and compilers mark only switches notrack. */
	if ((flow->depth_is_sure && has_frame(elf_flow_depth(flow, insn->address))) ||
	    ((insn->untracked || flow->is_go) && flow->has_tables))
		return false;
	if (!decode_at(flow->functions->file, insn->address, &again, &effects) ||
	    !effects.target.size) {
		miss(flow->sites, "has a jump whose target cannot be read");
		return false;
	}
	site->kind = ELF_SITE_INDIRECT;
	site->fetch = effects.target;
	return true;
}

/* After a last call there is nothing, since it never returns. Assembly may run on. */
static bool runs_off_end(const struct elf_flow *flow, const struct insn *insn)
{
	if (elf_sites_contain(flow->sites, insn->address + insn->length))
		return false;
	while (insn > flow->insns && insn->kind == INSN_PLAIN && insn->padding && insn[-1].reached)
		insn--;
	return insn->kind == INSN_PLAIN || insn->kind == INSN_JUMP_IF;
}

/* For a return that is unsafe to probe: the instruction before, if no other way leads there. */
static const struct insn *step_back(const struct elf_flow *flow, const struct insn *insn,
				    struct elf_site *site)
{
	const struct insn *before = insn - 1;
	struct insn_effects effects;
	struct insn again;

	if (insn == flow->insns || insn->is_target || before->kind != INSN_PLAIN ||
	    before->address + before->length != insn->address ||
	    !decode_at(flow->functions->file, before->address, &again, &effects) ||
	    ((effects.written & REG_BIT(STACK_POINTER)) && !effects.pushed))
		return insn;
	site->address = before->address;
	site->sp_adjust = -effects.pushed;
	if (effects.written & REG_BIT(cpu.result))
		site->retval = effects.value;
	site->has_retval = site->retval.size;
	return before;
}

static int add_exit(struct elf_flow *flow, const struct insn *insn)
{
	struct elf_site site = { .address = insn->address, .kind = ELF_SITE_RETURN };
	struct elf_sites *sites = flow->sites;
	bool is_site = insn->kind == INSN_RETURN;

	site.has_retval = is_site;
	site.retval = (struct iotrace_fetch){ .base = cpu.result, .size = sizeof(u64) };
	if (runs_off_end(flow, insn))
		miss(sites, "may run on past its end");
	if (insn->kind == INSN_JUMP || insn->kind == INSN_JUMP_IF)
		is_site = describe_direct(flow, insn, &site);
	else if (insn->kind == INSN_INDIRECT)
		is_site = describe_indirect(flow, insn, &site);
	if (!is_site)
		return 0;
	if (insn->kind == INSN_RETURN && !insn->safe)
		insn = step_back(flow, insn, &site);
	if (insn->safe &&
	    elf_file_locate_code(flow->functions->file, site.address, insn->length, &site.offset))
		return array_add(&sites->exits, &sites->exit_count, &site, sizeof(site));
	miss(sites, "has an exit that is unsafe to probe");
	return 0;
}

int elf_sites_init(struct elf_sites *sites, struct elf_functions *functions,
		   const struct elf_function *function)
{
	struct elf_flow flow = { .functions = functions };
	int err = 0;

	*sites = (struct elf_sites){ .start = function->address,
				     .abi = function->abi,
				     .is_shared = function->is_variant,
				     .reason = elf_sites_refusal(functions, function) };
	if (sites->reason)
		return 0;
	if (function->abi == ELF_ABI_C || function->abi == ELF_ABI_GO)
		err = elf_flow_init(&flow, functions, function, sites);
	else
		flow.doubt =
			"may be Go's assembly, or from before Go 1.17, where no register names the goroutine";
	flow.checks_stack = flow.is_go &&
			    after_go_check(functions->file, function) != function->address;

	if (err || !place_entry(&flow, function, &sites->entry)) {
		sites->reason = "begins with instructions that are unsafe to probe";
	} else if (flow.doubt) {
		sites->coverage = ELF_COVER_ENTRY;
		sites->reason = flow.doubt;
	} else {
		sites->coverage = ELF_COVER_ALL;
		for (size_t i = 0; !err && i < flow.count; i++)
			if (flow.insns[i].reached)
				err = add_exit(&flow, &flow.insns[i]);
		if (flow.doubt)
			miss(sites, flow.doubt);
	}
	elf_flow_deinit(&flow);
	if (err)
		elf_sites_deinit(sites);
	return err;
}

bool elf_fetch_argument(const struct elf_function *function, const struct elf_site *entry,
			unsigned int n, struct iotrace_fetch *fetch)
{
	const u8 *registers = function->abi == ELF_ABI_C ? cpu.c_arguments : cpu.go_arguments;
	size_t count = function->abi == ELF_ABI_GO_STACK ? 0 : strlen((const char *)registers);
	/* Go leaves a word for the return address even where the call does not push it. */
	size_t skipped = function->abi == ELF_ABI_C ? cpu.entry_frame : sizeof(u64);

	if (function->abi == ELF_ABI_GO_UNKNOWN)
		return false;
	if (n < count) {
		*fetch = (struct iotrace_fetch){ .base = registers[n], .size = sizeof(u64) };
		return entry->has_args;
	}
	*fetch = (struct iotrace_fetch){
		.base = STACK_POINTER,
		.offset = entry->sp_adjust + (s64)(skipped + (n - count) * sizeof(u64)),
		.size = sizeof(u64),
		.flags = IOTRACE_FETCH_MEMORY,
	};
	return true;
}
