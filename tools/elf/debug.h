/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ELF_DEBUG_H
#define ELF_DEBUG_H

#include "elf/file.h"

/*
 * The separate debug file of @file, which owns it, or NULL. It is sought by build ID
 * and then by debug link under the target's root, and by build ID in the tool's own.
 * It must have the same build ID, or where there is none, the link's CRC.
 */
struct elf_file *elf_debug_file(struct elf_file *file);

#endif
