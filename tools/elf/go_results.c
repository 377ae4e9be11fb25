// SPDX-License-Identifier: GPL-2.0
/* Each number or pointer in a result takes the next register of its kind, if all of them can. */
#include <dwarf.h>

#include "elf/cpu.h"
#include "elf/go_results.h"

/* x86-64 has this many, and arm64 one more. */
#define GO_FLOATS 15
#define STEPS_MAX 1024

enum fit {
	FIT_REGISTERS,
	FIT_STACK,
	FIT_UNKNOWN, /* and so are the places of the later ones */
};

struct assignment {
	struct passing passing;
	struct value_place place;
	unsigned int depth, steps;
};

static enum fit assign_scalar(struct assignment *state, Dwarf_Die *type, u64 at, u64 size)
{
	u64 encoding = die_number(type, DW_AT_encoding, 0);
	u64 count = 1 + (encoding == DW_ATE_complex_float);
	struct passing *passing = &state->passing;

	if (size > count * sizeof(u64))
		return FIT_UNKNOWN;
	if (encoding != DW_ATE_float && encoding != DW_ATE_complex_float) {
		if (!cpu.go_arguments[passing->generals])
			return FIT_STACK;
		place_in_register(&state->place, at, size, cpu.go_arguments[passing->generals++]);
		return FIT_REGISTERS;
	}
	if (passing->vectors + count > GO_FLOATS)
		return FIT_UNKNOWN;
	for (u64 i = 0; i < count; i++)
		place_in_register(&state->place, at + i * size / count, size / count,
				  IOTRACE_REG_VECTOR + 2 * passing->vectors++);
	return FIT_REGISTERS;
}

/* NOLINTNEXTLINE(misc-no-recursion): TYPE_DEPTH_MAX bounds it. */
static enum fit assign(struct assignment *state, Dwarf_Die *type, u64 at)
{
	enum fit fit = FIT_REGISTERS;
	u64 size = type_size(type);
	struct member member;
	Dwarf_Die inner;

	if (size == UINT64_MAX || state->depth == TYPE_DEPTH_MAX || ++state->steps > STEPS_MAX)
		return FIT_UNKNOWN;
	if (!size)
		return FIT_REGISTERS;
	if (dwarf_tag(type) != DW_TAG_array_type && !type_is_record(type))
		return assign_scalar(state, type, at, size);
	state->depth++;
	if (type_is_record(type)) {
		die_for_each_child(&inner, type)
			if (!fit && member_init(&member, &inner))
				fit = member.bit == UINT64_MAX ?
					      FIT_UNKNOWN :
					      assign(state, &member.type, at + member.bit / 8);
	} else if (type_of(type, &inner)) {
		fit = type_size(&inner) == size ? assign(state, &inner, at) : FIT_STACK;
	} else {
		fit = FIT_UNKNOWN;
	}
	state->depth--;
	return fit;
}

/* Go may list a result twice, as it does in a function that defers a call. */
static bool repeats(const char *const *names, size_t count, const char *name)
{
	for (size_t i = 0; strcmp(name, "_") != 0 && i < count && names[i]; i++)
		if (!strcmp(names[i], name))
			return true;
	return false;
}

void go_results_read(struct types *types, struct found_function found, struct signature *signature)
{
	const char *names[SIGNATURE_RESULTS_MAX] = { 0 };
	struct passing passing = { 0 };
	enum fit fit = FIT_REGISTERS;
	Dwarf_Die child, type;

	die_for_each_child(&child, found.die) {
		struct assignment state = { .passing = passing };
		const char *name = die_string(&child, DW_AT_name);
		const struct known_type *known;
		struct typed_value *result;

		if (dwarf_tag(&child) != DW_TAG_formal_parameter ||
		    !die_flag(&child, DW_AT_variable_parameter) ||
		    signature->nr_results == SIGNATURE_RESULTS_MAX ||
		    repeats(names, signature->nr_results, name))
			continue;
		names[signature->nr_results] = name;
		result = &signature->results[signature->nr_results++];
		known = type_of(&child, &type) ? types_get(types, &type) : NULL;
		result->type = known ? known->type : UNKNOWN_TYPE;
		fit = known && fit != FIT_UNKNOWN ? assign(&state, &type, 0) : FIT_UNKNOWN;
		if (fit == FIT_REGISTERS) {
			result->place = state.place;
			passing = state.passing;
		}
	}
}
