/* SPDX-License-Identifier: GPL-2.0 */
/* A program's vector and floating-point registers, which are not among its pt_regs. */
#ifndef IOTRACE_ARCH_VECTOR_H
#define IOTRACE_ARCH_VECTOR_H

#include <linux/types.h>

/* Two for each register, as IOTRACE_REG_VECTOR numbers them. */
#define IOTRACE_VECTOR_WORDS (IS_ENABLED(CONFIG_ARM64) ? 64 : IS_ENABLED(CONFIG_X86_64) ? 48 : 0)

/* In a uprobe's handler. It changes neither the registers nor where the kernel keeps them. */
u64 iotrace_vector_word(unsigned int word);

#endif
