// SPDX-License-Identifier: GPL-2.0
/* Which registers an instruction may change. In doubt it is more, which can only cost a site. */
#include <string.h>

#include "arch/x86_64/encoding.h"
#include "arch/x86_64/insn.h"

#define GO_STACK_GUARD 16 /* its place in a goroutine */

/*
 * What each opcode may write, besides %rax. A capital is the same for a byte.
 *   -  nothing          r  the reg of ModRM       m  its r/m           b  both
 *   o  the opcode's own register                  d  %rdx and r/m      v  reg and vvvv
 *   s  %rsp             c  all but %rsp           *  all
 */
static const char one_byte_writes[] = "MmRr--**MmRr--**"  /* 00 */
				      "MmRr--**MmRr--**"  /* 10 */
				      "MmRr--**MmRr--**"  /* 20 */
				      "MmRr--**------**"  /* 30 */
				      "****************"  /* 40 */
				      "ssssssss********"  /* 50 */
				      "***r****srsr****"  /* 60 */
				      "----------------"  /* 70 */
				      "Mm*m--BbMmRrmr-*"  /* 80 */
				      "oooooooo-d*-s*--"  /* 90 */
				      "----cccc--cccccc"  /* a0 */
				      "OOOOOOOOoooooooo"  /* b0 */
				      "Mmss**Mm****cc**"  /* c0 */
				      "MmMm***---------"  /* d0 */
				      "cccc****c-*-****"  /* e0 */
				      "****--Md------Mm"; /* f0 */

static const char two_byte_writes[] = "mcrr*c*****-*---"  /* 00 */
				      "--------------m-"  /* 10 */
				      "********----rr--"  /* 20 */
				      "*d*d************"  /* 30 */
				      "rrrrrrrrrrrrrrrr"  /* 40 */
				      "r---------------"  /* 50 */
				      "----------------"  /* 60 */
				      "--------rr----m-"  /* 70 */
				      "----------------"  /* 80 */
				      "MMMMMMMMMMMMMMMM"  /* 90 */
				      "s*c-mm**s**mmmmr"  /* a0 */
				      "Mm*m**rrr-mmrrrr"  /* b0 */
				      "Bb---r-doooooooo"  /* c0 */
				      "-------r--------"  /* d0 */
				      "----------------"  /* e0 */
				      "----------------"; /* f0 */

/* Those of the other maps mostly write vector registers. */
static int vector_writes(const struct x86_encoding *code)
{
	u8 opcode = code->opcode;

	switch (code->map) {
	case MAP_0F:
	case MAP_HALF:
		if (opcode == 0x7e)
			return code->prefixes & PREFIX_REP ? '-' : 'm';
		return opcode && strchr("\x2c\x2d\x50\x78\x79\x93\xc5\xd7", opcode) ? 'r' : '-';
	case MAP_0F38:
		return opcode < 0xe0 ? '-' : code->is_vector ? 'v' : 'r';
	case MAP_0F3A:
		if (opcode >= 0x14 && opcode <= 0x17)
			return 'm';
		return opcode == 0xf0 ? 'r' : (opcode & ~2) == 0x61 ? 'c' : '-';
	default:
		return code->map < MAP_XOP_9 ? '-' : '*';
	}
}

static int writes_of(const struct x86_encoding *code)
{
	if (code->is_vector || code->map > MAP_0F)
		return vector_writes(code);
	if (code->map == MAP_0F)
		return two_byte_writes[code->opcode];
	/* cmp and test, and the rest of the last group. */
	if ((code->opcode >= 0x80 && code->opcode <= 0x83 && code->reg == 7) ||
	    ((code->opcode & ~1) == 0xf6 && code->reg < 2))
		return '-';
	if (code->opcode == 0xff && code->reg > 1)
		return code->reg == 2 ? 'c' : code->reg == 6 ? 's' : '-';
	return one_byte_writes[code->opcode];
}

