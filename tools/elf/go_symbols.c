// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "elf/go_symbols.h"
#include "elf/go_table.h"

/* From 1.18, .go.buildinfo has the release here, after a byte for its length. */
#define RELEASE_AT 33

/* cgo's stubs take their arguments on the stack, as most assembly does. */
static bool may_use_stack(const struct go_function *function)
{
	return (function->flags & GO_ASSEMBLY) || strstr(function->name, "._Cfunc_") ||
	       strstr(function->name, "._C2func_") || strstr(function->name, "._cgo_cmalloc");
}

static int add_function(struct elf_symbols *symbols, const struct go_table *table,
			const struct go_function *function)
{
	struct elf_symbol symbol = {
		.address = function->address,
		.size = go_function_size(table, function),
		.name = function->name,
		.type = STT_FUNC,
		.binding = STB_GLOBAL,
		.abi = may_use_stack(function) ? ELF_ABI_GO_UNKNOWN : ELF_ABI_GO,
	};

	/* C that Go's own linker took in has only a name. */
	return symbol.size && *symbol.name ? elf_symbols_add_copy(symbols, &symbol) : 0;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct elf_symbol *)a)->name, ((const struct elf_symbol *)b)->name);
}

/*
 * A wrapper between the two conventions has the name of what it wraps, and only the symbols said
 * which is which. The instances of a generic function may also share a name.
 */
static void doubt_namesakes(struct elf_symbol *items, size_t count)
{
	array_sort(items, count, sizeof(*items), compare_names);
	for (size_t i = 1; i < count; i++) {
		if (compare_names(&items[i - 1], &items[i]) || strchr(items[i].name, '['))
			continue;
		items[i - 1].abi = ELF_ABI_GO_UNKNOWN;
		items[i].abi = ELF_ABI_GO_UNKNOWN;
	}
}

int elf_go_symbols_add(struct elf_symbols *symbols)
{
	struct go_table *table = go_table_read(symbols->file);
	u64 next = 0, budget = symbols->file->size;
	struct go_function function;
	size_t first = symbols->count;
	int err = 0;

	for (u64 i = 0; table && !err && i < table->count; i++) {
		/* Finding a size takes a step for each byte of code, at worst. */
		if (!go_table_function(table, i, &function) || function.address < next ||
		    function.room > budget)
			continue;
		next = function.address + function.room;
		budget -= function.room;
		err = add_function(symbols, table, &function);
	}
	free(table);
	symbols->from_go_table = symbols->count > first;
	if (symbols->from_go_table)
		doubt_namesakes(symbols->items + first, symbols->count - first);
	return err;
}

u32 elf_go_id_offset(const struct elf_file *file)
{
	const Elf64_Shdr *info = elf64_getshdr(elf_file_section(file, ".go.buildinfo"));
	char release[8] = "";
	unsigned long minor;

	if (info)
		elf_file_read(file, info->sh_addr + RELEASE_AT, release, sizeof(release) - 1);
	minor = strncmp(release, "go1.", 4) ? 0 : strtoul(release + 4, NULL, 10);
	/* 1.23 put syscallbp before it, and 1.25 took sched.ret away. */
	if (minor == 23 || minor == 24)
		return 160;
	return minor >= 18 && minor <= 26 ? 152 : 0;
}
