// SPDX-License-Identifier: GPL-2.0
/*
 * This searches bytes, and decodes nothing. Six given bytes, of which four depend on their own
 * address, do not turn up by chance.
 */
#include <string.h>

#include "elf/cpu.h"
#include "elf/imports.h"

/* call *slot(%rip) and jmp *slot(%rip): the opcode, one of these two, and the distance. */
#define OPCODE	   0xff
#define MODRM_CALL 0x15
#define MODRM_JUMP 0x25
#define LENGTH	   6

#define SLOTS_MAX  32
#define CHUNK_SIZE (64U << 10)

struct search {
	const struct elf_file *file;
	const char *const *names;
	size_t nr_names;
	struct {
		u64 address;
		size_t name;
	} slots[SLOTS_MAX];
	size_t nr_slots;
	int (*each)(void *data, size_t name, const struct elf_site *site);
	void *data;
};

static int imports_add_slot(void *data, const struct elf_slot *slot)
{
	struct search *search = data;

	for (size_t i = 0; slot->imported && i < search->nr_names && search->nr_slots < SLOTS_MAX;
	     i++) {
		if (!search->names[i] || strcmp(search->names[i], slot->name) != 0)
			continue;
		search->slots[search->nr_slots].address = slot->address;
		search->slots[search->nr_slots++].name = i;
	}
	return 0;
}

static int imports_try(const struct search *search, const u8 *code, u64 address)
{
	struct elf_site site = { .address = address, .has_args = true };
	__s32 distance;

	if (code[1] != MODRM_CALL && code[1] != MODRM_JUMP)
		return 0;
	memcpy(&distance, code + 2, sizeof(distance));
	site.sp_adjust = code[1] == MODRM_CALL ? -(s64)cpu.entry_frame : 0;
	for (size_t i = 0; i < search->nr_slots; i++)
		if (search->slots[i].address == address + LENGTH + distance &&
		    elf_file_locate_code(search->file, address, LENGTH, &site.offset))
			return search->each(search->data, search->slots[i].name, &site);
	return 0;
}

static int imports_search(const struct search *search, const Elf64_Phdr *segment)
{
	u64 end = segment->p_vaddr + segment->p_filesz;
	u8 code[CHUNK_SIZE + LENGTH - 1];
	int err = 0;

	for (u64 address = segment->p_vaddr; address < end && !err; address += CHUNK_SIZE) {
		size_t size = elf_file_read(search->file, address, code, sizeof(code));

		if (size < LENGTH)
			break;
		for (size_t at = 0; at + LENGTH <= size && !err; at++)
			if (code[at] == OPCODE)
				err = imports_try(search, code + at, address + at);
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
