/* SPDX-License-Identifier: GPL-2.0 */
/* Where the dynamic loader looks for a library. */
#ifndef ELF_LOADER_H
#define ELF_LOADER_H

#include "base/text.h"
#include "elf/file.h"

struct loader {
	const struct fs_root *root;
	char *library_path; /* LD_LIBRARY_PATH, or NULL */
	char *preload;	    /* LD_PRELOAD, or NULL */
	char *cache;
	size_t cache_size;
	size_t tries_left;
};

/* Takes the environment of @pid, or if that is 0, the tool's. What cannot be read is empty. */
void loader_init(struct loader *loader, const struct fs_root *root, u32 pid);
void loader_deinit(struct loader *loader);

/* The names in LD_PRELOAD and /etc/ld.so.preload. */
int loader_preloads(const struct loader *loader, struct strings *names);

struct loader_query {
	const char *name;
	/* The file that asks, the one that asked for that, and so on to the program. */
	struct elf_file *const *chain;
	size_t chain_length;
	bool loose; /* as library_name_fits() */
};

/*
 * Adds to @paths the first usable file, or none. A loose query gives all that fit in the
 * first place that has any.
 */
int loader_search(struct loader *loader, const struct loader_query *query, struct strings *paths);

/* From arch/: the subfolders of glibc-hwcaps that suit this processor, the best first, and NULL. */
const char *const *cpu_levels(void);

/* Whether the last part of @path is @name, or is that followed by ".so" or a version. */
bool library_name_fits(const char *name, const char *path);

#endif
