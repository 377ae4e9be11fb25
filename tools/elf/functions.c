// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <stdio.h>

#include "base/array.h"
#include "elf/demangle.h"
#include "elf/functions.h"
#include "elf/go_symbols.h"
#include "elf/go_table.h"
#include "elf/minidebug.h"
#include "elf/sites.h"
#include "elf/suggest.h"

#define MAX_COMPARED 256

/* The length of the parent's name in "parent.cold", "parent.cold.1" or the like; else 0. */
static size_t parent_length(const char *name)
{
	/* The last two are LLVM's, for blocks that a profile has placed and for exceptions. */
	static const char *const marks[] = { ".cold", ".__part.", ".eh" };

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		const char *suffix = strstr(name, marks[i]);
		const char *rest = suffix ? suffix + strlen(marks[i]) : NULL;

		if (rest && !rest[strspn(rest, ".0123456789")])
			return suffix - name;
	}
	return 0;
}

/* Older LLVM gives no type to the parts that it splits off. */
static bool is_code(const struct elf_file *file, const struct elf_symbol *symbol)
{
	const Elf64_Phdr *segment = elf_file_locate(file, symbol->address, 1, NULL);

	return (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC ||
		(symbol->type == STT_NOTYPE && symbol->size && parent_length(symbol->name))) &&
	       segment && (segment->p_flags & PF_X);
}

static bool is_go_assembly(const char *name)
{
	return !strcmp(strrchr(name, '.') ?: "", ".abi0");
}

/* A Go program may hold C as well, outside the bounds that its linker marks or its table has. */
static void mark_go(struct elf_functions *functions)
{
	u64 start = 0, end = UINT64_MAX;
	bool has_registers = false;

	functions->go_id_offset = elf_go_id_offset(functions->file);
	for (size_t i = 0; i < functions->symbols.count; i++) {
		const struct elf_symbol *symbol = &functions->symbols.items[i];

		if (!strcmp(symbol->name, "runtime.text"))
			start = symbol->address;
		else if (!strcmp(symbol->name, "runtime.etext"))
			end = symbol->address;
		/* They are in order of address. */
		if (symbol->abi) {
			start = start ?: symbol->address;
			end = symbol->address + symbol->size;
		}
		has_registers |= is_go_assembly(symbol->name);
	}
	for (size_t i = 0; i < functions->count; i++) {
		struct elf_function *function = &functions->items[i];

		if (function->address >= start && function->address < end)
			function->abi = has_registers && !is_go_assembly(function->name) ?
						ELF_ABI_GO :
						ELF_ABI_GO_STACK;
		for (size_t at = 0; at < function->symbol_count; at++)
			function->abi = function->symbols[at].abi ?: function->abi;
	}
}

static int add_function(struct elf_functions *functions, const struct elf_symbol *first,
			size_t count)
{
	const struct elf_frame *frame = elf_frames_at(&functions->frames, first->address);
	struct elf_function function = {
		.address = first->address,
		.name = first->name,
		.symbols = first,
		.symbol_count = count,
	};
	char name[DEMANGLED_SIZE];
	int err;

	for (size_t i = 0; i < count; i++) {
		function.size = max_u64(function.size, first[i].size);
		function.is_resolver |= first[i].type == STT_GNU_IFUNC;
	}
	if (!function.size && frame && frame->start == function.address)
		function.size = frame->size;
	err = array_add(&functions->items, &functions->count, &function, sizeof(function));
	if (err || functions->symbols.name_bytes > ELF_MAX_NAME_BYTES ||
	    !demangle(first->name, name))
		return err;
	functions->symbols.name_bytes += strlen(name);
	function.name = strdup(name);
	functions->items[functions->count - 1].name = function.name;
	return function.name ? 0 : fail_memory();
}

/* A static parent is in its part's source file. Any other is the only one of its name. */
static u64 find_parent(const struct elf_symbols *symbols, const struct elf_symbol *part)
{
	const struct elf_symbol *parent;
	char name[ELF_MAX_NAME];

	snprintf(name, sizeof(name), "%.*s", (int)parent_length(part->name), part->name);
	parent = elf_symbols_find(symbols, name) ?: elf_symbols_find_in(symbols, name, part->unit);
	return parent ? parent->address : 0;
}

