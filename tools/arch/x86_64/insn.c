// SPDX-License-Identifier: GPL-2.0
#include <Zydis/Zydis.h>

#include "arch/x86_64/insn.h"
#include "elf/cpu.h"

#define GO_STACK_GUARD 16 /* its place in a goroutine */

static const ZydisDecoder *decoder(void)
{
	static ZydisDecoder instance;
	static bool ready;

	if (!ready)
		ZydisDecoderInit(&instance, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ready = true;
	return &instance;
}

/* The kernel refuses these segments and lock, even where they mean something else (notrack). */
static bool prefixes_are_safe(const ZydisDecodedInstruction *raw)
{
	for (int i = 0; i < raw->raw.prefix_count; i++) {
		u8 prefix = raw->raw.prefixes[i].value;

		/* Zydis ignores a REX that is not last. The kernel takes what follows for the opcode. */
		if ((prefix & 0xf0) == 0x40 && i + 1 == raw->raw.prefix_count)
			continue;
		if (prefix != 0x66 && prefix != 0xf2 && prefix != 0xf3 && prefix != 0x64)
			return false;
		if (prefix == 0x66 && raw->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE)
			return false;
	}
	return true;
}

static bool is_safe_one_byte(const ZydisDecodedInstruction *raw)
{
	u8 extension = raw->raw.modrm.reg;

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
		return !raw->raw.rex.B;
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

static bool is_safe_two_byte(const ZydisDecodedInstruction *raw)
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
		return raw->mnemonic == ZYDIS_MNEMONIC_ENDBR64;
	}
}

/*
 * Only what the kernel is known to emulate, or to step out of line, without a difference.
 * It judges by the opcode byte alone, so it takes some VEX, EVEX and XOP for jumps. A call
 * would miss the shadow stack, pushf would show the trap flag, a system call may never come
 * back to end the step, and a string instruction traps once for each repeat.
 */
static bool is_safe(const ZydisDecodedInstruction *raw)
{
	if (raw->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY || !prefixes_are_safe(raw))
		return false;
	if (raw->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT)
		return is_safe_one_byte(raw);
	return raw->opcode_map == ZYDIS_OPCODE_MAP_0F && is_safe_two_byte(raw);
}

static enum x86_kind kind_of(const ZydisDecodedInstruction *raw)
{
	switch (raw->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		return X86_CALL;
	case ZYDIS_MNEMONIC_RET:
		return X86_RETURN;
	case ZYDIS_MNEMONIC_JMP:
		return raw->raw.imm[0].is_relative ? X86_JUMP : X86_INDIRECT;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
		return X86_STOP;
	default:
		return raw->raw.imm[0].is_relative ? X86_JUMP_IF : X86_PLAIN;
	}
}

static bool looks_like_data(const ZydisDecodedInstruction *raw)
{
	if (raw->meta.category == ZYDIS_CATEGORY_RET && raw->mnemonic != ZYDIS_MNEMONIC_RET)
		return true;
	/* Processors disagree on the length of a jump with a 16-bit operand. */
	if (raw->raw.imm[0].is_relative && (raw->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE) &&
	    !raw->raw.rex.W)
		return true;
	return raw->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
	       raw->meta.category == ZYDIS_CATEGORY_IO ||
	       raw->meta.category == ZYDIS_CATEGORY_IOSTRINGOP;
}

bool x86_decode(const u8 *code, size_t size, u64 address, struct x86_insn *insn)
{
	ZydisDecodedInstruction raw;

	if (!size ||
	    !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(decoder(), NULL, code, size, &raw)) ||
	    looks_like_data(&raw))
		return false;
	*insn = (struct x86_insn){
		.address = address,
		.length = raw.length,
		.kind = kind_of(&raw),
		.condition = raw.opcode & 0x0f,
		.safe = is_safe(&raw),
		.padding = raw.mnemonic == ZYDIS_MNEMONIC_NOP ||
			   raw.mnemonic == ZYDIS_MNEMONIC_INT3,
		.pops = raw.mnemonic == ZYDIS_MNEMONIC_POP ||
			raw.mnemonic == ZYDIS_MNEMONIC_LEAVE ||
			(raw.mnemonic == ZYDIS_MNEMONIC_ADD && raw.raw.rex.W),
		.untracked = !!(raw.attributes & ZYDIS_ATTRIB_HAS_NOTRACK),
	};
	if (raw.raw.imm[0].is_relative)
		insn->target = address + raw.length + raw.raw.imm[0].value.u;
	if (raw.raw.disp.size == 32 && !insn->padding && raw.raw.modrm.mod == 0) {
		/* With this mod, a displacement has no base but %rip. */
		insn->reference = raw.raw.disp.value;
		if (raw.raw.modrm.rm == 5)
			insn->reference += address + raw.length;
		insn->accesses = raw.mnemonic != ZYDIS_MNEMONIC_LEA && raw.raw.modrm.rm == 5;
	}
	return true;
}

