/* SPDX-License-Identifier: GPL-2.0 */
/* A file's named functions. */
#ifndef ELF_FUNCTIONS_H
#define ELF_FUNCTIONS_H

#include "base/text.h"
#include "elf/frames.h"
#include "elf/symbols.h"

/* All the symbols at one address. */
struct elf_function {
	u64 address;
	u64 size;	  /* without its cold parts; 0 if unknown */
	const char *name; /* to show: the best symbol, demangled. Escape it */
	/* The best first: exported, then current, then with the fewest leading underscores. */
	const struct elf_symbol *symbols;
	size_t symbol_count;
	bool is_resolver; /* an IFUNC: it runs once, to choose the function of this name */
	bool is_variant;  /* of one: see elf/variants.h */
	enum elf_abi abi;
	const struct elf_cold_part *cold; /* the first of those that have a name, or NULL */
};

/* Code that the compiler moved out of a function, and named FUNCTION.cold or the like. */
struct elf_cold_part {
	u64 address;
	u64 size;
	struct elf_function *parent;	  /* NULL if that is not certain */
	const struct elf_cold_part *next; /* of the same parent */
};

struct elf_functions {
	struct elf_file *file;
	struct elf_function *items; /* by address. Cold parts are not among them */
	size_t count;
	bool is_go;
	u32 go_id_offset; /* see elf_go_id_offset() */

	struct elf_symbols symbols;
	struct elf_frames frames;
	struct elf_cold_part *cold; /* by address */
	size_t cold_count;
	u64 rseq_start, rseq_size; /* the descriptors of restartable sequences */
	u64 budget;		   /* see ELF_DECODE_PASSES */
};

/* No functions is no failure, and a failure leaves nothing to free. @file must outlive them. */
int elf_functions_init(struct elf_functions *functions, struct elf_file *file);
void elf_functions_deinit(struct elf_functions *functions);

/* The function whose body or named cold part holds @address, or NULL. */
const struct elf_function *elf_functions_at(const struct elf_functions *functions, u64 address);
/* The same, or else @nameless, which it fills in from the unwind table of a stripped file. */
const struct elf_function *elf_functions_around(const struct elf_functions *functions, u64 address,
						struct elf_function *nameless);
const struct elf_cold_part *elf_functions_cold_at(const struct elf_functions *functions,
						  u64 address);

/* Whether @glob matches a name as it is shown. */
bool elf_name_matches(const char *name, const char *glob);
/* Whether @glob matches any of its symbols: raw, demangled, or as SYMBOL@VERSION. */
bool elf_function_matches(const struct elf_function *function, const char *glob);

/*
 * Whether it is a copy that the compiler has made of a function that @glob matches, such as
 * NAME.constprop.0, and so takes some of its calls. Its arguments may differ.
 */
bool elf_function_is_copy(const struct elf_function *function, const char *glob);

/* Whether symbol @index only repeats an earlier name, as .symtab does those of .dynsym. */
bool elf_function_repeats_symbol(const struct elf_function *function, size_t index);

/* Adds to @near a few names that @glob may be a slip for. */
int elf_functions_suggest(const struct elf_functions *functions, const char *glob,
			  struct strings *near);

#endif
