// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "arch/x86_64/encoding.h"
#include "arch/x86_64/insn.h"

/*
 * What follows each opcode. Far transfers, port I/O and most privileged instructions are refused.
 *   .  nothing          1, 2, 3  that many bytes      z  2 or 4 bytes     v  2, 4 or 8
 *   M  ModRM            b  ModRM and 1 byte           Z  ModRM and z      d  ModRM and 4 bytes
 *   j  a short jump     J  a near one                 a  an address       w  ModRM and 2 bytes
 *   x  refused
 */
static const char one_byte_forms[] = "MMMM1zxxMMMM1zxx"	 /* 00 */
				     "MMMM1zxxMMMM1zxx"	 /* 10 */
				     "MMMM1zxxMMMM1zxx"	 /* 20 */
				     "MMMM1zxxMMMM1zxx"	 /* 30 */
				     "xxxxxxxxxxxxxxxx"	 /* 40 */
				     "................"	 /* 50 */
				     "xxxMxxxxzZ1bxxxx"	 /* 60 */
				     "jjjjjjjjjjjjjjjj"	 /* 70 */
				     "bZxbMMMMMMMMMMMM"	 /* 80 */
				     "..........x....."	 /* 90 */
				     "aaaa....1z......"	 /* a0 */
				     "11111111vvvvvvvv"	 /* b0 */
				     "bb2.xxbZ3.xx.1xx"	 /* c0 */
				     "MMMMxxx.MMMMMMMM"	 /* d0 */
				     "jjjjxxxxJJxjxxxx"	 /* e0 */
				     "xxxx..MM..xx..MM"; /* f0 */

static const char two_byte_forms[] = "MMMMx.xxxxx.xM.b"	 /* 00 */
				     "MMMMMMMMMMMMMMMM"	 /* 10 */
				     "xxxxxxxxMMMMMMMM"	 /* 20 */
				     "x.x.xxxxxxxxxxxx"	 /* 30 */
				     "MMMMMMMMMMMMMMMM"	 /* 40 */
				     "MMMMMMMMMMMMMMMM"	 /* 50 */
				     "MMMMMMMMMMMMMMMM"	 /* 60 */
				     "bbbbMMM.wMxxMMMM"	 /* 70 */
				     "JJJJJJJJJJJJJJJJ"	 /* 80 */
				     "MMMMMMMMMMMMMMMM"	 /* 90 */
				     "...MbMxx..xMbMMM"	 /* a0 */
				     "MMxMxxMMMMbMMMMM"	 /* b0 */
				     "MMbMbbbM........"	 /* c0 */
				     "MMMMMMMMMMMMMMMM"	 /* d0 */
				     "MMMMMMMMMMMMMMMM"	 /* e0 */
				     "MMMMMMMMMMMMMMMM"; /* f0 */

/* MAP_0F again, under VEX or EVEX. */
static const char vector_forms[] = "xxxxxxxxxxxxxxxx"  /* 00 */
				   "MMMMMMMMxxxxxxxx"  /* 10 */
				   "xxxxxxxxMMMMMMMM"  /* 20 */
				   "xxxxxxxxxxxxxxxx"  /* 30 */
				   "xMMxMMMMxxMMxxxx"  /* 40 */
				   "MMMMMMMMMMMMMMMM"  /* 50 */
				   "MMMMMMMMMMMMMMMM"  /* 60 */
				   "bbbbMMM.MMMMMMMM"  /* 70 */
				   "xxxxxxxxxxxxxxxx"  /* 80 */
				   "MMMMxxxxMMxxxxxx"  /* 90 */
				   "xxxxxxxxxxxxxxMx"  /* a0 */
				   "xxxxxxxxxxxxxxxx"  /* b0 */
				   "xxbxbbbxxxxxxxxx"  /* c0 */
				   "MMMMMMMMMMMMMMMM"  /* d0 */
				   "MMMMMMMMMMMMMMMM"  /* e0 */
				   "MMMMMMMMMMMMMMMx"; /* f0 */

