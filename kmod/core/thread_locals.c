// SPDX-License-Identifier: GPL-2.0
/* All that is read here is the traced program's to forge. */
#include <linux/sched.h>

#include "arch/libc.h"
#include "core/thread_locals.h"

/*
 * glibc keeps a sequence number and a value for each key, in blocks. The first block lies in the
 * descriptor, just before the list of blocks, which so begins with a pointer to what precedes it.
 */
#define GLIBC_BLOCK_KEYS 32
#define GLIBC_BLOCK_SIZE (GLIBC_BLOCK_KEYS * 16)
#define GLIBC_BLOCKS	 32
#define GLIBC_TID	 (-0x40) /* from the first block */
#define GLIBC_ALIGN	 16
#define MUSL_NR_KEYS	 128

/* How many libraries with thread-local variables are looked into, and how far. */
#define LOCALS_LIBRARIES 16
#define LOCALS_WORDS	 8

struct locals_search {
	struct iotrace_reader *reader;
	bool (*is_wanted)(void *data, u64 pointer);
	void *data;
};

/* Offers the last of every @step of the @count words at @address: a multiple of LOCALS_WORDS. */
static bool locals_offer(const struct locals_search *search, u64 address, u32 count, u32 step)
{
	u64 words[LOCALS_WORDS];
	u32 i;

	for (; count; count -= LOCALS_WORDS, address += sizeof(words)) {
		if (!iotrace_read_words(search->reader, words, address, LOCALS_WORDS))
			return false;
		for (i = step - 1; i < LOCALS_WORDS; i += step)
			if (iotrace_may_be_pointer(words[i]) &&
			    search->is_wanted(search->data, words[i]))
				return true;
	}
	return false;
}

/* The vector has an entry of @size bytes for each library, from the second entry on. */
static bool locals_offer_variables(const struct locals_search *search, u64 vector, u64 count,
				   u32 size)
{
	u32 i;

	for (i = 1; i <= min_t(u64, count, LOCALS_LIBRARIES); i++) {
		u64 block = iotrace_read_word(search->reader, vector + i * size);

		if (iotrace_may_be_pointer(block) && locals_offer(search, block, LOCALS_WORDS, 1))
			return true;
	}
	return false;
}

static bool locals_tid_is_own(struct iotrace_reader *reader, u64 address)
{
	return (u32)iotrace_read_word(reader, address) == task_pid_vnr(current);
}

/* Returns the first block, or 0. */
static u64 glibc_find_keys(struct iotrace_reader *reader, u64 thread_pointer)
{
	int offset;

	for (offset = GLIBC_KEYS_HIGHEST; offset >= GLIBC_KEYS_LOWEST; offset -= GLIBC_ALIGN) {
		u64 block = thread_pointer + offset;

		if (iotrace_read_word(reader, block + GLIBC_BLOCK_SIZE) == block)
			return block;
	}
	return 0;
}

static noinline bool glibc_offer_further_keys(const struct locals_search *search, u64 list)
{
	u64 blocks[GLIBC_BLOCKS];
	u32 i;

	if (!iotrace_read_words(search->reader, blocks, list, GLIBC_BLOCKS))
		return false;
	for (i = 1; i < GLIBC_BLOCKS; i++)
		if (blocks[i] && locals_offer(search, blocks[i], 2 * GLIBC_BLOCK_KEYS, 2))
			return true;
	return false;
}

static bool glibc_offer(const struct locals_search *search, u64 thread_pointer, u64 keys)
{
	u64 vector;

	if (!locals_tid_is_own(search->reader, keys + GLIBC_TID))
		return false;
	if (locals_offer(search, keys, 2 * GLIBC_BLOCK_KEYS, 2) ||
	    glibc_offer_further_keys(search, keys + GLIBC_BLOCK_SIZE))
		return true;
	vector = iotrace_read_word(search->reader, thread_pointer + GLIBC_DTV);
	return vector && locals_offer_variables(search, vector,
						iotrace_read_word(search->reader, vector - 16), 16);
}

static bool musl_offer(const struct locals_search *search, u64 thread_pointer)
{
	struct iotrace_reader *reader = search->reader;
	u64 vector;

	if (!locals_tid_is_own(reader, thread_pointer + MUSL_TID))
		return false;
	if (locals_offer(search, iotrace_read_word(reader, thread_pointer + MUSL_KEYS),
			 MUSL_NR_KEYS, 1))
		return true;
	vector = iotrace_read_word(reader, thread_pointer + MUSL_DTV);
	return locals_offer_variables(search, vector, iotrace_read_word(reader, vector), 8);
}

bool iotrace_thread_locals_find(struct iotrace_reader *reader, u64 thread_pointer,
				bool (*is_wanted)(void *data, u64 pointer), void *data)
{
	const struct locals_search search = { reader, is_wanted, data };
	u64 keys;

	if (!iotrace_may_be_pointer(thread_pointer))
		return false;
	keys = glibc_find_keys(reader, thread_pointer);
	return keys ? glibc_offer(&search, thread_pointer, keys) :
		      musl_offer(&search, thread_pointer);
}
