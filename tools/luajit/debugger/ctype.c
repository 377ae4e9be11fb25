// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "luajit/debugger/cpu.h"
#include "luajit/debugger/ctype.h"

enum {
	STATE_COUNT = 8,
	STATE_CAPACITY = 12,
	STATE_BUCKETS = 128, /* 16-bit heads of chains, which end the state */
	STATE_CALLBACKS_BEFORE_BUCKETS = 16,

	TYPE_SIZE = 4,
	TYPE_CHAIN = 10,
	TYPE_NAME = 16,
	TYPE_BYTES = 24,

	/* An object of variable length has this mark, and these two fields before its header. */
	MARK_VARIABLE = 0x80,
	VARIABLE_OVERHEAD = -6,
	VARIABLE_LEN = -4,

	DEPTH_MAX = 64,
	BUILTIN_TYPES = 32,
	SHOWN_BYTES = 32,
};

enum kind {
	KIND_NUMBER,
	KIND_STRUCT,
	KIND_POINTER,
	KIND_ARRAY,
	KIND_VOID,
	KIND_ENUM,
	KIND_FUNCTION,
	KIND_TYPEDEF,
	KIND_ATTRIBUTE,
};

/* What a flag means depends on the kind. */
#define IS_BOOL	     0x08000000
#define IS_VECTOR    0x08000000
#define IS_FLOAT     0x04000000
#define IS_COMPLEX   0x04000000
#define IS_CONST     0x02000000
#define IS_VOLATILE  0x01000000
#define IS_UNSIGNED  0x00800000
#define IS_REFERENCE 0x00800000
#define IS_UNION     0x00800000
#define IS_VARIABLE  0x00100000

#define ATTRIBUTE_QUALIFIER 1
#define SIZE_UNKNOWN	    0xffffffff

struct ctype {
	enum kind kind;
	u32 id, flags, size;
	u16 inner; /* what it points to, holds or returns */
	u64 name;
};

static u64 state_of(const struct vm *vm)
{
	return vm_u64(vm, vm->layout.global + vm->layout.running + LUA_CUR_CTYPES);
}

/* Looks through attributes, and keeps their qualifiers. */
static struct ctype ctype_of(const struct vm *vm, u32 id)
{
	u64 state = state_of(vm), types = vm_u64(vm, state);
	u32 qualifiers = 0;

	for (int i = 0; i < DEPTH_MAX && id < vm_u32(vm, state + STATE_COUNT); i++) {
		u64 at = types + (u64)id * TYPE_BYTES;
		u32 info = vm_u32(vm, at), size = vm_u32(vm, at + TYPE_SIZE);

		if (info >> 28 != KIND_ATTRIBUTE)
			return (struct ctype){ .kind = info >> 28,
					       .id = id,
					       .flags = info | qualifiers,
					       .size = size,
					       .inner = info & UINT16_MAX,
					       .name = vm_u64(vm, at + TYPE_NAME) };
		if ((info >> 16 & 0xff) == ATTRIBUTE_QUALIFIER)
			qualifiers |= size & (IS_CONST | IS_VOLATILE);
		id = info & UINT16_MAX;
	}
	target_fault(vm->target, types + (u64)id * TYPE_BYTES);
	return (struct ctype){ .kind = KIND_VOID };
}

static bool is_variable(const struct vm *vm, u64 address)
{
	return vm_u8(vm, address + LUA_OBJ_MARKS) & MARK_VARIABLE;
}

static u64 payload_size(const struct vm *vm, u64 address)
{
	struct ctype type;

	if (is_variable(vm, address))
		return vm_u32(vm, address + VARIABLE_LEN);
	type = ctype_of(vm, vm_u16(vm, address + LUA_CDATA_TYPE));
	return type.kind <= KIND_ENUM ? type.size : sizeof(u64);
}

u64 cdata_size(const struct vm *vm, u64 address)
{
	return payload_size(vm, address) + (is_variable(vm, address) ?
						    vm_u16(vm, address + VARIABLE_OVERHEAD) :
						    LUA_CDATA_DATA);
}

static struct lua_text number_name(const struct ctype *type)
{
	const char *sign = type->flags & IS_UNSIGNED ? "unsigned " : "";

	if (type->flags & IS_BOOL)
		return lua_format("bool");
	if (type->flags & IS_FLOAT)
		return lua_format(type->size == 4 ? "float" :
				  type->size == 8 ? "double" :
						    "long double");
	if (type->size > 4)
		return lua_format("%sint%llu_t", *sign ? "u" : "", 8ULL * type->size);
	if (type->size == 1 && lua_cpu.char_is_unsigned)
		sign = *sign ? "" : "signed ";
	return lua_format("%s%s", sign,
			  type->size == 1 ? "char" :
			  type->size == 2 ? "short" :
					    "int");
}

static struct lua_text base_name(const struct vm *vm, const struct ctype *type)
{
	const char *tag = type->flags & IS_UNION ? "union" : "struct";

	switch (type->kind) {
	case KIND_NUMBER:
		return number_name(type);
	case KIND_ARRAY:
		return lua_format(type->size == 8 ? "complex float" : "complex");
	case KIND_ENUM:
	case KIND_STRUCT:
		tag = type->kind == KIND_ENUM ? "enum" : tag;
		if (type->name)
			return lua_format("%s %s", tag, string_text(vm, type->name).text);
		return lua_format("%s %u", tag, type->id);
	default:
		return lua_format("void");
	}
}

static struct lua_text suffix(const struct vm *vm, const struct ctype *type)
{
	u32 element;

