// SPDX-License-Identifier: GPL-2.0
/* An ELF file's functions and their exits, and LuaJIT's handlers. Every site must be in the file. */
#include "elf/sites.h"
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
		elf_functions_deinit(&functions);
	}
	interpreter_find(file, handlers);
	elf_file_close(file);
	return 0;
}
