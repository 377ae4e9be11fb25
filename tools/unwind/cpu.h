/* SPDX-License-Identifier: GPL-2.0 */
/* What unwinding needs to know of the processor, beyond elf/cpu.h. Registers go by DWARF number. */
#ifndef UNWIND_CPU_H
#define UNWIND_CPU_H

#include <linux/iotrace_record.h>

#include "elf/cpu.h"

struct stack_cpu {
	u8 registers; /* at most IOTRACE_STACK_REGS */
	u8 program_counter;
	u64 preserved; /* a bit for each register that a call leaves as it was */
};

extern const struct stack_cpu stack_cpu;

#endif
