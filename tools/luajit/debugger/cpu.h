/* SPDX-License-Identifier: GPL-2.0 */
/* What depends on the processor. */
#ifndef LUAJIT_DEBUGGER_CPU_H
#define LUAJIT_DEBUGGER_CPU_H

#include <sys/procfs.h>

#include <iotrace/lua_x86_64.h>
#include "base/base.h"

/* The e_machine of the cores that can be read, and its name. */
extern const unsigned int lua_cpu_machine;
extern const char *const lua_cpu_name;

struct lua_regs lua_cpu_regs(const elf_gregset_t registers);
/* The name of a register, by the compiler's number for it. */
const char *lua_cpu_register(unsigned int number);

#endif
