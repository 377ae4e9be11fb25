/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that the module knows of any processor. Any context, unless a function says otherwise.
 * Beside these functions, each processor's header defines:
 *
 * IOTRACE_ARCH_REGS		how many registers there are, by DWARF number
 * IOTRACE_ARCH_GOROUTINE	the one in which Go keeps the current goroutine
 * IOTRACE_ARCH_SLOW_UNWIND	whether it is cheaper to check that an earlier stack is still there
 */
#ifndef IOTRACE_ARCH_ARCH_H
#define IOTRACE_ARCH_ARCH_H

#include <linux/iotrace_probe.h>
#include <linux/ptrace.h>
#include <linux/sched.h>
#include <linux/uaccess.h>

#include "compat/mm.h"

#if defined(CONFIG_X86_64) || (defined(CONFIG_ARM64) && !defined(CONFIG_CPU_BIG_ENDIAN))

#define IOTRACE_HAS_ARCH true

/* Whether @regs are those of a 64-bit program. */
static inline bool iotrace_arch_is_native(struct pt_regs *regs);
/* Whether the number in @regs, which @task has saved, is that of a 64-bit system call. */
static inline bool iotrace_arch_has_native_call(struct task_struct *task, struct pt_regs *regs);
/* @number is DWARF's, and below IOTRACE_ARCH_REGS. */
static inline u64 iotrace_arch_register(struct pt_regs *regs, unsigned int number);
static inline u64 iotrace_arch_flags(struct pt_regs *regs);
/* Of the current task. */
static inline u64 iotrace_arch_thread_pointer(void);
/* The bits of a program's return address that are not its signature. */
static inline u64 iotrace_arch_code_mask(void);

/* A program's pointer, without the bits that the processor ignores. */
static inline unsigned long iotrace_arch_untag(unsigned long address);
/* With interrupts off. As iotrace_copy_from_user(), whatever tag the memory has. */
static inline long iotrace_arch_copy(void *to, const void __user *from, size_t size);
/* Just after interrupts were turned on: any that is pending has been taken when this returns. */
static inline void iotrace_arch_take_interrupts(void);
/* At each hit of a site. Does what its instruction would have done, and the kernel may not. */
static inline void iotrace_arch_enter_site(struct pt_regs *regs);

/*
 * Where the kernel notes the CPU that last loaded the floating-point registers of @task, which is
 * a program's thread. Use it only if the next function agrees.
 */
static inline unsigned int *iotrace_arch_fp_cpu(struct task_struct *task);
/* In a program's thread. Whether this kernel keeps that note, and keeps it there. */
static inline bool iotrace_arch_has_fp_cpu(void);

/* Whether return probes have swapped addresses in @task's stack, which only it can then unwind. */
static inline bool iotrace_arch_hides_returns(struct task_struct *task);
/* Where the stack of @task, which is on no CPU, ends. */
static inline unsigned long *iotrace_arch_saved_stack(struct task_struct *task);
/*
 * Gives the return addresses of @task, which is current, or on no CPU and cannot get one meanwhile.
 * With IOTRACE_ARCH_SLOW_UNWIND, each of @slots is how many words up from the saved stack that
 * address should be. In a kprobe's handler, @probed has its registers; else it is NULL.
 */
static inline unsigned int iotrace_arch_unwind(struct task_struct *task, struct pt_regs *probed,
					       unsigned long *frames, u16 *slots,
					       unsigned int room);

#ifdef CONFIG_ARM64
#include "arch/arm64.h"
#else
#include "arch/x86_64.h"
#endif

#else

#define IOTRACE_HAS_ARCH	 false
#define IOTRACE_ARCH_REGS	 0
#define IOTRACE_ARCH_GOROUTINE	 0
#define IOTRACE_ARCH_SLOW_UNWIND false

#define iotrace_arch_is_native(...)	  false
#define iotrace_arch_register(...)	  0
#define iotrace_arch_flags(...)		  0
#define iotrace_arch_thread_pointer()	  0
#define iotrace_arch_has_native_call(...) false
#define iotrace_arch_code_mask()	  0
#define iotrace_arch_untag(address)	  (address)
#define iotrace_arch_copy		  iotrace_copy_from_user
#define iotrace_arch_take_interrupts()	  cpu_relax()
#define iotrace_arch_enter_site(regs)	  ((void)(regs))
#define iotrace_arch_fp_cpu(...)	  ((unsigned int *)NULL)
#define iotrace_arch_hides_returns(...)	  false
#define iotrace_arch_has_fp_cpu()	  false
#define iotrace_arch_unwind(...)	  0
#define iotrace_arch_saved_stack(...)	  NULL

#endif

/* Whether the current task, whose saved registers are @regs, has a stack that we can read. */
static inline bool iotrace_arch_has_user_stack(struct pt_regs *regs)
{
	return current->mm && !(current->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING)) &&
	       iotrace_arch_is_native(regs);
}

#endif
