// SPDX-License-Identifier: GPL-2.0
/* Floats of 16 bytes, whose type a USDT note does not give. The compiler makes their bytes. */
#include <kselftest_harness.h>

#include "probe/numbers.h"

static struct arg read_back(const void *number, size_t size, u8 padding)
{
	static char scratch[NUMBER_TEXT_SIZE];
	u64 words[2];

	memset(words, padding, sizeof(words));
	memcpy(words, number, size);
	return number_of_float(words, sizeof(words), scratch);
}

#ifdef __x86_64__
TEST(a_float128_is_not_taken_for_a_long_double)
{
	u64 words[2];

	for (int over = -300; over <= 300; over++) {
		for (int under = 1; over && under <= 100; under++) {
			const __float128 number = (__float128)over / under;

			memcpy(words, &number, sizeof(words));
			ASSERT_TRUE(number_may_be_quadruple(words));
		}
	}
	/* What a pointer, or a negative number, may have left in the padding. */
	EXPECT_FALSE(number_may_be_quadruple((u64[]){ 1ULL << 63, 0x7ffc12343fff }));
	EXPECT_FALSE(number_may_be_quadruple((u64[]){ 1ULL << 63, 0xffffffffffff3fff }));
}
#endif

TEST(a_long_double_is_read_whatever_its_padding)
{
	const long double number = -2.5L;
	double shown;

	for (unsigned int padding = 0; padding <= UINT8_MAX; padding++) {
		struct arg arg = read_back(&number, __LDBL_MANT_DIG__ == 64 ? 10 : 16, padding);

		memcpy(&shown, &arg.number, sizeof(shown));
		ASSERT_EQ(ARG_FLOAT, arg.kind);
		ASSERT_TRUE(shown == -2.5);
	}
}

TEST_HARNESS_MAIN
