/* SPDX-License-Identifier: GPL-2.0 */
/* One x86-64 instruction, as far as the choice of sites cares. */
#ifndef ARCH_X86_64_INSN_H
#define ARCH_X86_64_INSN_H

#include <linux/iotrace_probe.h>

#include "base/base.h"

#define X86_MAX_LENGTH 15

enum x86_reg {
	X86_RAX = IOTRACE_REG_CPU,
	X86_RDX,
	X86_RCX,
	X86_RBX,
	X86_RSI,
	X86_RDI,
	X86_RBP,
	X86_RSP,
	X86_R8,
	X86_R9,
	X86_R10,
	X86_R11,
	X86_R12,
	X86_R13,
	X86_R14,
	X86_R15,
	X86_RIP,
};

#define X86_BIT(reg) (1U << ((reg)-X86_RAX))

enum x86_kind {
	X86_PLAIN,
	X86_CALL,
	X86_RETURN,
	X86_JUMP,
	X86_JUMP_IF,
	X86_INDIRECT,
	X86_STOP, /* control does not go on from it */
};

struct x86_insn {
	u64 address;
	u64 target;    /* of a direct jump or call; else 0 */
	u64 reference; /* an address that its memory operand may spell out; else 0 */
	u8 length;
	u8 kind;
	u8 condition;
	bool safe : 1; /* to be a site */
	bool padding : 1;
	bool pops : 1;	   /* it may be the last step in taking a frame down */
	bool accesses : 1; /* it uses the memory at reference, and not just the address */
	bool untracked : 1;
	bool reached : 1;
	bool is_target : 1; /* of a jump, a table or an exception */
};

/* What an instruction does besides. It costs more to find, and is seldom needed. */
struct x86_effects {
	u32 written; /* X86_BIT() of each register that it may change */
	bool pushes; /* eight bytes, and does no more to the stack pointer */
	bool checks_go_stack;
	struct iotrace_fetch target; /* of an indirect jump; size 0 if it cannot be fetched */
};

/* False for bytes that are no instruction, or one that no ordinary program holds. */
bool x86_decode(const u8 *code, size_t size, u64 address, struct x86_insn *insn);
bool x86_decode_effects(const u8 *code, size_t size, struct x86_effects *effects);

#endif
