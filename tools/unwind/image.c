// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "elf/go_table.h"
#include "unwind/image.h"

#define IMAGE_BYTES_MAX (512U << 20)

struct image {
	const struct elf_file *file;
	int fd;
	size_t bytes;
	bool failed;
};

static void image_copy(struct image *image, u64 offset, u64 size)
{
	char block[1 << 16];

	image->failed |= size > IMAGE_BYTES_MAX - image->bytes;
	while (size && !image->failed) {
		ssize_t len =
			pread(image->file->fd, block, min_u64(size, sizeof(block)), (off_t)offset);

		image->failed = len <= 0 || pwrite(image->fd, block, len, (off_t)offset) != len;
		image->bytes += len;
		offset += len;
		size -= len;
	}
}

static bool image_copy_section(struct image *image, Elf_Scn *section)
{
	const Elf64_Shdr *header = elf64_getshdr(section);

	if (!header || header->sh_type == SHT_NOBITS)
		return false;
	image_copy(image, header->sh_offset, header->sh_size);
	return true;
}

static struct image image_begin(const struct elf_file *file)
{
	struct image image = { .file = file, .fd = memfd_create("image", MFD_CLOEXEC) };
	const Elf64_Ehdr *header = elf64_getehdr(file->elf);
	size_t names;

	image.failed = image.fd < 0 || !header || ftruncate(image.fd, (off_t)file->size);
	if (image.failed)
		return image;
	image_copy(&image, 0, sizeof(*header));
	image_copy(&image, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr));
	image_copy(&image, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr));
	if (header->e_shnum && !elf_getshdrstrndx(file->elf, &names))
		image_copy_section(&image, elf_getscn(file->elf, names));
	return image;
}

static int image_end(const struct image *image, bool has_data, size_t *bytes)
{
	if (has_data && !image->failed) {
		*bytes += image->bytes;
		return image->fd;
	}
	if (image->fd >= 0)
		close(image->fd);
	return -1;
}

int image_of_frames(const struct elf_file *file, size_t *bytes)
{
	const Elf64_Phdr *index = elf_file_segment(file, PT_GNU_EH_FRAME), *segment;
	struct image image = image_begin(file);

	if (image_copy_section(&image, elf_file_section(file, ".eh_frame"))) {
		image_copy_section(&image, elf_file_section(file, ".eh_frame_hdr"));
		return image_end(&image, true, bytes);
	}
	/* A file needs no sections to run. */
	segment = index ? elf_file_locate(file, index->p_vaddr, 1, NULL) : NULL;
	if (segment)
		image_copy(&image, segment->p_offset, segment->p_filesz);
	return image_end(&image, segment, bytes);
}

int image_of_go(const struct elf_file *file, size_t *bytes)
{
	struct go_table *table = elf_file_is_go(file) ? go_table_read(file) : NULL;
	struct image image = { 0 };

	if (!table)
		return -1;
	image.fd = memfd_create("image", MFD_CLOEXEC);
	image.bytes = table->size;
	image.failed = image.fd < 0 || write(image.fd, table, table->size) != (ssize_t)table->size;
	free(table);
	return image_end(&image, true, bytes);
}

static int image_of_sections(const struct elf_file *file, const char *const *names, size_t count,
			     size_t *bytes)
{
	struct image image = image_begin(file);
	bool has_data = false;

	for (size_t i = 0; i < count; i++)
		has_data |= image_copy_section(&image, elf_file_section(file, names[i]));
	return image_end(&image, has_data, bytes);
}

int image_of_debug(const struct elf_file *file, size_t *bytes)
{
	static const char *const sections[] = {
		".debug_info",	".debug_abbrev",   ".debug_line",	 ".debug_line_str",
		".debug_str",	".debug_addr",	   ".debug_str_offsets", ".debug_ranges",
		".debug_frame", ".debug_rnglists",
	};

	return image_of_sections(file, sections, ARRAY_SIZE(sections), bytes);
}

int image_of_split(const struct elf_file *file, size_t *bytes)
{
	static const char *const sections[] = {
		".debug_info.dwo",	  ".debug_abbrev.dwo",	 ".debug_str.dwo",
		".debug_str_offsets.dwo", ".debug_rnglists.dwo", ".debug_cu_index",
	};

	return image_of_sections(file, sections, ARRAY_SIZE(sections), bytes);
}
