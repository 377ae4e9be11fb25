// SPDX-License-Identifier: GPL-2.0
#include "elf/file.h"
#include "elf/sections.h"

Elf *sections_open(int fd)
{
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);

	elf_cntl(elf, ELF_C_FDDONE);
	return elf;
}

static Elf_Scn *find_section(Elf *elf, const char *name)
{
	return elf_file_section(&(struct elf_file){ .elf = elf }, name);
}

void section_hide(Elf *elf, const char *name)
{
	Elf64_Shdr *header = elf64_getshdr(find_section(elf, name));

	if (header)
		header->sh_name = 0;
}

Elf_Data *section_data(Elf *elf, const char *name)
{
	Elf_Scn *section = find_section(elf, name);
	const Elf64_Shdr *header = elf64_getshdr(section);

	if (!header || ((header->sh_flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0))
		return NULL;
	return elf_getdata(section, NULL);
}

struct cursor section_cursor(Dwarf *dwarf, const char *name, u64 offset)
{
	const Elf_Data *data = section_data(dwarf_getelf(dwarf), name);

	return data ? cursor_at(data->d_buf, data->d_size, offset) : cursor_at(NULL, 0, 0);
}
