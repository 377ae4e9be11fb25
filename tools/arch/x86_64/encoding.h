/* SPDX-License-Identifier: GPL-2.0 */
/* Takes an x86-64 instruction apart into its fields. What it does is for insn.c and effects.c. */
#ifndef ARCH_X86_64_ENCODING_H
#define ARCH_X86_64_ENCODING_H

#include "base/base.h"

/* Legacy prefixes. */
#define PREFIX_DATA16  (1U << 0)
#define PREFIX_ADDR32  (1U << 1)
#define PREFIX_LOCK    (1U << 2)
#define PREFIX_REP     (1U << 3)
#define PREFIX_REPNE   (1U << 4)
#define PREFIX_FS      (1U << 5)
#define PREFIX_GS      (1U << 6)
#define PREFIX_NOTRACK (1U << 7)
#define PREFIX_IDLE    (1U << 8) /* another segment, or a REX that is not the last prefix */

#define REX_B (1U << 0)
#define REX_X (1U << 1)
#define REX_R (1U << 2)
#define REX_W (1U << 3)

/* Opcode maps, by the numbers that VEX, EVEX and XOP give them. */
enum x86_map {
	MAP_ONE_BYTE,
	MAP_0F,
	MAP_0F38,
	MAP_0F3A,
	MAP_HALF = 5,
	MAP_HALF_MORE,
	MAP_XOP_8 = 8,
	MAP_XOP_9,
	MAP_XOP_10,
};

#define MOD_REGISTER 3

struct x86_encoding {
	s64 displacement, immediate;
	u16 prefixes; /* also the one that VEX, EVEX or XOP stands for */
	u8 rex;	      /* likewise its bits; 0 if there is none */
	u8 length, map, opcode;
	u8 mod, reg, rm; /* of ModRM, without REX's bits */
	u8 sib, vvvv;
	bool is_vector; /* it has VEX, EVEX or XOP */
	bool is_relative;
};

/*
 * False for bytes that are no instruction, or one that no ordinary program holds. The maps past
 * MAP_0F are regular, so an opcode there is measured rightly even if no processor has it yet.
 */
bool x86_encoding_read(const u8 *code, size_t size, struct x86_encoding *encoding);

/* Whether it has this opcode in the one-byte map. */
static inline bool x86_is(const struct x86_encoding *encoding, u8 opcode)
{
	return encoding->map == MAP_ONE_BYTE && encoding->opcode == opcode;
}

#endif