/* @low has three bits, and @high is the bit of REX that gives the fourth. */
static u8 register_of(const struct x86_encoding *code, u8 low, u8 high)
{
	static const u8 first[] = { X86_RAX, X86_RCX, X86_RDX, X86_RBX,
				    X86_RSP, X86_RBP, X86_RSI, X86_RDI };

	return code->rex & high ? X86_R8 + low : first[low];
}

static u32 written_by(const struct x86_encoding *code)
{
	int writes = writes_of(code);
	/* Without REX, the last four registers of a byte are the second bytes of the first four. */
	u8 mask = strchr("RMBO", writes) && !code->rex ? 3 : 7;
	u32 written = REG_BIT(X86_RAX);

	if (strchr("rRbBv", writes))
		written |= REG_BIT(register_of(code, code->reg & mask, REX_R));
	if (strchr("mMbBdc", writes) && code->mod == MOD_REGISTER)
		written |= REG_BIT(register_of(code, code->rm & mask, REX_B));
	if (strchr("oO", writes))
		written |= REG_BIT(register_of(code, code->opcode & mask, REX_B));
	if (writes == 'v')
		written |= REG_BIT(code->vvvv & 8 ? X86_R8 + (code->vvvv & 7) :
						    register_of(code, code->vvvv, 0));
	if (writes == 'd' || writes == 's')
		written |= REG_BIT(writes == 'd' ? X86_RDX : X86_RSP);
	/* A callee or the kernel may change any register, and puts the stack pointer back. */
	return written | (writes == 'c' ? ~REG_BIT(X86_RSP) : writes == '*' ? ~0U : 0);
}

/* Of the r/m operand. */
static struct iotrace_fetch fetch_of(const struct x86_encoding *code)
{
	struct iotrace_fetch fetch = { .size = sizeof(u64) };
	u8 base = code->rm == 4 ? code->sib & 7 : code->rm;

	if (code->mod == MOD_REGISTER) {
		fetch.base = register_of(code, code->rm, REX_B);
		return fetch;
	}
	if (code->prefixes & (PREFIX_ADDR32 | PREFIX_GS))
		return (struct iotrace_fetch){ 0 };
	fetch.flags = IOTRACE_FETCH_MEMORY |
		      (code->prefixes & PREFIX_FS ? IOTRACE_FETCH_THREAD : 0);
	fetch.offset = code->displacement;
	if (code->mod || base != 5) {
		fetch.base = register_of(code, base, REX_B);
	} else if (code->rm == 5) {
		fetch.base = IOTRACE_REG_SITE;
		fetch.offset += code->length;
	}
	if (code->rm == 4 && register_of(code, code->sib >> 3 & 7, REX_X) != X86_RSP) {
		fetch.index = register_of(code, code->sib >> 3 & 7, REX_X);
		fetch.shift = code->sib >> 6;
	}
	return fetch;
}

bool insn_decode_effects(const u8 *bytes, size_t size, struct insn_effects *effects)
{
	struct x86_encoding code;
	bool is_16_bit;

	*effects = (struct insn_effects){ 0 };
	if (!x86_encoding_read(bytes, size, &code))
		return false;
	is_16_bit = (code.prefixes & PREFIX_DATA16) && !(code.rex & REX_W);
	effects->written = written_by(&code);
	if (writes_of(&code) == 's' && !is_16_bit && !x86_is(&code, 0xc2) && !x86_is(&code, 0xc3))
		effects->pushed = sizeof(u64);
	effects->checks_go_stack = x86_is(&code, 0x3b) && code.displacement == GO_STACK_GUARD;
	if (code.map == MAP_ONE_BYTE && !code.is_vector && !is_16_bit &&
	    ((code.opcode & ~7) == 0xb8 ||
	     (code.opcode == 0xc7 && code.mod == MOD_REGISTER && !code.reg)))
		effects->value = (struct iotrace_fetch){ .offset = code.immediate,
							 .size = code.rex & REX_W ? 8 : 4 };
	if (x86_is(&code, 0xff) && code.reg == 4)
		effects->target = fetch_of(&code);
	return true;
}
