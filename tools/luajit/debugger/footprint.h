/* SPDX-License-Identifier: GPL-2.0 */
/* The memory of a process by kind of mapping, as /proc/PID/smaps counts it. */
#ifndef LUAJIT_DEBUGGER_FOOTPRINT_H
#define LUAJIT_DEBUGGER_FOOTPRINT_H

#include <sys/types.h>

#include "base/base.h"

enum mapping_kind {
	MAPPING_ANONYMOUS, /* LuaJIT's allocator is here, and so are malloc's large blocks */
	MAPPING_MALLOC,
	MAPPING_CODE, /* anonymous and executable */
	MAPPING_SHARED,
	MAPPING_FILE,
	MAPPING_OTHER, /* the stack, and what the kernel maps */
	MAPPING_KINDS,
};

/* In bytes. */
struct footprint {
	u64 resident, proportional, swapped;
};

int footprint_read(pid_t pid, struct footprint kinds[MAPPING_KINDS]);

#endif
