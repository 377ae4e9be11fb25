// SPDX-License-Identifier: GPL-2.0
/*
 * This searches bytes, and decodes nothing. Six given bytes, of which four depend on their own
 * address, do not turn up by chance.
 */
#include <string.h>

#include "elf/cpu.h"

/* call *slot(%rip) and jmp *slot(%rip): the opcode, one of these two, and the distance. */
#define OPCODE	   0xff
#define MODRM_CALL 0x15
#define MODRM_JUMP 0x25
#define LENGTH	   6

bool cpu_find_import(const u8 *code, size_t size, u64 address, size_t *at, size_t end,
		     struct import_use *use)
{
	__s32 distance;

	for (size_t i = *at; i < end && i + LENGTH <= size; i++) {
		if (code[i] != OPCODE || (code[i + 1] != MODRM_CALL && code[i + 1] != MODRM_JUMP))
			continue;
		memcpy(&distance, code + i + 2, sizeof(distance));
		use->address = address + i;
		use->slot = use->address + LENGTH + distance;
		use->sp_adjust = code[i + 1] == MODRM_CALL ? -(s64)cpu.entry_frame : 0;
		*at = i + 1;
		return true;
	}
	return false;
}
