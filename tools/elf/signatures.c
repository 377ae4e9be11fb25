// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <sys/mman.h>

#include "base/array.h"
#include "elf/cpu.h"
#include "elf/parameters.h"

struct search {
	const struct signature_question *questions;
	size_t count;
	struct types types;
	struct found_function found;
};

/* How many questions are about addresses up to @address. */
static size_t search_rank(const struct search *search, u64 address)
{
	return array_rank(search->questions, search->count, sizeof(*search->questions), address);
}

static void search_range(void *data, u64 start, u64 end)
{
	struct search *search = data;
	struct signature *items = search->types.tables->items;

	for (size_t at = search_rank(search, start);
	     at-- && search->questions[at].address == start;) {
		search->found.question = &search->questions[at];
		if (!items[at].found)
			parameters_read(&search->types, search->found, &items[at]);
	}
}

static void search_die(Dwarf_Die *die, void *data)
{
	struct search *search = data;

	search->found.die = die;
	if (dwarf_tag(die) == DW_TAG_subprogram)
		split_each_range(search->found.split, die, search_range, search);
}

static bool search_wants(const struct search *search, Dwarf_Die *unit)
{
	Dwarf_Addr base, start, end;

	/* An assembler describes its functions as if they took nothing. */
	if (die_language(unit) == DW_LANG_Mips_Assembler)
		return false;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(unit, next, &base, &start, &end)) > 0;)
		if (start && search_rank(search, end - 1) > search_rank(search, start - 1))
			return true;
	return false;
}

static void note_type(Dwarf_Die *die, void *found)
{
	*(bool *)found = *(bool *)found || dwarf_hasattr_integrate(die, DW_AT_type) ||
			 die_flag(die, DW_AT_prototyped);
}

/* With -g1, a function has no types and no parameters, whatever it takes. */
static bool describes_types(Dwarf_Die *unit)
{
	bool found = false;

	die_each_inside(unit, note_type, &found);
	return found;
}

static void search_all(Dwarf *dwarf, const void *input, void *result)
{
	struct search search = *(const struct search *)input;
	Dwarf_CU *at = NULL;
	Dwarf_Die unit;

	search.types.tables = result;
	while (!dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL)) {
		if (!unit.addr || !search_wants(&search, &unit))
			continue;
		search.found.split = die_join_unit(&unit);
		if (describes_types(&unit))
			die_each_inside(&unit, search_die, &search);
	}
}

/* The module checks a fetch too, but would refuse the whole trace. */
static bool piece_is_valid(const struct value_piece *piece)
{
	const struct iotrace_fetch *fetch = &piece->fetch;
	bool is_register = fetch->base >= IOTRACE_REG_VECTOR ||
			   (fetch->base >= IOTRACE_REG_CPU &&
			    fetch->base < IOTRACE_REG_CPU + cpu.general_registers);

	return (is_register || fetch->base <= IOTRACE_REG_SITE) && !fetch->index &&
	       !(fetch->flags & ~IOTRACE_FETCH_MEMORY) && piece->size <= sizeof(u64) &&
	       piece->at + piece->size <= VALUE_SIZE_MAX;
}

static bool value_is_valid(const struct signatures *all, const struct typed_value *value)
{
	bool valid = value->place.count <= VALUE_PIECES &&
		     (u64)value->type.first_part + value->type.nr_parts <= all->nr_parts;

	for (size_t i = 0; valid && i < value->place.count; i++)
		valid = piece_is_valid(&value->place.pieces[i]);
	return valid;
}

static bool signatures_are_valid(const struct signatures *all)
{
	bool valid = all->nr_parts <= SIGNATURES_PARTS_MAX &&
		     all->nr_names <= SIGNATURES_NAMES_MAX && !all->text[SIGNATURES_TEXT_SIZE - 1];

	for (size_t i = 0; valid && i < all->nr_names; i++)
		valid = all->names[i].text < SIGNATURES_TEXT_SIZE;
	for (const struct value_part *at = all->parts; valid && at < all->parts + all->nr_parts;
	     at++)
		valid = at->before < SIGNATURES_TEXT_SIZE &&
			at->bit + at->bits <= 8 * VALUE_SIZE_MAX &&
			(u64)at->first_name + at->nr_names <= all->nr_names;
	for (const struct signature *at = all->items; valid && at < all->items + all->count; at++) {
		valid = at->nr_args + !!at->has_more <= USDT_MAX_ARGS &&
			at->nr_results <= SIGNATURE_RESULTS_MAX;
		for (size_t i = 0; valid && i < at->nr_results; i++)
			valid = value_is_valid(all, &at->results[i]);
		for (size_t i = 0; valid && i < at->nr_args; i++)
			valid = value_is_valid(all, &at->args[i]);
	}
	return valid;
}

static size_t signatures_size(size_t count)
{
	return sizeof(struct signatures) + count * sizeof(struct signature);
}

int signatures_create(struct elf_file *file, const struct signature_question *questions,
		      size_t count, struct signatures **signatures)
{
	struct search search = { .questions = questions, .count = count };
	int err = dwarf_job_run(file, search_all, &search, signatures_size(count),
				(void **)signatures);

	if (err || !*signatures)
		return err;
	(*signatures)->count = count;
	if (signatures_are_valid(*signatures))
		return 0;
	signatures_destroy(*signatures);
	*signatures = NULL;
	return fail("the debug data of '%s' is damaged; reinstall or rebuild the file", file->name);
}

void signatures_destroy(struct signatures *signatures)
{
	if (signatures)
		munmap(signatures, signatures_size(signatures->count));
}
