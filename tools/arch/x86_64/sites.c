// SPDX-License-Identifier: GPL-2.0
#include "arch/x86_64/flow.h"
#include "base/array.h"

/* How far an entry may be moved, in instructions. */
#define MAX_SKIPPED 32
/* The longest form of Go's stack check, up to its jump. */
#define GO_CHECK_LENGTH 6
#define CONDITION_BE	6

static const u8 c_arguments[] = { X86_RDI, X86_RSI, X86_RDX, X86_RCX, X86_R8, X86_R9 };
static const u8 go_arguments[] = { X86_RAX, X86_RBX, X86_RCX, X86_RDI, X86_RSI,
				   X86_R8,  X86_R9,  X86_R10, X86_R11 };

static bool decode_at(const struct elf_file *file, u64 address, struct x86_insn *insn,
		      struct x86_effects *effects)
{
	u8 code[X86_MAX_LENGTH];
	size_t size = elf_file_read(file, address, code, sizeof(code));

	return x86_decode(code, size, address, insn) && x86_decode_effects(code, size, effects);
}

/*
 * Go runs a function again from the top once it has grown the stack, but passes the check
 * only once. The check leaves the stack pointer and the arguments alone.
 */
static u64 after_go_check(const struct elf_file *file, const struct elf_function *function)
{
	struct x86_effects effects;
	u64 at = function->address;
	struct x86_insn insn;
	bool compared = false;

	for (int i = 0; i < GO_CHECK_LENGTH && decode_at(file, at, &insn, &effects); i++) {
		at += insn.length;
		if (at - function->address >= function->size ||
		    (effects.written & X86_BIT(X86_RSP)))
			break;
		if (compared && insn.kind == X86_JUMP_IF && insn.condition == CONDITION_BE)
			return at;
		if (insn.kind != X86_PLAIN && insn.kind != X86_JUMP_IF)
			break;
		compared = effects.checks_go_stack;
	}
	return function->address;
}

static bool is_jumped_to(const struct x86_flow *flow, u64 address)
{
	size_t rank = array_rank(flow->insns, flow->count, sizeof(*flow->insns), address);

	return rank && flow->insns[rank - 1].is_target;
}

/* Goes forward in a straight line, so that every call comes to the site, and comes once. */
static bool place_entry(const struct x86_flow *flow, const struct elf_function *function,
			struct elf_site *entry)
{
	const struct elf_file *file = flow->functions->file;
	u64 at = function->abi == ELF_ABI_C ? function->address : after_go_check(file, function);
	struct x86_effects effects;
	struct x86_insn insn;
	u32 arguments = 0;

