/* SPDX-License-Identifier: GPL-2.0 */
/* The registers of x86-64, as a fetch numbers them. */
#ifndef ARCH_X86_64_INSN_H
#define ARCH_X86_64_INSN_H

#include "elf/insn.h"

enum x86_reg {
	X86_RAX = IOTRACE_REG_CPU,
	X86_RDX,
	X86_RCX,
	X86_RBX,
	X86_RSI,
	X86_RDI,
	X86_RBP,
	X86_RSP,
	X86_R8,
	X86_R9,
	X86_R10,
	X86_R11,
	X86_R12,
	X86_R13,
	X86_R14,
	X86_R15,
	X86_RIP,
};

#endif
