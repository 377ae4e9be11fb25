// SPDX-License-Identifier: GPL-2.0
/* memory and dicts: what lies outside the Lua heap. */
#include "base/error.h"
#include "base/units.h"
#include "luajit/debugger/footprint.h"
#include "luajit/debugger/nginx.h"
#include "luajit/debugger/show.h"

static void print_footprint(struct printer *print, const char *words,
			    const struct footprint *footprint)
{
	print_column(print, "resident_bytes", words, 12, (s64)footprint->resident);
	print_column(print, "proportional_bytes", words, 12, (s64)footprint->proportional);
	print_column(print, "swapped_bytes", words, 12, (s64)footprint->swapped);
}

static void print_mappings(struct query *query, const struct footprint kinds[MAPPING_KINDS])
{
	static const char *const names[] = {
		[MAPPING_ANONYMOUS] = "anonymous", [MAPPING_MALLOC] = "malloc",
		[MAPPING_CODE] = "compiled",	   [MAPPING_SHARED] = "shared",
		[MAPPING_FILE] = "files",	   [MAPPING_OTHER] = "other",
	};
	struct printer *print = &query->print;

	print_words(print, "  MAPPINGS      RESIDENT PROPORTIONAL      SWAPPED\n");
	for (int kind = 0; kind < MAPPING_KINDS; kind++) {
		print_begin(print, "mappings");
		print_number(print, "pid", NULL, query->target->pid);
		print_text(print, "kind", NULL, names[kind]);
		print_words(print, "  %-9s", names[kind]);
		print_footprint(print, " ", &kinds[kind]);
		print_end(print);
	}
}

int lua_memory(struct query *query)
{
	struct footprint kinds[MAPPING_KINDS], total = { 0 };
	struct printer *print = &query->print;
	u64 heaps = 0, used, outside;
	int err;

	if (!query->target->pid)
		return fail(
			"a core does not say which memory was in use; 'iotracectl lua gc' gives the heap's size");
	for (size_t i = 0; i < query->vms->count; i++)
		heaps += vm_heap_bytes(&query->vms->items[i]);
	target_resume(query->target);
	err = footprint_read(query->target->tid, kinds);
	if (err)
		return err;
	for (int kind = 0; kind < MAPPING_KINDS; kind++) {
		total.resident += kinds[kind].resident;
		total.proportional += kinds[kind].proportional;
		total.swapped += kinds[kind].swapped;
	}
	used = total.resident + total.swapped;
	/* The collector also counts pages that nothing has touched yet. */
	outside = used - min_u64(heaps, used);

	print_begin(print, "memory");
	show_process(query);
	print_number(print, "bytes", "", (s64)used);
	print_number(print, "lua_bytes", " bytes in use, ", (s64)heaps);
	print_number(print, "outside_bytes", " in the Lua heap and ", (s64)outside);
	print_words(print, " (%s) outside it", share_text(outside, used).text);
	print_footprint(print, NULL, &total);
	print_end(print);
	print_mappings(query, kinds);
	return 0;
}

static void print_dict(struct query *query, u64 name, const struct nginx_dict *dict)
{
	struct printer *print = &query->print;
	u32 len;
	const char *bytes = string_bytes(query->vm, name, &len);

	print_begin(print, "dict");
	print_column(print, "capacity_bytes", "", 12, (s64)dict->capacity);
	if (dict->has_free) {
		print_column(print, "free_bytes", " ", 12, (s64)dict->free);
		print_words(print, " %5s",
			    share_text(dict->capacity - dict->free, dict->capacity).text);
	} else {
		print_words(print, " %12s %5s", "?", "?");
	}
	print_bytes(print, "name", "  ", bytes, len);
	print_end(print);
}

int lua_dicts(struct query *query)
{
	u64 shared = nginx_dicts(query->vm), found = 0;
	struct table_cursor cursor;
	struct nginx_dict dict;

	if (!shared)
		return fail("%s has no ngx.shared; give an nginx that has the Lua module",
			    query->target->name);
	for (cursor = table_open(query->vm, shared); table_next(&cursor);) {
		if (lua_type_of(cursor.key) != LUA_STRING ||
		    !nginx_dict_read(query->vm, query->naming.exports, cursor.value, &dict))
			continue;
		if (!found++)
			print_words(&query->print, "    CAPACITY         FREE  FULL  NAME\n");
		print_dict(query, cursor.key & LUA_ADDRESS_MASK, &dict);
	}
	return found ? 0 : strings_add(&query->target->notes, "there is no lua_shared_dict");
}