	for (size_t i = 0; i < ARRAY_SIZE(c_arguments); i++)
		arguments |= X86_BIT(c_arguments[i]);
	*entry = (struct elf_site){ .kind = ELF_SITE_ENTRY, .has_args = true };
	for (int i = 0; i < MAX_SKIPPED && decode_at(file, at, &insn, &effects); i++) {
		if (entry->sp_adjust && is_jumped_to(flow, at))
			return false;
		entry->address = at;
		if (insn.safe)
			return elf_file_locate_code(file, at, insn.length, &entry->offset);
		if (flow->doubt || (insn.kind != X86_PLAIN && insn.kind != X86_CALL) ||
		    ((effects.written & X86_BIT(X86_RSP)) && !effects.pushes))
			return false;
		entry->sp_adjust += effects.pushes ? (s64)sizeof(u64) : 0;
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
static bool describe_direct(struct x86_flow *flow, const struct x86_insn *insn,
			    struct elf_site *site)
{
	enum elf_destination where = elf_sites_classify(flow->sites, insn->target);
	bool always = insn->kind == X86_JUMP;
	s64 depth;

	if (where == ELF_GOES_INSIDE)
		return false;
	if (!always) {
		site->condition = insn->condition;
		site->fetch =
			(struct iotrace_fetch){ .base = IOTRACE_REG_FLAGS, .size = sizeof(u64) };
	}
	if (where == ELF_GOES_TO_ENTRY) {
		site->kind = always ? ELF_SITE_LOOP : ELF_SITE_LOOP_IF;
		return true;
	}
	site->kind = always ? ELF_SITE_TAIL : ELF_SITE_TAIL_IF;
	/* Assembly may jump into code that it shares with another function, frame and all. */
	depth = x86_flow_depth(flow, insn->target);
	if (!has_frame(depth) || !has_frame(x86_flow_depth(flow, insn->address)))
		return true;
	site->sp_adjust = depth;
	if (depth == FRAME_POINTER)
		miss(flow->sites, "jumps out with its frame still set up");
	return depth != FRAME_POINTER;
}

static bool describe_indirect(struct x86_flow *flow, const struct x86_insn *insn,
			      struct elf_site *site)
{
	struct x86_effects effects;
	struct x86_insn again;

	/* No tail call is made from within a frame, and compilers mark only switches notrack. */
	if ((flow->depth_is_sure && has_frame(x86_flow_depth(flow, insn->address))) ||
	    (insn->untracked && flow->has_tables))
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
static bool runs_off_end(const struct x86_flow *flow, const struct x86_insn *insn)
{
	if (elf_sites_contain(flow->sites, insn->address + insn->length))
		return false;
	while (insn > flow->insns && insn->kind == X86_PLAIN && insn->padding && insn[-1].reached)
		insn--;
	return insn->kind == X86_PLAIN || insn->kind == X86_JUMP_IF;
}

static int add_exit(struct x86_flow *flow, const struct x86_insn *insn)
{
	struct elf_site site = { .address = insn->address, .kind = ELF_SITE_RETURN };
	struct elf_sites *sites = flow->sites;
	bool is_site = insn->kind == X86_RETURN;

	site.has_retval = is_site;
	if (runs_off_end(flow, insn))
		miss(sites, "may run on past its end");
	if (insn->kind == X86_JUMP || insn->kind == X86_JUMP_IF)
		is_site = describe_direct(flow, insn, &site);
	else if (insn->kind == X86_INDIRECT)
		is_site = describe_indirect(flow, insn, &site);
	if (!is_site)
		return 0;
	if (insn->safe &&
	    elf_file_locate_code(flow->functions->file, site.address, insn->length, &site.offset))
		return array_add(&sites->exits, &sites->exit_count, &site, sizeof(site));
	miss(sites, "has an exit that is unsafe to probe");
	return 0;
}

int elf_sites_init(struct elf_sites *sites, struct elf_functions *functions,
		   const struct elf_function *function)
{
	struct x86_flow flow = { .functions = functions };
	int err = 0;

	*sites = (struct elf_sites){ .start = function->address,
				     .reason = elf_sites_refusal(functions, function) };
	if (sites->reason)
		return 0;
	if (function->abi == ELF_ABI_C)
		err = x86_flow_init(&flow, functions, function, sites);
	else
		flow.doubt = "is Go, whose stacks move";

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
	x86_flow_deinit(&flow);
	if (err)
		elf_sites_deinit(sites);
	return err;
}

bool elf_site_taken(const struct elf_site *site, u64 flags)
{
	bool carry = flags & 1 << 0, parity = flags & 1 << 2, zero = flags & 1 << 6;
	bool sign = flags & 1 << 7, overflow = flags & 1 << 11;
	/* In the order of the opcodes, whose lowest bit negates. */
	const bool holds[] = {
		overflow,
		carry,
		zero,
		carry || zero,
		sign,
		parity,
		sign != overflow,
		zero || sign != overflow,
	};

	return holds[site->condition >> 1 & 7] != (site->condition & 1);
}

struct iotrace_fetch elf_fetch_retval(void)
{
	return (struct iotrace_fetch){ .base = X86_RAX, .size = sizeof(u64) };
}

bool elf_fetch_argument(const struct elf_function *function, const struct elf_site *entry,
			unsigned int n, struct iotrace_fetch *fetch)
{
	const u8 *registers = function->abi == ELF_ABI_C ? c_arguments : go_arguments;
	size_t count = function->abi == ELF_ABI_C ? ARRAY_SIZE(c_arguments) :
						    ARRAY_SIZE(go_arguments);

	if (function->abi == ELF_ABI_GO_STACK)
		count = 0;
	if (n < count) {
		*fetch = (struct iotrace_fetch){ .base = registers[n], .size = sizeof(u64) };
		return entry->has_args;
	}
	/* The rest are on the stack, above the return address. */
	*fetch = (struct iotrace_fetch){
		.base = X86_RSP,
		.offset = entry->sp_adjust + (s64)((1 + n - count) * sizeof(u64)),
		.size = sizeof(u64),
		.flags = IOTRACE_FETCH_MEMORY,
	};
	return true;
}
