/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The calls in a file, and the jumps that leave a function. It decodes without following the flow,
 * so it may take data for one, and only says where to look.
 */
#ifndef ELF_TRANSFERS_H
#define ELF_TRANSFERS_H

#include "elf/functions.h"

/* The target of a transfer that goes through a pointer. */
#define ELF_ANYWHERE 0

struct elf_transfer {
	u64 to; /* code of this file, even by way of the PLT; or the GOT's word for an import */
	u64 at;
	bool is_call;
	bool is_taken; /* for the user */
};

struct elf_transfers {
	struct elf_transfer *items; /* by target */
	size_t count;
};

/* Call elf_transfers_deinit() in either case. */
int elf_transfers_init(struct elf_transfers *transfers, struct elf_functions *functions);
void elf_transfers_deinit(struct elf_transfers *transfers);

/* Gives the first of those to @target, and returns how many there are. */
size_t elf_transfers_to(const struct elf_transfers *transfers, u64 target,
			struct elf_transfer **first);

#endif