static u16 prefix_of(u8 byte)
{
	static const u16 prefixes[256] = {
		[0x66] = PREFIX_DATA16, [0x67] = PREFIX_ADDR32,	 [0xf0] = PREFIX_LOCK,
		[0xf3] = PREFIX_REP,	[0xf2] = PREFIX_REPNE,	 [0x64] = PREFIX_FS,
		[0x65] = PREFIX_GS,	[0x3e] = PREFIX_NOTRACK, [0x26] = PREFIX_IDLE,
		[0x2e] = PREFIX_IDLE,	[0x36] = PREFIX_IDLE,
	};

	return prefixes[byte];
}

static const u8 *read_prefixes(const u8 *at, struct x86_encoding *to)
{
	const u8 *end = at + INSN_MAX_LENGTH;

	for (; at < end && (prefix_of(*at) || (*at & 0xf0) == 0x40); at++) {
		to->prefixes |= prefix_of(*at) | (to->rex ? PREFIX_IDLE : 0);
		to->rex = prefix_of(*at) ? 0 : *at;
	}
	return at;
}

/* Takes VEX, EVEX or XOP. NULL if it is malformed. */
static const u8 *read_vector_prefix(const u8 *at, struct x86_encoding *to)
{
	static const u16 implied[] = { 0, PREFIX_DATA16, PREFIX_REP, PREFIX_REPNE };
	bool is_short = *at == 0xc5, is_evex = *at == 0x62;
	u8 first = is_short ? (at[1] & 0x80) | 0x60 | MAP_0F : at[1];
	u8 second = is_short ? at[1] & 0x7f : at[2];
	u32 maps = 1 << MAP_0F | 1 << MAP_0F38 | 1 << MAP_0F3A;

	if (is_evex)
		maps |= 1 << MAP_HALF | 1 << MAP_HALF_MORE;
	if (*at == 0x8f)
		maps = 1 << MAP_XOP_8 | 1 << MAP_XOP_9 | 1 << MAP_XOP_10;
	to->map = first & (is_evex ? 0x0f : 0x1f);
	if (to->rex || (to->prefixes & (PREFIX_DATA16 | PREFIX_REP | PREFIX_REPNE | PREFIX_LOCK)) ||
	    !(maps >> to->map & 1) || (is_evex && !(second & 4)))
		return NULL;
	to->is_vector = true;
	to->rex = 0x40 | (~first >> 5 & 7) | (second & 0x80 ? REX_W : 0);
	to->vvvv = ~second >> 3 & 0x0f;
	to->prefixes |= implied[second & 3];
	return at + (is_short ? 2 : is_evex ? 4 : 3);
}

/* Returns what follows the opcode, or NULL. */
static const u8 *read_opcode(const u8 *at, struct x86_encoding *to)
{
	if (*at == 0xc4 || *at == 0xc5 || *at == 0x62 || (*at == 0x8f && (at[1] & 0x18))) {
		at = read_vector_prefix(at, to);
	} else if (*at == 0x0f) {
		to->map = at[1] == 0x38 ? MAP_0F38 : at[1] == 0x3a ? MAP_0F3A : MAP_0F;
		at += to->map == MAP_0F ? 1 : 2;
	}
	if (at)
		to->opcode = *at++;
	return at;
}

/* In a group, the reg of ModRM is a part of the opcode. */
static int one_byte_form(u8 opcode, u8 modrm)
{
	u8 reg = modrm >> 3 & 7;

	switch (opcode) {
	case 0x8c:
	case 0x8e: /* there are six segment registers */
		return reg < 6 ? 'M' : 'x';
	case 0x8d: /* lea */
		return modrm >> 6 == MOD_REGISTER ? 'x' : 'M';
	case 0x8f: /* pop */
		return reg ? 'x' : 'M';
	case 0xc6 ... 0xc7: /* mov, or else xabort and xbegin */
		return reg && modrm != 0xf8 ? 'x' : one_byte_forms[opcode];
	case 0xf6 ... 0xf7: /* only test has an immediate */
		return reg > 1 ? 'M' : opcode & 1 ? 'Z' : 'b';
	case 0xfe:
		return reg < 2 ? 'M' : 'x';
	case 0xff:
		return reg < 2 || !(reg & 1) ? 'M' : 'x';
	default:
		return one_byte_forms[opcode];
	}
}

