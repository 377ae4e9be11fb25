/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The places where a file hands control to a function of another file: its stub in the PLT, or
 * with -fno-plt each call. A site there sees the function's arguments, and leaves its file alone.
 */
#ifndef ELF_IMPORTS_H
#define ELF_IMPORTS_H

#include "elf/sites.h"

/* One search follows no more words of the GOT. */
#define ELF_IMPORTS_MAX 256

/*
 * Calls @each, until it fails, with every such site for each of @count @names, and the index
 * of that name. A name may be NULL. A site stands for the function's entry.
 */
int elf_imports_each(const struct elf_file *file, const char *const *names, size_t count,
		     int (*each)(void *data, size_t name, const struct elf_site *site), void *data);

/* Where a file has its PLT. */
struct elf_stubs {
	const struct elf_file *file;
	struct elf_range tables[3];
};

void elf_stubs_init(struct elf_stubs *stubs, const struct elf_file *file);
bool elf_stubs_contain(const struct elf_stubs *stubs, u64 address);
/* The word of the GOT that the stub at @address jumps through, or 0 if there is no stub. */
u64 elf_stub_slot(const struct elf_stubs *stubs, u64 address);
/* Whether @address is a word of the GOT that has a symbol. If so, it sets @slot. */
bool elf_slot_at(const struct elf_file *file, u64 address, struct elf_slot *slot);

#endif
