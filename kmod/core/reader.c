// SPDX-License-Identifier: GPL-2.0
#include "core/reader.h"

/* What a walk of the page tables costs, in reads. */
#define READER_WALK_COST 3

bool iotrace_reader_check(struct iotrace_reader *reader, u64 from, u32 size)
{
	u64 page;

	if (from > TASK_SIZE_MAX - size)
		return false;
	for (page = from & PAGE_MASK; page < from + size; page += PAGE_SIZE) {
		reader->budget -= READER_WALK_COST;
		if (!iotrace_peek_check(page))
			return false;
		*iotrace_reader_slot(reader, page) = page | ~PAGE_MASK;
	}
	return true;
}

bool iotrace_reader_copy(struct iotrace_reader *reader, void *to, u64 from, u32 size)
{
	if (reader->budget < 0 || from < PAGE_SIZE)
		return false;
	reader->budget -= 2 * READER_WALK_COST;
	return !iotrace_peek_hidden(to, from, size);
}

bool iotrace_reader_gather(struct iotrace_reader *reader, u64 *to, u64 from, u32 size,
			   const u8 *offsets, u32 count)
{
	u8 object[U8_MAX + 1 + sizeof(u64)];
	u32 i;

	if (size > sizeof(object) || !iotrace_reader_copy(reader, object, from, size))
		return false;
	for (i = 0; i < count; i++)
		memcpy(&to[i], object + offsets[i], sizeof(u64));
	return true;
}
