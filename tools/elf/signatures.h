/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where DWARF and the calling convention put the arguments and results of functions, and how their
 * types are shown. A worker works that out, and leaves only flat tables.
 */
#ifndef ELF_SIGNATURES_H
#define ELF_SIGNATURES_H

#include "elf/functions.h"
#include "elf/usdt.h"

/* The contents of a larger value are not shown. */
#define VALUE_SIZE_MAX 32
#define VALUE_PIECES   4
/* Any more are not shown. */
#define SIGNATURE_RESULTS_MAX 4

#define SIGNATURES_PARTS_MAX (1U << 20)
#define SIGNATURES_NAMES_MAX (1U << 20)
#define SIGNATURES_TEXT_SIZE (32U << 20)

/* Some bytes of a value. The stack pointer in the fetch is that at the function's start. */
struct value_piece {
	struct iotrace_fetch fetch;
	u64 cleared; /* bits of what is fetched that are no part of it */
	u8 at, size;
};

/* With no pieces, it is not known. */
struct value_place {
	u8 count;
	struct value_piece pieces[VALUE_PIECES];
};

enum part_kind {
	PART_NONE,
	PART_UNKNOWN,
	PART_SIGNED,
	PART_UNSIGNED,
	PART_POINTER,
	PART_CHAR,
	PART_CHARS, /* an array of them */
	PART_BOOL,
	PART_FLOAT,
};

/* Some text, such as "{x = ", and then a number. Text is given by where it begins in the table. */
struct value_part {
	u32 before;
	u32 first_name, nr_names; /* of an enum */
	u16 bit, bits;
	u8 kind;
	u8 is_flags; /* each name is of one bit */
};

struct value_name {
	u64 number;
	u32 text;
};

enum value_form {
	VALUE_NONE, /* as the result of a function that has none */
	VALUE_PARTS,
	VALUE_STRING, /* a pointer to one */
	VALUE_SLICE,  /* a pointer to one, and its length */
};

struct value_type {
	u32 first_part, nr_parts;
	u8 form;
	u8 pointer_at, length_at;
};

#define UNKNOWN_TYPE ((struct value_type){ .form = VALUE_PARTS })

struct typed_value {
	struct value_type type;
	struct value_place place;
};

struct signature {
	u8 found;
	u8 nr_args, nr_results;
	u8 has_more; /* it is variadic, or has too many */
	struct typed_value args[USDT_MAX_ARGS];
	struct typed_value results[SIGNATURE_RESULTS_MAX]; /* only Go has several */
};

struct signatures {
	struct value_part parts[SIGNATURES_PARTS_MAX];
	struct value_name names[SIGNATURES_NAMES_MAX];
	char text[SIGNATURES_TEXT_SIZE];
	u32 nr_parts, nr_names, text_size;
	size_t count;
	struct signature items[]; /* one for each question */
};

struct signature_question {
	u64 address; /* of the function */
	u64 site;    /* of its entry */
	u64 intact;  /* up to here its code goes straight on, and changes no argument's register */
	const struct elf_function *function;
};

/*
 * @questions are sorted by address. *@signatures is NULL if @file has no DWARF. Otherwise every
 * index in it is within its table, and every piece and part within VALUE_SIZE_MAX.
 */
int signatures_create(struct elf_file *file, const struct signature_question *questions,
		      size_t count, struct signatures **signatures);
/* Takes NULL. */
void signatures_destroy(struct signatures *signatures);

#endif
