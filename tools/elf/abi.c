// SPDX-License-Identifier: GPL-2.0
#include "elf/abi.h"
#include "elf/cpu.h"

#define WORD sizeof(u64)

static void place_add(struct value_place *place, u64 at, u64 size, struct iotrace_fetch fetch)
{
	if (place->count < VALUE_PIECES && size && at < VALUE_SIZE_MAX &&
	    size <= VALUE_SIZE_MAX - at)
		place->pieces[place->count++] = (struct value_piece){ fetch, 0, at, size };
}

void place_sum(struct value_place *place, u64 at, u64 size, u8 base, s64 offset)
{
	if (size <= WORD)
		place_add(place, at, size,
			  (struct iotrace_fetch){ .base = base, .offset = offset, .size = WORD });
}

void place_in_register(struct value_place *place, u64 at, u64 size, u8 reg)
{
	place_sum(place, at, min_u64(size, WORD), reg, 0);
	if (size > WORD && reg >= IOTRACE_REG_VECTOR)
		place_sum(place, at + WORD, min_u64(size - WORD, WORD), reg + 1, 0);
}

/* The last piece overlaps the one before, since the byte after the value may not be mapped. */
void place_in_memory(struct value_place *place, u64 at, u64 size, u8 base, s64 offset)
{
	struct iotrace_fetch fetch = { .base = base, .size = WORD, .flags = IOTRACE_FETCH_MEMORY };

	if (!size || size > VALUE_SIZE_MAX)
		return;
	while (fetch.size > size)
		fetch.size /= 2;
	for (u64 done = 0; done < size; done += fetch.size) {
		u64 from = min_u64(done, size - fetch.size);

		fetch.offset = (s64)((u64)offset + from);
		place_add(place, at + from, fetch.size, fetch);
	}
}

void place_on_stack(struct value_place *place, struct passing *passing, u64 size, u64 alignment)
{
	passing->stack = ALIGN_UP(passing->stack, max_u64(alignment, WORD));
	if (place)
		place_in_memory(place, 0, size, IOTRACE_REG_CPU + cpu.stack_register,
				(s64)(cpu.entry_frame + passing->stack));
	passing->stack += size;
}
