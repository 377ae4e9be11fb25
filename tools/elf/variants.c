// SPDX-License-Identifier: GPL-2.0
#include "elf/variants.h"
#include "elf/flow.h"

struct search {
	struct elf_functions *functions;
	const struct elf_function *resolver;
	struct elf_variants *variants;
	u64 helper; /* the last function that the resolver calls, or 0 */
};

/* A stripped file has no name for it, but still has its extent. False if none begins there. */
static bool function_starting_at(const struct elf_functions *functions, u64 address,
				 struct elf_function *found)
{
	const struct elf_function *around = elf_functions_around(functions, address, found);

	if (!around || around->address != address || around->is_resolver)
		return false;
	*found = *around;
	return true;
}

static bool variants_have(const struct elf_variants *variants, u64 address)
{
	for (size_t i = 0; i < variants->count; i++)
		if (variants->items[i].address == address)
			return true;
	return false;
}

static void search_take(struct search *search, u64 address)
{
	struct elf_variants *variants = search->variants;
	struct elf_function variant;

	if (!address || variants_have(variants, address) ||
	    !function_starting_at(search->functions, address, &variant))
		return;
	if (variants->count == ELF_MAX_VARIANTS) {
		variants->reason = "is an IFUNC with too many variants";
		return;
	}
	variant.is_variant = true;
	variant.name = search->resolver->name;
	variant.symbols = search->resolver->symbols;
	variant.symbol_count = search->resolver->symbol_count;
	variants->items[variants->count++] = variant;
}

/* The address of an exported variant is in the GOT. */
static u64 address_in_slot(const struct elf_symbols *symbols, u64 slot)
{
	for (size_t i = 0; i < symbols->slot_count; i++) {
		const struct elf_symbol *symbol =
			symbols->slots[i].address == slot ?
				elf_symbols_named(symbols, symbols->slots[i].name) :
				NULL;

		if (symbol)
			return symbol->address;
	}
	return 0;
}

/* A program with fixed addresses takes one as a plain number. */
static u64 address_in_operand(const struct elf_file *file, const struct insn *insn)
{
	struct insn_effects effects;
	u8 code[INSN_MAX_LENGTH];

	if (!file->fixed ||
	    !insn_decode_effects(code, elf_file_read(file, insn->address, code, sizeof(code)),
				 &effects))
		return 0;
	return effects.value.size && !effects.value.base ? effects.value.offset : 0;
}

static void search_insn(struct search *search, const struct elf_sites *sites,
			const struct insn *insn)
{
	if (insn->kind == INSN_CALL && !insn->target)
		search->variants->reason =
			"is an IFUNC that may choose code of another file, such as the vDSO";
	if (insn->target && !elf_sites_contain(sites, insn->target))
		search->helper = insn->target;
	if (insn->accesses)
		search_take(search, address_in_slot(&search->functions->symbols, insn->reference));
	else
		search_take(search, insn->reference);
	search_take(search, address_in_operand(search->functions->file, insn));
}

static int search_function(struct search *search, const struct elf_function *function)
{
	struct elf_sites sites = { .start = function->address };
	struct elf_flow flow;
	int err = elf_flow_init(&flow, search->functions, function, &sites);

	if (flow.doubt)
		search->variants->reason = "is an IFUNC whose resolver cannot be decoded";
	for (size_t i = 0; !err && !flow.doubt && i < flow.count; i++)
		search_insn(search, &sites, &flow.insns[i]);
	elf_flow_deinit(&flow);
	return err;
}

int elf_variants_find(struct elf_functions *functions, const struct elf_function *resolver,
		      struct elf_variants *variants)
{
	struct search search = { functions, resolver, variants, 0 };
	struct elf_function helper;
	int err;

	variants->count = 0;
	variants->reason = NULL;
	err = search_function(&search, resolver);
	if (!err && !variants->count && function_starting_at(functions, search.helper, &helper))
		err = search_function(&search, &helper);
	if (!variants->count && !variants->reason)
		variants->reason = "is an IFUNC whose resolver names no function of the file";
	if (variants->reason)
		variants->count = 0;
	return err;
}

int elf_variants_sharers(struct elf_functions *functions, const struct elf_variants *variants,
			 int (*each)(void *data, const struct elf_function *sharer), void *data)
{
	struct elf_variants others;
	int err = 0;

	for (size_t i = 0; variants->count && i < functions->count && !err; i++) {
		const struct elf_function *other = &functions->items[i];
		bool shares = false;

		if (!other->is_resolver || other->symbols == variants->items->symbols)
			continue;
		err = elf_variants_find(functions, other, &others);
		for (size_t at = 0; at < others.count; at++)
			shares |= variants_have(variants, others.items[at].address);
		if (!err && shares)
			err = each(data, other);
	}
	return err;
}