/* Sets the cold parts aside, with their parents' addresses, and untypes all but functions. */
static int take_cold_parts(struct elf_functions *functions, u64 **parents)
{
	struct elf_symbols *symbols = &functions->symbols;
	size_t parent_count = 0;
	int err = elf_symbols_index(symbols);

	for (size_t i = 0; !err && i < symbols->count; i++) {
		struct elf_symbol *symbol = &symbols->items[i];
		struct elf_cold_part part = { .address = symbol->address, .size = symbol->size };
		u64 parent;

		if (!is_code(functions->file, symbol)) {
			symbol->type = STT_NOTYPE;
		} else if (parent_length(symbol->name) && !functions->is_go) {
			symbol->type = STT_NOTYPE;
			parent = find_parent(symbols, symbol);
			err = array_add(parents, &parent_count, &parent, sizeof(parent)) ?:
				      array_add(&functions->cold, &functions->cold_count, &part,
						sizeof(part));
		}
	}
	return err;
}

static int collect(struct elf_functions *functions)
{
	struct elf_symbols *symbols = &functions->symbols;
	u64 *parents = NULL;
	int err = take_cold_parts(functions, &parents);

	array_sort(symbols->items, symbols->count, sizeof(*symbols->items), elf_symbol_compare);
	for (size_t i = 0, count; !err && i < symbols->count; i += count ?: 1) {
		const struct elf_symbol *first = &symbols->items[i];

		for (count = 0; i + count < symbols->count; count++)
			if (first[count].address != first->address ||
			    first[count].type == STT_NOTYPE)
				break;
		if (count)
			err = add_function(functions, first, count);
	}
	for (size_t i = 0; !err && parents && i < functions->cold_count; i++) {
		size_t rank = array_rank(functions->items, functions->count,
					 sizeof(*functions->items), parents[i]);
		struct elf_function *parent = rank ? &functions->items[rank - 1] : NULL;

		if (parent && parent->address == parents[i])
			functions->cold[i].parent = parent;
	}
	free(parents);
	array_sort(functions->cold, functions->cold_count, sizeof(*functions->cold), compare_u64);
	for (size_t i = 0; i < functions->cold_count; i++) {
		struct elf_cold_part *part = &functions->cold[i];

		if (part->parent) {
			part->next = part->parent->cold;
			part->parent->cold = part;
		}
	}
	return err;
}

int elf_functions_init(struct elf_functions *functions, struct elf_file *file)
{
	const Elf64_Shdr *rseq = elf64_getshdr(elf_file_section(file, "__rseq_cs"));
	int err;

	*functions = (struct elf_functions){
		.file = file,
		.is_go = elf_file_is_go(file),
		.rseq_start = rseq ? rseq->sh_addr : 0,
		.rseq_size = rseq ? rseq->sh_size : 0,
		.budget = ELF_DECODE_PASSES * min_u64(file->size, ELF_MAX_TABLE_SIZE),
	};
	err = elf_symbols_init(&functions->symbols, file);
	/* If these are damaged, the exported ones still serve. */
	if (!err)
		elf_minidebug_add(&functions->symbols);
	if (!err && functions->is_go && functions->symbols.stripped)
		err = elf_go_symbols_add(&functions->symbols);
	err = err ?: elf_frames_init(&functions->frames, file);
	err = err ?: collect(functions);
	if (err)
		elf_functions_deinit(functions);
	else if (functions->is_go)
		mark_go(functions);
	return err;
}

void elf_functions_deinit(struct elf_functions *functions)
{
	for (size_t i = 0; i < functions->count; i++)
		if (functions->items[i].name != functions->items[i].symbols->name)
			free((char *)functions->items[i].name);
	free(functions->items);
	free(functions->cold);
	elf_frames_deinit(&functions->frames);
	elf_symbols_deinit(&functions->symbols);
	*functions = (struct elf_functions){ 0 };
}

const struct elf_cold_part *elf_functions_cold_at(const struct elf_functions *functions,
						  u64 address)
{
	size_t rank = array_rank(functions->cold, functions->cold_count, sizeof(*functions->cold),
				 address);
	const struct elf_cold_part *part = rank ? &functions->cold[rank - 1] : NULL;

	return part && address - part->address < part->size ? part : NULL;
}

