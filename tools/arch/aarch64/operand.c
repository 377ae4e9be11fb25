// SPDX-License-Identifier: GPL-2.0
/*
 * USDT operands, in A64's syntax: a register, a number, or an address in brackets. That is a base
 * with a number, with the low bits of a symbol, or with an index that may be extended and shifted.
 */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "arch/aarch64/insn.h"
#include "elf/cpu.h"
#include "elf/namesakes.h"
#include "elf/usdt.h"

#define NAME_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$"
#define LOW_BITS   0xfff
/* How many instructions on each side of a site are searched for the low bits of a label. */
#define REACH 256

static bool take(const char **at, const char *word)
{
	size_t len = strlen(word);

	if (strncmp(*at, word, len) != 0)
		return false;
	*at += len + strspn(*at + len, " ");
	return true;
}

/* Returns its size in bytes, or 0 if there is none. */
static size_t take_register(const char **at, u8 *reg)
{
	static const struct {
		const char *name;
		u8 reg, size;
	} named[] = {
		{ "sp", A64_X(A64_SP), 8 },	{ "wsp", A64_X(A64_SP), 4 },
		{ "xzr", IOTRACE_REG_NONE, 8 }, { "wzr", IOTRACE_REG_NONE, 4 },
		{ "fp", A64_X(29), 8 },		{ "lr", A64_X(A64_LINK), 8 },
	};
	const char *name = *at;
	size_t len = strspn(name, NAME_CHARS);

	for (size_t i = 0; i < ARRAY_SIZE(named); i++) {
		if (strlen(named[i].name) == len && take(at, named[i].name)) {
			*reg = named[i].reg;
			return named[i].size;
		}
	}
	if ((len != 2 && len != 3) || (*name != 'x' && *name != 'w') ||
	    strspn(name + 1, "0123456789") != len - 1 || strtoul(name + 1, NULL, 10) > A64_LINK)
		return 0;
	*reg = A64_X(strtoul(name + 1, NULL, 10));
	*at += len + strspn(name + len, " ");
	return *name == 'x' ? 8 : 4;
}

/* The whole operand. */
static bool parse_vector(const char *text, u8 *reg)
{
	unsigned long number;
	char *end;

	if (!*text || !strchr("vqdshb", *text) || !isdigit((u8)text[1]))
		return false;
	number = strtoul(text + 1, &end, 10);
	*reg = IOTRACE_REG_VECTOR + 2 * number;
	return number < cpu.vector_registers && !*end;
}

/* GCC writes no # before it. */
static bool take_number(const char **at, s64 *value)
{
	bool negative;
	char *end;
	u64 number;

	take(at, "#");
	negative = take(at, "-");
	if (!isdigit((u8)at[0][0]))
		return false;
	errno = 0;
	number = strtoull(*at, &end, 0);
	*value = (s64)(negative ? -number : number);
	*at = end + strspn(end, " ");
	return !errno;
}

/* What follows an index of @size bytes. */
static bool take_extension(const char **at, size_t size, struct iotrace_fetch *fetch)
{
	s64 shift = 0;

	if (!take(at, ","))
		return size == sizeof(u64);
	if (size == sizeof(u64) && !take(at, "lsl") && !take(at, "sxtx"))
		return false;
	if (size == sizeof(u32) && take(at, "uxtw"))
		fetch->flags |= IOTRACE_FETCH_INDEX_U32;
	else if (size == sizeof(u32) && take(at, "sxtw"))
		fetch->flags |= IOTRACE_FETCH_INDEX_S32;
	else if (size == sizeof(u32))
		return false;
	if (**at != ']' && !take_number(at, &shift))
		return false;
	fetch->shift = shift;
	return shift >= 0 && shift <= 3;
}

/* False if it may not go on to the next instruction. */
static bool read_step(const struct elf_file *file, u64 address, u32 *word, u32 *written)
{
	struct insn_effects effects;
	u8 code[A64_LENGTH];
	struct insn insn;

	if (elf_file_read(file, address, code, sizeof(code)) != sizeof(code) ||
	    !insn_decode(code, sizeof(code), address, &insn) ||
	    !insn_decode_effects(code, sizeof(code), &effects))
		return false;
	*word = a64_word(code);
	*written = effects.written;
	return insn.kind == INSN_PLAIN || insn.kind == INSN_JUMP_IF;
}

