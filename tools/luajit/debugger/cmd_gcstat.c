// SPDX-License-Identifier: GPL-2.0
/* gc and gcstat. */
#include "luajit/debugger/heap.h"
#include "luajit/debugger/show.h"

#define FULLEST_TABLES 10

struct tally {
	u64 count, bytes, min, max;
};

struct full_table {
	u64 address, entries, bytes;
};

struct statistics {
	const struct vm *vm;
	struct tally types[LUA_TYPES];
	struct full_table fullest[FULLEST_TABLES]; /* most entries first */
};

int lua_gc(struct query *query)
{
	u64 thread;
	int err = query_thread(query, query_arg(query, 0), &thread);

	if (err)
		return err;
	print_begin(&query->print, "gc");
	print_number(&query->print, "bytes",
		     "memory that the collector manages: ", (s64)vm_heap_bytes(query->vm));
	print_words(&query->print, " bytes");
	print_end(&query->print);
	return 0;
}

static void rank_table(struct full_table fullest[], const struct vm *vm, u64 table, u64 size)
{
	size_t at = FULLEST_TABLES - 1;
	u64 entries;

	/* Most tables are too small to be worth counting. */
	if ((size - LUA_TABLE_SIZE) / LUA_SLOT <= fullest[at].entries)
		return;
	entries = table_count(vm, table);
	if (entries <= fullest[at].entries)
		return;
	for (; at && fullest[at - 1].entries < entries; at--)
		fullest[at] = fullest[at - 1];
	fullest[at] = (struct full_table){ table, entries, size };
}

static void count_object(void *context, u64 object, enum lua_type type, u64 size)
{
	struct statistics *statistics = context;
	struct tally *tally = &statistics->types[type];

	tally->min = tally->count++ ? min_u64(tally->min, size) : size;
	tally->max = max_u64(tally->max, size);
	tally->bytes += size;
	if (type == LUA_TABLE)
		rank_table(statistics->fullest, statistics->vm, object, size);
}

/* Begins a row with its name, which is one of the tool's own. */
static void begin_row(struct printer *print, const char *type, const char *key, const char *name)
{
	print_begin(print, type);
	if (key)
		print_text(print, key, NULL, name);
	print_words(print, "%-14s", name);
}

static void print_tally(struct printer *print, const char *kind, const struct tally *tally)
{
	begin_row(print, "gc_objects", "kind", kind);
	/* JSON has the count before the bytes, and text has it after them. */
	print_number(print, "count", NULL, (s64)tally->count);
	print_column(print, "bytes", " ", 12, (s64)tally->bytes);
	print_words(print, " %10llu", tally->count);
	print_column(print, "min_bytes", " ", 8, (s64)tally->min);
	print_words(print, " %8llu", tally->bytes / (tally->count ?: 1));
	print_column(print, "max_bytes", " ", 10, (s64)tally->max);
	print_end(print);
}

static void print_part(struct printer *print, const char *name, s64 bytes)
{
	begin_row(print, "gc_part", "name", name);
	print_column(print, "bytes", " ", 12, bytes);
	print_end(print);
}

static void print_fullest(struct printer *print, const struct full_table fullest[])
{
	print_words(print,
		    "\nThe tables with most entries; gcpath ADDRESS shows what holds one.\n");
	print_words(print, "   ENTRIES        BYTES  TABLE\n");
	for (size_t i = 0; i < FULLEST_TABLES && fullest[i].entries; i++) {
		print_begin(print, "gc_table");
		print_column(print, "entries", "", 10, (s64)fullest[i].entries);
		print_column(print, "bytes", " ", 12, (s64)fullest[i].bytes);
		print_address(print, "address", "  ", "GCtab", fullest[i].address);
		print_end(print);
	}
}

int lua_gcstat(struct query *query)
{
	struct statistics statistics = { .vm = query->vm };
	struct printer *print = &query->print;
	struct heap_part parts[HEAP_PARTS];
	s64 rest = (s64)vm_heap_bytes(query->vm);
	int err;

	query_copy_heap(query);
	err = query_heap_result(query, heap_for_each(query->vm, count_object, &statistics));
	if (err)
		return err;
	print_words(print, "TYPE                  BYTES    OBJECTS      MIN     MEAN        MAX\n");
	for (int type = LUA_STRING; type <= LUA_USERDATA; type++) {
		print_tally(print, lua_types[type].name, &statistics.types[type]);
		rest = (s64)(rest - statistics.types[type].bytes);
	}
	heap_parts(query->vm, parts);
	for (size_t i = 0; i < HEAP_PARTS; i++) {
		print_part(print, parts[i].name, (s64)parts[i].bytes);
		rest = (s64)(rest - parts[i].bytes);
	}
	/* Such as the buffers of a parser that is at work, or an object that is half made. */
	if (rest)
		print_part(print, "unaccounted", rest);

	begin_row(print, "gc", NULL, "total");
	print_column(print, "bytes", " ", 12, (s64)vm_heap_bytes(query->vm));
	if (query->target->pid)
		print_number(print, "paused_ns", NULL, (s64)query->target->paused_ns);
	print_end(print);
	print_fullest(print, statistics.fullest);
	print_words(print, "\nTo find a leak of many small objects, use 'iotracectl lua heap'.\n");
	return 0;
}
