/* SPDX-License-Identifier: GPL-2.0 */
/* A thread's registers and its kernel stack: all that the module knows of any processor. Any context. */
#ifndef IOTRACE_ARCH_ARCH_H
#define IOTRACE_ARCH_ARCH_H

#include <linux/iotrace_probe.h>
#include <linux/ptrace.h>
#include <linux/sched.h>

#ifdef CONFIG_X86_64

#include <asm/fsgsbase.h>
#include <asm/unwind.h>

#define IOTRACE_HAS_ARCH  true
#define IOTRACE_ARCH_REGS 17
/* What comes before the name of a system call, in that of its entry point. */
#define IOTRACE_ARCH_SYSCALL "__x64_sys_"

static inline bool iotrace_arch_is_native(struct pt_regs *regs)
{
	return user_mode(regs) && user_64bit_mode(regs);
}

/* @number is DWARF's, and below IOTRACE_ARCH_REGS. */
static inline u64 iotrace_arch_register(struct pt_regs *regs, unsigned int number)
{
#define AT(name) offsetof(struct pt_regs, name)
	static const u8 offsets[IOTRACE_ARCH_REGS] = {
		AT(ax), AT(dx),	 AT(cx),  AT(bx),  AT(si),  AT(di),  AT(bp),  AT(sp), AT(r8),
		AT(r9), AT(r10), AT(r11), AT(r12), AT(r13), AT(r14), AT(r15), AT(ip),
	};
#undef AT

	return regs_get_register(regs, offsets[number]);
}

static inline u64 iotrace_arch_flags(struct pt_regs *regs)
{
	return regs->flags;
}

/* Of the current task. */
static inline u64 iotrace_arch_thread_pointer(void)
{
	return x86_fsbase_read_cpu();
}

/* Whether the number in @regs, which @task has saved, is that of a 64-bit system call. */
static inline bool iotrace_arch_has_native_call(struct task_struct *task, struct pt_regs *regs)
{
	return iotrace_arch_is_native(regs) && !(task_thread_info(task)->status & TS_COMPAT);
}

/*
 * False if the current task has been in user space since it last got the CPU. A switch leaves the
 * floating-point registers to be loaded on the way there, and so does the kernel's use of them.
 */
static inline bool iotrace_arch_stayed_in_kernel(void)
{
	return test_thread_flag(TIF_NEED_FPU_LOAD);
}

/* Where the stack of @task, which is on no CPU, ends. */
static inline unsigned long *iotrace_arch_saved_stack(struct task_struct *task)
{
	return (unsigned long *)task->thread.sp;
}

/* Where the return address that the unwinder has come to should be. */
static inline unsigned long *iotrace_arch_return_slot(struct unwind_state *state)
{
#if defined(CONFIG_UNWINDER_ORC)
	return state->regs ? &state->regs->ip : (unsigned long *)state->sp - 1;
#elif defined(CONFIG_UNWINDER_FRAME_POINTER)
	return state->regs ? &state->regs->ip : state->bp + 1;
#else
	return NULL;
#endif
}

/*
 * Gives the return addresses of @task, which is current, or on no CPU and cannot get one meanwhile.
 * Each of @slots is how many words up from the saved stack that address should be.
 */
static inline unsigned int iotrace_arch_unwind(struct task_struct *task, unsigned long *frames,
					       u16 *slots, unsigned int room)
{
	struct unwind_state state;
	unsigned int count = 0;

	for (unwind_start(&state, task, NULL, NULL); count < room && !unwind_done(&state);
	     unwind_next_frame(&state)) {
		frames[count] = unwind_get_return_address(&state);
		if (!frames[count])
			break;
		slots[count++] = iotrace_arch_return_slot(&state) - iotrace_arch_saved_stack(task);
	}
	return count;
}

#else

#define IOTRACE_HAS_ARCH     false
#define IOTRACE_ARCH_REGS    0
#define IOTRACE_ARCH_SYSCALL ""

#define iotrace_arch_is_native(...)	  false
#define iotrace_arch_register(...)	  0
#define iotrace_arch_flags(...)		  0
#define iotrace_arch_thread_pointer()	  0
#define iotrace_arch_has_native_call(...) false
#define iotrace_arch_stayed_in_kernel()	  true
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
