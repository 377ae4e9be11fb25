// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <float.h>

#include "elf/types.h"

#define TYPE_PARTS_MAX 64
#define NAME_SHOWN_MAX 128
#define UNSHOWN	       "{...}"

/* The table begins with an empty text. */
static u32 add_text(struct types *types, const char *text, size_t most)
{
	struct signatures *tables = types->tables;
	size_t len = strnlen(text, most), at = tables->text_size + 1;

	types->is_spoilt |= at + len >= SIGNATURES_TEXT_SIZE;
	if (!len || types->is_spoilt)
		return 0;
	memcpy(tables->text + at, text, len);
	tables->text_size += len + 1;
	return at;
}

static void add_words(struct types *types, const char *words)
{
	size_t len = strlen(types->pending), more = strnlen(words, NAME_SHOWN_MAX);

	types->is_spoilt |= len + more >= sizeof(types->pending);
	if (!types->is_spoilt)
		*(char *)mempcpy(types->pending + len, words, more) = '\0';
}

static void add_part(struct types *types, struct value_part part, u64 bit, u64 bits)
{
	struct signatures *tables = types->tables;

	types->is_spoilt |= tables->nr_parts == SIGNATURES_PARTS_MAX ||
			    tables->nr_parts - types->first_part == TYPE_PARTS_MAX ||
			    bit > 8ULL * VALUE_SIZE_MAX || bits > 8ULL * VALUE_SIZE_MAX - bit;
	part.before = add_text(types, types->pending, sizeof(types->pending));
	part.bit = bit;
	part.bits = bits;
	*types->pending = '\0';
	if (!types->is_spoilt)
		tables->parts[tables->nr_parts++] = part;
}

static bool is_char(Dwarf_Die *type)
{
	return type && dwarf_tag(type) == DW_TAG_base_type && type_size(type) == 1 &&
	       !strcmp(die_string(type, DW_AT_name), "char");
}

static enum part_kind kind_of_base(Dwarf_Die *type, u64 size)
{
	const char *name = die_string(type, DW_AT_name);

	switch (die_number(type, DW_AT_encoding, 0)) {
	case DW_ATE_boolean:
		return PART_BOOL;
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		return is_char(type) ? PART_CHAR : PART_SIGNED;
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_UTF:
		return is_char(type) ? PART_CHAR : PART_UNSIGNED;
	case DW_ATE_float:
	case DW_ATE_complex_float:
		/* These have the sizes of other floats. */
		if (strstr(name, "bf16") ||
		    (size == 16 && strstr(name, "128") && LDBL_MANT_DIG != 113))
			return PART_UNKNOWN;
		return PART_FLOAT;
	default:
		return PART_UNKNOWN;
	}
}

static struct value_part part_of_enum(struct types *types, Dwarf_Die *type)
{
	struct known_type *known = table_get(types->known, type->addr);
	struct signatures *tables = types->tables;
	struct value_part part = { .first_name = tables->nr_names, .is_flags = true };
	Dwarf_Die child, under;
	u64 encoding;

	if (known && known->has_names)
		return known->names;
	encoding = die_number(type_of(type, &under) ?: type, DW_AT_encoding, DW_ATE_signed);
	part.kind = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char ? PART_SIGNED :
										  PART_UNSIGNED;
	die_for_each_child(&child, type) {
		u64 number = die_number(&child, DW_AT_const_value, 0);

		if (dwarf_tag(&child) != DW_TAG_enumerator ||
		    tables->nr_names == SIGNATURES_NAMES_MAX)
			continue;
		tables->names[tables->nr_names++] = (struct value_name){
			number, add_text(types, die_string(&child, DW_AT_name), NAME_SHOWN_MAX)
		};
		part.nr_names++;
		part.is_flags &= !(number & (number - 1));
	}
	if (known && !types->is_spoilt) {
		known->has_names = true;
		known->names = part;
	}
	return part;
}

/* NOLINTBEGIN(misc-no-recursion): TYPE_DEPTH_MAX bounds it. */
static void describe(struct types *types, Dwarf_Die *type, u64 bit, u64 bits);

static void describe_record(struct types *types, Dwarf_Die *record, u64 bit)
{
	const char *comma = "";
	struct member member;
	Dwarf_Die child;

	add_words(types, "{");
	die_for_each_child(&child, record) {
		if (dwarf_tag(&child) == DW_TAG_variant_part)
			add_words(types, "...");
		if (!member_init(&member, &child) || types->is_spoilt)
			continue;
		add_words(types, comma);
		add_words(types, member.name);
		add_words(types, *member.name ? " = " : "");
		if (member.bit == UINT64_MAX)
			add_words(types, "?");
		else
			describe(types, &member.type, bit + member.bit, member.bits);
		comma = ", ";
	}
	add_words(types, "}");
}

