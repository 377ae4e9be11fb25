// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <sys/reg.h>

#include "luajit/debugger/cpu.h"

const unsigned int lua_cpu_machine = EM_X86_64;
const char *const lua_cpu_name = "x86-64";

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

const char *lua_cpu_register(unsigned int number)
{
	static const char *const names[] = {
		"rax",	"rcx",	"rdx",	 "rbx",	  "rsp",   "rbp",   "rsi",   "rdi",
		"r8",	"r9",	"r10",	 "r11",	  "r12",   "r13",   "r14",   "r15",
		"xmm0", "xmm1", "xmm2",	 "xmm3",  "xmm4",  "xmm5",  "xmm6",  "xmm7",
		"xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15",
	};

	return number < ARRAY_SIZE(names) ? names[number] : "";
}
