/* SPDX-License-Identifier: GPL-2.0 */
/* What a file defines, from .dynsym, and from .symtab or else its debug file's. */
#ifndef ELF_SYMBOLS_H
#define ELF_SYMBOLS_H

#include "elf/file.h"

/* A file with more than these is refused. */
#define ELF_MAX_SYMBOLS	   (1U << 22)
#define ELF_MAX_NAME_BYTES (512U << 20)

/* Where a function finds its arguments. */
enum elf_abi {
	ELF_ABI_C,
	ELF_ABI_GO,
	ELF_ABI_GO_STACK,   /* Go's assembly, and all Go before 1.17 */
	ELF_ABI_GO_UNKNOWN, /* one of those two */
};

struct elf_symbol {
	u64 address;
	u64 size;
	const char *name;    /* without its version */
	const char *version; /* or NULL */
	u32 unit;	     /* of a local symbol: tells its source file from others. Else 0 */
	u8 type;	     /* STT_ */
	u8 binding;	     /* STB_ */
	u8 abi;		     /* if it is from Go's table. Else ELF_ABI_C, which says nothing */
	bool exported;
	bool outdated; /* not the default version of its name */
	bool owns_name;
};

/* A word of the GOT that the loader fills with a symbol's address. */
struct elf_slot {
	const char *name;
	u64 address;
	u64 own; /* where the file itself defines the symbol, or 0 */
	bool of_plt;
	bool imported; /* the file does not define the symbol */
};

struct elf_symbols {
	const struct elf_file *file;
	struct elf_symbol *items;
	size_t count;
	bool stripped;	    /* there is no .symtab */
	bool from_go_table; /* some were added from there */
	size_t name_bytes;
	struct elf_slot *slots;
	size_t slot_count;
};

/* Leaves nothing to free if it fails. @file must outlive @symbols. */
int elf_symbols_init(struct elf_symbols *symbols, struct elf_file *file);
void elf_symbols_deinit(struct elf_symbols *symbols);

/* Adds one from elsewhere, with a copy of its name. Call it before elf_symbols_index(). */
int elf_symbols_add_copy(struct elf_symbols *symbols, const struct elf_symbol *symbol);

/* Orders by address, and at one address puts first the name that is best to show. */
int elf_symbol_compare(const void *left, const void *right);

/* These two go through every symbol, and give NULL if none fits. The best that starts there: */
const struct elf_symbol *elf_symbols_at(const struct elf_symbols *symbols, u64 address);
/* The first of that name. Before elf_symbols_index(), exported ones come first. */
const struct elf_symbol *elf_symbols_named(const struct elf_symbols *symbols, const char *name);

/* Sorts by name, for the three that follow. */
int elf_symbols_index(struct elf_symbols *symbols);
/* NULL if there is none, or if the name has several addresses, as static variables may. */
const struct elf_symbol *elf_symbols_find(const struct elf_symbols *symbols, const char *name);
/* Among several of a name: the one local to @unit, or else the global one. */
const struct elf_symbol *elf_symbols_find_in(const struct elf_symbols *symbols, const char *name,
					     u32 unit);
/* The address of the GOT slot that the loader fills with the address of @name, or 0. */
u64 elf_symbols_slot(const struct elf_symbols *symbols, const char *name);

/* Calls @each, until it fails, with the slots of @file. */
int elf_slots_each(const struct elf_file *file,
		   int (*each)(void *data, const struct elf_slot *slot), void *data);

#endif
