// SPDX-License-Identifier: GPL-2.0
/* The levels of the x86-64 psABI, as glibc judges them: it heeds GLIBC_TUNABLES. */
#include "elf/loader.h"

/* This header came with glibc-hwcaps, in glibc 2.33. */
#if __has_include("sys/platform/x86.h")
#include <sys/platform/x86.h>
#define HAS(feature) CPU_FEATURE_ACTIVE(feature)

static size_t count_levels(void)
{
	bool v2 = HAS(CMPXCHG16B) && HAS(LAHF64_SAHF64) && HAS(POPCNT) && HAS(SSE3) && HAS(SSSE3) &&
		  HAS(SSE4_1) && HAS(SSE4_2);
	bool v3 = v2 && HAS(AVX) && HAS(AVX2) && HAS(BMI1) && HAS(BMI2) && HAS(F16C) && HAS(FMA) &&
		  HAS(LZCNT) && HAS(MOVBE) && HAS(OSXSAVE);
	/* For the last, the header would shift an int by 31. */
	bool v4 = v3 && HAS(AVX512F) && HAS(AVX512BW) && HAS(AVX512CD) && HAS(AVX512DQ) &&
		  __builtin_cpu_supports("avx512vl");

	return v2 + v3 + v4;
}
#else
static size_t count_levels(void)
{
	return 0;
}
#endif

const char *const *cpu_levels(void)
{
	static const char *const levels[] = { "x86-64-v4", "x86-64-v3", "x86-64-v2", NULL };

	return &levels[ARRAY_SIZE(levels) - 1 - count_levels()];
}
