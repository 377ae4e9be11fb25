// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>

#include "elf/sections.h"
#include "elf/split.h"

/* Without the length that comes first. */
#define LISTS_HEADER_SIZE 8

/* DWARF 5's DW_SECT_ constants, which the dwarf.h of older elfutils lacks. */
enum {
	COLUMN_INFO = 1,
	COLUMN_ABBREV = 3,
	COLUMN_LOCLISTS = 5,
	COLUMN_STR_OFFSETS = 6,
	COLUMN_RNGLISTS = 8,
};

/* DWARF 4 has these as GNU's extensions. */
static Dwarf_Attribute *either(Dwarf_Die *die, int name, int old_name, Dwarf_Attribute *space)
{
	return dwarf_attr(die, name, space) ?: dwarf_attr(die, old_name, space);
}

const char *split_name(Dwarf_Die *skeleton)
{
	Dwarf_Attribute space;

	return dwarf_formstring(either(skeleton, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &space));
}

void split_path_init(struct split_path *path, Dwarf_Die *skeleton)
{
	Dwarf_Attribute space;

	snprintf(path->folder, sizeof(path->folder), "%s",
		 dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &space)) ?: ".");
	snprintf(path->name, sizeof(path->name), "%s", split_name(skeleton));
}

static bool narrow_section(Elf *elf, u32 kind, u64 offset, u64 size)
{
	static const char *const names[] = {
		[COLUMN_INFO] = ".debug_info.dwo",
		[COLUMN_ABBREV] = ".debug_abbrev.dwo",
		[COLUMN_LOCLISTS] = ".debug_loclists.dwo",
		[COLUMN_STR_OFFSETS] = ".debug_str_offsets.dwo",
		[COLUMN_RNGLISTS] = ".debug_rnglists.dwo",
	};
	Elf_Data *data = kind < ARRAY_SIZE(names) && names[kind] ? section_data(elf, names[kind]) :
								   NULL;

	if (!data && kind == COLUMN_LOCLISTS)
		data = section_data(elf, ".debug_loc.dwo");
	if (!data)
		return true;
	if (!data->d_buf || offset + size > data->d_size)
		return false;
	data->d_buf = (u8 *)data->d_buf + offset;
	data->d_size = size;
	return true;
}

/* Makes a package seem to be the .dwo file of one of its units, as libdw before 0.191 needs. */
static bool narrow_package(Elf *elf, const Elf_Data *index, u64 id)
{
	struct cursor all = cursor_at(index->d_buf, index->d_size, 4);
	u64 columns = take_fixed(&all, 4), units = take_fixed(&all, 4), slots = take_fixed(&all, 4);
	struct cursor ids = take_part(&all, slots * 8), rows = take_part(&all, slots * 4);
	struct cursor kinds = take_part(&all, columns * 4);
	struct cursor offsets = take_part(&all, units * columns * 4), sizes = all;
	u64 row = 0;

	for (u64 i = 0; i < slots && !row && !all.bad; i++) {
		row = take_fixed(&rows, 4);
		row = take_fixed(&ids, 8) == id ? row : 0;
	}
	if (!row || row > units)
		return false;
	take_part(&offsets, (row - 1) * columns * 4);
	take_part(&sizes, (row - 1) * columns * 4);
	for (u64 i = 0; i < columns; i++)
		if (!narrow_section(elf, take_fixed(&kinds, 4), take_fixed(&offsets, 4),
				    take_fixed(&sizes, 4)))
			return false;
	return !offsets.bad && !sizes.bad;
}

static bool find_unit(struct split *split, u64 id)
{
	Elf_Data *index = section_data(split->elf, ".debug_cu_index");
	Dwarf_CU *at = NULL;
	uint64_t other;
	u8 type;

	if (index && !narrow_package(split->elf, index, id))
		return false;
	/* These names do not end in .dwo, so libdw would pass over all that do. */
	section_hide(split->elf, ".debug_cu_index");
	section_hide(split->elf, ".debug_tu_index");
	/* Each of these has abbreviations of its own, which are out of sight now. */
	if (index)
		section_hide(split->elf, ".debug_types.dwo");
	split->dwarf = dwarf_begin_elf(split->elf, DWARF_C_READ, NULL);
	while (!dwarf_get_units(split->dwarf, at, &at, &split->version, &type, &split->die, NULL))
		if (type == DW_UT_split_compile &&
		    !dwarf_cu_info(at, NULL, NULL, NULL, NULL, &other, NULL, &split->offset_size) &&
		    other == id)
			return true;
	return false;
}

static u64 number_of(Dwarf_Attribute *attribute)
{
	Dwarf_Word number;

	return dwarf_formudata(attribute, &number) ? 0 : number;
}

