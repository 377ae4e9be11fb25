/* SPDX-License-Identifier: GPL-2.0 */
/* Where the kernel has saved the vector registers of a program's thread. */
#ifndef IOTRACE_COMPAT_VECTOR_H
#define IOTRACE_COMPAT_VECTOR_H

#include <linux/sched.h>

#include "compat/kernel.h"

#ifdef CONFIG_X86_64
static inline struct fpu *iotrace_task_fpu(struct task_struct *task)
{
#if HAVE_THREAD_FPU
	return &task->thread.fpu;
#else
	/* As x86_task_fpu(), which CONFIG_X86_DEBUG_FPU makes a function that is not exported. */
	return (struct fpu *)(task + 1);
#endif
}

static inline const union fpregs_state *iotrace_saved_fpu(void)
{
	const struct fpu *fpu = iotrace_task_fpu(current);

#if HAVE_FPSTATE
	return &fpu->fpstate->regs;
#else
	return &fpu->state;
#endif
}
#endif

#ifdef CONFIG_ARM64
/* Whether they are in sve_state. */
static inline bool iotrace_saved_as_sve(struct thread_struct *thread)
{
#if HAVE_THREAD_FP_TYPE
	return thread->fp_type == FP_STATE_SVE;
#elif HAVE_STREAMING_MODE
	return test_thread_flag(TIF_SVE) || (thread->svcr & SVCR_SM_MASK);
#else
	return test_thread_flag(TIF_SVE);
#endif
}

/* How many bytes each takes there. */
static inline unsigned int iotrace_saved_sve_length(struct thread_struct *thread)
{
#if HAVE_STREAMING_MODE
	return thread_get_cur_vl(thread);
#elif HAVE_THREAD_SVE_VL
	return thread->sve_vl;
#else
	return thread_get_sve_vl(thread);
#endif
}
#endif

#endif
