/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The low 16 bytes of xmm16 to xmm31, which only AVX-512 has. It compiles in user space too, so that
 * it can be tested on a processor that an emulator cannot stand in for.
 */
#ifndef IOTRACE_VECTOR_X86_64_H
#define IOTRACE_VECTOR_X86_64_H

#include <linux/types.h>

#define HIGH_VECTOR_WORDS 32

/* Their component of an XSAVE area, and the facts of that area which the architecture fixes. */
#define HIGH_VECTOR_COMPONENT 7
#define HIGH_VECTOR_SIZE      64
#define XSAVE_FIRST_EXTENDED  576
#define XSAVE_IS_COMPACTED    (1ULL << 63)

/* From the processor, which must have them. */
static inline __u64 high_vector_live(unsigned int word)
{
	__u64 live[HIGH_VECTOR_WORDS];

	asm volatile(".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
		     "vextracti32x4 $0, %%zmm\\n, 16 * (\\n - 16)(%1)\n"
		     ".endr"
		     : "=m"(live)
		     : "r"(live));
	return live[word];
}

/* Where an area has the component. @layout is its XCOMP_BV. */
static inline __u32 high_vector_offset(__u64 layout)
{
	/* From component 2 on. Each is a multiple of 64, so no alignment moves the next. */
	static const __u16 sizes[] = { 256, 64, 64, 64, 512 };
	__u32 offset = XSAVE_FIRST_EXTENDED, leaf = 0xd, part = HIGH_VECTOR_COMPONENT, i;

	if (!(layout & XSAVE_IS_COMPACTED)) {
		asm("cpuid" : "+a"(leaf), "=b"(offset), "+c"(part) : : "edx");
		return offset;
	}
	for (i = 2; i < HIGH_VECTOR_COMPONENT; i++)
		offset += layout >> i & 1 ? sizes[i - 2] : 0;
	return offset;
}

/* From an @area whose header has @written and @layout. XSAVE skips registers that are all zero. */
static inline __u64 high_vector_saved(const void *area, __u64 written, __u64 layout,
				      unsigned int word)
{
	const __u64 *words = area;

	if (!(written >> HIGH_VECTOR_COMPONENT & 1))
		return 0;
	return words[(high_vector_offset(layout) + word / 2 * HIGH_VECTOR_SIZE) / sizeof(*words) +
		     word % 2];
}

#endif
