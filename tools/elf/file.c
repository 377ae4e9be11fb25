// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "elf/cpu.h"
#include "elf/file.h"

#define MAX_DYNAMIC_ENTRIES 4096
/* As much of a "#!" line as the kernel reads. */
#define HEAD_SIZE 256

static int fail_damaged(const struct elf_file *file, const char *how)
{
	return fail("'%s' is a damaged ELF file: %s; reinstall or rebuild it", file->name, how);
}

static int fail_script(const struct elf_file *file, const char *line)
{
	line += strspn(line, " \t");
	return fail(
		"'%s' is a script, run by '%.*s'; name the program or library that it uses, as FILE or @FILE",
		file->name, (int)strcspn(line, "\r\n"), line);
}

static bool fits(const struct elf_file *file, u64 offset, u64 size)
{
	return offset <= file->size && size <= file->size - offset;
}

/* Comes before libelf, which allocates for whatever counts a header claims. */
static int check_header(struct elf_file *file, bool is_data)
{
	char head[HEAD_SIZE + 1] = "";
	ssize_t len = pread(file->fd, head, HEAD_SIZE, 0);
	Elf64_Ehdr header;

	if (len < 0)
		return fail("cannot read '%s': %m", file->name);
	if (!strncmp(head, "#!", 2))
		return fail_script(file, head + 2);
	if (memcmp(head, ELFMAG, SELFMAG) != 0)
		return fail("'%s' is not an ELF file; name a program or a shared library",
			    file->name);
	if ((size_t)len < sizeof(header))
		return fail_damaged(file, "its header is cut short");
	memcpy(&header, head, sizeof(header));
	if (head[EI_CLASS] == ELFCLASS32)
		return fail("'%s' is a 32-bit file; use a build for %s", file->name, cpu.name);
	if (head[EI_CLASS] != ELFCLASS64)
		return fail_damaged(file, "its class is unknown");
	if (head[EI_DATA] != ELFDATA2LSB || header.e_machine != cpu.machine)
		return fail("'%s' is for another processor; use a build for %s", file->name,
			    cpu.name);
	if (!is_data && header.e_type != ET_EXEC && header.e_type != ET_DYN)
		return fail("'%s' is %s; name a program or a shared library", file->name,
			    header.e_type == ET_CORE ? "a core file" : "not linked");
	if ((!is_data && !header.e_phnum) || header.e_phnum > ELF_MAX_SEGMENTS ||
	    (header.e_shoff && !header.e_shnum) || header.e_shnum > ELF_MAX_SECTIONS)
		return fail_damaged(file, "its count of segments or sections is out of range");
	if (!fits(file, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)) ||
	    !fits(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)))
		return fail_damaged(file, "it is cut short");
	file->fixed = header.e_type == ET_EXEC;
	return 0;
}

static u64 dynamic_value(const struct elf_file *file, s64 tag)
{
	for (size_t i = 0; i < file->dynamic_count; i++)
		if (file->dynamic[i].d_tag == tag)
			return file->dynamic[i].d_un.d_val;
	return 0;
}

/* Goes by segments, as the loader does: a file needs no sections to run. */
static int read_dynamic(struct elf_file *file)
{
	const Elf64_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
	size_t size, count;
	u64 strings;

	if (!segment || segment->p_filesz < sizeof(Elf64_Dyn))
		return 0;
	size = min_u64(segment->p_filesz, MAX_DYNAMIC_ENTRIES * sizeof(Elf64_Dyn));
	file->dynamic = calloc(1, size);
	if (!file->dynamic)
		return fail_memory();
	count = elf_file_read(file, segment->p_vaddr, file->dynamic, size) / sizeof(Elf64_Dyn);
	for (size_t i = 0; i < count && file->dynamic[i].d_tag != DT_NULL; i++) {
		file->patches_text |= file->dynamic[i].d_tag == DT_TEXTREL;
		file->dynamic_count++;
	}
	file->patches_text |= !!(dynamic_value(file, DT_FLAGS) & DF_TEXTREL);

	strings = dynamic_value(file, DT_STRTAB);
	size = dynamic_value(file, DT_STRSZ);
	if (!size || size > ELF_MAX_TABLE_SIZE || !elf_file_locate(file, strings, size, NULL))
		return 0;
	file->dynamic_strings = malloc(size);
	if (!file->dynamic_strings)
		return fail_memory();
	file->dynamic_strings_size = elf_file_read(file, strings, file->dynamic_strings, size);
	return 0;
}

