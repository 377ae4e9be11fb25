// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/units.h"
#include "elf/demangle.h"
#include "elf/dwarf_job.h"
#include "elf/go_table.h"
#include "elf/inlined.h"

/* The start of a trace waits for this. */
#define PATIENCE_NS (3 * NSEC_PER_SEC)

/* The size of an entry in Go's tree of inlined calls, and where it has its name. */
#define GO_CALL_SIZE(table) ((table)->is_before_1_20 ? 20 : 16)
#define GO_CALL_NAME(table) ((table)->is_before_1_20 ? 12 : 4)

struct search {
	const struct elf_functions *functions;
	const char *glob;
	const struct strings *excluded;
	struct elf_inlined *inlined;
	const struct split *split; /* of the present unit */

	/* What is known of the functions that were looked at last. */
	struct verdict {
		const void *origin;
		bool matches;
	} verdicts[1024];
};

static bool name_matches(const char *glob, const char *name, const char *symbol)
{
	return elf_name_matches(name, glob) || (*symbol && !fnmatch(glob, symbol, 0));
}

static bool search_wants(const struct search *search, const char *name, const char *symbol)
{
	for (size_t i = 0; search->excluded && i < search->excluded->count; i++)
		if (name_matches(search->excluded->items[i], name, symbol))
			return false;
	return name_matches(search->glob, name, symbol);
}

static void search_count(struct search *search, const char *name, const char *caller)
{
	struct elf_inlined *inlined = search->inlined;

	if (inlined->count++) {
		inlined->has_others |= strncmp(name, inlined->name, INLINED_NAME_SIZE - 1) != 0;
		return;
	}
	snprintf(inlined->name, sizeof(inlined->name), "%s", name);
	snprintf(inlined->caller, sizeof(inlined->caller), "%s", caller);
}

static const char *name_of(Dwarf_Die *die, char demangled[DEMANGLED_SIZE])
{
	return demangle(die_string(die, DW_AT_linkage_name), demangled) ?
		       demangled :
		       die_string(die, DW_AT_name);
}

static void note_start(void *first, u64 start, u64 end)
{
	*(u64 *)first = *(u64 *)first ?: start;
}

/* The function that holds the code of @call, or NULL if the linker has dropped that. */
static const char *caller_of(const struct search *search, Dwarf_Die *call)
{
	const struct elf_function *caller;
	u64 start = 0;

	split_each_range(search->split, call, note_start, &start);
	caller = start ? elf_functions_at(search->functions, start) : NULL;
	return caller ? caller->name : NULL;
}

static void search_die(Dwarf_Die *die, void *data)
{
	struct search *search = data;
	char demangled[DEMANGLED_SIZE];
	struct verdict *verdict;
	const char *caller;
	Dwarf_Die origin;

	if (dwarf_tag(die) != DW_TAG_inlined_subroutine ||
	    !die_follow(die, DW_AT_abstract_origin, &origin))
		return;
	verdict = &search->verdicts[(uintptr_t)origin.addr % ARRAY_SIZE(search->verdicts)];
	if (verdict->origin != origin.addr)
		*verdict =
			(struct verdict){ origin.addr,
					  search_wants(search, name_of(&origin, demangled),
						       die_string(&origin, DW_AT_linkage_name)) };
	caller = verdict->matches ? caller_of(search, die) : NULL;
	if (caller)
		search_count(search, search->inlined->has_others ? "" : name_of(&origin, demangled),
			     caller);
}

static void search_dwarf(Dwarf *dwarf, const void *input, void *result)
{
	u64 deadline_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
	struct search search = *(const struct search *)input;
	Dwarf_CU *at = NULL;
	Dwarf_Die unit;

	search.inlined = result;
	while (!dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL)) {
		if (clock_ns(CLOCK_MONOTONIC) > deadline_ns) {
			search.inlined->is_partial = true;
			return;
		}
		if (!unit.addr)
			continue;
		search.split = die_join_unit(&unit);
		/* A skeleton may have the inlined calls too. */
		if (!search.split && split_name(&unit) && !dwarf_haschildren(&unit))
			search.inlined->is_partial = true;
		die_each_inside(&unit, search_die, &search);
	}
}

/* The tree does not say how long it is, but each of its entries is used by some instruction. */
static u64 go_count_calls(const struct go_table *table, const struct go_function *function)
{
	struct cursor changes = go_table_cursor(table, GO_VALUES, function->calls);
	s64 index = -1, last = -1;

	for (u64 end = 0; function->calls && end < function->room;) {
		u32 change = take_leb(&changes);
		u32 length = change || !end ? take_leb(&changes) : 0;

		if (!length)
			break;
		index += change & 1 ? ~(s64)(change >> 1) : change >> 1;
		last = index > last ? index : last;
		end += (u64)length * table->step;
	}
	return function->tree == UINT32_MAX ? 0 : min_u64(last + 1, function->room);
}

static void search_go(struct search *search, const struct go_table *table)
{
	u64 budget = search->functions->file->size;
	struct go_function function;

	for (u64 i = 0; i < table->count; i++) {
		u64 count;

		if (!go_table_function(table, i, &function) || function.room > budget)
			continue;
		budget -= function.room;
		count = go_count_calls(table, &function);
		for (u64 at = 0; at < count; at++) {
			struct cursor call = go_table_cursor(
				table, GO_DATA,
				function.tree + at * GO_CALL_SIZE(table) + GO_CALL_NAME(table));
			const char *name = go_table_string(table, GO_NAMES, take_fixed(&call, 4));

			if (name && !call.bad && search_wants(search, name, ""))
				search_count(search, name, function.name);
		}
	}
}

void elf_inlined_count(const struct elf_functions *functions, const char *glob,
		       const struct strings *excluded, struct elf_inlined *inlined)
{
	struct search search = { functions, glob, excluded, .inlined = inlined };
	struct go_table *table = functions->is_go ? go_table_read(functions->file) : NULL;
	void *result;

	*inlined = (struct elf_inlined){ 0 };
	if (table) {
		search_go(&search, table);
		free(table);
	} else if (dwarf_job_run(functions->file, search_dwarf, &search, sizeof(*inlined),
				 &result)) {
		inlined->is_partial = true;
	} else if (result) {
		const struct elf_inlined *found = result;

		*inlined = (struct elf_inlined){ .count = found->count,
						 .is_partial = *(const u8 *)&found->is_partial,
						 .has_others = *(const u8 *)&found->has_others };
		memcpy(inlined->name, found->name, INLINED_NAME_SIZE - 1);
		memcpy(inlined->caller, found->caller, INLINED_NAME_SIZE - 1);
		munmap(result, sizeof(*inlined));
	}
}
