// SPDX-License-Identifier: GPL-2.0
/* The facts about arm64 that elf/ and unwind/ ask for. */
#include <elf.h>

#include "arch/aarch64/insn.h"
#include "elf/cpu.h"
#include "elf/sites.h"
#include "unwind/cpu.h"

/* Where a ucontext_t has x0, which the other registers follow in DWARF's order. */
#define CONTEXT_REGISTERS 184
#define SIGINFO_SIZE	  128

const struct cpu cpu = {
	.name = "arm64",
	.machine = EM_AARCH64,
	.got_relocation = R_AARCH64_GLOB_DAT,
	.plt_relocation = R_AARCH64_JUMP_SLOT,
	.cache_flags = 0x0a03,
	.library_path =
		"/lib/aarch64-linux-gnu:/usr/lib/aarch64-linux-gnu:/lib64:/usr/lib64:/lib:/usr/lib:/usr/local/lib",
	.lib_token = "lib/aarch64-linux-gnu:lib64:lib",
	.platform = "aarch64",
	.stack_register = A64_SP,
	.general_registers = A64_PC,
	.first_vector = 64,
	.vector_registers = 32,
	.operand_brackets = "[]",
	.entry_frame = 0,
	.steps_warn = true,
	.context_stack = CONTEXT_REGISTERS + A64_SP * sizeof(u64),
	.jump_stack = 104,
	/* glibc keeps it in a variable of the loader's, and takes it from here. */
	.jump_guard = { .base = IOTRACE_REG_RANDOM,
			.offset = 8,
			.size = sizeof(u64),
			.flags = IOTRACE_FETCH_MEMORY },
	.c_arguments = { A64_X(0), A64_X(1), A64_X(2), A64_X(3), A64_X(4), A64_X(5), A64_X(6),
			 A64_X(7) },
	.go_arguments = { A64_X(0), A64_X(1), A64_X(2), A64_X(3), A64_X(4), A64_X(5), A64_X(6),
			  A64_X(7), A64_X(8), A64_X(9), A64_X(10), A64_X(11), A64_X(12), A64_X(13),
			  A64_X(14), A64_X(15) },
	.result = A64_X(0),
	.go_register = A64_X(28),
	.return_address = { .base = A64_X(A64_LINK), .size = sizeof(u64) },
	.go_condition = 9, /* lower or same */
};

u64 cpu_unscramble(u64 pointer, u64 guard)
{
	return pointer ^ guard;
}

/* Bits 25 to 28 give the class: below 4 are SME and SVE. Of a load, bit 26 means a vector. */
bool cpu_may_change_vectors(const u8 *code, size_t size)
{
	u32 class = size == A64_LENGTH ? a64_field(a64_word(code), 25, 4) : 0;

	return class < 4 || (class & 6) == 6;
}

static bool condition_holds(u8 condition, u64 flags)
{
	bool negative = flags >> 31 & 1, zero = flags >> 30 & 1;
	bool carry = flags >> 29 & 1, overflow = flags >> 28 & 1;
	const bool holds[] = {
		zero,
		carry,
		negative,
		overflow,
		carry && !zero,
		negative == overflow,
		!zero && negative == overflow,
		true,
	};

	return holds[condition >> 1 & 7];
}

bool elf_site_taken(const struct elf_site *site, u64 tested)
{
	u8 condition = site->condition & ~1;
	bool holds;

	if (condition >= A64_IF_BIT_CLEAR)
		holds = !(tested >> (condition - A64_IF_BIT_CLEAR) / 2 & 1);
	else if (condition >= A64_IF_ZERO_32)
		holds = !(condition == A64_IF_ZERO_32 ? (u32)tested : tested);
	else
		holds = condition_holds(condition, tested);
	return holds != (site->condition & 1);
}

const struct stack_cpu stack_cpu = {
	.registers = A64_PC + 1,
	.program_counter = A64_PC,
	.frame_pointer = A64_LINK - 1,
	.link_register = A64_LINK,
	/* From x19 to the link register, which a leaf has no need to save. */
	.preserved = (1ULL << (A64_LINK + 1)) - (1ULL << 19),
	.signal_return = "__kernel_rt_sigreturn",
	.signal_registers = SIGINFO_SIZE + CONTEXT_REGISTERS,
};