const struct elf_function *elf_functions_at(const struct elf_functions *functions, u64 address)
{
	size_t rank =
		array_rank(functions->items, functions->count, sizeof(*functions->items), address);
	const struct elf_function *function = rank ? &functions->items[rank - 1] : NULL;
	const struct elf_cold_part *part;

	if (function && address - function->address < max_u64(function->size, 1))
		return function;
	part = elf_functions_cold_at(functions, address);
	return part ? part->parent : NULL;
}

/* A cold part begins inside a frame, and is no function. */
const struct elf_function *elf_functions_around(const struct elf_functions *functions, u64 address,
						struct elf_function *nameless)
{
	const struct elf_function *named = elf_functions_at(functions, address);
	const struct elf_frame *frame = named ? NULL : elf_frames_at(&functions->frames, address);

	if (!frame || elf_functions_at(functions, frame->start) ||
	    elf_frames_depth(&functions->frames, frame->start))
		return named;
	*nameless = (struct elf_function){ frame->start, frame->size, .name = "" };
	return nameless;
}

/* Go has the arguments of a generic function in brackets, or in a stripped file "[...]". */
static bool matches_without_brackets(const char *name, const char *glob)
{
	char plain[ELF_MAX_NAME], *to = plain;
	size_t depth = 0;

	for (const char *at = name; *at && to < plain + sizeof(plain) - 1; at++) {
		depth += *at == '[';
		if (!depth)
			*to++ = *at;
		depth -= depth && *at == ']';
	}
	*to = '\0';
	return !fnmatch(glob, plain, 0);
}

bool elf_name_matches(const char *name, const char *glob)
{
	const char *bracket = strchr(name, '[');

	/* The brackets of operator[] and of Go's generics would be read as a set. */
	return !strcmp(glob, name) || !fnmatch(glob, name, 0) ||
	       (bracket && bracket[1] != ']' && matches_without_brackets(name, glob));
}

bool elf_function_matches(const struct elf_function *function, const char *glob)
{
	char name[2 * ELF_MAX_NAME];

	if (elf_name_matches(function->name, glob))
		return true;
	for (size_t i = 0; i < function->symbol_count; i++) {
		const struct elf_symbol *symbol = &function->symbols[i];

		if (!fnmatch(glob, symbol->name, 0) ||
		    (i && demangle(symbol->name, name) && !fnmatch(glob, name, 0)))
			return true;
		if (strchr(glob, '<') && demangle_rust_in_full(symbol->name, name) &&
		    (!strcmp(glob, name) || !fnmatch(glob, name, 0)))
			return true;
		if (!symbol->version || !strchr(glob, '@'))
			continue;
		snprintf(name, sizeof(name), "%s@%s", symbol->name, symbol->version);
		if (!fnmatch(glob, name, 0))
			return true;
	}
	return false;
}

bool elf_function_is_copy(const struct elf_function *function, const char *glob)
{
	static const char *const marks[] = { ".constprop.", ".isra.",	  ".part.",
					     ".lto_priv.",  ".llvm.",	  ".specialized.",
					     ".__uniq.",    ".localalias" };
	const char *suffix = function->abi == ELF_ABI_C ? strchr(function->name, '.') : NULL;
	char name[ELF_MAX_NAME];

	for (size_t i = 0; suffix && i < ARRAY_SIZE(marks); i++) {
		if (strncmp(suffix, marks[i], strlen(marks[i])) != 0)
			continue;
		snprintf(name, sizeof(name), "%.*s", (int)(suffix - function->name),
			 function->name);
		return !fnmatch(glob, name, 0);
	}
	return false;
}

bool elf_function_repeats_symbol(const struct elf_function *function, size_t index)
{
	for (size_t i = 0; i < index && i < MAX_COMPARED; i++)
		if (!strcmp(function->symbols[i].name, function->symbols[index].name))
			return true;
	return false;
}

int elf_functions_suggest(const struct elf_functions *functions, const char *glob,
			  struct strings *near)
{
	int err = 0;

	for (enum likeness how = 0; how < LIKENESS_COUNT; how++)
		for (size_t i = 0; !err && i < functions->count; i++)
			if (looks_like(glob, functions->items[i].name, how))
				err = suggest(near, functions->items[i].name);
	return err;
}
