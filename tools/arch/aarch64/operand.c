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
#include "elf/symbols.h"
#include "elf/usdt.h"

#define NAME_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$"
#define LOW_BITS   0xfff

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

/* The base has the rest of the address. Loading a file leaves these bits as they are. */
static bool take_low_bits(const char **at, const struct elf_symbols *symbols, bool of_slot,
			  s64 *offset)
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
	symbol = elf_symbols_find(symbols, name);
	if (of_slot)
		address = elf_symbols_slot(symbols, name);
	else
		address = symbol && symbol->type != STT_TLS && symbol->type != STT_GNU_IFUNC ?
				  symbol->address :
				  0;
	*offset = (s64)((address + addend) & LOW_BITS);
	return address;
}

/* What follows the base and its comma. */
static bool take_offset(const char **at, const struct elf_symbols *symbols,
			struct iotrace_fetch *fetch)
{
	size_t size = take_register(at, &fetch->index);

	if (size)
		return fetch->index != A64_X(A64_SP) && take_extension(at, size, fetch);
	take(at, "#");
	if (take(at, ":lo12:"))
		return take_low_bits(at, symbols, false, &fetch->offset);
	if (take(at, ":got_lo12:"))
		return take_low_bits(at, symbols, true, &fetch->offset);
	return take_number(at, &fetch->offset);
}

bool cpu_operand_has_symbol(const char *text)
{
	return strstr(text, "lo12:");
}

bool cpu_parse_operand(const struct elf_symbols *symbols, u64 site, const char *text,
		       struct usdt_arg *arg)
{
	struct iotrace_fetch *fetch = &arg->fetch;
	size_t size = take_register(&text, &fetch->base);

	fetch->size = size ? min_u64(arg->size, size) : arg->size;
	if (size)
		return !*text;
	if (!take(&text, "["))
		return take_number(&text, &fetch->offset) && !*text;
	fetch->flags = IOTRACE_FETCH_MEMORY;
	if (take_register(&text, &fetch->base) != sizeof(u64) || !fetch->base)
		return false;
	if (take(&text, ",") && !take_offset(&text, symbols, fetch))
		return false;
	return take(&text, "]") && !*text;
}
