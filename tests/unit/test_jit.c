// SPDX-License-Identifier: GPL-2.0
/* Perf maps and jitdump files, whole, growing and damaged, and the names in them. */
#include <kselftest_harness.h>
#include <sys/mman.h>

#include "unwind/jit_file.h"
#include "unwind/runtime.h"

#define SPACE 4096

static struct jit_file file;
static int fd;

FIXTURE(jit)
{
	char unused;
};

FIXTURE_SETUP(jit)
{
	fd = memfd_create("jit", 0);
	srandom(1);
}

FIXTURE_TEARDOWN(jit)
{
	jit_file_deinit(&file);
}

static void put(const void *bytes, size_t size)
{
	if (write(fd, bytes, size) != (ssize_t)size)
		abort();
}

static void rewind_file(void)
{
	if (ftruncate(fd, 0) || lseek(fd, 0, SEEK_SET))
		abort();
}

static const char *name_at(enum jit_format format, u64 address, u64 time_ns)
{
	jit_file_read(&file, format, fd, false, 0);
	return jit_code_find(&file.code, address, time_ns) ?: "";
}

static void put_header(u64 flags)
{
	put((u32[]){ 0x4a695444, 1, 40, 62, 0, 7 }, 24);
	put((u64[]){ 1, flags }, 16);
}

static void put_load(u64 time_ns, u64 start, u32 size, const char *name)
{
	static const char code[1 << 17];

	put((u32[]){ 0, 56 + strlen(name) + 1 + size }, 8);
	put((u64[]){ time_ns, 7, start, start, size, 1 }, 48);
	put(name, strlen(name) + 1);
	put(code, size);
}

static void put_move(u64 time_ns, u64 from, u64 to, u64 size)
{
	put((u32[]){ 1, 64 }, 8);
	put((u64[]){ time_ns, 7, to, from, to, size, 1 }, 56);
}

TEST_F(jit, later_lines_replace_all_that_they_overlap)
{
	static int owners[SPACE + 64];

	for (int line = 1; line <= 5000; line++) {
		int start = random() % SPACE, size = 1 + random() % 64, address = random() % SPACE;
		char text[64], name[16] = "";
		int len = sprintf(text, line % 2 ? "%x %x f%d\n" : "0x%016X 0x%x f%d\n", start,
				  size, line);
		int half = random() % len;

		put(text, half);
		if (owners[address])
			sprintf(name, "f%d", owners[address]);
		ASSERT_STREQ(name, name_at(JIT_PERF_MAP, address, 0));
		put(text + half, len - half);
		for (int at = start; at < start + size; at++)
			for (int old = owners[at], i = at > 64 ? at - 64 : 0;
			     old && i < at + 64 && i < SPACE + 64; i++)
				owners[i] = owners[i] == old ? 0 : owners[i];
		for (int at = start; at < start + size; at++)
			owners[at] = line;
	}
}

TEST_F(jit, a_map_that_is_rewritten_forgets_its_names)
{
	dprintf(fd, "100 10 old\n");
	EXPECT_STREQ("old", name_at(JIT_PERF_MAP, 0x100, 0));
	rewind_file();
	dprintf(fd, "200 10 new and longer\n");
	EXPECT_STREQ("", name_at(JIT_PERF_MAP, 0x100, 0));
	EXPECT_STREQ("new and longer", name_at(JIT_PERF_MAP, 0x20f, 0));
	rewind_file();
	EXPECT_STREQ("", name_at(JIT_PERF_MAP, 0x200, 0));
}

TEST_F(jit, absurd_lines_are_passed_over)
{
	dprintf(fd, "100 10 first\n\nwords\n100\n100 0 empty\n-1 200 signed\n");
	dprintf(fd, "ffffffffffffff00 300 wraps\n10000000000000100 10 long\n%0200000d\n", 0);
	dprintf(fd, "200 10 last\n");
	EXPECT_STREQ("first", name_at(JIT_PERF_MAP, 0x100, 0));
	EXPECT_STREQ("last", name_at(JIT_PERF_MAP, 0x200, 0));
}

