// SPDX-License-Identifier: GPL-2.0
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "unwind/jit_code.h"

#define CODE_BYTES_MAX (64U << 20)
#define NAME_KEPT_MAX  1024
/* What the allocator and the tree add to a range. */
#define RANGE_OVERHEAD 48

struct jit_range {
	u64 start, end, time_ns, from;
	struct jit_range *next;
	char name[];
};

static size_t range_bytes(const struct jit_range *range)
{
	return sizeof(*range) + RANGE_OVERHEAD + strlen(range->name);
}

static struct jit_range *range_create(struct jit_code *code, const struct jit_load *load)
{
	size_t len = load->name ? strnlen(load->name, min_u64(load->name_len, NAME_KEPT_MAX)) : 0;
	struct jit_range *range = malloc(sizeof(*range) + len + 1);

	if (!range)
		return NULL;
	*range = (struct jit_range){ load->start, load->start + load->size, load->time_ns,
				     load->from, NULL };
	memcpy(range->name, load->name ?: "", len);
	range->name[len] = '\0';
	code->bytes += range_bytes(range);
	return range;
}

static void range_destroy(struct jit_code *code, struct jit_range *range)
{
	code->bytes -= range_bytes(range);
	free(range);
}

/* Ranges that overlap count as equal. */
static int compare_ranges(const void *left, const void *right)
{
	const struct jit_range *a = left, *b = right;

	return (a->start >= b->end) - (b->start >= a->end);
}

static struct jit_range *jit_code_overlap(const struct jit_code *code, u64 start, u64 end)
{
	const struct jit_range wanted = { .start = start, .end = end };
	struct jit_range **node = tfind(&wanted, &code->tree, compare_ranges);

	return node ? *node : NULL;
}

static void jit_code_remove(struct jit_code *code, struct jit_range *range)
{
	tdelete(range, &code->tree, compare_ranges);
	range_destroy(code, range);
}

/* Takes away the code that has moved, and returns @move or a copy that has its name. */
static struct jit_range *jit_code_move(struct jit_code *code, struct jit_range *move)
{
	struct jit_range *old = jit_code_overlap(code, move->from, move->from + 1), *moved;
	struct jit_load load = { move->start, move->end - move->start, .name_len = NAME_KEPT_MAX };

	if (!old || old->start != move->from)
		return move;
	load.name = old->name;
	moved = range_create(code, &load);
	jit_code_remove(code, old);
	if (!moved)
		return move;
	range_destroy(code, move);
	return moved;
}

static void jit_code_apply(struct jit_code *code, struct jit_range *range)
{
	struct jit_range *old;

	if (range->from)
		range = jit_code_move(code, range);
	while ((old = jit_code_overlap(code, range->start, range->end)))
		jit_code_remove(code, old);
	if (!*range->name || !tsearch(range, &code->tree, compare_ranges))
		range_destroy(code, range);
}

bool jit_code_add(struct jit_code *code, const struct jit_load *load)
{
	struct jit_range *range;

	if (load->start + load->size <= load->start)
		return true;
	range = code->bytes < CODE_BYTES_MAX ? range_create(code, load) : NULL;
	if (!range)
		return false;
	if (!range->time_ns && !code->first)
		jit_code_apply(code, range);
	else if (code->first)
		code->last = code->last->next = range;
	else
		code->first = code->last = range;
	return true;
}

const char *jit_code_find(struct jit_code *code, u64 address, u64 time_ns)
{
	struct jit_range *range;

	while (code->first && code->first->time_ns <= time_ns) {
		range = code->first;
		code->first = range->next;
		jit_code_apply(code, range);
	}
	range = jit_code_overlap(code, address, address + 1);
	return range ? range->name : NULL;
}

void jit_code_deinit(struct jit_code *code)
{
	for (struct jit_range *next; code->first; code->first = next) {
		next = code->first->next;
		free(code->first);
	}
	tdestroy(code->tree, free);
	*code = (struct jit_code){ 0 };
}
