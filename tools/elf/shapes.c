// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <string.h>

#include "elf/shapes.h"

/* For one type: how many members and elements may be looked at. */
#define STEPS_MAX 65536

struct measuring {
	struct shape *shape;
	unsigned int depth, steps;
};

Dwarf_Die *type_of(Dwarf_Die *die, Dwarf_Die *to)
{
	Dwarf_Die whole;

	if (!die_follow(die, DW_AT_type, to) || dwarf_peel_type(to, to))
		return NULL;
	/* It may only stand for the one in a type unit. */
	if (die_follow(to, DW_AT_signature, &whole))
		*to = whole;
	return to;
}

bool type_is_pointer(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	/* GCC lists no members of a transparent union, such as connect()'s second parameter. */
	if (tag == DW_TAG_union_type)
		return !dwarf_haschildren(type) &&
		       die_number(type, DW_AT_byte_size, 0) == sizeof(u64);
	return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	       tag == DW_TAG_rvalue_reference_type || tag == DW_TAG_unspecified_type ||
	       tag == DW_TAG_subroutine_type;
}

bool type_is_record(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
	       (tag == DW_TAG_union_type && !type_is_pointer(type));
}

static u64 element_size(Dwarf_Die *type)
{
	Dwarf_Die target;

	if (type_is_pointer(type))
		return sizeof(u64);
	if (dwarf_tag(type) == DW_TAG_ptr_to_member_type)
		return type_of(type, &target) && dwarf_tag(&target) == DW_TAG_subroutine_type ? 16 :
												8;
	return die_number(type, DW_AT_byte_size, UINT64_MAX);
}

/* libdw cannot count the elements of an array in a unit with no language, such as dwz makes. */
u64 type_size(Dwarf_Die *type)
{
	Dwarf_Die element = *type, range;
	u64 count = 1, size;

	for (int i = 0; i < TYPE_DEPTH_MAX && dwarf_tag(&element) == DW_TAG_array_type; i++) {
		die_for_each_child(&range, &element) {
			/* With no bound, as a last member may be, it takes no room. */
			u64 own = die_number(&range, DW_AT_count,
					     die_number(&range, DW_AT_upper_bound, UINT64_MAX) + 1);

			if (__builtin_mul_overflow(count, own, &count))
				return UINT64_MAX;
		}
		if (!type_of(&element, &element))
			return UINT64_MAX;
	}
	size = element_size(&element);
	return size > UINT32_MAX || count > UINT32_MAX || size * count > UINT32_MAX ? UINT64_MAX :
										      size * count;
}

bool member_init(struct member *member, Dwarf_Die *die)
{
	int tag = dwarf_tag(die);
	u64 at = die_number(die, DW_AT_data_member_location, UINT64_MAX);

	if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || die_flag(die, DW_AT_declaration))
		return false;
	*member = (struct member){ .name = die_string(die, DW_AT_name),
				   .bit = UINT64_MAX,
				   .bits = die_number(die, DW_AT_bit_size, 0) };
	if (!type_of(die, &member->type) ||
	    (at > UINT32_MAX && dwarf_hasattr(die, DW_AT_data_member_location)))
		return true;
	member->bit = die_number(die, DW_AT_data_bit_offset, at > UINT32_MAX ? 0 : 8 * at);
	/* The older way counts from the highest bit of a word. */
	if (dwarf_hasattr(die, DW_AT_bit_offset))
		member->bit += 8 * die_number(die, DW_AT_byte_size, type_size(&member->type)) -
			       die_number(die, DW_AT_bit_offset, 0) - member->bits;
	return true;
}

static void mark(struct shape *shape, u64 at, u64 size, u8 kind)
{
	for (u64 i = at; i < SHAPE_BYTES && i - at < size; i++)
		shape->bytes[i] |= kind;
}

/* Whether its one parameter, after this, is a reference to @record. */
static bool takes_own_kind(Dwarf_Die *method, Dwarf_Die *record)
{
	unsigned int count = 0;
	Dwarf_Die child, type;
	bool is_own = false;

	die_for_each_child(&child, method) {
		if (dwarf_tag(&child) != DW_TAG_formal_parameter ||
		    die_flag(&child, DW_AT_artificial) || count++)
			continue;
		is_own = type_of(&child, &type) && dwarf_tag(&type) != DW_TAG_pointer_type &&
			 type_is_pointer(&type) && type_of(&type, &type) &&
			 !strcmp(die_string(&type, DW_AT_name), die_string(record, DW_AT_name));
	}
	return is_own && count == 1;
}

