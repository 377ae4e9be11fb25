// SPDX-License-Identifier: GPL-2.0
/* The convention of AAPCS64. */
#include "arch/aarch64/insn.h"
#include "elf/abi.h"

#define WORD	  sizeof(u64)
#define REGISTERS 8 /* of each kind */

/* If it is up to four floats or vectors of one type and nothing else, the size of each. Or 0. */
static u64 float_size(const struct shape *shape)
{
	u32 sizes = shape->float_sizes, size = (sizes | sizes >> 8) & 0xff;

	if (!size || (sizes & (sizes - 1)) || shape->size > 4ULL * size || shape->is_pinned)
		return 0;
	for (size_t i = 0; i < shape->size; i++)
		if (!shape->bytes[i] || (shape->bytes[i] & BYTE_INTEGER))
			return 0;
	return size;
}

static bool is_by_address(const struct shape *shape)
{
	return shape->is_pinned || (shape->size > 2 * WORD && !float_size(shape));
}

void cpu_place_argument(struct passing *passing, const struct shape *shape,
			struct value_place *place)
{
	u64 each = float_size(shape), step = each ?: WORD,
	    alignment = min_u64(shape->alignment, 16);
	unsigned int *next = each ? &passing->vectors : &passing->generals;

	if (is_by_address(shape)) {
		if (*next < REGISTERS)
			place_in_memory(place, 0, shape->size, A64_X((*next)++), 0);
		else
			place_on_stack(NULL, passing, WORD, WORD);
		return;
	}
	if (!each && alignment == 2 * WORD)
		*next += *next % 2;
	if (*next + (shape->size + step - 1) / step > REGISTERS) {
		*next = REGISTERS;
		place_on_stack(place, passing, shape->size, alignment);
		return;
	}
	for (u64 at = 0; at < shape->size; at += step, ++*next)
		place_in_register(place, at, min_u64(shape->size - at, step),
				  each ? IOTRACE_REG_VECTOR + 2 * *next : A64_X(*next));
}

/* The address of a large one comes in x8, which the function need not keep. */
void cpu_place_result(struct passing *passing, const struct shape *shape, struct value_place *place)
{
	if (!is_by_address(shape))
		cpu_place_argument(&(struct passing){ 0 }, shape, place);
}
