// SPDX-License-Identifier: GPL-2.0
/* The symbols of a running program, judged by the addresses that it prints. */
#include <kselftest_harness.h>

#undef ARRAY_SIZE
#undef __printf
#include "luajit/debugger/exports.h"

TEST_NEEDS("lld")

FIXTURE(small)
{
	char folder[32];
	FILE *output;
	int pid;
	u64 start, main, variable;
	struct target target;
	struct exports *exports;
};

FIXTURE_VARIANT(small)
{
	const char *flags, *argument;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(small, lld_fixed) { "-fuse-ld=lld -no-pie", "" };
FIXTURE_VARIANT_ADD(small, gold_fixed) { "-fuse-ld=gold -no-pie", "" };
FIXTURE_VARIANT_ADD(small, lld_pie) { "-fuse-ld=lld -pie", "" };
FIXTURE_VARIANT_ADD(small, gold_pie) { "-fuse-ld=gold -pie", "" };
FIXTURE_VARIANT_ADD(small, fixed_and_as_data) { "-no-pie", "map" };
FIXTURE_VARIANT_ADD(small, pie_and_as_data) { "-pie", "map" };
/* clang-format on */

/* The suite runs in build/tests/unit. */
FIXTURE_SETUP(small)
{
	char text[512];

	/* The runner preloads a library of its own. */
	unsetenv("LD_PRELOAD");
	sprintf(self->folder, "/tmp/iotrace-small-XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->folder));
	sprintf(text,
		"cc -Os -fPIE %s ../../../tests/fixtures/lua/small.c -o %s/small && exec %s/small %s",
		variant->flags, self->folder, self->folder, variant->argument);
	self->output = popen(text, "r");
	ASSERT_NE(NULL, self->output);
	ASSERT_EQ(4, fscanf(self->output, "%d %llx %llx %llx", &self->pid, &self->start,
			    &self->main, &self->variable));
	ASSERT_EQ(0, target_open_process(&self->target, self->pid));
}

FIXTURE_TEARDOWN(small)
{
	char command[64];

	exports_destroy(self->exports);
	target_close(&self->target);
	kill(self->pid, SIGKILL);
	pclose(self->output);
	sprintf(command, "rm -r %s", self->folder);
	EXPECT_EQ(0, system(command));
}

TEST_F(small, a_file_whose_start_is_mapped_again)
{
	const struct target *target = &self->target;
	char place[64], wanted[64];
	int starts = 0;

	for (size_t i = 0; i < target->file_count; i++)
		starts += !target->files[i].offset && strstr(target->files[i].path, self->folder);
	ASSERT_LT(1, starts);

	self->exports = exports_create(&self->target);
	EXPECT_EQ(self->main, exports_find(self->exports, "main"));
	EXPECT_EQ(self->variable, exports_find(self->exports, "variable"));
	EXPECT_EQ(0, exports_find(self->exports, "absent"));
	EXPECT_STREQ("main", exports_name(self->exports, self->main) ?: "");
	EXPECT_STREQ("variable", exports_name(self->exports, self->variable) ?: "");
	exports_place(self->exports, self->variable, place, sizeof(place));
	sprintf(wanted, "small+0x%llx", self->variable - self->start);
	EXPECT_STREQ(wanted, place);
}

/* A damaged core can say so. */
TEST_F(small, a_mapping_that_is_listed_twice)
{
	struct map first = *target_file(&self->target, self->start);

	ASSERT_EQ(0, target_add_file(&self->target, &first));
	self->exports = exports_create(&self->target);
	EXPECT_EQ(0, exports_find(self->exports, "absent"));
	EXPECT_NE(0, exports_find(self->exports, "dprintf"));
}

TEST_HARNESS_MAIN
