// SPDX-License-Identifier: GPL-2.0
/* The facts about arm64 that the cpu.h of luajit/ ask for. */
#include "luajit/debugger/cpu.h"
#include "luajit/trace/cpu.h"

#define LOAD_LIMIT	"\xe0\x1a\x40\xf9" /* ldr x0, [x23, #48] */
#define LOAD_PARAMETERS "\xa9\xe2\x59\x38" /* ldurb w9, [x21, #-98] */
#define LOAD_LINK	"\x75\x82\x5f\xf8" /* ldur x21, [x19, #-8] */
#define COUNT_BYTES	"\x9c\xf3\x7d\xd3" /* lsl x28, x28, #3 */
#define FIND_SLOT	"\x7b\x0e\x1b\x8b" /* add x27, x19, x27, lsl #3 */
/* These two show that the C frame is laid out as it has been since 2021. */
#define LOAD_MULTIPLE  "\xe8\x23\x40\xb9" /* ldr w8, [sp, #32] */
#define STORE_MULTIPLE "\xfc\x23\x00\xb9" /* str w28, [sp, #32] */

const struct interpreter_cpu interpreter_cpu = {
	.dispatch = { 0x00, 0x01, 0x1f, 0xd6 }, /* br x8 */
	.jumps_min = 18,
	.landing = 0xd503241f, /* bti, of any kind */
	.landing_mask = 0xffffff3f,
	.count = 8,
	.handlers = {
		{ true, LUA_OP_IFUNCF, IOTRACE_LUA_ENTRY, LOAD_LIMIT LOAD_PARAMETERS, 8, 0 },
		{ true, LUA_OP_JFUNCF, IOTRACE_LUA_ENTRY, LOAD_LIMIT LOAD_PARAMETERS, 8, 0 },
		{ true, LUA_OP_IFUNCV, IOTRACE_LUA_VARARG_ENTRY, LOAD_LIMIT, 4, 0 },
		{ false, LUA_OP_RETM, IOTRACE_LUA_RETURN, LOAD_MULTIPLE LOAD_LINK, 8, 0 },
		{ false, LUA_OP_RET, IOTRACE_LUA_RETURN, LOAD_LINK COUNT_BYTES FIND_SLOT, 12, 0 },
		{ false, LUA_OP_RET + 1, IOTRACE_LUA_RETURN, LOAD_LINK COUNT_BYTES STORE_MULTIPLE, 12, 0 },
		{ false, LUA_OP_RET + 2, IOTRACE_LUA_RETURN, LOAD_LINK COUNT_BYTES STORE_MULTIPLE, 12, 0 },
		/* CALLMT joins it at the second instruction. */
		{ false, LUA_OP_CALLT, IOTRACE_LUA_TAIL, COUNT_BYTES FIND_SLOT, 8, 4 },
	},
	.ends = {
		/* BC_RET_Z: ldur w16, [x21, #-4]; subs x9, x28, #8 */
		{ IOTRACE_LUA_C_RETURN, "\xb0\xc2\x5f\xb8\x89\x23\x00\xf1", 8, 0 },
		/* vm_return: and x17, x21, #-8; cmp x0, #1 */
		{ IOTRACE_LUA_C_RETURN, "\xb1\xf2\x7d\x92\x1f\x04\x00\xf1", 8, 0 },
		/* fff_res: sub x27, x19, #16. The site follows its branch to vm_return. */
		{ IOTRACE_LUA_BUILTIN_RETURN, STORE_MULTIPLE "\x7b\x42\x00\xd1", 8, 12 },
		/* vm_unwind_c: mov sp, x0; mov x0, x1. The unwinder lands after those. */
		{ IOTRACE_LUA_CATCH, "\x1f\x00\x00\x91\xe0\x03\x01\xaa", 8, 8 },
		/* vm_unwind_ff: and sp, x0, #-4. Likewise. */
		{ IOTRACE_LUA_CATCH, "\x1f\xf4\x7e\x92", 4, 4 },
	},
};

const struct lua_cpu lua_cpu = {
	.registers =
		"x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x19 x20 x21 x22\n"
		"x23 x24 x25 x26 x27 x28 x29 x30 sp d0 d1 d2 d3 d4 d5 d6 d7 d8 d9 d10 d11 d12 d13\n"
		"d14 d15 d16 d17 d18 d19 d20 d21 d22 d23 d24 d25 d26 d27 d28 d29 d30 d31",
	.ctype_buckets = { 208, 216, 256, 264 },
	.char_is_unsigned = true,
};

/* They are in DWARF's order. */
#define GET(registers, number) ((registers)[number])

struct lua_regs lua_cpu_regs(const elf_gregset_t registers)
{
	return (struct lua_regs)LUA_REGS(GET, registers);
}
