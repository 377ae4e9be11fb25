// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <zstd.h>

#include "elf/file.h"
#include "elf/sections.h"

/* ELFCOMPRESS_ZSTD, which older headers lack. */
#define COMPRESSED_BY_ZSTD 2
#define INFLATED_MAX	   (1ULL << 30)
/* A flag that no format has. It marks a section whose contents are freed here. */
#define SECTION_IS_OWN (1ULL << 63)

/* libelf reads only zlib's format before 0.189, and then only if it was built to read more. */
static void section_inflate(Elf_Scn *section, Elf64_Shdr *header)
{
	const Elf64_Chdr *packing = elf64_getchdr(section);
	Elf_Data *raw = elf_rawdata(section, NULL), *data = elf_getdata(section, NULL);
	void *contents;
	size_t size;

	if (!packing || packing->ch_type != COMPRESSED_BY_ZSTD || packing->ch_size > INFLATED_MAX ||
	    !raw || !data || raw->d_size < sizeof(*packing))
		return;
	size = packing->ch_size;
	contents = malloc(size);
	if (!contents || ZSTD_decompress(contents, size, (u8 *)raw->d_buf + sizeof(*packing),
					 raw->d_size - sizeof(*packing)) != size) {
		free(contents);
		return;
	}
	/* Which of the two libdw reads depends on its version. */
	raw->d_buf = data->d_buf = contents;
	raw->d_size = data->d_size = size;
	raw->d_type = data->d_type = ELF_T_BYTE;
	header->sh_flags = (header->sh_flags & ~(u64)SHF_COMPRESSED) | SECTION_IS_OWN;
}

static Elf *sections_inflate(Elf *elf)
{
	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		Elf64_Shdr *header = elf64_getshdr(section);

		if (header && (header->sh_flags & SECTION_IS_OWN))
			header->sh_flags &= ~SECTION_IS_OWN;
		if (header && (header->sh_flags & SHF_COMPRESSED))
			section_inflate(section, header);
	}
	return elf;
}

Elf *sections_open(int fd)
{
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);

	elf_cntl(elf, ELF_C_FDDONE);
	return sections_inflate(elf);
}

Elf *sections_open_memory(void *start, size_t size)
{
	return sections_inflate(size ? elf_memory(start, size) : NULL);
}

void sections_close(Elf *elf)
{
	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		const Elf64_Shdr *header = elf64_getshdr(section);

		if (header && (header->sh_flags & SECTION_IS_OWN))
			free(elf_rawdata(section, NULL)->d_buf);
	}
	elf_end(elf);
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
