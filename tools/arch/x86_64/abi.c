// SPDX-License-Identifier: GPL-2.0
/* The System V convention, which gives each 8 bytes of a small value a register of their kind. */
#include "arch/x86_64/insn.h"
#include "elf/abi.h"
#include "elf/cpu.h"

#define WORD	 sizeof(u64)
#define GENERALS 6
#define VECTORS	 8
#define XMM(n)	 (IOTRACE_REG_VECTOR + 2 * (n))
#define ST(n)	 XMM(16 + (n))

static u8 kinds_in(const struct shape *shape, size_t at, size_t size)
{
	u8 kinds = 0;

	for (size_t i = at; i < at + size; i++)
		kinds |= shape->bytes[i];
	return kinds;
}

static bool is_in_memory(const struct shape *shape)
{
	return shape->size > 2 * WORD || shape->is_unaligned ||
	       (kinds_in(shape, 0, 2 * WORD) & BYTE_EXTENDED);
}

/* Takes nothing unless there are registers for all of it. */
static bool place_in_registers(struct passing *passing, const u8 *generals,
			       const struct shape *shape, struct value_place *place)
{
	struct value_place found = { 0 };
	struct passing after = *passing;

	for (size_t at = 0; at < shape->size; at += WORD) {
		size_t size = min_u64(shape->size - at, WORD);
		u8 kinds = kinds_in(shape, at, WORD);

		if (kinds & BYTE_INTEGER) {
			if (after.generals == GENERALS)
				return false;
			place_in_register(&found, at, size, generals[after.generals++]);
		} else if (at && kinds == BYTE_WIDE && after.vectors > passing->vectors) {
			place_in_register(&found, at, size, XMM(after.vectors - 1) + 1);
		} else if (kinds) {
			if (after.vectors == VECTORS)
				return false;
			place_in_register(&found, at, size, XMM(after.vectors++));
		}
	}
	*passing = after;
	*place = found;
	return true;
}

void cpu_place_result(struct passing *passing, const struct shape *shape, struct value_place *place)
{
	static const u8 generals[GENERALS] = { X86_RAX, X86_RDX };
	bool is_x87 = kinds_in(shape, 0, SHAPE_BYTES) == BYTE_EXTENDED && !shape->is_pinned &&
		      (shape->size == 2 * WORD || !shape->is_aggregate);

	if (is_x87) {
		for (size_t at = 0; at < min_u64(shape->size, VALUE_SIZE_MAX); at += 2 * WORD)
			place_in_register(place, at, 2 * WORD, ST(at / (2 * WORD)));
	} else if (shape->is_pinned || is_in_memory(shape)) {
		passing->generals++;
		place_in_memory(place, 0, shape->size, X86_RAX, 0);
	} else {
		place_in_registers(&(struct passing){ 0 }, generals, shape, place);
	}
}

void cpu_place_argument(struct passing *passing, const struct shape *shape,
			struct value_place *place)
{
	if (shape->is_pinned && passing->generals < GENERALS)
		place_in_memory(place, 0, shape->size, cpu.c_arguments[passing->generals++], 0);
	else if (shape->is_pinned)
		place_on_stack(NULL, passing, WORD, WORD);
	else if (is_in_memory(shape) || !place_in_registers(passing, cpu.c_arguments, shape, place))
		place_on_stack(place, passing, shape->size, shape->alignment);
}
