/* SPDX-License-Identifier: GPL-2.0 */
/* Takes the module's tallies, and keeps each until its turn among the records. Zeroed, it is empty. */
#ifndef KERNEL_TALLIES_H
#define KERNEL_TALLIES_H

#include "event/tally.h"
#include "kernel/module.h"

struct tallies {
	struct iotrace_tally **items; /* the earliest last */
	size_t count;
};

/* Call it after SYNC. It then has every tally that holds an I/O from before the watermark. */
int tallies_fetch(struct tallies *tallies, struct module *module, u32 id);
/* Passes each that begins before @time_ns to @put, in order, and frees it. */
int tallies_release(struct tallies *tallies, u64 time_ns,
		    int (*put)(void *data, struct iotrace_tally *tally), void *data);
void tallies_deinit(struct tallies *tallies);

#endif