/* Clang says so. For GCC it follows from the class's own methods, and then from its members. */
static bool is_pinned(Dwarf_Die *record)
{
	const char *own = die_string(record, DW_AT_name);
	bool has_deleted = false, has_copy = false;
	size_t len = strcspn(own, "<");
	Dwarf_Die child;

	if (dwarf_hasattr(record, DW_AT_calling_convention))
		return die_number(record, DW_AT_calling_convention, 0) == DW_CC_pass_by_reference;
	die_for_each_child(&child, record) {
		const char *name = die_string(&child, DW_AT_name);
		bool is_deleted = die_flag(&child, DW_AT_deleted);
		bool copies = !strncmp(name, own, len) && !name[len] &&
			      takes_own_kind(&child, record);

		if (die_number(&child, DW_AT_virtuality, 0))
			return true;
		if (dwarf_tag(&child) != DW_TAG_subprogram || (!copies && *name != '~'))
			continue;
		if (!is_deleted && !die_flag(&child, DW_AT_artificial) &&
		    die_number(&child, DW_AT_defaulted, 0) != DW_DEFAULTED_in_class)
			return true;
		has_deleted |= copies && is_deleted;
		has_copy |= copies && !is_deleted;
	}
	return has_deleted && !has_copy;
}

/* NOLINTBEGIN(misc-no-recursion): TYPE_DEPTH_MAX bounds it. */
static u64 measure(struct measuring *state, Dwarf_Die *type, u64 at);

/* These return the type's alignment. */
static u64 measure_record(struct measuring *state, Dwarf_Die *record, u64 at, u64 size)
{
	struct shape *shape = state->shape;
	bool was_unknown = shape->is_unknown;
	struct member member;
	bool is_packed = false;
	u64 alignment = 1;
	Dwarf_Die child;

	shape->is_pinned |= is_pinned(record);
	die_for_each_child(&child, record) {
		u64 own;

		shape->is_unknown |= dwarf_tag(&child) == DW_TAG_variant_part;
		if (!member_init(&member, &child))
			continue;
		if (member.bit == UINT64_MAX) {
			shape->is_unknown = true;
		} else if (member.bits) {
			mark(shape, at + member.bit / 8, (member.bit % 8 + member.bits + 7) / 8,
			     BYTE_INTEGER);
		} else {
			own = measure(state, &member.type, at + member.bit / 8);
			is_packed |= member.bit / 8 % own || size % own;
			alignment = max_u64(alignment, die_number(&child, DW_AT_alignment, own));
		}
	}
	/* Its address is all that is passed, whatever is inside. */
	if (shape->is_pinned)
		shape->is_unknown = was_unknown;
	return die_number(record, DW_AT_alignment, is_packed ? 1 : alignment);
}

static u64 measure_array(struct measuring *state, Dwarf_Die *array, u64 at, u64 size)
{
	u64 each, alignment = 1;
	Dwarf_Die element;

	if (die_flag(array, DW_AT_GNU_vector)) {
		/* Where a longer one goes depends on the compiler's options. */
		state->shape->is_unknown |= size != 8 && size != 16;
		state->shape->float_sizes |= size << 8;
		mark(state->shape, at, size, size > 8 ? BYTE_WIDE : BYTE_FLOAT);
		return size;
	}
	each = type_of(array, &element) ? type_size(&element) : UINT64_MAX;
	state->shape->is_unknown |= each == UINT64_MAX;
	for (u64 done = 0; each && each <= size - done && (!done || at + done < SHAPE_BYTES);
	     done += each)
		alignment = measure(state, &element, at + done);
	return alignment;
}

static u64 measure_scalar(struct shape *shape, Dwarf_Die *type, u64 at, u64 size)
{
	u64 encoding = die_number(type, DW_AT_encoding, 0);
	u64 each = encoding == DW_ATE_complex_float ? size / 2 : size;
	u8 kind = BYTE_INTEGER;

	if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float ||
	    encoding == DW_ATE_decimal_float) {
		kind = each <= 8				   ? BYTE_FLOAT :
		       strstr(die_string(type, DW_AT_name), "128") ? BYTE_WIDE :
								     BYTE_EXTENDED;
		shape->float_sizes |= each;
	}
	if (dwarf_tag(type) == DW_TAG_ptr_to_member_type)
		each = sizeof(u64);
	mark(shape, at, size, kind);
	shape->is_unaligned |= each && at % each;
	return each;
}

static u64 measure(struct measuring *state, Dwarf_Die *type, u64 at)
{
	u64 size = type_size(type), alignment;

	if (size == UINT64_MAX || state->depth == TYPE_DEPTH_MAX || ++state->steps > STEPS_MAX) {
		state->shape->is_unknown = true;
		return 1;
	}
	state->depth++;
	if (type_is_record(type))
		alignment = measure_record(state, type, at, size);
	else if (dwarf_tag(type) == DW_TAG_array_type)
		alignment = measure_array(state, type, at, size);
	else
		alignment = measure_scalar(state->shape, type, at, size);
	state->depth--;
	return alignment ?: 1;
}
/* NOLINTEND(misc-no-recursion) */

void shape_init(struct shape *shape, Dwarf_Die *type)
{
	*shape = (struct shape){ .size = type_size(type), .is_aggregate = type_is_record(type) };
	shape->alignment = measure(&(struct measuring){ .shape = shape }, type, 0);
}
