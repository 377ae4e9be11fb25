/* SPDX-License-Identifier: GPL-2.0 */
/* What a file's images say of an address. Only a worker runs this; see elf/worker.h. */
#ifndef UNWIND_DEBUGINFO_H
#define UNWIND_DEBUGINFO_H

#include "unwind/answer.h"
#include "unwind/image.h"

struct debuginfo;

/* Takes an image of each kind, or -1, and needs none of them afterwards. Or NULL. */
struct debuginfo *debuginfo_create(const int *images);
void debuginfo_destroy(struct debuginfo *info);

/* @answer must be zeroed. @images is as above. */
void debuginfo_ask(struct debuginfo *info, const int *images, u64 address, struct answer *answer);

#endif
