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
