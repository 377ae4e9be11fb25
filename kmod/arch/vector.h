/* SPDX-License-Identifier: GPL-2.0 */
/* A program's vector and floating-point registers, which are not among its pt_regs. */
#ifndef IOTRACE_ARCH_VECTOR_H
#define IOTRACE_ARCH_VECTOR_H

#include <linux/types.h>

/* Whether this processor has the word that is so far above IOTRACE_REG_VECTOR, or may have it. */
bool iotrace_vector_is_valid(unsigned int word);
/* In a uprobe's handler. It changes neither the registers nor where the kernel keeps them. */
u64 iotrace_vector_word(unsigned int word);

#endif