static int form_of(const struct x86_encoding *encoding, u8 modrm)
{
	u8 opcode = encoding->opcode;

	switch (encoding->map) {
	case MAP_ONE_BYTE:
		return one_byte_form(opcode, modrm);
	case MAP_0F:
		if (encoding->is_vector)
			return vector_forms[opcode];
		/* Without a prefix, these two are a hypervisor's. */
		if ((opcode & ~1) == 0x78 && !(encoding->prefixes & (PREFIX_DATA16 | PREFIX_REPNE)))
			return 'x';
		return two_byte_forms[opcode];
	case MAP_0F3A:
	case MAP_XOP_8:
		return 'b';
	case MAP_XOP_10:
		return 'd';
	default:
		return 'M';
	}
}

static s64 read_signed(const u8 **at, size_t size)
{
	unsigned int shift = 64 - 8 * size;
	u64 value;

	memcpy(&value, *at, sizeof(value));
	*at += size;
	return size ? (s64)(value << shift) >> shift : 0;
}

static const u8 *read_modrm(const u8 *at, struct x86_encoding *to)
{
	bool has_sib;

	to->mod = *at >> 6;
	to->reg = *at >> 3 & 7;
	to->rm = *at++ & 7;
	if (to->mod == MOD_REGISTER)
		return at;
	has_sib = to->rm == 4;
	to->sib = has_sib ? *at++ : 0;
	if (to->mod || (has_sib ? to->sib & 7 : to->rm) == 5)
		to->displacement = read_signed(&at, to->mod == 1 ? 1 : 4);
	return at;
}

static size_t immediate_size(const struct x86_encoding *encoding, int form)
{
	bool is_wide = encoding->rex & REX_W;

	switch (form) {
	case '1' ... '3':
		return form - '0';
	case 'b':
	case 'j':
		return 1;
	case 'w':
		return 2;
	case 'd':
	case 'J':
		return 4;
	case 'a':
		return encoding->prefixes & PREFIX_ADDR32 ? 4 : 8;
	case 'v':
	case 'z':
	case 'Z':
		if (is_wide)
			return form == 'v' ? 8 : 4;
		return encoding->prefixes & PREFIX_DATA16 ? 2 : 4;
	default:
		return 0;
	}
}

/* Only what changes memory can be locked. */
static bool may_be_locked(const struct x86_encoding *encoding)
{
	static const char one_byte[] = "\x80\x81\x83\x86\x87\xf6\xf7\xfe\xff";
	static const char two_byte[] = "\xab\xb0\xb1\xb3\xba\xbb\xc0\xc1\xc7";
	u8 opcode = encoding->opcode;

	if (encoding->mod == MOD_REGISTER || encoding->map > MAP_0F)
		return false;
	if (encoding->map == MAP_0F)
		return opcode && strchr(two_byte, opcode);
	return (opcode < 0x38 && (opcode & 7) < 2) || strchr(one_byte, opcode);
}

bool x86_encoding_read(const u8 *code, size_t size, struct x86_encoding *encoding)
{
	/* Room for the most prefixes and then the longest of the rest, so no read needs a check. */
	u8 bytes[3 * INSN_MAX_LENGTH] = { 0 };
	const u8 *at;
	int form;

	size = min_u64(size, INSN_MAX_LENGTH);
	memcpy(bytes, code, size);
	*encoding = (struct x86_encoding){ .mod = MOD_REGISTER };
	at = read_opcode(read_prefixes(bytes, encoding), encoding);
	form = at ? form_of(encoding, *at) : 'x';
	if (form == 'x')
		return false;
	if (strchr("MbZdw", form))
		at = read_modrm(at, encoding);
	encoding->immediate = read_signed(&at, immediate_size(encoding, form));
	encoding->is_relative = form == 'j' || form == 'J' ||
				(x86_is(encoding, 0xc7) && encoding->reg);
	encoding->length = at - bytes;
	/* Processors disagree on the length of a jump with a 16-bit operand. */
	if (encoding->is_relative && (encoding->prefixes & PREFIX_DATA16) &&
	    !(encoding->rex & REX_W))
		return false;
	return encoding->length <= size &&
	       (!(encoding->prefixes & PREFIX_LOCK) || may_be_locked(encoding));
}
