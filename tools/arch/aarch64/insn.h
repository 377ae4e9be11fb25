/* SPDX-License-Identifier: GPL-2.0 */
/* The fields of an A64 instruction, which is one little-endian word. */
#ifndef ARCH_AARCH64_INSN_H
#define ARCH_AARCH64_INSN_H

#include <string.h>

#include "elf/insn.h"

#define A64_LENGTH 4

/* As a fetch numbers them. In most instructions, 31 is not the stack pointer but zero. */
#define A64_X(number) (IOTRACE_REG_CPU + (number))
#define A64_LINK      30
#define A64_SP	      31
#define A64_PC	      32

/* An insn's condition. Below these are those of b.cond. The lowest bit of each negates. */
enum {
	A64_IF_ZERO_32 = 16,
	A64_IF_ZERO_64 = 18,
	A64_IF_BIT_CLEAR = 128, /* plus twice the bit's number */
};

static inline u32 a64_word(const u8 *code)
{
	u32 word;

	memcpy(&word, code, sizeof(word));
	return word;
}

static inline u32 a64_field(u32 word, int low, int width)
{
	return word >> low & ((1U << width) - 1);
}

static inline s64 a64_signed(u32 word, int low, int width)
{
	return (s64)((u64)word << (64 - low - width)) >> (64 - width);
}

/* The register that it writes or transfers, and its first source or base. */
static inline u32 a64_rd(u32 word)
{
	return a64_field(word, 0, 5);
}

static inline u32 a64_rn(u32 word)
{
	return a64_field(word, 5, 5);
}

static inline bool a64_is_adrp(u32 word)
{
	return (word & 0x9f000000) == 0x90000000;
}

/* What an adr or an adrp at @address gives. The latter counts in 4 KiB, whatever a page's size. */
static inline u64 a64_address(u32 word, u64 address)
{
	u64 distance = a64_signed(word, 5, 19) * 4 + a64_field(word, 29, 2);

	return a64_is_adrp(word) ? (address & ~0xfffULL) + (distance << 12) : address + distance;
}

/*
 * Goes on in a straight line from *@at, for at most @limit instructions, to one that has @bits under
 * @mask and reads @reg as its first source. Returns that, or 0 if something else changes @reg first.
 */
u32 a64_find_use(const u8 *code, size_t size, size_t *at, int limit, u32 reg, u32 mask, u32 bits);

#endif
