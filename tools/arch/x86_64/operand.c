// SPDX-License-Identifier: GPL-2.0
/* USDT operands, in AT&T syntax: %reg, $value, or %fs:value(base,index,scale). */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "elf/cpu.h"
#include "elf/namesakes.h"
#include "elf/usdt.h"

#define NAME_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$"

#define X87_REGISTERS	 8
#define AVX512_REGISTERS 32

/* In DWARF's order: 8, 4, 2 and 1 bytes, and then the second byte. */
static const char *const register_names[][5] = {
	{ "rax", "eax", "ax", "al", "ah" }, { "rdx", "edx", "dx", "dl", "dh" },
	{ "rcx", "ecx", "cx", "cl", "ch" }, { "rbx", "ebx", "bx", "bl", "bh" },
	{ "rsi", "esi", "si", "sil" },	    { "rdi", "edi", "di", "dil" },
	{ "rbp", "ebp", "bp", "bpl" },	    { "rsp", "esp", "sp", "spl" },
	{ "r8", "r8d", "r8w", "r8b" },	    { "r9", "r9d", "r9w", "r9b" },
	{ "r10", "r10d", "r10w", "r10b" },  { "r11", "r11d", "r11w", "r11b" },
	{ "r12", "r12d", "r12w", "r12b" },  { "r13", "r13d", "r13w", "r13b" },
	{ "r14", "r14d", "r14w", "r14b" },  { "r15", "r15d", "r15w", "r15b" },
};

enum {
	FORM_WHOLE = 0,
	FORM_SECOND_BYTE = 4
};

enum suffix {
	SUFFIX_NONE,
	SUFFIX_GOT,
	SUFFIX_TPOFF,
	SUFFIX_DTPOFF
};

struct operand {
	bool constant;
	bool thread;
	bool relative; /* to %rip */
	u64 number;
	char symbol[ELF_MAX_NAME]; /* or "" */
	enum suffix suffix;
	u8 base, index, shift;
};

static bool take(const char **at, const char *word)
{
	size_t len = strlen(word);

	if (strncmp(*at, word, len) != 0)
		return false;
	*at += len + strspn(*at + len, " ");
	return true;
}

/* Returns which of the register's names it is, or -1. */
static int take_register(const char **at, u8 *reg)
{
	size_t len = **at == '%' ? strspn(*at + 1, NAME_CHARS) : 0;

	for (size_t i = 0; len && i < ARRAY_SIZE(register_names); i++)
		for (int form = 0; form <= FORM_SECOND_BYTE; form++) {
			const char *name = register_names[i][form];

			if (name && strlen(name) == len && !strncmp(*at + 1, name, len)) {
				*at += 1 + len;
				*reg = IOTRACE_REG_CPU + i;
				return form;
			}
		}
	return -1;
}

static bool take_vector(const char **at, u8 *reg)
{
	unsigned long number;
	char *end;

	if ((!take(at, "%xmm") && !take(at, "%ymm") && !take(at, "%zmm")) || !isdigit((u8)at[0][0]))
		return false;
	number = strtoul(*at, &end, 10);
	*reg = number < cpu.vector_registers ?
		       IOTRACE_REG_VECTOR + 2 * number :
		       IOTRACE_REG_HIGH_VECTOR + 2 * (number - cpu.vector_registers);
	return number < AVX512_REGISTERS && !*end;
}

/* The whole operand. Such a register has a long double, whatever the size of what was put there. */
static bool parse_x87(const char *text, struct usdt_arg *arg)
{
	unsigned int number = 0;

	if (take(&text, "(")) {
		number = *text - '0';
		if (number >= X87_REGISTERS || strcmp(text + 1, ")") != 0)
			return false;
	} else if (*text) {
		return false;
	}
	arg->fetch.base = IOTRACE_REG_VECTOR + 2 * (cpu.vector_registers + number);
	arg->fetch.size = sizeof(u64);
	arg->is_extended = true;
	return true;
}

static bool take_term(const char **at, bool negative, struct operand *operand)
{
	size_t len = strspn(*at, NAME_CHARS);

	if (isdigit((u8)at[0][0])) {
		char *end;
		u64 number;

		errno = 0;
		number = strtoull(*at, &end, 0);
		operand->number += negative ? -number : number;
		*at = end;
		return !errno;
	}
	if (!len || len >= sizeof(operand->symbol) || negative || *operand->symbol)
		return false;
	memcpy(operand->symbol, *at, len);
	*at += len;
	if (take(at, "@GOTPCREL"))
		operand->suffix = SUFFIX_GOT;
	else if (take(at, "@tpoff") || take(at, "@TPOFF"))
		operand->suffix = SUFFIX_TPOFF;
	else if (take(at, "@dtpoff") || take(at, "@DTPOFF"))
		operand->suffix = SUFFIX_DTPOFF;
	return true;
}

