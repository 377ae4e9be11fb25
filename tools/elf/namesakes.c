// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/error.h"
#include "elf/dwarf_job.h"
#include "elf/insn.h"
#include "elf/namesakes.h"
#include "elf/split_locations.h"
#include "elf/usdt.h"

/* For one file: how many symbols, instructions and entries of the table may be looked at. */
#define WORK_MAX       (1U << 28)
#define INSN_WORK      64
#define FUNCTION_MAX   (1U << 20)
#define UNIT_ITEMS_MAX (1U << 22)

/* How labels begin: GCC's for the start of a function, and GCC's and Clang's for a constant. */
#define FUNCTION_LABEL ".LFB"
#define CONSTANT_LABEL ".LC"

/* From the worker: the code of each unit, and its variables, which are empty ranges. */
struct variable_units {
	u32 count;
	struct unit_item {
		u64 start, end;
		u32 unit;
	} items[UNIT_ITEMS_MAX];
};

/* The symbols of one name, by address. */
struct choice {
	const struct elf_symbol *first, *end;
	const struct elf_symbol *chosen;
	bool torn; /* another was chosen too */
};

struct unit_walk {
	struct variable_units *units;
	const struct split *split;
	u32 unit;
};

static void walk_add(void *data, u64 start, u64 end)
{
	struct unit_walk *walk = data;

	if (start && walk->units->count < UNIT_ITEMS_MAX)
		walk->units->items[walk->units->count++] =
			(struct unit_item){ start, end, walk->unit };
}

static void walk_variable(Dwarf_Die *die, void *data)
{
	struct unit_walk *walk = data;
	struct location_list list;

	if (dwarf_tag(die) != DW_TAG_variable)
		return;
	list = (struct location_list){ .split = walk->split };
	if (dwarf_attr(die, DW_AT_location, &list.attribute) && location_list_next(&list) &&
	    list.end == UINT64_MAX && list.count == 1 && list.ops->atom == DW_OP_addr)
		walk_add(walk, list.ops->number, 0);
}

static void read_units(Dwarf *dwarf, const void *unused, void *result)
{
	struct unit_walk walk = { .units = result };
	Dwarf_CU *at = NULL;
	Dwarf_Die die;

	while (!dwarf_get_units(dwarf, at, &at, NULL, NULL, &die, NULL)) {
		if (!die.addr)
			continue;
		walk.unit++;
		split_each_range(NULL, &die, walk_add, &walk);
		walk.split = die_join_unit(&die);
		die_each_inside(&die, walk_variable, &walk);
	}
}

static bool afford(struct namesakes *namesakes, u64 work)
{
	namesakes->work += work;
	return namesakes->work <= WORK_MAX;
}

static void choose_at(void *data, u64 address)
{
	struct choice *choice = data;

	for (const struct elf_symbol *at = choice->first; at < choice->end; at++) {
		if (at->type == STT_TLS || address - at->address >= max_u64(at->size, 1))
			continue;
		choice->torn |= choice->chosen && choice->chosen->address != at->address;
		choice->chosen = at;
	}
}

/* A compiler's own name for a constant or a place. Every source file counts them from 0. */
static bool is_label(const char *name)
{
	return !strncmp(name, ".L", 2);
}

/*
 * The linker lists a source file's local symbols together. Those that it has made local itself may
 * come after the last file's, so that group proves nothing. Returns 0 if the table does not tell.
 */
static u32 unit_by_table(const struct elf_symbols *symbols, const struct elf_symbol *function)
{
	bool is_last = true;

	for (size_t i = 0; i < symbols->count; i++) {
		const struct elf_symbol *at = &symbols->items[i];

		if (at->address - function->address < function->size && at->type != STT_TLS &&
		    !strncmp(at->name, FUNCTION_LABEL, strlen(FUNCTION_LABEL)))
			return at->unit;
		is_last &= at->unit <= function->unit;
	}
	return is_last ? 0 : function->unit;
}

/* Calls @each with every address that @function reads or writes, at a cost of @work a byte. */
static void each_access(struct namesakes *namesakes, const struct elf_symbol *function, u64 work,
			void (*each)(void *data, u64 address), void *data)
{
	size_t size = min_u64(function->size, FUNCTION_MAX);
	u8 *code = afford(namesakes, size * (INSN_WORK + work)) ? malloc(size) : NULL;
	struct insn insn;

	size = code ? elf_file_read(namesakes->file, function->address, code, size) : 0;
	for (size_t at = 0;
	     at < size && insn_decode(code + at, size - at, function->address + at, &insn);
	     at += insn.length)
		if (insn.reference && insn.accesses)
			each(data, insn.reference);
	free(code);
}

/* The source file of a function, by the labels of the constants that it uses. */
struct unit_search {
	struct namesakes *namesakes;
	u32 unit;
	bool torn;
};

