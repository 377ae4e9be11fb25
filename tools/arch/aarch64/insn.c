// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel simulates plain branches, adr and adrp, refuses literal loads, exclusives, system
 * calls and branches that authenticate, and steps all else out of line. Only what is known to do
 * the same there is safe. A call is not, since it may miss a guarded control stack.
 */
#include <sys/auxv.h>

#include "arch/aarch64/insn.h"
#include "elf/cpu.h"

#define NOP	0xd503201f
#define HAS_BTI (1UL << 17) /* in AT_HWCAP2 */

/* How many instructions may lie between two that make one address. */
#define ADDRESS_REACH 8

#define SP_BIT (1U << A64_SP)

enum hint {
	HINT_NOP = 0,
	HINT_PACIASP = 25,
	HINT_PACIBSP = 27,
	HINT_AUTIASP = 29,
	HINT_AUTIBSP = 31,
	HINT_BTI = 32,	/* and 34, 36 and 38 */
	HINT_PACM = 39, /* makes the next instruction's own address a part of the signature */
};

static bool is(u32 word, u32 mask, u32 bits)
{
	return (word & mask) == bits;
}

static int hint_of(u32 word)
{
	return is(word, 0xfffff01f, NOP) ? (int)a64_field(word, 5, 7) : -1;
}

/* Of a register field in which 31 is zero. */
static u32 bit_or_zero(u32 reg)
{
	return 1U << reg & ~SP_BIT;
}

static void decode_immediate(u32 word, struct insn *insn, struct insn_effects *effects)
{
	bool sets_flags = word >> 29 & 1;

	insn->safe = true;
	effects->written = bit_or_zero(a64_rd(word));
	if (is(word, 0x1f000000, 0x11000000) && !sets_flags) { /* add, sub, and those with tags */
		s32 amount = (s32)(a64_field(word, 10, 12) << (word >> 22 & 1 ? 12 : 0));

		effects->written = 1U << a64_rd(word);
		if (is(word, 0x808003ff, 0x800003ff))
			effects->pushed = word >> 30 & 1 ? amount : -amount;
	} else if (is(word, 0x1f800000, 0x12000000) &&
		   a64_field(word, 29, 2) != 3) { /* and, orr, eor */
		effects->written = 1U << a64_rd(word);
	} else if (is(word, 0x7f800000, 0x73800000)) { /* authentication, relative to its address */
		insn->safe = false;
		effects->written = 1U << A64_LINK;
	}
}

static void decode_register(u32 word, struct insn *insn, struct insn_effects *effects)
{
	bool signs = is(word, 0x7fff0000, 0x5ac10000), has_tags = is(word, 0x7fe0f000, 0x1ac01000);
	bool extends = is(word, 0x3f200000, 0x0b200000); /* an add or a sub that can take sp */

	insn->safe = !signs;
	effects->written = extends || has_tags ? 1U << a64_rd(word) : bit_or_zero(a64_rd(word));
	if (signs)
		effects->written |= 1U << A64_LINK | 1U << 17;
	/* Go has loaded the stack's limit into x16, and compares with that. */
	effects->checks_go_stack = is(word, 0xffdf001f, 0xeb10001f);
}

/* Of the moves and sums with which compilers most often make a result. */
static struct iotrace_fetch value_of(u32 word)
{
	struct iotrace_fetch fetch = { .size = word >> 31 ? sizeof(u64) : sizeof(u32) };
	u32 second = a64_field(word, 16, 5), shift = a64_field(word, 10, 6);
	u64 number;

	if (is(word, 0x3fc00000, 0x11000000)) { /* add or sub, of a number */
		fetch.base = A64_X(a64_rn(word));
		fetch.offset = word >> 30 & 1 ? -(s64)a64_field(word, 10, 12) :
						a64_field(word, 10, 12);
	} else if (is(word, 0x3f800000, 0x12800000)) { /* movn, movz */
		number = (u64)a64_field(word, 5, 16) << 16 * a64_field(word, 21, 2);
		fetch.offset = (s64)(word >> 30 & 1 ? number : ~number);
	} else if (is(word, 0x7fe0ffe0, 0x2a0003e0)) { /* mov */
		fetch.base = second == A64_SP ? IOTRACE_REG_NONE : A64_X(second);
	} else if (is(word, 0x7fe00000, 0x0b000000) && shift <= 3 && a64_rn(word) != A64_SP &&
		   second != A64_SP) { /* add */
		fetch.base = A64_X(a64_rn(word));
		fetch.index = A64_X(second);
		fetch.shift = shift;
	} else {
		fetch.size = 0;
	}
	return fetch;
}

