/* SPDX-License-Identifier: GPL-2.0 */
/* What arch.h declares, for arm64. */
#ifndef IOTRACE_ARCH_ARM64_H
#define IOTRACE_ARCH_ARM64_H

#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>

#include <asm/cpufeature.h>
#include <asm/sysreg.h>

#include "compat/kernel.h"

#define IOTRACE_ARCH_REGS	 33
#define IOTRACE_ARCH_GOROUTINE	 28
#define IOTRACE_ARCH_SLOW_UNWIND false

/* Linux 5.10 has no such name here. */
#ifndef TASK_SIZE_MAX
#define TASK_SIZE_MAX TASK_SIZE_64
#endif

/* While its bit is set, the processor checks no memory tag. */
#define ARM64_TAG_OVERRIDE sys_reg(3, 3, 4, 2, 7)

/* A helper that the kernel has started has only zeros until its exec, which read as a program's. */
static inline bool iotrace_arch_is_native(struct pt_regs *regs)
{
	return user_mode(regs) && !(regs->pstate & PSR_MODE32_BIT) && regs->pc;
}

static inline bool iotrace_arch_has_native_call(struct task_struct *task, struct pt_regs *regs)
{
	return iotrace_arch_is_native(regs);
}

static inline u64 iotrace_arch_register(struct pt_regs *regs, unsigned int number)
{
	if (number < ARRAY_SIZE(regs->regs))
		return regs->regs[number];
	return number == ARRAY_SIZE(regs->regs) ? regs->sp : regs->pc;
}

static inline u64 iotrace_arch_flags(struct pt_regs *regs)
{
	return regs->pstate & (PSR_N_BIT | PSR_Z_BIT | PSR_C_BIT | PSR_V_BIT);
}

static inline u64 iotrace_arch_thread_pointer(void)
{
	return read_sysreg(tpidr_el0);
}

/* This is xpaclri, which does nothing on a processor that signs nothing. */
static inline unsigned long arm64_unsign(unsigned long address)
{
	register unsigned long link asm("x30") = address;

	asm("hint #7" : "+r"(link));
	return link;
}

/* Bit 55 tells the kernel's addresses from a program's. */
static inline u64 iotrace_arch_code_mask(void)
{
	return arm64_unsign(GENMASK(54, 0));
}

static inline unsigned long iotrace_arch_untag(unsigned long address)
{
	return sign_extend64(address, 55);
}

/* A string is read in pieces that reach past its end, into memory that has another tag. */
static inline long iotrace_arch_copy(void *to, const void __user *from, size_t size)
{
	u64 before;
	long err;

	if (!system_supports_mte())
		return iotrace_copy_from_user(to, from, size);
	before = read_sysreg_s(ARM64_TAG_OVERRIDE);
	write_sysreg_s(PSR_TCO_BIT, ARM64_TAG_OVERRIDE);
	err = iotrace_copy_from_user(to, from, size);
	write_sysreg_s(before, ARM64_TAG_OVERRIDE);
	return err;
}

static inline void iotrace_arch_take_interrupts(void)
{
	isb();
}

/*
 * An indirect call leaves a mark, which the next instruction clears. One that the kernel only
 * simulates does not. If all are simulated up to the return, a caller that was built with branch
 * target identification takes that return for a forbidden jump, and dies of SIGILL.
 */
static inline void iotrace_arch_enter_site(struct pt_regs *regs)
{
	regs->pstate &= ~PSR_BTYPE_MASK;
}

static inline unsigned int *iotrace_arch_fp_cpu(struct task_struct *task)
{
	return &task->thread.fpsimd_cpu;
}

static inline bool iotrace_arch_has_fp_cpu(void)
{
	return system_supports_fpsimd();
}

static inline bool iotrace_arch_hides_returns(struct task_struct *task)
{
#if defined(CONFIG_RETHOOK)
	return READ_ONCE(task->rethooks.first);
#elif defined(CONFIG_KRETPROBES) && HAVE_GET_KRETPROBE
	return READ_ONCE(task->kretprobe_instances.first);
#else
	return false;
#endif
}

static inline unsigned long *iotrace_arch_saved_stack(struct task_struct *task)
{
	return (unsigned long *)thread_saved_sp(task);
}

/*
 * Not every kernel exports a way to unwind another task, but all keep a chain of records: the
 * caller's record, and the return address. Each lies above the last, and inside the stack.
 */
static inline unsigned int iotrace_arch_unwind(struct task_struct *task, struct pt_regs *probed,
					       unsigned long *frames, u16 *slots, unsigned int room)
{
	unsigned long low = (unsigned long)task_stack_page(task), record = thread_saved_fp(task);
	unsigned long end = (unsigned long)task_pt_regs(task);
	unsigned int count = 0;

	if (task == current)
		return IS_ENABLED(CONFIG_STACKTRACE) ? stack_trace_save(frames, room, 0) : 0;
	while (count < room && record >= low && record < end && IS_ALIGNED(record, sizeof(long))) {
		unsigned long next = READ_ONCE_NOCHECK(((unsigned long *)record)[0]);
		unsigned long address = READ_ONCE_NOCHECK(((unsigned long *)record)[1]);
		struct pt_regs *regs = (void *)(record - offsetof(struct pt_regs, stackframe));

		/* From Linux 6.13, the record of an exception is empty. Its registers are around it. */
		if (!next && !address && (unsigned long)regs >= low) {
			next = READ_ONCE_NOCHECK(regs->regs[29]);
			address = READ_ONCE_NOCHECK(regs->pc);
		}
		if (!address)
			break;
		frames[count++] = arm64_unsign(address);
		low = record + 2 * sizeof(long);
		record = next;
	}
	return count;
}

#endif
