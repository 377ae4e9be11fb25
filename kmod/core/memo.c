// SPDX-License-Identifier: GPL-2.0
#include <linux/hash.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "core/memo.h"
#include "core/reader.h"

#define MEMO_SIZE	 SZ_512K
#define MEMO_BUCKET_BITS 9
#define MEMO_OPEN_PAGES	 64
#define MEMO_PAGE_WORDS	 128
/* How many walks of a bucket are looked at, and what comparing them may cost in all. */
#define MEMO_TRIES  8
#define MEMO_BUDGET 2048
/* Noting a walk takes several times as long, so only one in so many that are not known is. */
#define MEMO_EVERY 17

struct memo_word {
	struct memo_word *next;
	const u64 __user *at; /* aligned */
	u64 value, mask;
};

/* Words that lie in one page. */
struct memo_page {
	struct memo_page *next;
	struct memo_word *words;
	unsigned long start;
	u32 count;
};

struct memo_walk {
	struct memo_walk *older; /* in its bucket */
	struct memo_page *pages; /* in the order in which it came to them */
	u64 *result;
	u64 hash;
	u32 inputs_size, result_size;
	u64 inputs[];
};

/* All that is pointed to lies in the first @used bytes of the heap. When that is full, all goes. */
struct memo_store {
	struct memo_walk *buckets[1 << MEMO_BUCKET_BITS];
	u32 used;

	/* Of the walk that is being noted. */
	struct memo_page **last, *open[MEMO_OPEN_PAGES];

	u64 heap[];
};

u64 iotrace_memos_memory(void)
{
	return (u64)(sizeof(struct iotrace_memo) + MEMO_SIZE) * num_possible_cpus();
}

struct iotrace_memo __percpu *iotrace_memos_create(void)
{
	struct iotrace_memo __percpu *memos = alloc_percpu(struct iotrace_memo);
	unsigned int cpu;

	if (!memos)
		return NULL;
	for_each_possible_cpu(cpu) {
		per_cpu_ptr(memos, cpu)->store = vzalloc_node(MEMO_SIZE, cpu_to_node(cpu));
		if (!per_cpu_ptr(memos, cpu)->store) {
			iotrace_memos_destroy(memos);
			return NULL;
		}
	}
	return memos;
}

void iotrace_memos_destroy(struct iotrace_memo __percpu *memos)
{
	unsigned int cpu;

	if (!memos)
		return;
	for_each_possible_cpu(cpu)
		vfree(per_cpu_ptr(memos, cpu)->store);
	free_percpu(memos);
}

static struct memo_walk **memo_bucket(struct iotrace_memo *memo, u64 hash)
{
	return &memo->store->buckets[hash_64(hash, MEMO_BUCKET_BITS)];
}

/* If there is no room, it forgets everything, also the walk that is being noted, and returns NULL. */
static void *memo_take(struct iotrace_memo *memo, u32 size)
{
	struct memo_store *store = memo->store;
	void *taken = (void *)store->heap + store->used;

	if (size <= MEMO_SIZE - sizeof(*store) - store->used) {
		store->used += size;
		return taken;
	}
	memset(store->buckets, 0, sizeof(store->buckets));
	store->used = 0;
	memo->noting = NULL;
	return NULL;
}

static bool memo_page_holds(struct iotrace_reader *reader, const struct memo_page *page)
{
	const struct memo_word *word;
	u64 value;

	iotrace_reader_spend(reader, 1 + page->count / 5);
	if (unlikely(reader->slice < 0)) {
		iotrace_reader_next_slice(reader);
		if (iotrace_reader_budget(reader) <= 0)
			return false;
	}
	if (!iotrace_peek_knows(&reader->tables, page->start)) {
		iotrace_reader_spend(reader, 2);
		if (!__iotrace_peek_check(&reader->tables, page->start))
			return false;
	}
	if (!user_access_begin((const void __user *)page->start, PAGE_SIZE))
		return false;
	for (word = page->words; word; word = word->next) {
		unsafe_get_user(value, word->at, stop);
		if ((value & word->mask) != word->value)
			break;
	}
stop:
	user_access_end();
	return !word;
}

static bool memo_walk_holds(struct iotrace_reader *reader, const struct memo_walk *walk,
			    const u64 *inputs)
{
	const struct memo_page *page;
	u32 i;

#pragma GCC unroll 4
	for (i = 0; i < walk->inputs_size / sizeof(u64); i++)
		if (walk->inputs[i] != inputs[i])
			return false;
	for (page = walk->pages; page; page = page->next)
		if (!memo_page_holds(reader, page))
			return false;
	return true;
}

