/* SPDX-License-Identifier: GPL-2.0 */
/* Why a glob matches no function of a file. */
#ifndef ELF_MISSING_H
#define ELF_MISSING_H

#include "elf/functions.h"

/*
 * The reason, and what would help: the end of a message. It lasts until the next call.
 * @glob is NULL if any function would have done.
 */
const char *elf_missing_reason(const struct elf_functions *functions, const char *glob);
/* Fails with near names and that reason. */
int elf_missing_fail(const struct elf_functions *functions, const char *glob);

#endif
