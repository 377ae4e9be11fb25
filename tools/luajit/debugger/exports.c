// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "elf/minidebug.h"
#include "luajit/debugger/exports.h"

/* A damaged core can list one file without end. */
#define MODULES_MAX 1024

/* A program or a library, where it was loaded. */
struct module {
	u64 start, end;
	u64 bias; /* added to an address in the file */
	struct elf_file *file;
	struct elf_symbols symbols;
};

struct exports {
	struct module *modules;
	size_t count;
};

/*
 * A file's start is also mapped for each later segment that begins in its first page, and by
 * programs that read it as data. Only where it was loaded does its last segment follow in place.
 */
static bool place_module(struct module *module, const struct target *target, const struct map *map)
{
	const Elf64_Phdr *first = NULL, *last = NULL;
	const struct map *tail;
	u64 address, end = 0;

	for (size_t i = 0; i < module->file->segment_count; i++) {
		const Elf64_Phdr *segment = &module->file->segments[i];

		if (segment->p_type != PT_LOAD)
			continue;
		end = segment->p_vaddr + segment->p_memsz;
		if (segment->p_filesz) {
			first = first ?: segment;
			last = segment;
		}
	}
	if (!first)
		return false;
	module->bias = map->start - (first->p_vaddr - first->p_offset);
	module->start = map->start;
	module->end = module->bias + end;
	address = module->bias + last->p_vaddr + last->p_filesz - 1;
	tail = target_file(target, address);
	return tail && !strcmp(tail->path, map->path) &&
	       tail->offset + (address - tail->start) == last->p_offset + last->p_filesz - 1 &&
	       (tail != map || last->p_flags == first->p_flags);
}

static void module_deinit(struct module *module)
{
	elf_symbols_deinit(&module->symbols);
	elf_file_close(module->file);
}

static int add_module(struct exports *exports, struct target *target, const struct map *map)
{
	int fd = target_open_file(target, map), err;
	struct module module = { 0 };

	if (fd < 0 || elf_file_adopt(&target->root, fd, map->path, &module.file))
		return 0;
	if (!place_module(&module, target, map)) {
		module_deinit(&module);
		return 0;
	}
	/* With damaged symbols it has fewer, and still gives its name to its addresses. */
	if (!elf_symbols_init(&module.symbols, module.file))
		elf_minidebug_add(&module.symbols);
	err = array_add(&exports->modules, &exports->count, &module, sizeof(module));
	if (err)
		module_deinit(&module);
	return err;
}

struct exports *exports_create(struct target *target)
{
	struct exports *exports = calloc(1, sizeof(*exports));

	for (size_t i = 0; exports && i < target->file_count && exports->count < MODULES_MAX; i++) {
		if (!target->files[i].offset && add_module(exports, target, &target->files[i])) {
			exports_destroy(exports);
			return NULL;
		}
	}
	return exports;
}

void exports_destroy(struct exports *exports)
{
	if (!exports)
		return;
	for (size_t i = 0; i < exports->count; i++)
		module_deinit(&exports->modules[i]);
	free(exports->modules);
	free(exports);
}

u64 exports_find(struct exports *exports, const char *name)
{
	for (size_t i = 0; i < exports->count; i++) {
		const struct module *module = &exports->modules[i];
		const struct elf_symbol *symbol = elf_symbols_named(&module->symbols, name);

		if (symbol)
			return module->bias + symbol->address;
	}
	return 0;
}

static const struct module *module_at(const struct exports *exports, u64 address)
{
	for (size_t i = 0; i < exports->count; i++)
		if (address >= exports->modules[i].start && address < exports->modules[i].end)
			return &exports->modules[i];
	return NULL;
}

const char *exports_name(struct exports *exports, u64 address)
{
	const struct module *module = module_at(exports, address);
	const struct elf_symbol *symbol =
		module ? elf_symbols_at(&module->symbols, address - module->bias) : NULL;

	return symbol ? symbol->name : NULL;
}

void exports_place(struct exports *exports, u64 address, char *text, size_t size)
{
	const struct module *module = module_at(exports, address);

	if (module)
		snprintf(text, size, "%s+0x%llx", basename(module->file->name),
			 address - module->start);
	else
		snprintf(text, size, "0x%llx", address);
}
