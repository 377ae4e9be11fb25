// SPDX-License-Identifier: GPL-2.0
#include "wait/parts.h"

_Static_assert(CAUSE_COUNT <= WAIT_PARTS_MAX, "of one part too many, two have the same cause");

static bool is_alike(const struct draft_part *a, const struct draft_part *b)
{
	return a->cause == b->cause && a->root == b->root && a->dev == b->dev &&
	       a->limit == b->limit && a->limited == b->limited &&
	       a->culprit.pid == b->culprit.pid && a->culprit.cgroup == b->culprit.cgroup &&
	       a->culprit.file == b->culprit.file;
}

/* Only the links that are in use. */
static void part_copy(struct draft_part *to, const struct draft_part *from)
{
	memcpy(to, from,
	       offsetof(struct draft_part, links) + from->nr_links * sizeof(from->links[0]));
}

static void part_absorb(struct draft_part *part, const struct draft_part *other)
{
	part->ns += other->ns;
	if (other->chain_ns <= part->chain_ns)
		return;
	part->chain_ns = other->chain_ns;
	part->nr_links = other->nr_links;
	memcpy(part->links, other->links, other->nr_links * sizeof(other->links[0]));
}

static void parts_make_room(struct draft_parts *parts)
{
	struct draft_part *end = parts->items + parts->count, *kept = parts->items, *gone = end - 1;
	u64 least = UINT64_MAX;

	for (struct draft_part *a = parts->items; a < end; a++) {
		for (struct draft_part *b = a + 1; b < end; b++) {
			if (a->cause != b->cause || a->ns + b->ns >= least)
				continue;
			least = a->ns + b->ns;
			kept = a;
			gone = b;
		}
	}
	if (kept->culprit.pid != gone->culprit.pid || kept->culprit.cgroup != gone->culprit.cgroup)
		kept->culprit = (struct party){ 0 };
	if (kept->culprit.file != gone->culprit.file)
		kept->culprit.file = 0;
	if (kept->limit != gone->limit || kept->limited != gone->limited)
		kept->limit = LIMIT_NONE;
	kept->dev = kept->dev == gone->dev ? kept->dev : 0;
	kept->root = kept->root == gone->root ? kept->root : kept->cause;
	part_absorb(kept, gone);
	memmove(gone, gone + 1, (end - gone - 1) * sizeof(*gone));
	parts->count--;
}

void parts_add(struct draft_parts *parts, const struct draft_part *part)
{
	for (size_t i = 0; i < parts->count; i++) {
		if (is_alike(&parts->items[i], part)) {
			part_absorb(&parts->items[i], part);
			return;
		}
	}
	part_copy(&parts->items[parts->count++], part);
	if (parts->count > WAIT_PARTS_MAX)
		parts_make_room(parts);
}
