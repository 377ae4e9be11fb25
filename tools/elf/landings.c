// SPDX-License-Identifier: GPL-2.0
#include "elf/landings.h"
#include "base/array.h"
#include "elf/cpu.h"
#include "elf/flow.h"
#include "elf/imports.h"

struct search {
	struct elf_functions *functions;
	const struct elf_callee *callees;
	size_t count;
	size_t found;
	struct elf_stubs stubs;
	struct elf_callee *slots; /* the same, by the words of the GOT that may lead to them */
	size_t slot_count;
};

static struct elf_sites *callee_at(const struct elf_callee *callees, size_t count, u64 address)
{
	size_t rank = array_rank(callees, count, sizeof(*callees), address);

	return rank && callees[rank - 1].address == address ? callees[rank - 1].sites : NULL;
}

static int search_add_slot(void *data, const struct elf_slot *slot)
{
	struct search *search = data;
	struct elf_callee callee = { slot->address,
				     callee_at(search->callees, search->count, slot->own) };

	return callee.sites ?
		       array_add(&search->slots, &search->slot_count, &callee, sizeof(callee)) :
		       0;
}

/* The sites of what @insn calls, if those have room for a landing; or NULL. */
static struct elf_sites *search_callee(const struct search *search, const struct insn *insn)
{
	struct elf_sites *sites;

	if (insn->kind != INSN_CALL)
		return NULL;
	sites = callee_at(search->callees, search->count, insn->target);
	if (!sites && search->slot_count)
		sites = callee_at(search->slots, search->slot_count,
				  insn->target ? elf_stub_slot(&search->stubs, insn->target) :
						 insn->reference);
	return sites && sites->landing_count < ELF_MAX_LANDINGS ? sites : NULL;
}

/* It costs far less than to follow the function's flow. */
static bool may_call(const struct search *search, const struct elf_function *function)
{
	struct elf_functions *functions = search->functions;
	size_t size = function->size;
	bool found = false;
	struct insn insn;
	u8 *code;

	if (!size || size > min_u64(functions->budget, ELF_MAX_FUNCTION_SIZE))
		return false;
	functions->budget -= size;
	code = malloc(size);
	size = code ? elf_file_read(functions->file, function->address, code, size) : 0;
	for (size_t at = 0; !found && at < size &&
			    insn_decode(code + at, size - at, function->address + at, &insn);
	     at += insn.length)
		found = search_callee(search, &insn);
	free(code);
	return found;
}

static int add_landing(struct search *search, const struct insn *call)
{
	struct elf_sites *callee = search_callee(search, call);
	const struct insn *next = call + 1;
	struct elf_site site = {
		.address = next->address,
		.kind = ELF_SITE_RETURN,
		.sp_adjust = -(s64)cpu.entry_frame,
		.has_retval = true,
		.retval = { .base = cpu.result, .size = sizeof(u64) },
	};

	if (!callee || !call->reached || next->address != call->address + call->length ||
	    !next->safe || next->is_target || search->found == ELF_MAX_FILE_LANDINGS ||
	    !elf_file_locate_code(search->functions->file, site.address, next->length,
				  &site.offset))
		return 0;
	search->found++;
	return array_add(&callee->landings, &callee->landing_count, &site, sizeof(site));
}

static int search_function(struct search *search, const struct elf_function *function)
{
	struct elf_sites sites = { .start = function->address };
	struct elf_flow flow;
	int err;

	if (search->found == ELF_MAX_FILE_LANDINGS || function->abi != ELF_ABI_C ||
	    !may_call(search, function) || elf_sites_refusal(search->functions, function))
		return 0;
	err = elf_flow_init(&flow, search->functions, function, &sites);
	for (size_t i = 0; !err && !flow.doubt && i + 1 < flow.count; i++)
		err = add_landing(search, &flow.insns[i]);
	elf_flow_deinit(&flow);
	return err;
}

/* A stripped file still has the extents of its functions. A cold part begins inside a frame. */
static int search_nameless(struct search *search, const struct elf_frame *frame)
{
	const struct elf_function function = { frame->start, frame->size, .name = "" };

	if (elf_functions_at(search->functions, frame->start) ||
	    elf_frames_depth(&search->functions->frames, frame->start))
		return 0;
	return search_function(search, &function);
}

static int search_all(struct search *search)
{
	struct elf_functions *functions = search->functions;
	int err = 0;

	elf_stubs_init(&search->stubs, functions->file);
	array_sort(search->slots, search->slot_count, sizeof(*search->slots), compare_u64);
	for (size_t i = 0; !err && i < functions->count; i++)
		err = search_function(search, &functions->items[i]);
	for (size_t i = 0; !err && i < functions->frames.count; i++)
		err = search_nameless(search, &functions->frames.items[i]);
	return err;
}

int elf_landings_find(struct elf_functions *functions, const struct elf_callee *callees,
		      size_t count)
{
	struct search search = { .functions = functions, .callees = callees, .count = count };
	int err;

	if (!count)
		return 0;
	err = elf_slots_each(functions->file, search_add_slot, &search) ?: search_all(&search);
	free(search.slots);
	return err;
}

int elf_landings_find_imported(struct elf_functions *functions, struct elf_callee *slots,
			       size_t count)
{
	return search_all(
		&(struct search){ .functions = functions, .slots = slots, .slot_count = count });
}