/* What an add, a load or a store adds to its base; or -1 if it is of another form. */
static s64 immediate_of(u32 word)
{
	bool is_quad = (word & 0x04800000) == 0x04800000;

	if ((word & 0xffc00000) == 0x91000000)
		return a64_field(word, 10, 12);
	if ((word & 0x3b000000) == 0x39000000)
		return (s64)a64_field(word, 10, 12) << (is_quad ? 4 : word >> 30);
	return -1;
}

/*
 * For a label that has no symbol. What an adrp gives is good only for the address that it names, so
 * any instruction that uses it has the low bits of that same address.
 */
static bool low_bits_from_code(const struct namesakes *names, struct iotrace_fetch *fetch)
{
	const u64 reach = (u64)REACH * A64_LENGTH;
	u32 reg = fetch->base - A64_X(0), word = 0, written = 0;
	u64 at = names->site;

	while (!(written >> reg & 1)) {
		at -= A64_LENGTH;
		if (names->site - at > reach || !read_step(names->file, at, &word, &written))
			return false;
	}
	if (!a64_is_adrp(word))
		return false;
	do {
		at += A64_LENGTH;
		if (at > names->site + reach || !read_step(names->file, at, &word, &written))
			return false;
		fetch->offset = a64_rn(word) == reg ? immediate_of(word) : -1;
	} while (fetch->offset < 0 && !(written >> reg & 1));
	return fetch->offset >= 0 && fetch->offset <= LOW_BITS;
}

/* The base has the rest of the address. Loading a file leaves these bits as they are. */
static bool take_low_bits(const char **at, struct namesakes *names, bool of_slot,
			  struct iotrace_fetch *fetch)
{
	size_t len = strspn(*at, NAME_CHARS);
	const struct elf_symbol *symbol;
	char name[ELF_MAX_NAME];
	s64 addend = 0;
	u64 address;

	if (!len || len >= sizeof(name))
		return false;
	*(char *)mempcpy(name, *at, len) = '\0';
	*at += len;
	if ((take(at, "+") || **at == '-') && (of_slot || !take_number(at, &addend)))
		return false;
	symbol = namesakes_find(names, name);
	if (of_slot)
		address = namesakes_slot(names, name);
	else
		address = symbol && symbol->type != STT_TLS && symbol->type != STT_GNU_IFUNC ?
				  symbol->address :
				  0;
	fetch->offset = (s64)((address + addend) & LOW_BITS);
	return address || low_bits_from_code(names, fetch);
}

/* What follows the base and its comma. */
static bool take_offset(const char **at, struct namesakes *names, struct iotrace_fetch *fetch)
{
	size_t size = take_register(at, &fetch->index);

	if (size)
		return fetch->index != A64_X(A64_SP) && take_extension(at, size, fetch);
	take(at, "#");
	if (take(at, ":lo12:"))
		return take_low_bits(at, names, false, fetch);
	if (take(at, ":got_lo12:"))
		return take_low_bits(at, names, true, fetch);
	return take_number(at, &fetch->offset);
}

bool cpu_parse_operand(struct namesakes *names, const char *text, struct usdt_arg *arg)
{
	struct iotrace_fetch *fetch = &arg->fetch;
	size_t size = take_register(&text, &fetch->base);

	fetch->size = size ? min_u64(arg->size, size) : arg->size;
	if (size)
		return !*text;
	if (isalpha((u8)text[0]))
		return parse_vector(text, &fetch->base);
	if (!take(&text, "["))
		return take_number(&text, &fetch->offset) && !*text;
	fetch->flags = IOTRACE_FETCH_MEMORY;
	if (take_register(&text, &fetch->base) != sizeof(u64) || !fetch->base)
		return false;
	if (take(&text, ",") && !take_offset(&text, names, fetch))
		return false;
	return take(&text, "]") && !*text;
}