static void decode_writeback(u32 word, s64 amount, struct insn_effects *effects)
{
	effects->written |= 1U << a64_rn(word);
	if (a64_rn(word) == A64_SP)
		effects->pushed = (s32)-amount;
}

static void decode_pair(u32 word, struct insn *insn, struct insn_effects *effects)
{
	bool is_vector = word >> 26 & 1, loads = word >> 22 & 1;
	u32 size = a64_field(word, 30, 2);
	/* That of a store with a tag is 16, as a tag's granule is. */
	s64 scale = is_vector ? 4 << size : size == 1 && !loads ? 16 : 4 << (size >> 1);

	insn->safe = size != 3;
	if (loads && !is_vector)
		effects->written = bit_or_zero(a64_rd(word)) | bit_or_zero(a64_field(word, 10, 5));
	if (word >> 23 & 1)
		decode_writeback(word, a64_signed(word, 15, 7) * scale, effects);
}

static void decode_memory(u32 word, struct insn *insn, struct insn_effects *effects)
{
	bool is_vector = word >> 26 & 1;

	if (is(word, 0x3b000000, 0x18000000)) { /* a literal */
		insn->reference = insn->address + a64_signed(word, 5, 19) * A64_LENGTH;
		insn->accesses = true;
		effects->written = is_vector ? 0 : bit_or_zero(a64_rd(word));
	} else if (is(word, 0x3f800000, 0x08000000) &&
		   !is(word, 0x80200000, 0x00200000)) { /* exclusive */
		insn->reserves = word >> 22 & 1;
		insn->releases = !insn->reserves;
		/* So that no entry is moved past it, and into the sequence. */
		effects->written = UINT32_MAX;
	} else if (is(word, 0x3fbf7c00, 0x089f7c00)) { /* acquire, release */
		insn->safe = true;
		effects->written = word >> 22 & 1 ? bit_or_zero(a64_rd(word)) : 0;
	} else if (is(word, 0x3a000000, 0x28000000)) {
		decode_pair(word, insn, effects);
	} else if (is(word, 0x3b000000, 0x39000000) || is(word, 0x3b200000, 0x38000000) ||
		   is(word, 0x3b200c00, 0x38200800)) { /* one register */
		insn->safe = true;
		if (!is_vector && a64_field(word, 22, 2))
			effects->written = bit_or_zero(a64_rd(word));
		if (is(word, 0x3b200400, 0x38000400))
			decode_writeback(word, a64_signed(word, 12, 9), effects);
	} else if (is(word, 0xbe000000, 0x0c000000)) { /* vectors' structures */
		effects->written = word >> 23 & 1 ? 1U << a64_rn(word) : 0;
	} else { /* atomics, copies, tags */
		effects->written = ~SP_BIT | 1U << a64_rn(word);
	}
}

static void decode_system(u32 word, struct insn *insn, struct insn_effects *effects)
{
	int hint = hint_of(word);

	insn->padding = hint == HINT_NOP;
	insn->pops = hint == HINT_AUTIASP || hint == HINT_AUTIBSP;
	insn->releases = is(word, 0xfffff0ff, 0xd503305f); /* clrex */
	insn->safe = hint == HINT_NOP || hint == HINT_PACIASP || hint == HINT_PACIBSP ||
		     (hint & ~6) == HINT_BTI ||
		     is(word, 0xffffffe0, 0xd53bd040); /* the thread pointer */
	if (word >> 21 & 1)
		effects->written = bit_or_zero(a64_rd(word));
}

