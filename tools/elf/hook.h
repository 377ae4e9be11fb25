/* SPDX-License-Identifier: GPL-2.0 */
/* Places for a site that only has to be passed, and fetches nothing. */
#ifndef ELF_HOOK_H
#define ELF_HOOK_H

#include "elf/file.h"

/* At the start of the function at *@address, which may be 0, and which it advances to the site. */
bool elf_hook_place(const struct elf_file *file, u64 *address, u64 *offset);
/* In the first code of @file that runs after the loader has made its constants read-only. */
bool elf_hook_first_run(const struct elf_file *file, u64 *address, u64 *offset);

#endif
