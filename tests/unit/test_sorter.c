// SPDX-License-Identifier: GPL-2.0
#include <kselftest_harness.h>

#include "base/sorter.h"
#include "seeded.h"
#include "base/error.h"

#define ITEMS	     20000
#define SMALL_MEMORY (64U << 10)

struct seen {
	u64 count, group, time_ns, serial;
	bool disordered, garbled;
};

/* Few keys, so that there are many ties. An item is its serial number, then its low byte. */
static int fill(struct sorter *sorter)
{
	char data[SORTER_DATA_MAX];
	int err = 0;

	for (u64 serial = 1; serial <= ITEMS && !err; serial++) {
		size_t size = seeded_below(100) ? sizeof(serial) + seeded_below(40) : sizeof(data);

		memset(data, (char)serial, size);
		memcpy(data, &serial, sizeof(serial));
		err = sorter_add(sorter, seeded_below(3), seeded_below(500), data, size);
	}
	return err;
}

static int check(void *data, const struct sorted *item)
{
	u64 serial = *(const u64 *)item->data;
	struct seen *seen = data;

	if (item->group != seen->group)
		seen->disordered |= item->group < seen->group;
	else if (item->time_ns != seen->time_ns)
		seen->disordered |= item->time_ns < seen->time_ns;
	else
		seen->disordered |= serial <= seen->serial;
	for (size_t at = sizeof(serial); at < item->size; at++)
		seen->garbled |= item->data[at] != (char)serial;
	seen->count++;
	seen->group = item->group;
	seen->time_ns = item->time_ns;
	seen->serial = serial;
	return 0;
}

TEST(sorts_stably_in_memory_and_through_a_file)
{
	static const size_t memories[] = { SORTER_MEMORY, SORTER_MEMORY / 32, SMALL_MEMORY };

	for (size_t i = 0; i < ARRAY_SIZE(memories); i++) {
		struct sorter sorter = { .memory = memories[i] };
		struct seen seen = { 0 };

		ASSERT_EQ(fill(&sorter), 0);
		EXPECT_EQ(sorter.nr_runs > 1, i > 0);
		EXPECT_EQ(sorter_drain(&sorter, check, &seen), 0);
		EXPECT_EQ(seen.count, ITEMS);
		EXPECT_FALSE(seen.disordered);
		EXPECT_FALSE(seen.garbled);
		sorter_deinit(&sorter);
	}
}

TEST(names_the_folder_that_it_cannot_use)
{
	struct sorter sorter = { .memory = SMALL_MEMORY };

	setenv("TMPDIR", "/dev/null/nowhere", 1);
	EXPECT_EQ(fill(&sorter), ERR_FAILED);
	EXPECT_TRUE(strstr(error_text(), "/dev/null/nowhere") && strstr(error_text(), "TMPDIR"));
	sorter_deinit(&sorter);
}

TEST_HARNESS_MAIN
