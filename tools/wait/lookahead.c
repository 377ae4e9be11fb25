// SPDX-License-Identifier: GPL-2.0
#include "wait/lookahead.h"

#include "base/error.h"
#include "base/table.h"

#define BLOCK_SIZE (1U << 18)
#define BLOCKS_MAX 512

struct lookahead_block {
	struct lookahead_block *next;
	size_t start, end;
	u64 bytes[BLOCK_SIZE / sizeof(u64)];
};

struct held_sleep {
	u32 key;
	UT_hash_handle hh;
	struct iotrace_rec_sleep *sleep;
};

static struct iotrace_rec_sleep *as_watched_sleep(struct iotrace_rec *rec)
{
	struct iotrace_rec_sleep *sleep = (void *)rec;

	return rec->type == IOTRACE_REC_SLEEP && (sleep->flags & IOTRACE_SLEEP_WATCHED) ? sleep :
											  NULL;
}

static int lookahead_pop(struct lookahead *lookahead, struct iotrace_rec *rec)
{
	struct iotrace_rec_sleep *sleep = as_watched_sleep(rec);
	struct held_sleep *held = sleep ? table_find(lookahead->held, sleep->sleeper.tid) : NULL;

	if (held && held->sleep == sleep) {
		table_remove(lookahead->held, held);
		free(held);
	}
	lookahead->first->start += rec->size;
	return lookahead->put(lookahead->data, rec);
}

/* Goes on past @time_ns until at most @blocks are left. */
static int lookahead_drain(struct lookahead *lookahead, u64 time_ns, size_t blocks)
{
	struct lookahead_block *block;
	int err = 0;

	while (!err && (block = lookahead->first)) {
		struct iotrace_rec *rec = (void *)((char *)block->bytes + block->start);

		if (block->start < block->end) {
			if (rec->time_ns >= time_ns && lookahead->nr_blocks <= blocks)
				break;
			err = lookahead_pop(lookahead, rec);
			continue;
		}
		if (!block->next) {
			block->start = block->end = 0;
			break;
		}
		lookahead->first = block->next;
		lookahead->nr_blocks--;
		block->next = lookahead->spare;
		lookahead->spare = block;
	}
	return err;
}

int lookahead_release(struct lookahead *lookahead, u64 time_ns)
{
	return lookahead_drain(lookahead, time_ns, BLOCKS_MAX);
}

static int lookahead_grow(struct lookahead *lookahead)
{
	int err = lookahead_drain(lookahead, 0, BLOCKS_MAX - 1);
	struct lookahead_block *block = err ? NULL : lookahead->spare ?: malloc(sizeof(*block));

	if (!block)
		return err ?: fail_memory();
	lookahead->spare = lookahead->spare ? block->next : NULL;
	block->next = NULL;
	block->start = block->end = 0;
	*(lookahead->last ? &lookahead->last->next : &lookahead->first) = block;
	lookahead->last = block;
	lookahead->nr_blocks++;
	return 0;
}

/* The thread @tid sleeps in the call @call_ns. @sleep is the record of that, if it has ended. */
static int lookahead_note(struct lookahead *lookahead, u32 tid, u64 call_ns,
			  struct iotrace_rec_sleep *sleep)
{
	struct held_sleep *held = table_find(lookahead->held, tid);

	if (held && held->sleep->call_ns == call_ns)
		held->sleep->flags |= SLEEP_HAS_NEXT;
	if (!sleep)
		return 0;
	if (!held) {
		held = malloc(sizeof(*held));
		if (held)
			held->key = tid;
		if (!held || !table_add(lookahead->held, held)) {
			free(held);
			return fail_memory();
		}
	}
	sleep->flags &= ~SLEEP_HAS_NEXT;
	held->sleep = sleep;
	return 0;
}

int lookahead_put(void *data, const struct iotrace_rec *rec)
{
	const struct iotrace_rec_asleep *asleep = (const void *)rec;
	struct lookahead *lookahead = data;
	struct iotrace_rec_sleep *sleep;
	struct lookahead_block *block;
	int err = 0;

	if (!lookahead->last || lookahead->last->end + rec->size > BLOCK_SIZE)
		err = lookahead_grow(lookahead);
	if (err)
		return err;
	block = lookahead->last;
	sleep = as_watched_sleep(memcpy((char *)block->bytes + block->end, rec, rec->size));
	block->end += rec->size;
	if (sleep)
		return lookahead_note(lookahead, sleep->sleeper.tid, sleep->call_ns, sleep);
	return rec->type == IOTRACE_REC_ASLEEP ?
		       lookahead_note(lookahead, asleep->tid, asleep->call_ns, NULL) :
		       0;
}

static void blocks_free(struct lookahead_block *block)
{
	for (struct lookahead_block *next; block; block = next) {
		next = block->next;
		free(block);
	}
}

void lookahead_deinit(struct lookahead *lookahead)
{
	table_clear(lookahead->held, free);
	blocks_free(lookahead->first);
	blocks_free(lookahead->spare);
}
