// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <string.h>

#include "elf/cpu.h"
#include "elf/locations.h"
#include "elf/split_locations.h"

/* Of each kind, no convention of C's has more for arguments. */
#define VECTOR_ARGUMENTS 8

struct reading {
	const struct location_question *question;
	struct location_list list;
	struct value_place *place;
	bool is_list;
	bool needs_frame, is_passed;
};

/* As a fetch numbers it, or 0. */
static u8 register_of(u64 number)
{
	if (number < cpu.general_registers)
		return IOTRACE_REG_CPU + number;
	number -= cpu.first_vector;
	return number < cpu.vector_registers ? IOTRACE_REG_VECTOR + 2 * number : 0;
}

static bool is_for_arguments(u8 reg)
{
	if (reg >= IOTRACE_REG_VECTOR)
		return reg < IOTRACE_REG_VECTOR + 2 * VECTOR_ARGUMENTS;
	return reg && strchr((const char *)cpu.c_arguments, reg);
}

/* Any other base is a register that the function has yet to set. */
static bool frame_base_is_callers(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	return dwarf_attr(function, DW_AT_frame_base, &attribute) &&
	       !dwarf_getlocation(&attribute, &ops, &count) && count == 1 &&
	       ops->atom == DW_OP_call_frame_cfa;
}

static void place_block(struct value_place *place, u64 at, u64 size, const Dwarf_Block *block)
{
	size = min_u64(min_u64(size, block->length), VALUE_SIZE_MAX);
	for (u64 done = 0; done < size; done += sizeof(s64)) {
		size_t part = min_u64(size - done, sizeof(s64));
		s64 word = 0;

		memcpy(&word, block->data + done, part);
		place_sum(place, at + done, part, IOTRACE_REG_NONE, word);
	}
}

static void read_in_frame(struct reading *reading, s64 offset, u64 at, u64 size)
{
	if (offset < 0 || !frame_base_is_callers(reading->question->function)) {
		reading->needs_frame = true;
		return;
	}
	reading->is_passed = true;
	place_in_memory(reading->place, at, size, IOTRACE_REG_CPU + cpu.stack_register,
			(s64)((u64)offset + cpu.entry_frame));
}

static bool take_constant(const Dwarf_Op *op, u64 *number)
{
	bool is_literal = op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31;

	*number = is_literal ? (u64)op->atom - DW_OP_lit0 : op->number;
	return is_literal || (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts);
}

static void read_constant(struct reading *reading, const Dwarf_Op *op, u64 at, u64 size)
{
	u64 number;

	if (take_constant(op, &number))
		place_sum(reading->place, at, size, IOTRACE_REG_NONE, (s64)number);
	else if (op->atom == DW_OP_addr)
		place_sum(reading->place, at, size, IOTRACE_REG_SITE,
			  (s64)(op->number - reading->question->site));
}

/* A register and a number: an address, or else a value, which LLVM may cut to size with masks. */
static void read_sum(struct reading *reading, const Dwarf_Op *op, size_t count, u64 at, u64 size)
{
	struct value_place *place = reading->place;
	u8 reg = register_of(op->atom - DW_OP_breg0), before = place->count;
	u64 cleared = 0, mask;
	size_t next = 1;

	if (!is_for_arguments(reg)) {
		reading->needs_frame = true;
		return;
	}
	for (;
	     next + 2 < count && take_constant(&op[next], &mask) && op[next + 1].atom == DW_OP_and;
	     next += 2)
		cleared |= ~mask;
	if (count == 1) {
		place_in_memory(place, at, size, reg, (s64)op->number);
	} else if (next == count - 1 && op[next].atom == DW_OP_stack_value) {
		place_sum(place, at, size, reg, (s64)op->number);
		if (place->count > before)
			place->pieces[before].cleared = cleared;
	}
}

/* An expression that computes anything else is left unknown. */
static void read_piece(struct reading *reading, const Dwarf_Op *op, size_t count, u64 at, u64 size)
{
	Dwarf_Block block;
	u8 reg;

	if (!count)
		return;
	if (op->atom == DW_OP_fbreg && count == 1) {
		read_in_frame(reading, (s64)op->number, at, size);
	} else if (op->atom == DW_OP_fbreg) {
		reading->needs_frame = true;
	} else if ((op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31) || op->atom == DW_OP_regx) {
		reg = register_of(op->atom == DW_OP_regx ? op->number : (u64)op->atom - DW_OP_reg0);
		if (!reading->is_list && !is_for_arguments(reg))
			reading->needs_frame = true;
		else if (reg && count == 1)
			place_in_register(reading->place, at, size, reg);
	} else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
		read_sum(reading, op, count, at, size);
	} else if (op->atom == DW_OP_implicit_value && count == 1) {
		if (location_list_value(&reading->list, op, &block))
			place_block(reading->place, at, size, &block);
	} else if (count == 2 && op[1].atom == DW_OP_stack_value) {
		read_constant(reading, op, at, size);
	}
}

static void read_expression(struct reading *reading, const Dwarf_Op *ops, size_t count, u64 size)
{
	size_t first = 0;
	u64 at = 0;

	for (size_t i = 0; i < count; i++) {
		if (ops[i].atom == DW_OP_bit_piece)
			return;
		if (ops[i].atom != DW_OP_piece)
			continue;
		read_piece(reading, ops + first, i - first, at, ops[i].number);
		at += ops[i].number;
		first = i + 1;
	}
	if (!first)
		read_piece(reading, ops, count, 0, size);
}

enum location_kind location_find(const struct location_question *question, Dwarf_Die *parameter,
				 u64 size, struct value_place *place)
{
	struct reading reading = { .question = question,
				   .list.split = question->split,
				   .place = place };
	struct location_list *list = &reading.list;
	Dwarf_Attribute *attribute = &list->attribute;
	Dwarf_Block block;
	Dwarf_Word number;

	if (dwarf_attr(parameter, DW_AT_const_value, attribute)) {
		if (!dwarf_formudata(attribute, &number))
			place_sum(place, 0, size, IOTRACE_REG_NONE, (s64)number);
		else if (!dwarf_formblock(attribute, &block))
			place_block(place, 0, size, &block);
	} else if (dwarf_attr(parameter, DW_AT_location, attribute)) {
		/* GCC gives an empty range to a value that the first statement changes. */
		while (location_list_next(list)) {
			u64 start = list->start, end = list->end;
			bool is_late = start > question->address;

			if (is_late ? start > question->intact :
				      start != question->address && question->address >= end)
				continue;
			reading.is_list = end != (Dwarf_Addr)-1 && !is_late;
			read_expression(&reading, list->ops, list->count, size);
			break;
		}
	}
	if (reading.needs_frame && !place->count)
		return LOCATION_LATER;
	if (reading.is_passed && !reading.is_list)
		return LOCATION_PASSED;
	return place->count ? LOCATION_AT_ENTRY : LOCATION_NONE;
}