static int load(struct elf_file *file, bool is_data)
{
	struct stat status;
	int err;

	if (fstat(file->fd, &status))
		return fail("cannot read '%s': %m", file->name);
	file->dev = status.st_dev;
	file->inode = status.st_ino;
	file->size = status.st_size;
	file->ctime = status.st_ctim;
	err = check_header(file, is_data);
	if (err)
		return err;

	elf_version(EV_CURRENT);
	file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	if (!file->elf || elf_kind(file->elf) != ELF_K_ELF)
		return fail_damaged(file, "its header is not valid");
	if (is_data)
		return 0;
	file->segments = elf64_getphdr(file->elf);
	if (!file->segments || elf_getphdrnum(file->elf, &file->segment_count))
		return fail_damaged(file, "its segments cannot be read");
	err = read_dynamic(file);
	file->is_program = file->fixed || (dynamic_value(file, DT_FLAGS_1) & DF_1_PIE) ||
			   (elf_file_segment(file, PT_INTERP) && !elf_file_string(file, DT_SONAME));
	return err;
}

bool elf_file_has_changed(const struct elf_file *file)
{
	struct stat status;

	return fstat(file->fd, &status) || (u64)status.st_size != file->size ||
	       status.st_ctim.tv_sec != file->ctime.tv_sec ||
	       status.st_ctim.tv_nsec != file->ctime.tv_nsec;
}

static int adopt(const struct fs_root *root, int fd, const char *name, bool is_data,
		 struct elf_file **result)
{
	struct elf_file *file = malloc(sizeof(*file));
	int err;

	if (!file) {
		close(fd);
		return fail_memory();
	}
	*file = (struct elf_file){ .fd = fd, .root = root, .name = strdup(name) };
	err = file->name ? load(file, is_data) : fail_memory();
	if (err)
		elf_file_close(file);
	else
		*result = file;
	return err;
}

int elf_file_adopt(const struct fs_root *root, int fd, const char *name, struct elf_file **file)
{
	return adopt(root, fd, name, false, file);
}

int elf_file_adopt_data(const struct fs_root *root, int fd, const char *name,
			struct elf_file **file)
{
	return adopt(root, fd, name, true, file);
}

int elf_file_open(const struct fs_root *root, const char *path, struct elf_file **file)
{
	int fd = fs_root_open_regular(root, path);

	if (fd >= 0)
		return elf_file_adopt(root, fd, path, file);
	if (errno == ENXIO || errno == EISDIR)
		return fail("'%s' is not a regular file; name a program or a shared library", path);
	return fail("cannot open '%s'%s: %m; %s", path,
		    root->fd < 0 ? "" : " in the process's root",
		    errno == EACCES ? "run as a user who may read it" : "check the path");
}

void elf_file_close(struct elf_file *file)
{
	while (file) {
		struct elf_file *debug = file->debug;

		elf_end(file->elf);
		close(file->fd);
		free(file->dynamic_strings);
		free(file->dynamic);
		free(file->name);
		free(file);
		file = debug;
	}
}

const Elf64_Phdr *elf_file_segment(const struct elf_file *file, u32 type)
{
	for (size_t i = 0; i < file->segment_count; i++)
		if (file->segments[i].p_type == type)
			return &file->segments[i];
	return NULL;
}

