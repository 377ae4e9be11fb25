/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ELF_DEBUG_H
#define ELF_DEBUG_H

#include "elf/file.h"

/*
 * The separate debug file of @file, which owns it, or NULL. It is sought by build ID
 * and then by debug link under the target's root, and by build ID in the tool's own.
 * Last it is downloaded, if that is allowed. It must have the same build ID, or where there
 * is none, the link's CRC.
 */
struct elf_file *elf_debug_file(struct elf_file *file);
void elf_debug_allow_download(struct elf_file *file, enum download_mode mode);

/* Writes to PATH_MAX bytes the folder that the file @fd is in, with no slash at its end. */
void elf_debug_folder_of(const struct fs_root *root, int fd, char *folder);

/* These give a further file of debug data, which the caller closes, or NULL. */
struct elf_file *elf_debug_open(const struct fs_root *root, const char *path);
/* What dwz moved out of @holder, which is @file or its debug file. It is sought as that is. */
struct elf_file *elf_debug_open_shared(struct elf_file *file, const struct elf_file *holder);

#endif
