// SPDX-License-Identifier: GPL-2.0
#include "unwind/cpu.h"

enum {
	RBX = 3,
	RBP = 6,
	RSP,
	R12 = 12,
	R13,
	R14,
	R15,
	RIP
};

const struct stack_cpu stack_cpu = {
	.registers = RIP + 1,
	.stack_pointer = RSP,
	.program_counter = RIP,
	.preserved = 1U << RBX | 1U << RBP | 1U << R12 | 1U << R13 | 1U << R14 | 1U << R15,
};