static void find_tables(struct split *split, Dwarf_Die *skeleton)
{
	Dwarf *program = dwarf_cu_getdwarf(skeleton->cu);
	Dwarf_Attribute space;
	Dwarf_Addr base;

	split->base = dwarf_lowpc(skeleton, &base) ? 0 : base;
	split->info = section_cursor(split->dwarf, ".debug_info.dwo", 0);
	split->addresses = section_cursor(
		program, ".debug_addr",
		number_of(either(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base, &space)));
	split->locations = section_cursor(
		split->dwarf, split->version >= 5 ? ".debug_loclists.dwo" : ".debug_loc.dwo", 0);
	if (split->version >= 5)
		split->ranges = section_cursor(split->dwarf, ".debug_rnglists.dwo", 0);
	else
		split->ranges = section_cursor(
			program, ".debug_ranges",
			number_of(dwarf_attr(skeleton, DW_AT_GNU_ranges_base, &space)));
}

struct split *split_create(Dwarf_Die *skeleton, int fd)
{
	struct split *split = calloc(1, sizeof(*split));
	uint64_t id;

	if (!split)
		return NULL;
	split->elf = sections_open(fd);
	if (!split->elf || dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) ||
	    !find_unit(split, id)) {
		split_destroy(split);
		return NULL;
	}
	find_tables(split, skeleton);
	return split;
}

void split_destroy(struct split *split)
{
	if (!split)
		return;
	dwarf_end(split->dwarf);
	sections_close(split->elf);
	free(split);
}

u64 split_address(const struct split *split, u64 index)
{
	struct cursor table = split->addresses;

	take_part(&table, index * sizeof(u64));
	return table.bad ? 0 : take_fixed(&table, sizeof(u64));
}

struct range_list {
	struct cursor entries;
	u64 base, start, end;
};

/* These two take the next entry, whose range may be empty. False after the last. */
static bool take_old_range(struct range_list *list)
{
	u64 first = take_fixed(&list->entries, 8), second = take_fixed(&list->entries, 8);

	if (first == UINT64_MAX) {
		list->base = second;
	} else {
		list->start = list->base + first;
		list->end = list->base + second;
	}
	return first || second;
}

/* Nothing relocates the file, so no entry has an address of its own. */
static bool take_range(const struct split *split, struct range_list *list)
{
	struct cursor *entries = &list->entries;

	switch (take_fixed(entries, 1)) {
	case DW_RLE_base_addressx:
		list->base = split_address(split, take_leb(entries));
		return true;
	case DW_RLE_startx_endx:
		list->start = split_address(split, take_leb(entries));
		list->end = split_address(split, take_leb(entries));
		return true;
	case DW_RLE_startx_length:
		list->start = split_address(split, take_leb(entries));
		list->end = list->start + take_leb(entries);
		return true;
	case DW_RLE_offset_pair:
		list->start = list->base + take_leb(entries);
		list->end = list->base + take_leb(entries);
		return true;
	default:
		return false;
	}
}

struct cursor split_list(const struct split *split, struct cursor lists, Dwarf_Attribute *attribute)
{
	struct cursor list = lists, offset = split->info;
	unsigned int form = dwarf_whatform(attribute);

	if (form == DW_FORM_rnglistx || form == DW_FORM_loclistx) {
		take_part(&list, (split->offset_size == 8 ? 12 : 4) + LISTS_HEADER_SIZE);
		offset = list;
		take_part(&offset, number_of(attribute) * split->offset_size);
	} else {
		take_part(&offset, attribute->valp - offset.at);
	}
	take_part(&list, take_fixed(&offset, split->offset_size));
	list.bad |= offset.bad;
	return list;
}

void split_each_range(const struct split *split, Dwarf_Die *die,
		      void (*each)(void *data, u64 start, u64 end), void *data)
{
	struct range_list list = { .base = split ? split->base : 0 };
	Dwarf_Attribute first, size;
	Dwarf_Addr base, start, end;

	if (!split) {
		for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
			each(data, start, end);
	} else if (dwarf_attr(die, DW_AT_low_pc, &first) && dwarf_attr(die, DW_AT_high_pc, &size)) {
		list.start = split_address(split, number_of(&first));
		each(data, list.start, list.start + number_of(&size));
	} else if (dwarf_attr(die, DW_AT_ranges, &first)) {
		list.entries = split_list(split, split->ranges, &first);
		while ((split->version >= 5 ? take_range(split, &list) : take_old_range(&list)) &&
		       !list.entries.bad) {
			each(data, list.start, list.end);
			list.start = list.end;
		}
	}
}
