// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/error.h"
#include "elf/inlined.h"
#include "elf/loader.h"
#include "elf/missing.h"

#define MAX_LIBRARIES 64
#define REASON_SIZE   (PATH_MAX + 256)

/* A debug file keeps the sections' headers, and not their contents. */
static bool has_no_code(const struct elf_file *file)
{
	const Elf64_Shdr *text = elf64_getshdr(elf_file_section(file, ".text"));

	return text && text->sh_type == SHT_NOBITS;
}

/* GCC names them NAME.isra.0, NAME.constprop.0 and NAME.part.0, and LLVM NAME.llvm.123. */
static bool has_copies(const struct elf_functions *functions, const char *name)
{
	size_t len = strlen(name);

	for (size_t i = 0; i < functions->count && !functions->is_go; i++)
		if (!strncmp(functions->items[i].name, name, len) &&
		    functions->items[i].name[len] == '.')
			return true;
	return false;
}

static bool is_variable(const struct elf_functions *functions, const char *name)
{
	const struct elf_symbol *symbol = elf_symbols_named(&functions->symbols, name);
	const Elf64_Phdr *segment =
		symbol ? elf_file_locate(functions->file, symbol->address, 1, NULL) : NULL;

	return symbol && !(segment && (segment->p_flags & PF_X));
}

static bool has_match(struct elf_file *file, const char *glob)
{
	struct elf_functions functions;
	bool found = false;

	if (elf_functions_init(&functions, file))
		return false;
	for (size_t i = 0; i < functions.count && !found; i++)
		found = elf_function_matches(&functions.items[i], glob);
	elf_functions_deinit(&functions);
	return found;
}

/* A file, and the libraries that it needs, the nearest first. */
struct needed {
	struct loader loader;
	struct strings names;
	struct elf_file *files[1 + MAX_LIBRARIES];
	size_t count;
};

static struct elf_file *needed_add(struct needed *needed, struct elf_file *asker, const char *name)
{
	struct elf_file *chain[] = { asker, needed->files[0] }, *library = NULL;
	const struct loader_query query = { name, chain, ARRAY_SIZE(chain), false };
	struct strings paths = { 0 };

	if (needed->names.count == MAX_LIBRARIES || strings_has(&needed->names, name) ||
	    strings_add(&needed->names, "%s", name))
		return NULL;
	if (!loader_search(&needed->loader, &query, &paths) && paths.count &&
	    !elf_file_open(asker->root, paths.items[0], &library))
		needed->files[needed->count++] = library;
	strings_deinit(&paths);
	return library;
}

static struct elf_file *needed_find(struct needed *needed, const char *glob)
{
	for (size_t i = 0; i < needed->count; i++) {
		const char *name;

		for (size_t at = 0;
		     (name = elf_file_next_string(needed->files[i], DT_NEEDED, &at));) {
			struct elf_file *library = needed_add(needed, needed->files[i], name);

			if (library && has_match(library, glob))
				return library;
		}
	}
	return NULL;
}

static bool explain_library(struct elf_file *file, const char *glob, char *reason)
{
	struct needed needed = { .files = { file }, .count = 1 };
	const struct elf_file *library;

	loader_init(&needed.loader, file->root, 0);
	library = needed_find(&needed, glob);
	if (library)
		snprintf(reason, REASON_SIZE,
			 "a library that it loads has one, so name '%s' as the FILE",
			 library->name);
	for (size_t i = 1; i < needed.count; i++)
		elf_file_close(needed.files[i]);
	strings_deinit(&needed.names);
	loader_deinit(&needed.loader);
	return library;
}

static int check_import(void *glob, const struct elf_slot *slot)
{
	return slot->imported && !strcmp(glob, slot->name);
}

/* What is so of this very name, or NULL. */
static const char *explain_name(const struct elf_functions *functions, const char *glob)
{
	static char reason[REASON_SIZE];
	struct elf_inlined inlined;

	if (has_copies(functions, glob)) {
		snprintf(
			reason, sizeof(reason),
			"the compiler left only altered copies of it, whose arguments may differ, so give '%s.*'",
			glob);
		return reason;
	}
	if (is_variable(functions, glob))
		return "that is a variable, so name a function that uses it";
	elf_inlined_count(functions, glob, NULL, &inlined);
	if (inlined.count) {
		snprintf(
			reason, sizeof(reason),
			"%s was inlined everywhere, in %s%llu place%s, so trace a caller such as %s",
			inlined.name, inlined.is_partial ? "at least " : "", inlined.count,
			inlined.count == 1 ? "" : "s", inlined.caller);
		return reason;
	}
	if (explain_library(functions->file, glob, reason))
		return reason;
	if (elf_slots_each(functions->file, check_import, (void *)glob))
		return "the file only uses it, so name the library or program that defines it as the FILE";
	return NULL;
}

/* The program of a language's runtime, which has or imports @symbol. */
static const struct runtime_hint {
	const char *symbol, *hint;
} runtime_hints[] = {
	{ "JLI_Launch",
	  "a method of Java cannot be probed, but --stack names those behind each I/O" },
	{ "Py_BytesMain",
	  "a function of Python cannot be probed, but --python-stack names those behind each I/O" },
	{ "_ZN4node5StartEiPPc",
	  "a function of JavaScript cannot be probed, but --stack names those behind each I/O" },
	{ "luaL_newstate", "for a function of LuaJIT, use --lua-func" },
};

static const char *explain_runtime(const struct elf_functions *functions)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtime_hints); i++)
		if (elf_symbols_named(&functions->symbols, runtime_hints[i].symbol) ||
		    elf_slots_each(functions->file, check_import, (void *)runtime_hints[i].symbol))
			return runtime_hints[i].hint;
	return NULL;
}

static const char *explain_file(const struct elf_functions *functions)
{
	if (!functions->symbols.stripped || functions->symbols.from_go_table)
		return "a function that was inlined everywhere has no symbol, so check the name or trace a caller";
	if (functions->is_go)
		return "the file is stripped, and has no table of Go 1.16 or later, so build it without -ldflags=-s";
	return "the file is stripped, so install its debug symbols (a -dbgsym or -debuginfo package) or use an unstripped build";
}

const char *elf_missing_reason(const struct elf_functions *functions, const char *glob)
{
	static char both[REASON_SIZE];
	const char *reason;

	if (has_no_code(functions->file))
		return "the file has only debug data and no code, so name the program or library that it belongs to";
	reason = glob ? explain_name(functions, glob) : NULL;
	if (reason)
		return reason;
	reason = explain_runtime(functions);
	if (!reason)
		return explain_file(functions);
	snprintf(both, sizeof(both), "%s; as for its own code, %s", reason,
		 explain_file(functions));
	return both;
}

int elf_missing_fail(const struct elf_functions *functions, const char *glob)
{
	const char *reason = elf_missing_reason(functions, glob);
	struct strings near = { 0 };
	int err = elf_functions_suggest(functions, glob, &near);

	if (!err)
		err = fail("no function in '%s' matches '%s'; %s%s%s%s", functions->file->name,
			   glob, near.count ? "near names are " : "",
			   near.count ? strings_summary(&near) : "", near.count ? "; " : "",
			   reason);
	strings_deinit(&near);
	return err;
}
