/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows the current task's pointers, at a bounded cost. With interrupts, preemption and page
 * faults off. Each read is charged to a budget, and none succeeds for long once that is spent, so a
 * loop that reads ends whatever it finds. A unit of the budget is some fifty instructions.
 *
 * If its caller allows, a reader lets interrupts in after each slice of the budget. Nothing may then
 * be reserved in the ring across a read.
 */
#ifndef IOTRACE_CORE_READER_H
#define IOTRACE_CORE_READER_H

#include <linux/mm.h>
#include <linux/uaccess.h>

#include "core/buffer.h"
#include "core/memo.h"
#include "core/peek.h"

#define IOTRACE_READER_PAGES 32

/* It belongs to one CPU, and begins zeroed. */
struct iotrace_reader {
	int slice, rest;	   /* the budget is their sum */
	bool has_failed;	   /* some memory could not be read */
	struct iotrace_ring *ring; /* whose write may be paused; or NULL */
	struct iotrace_memo *memo; /* in which each read is noted; or NULL */
	/* Those that have passed since interrupts were last on, each by its last byte's address. */
	unsigned long pages[IOTRACE_READER_PAGES];
	struct iotrace_peek_cache tables;
};

/* @ring is NULL if interrupts must stay off. Else a write to it is going on. */
void iotrace_reader_begin(struct iotrace_reader *reader, int budget, struct iotrace_ring *ring);
/* Ends the write to @ring, lets interrupts in, and begins another write. */
void iotrace_reader_pause(struct iotrace_ring *ring);

/* For memo.c. */
void iotrace_reader_note_in(struct iotrace_reader *reader, struct iotrace_memo *memo);

/* Copies @size bytes, which are whole words, and returns the end of the copy. */
void *iotrace_copy_words(void *to, const void *from, u32 size);
/* Writes a record that was put together outside the ring. False if there is no room. */
bool iotrace_reader_publish(struct iotrace_reader *reader, struct iotrace_ring *ring,
			    enum iotrace_rec_type type, const void *rec, const void *end);

static inline int iotrace_reader_budget(const struct iotrace_reader *reader)
{
	return reader->slice + reader->rest;
}

static inline void iotrace_reader_set_budget(struct iotrace_reader *reader, int budget)
{
	reader->rest = budget - reader->slice;
}

/* For work other than reading. */
static inline void iotrace_reader_spend(struct iotrace_reader *reader, int cost)
{
	reader->slice -= cost;
}

/* The parts of what follows that are not inlined. The first is for when the slice has run out. */
void iotrace_reader_next_slice(struct iotrace_reader *reader);
bool iotrace_reader_check(struct iotrace_reader *reader, u64 from, u32 size);
bool iotrace_reader_copy(struct iotrace_reader *reader, void *to, u64 from, u32 size);
u64 iotrace_reader_masked(struct iotrace_reader *reader, u64 from, u64 mask);
bool iotrace_reader_gather(struct iotrace_reader *reader, u64 *to, u64 from, u32 size,
			   const u8 *offsets, u32 count);

static __always_inline unsigned long *iotrace_reader_slot(struct iotrace_reader *reader, u64 at)
{
	return &reader->pages[(at >> PAGE_SHIFT) % IOTRACE_READER_PAGES];
}

/* Charges for a read. No slot holds the page after its own, so this also finds it within one. */
static __always_inline bool iotrace_reader_knows(struct iotrace_reader *reader, u64 from, u32 size)
{
	return likely(--reader->slice >= 0) &&
	       likely(*iotrace_reader_slot(reader, from) == ((from + size - 1) | ~PAGE_MASK));
}

/*
 * @size is from 1 to a page. If this succeeds, call no function until user_access_end(). It fails
 * while reads are being noted, so that they all go through iotrace_reader_copy().
 */
static __always_inline bool iotrace_reader_open(struct iotrace_reader *reader, u64 from, u32 size)
{
	return (iotrace_reader_knows(reader, from, size) ||
		iotrace_reader_check(reader, from, size)) &&
	       user_access_begin((const void __user *)(unsigned long)from, size);
}

/* Reads from 1 byte up to a page. It may write any bytes after those, up to a whole word. */
static __always_inline bool iotrace_read_padded(struct iotrace_reader *reader, void *to, u64 from,
						u32 size)
{
	const void __user *source = (const void __user *)(unsigned long)from;
	unsigned long at = 0;
	u64 word;

	if (!iotrace_reader_open(reader, from, ALIGN(size, sizeof(word))))
		return iotrace_reader_copy(reader, to, from, size);
	do {
		unsafe_get_user(word, (const u64 __user *)(source + at), fault);
		__builtin_memcpy(to + at, &word, sizeof(word));
		at += sizeof(word);
	} while (at < size);
	user_access_end();
	return true;
fault:
	user_access_end();
	return iotrace_reader_copy(reader, to, from, size);
}

/* @count is a constant, 32 at most. */
static __always_inline bool iotrace_read_words(struct iotrace_reader *reader, u64 *to, u64 from,
					       u32 count)
{
	const u64 __user *source = (const u64 __user *)(unsigned long)from;
	u32 i;

	iotrace_reader_spend(reader, count / 8);
	if (!iotrace_reader_open(reader, from, count * sizeof(u64)))
		return iotrace_reader_copy(reader, to, from, count * sizeof(u64));
#pragma GCC unroll 32
	for (i = 0; i < count; i++)
		unsafe_get_user(to[i], source + i, fault);
	user_access_end();
	return true;
fault:
	user_access_end();
	return iotrace_reader_copy(reader, to, from, count * sizeof(u64));
}

/* Reads a word at each of @count offsets. All lie within the @size bytes at @from, 256 at most. */
static __always_inline bool iotrace_read_members(struct iotrace_reader *reader, u64 *to, u64 from,
						 u32 size, const u8 *offsets, u32 count)
{
	const void __user *object = (const void __user *)(unsigned long)from;
	u32 i;

	if (!iotrace_reader_open(reader, from, size))
		return iotrace_reader_gather(reader, to, from, size, offsets, count);
#pragma GCC unroll 8
	for (i = 0; i < count; i++)
		unsafe_get_user(to[i], (const u64 __user *)(object + offsets[i]), fault);
	user_access_end();
	return true;
fault:
	user_access_end();
	return iotrace_reader_gather(reader, to, from, size, offsets, count);
}

/* Of @size bytes, 8 at most. 0 if it cannot be read. */
static __always_inline u64 iotrace_read_number(struct iotrace_reader *reader, u64 from, u32 size)
{
	return iotrace_reader_masked(reader, from, U64_MAX >> (64 - 8 * size));
}

static __always_inline u64 iotrace_read_word(struct iotrace_reader *reader, u64 from)
{
	return iotrace_read_number(reader, from, sizeof(u64));
}

static inline bool iotrace_may_be_pointer(u64 word)
{
	return word >= SZ_64K && word < BIT_ULL(56) && IS_ALIGNED(word, sizeof(u64));
}

#endif