TEST_F(jit, a_dump_names_the_code_that_was_there_at_the_time)
{
	put_header(0);
	put_load(10, 0x100000, 100000, "large");
	put_load(20, 0x1000, 16, "first");
	put((u32[]){ 99, 24, 25, 0, 0, 0 }, 24);
	put_move(30, 0x1000, 0x2000, 16);
	put_load(40, 0x2008, 16, "second");

	EXPECT_STREQ("large", name_at(JIT_DUMP, 0x100000 + 99999, 19));
	EXPECT_STREQ("", name_at(JIT_DUMP, 0x1000, 19));
	EXPECT_STREQ("first", name_at(JIT_DUMP, 0x1000, 29));
	EXPECT_STREQ("", name_at(JIT_DUMP, 0x1000, 30));
	EXPECT_STREQ("first", name_at(JIT_DUMP, 0x2008, 39));
	EXPECT_STREQ("second", name_at(JIT_DUMP, 0x2008, 40));
	EXPECT_STREQ("", name_at(JIT_DUMP, 0x2000, 40));
}

TEST_F(jit, a_dump_by_another_clock_gives_the_latest)
{
	put_header(1);
	put_load(10, 0x1000, 16, "first");
	put_load(20, 0x1000, 16, "second");
	EXPECT_STREQ("second", name_at(JIT_DUMP, 0x1000, 15));
}

TEST_F(jit, a_damaged_dump_names_nothing_or_its_own_names)
{
	int named = 0, refused = 0;

	for (int round = 0; round < 3000; round++) {
		jit_file_deinit(&file);
		rewind_file();
		put_header(0);
		put_load(10, 0x1000, 16, "first");
		put_move(20, 0x1000, 0x2000, 16);
		put_load(30, 0x1000, 16, "second");
		for (int i = 0; i < 3; i++)
			ASSERT_EQ(1, pwrite(fd, &"\0\1\x10\xff"[random() % 4], 1, random() % 260));
		named += !!*name_at(JIT_DUMP, 0x1000, 40);
		refused += file.is_refused;
		ASSERT_FALSE(file.is_refused && *name_at(JIT_DUMP, 0x2000, 40));
	}
	EXPECT_LT(0, named);
	EXPECT_LT(0, refused);
}

TEST(names_leave_out_what_differs_between_compilations)
{
	static const char *const cases[][3] = {
		{ "libjvm.so", "void app.Log.flush(int, long)", "app.Log.flush (java)" },
		{ "libjvm.so", "int app.Log$$Lambda$1/0x00007f6004000c08.take(int)",
		  "app.Log$$Lambda$1.take (java)" },
		{ "libjvm.so", "StubRoutines (1)", "StubRoutines (1) (jit)" },
		{ "node", "JS:*flush /my app/log.js:12:3", "flush (log.js)" },
		{ "node", "JS:~get size file:///app/log.mjs:12:3", "get size (log.mjs)" },
		{ "node", "JS:^ /app/log.js:12:3", "<anonymous:12> (log.js)" },
		{ "libnode.so.108", "LazyCompile:~load node:internal/fs/utils:44",
		  "load (node:internal/fs/utils)" },
		{ "node", "Builtin:ArrayForEach", "Builtins_ArrayForEach (jit)" },
		{ "libcoreclr.so",
		  "instance uint8[] [app] Log`1[System.__Canon]::Fetch(class [System.Private.CoreLib]System.IO.Stream)[MinOptJitted]",
		  "Log`1[System.__Canon]::Fetch (app)" },
		{ "python3", "py::flush:\x1b/app/log.py", "py::flush:?/app/log.py (jit)" },
	};
	static struct lines lines;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct runtime *runtime = runtime_of_file(cases[i][0]);
		size_t len = strlen(cases[i][1]);

		/* Every part of a name is some frame too. */
		for (size_t from = 0; from < len; from++)
			for (size_t size = 1; from + size <= len; size++) {
				char *part = strndup(cases[i][1] + from, size);

				lines.len = 0;
				runtime_add_frame(runtime, &lines, part);
				ASSERT_GE(size + 20, lines.len);
				free(part);
			}
		lines.len = 0;
		runtime_add_frame(runtime, &lines, cases[i][1]);
		EXPECT_STREQ(cases[i][2], lines.text);
	}
}

TEST_HARNESS_MAIN
