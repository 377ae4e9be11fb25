// SPDX-License-Identifier: GPL-2.0
/* Reads a core file, from the kernel or from gcore. One that is cut short gives what it has. */
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/error.h"
#include "elf/cpu.h"
#include "luajit/debugger/cpu.h"
#include "luajit/debugger/target.h"

/* Returns how many of the @size bytes at @offset the file has. */
static u64 available(struct target *target, u64 offset, u64 size)
{
	u64 have = offset < target->core_size ? min_u64(size, target->core_size - offset) : 0;

	target->cut |= have < size;
	return have;
}

/* NT_FILE is a count, a page size, three numbers for each mapping, and then the paths. */
static int read_files(struct target *target, const u8 *note, u64 size)
{
	u64 count = size < 16 ? 0 : load_le(note, 8), at = 16 + 24 * count;
	int err = 0;

	for (u64 i = 0; !err && count < size && i < count && at < size; i++) {
		const u8 *entry = note + 16 + 24 * i;
		struct map map = {
			.start = load_le(entry, 8),
			.end = load_le(entry + 8, 8),
			.offset = load_le(entry + 16, 8) * load_le(note + 8, 8),
			.path = (const char *)note + at,
		};

		at += strnlen(map.path, size - at) + 1;
		if (at <= size)
			err = target_add_file(target, &map);
	}
	return err;
}

static int read_notes(struct target *target, u64 at, u64 end)
{
	struct elf_prstatus status;
	struct lua_regs regs;
	Elf64_Nhdr header;
	int err = 0;

	while (!err && at + sizeof(header) <= end) {
		memcpy(&header, target->core + at, sizeof(header));
		at += sizeof(header) + ALIGN_UP((u64)header.n_namesz, 4);
		if (at + header.n_descsz > end)
			break;
		if (header.n_type == NT_FILE) {
			err = read_files(target, target->core + at, header.n_descsz);
		} else if (header.n_type == NT_PRSTATUS && header.n_descsz == sizeof(status)) {
			memcpy(&status, target->core + at, sizeof(status));
			regs = lua_cpu_regs(status.pr_reg);
			err = target_add_task(target, &regs);
		}
		at += ALIGN_UP((u64)header.n_descsz, 4);
	}
	return err;
}

static int read_segment(struct target *target, const Elf64_Phdr *segment)
{
	u64 size = available(target, segment->p_offset, segment->p_filesz);
	struct target_region region = {
		.start = segment->p_vaddr,
		.end = segment->p_vaddr + size,
		.data = segment->p_flags & PF_W,
	};

	if (size && segment->p_type == PT_NOTE)
		return read_notes(target, segment->p_offset, segment->p_offset + size);
	/* Segments that share bytes could make a small file seem endless. */
	if (!size || segment->p_type != PT_LOAD || target->size + size > target->core_size)
		return 0;
	region.bytes = target->core + segment->p_offset;
	return target_add_region(target, &region);
}

static int compare_segments(const void *a, const void *b)
{
	return compare_u64(&((const Elf64_Phdr *)a)->p_vaddr, &((const Elf64_Phdr *)b)->p_vaddr);
}

/* With kernel.core_sort_vma, and always in early 6.12, the kernel orders the mappings by size. */
static int read_segments(struct target *target, u64 offset, u64 count)
{
	Elf64_Phdr *segments = calloc(count + 1, sizeof(*segments));
	int err = 0;

	if (!segments)
		return fail_memory();
	if (count)
		memcpy(segments, target->core + offset, count * sizeof(*segments));
	array_sort(segments, count, sizeof(*segments), compare_segments);
	for (u64 i = 0; !err && i < count; i++)
		err = read_segment(target, &segments[i]);
	free(segments);
	array_sort(target->files, target->file_count, sizeof(*target->files), compare_u64);
	return err;
}

static int read_core(struct target *target, const char *path)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)target->core;
	u64 count = header->e_phnum;
	int err;

	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_type != ET_CORE)
		return fail("'%s' is not a core file; make one with gcore, or unpack this one",
			    path);
	if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != cpu.machine)
		return fail("%s is from another processor; only %s can be read", target->name,
			    cpu.name);
	if (count == PN_XNUM &&
	    available(target, header->e_shoff, sizeof(Elf64_Shdr)) == sizeof(Elf64_Shdr))
		count = load_le(target->core + header->e_shoff + offsetof(Elf64_Shdr, sh_info), 4);
	count = available(target, header->e_phoff, count * sizeof(Elf64_Phdr)) / sizeof(Elf64_Phdr);
	err = read_segments(target, header->e_phoff, count);
	if (!err && target->cut)
		err = strings_add(&target->notes, "%s is cut short, so parts may be missing",
				  target->name);
	return err;
}

int target_open_core(struct target *target, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), err = 0;
	struct stat status;
	void *bytes;

	*target = (struct target){ .root.fd = -1 };
	snprintf(target->name, sizeof(target->name), "core '%s'", path);
	if (fd < 0)
		return fail("cannot open %s: %m; check the path", target->name);
	if (fstat(fd, &status) || !S_ISREG(status.st_mode) ||
	    status.st_size < (off_t)sizeof(Elf64_Ehdr)) {
		close(fd);
		return fail("'%s' is not a core file; make one with gcore", path);
	}
	bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		err = fail("cannot map %s: %m; copy it to a local disk", target->name);
	close(fd);
	if (err)
		return err;
	target->core = bytes;
	target->core_size = status.st_size;
	/* As a root like any other, so that no path in the core follows the links of /proc. */
	if (!fs_root_init(&target->root, getpid()))
		return fail("cannot open the root folder through /proc: %m; mount that");
	return read_core(target, path);
}
