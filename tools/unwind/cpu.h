/* SPDX-License-Identifier: GPL-2.0 */
/* What unwinding needs to know of the processor, beyond elf/cpu.h. Registers go by DWARF number. */
#ifndef UNWIND_CPU_H
#define UNWIND_CPU_H

#include <linux/iotrace_record.h>

#include "elf/cpu.h"

#define STACK_REGISTERS_MAX 33

struct stack_cpu {
	u8 registers;
	u8 program_counter;
	u8 frame_pointer;
	u8 link_register; /* where a call leaves its return address, or 0 if it pushes that */
	u64 preserved;	  /* a bit for each register that a call leaves as it was */
	/*
	 * The function of the vDSO to which a signal's handler returns, if that has no unwind data.
	 * The registers then lie in order, this far above the stack pointer.
	 */
	const char *signal_return;
	u16 signal_registers;
};

extern const struct stack_cpu stack_cpu;

#endif
