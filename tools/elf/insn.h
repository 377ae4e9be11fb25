/* SPDX-License-Identifier: GPL-2.0 */
/* One instruction, as far as the choice of sites cares. A folder of arch/ decodes it. */
#ifndef ELF_INSN_H
#define ELF_INSN_H

#include <linux/iotrace_probe.h>

#include "base/base.h"

#define INSN_MAX_LENGTH 15

#define REG_BIT(reg) (1U << ((reg)-IOTRACE_REG_CPU))

enum insn_kind {
	INSN_PLAIN,
	INSN_CALL,
	INSN_RETURN,
	INSN_JUMP,
	INSN_JUMP_IF,
	INSN_INDIRECT,
	INSN_STOP, /* control does not go on from it */
};

struct insn {
	u64 address;
	u64 target;    /* of a direct jump or call; else 0 */
	u64 reference; /* an address that its memory operand may spell out; else 0 */
	u8 length;
	u8 kind;
	u8 condition;  /* for elf_site_taken() */
	u8 tested;     /* the register that a conditional jump tests, or 0 for the flags */
	bool safe : 1; /* to be a site */
	bool padding : 1;
	bool pops : 1;	   /* it may be the last step in taking a frame down */
	bool accesses : 1; /* it uses the memory at reference, and not just the address */
	bool untracked : 1;
	bool dispatches : 1; /* it is part of a compiler's switch, whose table cannot be followed */
	bool reserves : 1; /* it begins an atomic sequence, which any breakpoint would make fail */
	bool releases : 1; /* it ends one */
	bool reached : 1;
	bool is_target : 1; /* of a jump, a table or an exception */
};

/* What an instruction does besides. It costs more to find, and is seldom needed. */
struct insn_effects {
	u32 written;	  /* REG_BIT() of each register that it may change */
	s32 pushed;	  /* by how much it lowers the stack pointer, if that is known; else 0 */
	bool needs_entry; /* it is a safe site only if another site or instruction comes before it */
	bool checks_go_stack;
	struct iotrace_fetch value;  /* that it gives the one register that it sets; or size 0 */
	struct iotrace_fetch target; /* of an indirect jump; size 0 if it cannot be fetched */
};

/* False for bytes that are no instruction, or one that no ordinary program holds. */
bool insn_decode(const u8 *code, size_t size, u64 address, struct insn *insn);
bool insn_decode_effects(const u8 *code, size_t size, struct insn_effects *effects);

#endif
