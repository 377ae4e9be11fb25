// SPDX-License-Identifier: GPL-2.0
/* The facts about x86-64 that elf/ and unwind/ ask for. */
#include <elf.h>

#include "arch/x86_64/encoding.h"
#include "arch/x86_64/insn.h"
#include "elf/cpu.h"
#include "elf/sites.h"
#include "unwind/cpu.h"

#define DWARF(reg) ((reg)-X86_RAX)

const struct cpu cpu = {
	.name = "x86-64",
	.machine = EM_X86_64,
	.got_relocation = R_X86_64_GLOB_DAT,
	.plt_relocation = R_X86_64_JUMP_SLOT,
	.cache_flags = 0x0303,
	.library_path =
		"/lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu:/lib64:/usr/lib64:/lib:/usr/lib:/usr/local/lib",
	.lib_token = "lib/x86_64-linux-gnu:lib64:lib",
	.platform = "x86_64",
	.stack_register = DWARF(X86_RSP),
	.general_registers = DWARF(X86_RIP),
	.first_vector = 17,
	.vector_registers = 16,
	.operand_brackets = "()",
	.entry_frame = 8,
	.context_stack = 160,
	.jump_stack = 48,
	.jump_guard = { .offset = 48,
			.size = sizeof(u64),
			.flags = IOTRACE_FETCH_MEMORY | IOTRACE_FETCH_THREAD },
	.c_arguments = { X86_RDI, X86_RSI, X86_RDX, X86_RCX, X86_R8, X86_R9 },
	.go_arguments = { X86_RAX, X86_RBX, X86_RCX, X86_RDI, X86_RSI, X86_R8, X86_R9, X86_R10,
			  X86_R11 },
	.result = X86_RAX,
	.go_register = X86_R14,
	.return_address = { .base = X86_RSP, .size = sizeof(u64), .flags = IOTRACE_FETCH_MEMORY },
	.go_condition = 6, /* below or equal */
};

u64 cpu_unscramble(u64 pointer, u64 guard)
{
	return (pointer >> 17 | pointer << (64 - 17)) ^ guard;
}

bool cpu_may_change_vectors(const u8 *code, size_t size)
{
	struct x86_encoding raw;

	if (!x86_encoding_read(code, size, &raw) || raw.is_vector)
		return true;
	/* The x87's opcodes; and of the longer ones, all but endbr64 and the nops. */
	return raw.map == MAP_ONE_BYTE ? (raw.opcode & 0xf8) == 0xd8 :
					 raw.map != MAP_0F || (raw.opcode & 0xfe) != 0x1e;
}

bool elf_site_taken(const struct elf_site *site, u64 flags)
{
	bool carry = flags & 1 << 0, parity = flags & 1 << 2, zero = flags & 1 << 6;
	bool sign = flags & 1 << 7, overflow = flags & 1 << 11;
	/* In the order of the opcodes, whose lowest bit negates. */
	const bool holds[] = {
		overflow,
		carry,
		zero,
		carry || zero,
		sign,
		parity,
		sign != overflow,
		zero || sign != overflow,
	};

	return holds[site->condition >> 1 & 7] != (site->condition & 1);
}

const struct stack_cpu stack_cpu = {
	.registers = DWARF(X86_RIP) + 1,
	.program_counter = DWARF(X86_RIP),
	.frame_pointer = DWARF(X86_RBP),
	.preserved = REG_BIT(X86_RBX) | REG_BIT(X86_RBP) | REG_BIT(X86_R12) | REG_BIT(X86_R13) |
		     REG_BIT(X86_R14) | REG_BIT(X86_R15),
};
