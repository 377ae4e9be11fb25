// SPDX-License-Identifier: GPL-2.0
/*
 * The registers stay in the processor until a switch, or the kernel's own use of them, saves them
 * in the task and sets a flag. With interrupts off, neither can come between the flag and the read.
 */
#include <linux/iotrace_probe.h>
#include <linux/irqflags.h>

#include "arch/arch.h"
#include "arch/vector.h"
#include "compat/vector.h"

#if defined(CONFIG_X86_64)

#include <iotrace/vector_x86_64.h>

#define SSE_WORDS	32
#define X87_WORDS	16
#define FIRST_HIGH_WORD (IOTRACE_REG_HIGH_VECTOR - IOTRACE_REG_VECTOR)

bool iotrace_vector_is_valid(unsigned int word)
{
	return word < SSE_WORDS + X87_WORDS || word - FIRST_HIGH_WORD < HIGH_VECTOR_WORDS;
}

static noinline u64 vector_read_high(unsigned int word)
{
	const struct xregs_state *saved = &iotrace_saved_fpu()->xsave;

	if (!boot_cpu_has(X86_FEATURE_AVX512F) || !cpu_has_xfeatures(XFEATURE_MASK_AVX512, NULL))
		return 0;
	if (!test_thread_flag(TIF_NEED_FPU_LOAD))
		return high_vector_live(word);
	return high_vector_saved(saved, saved->header.xfeatures, saved->header.xcomp_bv, word);
}

static u64 vector_word_in(const struct fxregs_state *state, unsigned int word)
{
	u64 value;

	memcpy(&value,
	       word < SSE_WORDS ? &state->xmm_space[2 * word] :
				  &state->st_space[2 * (word - SSE_WORDS)],
	       sizeof(value));
	/* An x87 register has ten bytes, and not every processor writes the other six. */
	return word >= SSE_WORDS && word % 2 ? (u16)value : value;
}

static u64 vector_read(unsigned int word)
{
	u8 space[sizeof(struct fxregs_state) + __alignof__(struct fxregs_state)];
	struct fxregs_state *live = (void *)PTR_ALIGN(&space[0], __alignof__(*live));
	u64 part = word < SSE_WORDS ? XFEATURE_MASK_SSE : XFEATURE_MASK_FP;
	const union fpregs_state *saved;

	if (word >= FIRST_HIGH_WORD)
		return vector_read_high(word - FIRST_HIGH_WORD);
	if (!test_thread_flag(TIF_NEED_FPU_LOAD)) {
		asm volatile("fxsaveq %0" : "=m"(*live));
		return vector_word_in(live, word);
	}
	saved = iotrace_saved_fpu();
	/* XSAVE does not write registers that are still all zero. */
	if (boot_cpu_has(X86_FEATURE_XSAVE) && !(saved->xsave.header.xfeatures & part))
		return 0;
	return vector_word_in(&saved->fxsave, word);
}

#elif defined(CONFIG_ARM64) && !defined(CONFIG_CPU_BIG_ENDIAN)

#define VECTOR_WORDS 64

bool iotrace_vector_is_valid(unsigned int word)
{
	return word < VECTOR_WORDS;
}

static u64 vector_read(unsigned int word)
{
	struct thread_struct *thread = &current->thread;
	u64 live[VECTOR_WORDS];
	const u64 *saved = thread->sve_state;

	if (!system_supports_fpsimd())
		return 0;
	if (!test_thread_flag(TIF_FOREIGN_FPSTATE)) {
		/* Unlike a move from a lane, a store is also allowed in streaming mode. */
		asm volatile(
			".arch_extension fp\n"
			".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
			"str q\\n, [%1, #16 * \\n]\n"
			".endr"
			: "=m"(live)
			: "r"(live));
		return live[word];
	}
	if (saved && iotrace_saved_as_sve(thread))
		return saved[word / 2 * iotrace_saved_sve_length(thread) / sizeof(u64) + word % 2];
	saved = (const u64 *)thread->uw.fpsimd_state.vregs;
	return saved[word];
}

#else

bool iotrace_vector_is_valid(unsigned int word)
{
	return false;
}

static u64 vector_read(unsigned int word)
{
	return 0;
}

#endif

u64 iotrace_vector_word(unsigned int word)
{
	unsigned long flags;
	u64 value;

	local_irq_save(flags);
	value = vector_read(word);
	local_irq_restore(flags);
	return value;
}
