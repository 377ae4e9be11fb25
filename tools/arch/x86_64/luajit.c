// SPDX-License-Identifier: GPL-2.0
/* The facts about x86-64 that the cpu.h of luajit/ ask for. */
#include <sys/reg.h>

#include "luajit/debugger/cpu.h"
#include "luajit/trace/cpu.h"

const struct interpreter_cpu interpreter_cpu = {
	.dispatch = { 0x41, 0xff, 0x24, 0xee }, /* jmp *(%r14,%rbp,8) */
	.jumps_min = 24,
	.landing = 0xfa1e0ff3, /* endbr64 */
	.landing_mask = UINT32_MAX,
	.count = 7,
	.handlers = {
		{ true, LUA_OP_IFUNCF, IOTRACE_LUA_ENTRY, "\x4c\x8b\x7b\xb4", 4, 0 },
		{ true, LUA_OP_JFUNCF, IOTRACE_LUA_ENTRY, "\x4c\x8b\x7b\xb4", 4, 0 },
		{ true, LUA_OP_IFUNCV, IOTRACE_LUA_VARARG_ENTRY, "\x8d\x2c\xc5\x0b\x00\x00\x00", 7, 0 },
		{ false, LUA_OP_RET, IOTRACE_LUA_RETURN, "\xc1\xe1\x03", 3, 0 },
		{ false, LUA_OP_RET + 1, IOTRACE_LUA_RETURN, "\x48\x8b\x5a\xf8", 4, 0 },
		{ false, LUA_OP_RET + 2, IOTRACE_LUA_RETURN, "\xc1\xe1\x03", 3, 0 },
		{ false, LUA_OP_CALLT, IOTRACE_LUA_TAIL, "\x48\x8d\x4c\xca\x10", 5, 0 },
	},
	.ends = {
		/* BC_RET_Z: mov %rdx, %r15; sub $1, %eax; je; mov (%r15,%rcx), %rbp */
		{ IOTRACE_LUA_C_RETURN, "\x49\x89\xd7\x83\xe8\x01\x74\x11\x49\x8b\x2c\x0f", 12, 0 },
		/* vm_return: xor $1, %rbx; test $3, %ebx */
		{ IOTRACE_LUA_C_RETURN, "\x48\x83\xf3\x01\xf7\xc3\x03\x00\x00\x00", 10, 0 },
		/* fff_res1: mov $2, %eax; mov %eax, (%rsp); and where all have joined, test $3, %ebx */
		{ IOTRACE_LUA_BUILTIN_RETURN, "\xb8\x02\x00\x00\x00\x89\x04\x24\xf7\xc3\x03", 11, 8 },
		/* vm_unwind_c: mov %esi, %eax; mov %rdi, %rsp. The unwinder lands after those. */
		{ IOTRACE_LUA_CATCH, "\x89\xf0\x48\x89\xfc", 5, 5 },
		/* vm_unwind_ff: and $-4, %rdi; mov %rdi, %rsp. Likewise. */
		{ IOTRACE_LUA_CATCH, "\x48\x83\xe7\xfc\x48\x89\xfc", 7, 7 },
	},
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