static bool take_sum(const char **at, struct operand *operand)
{
	do {
		take(at, "+");
		if (!take_term(at, take(at, "-"), operand))
			return false;
	} while (**at == '+' || **at == '-');
	return true;
}

/* What follows the opening parenthesis. */
static bool take_registers(const char **at, struct operand *operand)
{
	operand->relative = take(at, "%rip");
	if (operand->relative)
		return take(at, ")");
	if (**at != ',' && take_register(at, &operand->base) != FORM_WHOLE)
		return false;
	if (take(at, ",")) {
		if (take_register(at, &operand->index) != FORM_WHOLE)
			return false;
		if (take(at, ",")) {
			if (!**at || !strchr("1248", **at))
				return false;
			operand->shift = __builtin_ctz(*(*at)++ - '0');
		}
	}
	return take(at, ")");
}

static bool parse(const char *at, struct operand *operand)
{
	operand->constant = take(&at, "$");
	if (operand->constant)
		return take_sum(&at, operand) && !*at;
	operand->thread = take(&at, "%fs:");
	if (*at != '(' && !take_sum(&at, operand))
		return false;
	if (take(&at, "(") && !take_registers(&at, operand))
		return false;
	return !*at;
}

/* A program's thread-local block ends at the thread pointer. A library's is not fixed. */
static bool resolve_thread_local(const struct elf_file *file, const struct elf_symbol *symbol,
				 struct operand *operand)
{
	const Elf64_Phdr *block = elf_file_segment(file, PT_TLS);
	u64 end;

	if (!block || symbol->type != STT_TLS || operand->relative)
		return false;
	operand->number += symbol->address;
	if (!file->is_program)
		return operand->suffix == SUFFIX_DTPOFF;
	/* In a program the linker turns the code for @dtpoff into that for @tpoff. */
	end = block->p_vaddr + block->p_memsz;
	operand->number -= block->p_memsz + (-end & (max_u64(block->p_align, 1) - 1));
	return true;
}

static bool resolve_address(const struct elf_file *file, u64 address, u64 site,
			    struct operand *operand)
{
	if (operand->base && operand->index) {
		operand->number += address;
		return file->fixed;
	}
	operand->index = operand->index ?: operand->base;
	operand->base = IOTRACE_REG_SITE;
	operand->number += address - site;
	return true;
}

static bool resolve(struct namesakes *names, struct operand *operand)
{
	const struct elf_symbol *symbol = namesakes_find(names, operand->symbol);
	const struct elf_file *file = names->file;
	u64 site = names->site;

	if (operand->suffix == SUFFIX_GOT) {
		u64 slot = namesakes_slot(names, operand->symbol);

		if (!operand->relative || operand->number)
			return false;
		if (slot)
			return resolve_address(file, slot, site, operand);
		/* A note makes no slot. The address will do, if no other file can take the name. */
		if (symbol && symbol->exported && !file->is_program)
			return false;
		operand->constant = true;
	}
	if (!symbol)
		return false;
	if (operand->suffix == SUFFIX_TPOFF || operand->suffix == SUFFIX_DTPOFF)
		return resolve_thread_local(file, symbol, operand);
	return symbol->type != STT_TLS && symbol->type != STT_GNU_IFUNC &&
	       resolve_address(file, symbol->address, site, operand);
}

bool cpu_parse_operand(struct namesakes *names, const char *text, struct usdt_arg *arg)
{
	struct operand operand = { 0 };
	int form = take_register(&text, &operand.base);

	if (form >= 0) {
		arg->shift = form == FORM_SECOND_BYTE ? 8 : 0;
		arg->fetch.base = operand.base;
		arg->fetch.size = arg->shift ? 2 : min_u64(arg->size, 8 >> form);
		return !*text;
	}
	if (take(&text, "%st"))
		return parse_x87(text, arg);
	if (text[0] == '%' && text[1] >= 'x') {
		arg->fetch.size = arg->size;
		return take_vector(&text, &arg->fetch.base);
	}
	if (!parse(text, &operand))
		return false;
	if (*operand.symbol ? !resolve(names, &operand) : operand.relative)
		return false;
	arg->fetch = (struct iotrace_fetch){
		.offset = (s64)operand.number,
		.base = operand.base,
		.index = operand.index,
		.shift = operand.shift,
		.size = arg->size,
		.flags = (operand.constant ? 0 : IOTRACE_FETCH_MEMORY) |
			 (operand.thread ? IOTRACE_FETCH_THREAD : 0),
	};
	return true;
}
