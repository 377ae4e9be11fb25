/* SPDX-License-Identifier: GPL-2.0 */
/* What the debugger needs to know of the processor, beyond elf/cpu.h. arch/ supplies it. */
#ifndef LUAJIT_DEBUGGER_CPU_H
#define LUAJIT_DEBUGGER_CPU_H

#include <sys/procfs.h>

#include <iotrace/lua_walk.h>
#include "base/base.h"

struct lua_cpu {
	const char *registers; /* their names, in the compiler's order, for word_at() */
	/*
	 * Where the state of C types may have its hash buckets. Builds differ in one pointer, and
	 * in how many registers a callback may need.
	 */
	u16 ctype_buckets[4];
	bool char_is_unsigned;
};

extern const struct lua_cpu lua_cpu;

struct lua_regs lua_cpu_regs(const elf_gregset_t registers);

#endif
