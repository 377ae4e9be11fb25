// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "elf/cpu.h"
#include "elf/imports.h"

#define CHUNK_SIZE (64U << 10)
/* A stub may first mark itself as the target of a branch, or load the number of its slot. */
#define STUB_LEAD 11

struct search {
	const struct elf_file *file;
	const char *const *names;
	size_t nr_names;
	struct {
		u64 address;
		size_t name;
	} slots[ELF_IMPORTS_MAX];
	size_t nr_slots;
	int (*each)(void *data, size_t name, const struct elf_site *site);
	void *data;
};

static int imports_add_slot(void *data, const struct elf_slot *slot)
{
	struct search *search = data;

	for (size_t i = 0;
	     slot->imported && i < search->nr_names && search->nr_slots < ELF_IMPORTS_MAX; i++) {
		if (!search->names[i] || strcmp(search->names[i], slot->name) != 0)
			continue;
		search->slots[search->nr_slots].address = slot->address;
		search->slots[search->nr_slots++].name = i;
	}
	return 0;
}

static int imports_try(const struct search *search, const struct import_use *use)
{
	struct elf_site site = { .address = use->address,
				 .sp_adjust = use->sp_adjust,
				 .has_args = true };

	for (size_t i = 0; i < search->nr_slots; i++)
		if (search->slots[i].address == use->slot &&
		    elf_file_locate_code(search->file, use->address, 1, &site.offset))
			return search->each(search->data, search->slots[i].name, &site);
	return 0;
}

static int imports_search(const struct search *search, const Elf64_Phdr *segment)
{
	u64 end = segment->p_vaddr + segment->p_filesz;
	u8 code[CHUNK_SIZE + CPU_IMPORT_SIZE];
	struct import_use use;
	int err = 0;

	for (u64 address = segment->p_vaddr; address < end && !err; address += CHUNK_SIZE) {
		size_t size = elf_file_read(search->file, address, code, sizeof(code)), at = 0;

		if (!size)
			break;
		while (!err && cpu_find_import(code, size, address, &at, CHUNK_SIZE, &use))
			err = imports_try(search, &use);
	}
	return err;
}

int elf_imports_each(const struct elf_file *file, const char *const *names, size_t count,
		     int (*each)(void *data, size_t name, const struct elf_site *site), void *data)
{
	struct search search = {
		.file = file, .names = names, .nr_names = count, .each = each, .data = data
	};
	int err = 0;

	if (file->patches_text)
		return 0;
	elf_slots_each(file, imports_add_slot, &search);
	for (size_t i = 0; search.nr_slots && i < file->segment_count && !err; i++)
		if (file->segments[i].p_type == PT_LOAD && (file->segments[i].p_flags & PF_X))
			err = imports_search(&search, &file->segments[i]);
	return err;
}

static int imports_match_slot(void *data, const struct elf_slot *slot)
{
	struct elf_slot *sought = data;

	if (slot->address == sought->address)
		*sought = *slot;
	return !!sought->name;
}

bool elf_slot_at(const struct elf_file *file, u64 address, struct elf_slot *slot)
{
	struct elf_slot sought = { .address = address };

	if (!elf_slots_each(file, imports_match_slot, &sought))
		return false;
	*slot = sought;
	return true;
}

void elf_stubs_init(struct elf_stubs *stubs, const struct elf_file *file)
{
	static const char *const names[ARRAY_SIZE(stubs->tables)] = { ".plt", ".plt.sec",
								      ".plt.got" };

	*stubs = (struct elf_stubs){ .file = file };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const Elf64_Shdr *header = elf64_getshdr(elf_file_section(file, names[i]));

		if (header)
			stubs->tables[i] = (struct elf_range){ header->sh_addr, header->sh_size };
	}
}

bool elf_stubs_contain(const struct elf_stubs *stubs, u64 address)
{
	for (size_t i = 0; i < ARRAY_SIZE(stubs->tables); i++)
		if (address - stubs->tables[i].start < stubs->tables[i].size)
			return true;
	return false;
}

u64 elf_stub_slot(const struct elf_stubs *stubs, u64 address)
{
	u8 code[STUB_LEAD + CPU_IMPORT_SIZE];
	struct import_use use;
	size_t size, at = 0;

	if (!elf_stubs_contain(stubs, address))
		return 0;
	size = elf_file_read(stubs->file, address, code, sizeof(code));
	return cpu_find_import(code, size, address, &at, STUB_LEAD, &use) ? use.slot : 0;
}