	if (type->kind == KIND_FUNCTION)
		return lua_format("()");
	if (type->flags & IS_VECTOR)
		return lua_format("__attribute__((vector_size(%u)))", type->size);
	element = ctype_of(vm, type->inner).size;
	if (type->size == SIZE_UNKNOWN || !element)
		return lua_format(type->flags & IS_VARIABLE ? "[?]" : "[]");
	return lua_format("[%u]", type->size / element);
}

static struct lua_text declare(const struct vm *vm, struct ctype type)
{
	struct lua_text around = { "" };
	bool pointed_to = false;

	for (int i = 0; i < DEPTH_MAX; i++, type = ctype_of(vm, type.inner)) {
		if (type.kind == KIND_POINTER)
			around = lua_format("%c%s%s", type.flags & IS_REFERENCE ? '&' : '*',
					    type.flags & IS_CONST && !(type.flags & IS_REFERENCE) ?
						    "const" :
						    "",
					    around.text);
		else if (type.kind == KIND_FUNCTION ||
			 (type.kind == KIND_ARRAY && !(type.flags & IS_COMPLEX)))
			around = lua_format(pointed_to ? "(%s)%s" : "%s%s", around.text,
					    suffix(vm, &type).text);
		else
			break;
		pointed_to = type.kind == KIND_POINTER;
	}
	return lua_format("%s%s%s%s%s", type.flags & IS_CONST ? "const " : "",
			  type.flags & IS_VOLATILE ? "volatile " : "", base_name(vm, &type).text,
			  *around.text ? " " : "", around.text);
}

static struct lua_text contents(const struct ctype *type, const u8 *bytes, size_t size)
{
	struct lua_text hex = { "" };
	unsigned int spare = 64 - 8 * size;
	double number;
	float single;

	if (type->kind == KIND_NUMBER && type->flags & IS_FLOAT && size == sizeof(single)) {
		memcpy(&single, bytes, size);
		return lua_format("%.7g", single);
	}
	if (type->kind == KIND_NUMBER && type->flags & IS_FLOAT && size == sizeof(number)) {
		memcpy(&number, bytes, size);
		return lua_format("%.14g", number);
	}
	if ((type->kind == KIND_NUMBER || type->kind == KIND_ENUM) && size && size <= 8) {
		if (type->flags & IS_UNSIGNED)
			return lua_format("%llu", load_le(bytes, size));
		return lua_format("%lld", (s64)(load_le(bytes, size) << spare) >> spare);
	}
	for (size_t i = 0; i < size; i++)
		sprintf(hex.text + strlen(hex.text), i ? " %02x" : "%02x", bytes[i]);
	return hex;
}

void cdata_describe(const struct vm *vm, u64 address, struct cdata *cdata)
{
	static const char *const kinds[] = { "number", "struct", "pointer", "array",
					     "void",   "enum",	 "function" };
	struct ctype type;
	const u8 *bytes;
	size_t shown;

	*cdata = (struct cdata){ .type_id = vm_u16(vm, address + LUA_CDATA_TYPE) };
	type = ctype_of(vm, cdata->type_id);
	cdata->type = declare(vm, type);
	cdata->kind = type.kind < ARRAY_SIZE(kinds) ? kinds[type.kind] : "extern";
	cdata->size = payload_size(vm, address);
	if (type.kind >= KIND_FUNCTION && type.name)
		cdata->name = string_text(vm, type.name);

	shown = min_u64(cdata->size, SHOWN_BYTES);
	bytes = target_need(vm->target, address + LUA_CDATA_DATA, shown);
	if (!bytes)
		return;
	if (type.kind == KIND_POINTER || type.kind >= KIND_FUNCTION) {
		cdata->pointer = load_le(bytes, min_u64(shown, 8));
		cdata->contents = lua_format("0x%llx", cdata->pointer);
	} else {
		cdata->contents = contents(&type, bytes, shown);
	}
	/* The only predefined enumeration is the type of types. */
	cdata->is_type = type.kind == KIND_ENUM && type.id < BUILTIN_TYPES;
	if (cdata->is_type) {
		type = ctype_of(vm, load_le(bytes, min_u64(shown, 4)));
		cdata->type = lua_format("ctype<%s>", declare(vm, type).text);
	}
}

/* How many types the chains at @buckets reach, or 0 if those are not all chains of types. */
static u64 chained_types(const struct vm *vm, u64 state, u64 buckets)
{
	u64 types = vm_u64(vm, state), reached = 0;
	u64 count = min_u64(vm_u32(vm, state + STATE_COUNT), UINT16_MAX + 1);

	for (u64 i = 0; i < STATE_BUCKETS; i++)
		for (u64 id = vm_peek(vm, buckets + 2 * i, 2); id;
		     id = vm_peek(vm, types + id * TYPE_BYTES + TYPE_CHAIN, 2))
			if (id >= count || ++reached > count)
				return 0;
	return reached;
}

u64 ctypes_size(const struct vm *vm)
{
	u64 state = state_of(vm), best = 0, buckets = 0;

	if (!state)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(lua_cpu.ctype_buckets); i++) {
		u64 reached = chained_types(vm, state, state + lua_cpu.ctype_buckets[i]);

		/* Before the buckets is the array of callbacks, then its size and two more fields. */
		u64 slots = state + lua_cpu.ctype_buckets[i] - STATE_CALLBACKS_BEFORE_BUCKETS;

		if (reached > best && !vm_peek(vm, slots - 8, 8) == !vm_peek(vm, slots, 4)) {
			best = reached;
			buckets = lua_cpu.ctype_buckets[i];
		}
	}
	if (!best)
		return 0;
	return buckets + 2 * STATE_BUCKETS + (u64)TYPE_BYTES * vm_u32(vm, state + STATE_CAPACITY) +
	       2ULL * vm_u32(vm, state + buckets - STATE_CALLBACKS_BEFORE_BUCKETS);
}