static void decode_jump(struct insn *insn, s64 words, enum insn_kind kind, u32 condition)
{
	insn->kind = kind;
	insn->target = insn->address + words * A64_LENGTH;
	insn->condition = condition;
	insn->safe = kind != INSN_CALL;
}

static void decode_test(u32 word, struct insn *insn)
{
	u32 negated = word >> 24 & 1, wide = word >> 31, bit = wide << 5 | a64_field(word, 19, 5);

	if (word >> 25 & 1)
		decode_jump(insn, a64_signed(word, 5, 14), INSN_JUMP_IF,
			    A64_IF_BIT_CLEAR + 2 * bit + negated);
	else
		decode_jump(insn, a64_signed(word, 5, 19), INSN_JUMP_IF,
			    (wide ? A64_IF_ZERO_64 : A64_IF_ZERO_32) + negated);
	insn->tested = A64_X(a64_rd(word));
	insn->safe = a64_rd(word) != A64_SP;
}

static bool decode_indirect(u32 word, struct insn *insn, struct insn_effects *effects)
{
	bool is_plain = !(word & 0x0100fc1f);

	switch (a64_field(word, 21, 3)) {
	case 0:
		insn->kind = INSN_INDIRECT;
		break;
	case 1:
		insn->kind = INSN_CALL;
		return true;
	case 2:
		insn->kind = !is_plain || a64_rn(word) == A64_LINK ? INSN_RETURN : INSN_INDIRECT;
		break;
	default:
		return false;
	}
	insn->safe = is_plain && a64_rn(word) != A64_SP;
	effects->target =
		(struct iotrace_fetch){ .base = A64_X(a64_rn(word)), .size = sizeof(u64) };
	return true;
}

static bool decode_branch(u32 word, struct insn *insn, struct insn_effects *effects)
{
	if (is(word, 0x7c000000, 0x14000000)) {
		decode_jump(insn, a64_signed(word, 0, 26), word >> 31 ? INSN_CALL : INSN_JUMP, 0);
	} else if (is(word, 0x7c000000, 0x34000000)) {
		decode_test(word, insn);
	} else if (is(word, 0xff000000, 0x54000000)) {
		decode_jump(insn, a64_signed(word, 5, 19),
			    is(word, 0xe, 0xe) ? INSN_JUMP : INSN_JUMP_IF, word & 0xf);
		insn->safe = !(word & 0x10); /* bc.cond */
	} else if (is(word, 0xff80001f,
		      0x5500001f)) { /* a return that authenticates by an address */
		insn->kind = INSN_RETURN;
	} else if (is(word, 0xffe0001f, 0xd4000001)) { /* svc */
		effects->written = ~SP_BIT;
	} else if (is(word, 0xff000000, 0xd4000000)) {
		insn->kind = INSN_STOP;
	} else if (is(word, 0xffc00000, 0xd5000000)) {
		decode_system(word, insn, effects);
	} else {
		return is(word, 0xfe1f0000, 0xd61f0000) && decode_indirect(word, insn, effects);
	}
	return true;
}

static bool decode_word(u32 word, u64 address, struct insn *insn, struct insn_effects *effects)
{
	*insn = (struct insn){ .address = address, .length = A64_LENGTH };
	*effects = (struct insn_effects){ 0 };
	if (is(word, 0x1c000000, 0x10000000)) {
		decode_immediate(word, insn, effects);
	} else if (is(word, 0x1c000000, 0x14000000)) {
		if (!decode_branch(word, insn, effects))
			return false;
	} else if (is(word, 0x0a000000, 0x08000000)) {
		decode_memory(word, insn, effects);
	} else if (is(word, 0x0e000000, 0x0a000000)) {
		decode_register(word, insn, effects);
	} else if (is(word, 0x0e000000,
		      0x0e000000)) { /* floats and vectors, of which some give an integer */
		insn->safe = true;
		if (is(word, 0x5f20fc00, 0x1e200000) || is(word, 0x5f200000, 0x1e000000) ||
		    is(word, 0xbfe0ec00, 0x0e002c00))
			effects->written = bit_or_zero(a64_rd(word));
	} else if (is(word, 0x1e000000, 0x04000000) ||
		   is(word, 0x9e000000, 0x80000000)) { /* SVE, SME */
		effects->written = 1U << a64_rd(word);
	} else {
		insn->kind = INSN_STOP;
		return !(word >> 16); /* udf */
	}
	/* A callee may change any register, and puts the stack pointer back. */
	if (insn->kind == INSN_CALL)
		effects->written = ~SP_BIT;
	insn->pops |= effects->pushed < 0;
	return true;
}

