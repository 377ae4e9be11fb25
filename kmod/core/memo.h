/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Remembers what a walk through a program's memory has read, and what it made of that. If a walk
 * begins from the same inputs, and every one of those bytes is as it was, it would make the same
 * again. To compare them takes a fraction of the time. Nothing is trusted to have stayed as it was.
 */
#ifndef IOTRACE_CORE_MEMO_H
#define IOTRACE_CORE_MEMO_H

#include <linux/types.h>

struct iotrace_reader;

/* Each CPU has one, which only it uses. */
struct iotrace_memo {
	struct memo_store *store;
	struct memo_walk *noting; /* the walk that is being noted, unless it has been given up */
	u32 misses;
};

/* Process context. These take NULL, or give it for want of memory. */
u64 iotrace_memos_memory(void);
struct iotrace_memo __percpu *iotrace_memos_create(void);
void iotrace_memos_destroy(struct iotrace_memo __percpu *memos);

/*
 * The rest is for a reader's context, and every size but a read's is a multiple of 8.
 *
 * @inputs hold all that the walk depends on, other than what it reads. If its result is known, this
 * copies that into the @room bytes at @to, and returns its end. Else it returns NULL: then walk, and
 * call iotrace_memo_end() with the result.
 */
void *iotrace_memo_begin(struct iotrace_memo *memo, struct iotrace_reader *reader,
			 const void *inputs, u32 size, void *to, u32 room);
void iotrace_memo_end(struct iotrace_reader *reader, const void *result, const void *end);

/* For the reader: the walk has read @data at @from. */
void iotrace_memo_note(struct iotrace_memo *memo, u64 from, const void *data, u32 size);
/* The walk might have another result the next time, though it read the same. */
void iotrace_memo_give_up(struct iotrace_reader *reader);

#endif
