// SPDX-License-Identifier: GPL-2.0
/* glibc defines no levels for arm64. */
#include "elf/loader.h"

const char *const *cpu_levels(void)
{
	static const char *const none[] = { NULL };

	return none;
}
