/* SPDX-License-Identifier: GPL-2.0 */
/* What Go's own table says of an address. Only a worker runs this. */
#ifndef UNWIND_GO_FRAMES_H
#define UNWIND_GO_FRAMES_H

#include "elf/go_table.h"
#include "unwind/answer.h"

/* Fills in the rules and the places, each only if @answer has none. */
void go_frames_ask(const struct go_table *table, u64 address, struct answer *answer);

#endif
