// SPDX-License-Identifier: GPL-2.0
/* The facts about x86-64 that each layer's cpu.h asks for. */
#include <elf.h>
#include <sys/reg.h>

#include "arch/x86_64/insn.h"
#include "elf/cpu.h"
#include "luajit/debugger/cpu.h"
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
	.operand_brackets = "()",
	.entry_frame = 8,
	.context_stack = 160,
	.jump_stack = 48,
	.jump_guard = 48,
};

u64 cpu_unscramble(u64 pointer, u64 guard)
{
	return (pointer >> 17 | pointer << (64 - 17)) ^ guard;
}

const struct stack_cpu stack_cpu = {
	.registers = DWARF(X86_RIP) + 1,
	.program_counter = DWARF(X86_RIP),
	.preserved = X86_BIT(X86_RBX) | X86_BIT(X86_RBP) | X86_BIT(X86_R12) | X86_BIT(X86_R13) |
		     X86_BIT(X86_R14) | X86_BIT(X86_R15),
};

const struct lua_cpu lua_cpu = {
	.registers =
		"rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15 xmm0 xmm1 xmm2\n"
		"xmm3 xmm4 xmm5 xmm6 xmm7 xmm8 xmm9 xmm10 xmm11 xmm12 xmm13 xmm14 xmm15",
	.ctype_buckets = { 208, 216, 256, 264 },
};

struct lua_regs lua_cpu_regs(const elf_gregset_t registers)
{
	return (struct lua_regs){
		.ip = registers[RIP],
		.sp = registers[RSP],
		.base = registers[RDX],
		.pc = registers[RBX],
		.kept_base = registers[RBP],
	};
}
