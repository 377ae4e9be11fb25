// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "base/table.h"
#include "elf/demangle.h"
#include "elf/reference.h"
#include "unwind/image.h"
#include "unwind/line_table.h"
#include "unwind/scopes.h"
#include "elf/sections.h"
#include "unwind/units.h"

struct unit {
	u64 key; /* its offset */
	UT_hash_handle hh;
	bool is_read;
	bool lacks_split; /* it is a skeleton, whose other half has not been found */
	Dwarf_Die die;
	struct split *split;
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
			scope_add_code(&die, &(struct code_source){ units->code_start, NULL },
				       &units->extents, dwarf_dieoffset(&die));
	extents_sort(&units->extents);
}

static void unit_destroy(struct unit *unit)
{
	extents_deinit(&unit->rows);
	scopes_deinit(&unit->scopes);
	split_destroy(unit->split);
	free(unit);
}

void units_deinit(struct units *units)
{
	table_clear(units->read, unit_destroy);
	extents_deinit(&units->extents);
}

/* In DWARF 4, libdw takes a skeleton with inlined calls for its other half, and reads table 0. */
static bool unit_read_files(struct unit *unit, Dwarf *dwarf, Dwarf_Off table)
{
	Dwarf_CU *owner = NULL;
	Dwarf_Off next;
	u8 type;

	if (!dwarf_cu_info(unit->die.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) &&
	    type == DW_UT_split_compile)
		return !dwarf_next_lines(dwarf, table, &next, &owner, &unit->files, NULL, NULL,
					 NULL);
	return !dwarf_getsrcfiles(&unit->die, &unit->files, NULL);
}

static void unit_read(struct unit *unit, const struct units *units)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	unit->is_read = true;
	if (!dwarf_offdie(units->dwarf, unit->key, &unit->die))
		return;
	if (!dwarf_formudata(dwarf_attr(&unit->die, DW_AT_stmt_list, &attribute), &offset) &&
	    unit_read_files(unit, units->dwarf, offset))
		line_table_read(section_cursor(units->dwarf, ".debug_line", offset),
				units->code_start, &unit->rows);
	extents_sort(&unit->rows);
	scopes_init(&unit->scopes, &unit->die, &(struct code_source){ units->code_start, NULL });
	/* A skeleton may have the inlined calls too, and then it is enough. */
	unit->lacks_split = !unit->scopes.count && split_name(&unit->die);
}

static void set_line(struct place *place, const struct unit *unit, u64 file, u32 line)
{
	place_set_line(place, dwarf_filesrc(unit->files, file, NULL, NULL), line);
}

static const char *string_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return reference_inherit(die, name, &attribute) ? dwarf_formstring(&attribute) : NULL;
}

/* Takes the other half of a skeleton from the image @fd, or else says in @answer where to look. */
static void unit_join(struct unit *unit, const struct units *units, int fd, struct answer *answer)
{
	unit->split = split_create(&unit->die, fd);
	unit->lacks_split = !unit->split;
	if (unit->split)
		scopes_init(&unit->scopes, &unit->split->die,
			    &(struct code_source){ units->code_start, unit->split });
	else
		split_path_init(&answer->wanted, &unit->die);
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

void units_find_places(struct units *units, const int *images, u64 address, struct answer *answer)
{
	struct unit *unit;
	u64 offset, row;
	bool is_new;

	if (!extents_find(&units->extents, address, &offset))
		return;
	unit = table_get(units->read, offset);
	if (!unit)
		return;
	is_new = !unit->is_read;
	if (is_new)
		unit_read(unit, units);
	if (unit->lacks_split && images[IMAGE_SPLIT] >= 0)
		unit_join(unit, units, images[IMAGE_SPLIT], answer);
	else if (unit->lacks_split && is_new)
		unit_join(unit, units, images[IMAGE_PACKAGE], answer);
	/* Its line may be that of an inlined function, whose name is not known. */
	if (unit->lacks_split)
		return;
	if (extents_find(&unit->rows, address, &row))
		set_line(answer->places, unit, row >> 32, row);
	for (struct scope *scope = scopes_find(&unit->scopes, address); scope && scope->is_inlined;
	     scope = &unit->scopes.items[scope->outer])
		add_call(answer, unit, &scope->die);
}
