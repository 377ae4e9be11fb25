/* SPDX-License-Identifier: GPL-2.0 */
/* Something that happened to the code that a process has mapped. */
#ifndef UNWIND_CHANGE_H
#define UNWIND_CHANGE_H

#include "sys/maps.h"

enum change_kind {
	CHANGE_MAP,
	CHANGE_FORK,
	CHANGE_EXEC,
	CHANGE_EXIT, /* of the first thread; others may go on */
	CHANGE_GAP,  /* changes to any process may be missing, up to until_ns */
};

struct change {
	u64 time_ns;
	enum change_kind kind;
	u32 pid;
	u32 parent;
	u64 until_ns;
	struct map map; /* of CHANGE_MAP, without its mode */
};

/* @change lasts only for the call. */
typedef int (*change_fn)(void *data, const struct change *change);

#endif
