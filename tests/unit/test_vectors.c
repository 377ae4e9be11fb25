// SPDX-License-Identifier: GPL-2.0
/* How the module reads xmm16 to xmm31. Where this processor has AVX-512, that is the judge. */
#include <kselftest_harness.h>

#ifdef __x86_64__
#include <cpuid.h>
#include <iotrace/vector_x86_64.h>

#include "base/base.h"

#define AVX512_STATE 0xe7 /* with the x87's, SSE's and AVX's */
#define HEADER	     (512 / sizeof(u64))

static u64 area[4096] __attribute__((aligned(64)));

static u64 word_of(unsigned int word)
{
	return 0x1122334455660000 + word;
}

static void expect_saved(struct __test_metadata *_metadata)
{
	for (unsigned int word = 0; word < HIGH_VECTOR_WORDS; word++)
		EXPECT_EQ(word_of(word),
			  high_vector_saved(area, area[HEADER], area[HEADER + 1], word));
}

/* The offsets follow from the sizes in Intel's manual, with and without the state of MPX. */
TEST(a_compacted_area)
{
	static const u64 layouts[][2] = { { 0x2e7, 1408 }, { 0x2ff, 1536 } };

	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		memset(area, 0xff, sizeof(area));
		area[HEADER] = AVX512_STATE;
		area[HEADER + 1] = XSAVE_IS_COMPACTED | layouts[i][0];
		for (unsigned int word = 0; word < HIGH_VECTOR_WORDS; word++)
			area[layouts[i][1] / sizeof(u64) + word / 2 * 8 + word % 2] = word_of(word);
		expect_saved(_metadata);
		EXPECT_EQ(0, high_vector_saved(area, 0x67, area[HEADER + 1], 0));
	}
}

/* Nothing between this and the use may call the C library, which uses these registers too. */
static void load(const u64 *words)
{
	asm volatile(".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
		     "vbroadcasti32x4 16 * (\\n - 16)(%0), %%zmm\\n\n"
		     ".endr"
		     :
		     : "r"(words)
		     : "memory");
}

static void judge_by_the_processor(struct __test_metadata *_metadata)
{
	u64 words[HIGH_VECTOR_WORDS], found;
	unsigned int has, unused;

	for (unsigned int word = 0; word < HIGH_VECTOR_WORDS; word++)
		words[word] = word_of(word);
	for (unsigned int word = 0; word < HIGH_VECTOR_WORDS; word++) {
		load(words);
		found = high_vector_live(word);
		EXPECT_EQ(word_of(word), found);
	}
	memset(area, 0, sizeof(area));
	load(words);
	asm volatile("xsave64 %0" : "+m"(area) : "a"(AVX512_STATE), "d"(0));
	expect_saved(_metadata);
	__cpuid_count(0xd, 1, has, unused, unused, unused);
	if (!(has & bit_XSAVEC))
		return;
	memset(area, 0, sizeof(area));
	load(words);
	asm volatile("xsavec64 %0" : "+m"(area) : "a"(0x2ff), "d"(0));
	EXPECT_NE(0, area[HEADER + 1] & XSAVE_IS_COMPACTED);
	expect_saved(_metadata);
}

/* Without AVX-512 no area has the component, and so none may be read. */
TEST(this_processor)
{
	if (__builtin_cpu_supports("avx512f"))
		judge_by_the_processor(_metadata);
	else
		TH_LOG("this processor has no AVX-512");
	EXPECT_EQ(0, high_vector_saved(NULL, 0x7, 0, 0));
}
#endif

TEST_HARNESS_MAIN
