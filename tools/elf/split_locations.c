// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "elf/split_locations.h"

static u64 take_constant(struct cursor *bytes, u8 atom)
{
	unsigned int size = 1U << (atom - DW_OP_const1u) / 2, spare = 64 - 8 * size;
	u64 number = take_fixed(bytes, size);

	return (atom - DW_OP_const1u) % 2 ? (u64)((s64)(number << spare) >> spare) : number;
}

/* False if it is not known what operands it has. */
static bool take_operands(const struct split *split, struct cursor *bytes, Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_const1u ... DW_OP_const8s:
		op->number = take_constant(bytes, op->atom);
		return true;
	case DW_OP_constu:
	case DW_OP_plus_uconst:
	case DW_OP_regx:
	case DW_OP_piece:
		op->number = take_leb(bytes);
		return true;
	case DW_OP_consts:
	case DW_OP_fbreg:
	case DW_OP_breg0 ... DW_OP_breg31:
		op->number = take_signed_leb(bytes);
		return true;
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		op->atom = DW_OP_addr;
		op->number = split_address(split, take_leb(bytes));
		return op->number;
	case DW_OP_implicit_value:
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		op->number = take_leb(bytes);
		op->number2 = (uintptr_t)take_part(bytes, op->number).at;
		return true;
	case DW_OP_deref:
	case DW_OP_and ... DW_OP_plus:
	case DW_OP_shl ... DW_OP_xor:
	case DW_OP_lit0 ... DW_OP_reg31:
	case DW_OP_call_frame_cfa:
	case DW_OP_stack_value:
		return true;
	default:
		return false;
	}
}

static void take_expression(struct location_list *list, struct cursor bytes)
{
	list->ops = list->space;
	for (list->count = 0; bytes.at < bytes.end;) {
		Dwarf_Op *op = &list->ops[list->count++];

		*op = (Dwarf_Op){ .atom = take_fixed(&bytes, 1) };
		if (!take_operands(list->split, &bytes, op) || bytes.bad ||
		    list->count == LOCATION_OPS_MAX) {
			op->atom = 0;
			break;
		}
	}
}

/* GNU's entries for DWARF 4 have the same numbers, but lengths of a fixed size. */
static bool take_entry(struct location_list *list)
{
	const struct split *split = list->split;
	struct cursor *entries = &list->entries;
	bool is_old = split->version < 5;
	u8 kind;

	while ((kind = take_fixed(entries, 1)) == DW_LLE_base_addressx)
		list->base = split_address(split, take_leb(entries));
	if (kind == DW_LLE_offset_pair && !is_old) {
		list->start = list->base + take_leb(entries);
		list->end = list->base + take_leb(entries);
	} else if (kind == DW_LLE_startx_endx) {
		list->start = split_address(split, take_leb(entries));
		list->end = split_address(split, take_leb(entries));
	} else if (kind == DW_LLE_startx_length) {
		list->start = split_address(split, take_leb(entries));
		list->end = list->start + (is_old ? take_fixed(entries, 4) : take_leb(entries));
	} else {
		return false;
	}
	take_expression(list,
			take_part(entries, is_old ? take_fixed(entries, 2) : take_leb(entries)));
	return !entries->bad;
}

static bool next_of_whole(struct location_list *list)
{
	Dwarf_Attribute entry;
	Dwarf_Addr address;

	list->next = dwarf_getlocations(&list->attribute, list->next, &list->base, &list->start,
					&list->end, &list->ops, &list->count);
	if (list->next <= 0)
		return false;
	if (list->count && list->count <= LOCATION_OPS_MAX && list->ops->atom == DW_OP_addrx &&
	    !dwarf_getlocation_attr(&list->attribute, list->ops, &entry) &&
	    !dwarf_formaddr(&entry, &address)) {
		list->ops = memcpy(list->space, list->ops, list->count * sizeof(*list->ops));
		*list->ops = (Dwarf_Op){ .atom = DW_OP_addr, .number = address };
	}
	return true;
}

bool location_list_next(struct location_list *list)
{
	Dwarf_Block block;

	if (!list->split)
		return next_of_whole(list);
	if (list->next++)
		return take_entry(list);
	if (!dwarf_formblock(&list->attribute, &block)) {
		list->end = UINT64_MAX;
		take_expression(list, cursor_at(block.data, block.length, 0));
		return true;
	}
	list->base = list->split->base;
	list->entries = split_list(list->split, list->split->locations, &list->attribute);
	return take_entry(list);
}

bool location_list_value(struct location_list *list, const Dwarf_Op *op, Dwarf_Block *block)
{
	if (!list->split)
		return !dwarf_getlocation_implicit_value(&list->attribute, op, block);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	*block = (Dwarf_Block){ op->number, (u8 *)(uintptr_t)op->number2 };
	return true;
}
