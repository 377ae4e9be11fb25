/* SPDX-License-Identifier: GPL-2.0 */
/* What DWARF says of an address. Only a worker runs this; see elf/worker.h. */
#ifndef UNWIND_DEBUGINFO_H
#define UNWIND_DEBUGINFO_H

#include "unwind/answer.h"

struct debuginfo;

/* Takes two images, either of which may be -1, and needs neither afterwards. Or NULL. */
struct debuginfo *debuginfo_create(int frames_fd, int debug_fd);
void debuginfo_destroy(struct debuginfo *info);

/* @answer must be zeroed. */
void debuginfo_ask(struct debuginfo *info, u64 address, struct answer *answer);

#endif