bool cpu_is_nop(const u8 *code, size_t size)
{
	struct x86_insn insn;

	return x86_decode(code, size, 0, &insn) && insn.padding && insn.safe;
}

/* IOTRACE_REG_NONE for any but a general register of 64 bits. */
static u8 register_of(ZydisRegister reg)
{
	static const u8 first[] = { X86_RAX, X86_RCX, X86_RDX, X86_RBX,
				    X86_RSP, X86_RBP, X86_RSI, X86_RDI };

	if (reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_RDI)
		return first[reg - ZYDIS_REGISTER_RAX];
	if (reg >= ZYDIS_REGISTER_R8 && reg <= ZYDIS_REGISTER_R15)
		return X86_R8 + (reg - ZYDIS_REGISTER_R8);
	return IOTRACE_REG_NONE;
}

static struct iotrace_fetch fetch_of(const ZydisDecodedInstruction *raw,
				     const ZydisDecodedOperand *op)
{
	struct iotrace_fetch fetch = { .size = sizeof(u64) };

	if (op->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		fetch.base = register_of(op->reg.value);
		return fetch;
	}
	if (op->type != ZYDIS_OPERAND_TYPE_MEMORY || raw->address_width != 64 ||
	    op->mem.segment == ZYDIS_REGISTER_GS)
		return (struct iotrace_fetch){ 0 };
	fetch.flags = IOTRACE_FETCH_MEMORY |
		      (op->mem.segment == ZYDIS_REGISTER_FS ? IOTRACE_FETCH_THREAD : 0);
	fetch.offset = op->mem.disp.value;
	fetch.base = register_of(op->mem.base);
	fetch.index = register_of(op->mem.index);
	fetch.shift = op->mem.scale ? __builtin_ctz(op->mem.scale) : 0;
	if (op->mem.base == ZYDIS_REGISTER_RIP) {
		fetch.base = IOTRACE_REG_SITE;
		fetch.offset += raw->length;
	}
	return fetch;
}

bool x86_decode_effects(const u8 *code, size_t size, struct x86_effects *effects)
{
	ZydisDecodedOperand ops[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction raw;

	*effects = (struct x86_effects){ 0 };
	if (!size || !ZYAN_SUCCESS(ZydisDecoderDecodeFull(decoder(), code, size, &raw, ops)))
		return false;
	for (int i = 0; i < raw.operand_count; i++) {
		u8 reg;

		if (ops[i].type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !(ops[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		reg = register_of(
			ZydisRegisterGetLargestEnclosing(raw.machine_mode, ops[i].reg.value));
		if (reg)
			effects->written |= X86_BIT(reg);
	}
	/* A callee or the kernel may change any register, and puts the stack pointer back. */
	if (raw.mnemonic == ZYDIS_MNEMONIC_CALL || raw.meta.category == ZYDIS_CATEGORY_SYSCALL ||
	    raw.meta.category == ZYDIS_CATEGORY_INTERRUPT)
		effects->written = ~X86_BIT(X86_RSP);
	effects->pushes = raw.meta.category == ZYDIS_CATEGORY_PUSH && raw.operand_width == 64;
	effects->checks_go_stack =
		raw.mnemonic == ZYDIS_MNEMONIC_CMP && ops[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		ops[1].type == ZYDIS_OPERAND_TYPE_MEMORY && ops[1].mem.disp.value == GO_STACK_GUARD;
	if (raw.mnemonic == ZYDIS_MNEMONIC_JMP)
		effects->target = fetch_of(&raw, &ops[0]);
	return true;
}