/* The linker merges equal constants, so one that has labels of several files tells nothing. */
static void unit_search_at(void *data, u64 address)
{
	struct unit_search *search = data;
	const struct elf_symbols *symbols = &search->namesakes->symbols;
	u32 unit = 0;

	search->torn |= !afford(search->namesakes, symbols->count);
	for (size_t i = 0; !search->torn && i < symbols->count; i++) {
		const struct elf_symbol *at = &symbols->items[i];

		if (at->address != address ||
		    strncmp(at->name, CONSTANT_LABEL, strlen(CONSTANT_LABEL)) != 0)
			continue;
		if (unit && unit != at->unit)
			return;
		unit = at->unit;
	}
	search->torn |= unit && search->unit && unit != search->unit;
	search->unit = unit ?: search->unit;
}

/*
 * A file may keep only some labels, as those that its code uses. So even the only one of its name
 * may be another source file's.
 */
static void choose_label(struct namesakes *namesakes, const struct elf_symbol *function,
			 struct choice *choice)
{
	struct unit_search search = { .namesakes = namesakes };

	each_access(namesakes, function, 0, unit_search_at, &search);
	if (search.unit && !search.torn)
		choice->chosen =
			elf_symbols_find_in(&namesakes->symbols, choice->first->name, search.unit);
}

static void choose_by_dwarf(struct namesakes *namesakes, struct choice *choice)
{
	const struct unit_item *items;
	u32 count, unit = 0;

	if (!namesakes->units_sought)
		dwarf_job_run(namesakes->file, read_units, NULL, sizeof(*namesakes->units),
			      (void **)&namesakes->units);
	namesakes->units_sought = true;
	if (!namesakes->units)
		return;
	items = namesakes->units->items;
	count = min_u64(namesakes->units->count, UNIT_ITEMS_MAX);
	if (!afford(namesakes, count))
		return;
	for (u32 i = 0; i < count; i++)
		if (namesakes->site >= items[i].start && namesakes->site < items[i].end)
			unit = items[i].unit;
	for (u32 i = 0; unit && i < count; i++) {
		if (items[i].unit != unit || items[i].end)
			continue;
		choice->torn |= !afford(namesakes, choice->end - choice->first);
		if (!choice->torn)
			choose_at(choice, items[i].start);
	}
}

static const struct elf_symbol *choose(struct namesakes *namesakes, const char *name)
{
	const struct elf_symbols *symbols = &namesakes->symbols;
	const struct elf_symbol *function = NULL;
	struct choice choice = { 0 };
	u32 unit;

	if (!afford(namesakes, 2 * symbols->count))
		return NULL;
	for (size_t i = 0; i < symbols->count; i++) {
		const struct elf_symbol *at = &symbols->items[i];

		if (at->type == STT_FUNC && namesakes->site - at->address < at->size)
			function = at;
		if (!strcmp(at->name, name)) {
			choice.first = choice.first ?: at;
			choice.end = at + 1;
		}
	}
	if (!choice.first)
		return NULL;
	unit = function ? unit_by_table(symbols, function) : 0;
	if (unit)
		choice.chosen = elf_symbols_find_in(symbols, name, unit);
	if (is_label(name)) {
		if (function && !unit)
			choose_label(namesakes, function, &choice);
		return choice.chosen;
	}
	namesakes->failure = "names one of several static variables; build it with -g";
	/* A function can use only one variable of a name. */
	if (function && !choice.chosen)
		each_access(namesakes, function, choice.end - choice.first, choose_at, &choice);
	if (!choice.chosen)
		choose_by_dwarf(namesakes, &choice);
	return choice.torn ? NULL : choice.chosen;
}

static bool namesakes_read(struct namesakes *namesakes)
{
	if (!namesakes->symbols.file && !namesakes->err)
		namesakes->err = elf_symbols_init(&namesakes->symbols, namesakes->file) ?:
					 elf_symbols_index(&namesakes->symbols);
	return !namesakes->err;
}

const struct elf_symbol *namesakes_find(struct namesakes *namesakes, const char *name)
{
	const struct elf_symbol *found = NULL;

	if (!namesakes_read(namesakes))
		return NULL;
	if (is_label(name)) {
		namesakes->failure =
			"names a label of the compiler, whose address the linker has not kept; " USDT_REBUILD;
	} else {
		namesakes->failure =
			"names a variable whose symbol is stripped; install the debug data";
		found = elf_symbols_find(&namesakes->symbols, name);
	}
	found = found ?: choose(namesakes, name);
	if (found)
		namesakes->failure = NULL;
	return found;
}

u64 namesakes_slot(struct namesakes *namesakes, const char *name)
{
	return namesakes_read(namesakes) ? elf_symbols_slot(&namesakes->symbols, name) : 0;
}

void namesakes_deinit(struct namesakes *namesakes)
{
	elf_symbols_deinit(&namesakes->symbols);
	if (namesakes->units)
		munmap(namesakes->units, sizeof(*namesakes->units));
}
