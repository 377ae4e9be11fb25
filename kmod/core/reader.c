// SPDX-License-Identifier: GPL-2.0
#include "core/reader.h"

#include "core/irq.h"

#define READER_SLICE 72
/* Of a look at the page tables, and of a read by the slowest way. */
#define READER_CHECK_COST 1
#define READER_COPY_COST  6

void iotrace_reader_pause(struct iotrace_ring *ring)
{
	iotrace_ring_end(ring);
	iotrace_irq_let_in();
	iotrace_ring_begin(ring->buffers);
}

/* For a few hundred bytes, the processor's own way to copy is slow to start. */
void *iotrace_copy_words(void *to, const void *from, u32 size)
{
	size_t i;

#pragma GCC unroll 4
	for (i = 0; i < size / sizeof(u64); i++)
		((u64 *)to)[i] = READ_ONCE(((const u64 *)from)[i]);
	return to + size;
}

bool iotrace_reader_publish(struct iotrace_reader *reader, struct iotrace_ring *ring,
			    enum iotrace_rec_type type, const void *rec, const void *end)
{
	void *to;

	iotrace_reader_spend(reader, (end - rec) / 128);
	if (reader->slice < 0 && reader->ring)
		iotrace_reader_next_slice(reader);
	to = iotrace_ring_reserve(ring, end - rec, IOTRACE_RANK_BULK);
	if (!to)
		return false;
	iotrace_copy_words(to, rec, end - rec);
	iotrace_ring_commit(ring, type, end - rec);
	return true;
}

static __always_inline void reader_forget(struct iotrace_reader *reader)
{
	unsigned int i;

#pragma GCC unroll 32
	for (i = 0; i < IOTRACE_READER_PAGES; i++)
		WRITE_ONCE(reader->pages[i], 0);
	iotrace_peek_forget(&reader->tables);
}

void iotrace_reader_begin(struct iotrace_reader *reader, int budget, struct iotrace_ring *ring)
{
	reader->slice = READER_SLICE;
	reader->rest = budget - READER_SLICE;
	reader->has_failed = false;
	reader->ring = ring;
	reader_forget(reader);
}

void iotrace_reader_note_in(struct iotrace_reader *reader, struct iotrace_memo *memo)
{
	reader->memo = memo;
	reader_forget(reader);
}

noinline void iotrace_reader_next_slice(struct iotrace_reader *reader)
{
	int budget = iotrace_reader_budget(reader);

	if (reader->ring)
		iotrace_reader_pause(reader->ring);
	/* With no page known, every read comes to where the budget is tested. */
	if (reader->ring || budget <= 0)
		reader_forget(reader);
	reader->slice = READER_SLICE;
	iotrace_reader_set_budget(reader, budget);
}

static __always_inline bool reader_may_check(const struct iotrace_reader *reader, u64 from)
{
	return iotrace_reader_budget(reader) > 0 && from >= PAGE_SIZE && !reader->memo;
}

static noinline bool reader_check_pages(struct iotrace_reader *reader, u64 from, u32 size)
{
	u64 last = from + size - 1;

	if (reader->slice < 0)
		iotrace_reader_next_slice(reader);
	if (!reader_may_check(reader, from))
		return false;
	iotrace_reader_spend(reader, 2 * READER_CHECK_COST);
	if (!iotrace_peek_check(&reader->tables, from))
		return false;
	*iotrace_reader_slot(reader, from) = from | ~PAGE_MASK;
	return !((from ^ last) & PAGE_MASK) || iotrace_peek_check(&reader->tables, last);
}

/* The usual case of that, which calls nothing. */
static __always_inline bool reader_check_quickly(struct iotrace_reader *reader, u64 from, u32 size)
{
	if (reader->slice < 0 || !reader_may_check(reader, from) ||
	    offset_in_page(from) + size > PAGE_SIZE || !iotrace_peek_knows(&reader->tables, from))
		return false;
	iotrace_reader_spend(reader, READER_CHECK_COST);
	*iotrace_reader_slot(reader, from) = from | ~PAGE_MASK;
	return true;
}

bool iotrace_reader_check(struct iotrace_reader *reader, u64 from, u32 size)
{
	return reader_check_quickly(reader, from, size) || reader_check_pages(reader, from, size);
}

/* It also reads a page that is hidden, through a pointer with a tag, and from memory with one. */
static bool reader_copy(struct iotrace_reader *reader, void *to, u64 from, u32 size)
{
	if (iotrace_reader_budget(reader) <= 0 || from < PAGE_SIZE)
		return false;
	/* A walk gets no less far for being noted. */
	if (reader->memo)
		reader->rest += READER_COPY_COST + size / 4;
	iotrace_reader_spend(reader, READER_COPY_COST + (reader->memo ? size / 4 : size / 64));
	if (!iotrace_peek_hidden(to, from, size))
		return true;
	reader->has_failed = true;
	iotrace_memo_give_up(reader);
	return false;
}

bool iotrace_reader_copy(struct iotrace_reader *reader, void *to, u64 from, u32 size)
{
	if (!reader_copy(reader, to, from, size))
		return false;
	if (reader->memo)
		iotrace_memo_note(reader->memo, from, to, size);
	return true;
}

bool iotrace_reader_gather(struct iotrace_reader *reader, u64 *to, u64 from, u32 size,
			   const u8 *offsets, u32 count)
{
	u8 object[U8_MAX + 1 + sizeof(u64)];
	u32 i;

	if (size > sizeof(object) || !reader_copy(reader, object, from, size))
		return false;
	for (i = 0; i < count; i++) {
		memcpy(&to[i], object + offsets[i], sizeof(u64));
		if (reader->memo)
			iotrace_memo_note(reader->memo, from + offsets[i], &to[i], sizeof(u64));
	}
	return true;
}

static noinline u64 reader_copy_masked(struct iotrace_reader *reader, u64 from, u64 mask)
{
	u64 word = 0;

	return iotrace_reader_copy(reader, &word, from, fls64(mask) / BITS_PER_BYTE) ? word : 0;
}

/* The word at @from has passed. */
static __always_inline u64 reader_get_masked(struct iotrace_reader *reader, u64 from, u64 mask)
{
	const u64 __user *source = (const u64 __user *)(unsigned long)from;
	u64 word;

	if (!user_access_begin(source, sizeof(word)))
		return reader_copy_masked(reader, from, mask);
	unsafe_get_user(word, source, fault);
	user_access_end();
	return word & mask;
fault:
	user_access_end();
	return reader_copy_masked(reader, from, mask);
}

static noinline u64 reader_check_masked(struct iotrace_reader *reader, u64 from, u64 mask)
{
	return reader_check_quickly(reader, from, sizeof(u64)) ||
			       reader_check_pages(reader, from, sizeof(u64)) ?
		       reader_get_masked(reader, from, mask) :
		       reader_copy_masked(reader, from, mask);
}

u64 iotrace_reader_masked(struct iotrace_reader *reader, u64 from, u64 mask)
{
	return iotrace_reader_knows(reader, from, sizeof(u64)) ?
		       reader_get_masked(reader, from, mask) :
		       reader_check_masked(reader, from, mask);
}
