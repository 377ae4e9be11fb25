// SPDX-License-Identifier: GPL-2.0
#include "arch/x86_64/encoding.h"
#include "arch/x86_64/insn.h"
#include "elf/cpu.h"

/*
 * The kernel refuses most segments and lock, even where they mean something else (notrack). It
 * takes what follows a REX for the opcode.
 */
static bool prefixes_are_safe(const struct x86_encoding *raw, enum insn_kind kind)
{
	return !(raw->prefixes & ~(PREFIX_DATA16 | PREFIX_REP | PREFIX_REPNE | PREFIX_FS)) &&
	       (kind == INSN_PLAIN || !(raw->prefixes & PREFIX_DATA16));
}

static bool is_endbr64(const struct x86_encoding *raw)
{
	return raw->opcode == 0x1e && raw->prefixes == PREFIX_REP && raw->mod == MOD_REGISTER &&
	       raw->reg == 7 && raw->rm == 2;
}

static bool is_safe_one_byte(const struct x86_encoding *raw)
{
	u8 extension = raw->reg;

	switch (raw->opcode) {
	case 0x00 ... 0x3f: /* arithmetic */
		return (raw->opcode & 7) < 6;
	case 0x50 ... 0x5f: /* push, pop */
	case 0x63:	    /* movsxd */
	case 0x68 ... 0x6b: /* push, imul */
	case 0x70 ... 0x7f: /* jcc */
	case 0x80 ... 0x81: /* arithmetic */
	case 0x83 ... 0x85: /* arithmetic, test */
	case 0x88 ... 0x8b: /* mov, without segment registers */
	case 0x8d:	    /* lea */
	case 0x98 ... 0x99: /* sign extension */
	case 0xa8 ... 0xa9: /* test */
	case 0xb0 ... 0xbf: /* mov */
	case 0xc0 ... 0xc3: /* shifts, ret */
	case 0xd0 ... 0xd3: /* shifts */
	case 0xe9:	    /* jmp */
	case 0xeb:
		return true;
	case 0x90: /* the kernel skips it, even where REX.B makes it xchg %r8,%rax */
		return !(raw->rex & REX_B);
	case 0xc6 ... 0xc7: /* mov, and not xabort or xbegin */
		return extension == 0;
	case 0xf6 ... 0xf7: /* not division, whose signal would name the wrong address */
		return extension < 6;
	case 0xfe ... 0xff: /* inc, dec, jmp, push */
		return extension < 2 || extension == 4 || extension == 6;
	default:
		return false;
	}
}

static bool is_safe_two_byte(const struct x86_encoding *raw)
{
	switch (raw->opcode) {
	case 0x10 ... 0x17: /* SSE moves */
	case 0x1f:	    /* nop */
	case 0x28 ... 0x2f: /* SSE moves, conversions and comparisons */
	case 0x40 ... 0x76: /* cmov, SSE arithmetic */
	case 0x7e ... 0x9f: /* SSE moves, jcc, setcc */
	case 0xaf:	    /* imul */
	case 0xb6 ... 0xb8: /* movzx, popcnt */
	case 0xbc ... 0xbf: /* bit scans, movsx */
	case 0xc8 ... 0xcf: /* bswap */
	case 0xd6:	    /* movq */
	case 0xef:	    /* pxor */
		return true;
	default:
		return is_endbr64(raw);
	}
}

/*
 * Only what the kernel is known to emulate, or to step out of line, without a difference.
 * It judges by the opcode byte alone, so it takes some VEX, EVEX and XOP for jumps. A call
 * would miss the shadow stack, pushf would show the trap flag, a system call may never come
 * back to end the step, and a string instruction traps once for each repeat.
 */
static bool is_safe(const struct x86_encoding *raw, enum insn_kind kind)
{
	if (raw->is_vector || !prefixes_are_safe(raw, kind))
		return false;
	if (raw->map == MAP_ONE_BYTE)
		return is_safe_one_byte(raw);
	return raw->map == MAP_0F && is_safe_two_byte(raw);
}

static enum insn_kind kind_of(const struct x86_encoding *raw)
{
	if (raw->is_vector)
		return INSN_PLAIN;
	switch (raw->map << 8 | raw->opcode) {
	case 0xe8:
		return INSN_CALL;
	case 0xc2 ... 0xc3:
		return INSN_RETURN;
	case 0xe9:
	case 0xeb:
		return INSN_JUMP;
	case 0xff:
		return raw->reg == 2 ? INSN_CALL : raw->reg == 4 ? INSN_INDIRECT : INSN_PLAIN;
	case 0xcc: /* int3, hlt, and the three that are undefined on purpose */
	case 0xf4:
	case MAP_0F << 8 | 0x0b:
	case MAP_0F << 8 | 0xb9:
	case MAP_0F << 8 | 0xff:
		return INSN_STOP;
	default:
		return raw->is_relative ? INSN_JUMP_IF : INSN_PLAIN;
	}
}

static bool is_padding(const struct x86_encoding *raw)
{
	if (x86_is(raw, 0x90))
		return !(raw->rex & REX_B) && !(raw->prefixes & PREFIX_REP);
	return x86_is(raw, 0xcc) || (raw->map == MAP_0F && raw->opcode == 0x1f);
}

/* A pop, a leave, or an add of 64 bits. */
static bool may_pop(const struct x86_encoding *raw)
{
	bool adds = raw->opcode < 6 || (raw->opcode >= 0x80 && raw->opcode <= 0x83 && !raw->reg);

	return raw->map == MAP_ONE_BYTE && ((raw->opcode & ~7) == 0x58 || raw->opcode == 0x8f ||
					    raw->opcode == 0xc9 || (adds && (raw->rex & REX_W)));
}

bool insn_decode(const u8 *code, size_t size, u64 address, struct insn *insn)
{
	struct x86_encoding raw;

	if (!x86_encoding_read(code, size, &raw))
		return false;
	*insn = (struct insn){
		.address = address,
		.length = raw.length,
		.kind = kind_of(&raw),
		.condition = raw.opcode & 0x0f,
		.padding = is_padding(&raw),
		.pops = may_pop(&raw),
	};
	insn->safe = is_safe(&raw, insn->kind);
	insn->untracked = insn->kind == INSN_INDIRECT && (raw.prefixes & PREFIX_NOTRACK);
	if (raw.is_relative)
		insn->target = address + raw.length + raw.immediate;
	if (!raw.mod && !insn->padding) {
		/* With this mod, a displacement has no base but %rip. */
		insn->reference = raw.displacement + (raw.rm == 5 ? address + raw.length : 0);
		insn->accesses = !x86_is(&raw, 0x8d) && raw.rm == 5;
	}
	return true;
}

bool cpu_is_nop(const u8 *code, size_t size)
{
	struct insn insn;

	return insn_decode(code, size, 0, &insn) && insn.padding && insn.safe;
}