/* One of several dimensions is shown as one row. */
static void describe_array(struct types *types, Dwarf_Die *array, u64 bit, u64 size)
{
	Dwarf_Die element;
	u64 each = type_of(array, &element) ? type_size(&element) : 0;

	if (each && is_char(&element)) {
		add_part(types, (struct value_part){ .kind = PART_CHARS }, bit, 8 * size);
		return;
	}
	add_words(types, "{");
	for (u64 at = 0; each && each <= size - at && !types->is_spoilt; at += each) {
		add_words(types, at ? ", " : "");
		describe(types, &element, bit + 8 * at, 0);
	}
	add_words(types, "}");
}

static void describe_scalar(struct types *types, Dwarf_Die *type, u64 bit, u64 bits)
{
	bool is_complex = die_number(type, DW_AT_encoding, 0) == DW_ATE_complex_float;
	struct value_part part = { .kind = PART_POINTER };

	bits /= 1 + is_complex;
	if (dwarf_tag(type) == DW_TAG_enumeration_type)
		part = part_of_enum(types, type);
	else if (!type_is_pointer(type))
		part.kind = kind_of_base(type, bits / 8);
	add_words(types, is_complex ? "{" : "");
	add_part(types, part, bit, bits);
	if (is_complex) {
		add_words(types, ", ");
		add_part(types, part, bit + bits, bits);
		add_words(types, "}");
	}
}

static void describe(struct types *types, Dwarf_Die *type, u64 bit, u64 bits)
{
	u64 size = type_size(type);

	if (size > VALUE_SIZE_MAX || types->depth == TYPE_DEPTH_MAX) {
		add_words(types, UNSHOWN);
		return;
	}
	types->depth++;
	if (type_is_record(type))
		describe_record(types, type, bit);
	else if (dwarf_tag(type) == DW_TAG_array_type)
		describe_array(types, type, bit, size);
	else
		describe_scalar(types, type, bit, bits ?: 8 * size);
	types->depth--;
}
/* NOLINTEND(misc-no-recursion) */

/* Rust's and Go's strings, and C++'s views of one. */
static bool find_slice(Dwarf_Die *record, struct value_type *slice)
{
	static const char view[] = "basic_string_view<char,";
	const char *name = die_string(record, DW_AT_name);
	unsigned int pointers = 0, others = 0;
	struct member member;
	Dwarf_Die child;

	if (!type_is_record(record) || type_size(record) != 2 * sizeof(u64) ||
	    (strcmp(name, "&str") != 0 && strncmp(name, view, strlen(view)) != 0 &&
	     (strcmp(name, "string") != 0 || die_language(record) != DW_LANG_Go)))
		return false;
	die_for_each_child(&child, record) {
		if (!member_init(&member, &child))
			continue;
		if (member.bit != 0 && member.bit != 64)
			return false;
		if (type_is_pointer(&member.type))
			slice->pointer_at = member.bit / 8;
		*(type_is_pointer(&member.type) ? &pointers : &others) += 1;
	}
	slice->length_at = sizeof(u64) - slice->pointer_at;
	return pointers == 1 && others == 1;
}

static struct value_type describe_whole(struct types *types, Dwarf_Die *type)
{
	struct value_type whole = { .first_part = types->tables->nr_parts, .form = VALUE_SLICE };
	Dwarf_Die target;

	if (dwarf_tag(type) == DW_TAG_pointer_type && is_char(type_of(type, &target)))
		return (struct value_type){ .form = VALUE_STRING };
	if (find_slice(type, &whole))
		return whole;
	types->first_part = whole.first_part;
	types->is_spoilt = false;
	*types->pending = '\0';
	describe(types, type, 0, 0);
	if (*types->pending)
		add_part(types, (struct value_part){ 0 }, 0, 0);
	if (types->is_spoilt) {
		types->tables->nr_parts = whole.first_part;
		types->is_spoilt = false;
		memcpy(types->pending, UNSHOWN, sizeof(UNSHOWN));
		add_part(types, (struct value_part){ 0 }, 0, 0);
	}
	whole.form = VALUE_PARTS;
	whole.nr_parts = types->tables->nr_parts - whole.first_part;
	return whole;
}

const struct known_type *types_get(struct types *types, Dwarf_Die *type)
{
	struct known_type *known = table_get(types->known, type->addr);

	if (known && !known->is_described) {
		known->is_described = true;
		shape_init(&known->shape, type);
		known->type = describe_whole(types, type);
	}
	return known;
}
