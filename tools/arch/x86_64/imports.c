// SPDX-License-Identifier: GPL-2.0
/*
 * This searches bytes, and decodes nothing. Six given bytes, of which four depend on their own
 * address, do not turn up by chance.
 */
#include <gelf.h>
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
	struct {
		u64 address;
		size_t name;
	} slots[SLOTS_MAX];
	size_t nr_slots;
	int (*each)(void *data, size_t name, const struct elf_site *site);
	void *data;
};

static void imports_find_slots(struct search *search, const char *section, const char *const *names,
			       size_t count)
{
	Elf_Scn *table = elf_file_section_of_type(search->file, SHT_DYNSYM);
	Elf_Data *relocations = elf_section_data(elf_file_section(search->file, section));
	Elf_Data *symbols = elf_section_data(table);
	const Elf_Data *strings = elf_section_strings(search->file, table);
	GElf_Rela entry;
	GElf_Sym symbol;

	for (int i = 0; gelf_getrela(relocations, i, &entry); i++) {
		u32 type = GELF_R_TYPE(entry.r_info);
		const char *name;

		if ((type != R_X86_64_JUMP_SLOT && type != cpu.got_relocation) ||
		    !gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol) ||
		    symbol.st_shndx != SHN_UNDEF)
			continue;
		name = elf_string_at(strings, symbol.st_name);
		for (size_t at = 0; name && at < count && search->nr_slots < SLOTS_MAX; at++) {
			if (!names[at] || strcmp(names[at], name) != 0)
				continue;
			search->slots[search->nr_slots].address = entry.r_offset;
			search->slots[search->nr_slots++].name = at;
		}
	}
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
	struct search search = { .file = file, .each = each, .data = data };
	int err = 0;

	if (file->patches_text)
		return 0;
	imports_find_slots(&search, ".rela.plt", names, count);
	imports_find_slots(&search, ".rela.dyn", names, count);
	for (size_t i = 0; search.nr_slots && i < file->segment_count && !err; i++)
		if (file->segments[i].p_type == PT_LOAD && (file->segments[i].p_flags & PF_X))
			err = imports_search(&search, &file->segments[i]);
	return err;
}
