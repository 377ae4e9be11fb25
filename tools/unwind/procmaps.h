/* SPDX-License-Identifier: GPL-2.0 */
/* The mappings that /proc shows. */
#ifndef UNWIND_PROCMAPS_H
#define UNWIND_PROCMAPS_H

#include "unwind/change.h"

/* Gives a CHANGE_MAP for each, or with @only_code the executable ones. None if it has gone. */
int procmaps_read(u32 pid, u32 tid, bool only_code, change_fn each, void *data);

#endif
