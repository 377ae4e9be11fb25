// SPDX-License-Identifier: GPL-2.0
/*
 * A stub of the PLT, or with -fno-plt a caller, takes the slot's page with adrp, loads the slot,
 * and branches to what it got. The site is that branch, where the arguments are all in place.
 */
#include "arch/aarch64/insn.h"
#include "elf/cpu.h"

/* How many instructions may lie between two of those. */
#define IMPORT_REACH 12

_Static_assert((2 * IMPORT_REACH + 1) * A64_LENGTH <= CPU_IMPORT_SIZE, "a use must fit");

bool cpu_find_import(const u8 *code, size_t size, u64 address, size_t *at, size_t end,
		     struct import_use *use)
{
	for (size_t i = *at + (-(address + *at) % A64_LENGTH); i < end && i + A64_LENGTH <= size;
	     i += A64_LENGTH) {
		u32 page = a64_word(code + i), load;
		size_t next = i + A64_LENGTH;

		if (!a64_is_adrp(page))
			continue;
		load = a64_find_use(code, size, &next, IMPORT_REACH, a64_rd(page), 0xffc00000,
				    0xf9400000);
		next += A64_LENGTH;
		if (!load || !a64_find_use(code, size, &next, IMPORT_REACH, a64_rd(load),
					   0xffdffc1f, 0xd61f0000))
			continue;
		*use = (struct import_use){
			.slot = a64_address(page, address + i) +
				a64_field(load, 10, 12) * sizeof(u64),
			.address = address + next,
		};
		*at = i + A64_LENGTH;
		return true;
	}
	return false;
}
