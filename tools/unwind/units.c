// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <stdio.h>

#include "base/table.h"
#include "elf/demangle.h"
#include "unwind/line_table.h"
#include "unwind/scopes.h"
#include "unwind/sections.h"
#include "unwind/units.h"

struct unit {
	u64 key; /* its offset */
	UT_hash_handle hh;
	bool is_read;
	Dwarf_Files *files;
	struct extents rows;
	struct scopes scopes;
};

/* A debug file has the headers of the sections whose contents it lacks. */
static u64 find_code_start(Elf *elf)
{
	Elf_Scn *section = NULL;
	u64 start = UINT64_MAX;

	while ((section = elf_nextscn(elf, section))) {
		const Elf64_Shdr *header = elf64_getshdr(section);

		if (header && (header->sh_flags & SHF_EXECINSTR))
			start = min_u64(start, header->sh_addr);
	}
	return start;
}

/* Clang writes no .debug_aranges, and a program may be partly Clang's. */
void units_init(struct units *units, Dwarf *dwarf)
{
	Dwarf_CU *at = NULL;
	Dwarf_Die die;

	*units = (struct units){ .dwarf = dwarf,
				 .code_start = find_code_start(dwarf_getelf(dwarf)) };
	while (!dwarf_get_units(dwarf, at, &at, NULL, NULL, &die, NULL))
		if (die.addr)
			scope_add_code(&die, units->code_start, &units->extents,
				       dwarf_dieoffset(&die));
	extents_sort(&units->extents);
}

static void unit_destroy(struct unit *unit)
{
	extents_deinit(&unit->rows);
	scopes_deinit(&unit->scopes);
	free(unit);
}

void units_deinit(struct units *units)
{
	table_clear(units->read, unit_destroy);
	extents_deinit(&units->extents);
}

static void unit_read(struct unit *unit, const struct units *units)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	Dwarf_Die die;

	unit->is_read = true;
	if (!dwarf_offdie(units->dwarf, unit->key, &die))
		return;
	if (!dwarf_getsrcfiles(&die, &unit->files, NULL) &&
	    !dwarf_formudata(dwarf_attr(&die, DW_AT_stmt_list, &attribute), &offset))
		line_table_read(section_cursor(units->dwarf, ".debug_line", offset),
				units->code_start, &unit->rows);
	extents_sort(&unit->rows);
	scopes_init(&unit->scopes, &die, units->code_start);
}

static void set_line(struct place *place, const struct unit *unit, u64 file, u32 line)
{
	place_set_line(place, dwarf_filesrc(unit->files, file, NULL, NULL), line);
}

static const char *string_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static void add_call(struct answer *answer, const struct unit *unit, Dwarf_Die *call)
{
	const char *symbol = string_of(call, DW_AT_linkage_name);
	char name[DEMANGLED_SIZE];
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	struct place *caller = answer_leave_inlined(
		answer, symbol && demangle(symbol, name) ? name : string_of(call, DW_AT_name));

	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) &&
	    !dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line))
		set_line(caller, unit, file, line);
}

void units_find_places(struct units *units, u64 address, struct answer *answer)
{
	struct unit *unit;
	u64 offset, row;

	if (!extents_find(&units->extents, address, &offset))
		return;
	unit = table_get(units->read, offset);
	if (!unit)
		return;
	if (!unit->is_read)
		unit_read(unit, units);
	if (extents_find(&unit->rows, address, &row))
		set_line(answer->places, unit, row >> 32, row);
	for (struct scope *scope = scopes_find(&unit->scopes, address); scope && scope->is_inlined;
	     scope = &unit->scopes.items[scope->outer])
		add_call(answer, unit, &scope->die);
}
