/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One program or shared library. Nothing in it is trusted. It is read and never mapped,
 * so a file that shrinks meanwhile cannot crash the tool. Throughout elf/, an address is
 * one that the file was linked for, and no function may be called from two threads.
 */
#ifndef ELF_FILE_H
#define ELF_FILE_H

#include <libelf.h>
#include <sys/types.h>
#include <time.h>

#include "elf/download.h"
#include "sys/root.h"

/* A file with more than these is refused, and a larger table is taken to be absent. */
#define ELF_MAX_SEGMENTS   256
#define ELF_MAX_SECTIONS   65279
#define ELF_MAX_TABLE_SIZE (512U << 20)
/* A longer name, of a symbol or of anything else, is taken to be absent. */
#define ELF_MAX_NAME 4096

struct elf_file {
	int fd;	    /* read-only; this is what the module is given */
	char *name; /* to show: the path in the target's root. Escape it */
	dev_t dev;
	ino_t inode;
	u64 size;
	struct timespec ctime;
	bool fixed;	   /* it is loaded at its own addresses */
	bool is_program;   /* and no shared library */
	bool patches_text; /* the loader relocates its code */

	const struct fs_root *root;
	Elf *elf;
	const Elf64_Phdr *segments;
	size_t segment_count;
	Elf64_Dyn *dynamic;
	size_t dynamic_count;
	char *dynamic_strings;
	size_t dynamic_strings_size;

	struct elf_file *debug; /* see elf_debug_file() */
	bool debug_sought;
	enum download_mode downloads;
	const struct download *awaited; /* debug data that was on its way, or NULL */
};

/* @root must outlive the file. elf_file_adopt() owns @fd, even if it fails. */
int elf_file_open(const struct fs_root *root, const char *path, struct elf_file **file);
int elf_file_adopt(const struct fs_root *root, int fd, const char *name, struct elf_file **file);
/* For a file that holds only debug data, and so need not be linked. It has no segments. */
int elf_file_adopt_data(const struct fs_root *root, int fd, const char *name,
			struct elf_file **file);
void elf_file_close(struct elf_file *file);
/* Whether it may have been written since it was opened. */
bool elf_file_has_changed(const struct elf_file *file);

/* The first segment of a PT_ type, or NULL. */
const Elf64_Phdr *elf_file_segment(const struct elf_file *file, u32 type);
/*
 * The load segment in which the file holds all @size bytes at @address, or NULL.
 * @offset, which may be NULL, gets their place in the file.
 */
const Elf64_Phdr *elf_file_locate(const struct elf_file *file, u64 address, u64 size, u64 *offset);
/* The same, where the kernel will set a breakpoint: executable and not writable. */
bool elf_file_locate_code(const struct elf_file *file, u64 address, u64 size, u64 *offset);
/* Reads at most @size bytes, stopping at the segment's end, and returns how many. */
size_t elf_file_read(const struct elf_file *file, u64 address, void *to, size_t size);

/* These return NULL for what is absent, damaged or too large, and each takes NULL for @section. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name);
Elf_Scn *elf_file_section_of_type(const struct elf_file *file, u32 type);
Elf_Data *elf_section_data(Elf_Scn *section);
/* The strings that @section is linked to. */
Elf_Data *elf_section_strings(const struct elf_file *file, Elf_Scn *section);
const char *elf_string_at(const Elf_Data *strings, u64 offset);

/* The string of the next dynamic entry with @tag from *@at, which it advances; or NULL. */
const char *elf_file_next_string(const struct elf_file *file, s64 tag, size_t *at);
const char *elf_file_string(const struct elf_file *file, s64 tag);

#endif
