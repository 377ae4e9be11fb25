/* SPDX-License-Identifier: GPL-2.0 */
/* Where a trace looks for what to probe: each process of --pid, or else its COMMAND. */
#ifndef PROBE_TARGETS_H
#define PROBE_TARGETS_H

#include "elf/target.h"

/* Zeroed, it is empty. */
struct targets {
	struct elf_target *items;
	size_t count;
};

/* There is at least one, which may be no process. @command may be NULL. Always deinit it. */
int targets_init(struct targets *targets, const u32 *pids, size_t nr_pids, const char *command);
void targets_deinit(struct targets *targets);

#endif
