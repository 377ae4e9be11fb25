// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdio.h>

#include "elf/cpu.h"
#include "event/event_text.h"
#include "probe/numbers.h"
#include "probe/typed.h"

/* A value, put together from its pieces. */
struct contents {
	const struct signatures *tables;
	u8 bytes[VALUE_SIZE_MAX];
	u64 known; /* a bit for each */
};

struct words {
	size_t len;
	char text[ARG_TEXT_MAX + 1];
};

static void words_add(struct words *words, const char *more)
{
	size_t len = strnlen(more, ARG_TEXT_MAX - words->len);

	*(char *)mempcpy(words->text + words->len, more, len) = '\0';
	words->len += len;
}

static struct arg word(const char *text)
{
	return (struct arg){ .kind = ARG_WORD, .text = text };
}

static u64 bits_from(unsigned int first, unsigned int end)
{
	return (1ULL << end) - (1ULL << first);
}

static bool contents_have(const struct contents *contents, const struct value_part *part)
{
	return !(bits_from(part->bit / 8, (part->bit + part->bits + 7) / 8) & ~contents->known);
}

/* Of a part that has from 1 to 128 bits. */
static void contents_read(const struct contents *contents, const struct value_part *part,
			  u64 words[2])
{
	unsigned int last = part->bit + part->bits - 1;
	bool negative = part->kind == PART_SIGNED && (contents->bytes[last / 8] >> last % 8 & 1);
	__uint128_t number = negative ? ~(__uint128_t)0 : 0;

	for (unsigned int i = last + 1; i-- > part->bit;)
		number = number << 1 | (contents->bytes[i / 8] >> i % 8 & 1);
	words[0] = number;
	words[1] = number >> 64;
}

/* Its name, or those of its bits. False if it has neither. */
static bool name_number(const struct signatures *tables, const struct value_part *part, u64 number,
			struct words *words)
{
	const struct value_name *names = &tables->names[part->first_name];

	for (size_t i = 0; i < part->nr_names; i++) {
		if (names[i].number == number) {
			words_add(words, tables->text + names[i].text);
			return true;
		}
	}
	for (size_t i = 0; part->is_flags && i < part->nr_names; i++) {
		if (!(names[i].number & number))
			continue;
		number &= ~names[i].number;
		words_add(words, words->len ? "|" : "");
		words_add(words, tables->text + names[i].text);
	}
	return words->len && !number;
}

/* The text of the result, if it has one, may be in @scratch. */
static struct arg part_value(const struct contents *contents, const struct value_part *part,
			     struct words *scratch)
{
	const struct arg unknown = { .kind = ARG_UNKNOWN };
	u64 words[2];

	scratch->len = 0;
	if (!contents_have(contents, part))
		return unknown;
	if (part->kind == PART_CHARS) {
		snprintf(scratch->text, sizeof(scratch->text), "%.*s", part->bits / 8,
			 contents->bytes + part->bit / 8);
		return (struct arg){ .kind = ARG_STRING, .text = scratch->text };
	}
	if (!part->bits || part->bits > 128)
		return unknown;
	contents_read(contents, part, words);
	if (name_number(contents->tables, part, words[0], scratch))
		return word(scratch->text);
	switch (part->kind) {
	case PART_BOOL:
		return words[0] > 1 ? number_of_wide(words, false, scratch->text) :
				      word(words[0] ? "true" : "false");
	case PART_CHAR:
		return (struct arg){ .kind = isprint((u8)words[0]) ? ARG_CHAR : ARG_UINT,
				     .number = words[0] };
	case PART_SIGNED:
	case PART_UNSIGNED:
		return number_of_wide(words, part->kind == PART_SIGNED, scratch->text);
	case PART_POINTER:
		return (struct arg){ .kind = ARG_HEX, .number = words[0] };
	case PART_FLOAT:
		return number_of_float(words, part->bits / 8, scratch->text);
	default:
		return unknown;
	}
}

static u8 *put_parts(u8 *to, enum arg_role role, const struct value_type *type,
		     const struct contents *contents)
{
	const struct signatures *tables = contents->tables;
	const struct value_part *parts = &tables->parts[type->first_part];
	bool has_numbers = false;
	struct words all, scratch;
	struct short_text number;

	if (type->nr_parts == 1 && !parts->before)
		return arg_put(to, role, part_value(contents, parts, &scratch));
	all.len = 0;
	for (const struct value_part *part = parts; part < parts + type->nr_parts; part++) {
		const char *quote;
		struct arg arg;

		words_add(&all, tables->text + part->before);
		if (part->kind == PART_NONE)
			continue;
		has_numbers = true;
		arg = part_value(contents, part, &scratch);
		quote = arg.kind == ARG_STRING ? "\"" : arg.kind == ARG_CHAR ? "'" : "";
		words_add(&all, quote);
		words_add(&all, arg_text(&arg, &number));
		words_add(&all, quote);
	}
	if (!all.len || (has_numbers && !contents->known))
		return arg_put_unknown(to, role);
	return arg_put_text(to, role, ARG_WORD, all.text);
}

static void contents_add(struct contents *contents, const struct value_piece *piece, u64 number)
{
	number &= ~piece->cleared;
	memcpy(contents->bytes + piece->at, &number, piece->size);
	contents->known |= bits_from(piece->at, piece->at + piece->size);
}

u8 *typed_put_result(u8 *to, const struct signatures *tables, const struct typed_value *result,
		     u64 number)
{
	struct contents contents = { .tables = tables };

	if (result->type.form != VALUE_PARTS)
		return arg_put_unknown(to, ROLE_RESULT);
	for (size_t i = 0; i < result->place.count; i++) {
		const struct value_piece *piece = &result->place.pieces[i];

		if (piece->fetch.base == cpu.result && !piece->fetch.flags)
			contents_add(&contents, piece, number);
	}
	return put_parts(to, ROLE_RESULT, &result->type, &contents);
}

bool typed_values_are_alike(const struct typed_value *a, const struct typed_value *b)
{
	bool are_alike =
		a->type.form == b->type.form && a->type.nr_parts == b->type.nr_parts &&
		(a->type.first_part == b->type.first_part || a->type.form == VALUE_STRING) &&
		a->place.count == b->place.count;

	for (size_t i = 0; are_alike && i < a->place.count; i++)
		are_alike = !memcmp(&a->place.pieces[i].fetch, &b->place.pieces[i].fetch,
				    sizeof(struct iotrace_fetch));
	return are_alike && a->type.form != VALUE_SLICE;
}

u8 *typed_put(u8 *to, enum arg_role role, const struct shown *shown, const struct values *values)
{
	struct contents contents = { .tables = shown->tables };
	const struct typed_value *value = shown->typed;
	u64 number;

	if (value->type.form == VALUE_PARTS) {
		for (size_t i = 0; i < value->place.count; i++)
			if (values_get(values, shown->pieces[i], &number))
				contents_add(&contents, &value->place.pieces[i], number);
		return put_parts(to, role, &value->type, &contents);
	}
	if (!values_get(values, shown->value, &number))
		return arg_put_unknown(to, role);
	if (values->strings[shown->value])
		return arg_put_text(to, role, ARG_STRING, values->strings[shown->value]);
	return number ? arg_put_unknown(to, role) : arg_put_text(to, role, ARG_WORD, "NULL");
}
