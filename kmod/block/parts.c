// SPDX-License-Identifier: GPL-2.0
#include <linux/sizes.h>

#include "block/parts.h"
#include "block/source.h"
#include "core/irq.h"
#include "core/names.h"
#include "core/owners.h"

#define BLOCK_PARTS 10
/* How far back a part looks for its like. */
#define PARTS_WINDOW 16

struct parts_block {
	struct iotrace_slot slot;
	unsigned int count; /* of the whole list */
	struct iotrace_part items[BLOCK_PARTS];
};

static u32 blocks_count(const struct iotrace_config *config)
{
	return iotrace_config_scale(config, 1, SZ_1K, SZ_256K);
}

size_t iotrace_parts_memory(const struct iotrace_config *config)
{
	return iotrace_cache_memory(blocks_count(config), sizeof(struct parts_block));
}

int iotrace_parts_init(struct iotrace_trace *trace)
{
	return iotrace_cache_init(&iotrace_block(trace)->lists, blocks_count(trace->config),
				  sizeof(struct parts_block));
}

static u64 block_key(u64 list, unsigned int index)
{
	return list * GOLDEN_RATIO_64 + index / BLOCK_PARTS ?: 1;
}

static void parts_add(struct iotrace_parts *parts, const struct iotrace_part *part,
		      unsigned int window)
{
	struct iotrace_part *like = parts->items + parts->count;

	for (window = min(window, parts->count); window; window--) {
		like--;
		if (like->owner == part->owner && like->file == part->file &&
		    like->content == part->content && like->via == part->via) {
			like->bytes += part->bytes;
			return;
		}
	}
	if (likely(parts->count < ARRAY_SIZE(parts->items))) {
		parts->items[parts->count++] = *part;
		return;
	}
	/* The last stands for all the rest, and keeps only what they have in common. */
	like = &parts->items[parts->count - 1];
	like->bytes += part->bytes;
	if (like->owner != part->owner)
		like->owner = IOTRACE_OWNER_UNKNOWN(IOTRACE_UNKNOWN_FORGOTTEN);
	if (like->file != part->file || like->content != part->content) {
		like->file = 0;
		like->content = IOTRACE_CONTENT_UNKNOWN;
	}
}

void iotrace_parts_append(struct iotrace_parts *parts, const struct iotrace_part *part)
{
	parts_add(parts, part, 1);
}

/* A flush has no bytes, and is for every part of the I/O that brought it. */
static void parts_gather_list(struct iotrace_trace *trace, struct iotrace_parts *parts,
			      const struct iotrace_load *load)
{
	struct iotrace_cache *lists = &iotrace_block(trace)->lists;
	bool is_even = load->is_even || !load->part.bytes;
	u32 left = load->part.bytes, skip = load->skip;
	struct parts_block block;
	struct iotrace_part part;
	unsigned int i;

	for (i = 0, block.count = 1; i < block.count && (left || is_even); i++) {
		if (!(i % BLOCK_PARTS) && (iotrace_cache_read(lists, block_key(load->list, i),
							      &block, sizeof(block)) < 0 ||
					   block.count <= i || block.count > IOTRACE_MAX_SHARES)) {
			part = (struct iotrace_part){
				.owner = IOTRACE_OWNER_UNKNOWN(IOTRACE_UNKNOWN_FORGOTTEN),
				.bytes = left,
			};
			iotrace_count(trace, owners_lost);
			parts_add(parts, &part, PARTS_WINDOW);
			return;
		}
		part = block.items[i % BLOCK_PARTS];
		if (is_even || i == block.count - 1) {
			part.bytes = left / (block.count - i);
		} else if (skip >= part.bytes) {
			skip -= part.bytes;
			continue;
		} else {
			part.bytes = min(part.bytes - skip, left);
			skip = 0;
		}
		left -= part.bytes;
		parts_add(parts, &part, PARTS_WINDOW);
		iotrace_irq_pause(trace);
	}
}

void iotrace_parts_gather(struct iotrace_trace *trace, struct iotrace_parts *parts,
			  const struct iotrace_load *load)
{
	if (likely(!load->list))
		parts_add(parts, &load->part, PARTS_WINDOW);
	else
		parts_gather_list(trace, parts, load);
}

void iotrace_parts_keep(struct iotrace_trace *trace, const struct iotrace_parts *parts, u64 key)
{
	struct parts_block block = { .count = parts->count };
	unsigned int i;

	for (i = 0; i < parts->count; i += BLOCK_PARTS) {
		memcpy(block.items, &parts->items[i],
		       min_t(size_t, parts->count - i, BLOCK_PARTS) * sizeof(block.items[0]));
		iotrace_cache_write(&iotrace_block(trace)->lists, block_key(key, i), &block,
				    sizeof(block), false);
		iotrace_irq_pause(trace);
	}
}

void iotrace_parts_save(struct iotrace_trace *trace, const struct iotrace_parts *parts, u64 key,
			struct iotrace_load *load)
{
	u32 bytes = load->part.bytes;

	*load = (struct iotrace_load){ .part = parts->items[0] };
	load->part.bytes = bytes;
	if (likely(parts->count == 1))
		return;
	load->list = key ?: iotrace_new_id(trace);
	iotrace_parts_keep(trace, parts, load->list);
}

bool iotrace_parts_exist(struct iotrace_trace *trace, u64 key)
{
	return iotrace_cache_find(&iotrace_block(trace)->lists, block_key(key, 0)) >= 0;
}
