// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "base/array.h"
#include "unwind/scopes.h"

#define NESTING_MAX 256
#define NO_SCOPE    SIZE_MAX

struct addition {
	const struct code_source *code;
	struct extents *extents;
	u64 value;
};

static void add_range(void *data, u64 start, u64 end)
{
	const struct addition *addition = data;

	if (start >= addition->code->start)
		extents_add(addition->extents, start, end, addition->value);
}

void scope_add_code(Dwarf_Die *die, const struct code_source *code, struct extents *extents,
		    u64 value)
{
	split_each_range(code->split, die, add_range, &(struct addition){ code, extents, value });
}

/* Returns the scope that holds what is inside @die. */
static size_t scopes_add(struct scopes *scopes, Dwarf_Die *die, size_t outer,
			 const struct code_source *code)
{
	int tag = dwarf_tag(die);
	struct scope scope = { *die, tag == DW_TAG_inlined_subroutine, outer };
	size_t before = scopes->extents.count;

	/* The calls in a dropped function count from address 0, and so may seem to be real. */
	if (tag != DW_TAG_subprogram && (!scope.is_inlined || outer == NO_SCOPE))
		return outer;
	scope_add_code(die, code, &scopes->extents, scopes->count);
	if ((scope.is_inlined || scopes->extents.count > before) &&
	    !array_add(&scopes->items, &scopes->count, &scope, sizeof(scope)))
		return scopes->count - 1;
	scopes->extents.count = before;
	return NO_SCOPE;
}

void scopes_init(struct scopes *scopes, Dwarf_Die *unit, const struct code_source *code)
{
	size_t outer[NESTING_MAX] = { NO_SCOPE }, depth;
	Dwarf_Die path[NESTING_MAX];

	*scopes = (struct scopes){ 0 };
	for (depth = !dwarf_child(unit, &path[0]); depth;) {
		size_t scope = scopes_add(scopes, &path[depth - 1], outer[depth - 1], code);

		if (depth < NESTING_MAX && !dwarf_child(&path[depth - 1], &path[depth])) {
			outer[depth++] = scope;
			continue;
		}
		while (depth && dwarf_siblingof(&path[depth - 1], &path[depth - 1]))
			depth--;
	}
	extents_sort(&scopes->extents);
}

void scopes_deinit(struct scopes *scopes)
{
	extents_deinit(&scopes->extents);
	free(scopes->items);
	*scopes = (struct scopes){ 0 };
}

struct scope *scopes_find(const struct scopes *scopes, u64 address)
{
	u64 index;

	return extents_find(&scopes->extents, address, &index) ? &scopes->items[index] : NULL;
}
