// SPDX-License-Identifier: GPL-2.0
#include "analysis/newcomers.h"
#include "base/error.h"

/* All that group_add_io() reads. */
struct newcomer_io {
	struct newcomer_io *next;
	u64 end_ns, start_ns, issue_ns, held_ns;
	u32 bytes;
	u16 flags, error;
	u8 op, content;
	bool is_beneath;
};

struct newcomer_slot {
	u32 hash;
	u32 end; /* of its key, in the block; 0 if the slot is free */
};

#define IOS_SIZE (NEWCOMER_IOS_MAX * sizeof(struct newcomer_io))
/* So the slots are never more than half full. */
#define BYTES_A_SLOT ((sizeof(struct newcomer) + IOS_SIZE) / 2)

int newcomers_init(struct newcomers *newcomers, size_t size)
{
	*newcomers = (struct newcomers){ .nr_slots = size / BYTES_A_SLOT + 1 };
	newcomers->block = malloc(size);
	newcomers->slots = calloc(newcomers->nr_slots, sizeof(*newcomers->slots));
	if (!newcomers->block || !newcomers->slots) {
		newcomers_deinit(newcomers);
		return fail_memory();
	}
	newcomers->size = size;
	return 0;
}

void newcomers_deinit(struct newcomers *newcomers)
{
	free(newcomers->block);
	free(newcomers->slots);
	*newcomers = (struct newcomers){ 0 };
}

static struct newcomer *newcomer_in(const struct newcomers *newcomers,
				    const struct newcomer_slot *slot)
{
	return (void *)(newcomers->block + slot->end - sizeof(struct group_key));
}

/* The one that has @key, or else the free one that would. */
static struct newcomer_slot *newcomers_slot(const struct newcomers *newcomers,
					    const struct group_key *key, u32 hash)
{
	struct newcomer_slot *slot = &newcomers->slots[(u64)hash * newcomers->nr_slots >> 32];

	while (slot->end && (slot->hash != hash ||
			     memcmp(&newcomer_in(newcomers, slot)->key, key, sizeof(*key)) != 0))
		if (++slot == newcomers->slots + newcomers->nr_slots)
			slot = newcomers->slots;
	return slot;
}

struct newcomer *newcomers_find(const struct newcomers *newcomers, const struct group_key *key,
				u32 hash)
{
	struct newcomer_slot *slot;

	if (!newcomers->newest)
		return NULL;
	slot = newcomers_slot(newcomers, key, hash);
	return slot->end && newcomer_in(newcomers, slot)->ios ? newcomer_in(newcomers, slot) : NULL;
}

/* Returns the end of the copies, or NULL if that would be after @limit. */
static char *part_move_texts(struct part *part, char *to, const char *limit)
{
	for (enum part_text which = 0; which < PART_TEXTS; which++) {
		const char *text = part->texts[which];
		size_t size;

		if (!text)
			continue;
		size = strlen(text) + 1;
		if (size > (size_t)(limit - to))
			return NULL;
		part->texts[which] = to;
		to = mempcpy(to, text, size);
	}
	return to;
}

struct newcomer *newcomers_add(struct newcomers *newcomers, const struct group_key *key, u32 hash,
			       const struct part *parts, size_t count)
{
	const size_t least =
		sizeof(struct newcomer) + count * sizeof(*parts) + IOS_SIZE + sizeof(u64);
	size_t room = newcomers->size - newcomers->bytes, size;
	struct newcomer *new = (void *)(newcomers->block + newcomers->used);
	struct newcomer_slot *slot;
	char *end, *limit;

	if (room < least)
		return NULL;
	end = (char *)(new->parts + count);
	limit = end + room - least;
	for (size_t i = 0; end && i < count; i++) {
		new->parts[i] = parts[i];
		end = part_move_texts(&new->parts[i], end, limit);
	}
	if (!end)
		return NULL;
	slot = newcomers_slot(newcomers, key, hash);
	*slot = (struct newcomer_slot){ hash, newcomers->used + sizeof(*key) };
	*new = (struct newcomer){ *key, newcomers->newest, .hash = hash,
				  .slot = slot - newcomers->slots };
	size = ALIGN_UP((size_t)(end - (char *)new), sizeof(u64));
	newcomers->used += size;
	newcomers->bytes += size + IOS_SIZE;
	newcomers->newest = new;
	return new;
}

bool newcomers_add_io(struct newcomers *newcomers, struct newcomer *newcomer,
		      const struct iotrace_rec_io *io)
{
	struct newcomer_io *kept = (void *)(newcomers->block + newcomers->used);

	if (newcomer->nr_ios == NEWCOMER_IOS_MAX)
		return false;
	*kept = (struct newcomer_io){
		.next = newcomer->ios,
		.end_ns = io->rec.time_ns,
		.start_ns = io->start_ns,
		.issue_ns = io->issue_ns,
		.held_ns = io_origin(io)->held_ns,
		.bytes = io->bytes,
		.flags = io->flags,
		.error = io->error,
		.op = io->op,
		.content = io_detail(io)->content,
		.is_beneath = io_is_beneath(io),
	};
	newcomers->used += sizeof(*kept);
	newcomer->ios = kept;
	newcomer->nr_ios++;
	return true;
}

int newcomer_charge(struct newcomer *newcomer, struct group *group, unsigned int how, size_t *bytes)
{
	struct iotrace_rec_io_origin row = { .io.rec = { IOTRACE_REC_IO, sizeof(row) } };
	int err = 0;

	for (; newcomer->ios && !err; newcomer->ios = newcomer->ios->next) {
		const struct newcomer_io *kept = newcomer->ios;

		row.io.rec.time_ns = kept->end_ns;
		row.io.start_ns = kept->start_ns;
		row.io.issue_ns = kept->issue_ns;
		row.origin.held_ns = kept->held_ns;
		row.io.bytes = kept->bytes;
		row.io.flags = kept->flags | IOTRACE_IO_DETAIL | IOTRACE_IO_ORIGIN;
		row.io.error = kept->error;
		row.io.op = kept->op;
		row.detail.content = kept->content;
		row.origin.above_devs[0] = kept->is_beneath;
		err = group_add_io(group, &row.io, how, bytes);
	}
	return err;
}

void newcomers_clear(struct newcomers *newcomers)
{
	for (; newcomers->newest; newcomers->newest = newcomers->newest->older)
		newcomers->slots[newcomers->newest->slot].end = 0;
	newcomers->used = newcomers->bytes = 0;
}
