// SPDX-License-Identifier: GPL-2.0
/* What the table of kinds must hold to, and the compiler cannot check. */
#include <kselftest_harness.h>

#include "event/kinds.h"

TEST(a_header_tells_whether_it_is_an_event)
{
	for (u32 type = 0; type <= UINT16_MAX; type++) {
		bool predates_the_bit = type == IOTRACE_REC_IO || type == RECORD_USDT ||
					type == RECORD_CALL;
		struct iotrace_rec rec = { .type = type };

		ASSERT_EQ(predates_the_bit || (type & IOTRACE_REC_EVENT), record_is_event(&rec));
	}
}

TEST(each_class_keeps_to_its_run_of_the_table)
{
	for (enum record_kind kind = 0; kind < KIND_UNKNOWN_EVENT; kind++) {
		enum record_class class = kind_class(kind);

		EXPECT_EQ(kind >= KIND_DISK && kind <= KIND_NAME, class == CLASS_NAME);
		EXPECT_EQ(class == CLASS_NAME, record_kinds[kind].names.space != IDS_NONE);
		EXPECT_EQ(class != CLASS_OPAQUE, kind_is_readable(kind));
		EXPECT_EQ(kind_is_ordered(kind) || kind == KIND_BEGIN, kind_is_shown(kind));
		EXPECT_EQ(!record_kinds[kind].label, !record_kinds[kind].json);
	}
}

TEST_HARNESS_MAIN
