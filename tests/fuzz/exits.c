// SPDX-License-Identifier: GPL-2.0
/* An ELF file's functions and their exits and landings, and LuaJIT's handlers. Each site must be in it. */
#include "elf/landings.h"
#include "fuzz.h"
#include "luajit/trace/interpreter.h"

static void check_function(struct elf_functions *functions, const struct elf_function *function)
{
	struct elf_sites sites;

	if (elf_sites_init(&sites, functions, function))
		return;
	for (size_t i = 0; i < sites.exit_count; i++)
		if (sites.exits[i].offset >= functions->file->size)
			abort();
	elf_sites_deinit(&sites);
}

static void check_landings(struct elf_functions *functions)
{
	struct elf_callee callee = { .address = functions->items->address };
	struct elf_landings landings;

	elf_landings_find(functions, &callee, 1, functions->count, &landings);
	for (size_t i = 0; i < landings.count; i++)
		if (landings.items[i].offset >= functions->file->size)
			abort();
	free(landings.items);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct interpreter_site handlers[INTERPRETER_SITES];
	struct elf_file *file = elf_with(data, size);
	struct elf_functions functions;

	if (!file)
		return 0;
	if (!elf_functions_init(&functions, file)) {
		for (size_t i = 0; i < functions.count; i++)
			check_function(&functions, &functions.items[i]);
		if (functions.count)
			check_landings(&functions);
		elf_functions_deinit(&functions);
	}
	interpreter_find(file, handlers);
	elf_file_close(file);
	return 0;
}
