/* SPDX-License-Identifier: GPL-2.0 */
/* What arch.h declares, for x86-64. */
#ifndef IOTRACE_ARCH_X86_64_H
#define IOTRACE_ARCH_X86_64_H

#include <asm/fsgsbase.h>
#include <asm/unwind.h>

#include "compat/sched.h"
#include "compat/vector.h"

#define IOTRACE_ARCH_REGS	 17
#define IOTRACE_ARCH_GOROUTINE	 14
#define IOTRACE_ARCH_SLOW_UNWIND true

static inline bool iotrace_arch_is_native(struct pt_regs *regs)
{
	return user_mode(regs) && user_64bit_mode(regs);
}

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

static inline u64 iotrace_arch_thread_pointer(void)
{
	return x86_fsbase_read_cpu();
}

static inline u64 iotrace_arch_code_mask(void)
{
	return U64_MAX;
}

static inline unsigned long iotrace_arch_untag(unsigned long address)
{
	return address;
}

static inline long iotrace_arch_copy(void *to, const void __user *from, size_t size)
{
	return iotrace_copy_from_user(to, from, size);
}

/* None comes until one more instruction has run. */
static inline void iotrace_arch_take_interrupts(void)
{
	asm volatile("nop");
}

static inline void iotrace_arch_enter_site(struct pt_regs *regs)
{
}

static inline bool iotrace_arch_has_native_call(struct task_struct *task, struct pt_regs *regs)
{
	return iotrace_arch_is_native(regs) && !(task_thread_info(task)->status & TS_COMPAT);
}

static inline unsigned int *iotrace_arch_fp_cpu(struct task_struct *task)
{
	return &iotrace_task_fpu(task)->last_cpu;
}

/* No header vouches for that place, but only there does the structure point into itself. */
static inline bool iotrace_arch_has_fp_cpu(void)
{
#if HAVE_THREAD_FPU
	return true;
#else
	return iotrace_task_fpu(current)->fpstate == &iotrace_task_fpu(current)->__fpstate;
#endif
}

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

static inline bool iotrace_arch_hides_returns(struct task_struct *task)
{
	return iotrace_task_has_rethooks(task);
}

/*
 * A kprobe's registers point past its breakpoint, as if an instruction had run that has not. If
 * that is a push, the unwinder would look for the caller in the wrong place.
 */
static inline unsigned int iotrace_arch_unwind(struct task_struct *task, struct pt_regs *probed,
					       unsigned long *frames, u16 *slots, unsigned int room)
{
	struct unwind_state state;
	unsigned int count = 0;
	struct pt_regs before;

	if (probed) {
		before = *probed;
		frames[count++] = before.ip--;
	}
	for (unwind_start(&state, task, probed ? &before : NULL, NULL);
	     count < room && !unwind_done(&state); unwind_next_frame(&state)) {
		frames[count] = unwind_get_return_address(&state);
		if (!frames[count])
			break;
		slots[count++] = iotrace_arch_return_slot(&state) - iotrace_arch_saved_stack(task);
	}
	/* No function has this address, and so the rest is shown as unknown. */
	if (unwind_error(&state) && count < room)
		frames[count++] = ULONG_MAX;
	return count;
}

#endif
