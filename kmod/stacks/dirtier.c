// SPDX-License-Identifier: GPL-2.0
/*
 * An I/O shows one stack, so a run of blocks that one thread dirties in order needs few. It gets
 * one where it begins, and one in each further range. The blocks between have none, and not that
 * of their neighbour, since other code may have written them.
 *
 * Every dirtying replaces what its blocks had, so writeback need not clear anything.
 */
#include <linux/pagemap.h>
#include <linux/sizes.h>

#include "core/context.h"
#include "core/owners.h"
#include "stacks/dirtier.h"
#include "stacks/uring.h"

#define DIRTIER_BLOCK SZ_4K
#define RANGE_BLOCKS  16

struct dirtier_range {
	struct iotrace_slot slot;
	u32 last_owner; /* these three are of the blocks that were last dirtied here */
	u16 last_end;
	bool last_is_write;
	u32 owners[RANGE_BLOCKS];
	u64 tickets[RANGE_BLOCKS];
};

static u32 dirtiers_count(const struct iotrace_config *config)
{
	return iotrace_config_scale(config, 4, SZ_1K, SZ_256K);
}

size_t iotrace_dirtier_memory(const struct iotrace_config *config)
{
	return iotrace_cache_memory(dirtiers_count(config), sizeof(struct dirtier_range));
}

int iotrace_dirtier_init(struct iotrace_trace *trace)
{
	return iotrace_cache_init(&iotrace_stacks(trace)->dirtiers, dirtiers_count(trace->config),
				  sizeof(struct dirtier_range));
}

static u64 range_key(u64 file, u64 block)
{
	return file + block / RANGE_BLOCKS ?: 1;
}

/*
 * The range that has @block, if that is the last which @owner has dirtied there, and has not been
 * written yet. If the entry is changing, the worst that follows is one stack more or less.
 */
static const struct dirtier_range *range_ended_by(struct iotrace_cache *ranges,
						  const struct iotrace_dirtying *dirtying,
						  u64 block)
{
	int at = iotrace_cache_find(ranges, range_key(dirtying->file, block));
	const struct dirtier_range *range = at < 0 ? NULL : iotrace_cache_slot(ranges, at);

	if (!range || READ_ONCE(range->last_owner) != dirtying->owner ||
	    READ_ONCE(range->last_end) != block % RANGE_BLOCKS + 1 ||
	    !xa_get_mark(&dirtying->mapping->i_pages, block * DIRTIER_BLOCK >> PAGE_SHIFT,
			 PAGECACHE_TAG_DIRTY))
		return NULL;
	return range;
}

/* The blocks from @block to just before @end are all in one range. */
static void range_set(struct iotrace_cache *ranges, const struct iotrace_dirtying *dirtying,
		      u64 block, u64 end, u64 ticket)
{
	u64 key = range_key(dirtying->file, block);
	int known = iotrace_cache_find(ranges, key), at;
	struct dirtier_range *range;
	bool is_new;

	if (known < 0 && !ticket)
		return;
	at = iotrace_cache_lock(ranges, key, &is_new);
	if (at < 0) {
		if (known >= 0)
			iotrace_cache_drop(ranges, known, key);
		return;
	}
	range = iotrace_cache_slot(ranges, at);
	if (is_new)
		memset(range->tickets, 0, sizeof(range->tickets));
	WRITE_ONCE(range->last_owner, dirtying->owner);
	WRITE_ONCE(range->last_end, (end - 1) % RANGE_BLOCKS + 1);
	WRITE_ONCE(range->last_is_write, dirtying->is_write);
	for (; block < end; block++) {
		range->owners[block % RANGE_BLOCKS] = dirtying->owner;
		range->tickets[block % RANGE_BLOCKS] = ticket;
	}
	iotrace_cache_unlock(ranges, at, false);
}

void iotrace_dirtier_note(struct iotrace_trace *trace, const struct iotrace_dirtying *dirtying)
{
	u64 end = DIV_ROUND_UP(dirtying->offset + dirtying->bytes, DIRTIER_BLOCK);
	bool wants_stack = (dirtying->owner & IOTRACE_OWNER_KEPT) && iotrace_in_task();
	u64 block = dirtying->offset / DIRTIER_BLOCK, ticket = 0, next;
	struct iotrace_cache *ranges = &iotrace_stacks(trace)->dirtiers;
	const struct dirtier_range *range;

	if (!iotrace_context_wants_op(trace, IOTRACE_OP_WRITE) &&
	    !iotrace_context_wants_op(trace, IOTRACE_OP_ZONE_APPEND))
		return;
	/* A block that is filled by many small writes stays as the first has left it. */
	range = dirtying->is_write ? range_ended_by(ranges, dirtying, block) : NULL;
	block += range && READ_ONCE(range->last_is_write);
	for (; block < end; block = next) {
		next = min(end, round_up(block + 1, RANGE_BLOCKS));
		if (wants_stack &&
		    !(block % RANGE_BLOCKS && range_ended_by(ranges, dirtying, block - 1))) {
			ticket = iotrace_uring_ticket(trace) ?: iotrace_context_defer(trace);
			wants_stack = false;
		}
		range_set(ranges, dirtying, block, next, ticket);
	}
}

u64 iotrace_dirtier_find(struct iotrace_trace *trace, u64 file, u64 offset, u32 bytes, u32 owner)
{
	u64 block = offset / DIRTIER_BLOCK, end = DIV_ROUND_UP(offset + bytes, DIRTIER_BLOCK), next;
	struct iotrace_cache *ranges = &iotrace_stacks(trace)->dirtiers;
	struct dirtier_range range;

	for (; block < end; block = next) {
		next = min(end, round_up(block + 1, RANGE_BLOCKS));
		if (iotrace_cache_read(ranges, range_key(file, block), &range, sizeof(range)) < 0)
			continue;
		for (; block < next; block++)
			if (range.tickets[block % RANGE_BLOCKS] &&
			    range.owners[block % RANGE_BLOCKS] == owner)
				return range.tickets[block % RANGE_BLOCKS];
	}
	return 0;
}