u32 a64_find_use(const u8 *code, size_t size, size_t *at, int limit, u32 reg, u32 mask, u32 bits)
{
	struct insn_effects effects;
	struct insn insn;

	for (; limit && *at + A64_LENGTH <= size; limit--, *at += A64_LENGTH) {
		u32 word = a64_word(code + *at);

		if (is(word, mask, bits) && a64_rn(word) == reg)
			return word;
		if (!decode_word(word, 0, &insn, &effects) || insn.kind != INSN_PLAIN ||
		    (effects.written & 1U << reg))
			break;
	}
	return 0;
}

/*
 * A compiler's switch takes the address of a label, and adds an entry of a table that lies
 * elsewhere. Assembly that keeps its table among the code loads from that address first.
 */
static bool begins_switch(const u8 *code, size_t size)
{
	u32 base = a64_rd(a64_word(code)), sum;
	size_t at = A64_LENGTH;

	if (size >= 2 * A64_LENGTH && is(a64_word(code + at), 0x3f200c00, 0x38200800) &&
	    a64_rn(a64_word(code + at)) != base)
		at += A64_LENGTH;
	sum = a64_find_use(code, size, &at, 1, base, 0xff000000, 0x8b000000);
	at += A64_LENGTH;
	return sum &&
	       a64_find_use(code, size, &at, ADDRESS_REACH, a64_rd(sum), 0xfffffc1f, 0xd61f0000);
}

static void decode_address(const u8 *code, size_t size, struct insn *insn)
{
	u32 word = a64_word(code), add;
	size_t at = A64_LENGTH;

	if (a64_is_adrp(word)) {
		add = a64_find_use(code, size, &at, ADDRESS_REACH, a64_rd(word), 0xffc00000,
				   0x91000000);
		insn->reference = add ? a64_address(word, insn->address) + a64_field(add, 10, 12) :
					0;
	} else if (begins_switch(code, size)) {
		insn->dispatches = true;
	} else {
		insn->reference = a64_address(word, insn->address);
	}
}

static bool decode(const u8 *code, size_t size, u64 address, struct insn *insn,
		   struct insn_effects *effects)
{
	if (size < A64_LENGTH || address % A64_LENGTH)
		return false;
	if (hint_of(a64_word(code)) != HINT_PACM)
		return decode_word(a64_word(code), address, insn, effects);
	/* The two are one instruction, which works only where it is. */
	if (size < 2 * A64_LENGTH ||
	    !decode_word(a64_word(code + A64_LENGTH), address, insn, effects))
		return false;
	insn->length = 2 * A64_LENGTH;
	insn->safe = false;
	return insn->kind == INSN_PLAIN || insn->kind == INSN_RETURN;
}

bool insn_decode(const u8 *code, size_t size, u64 address, struct insn *insn)
{
	struct insn_effects effects;

	if (!decode(code, size, address, insn, &effects))
		return false;
	if (is(a64_word(code), 0x1f000000, 0x10000000))
		decode_address(code, size, insn);
	return true;
}

bool insn_decode_effects(const u8 *code, size_t size, struct insn_effects *effects)
{
	struct insn insn;

	if (!decode(code, size, 0, &insn, effects))
		return false;
	effects->value = value_of(a64_word(code));
	/* See iotrace_arch_enter_site() in the module, whose handler is gone before the breakpoint is. */
	effects->needs_entry = insn.kind == INSN_RETURN && (getauxval(AT_HWCAP2) & HAS_BTI);
	return true;
}

bool cpu_is_nop(const u8 *code, size_t size)
{
	return size >= A64_LENGTH && a64_word(code) == NOP;
}
