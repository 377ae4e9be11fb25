/* SPDX-License-Identifier: GPL-2.0 */
/* Where C passes a value. A folder of arch/ supplies the functions that begin with cpu_. */
#ifndef ELF_ABI_H
#define ELF_ABI_H

#include "elf/signatures.h"

/* No larger value goes in registers. */
#define SHAPE_BYTES 64

/* What a byte is a part of. Members of a union add up. */
#define BYTE_INTEGER  (1U << 0)
#define BYTE_FLOAT    (1U << 1) /* or a vector of up to 8 bytes */
#define BYTE_WIDE     (1U << 2) /* a vector or a float of 16 bytes, but for the next */
#define BYTE_EXTENDED (1U << 3) /* a long double */

/* All that a calling convention asks of a type. */
struct shape {
	u64 size;
	u32 alignment;
	u32 float_sizes; /* of its floats, or'ed together; those of vectors are shifted by 8 */
	bool is_unknown; /* then nothing else holds */
	bool is_aggregate;
	bool is_unaligned; /* a member is */
	bool is_pinned;	   /* C++ may not copy its bytes, and passes its address */
	u8 bytes[SHAPE_BYTES];
};

/* What the arguments so far have taken. Zeroed, that is nothing. */
struct passing {
	unsigned int generals, vectors;
	u64 stack;
};

/* The result comes first, since its address may take a register. @place begins as zeros. */
void cpu_place_result(struct passing *passing, const struct shape *shape,
		      struct value_place *place);
void cpu_place_argument(struct passing *passing, const struct shape *shape,
			struct value_place *place);

/* These add @size bytes of a value, from @at. They leave out what is past VALUE_SIZE_MAX. */
void place_in_register(struct value_place *place, u64 at, u64 size, u8 reg);
void place_in_memory(struct value_place *place, u64 at, u64 size, u8 base, s64 offset);
void place_sum(struct value_place *place, u64 at, u64 size, u8 base, s64 offset);
/* As the next argument there. With @place NULL, it only takes the room. */
void place_on_stack(struct value_place *place, struct passing *passing, u64 size, u64 alignment);

#endif
