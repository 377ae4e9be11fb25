// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "luajit/debugger/bytecode.h"
#include "luajit/debugger/proto.h"

#define JUMP_BIAS  0x8000
#define STRING_MAX 40
#define TSETM_BIAS 4503599627370496.0

int word_index(const char *words, const char *name)
{
	for (int index = 0; *words; index++) {
		size_t len = strcspn(words, "\n ");

		if (len == strlen(name) && !memcmp(words, name, len))
			return index;
		words += len + !!words[len];
	}
	return -1;
}

struct lua_text word_at(const char *words, unsigned int index)
{
	for (; index && *words; words++)
		index -= *words == ' ' || *words == '\n';
	return lua_format("%.*s", (int)strcspn(words, "\n "), words);
}

struct lua_text listed_string(const struct vm *vm, u64 string, size_t limit)
{
	static const char named[] = "\n\r\t";
	struct lua_text text = { "" };
	char *to = text.text;
	u32 len;
	const char *bytes = string_bytes(vm, string, &len);

	for (size_t i = 0; i < min_u64(len, limit); i++) {
		const char *name = bytes[i] ? strchr(named, bytes[i]) : NULL;
		u8 byte = bytes[i];

		if (name)
			to += sprintf(to, "\\%c", "nrt"[name - named]);
		else
			to += sprintf(to, byte < ' ' || byte == 0x7f ? "\\%03d" : "%c", byte);
	}
	if (len > limit)
		return lua_format("\"%.*s\"~", (int)limit, text.text);
	return lua_format("\"%s\"", text.text);
}

struct lua_text listed_number(double number, bool plus)
{
	if (isnan(number))
		return lua_format("nan");
	return lua_format(plus ? "%+.14g" : "%.14g", number);
}

/* Objects lie below the pointer to the constants, and numbers above it. */
static bool remark_on_d(const struct vm *vm, u64 proto, const struct op *op, u64 d,
			struct lua_text *remark)
{
	u64 constants = vm_u64(vm, proto + LUA_PROTO_CONSTANTS);
	double bias = strcmp(op->name, "TSETM") ? 0 : TSETM_BIAS;

	if (op->is[D_STRING])
		*remark = listed_string(vm, vm_u64(vm, constants - 8 * (d + 1)), STRING_MAX);
	else if (op->is[D_PROTO])
		*remark = proto_listed_place(vm, vm_u64(vm, constants - 8 * (d + 1)), 0);
	else if (op->is[D_NUMBER])
		*remark = listed_number(lua_number_of(vm_u64(vm, constants + 8 * d)) - bias, false);
	else if (op->is[D_UPVALUE])
		*remark = proto_upvalue_name(vm, proto, d);
	else
		return false;
	return true;
}

static u32 jump_target(u32 position, u32 ins)
{
	return position + 1 + (ins >> 16) - JUMP_BIAS;
}

/* What follows operand A. */
static struct lua_text operands(const struct vm *vm, u64 proto, const struct op *op, u32 position,
				u32 ins)
{
	int d = (int)(op->is[HAS_B] ? ins >> 16 & 0xff : ins >> 16);
	struct lua_text remark = { "" }, numbers;
	bool has_remark;

	if (op->is[D_JUMP])
		return lua_format("=> %04u", jump_target(position, ins));
	if (op->is[NO_D])
		return remark;
	has_remark = remark_on_d(vm, proto, op, d, &remark);
	if (op->is[A_UPVALUE])
		remark = lua_format("%s%s%s", proto_upvalue_name(vm, proto, ins >> 8 & 0xff).text,
				    has_remark ? " ; " : "", remark.text);
	if (op->is[HAS_B])
		numbers = lua_format("%3u %3d", ins >> 24, d);
	else
		numbers = lua_format("%3d", op->is[D_SIGNED] ? (int16_t)d : d);
	if (!has_remark && !op->is[A_UPVALUE])
		return numbers;
	return lua_format("%s%s  ; %s", numbers.text, op->is[HAS_B] ? "" : "    ", remark.text);
}

int bytecode_print(struct printer *print, struct naming *naming, u64 proto, u32 first, u32 end)
{
	const struct vm *vm = naming->vm;
	u64 count = vm_u32(vm, proto + LUA_PROTO_CODE_LEN);
	const u8 *code = target_need(vm->target, proto + LUA_PROTO_CODE, count * LUA_INS);
	bool *jumped_to;

	if (!code)
		return target_check(vm->target);
	jumped_to = calloc(count + 1, sizeof(*jumped_to));
	if (!jumped_to)
		return fail_memory();
	for (u32 at = 0; at < count; at++) {
		u32 ins = load_le(code + (u64)at * LUA_INS, LUA_INS);

		if (naming_op(naming, ins & 0xff)->is[D_JUMP])
			jumped_to[min_u64(jump_target(at, ins), count)] = true;
	}
	for (u32 at = first; at < min_u64(end, count) && !vm->target->faulted; at++) {
		u32 ins = load_le(code + (u64)at * LUA_INS, LUA_INS);
		u64 pc = proto + LUA_PROTO_CODE + (u64)at * LUA_INS;
		const struct op *op = naming_op(naming, ins & 0xff);
		struct lua_text a = lua_format("%u", ins >> 8 & 0xff);

		print_begin(print, "bytecode");
		print_address(print, "pc", NULL, NULL, pc);
		print_number(print, "position", NULL, at);
		print_number(print, "line", NULL, proto_line(vm, proto, pc));
		print_text(print, "op", NULL, op->name);
		print_listing(print,
			      lua_format("%04u %s %-6s %3s %s", at, jumped_to[at] ? "=>" : "  ",
					 op->name, op->is[NO_A] ? "" : a.text,
					 operands(vm, proto, op, at, ins).text)
				      .text);
		print_end(print);
	}
	free(jumped_to);
	return 0;
}