const Elf64_Phdr *elf_file_locate(const struct elf_file *file, u64 address, u64 size, u64 *offset)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		const Elf64_Phdr *segment = &file->segments[i];
		u64 into = address - segment->p_vaddr;

		if (segment->p_type != PT_LOAD || address < segment->p_vaddr ||
		    into >= segment->p_filesz || size > segment->p_filesz - into ||
		    address + size < address || !fits(file, segment->p_offset, segment->p_filesz))
			continue;
		if (offset)
			*offset = segment->p_offset + into;
		return segment;
	}
	return NULL;
}

bool elf_file_locate_code(const struct elf_file *file, u64 address, u64 size, u64 *offset)
{
	const Elf64_Phdr *segment = elf_file_locate(file, address, size, offset);

	return segment && (segment->p_flags & (PF_X | PF_W)) == PF_X;
}

size_t elf_file_read(const struct elf_file *file, u64 address, void *to, size_t size)
{
	u64 offset;
	const Elf64_Phdr *segment = elf_file_locate(file, address, 1, &offset);
	ssize_t len;

	if (!segment)
		return 0;
	size = min_u64(size, segment->p_offset + segment->p_filesz - offset);
	len = pread(file->fd, to, size, (off_t)offset);
	return len < 0 ? 0 : len;
}

/* GNU's older way to compress .debug_info also renames it, to .zdebug_info. */
static bool section_is_named(const char *own, const char *name)
{
	return !strcmp(own, name) || (!strncmp(own, ".zdebug_", 8) && !strcmp(own + 2, name + 1));
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name)
{
	const Elf_Data *names;
	Elf_Scn *section = NULL;
	size_t index;

	if (elf_getshdrstrndx(file->elf, &index))
		return NULL;
	names = elf_section_data(elf_getscn(file->elf, index));
	while ((section = elf_nextscn(file->elf, section))) {
		const Elf64_Shdr *header = elf64_getshdr(section);

		if (header && section_is_named(elf_string_at(names, header->sh_name) ?: "", name))
			break;
	}
	return section;
}

Elf_Scn *elf_file_section_of_type(const struct elf_file *file, u32 type)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(file->elf, section))) {
		const Elf64_Shdr *header = elf64_getshdr(section);

		if (header && header->sh_type == type)
			break;
	}
	return section;
}

Elf_Data *elf_section_data(Elf_Scn *section)
{
	const Elf64_Shdr *header = elf64_getshdr(section);
	Elf_Data *data;

	if (!header || header->sh_size > ELF_MAX_TABLE_SIZE || (header->sh_flags & SHF_COMPRESSED))
		return NULL;
	data = elf_getdata(section, NULL);
	return data && data->d_buf ? data : NULL;
}

Elf_Data *elf_section_strings(const struct elf_file *file, Elf_Scn *section)
{
	const Elf64_Shdr *header = elf64_getshdr(section);

	return header ? elf_section_data(elf_getscn(file->elf, header->sh_link)) : NULL;
}

const char *elf_string_at(const Elf_Data *strings, u64 offset)
{
	const char *string;

	if (!strings || !strings->d_buf || offset >= strings->d_size)
		return NULL;
	string = (const char *)strings->d_buf + offset;
	return memchr(string, 0, min_u64(strings->d_size - offset, ELF_MAX_NAME)) ? string : NULL;
}

const char *elf_file_next_string(const struct elf_file *file, s64 tag, size_t *at)
{
	Elf_Data strings = { .d_buf = file->dynamic_strings, .d_size = file->dynamic_strings_size };
	const char *string = NULL;

	for (; !string && *at < file->dynamic_count; ++*at)
		if (file->dynamic[*at].d_tag == tag)
			string = elf_string_at(&strings, file->dynamic[*at].d_un.d_val);
	return string;
}

const char *elf_file_string(const struct elf_file *file, s64 tag)
{
	size_t at = 0;

	return elf_file_next_string(file, tag, &at);
}
