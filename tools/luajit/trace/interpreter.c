// SPDX-License-Identifier: GPL-2.0
/*
 * LuaJIT has a table of 16-bit offsets, one for each bytecode, from the first handler. Most
 * handlers end in the same jump, which tells where the code that fits such a table is.
 */
#include <stdlib.h>
#include <string.h>

#include <iotrace/lua_layout.h>
#include "base/error.h"
#include "luajit/trace/interpreter.h"

#define SEGMENT_MAX (256U << 20)
#define TABLE_SIZE  128 /* entries that every build has: the bytecodes, then some builtins */
#define HANDLER_MAX 2048
#define TABLES_MAX  16
#define OP_NOT	    19 /* it follows MOV, which has nothing after its jump */

struct search {
	u16 tables[TABLES_MAX][TABLE_SIZE];
	size_t nr_tables;
	struct interpreter_site *sites;
	bool seen; /* an interpreter, fit or not */
	bool found;
};

static void find_tables(struct search *search, const u8 *bytes, size_t size, u64 offset)
{
	const u16 *words = (const void *)bytes;
	size_t count = size / sizeof(*words), i;

	for (size_t at = 0; at + TABLE_SIZE <= count && search->nr_tables < TABLES_MAX; at += i) {
		/* The bytecodes' handlers are in order, and none of the first is empty. */
		for (i = 1; !words[at] && i < LUA_OPS_MIN; i++)
			if ((unsigned int)(words[at + i] - words[at + i - 1] - (i < LUA_OP_RET)) >
			    HANDLER_MAX)
				break;
		if (i == LUA_OPS_MIN && words[at + LUA_OP_RET] > 16 * LUA_OP_RET)
			memcpy(search->tables[search->nr_tables++], words + at,
			       TABLE_SIZE * sizeof(u16));
	}
}

/* FUNCV is the only bytecode that has no handler of its own. */
static int header_op(const u16 *table)
{
	int op = LUA_OP_FORL;

	while (op < TABLE_SIZE - LUA_HEADER_OPS && table[op] != table[op + 1])
		op++;
	return op - LUA_OP_FUNCV;
}

/* A site comes after the mark of a jump's target. */
static size_t landing_size(const u8 *code)
{
	u32 first;

	memcpy(&first, code, sizeof(first));
	return (first & interpreter_cpu.landing_mask) == interpreter_cpu.landing ? sizeof(first) :
										   0;
}

/* They lie between the handler of RET and those of the last builtins. */
static void find_ends(struct search *search, const u16 *table, const u8 *code, size_t size,
		      u64 offset)
{
	const u8 *from = code + table[LUA_OP_RET],
		 *to = code + min_u64(table[TABLE_SIZE - 1], size);

	for (size_t i = 0; i < INTERPRETER_ENDS; i++) {
		const struct interpreter_end *end = &interpreter_cpu.ends[i];
		const u8 *at = from < to ? memmem(from, to - from, end->code, end->size) : NULL;

		if (!at || (size_t)(to - at) < end->skip + 2 * sizeof(u32) ||
		    memmem(at + 1, to - at - 1, end->code, end->size)) {
			memset(search->sites, 0, INTERPRETER_ENDS * sizeof(*search->sites));
			return;
		}
		at += end->skip;
		at += landing_size(at);
		search->sites[i] = (struct interpreter_site){ offset + (at - code), end->event };
	}
}

static void try_table(struct search *search, const u16 *table, const u8 *code, size_t size,
		      u64 offset)
{
	const struct interpreter_cpu *known = &interpreter_cpu;
	size_t jumps = 0;

	for (size_t op = OP_NOT; op < LUA_OP_RET; op++)
		jumps += !memcmp(code + table[op] - sizeof(known->dispatch), known->dispatch,
				 sizeof(known->dispatch));
	if (jumps < known->jumps_min)
		return;
	search->seen = true;
	for (size_t i = 0; i < known->count; i++) {
		const struct interpreter_handler *handler = &known->handlers[i];
		size_t at = table[handler->op + (handler->in_header ? header_op(table) : 0)];

		if (at + sizeof(u32) + handler->size > size)
			return;
		at += landing_size(code + at);
		if (memcmp(code + at, handler->code, handler->size) != 0)
			return;
		search->sites[INTERPRETER_ENDS + i] =
			(struct interpreter_site){ offset + at + handler->skip, handler->event };
	}
	find_ends(search, table, code, size, offset);
	search->found = true;
}

static void find_code(struct search *search, const u8 *bytes, size_t size, u64 offset)
{
	const size_t length = sizeof(interpreter_cpu.dispatch);

	for (const u8 *at = bytes;
	     (at = memmem(at, bytes + size - at, interpreter_cpu.dispatch, length));) {
		at += length;
		for (size_t i = 0; i < search->nr_tables && !search->found; i++) {
			const u16 *table = search->tables[i];
			size_t start = at - bytes - table[OP_NOT];

			if (start < size && size - start > table[LUA_OP_RET])
				try_table(search, table, bytes + start, size - start,
					  offset + start);
		}
	}
}

static int each_segment(const struct elf_file *file, u32 needs, struct search *search,
			void (*look)(struct search *search, const u8 *bytes, size_t size,
				     u64 offset))
{
	size_t left = SEGMENT_MAX;

	for (size_t i = 0; i < file->segment_count; i++) {
		const Elf64_Phdr *segment = &file->segments[i];
		size_t size = min_u64(segment->p_filesz, left);
		u8 *bytes;

		if (segment->p_type != PT_LOAD || (segment->p_flags & (needs | PF_W)) != needs)
			continue;
		bytes = malloc(size + 1);
		if (!bytes)
			return fail_memory();
		look(search, bytes, elf_file_read(file, segment->p_vaddr, bytes, size),
		     segment->p_offset);
		free(bytes);
		left -= size;
	}
	return 0;
}

int interpreter_find(const struct elf_file *file, struct interpreter_site sites[INTERPRETER_SITES])
{
	struct search search = { .sites = sites };
	int err = each_segment(file, PF_R, &search, find_tables);

	if (!err && search.nr_tables)
		err = each_segment(file, PF_X, &search, find_code);
	if (err || search.found || !search.seen)
		return err ?: search.found;
	return fail(
		"the LuaJIT in %s is not one whose code is known, so it cannot be probed safely; it must be 2.1, with GC64 and the compiler built in",
		file->name);
}