static void memo_start_noting(struct iotrace_memo *memo, struct iotrace_reader *reader,
			      const void *inputs, u32 size, u64 hash)
{
	struct memo_walk *walk = memo_take(memo, sizeof(*walk) + size);

	if (!walk)
		return;
	*walk = (struct memo_walk){ .hash = hash, .inputs_size = size };
	memcpy(walk->inputs, inputs, size);
	memset(memo->store->open, 0, sizeof(memo->store->open));
	memo->store->last = &walk->pages;
	memo->noting = walk;
	iotrace_reader_note_in(reader, memo);
}

void *iotrace_memo_begin(struct iotrace_memo *memo, struct iotrace_reader *reader,
			 const void *inputs, u32 size, void *to, u32 room)
{
	int budget = iotrace_reader_budget(reader);
	const struct memo_walk *walk;
	u64 hash = 0;
	u32 i;

#pragma GCC unroll 4
	for (i = 0; i < size / sizeof(u64); i++)
		hash = rol64(hash, 7) + ((const u64 *)inputs)[i];
	iotrace_reader_set_budget(reader, MEMO_BUDGET);
	for (i = 0, walk = *memo_bucket(memo, hash); walk;
	     walk = ++i < MEMO_TRIES ? walk->older : NULL)
		if (walk->hash == hash && walk->inputs_size == size && walk->result_size <= room &&
		    memo_walk_holds(reader, walk, inputs))
			break;
	iotrace_reader_set_budget(reader, budget);
	if (walk) {
		iotrace_reader_spend(reader, walk->result_size / 128);
		return iotrace_copy_words(to, walk->result, walk->result_size);
	}
	if (++memo->misses % MEMO_EVERY == 0)
		memo_start_noting(memo, reader, inputs, size, hash);
	return NULL;
}

static void memo_note_word(struct iotrace_memo *memo, unsigned long at, u64 value, u64 mask)
{
	struct memo_store *store = memo->store;
	struct memo_page **open = &store->open[(at >> PAGE_SHIFT) % MEMO_OPEN_PAGES], *page = *open;
	struct memo_word *word;

	if (!page || page->start != (at & PAGE_MASK) || page->count == MEMO_PAGE_WORDS) {
		page = memo_take(memo, sizeof(*page));
		if (!page)
			return;
		*page = (struct memo_page){ .start = at & PAGE_MASK };
		*open = *store->last = page;
		store->last = &page->next;
	}
	/* The members of an object are often read in turn, and some of them twice. */
	word = page->words;
	if (word && (unsigned long)word->at == at && !((word->value ^ value) & word->mask & mask)) {
		word->value |= value;
		word->mask |= mask;
		return;
	}
	word = memo_take(memo, sizeof(*word));
	if (!word)
		return;
	*word = (struct memo_word){ page->words, (const u64 __user *)at, value, mask };
	page->words = word;
	page->count++;
}

void iotrace_memo_note(struct iotrace_memo *memo, u64 from, const void *data, u32 size)
{
	while (size && memo->noting) {
		u32 skip = from % sizeof(u64), part = min_t(u32, size, sizeof(u64) - skip);
		u64 value = 0, mask = 0;

		memcpy((u8 *)&value + skip, data, part);
		memset((u8 *)&mask + skip, U8_MAX, part);
		memo_note_word(memo, from - skip, value, mask);
		from += part;
		data += part;
		size -= part;
	}
}

void iotrace_memo_give_up(struct iotrace_reader *reader)
{
	struct iotrace_memo *memo = reader->memo;

	if (!memo)
		return;
	if (memo->noting)
		memo->store->used = (void *)memo->noting - (void *)memo->store->heap;
	memo->noting = NULL;
	reader->memo = NULL;
}

void iotrace_memo_end(struct iotrace_reader *reader, const void *result, const void *end)
{
	struct iotrace_memo *memo = reader->memo;
	struct memo_walk *walk = memo ? memo->noting : NULL;
	u64 *copy = walk && iotrace_reader_budget(reader) > 0 ? memo_take(memo, end - result) :
								NULL;

	if (copy) {
		walk->result = copy;
		walk->result_size = iotrace_copy_words(copy, result, end - result) - (void *)copy;
		walk->older = *memo_bucket(memo, walk->hash);
		*memo_bucket(memo, walk->hash) = walk;
		memo->noting = NULL;
	}
	iotrace_memo_give_up(reader);
}
