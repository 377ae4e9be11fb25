// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwfl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "elf/minidebug.h"
#include "elf/worker.h"

/* What the worker gives back. Symbols that find no room are left out. */
struct symbol_table {
	size_t count;
	GElf_Sym items[1U << 20];
	char names[64U << 20];
};

/* These three run in the worker. */
static int give_file(Dwfl_Module *module, void **own, const char *name, Dwarf_Addr base,
		     char **path, Elf **elf)
{
	*elf = *own;
	return -1;
}

static int give_no_debug_file(Dwfl_Module *module, void **own, const char *name, Dwarf_Addr base,
			      const char *path, const char *link, GElf_Word crc, char **found)
{
	return -1;
}

static void unpack(const void *input, void *result)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = give_file,
						  .find_debuginfo = give_no_debug_file };
	Dwfl *dwfl = dwfl_begin(&callbacks);
	Dwfl_Module *module = dwfl ? dwfl_report_module(dwfl, "", 0, 1) : NULL;
	const struct elf_file *file = input;
	struct symbol_table *table = result;
	size_t used = 0;
	void **own;
	int count;

	/* All of libdw is too much to run as user 0, even without capabilities. */
	if (!geteuid() || !dwfl_module_info(module, &own, NULL, NULL, NULL, NULL, NULL, NULL))
		return;
	*own = file->elf;
	count = dwfl_module_getsymtab(module);
	for (int i = 1; i < count && table->count < ARRAY_SIZE(table->items); i++) {
		GElf_Sym *symbol = &table->items[table->count];
		GElf_Addr address;
		Elf *source;
		const char *name =
			dwfl_module_getsym_info(module, i, symbol, &address, NULL, &source, NULL);

		if (!name || source == file->elf || strlen(name) >= sizeof(table->names) - used)
			continue;
		symbol->st_name = used;
		used = stpcpy(table->names + used, name) + 1 - table->names;
		table->count++;
	}
}

static int add_table(struct elf_symbols *symbols, struct symbol_table *table)
{
	const Elf_Data names = { .d_buf = table->names, .d_size = sizeof(table->names) };
	int err = 0;

	for (size_t i = 0; !err && i < min_u64(table->count, ARRAY_SIZE(table->items)); i++) {
		const GElf_Sym *raw = &table->items[i];
		const char *name = elf_string_at(&names, raw->st_name);
		const struct elf_symbol symbol = {
			.address = raw->st_value,
			.size = raw->st_size,
			.name = name,
			.type = GELF_ST_TYPE(raw->st_info),
			.binding = GELF_ST_BIND(raw->st_info),
		};

		if (name && *name && raw->st_shndx != SHN_UNDEF && raw->st_shndx != SHN_ABS)
			err = elf_symbols_add_copy(symbols, &symbol);
	}
	return err;
}

int elf_minidebug_add(struct elf_symbols *symbols)
{
	const struct elf_file *file = symbols->file;
	void *table;
	int err;

	/* The worker cannot read the file, so this has libelf load the section for it. */
	if (!symbols->stripped || !elf_section_data(elf_file_section(file, ".gnu_debugdata")))
		return 0;
	err = worker_run(file->name, unpack, file, sizeof(struct symbol_table), &table);
	if (err)
		return err;
	err = add_table(symbols, table);
	munmap(table, sizeof(struct symbol_table));
	return err;
}
