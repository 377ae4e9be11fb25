// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <kselftest_harness.h>

#undef ARRAY_SIZE
#undef __printf
#include "elf/demangle.h"
#include "elf/landings.h"
#include "elf/target.h"
#include "elf/usdt.h"
#include "arch/x86_64/insn.h"

FIXTURE(elf)
{
	char folder[32], path[64];
	struct elf_target target;
	struct elf_file *file;
	struct elf_functions functions;
	struct elf_sites sites;
};

/* The suite runs in a folder of build/tests. */
FIXTURE_SETUP(elf)
{
	char command[512];

	sprintf(self->folder, "/tmp/iotrace-elf-XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->folder));
	sprintf(self->path, "%s/shapes", self->folder);
	sprintf(command,
		"cd %s && mkdir lib && cc -shared -xc /dev/null -o lib/libown.so.1 && cc \"$OLDPWD\"/../../../tests/fixtures/elf/shapes.S -o shapes -Llib -Wl,--no-as-needed,-rpath,'$ORIGIN/lib' -l:libown.so.1",
		self->folder);
	ASSERT_EQ(0, system(command));
	ASSERT_EQ(0, elf_target_init(&self->target, 0, self->path));
	ASSERT_EQ(0, elf_target_program(&self->target, &self->file));
	ASSERT_EQ(0, elf_functions_init(&self->functions, self->file));
}

FIXTURE_TEARDOWN(elf)
{
	char command[64];

	elf_sites_deinit(&self->sites);
	elf_functions_deinit(&self->functions);
	elf_target_deinit(&self->target);
	sprintf(command, "rm -r %s", self->folder);
	EXPECT_EQ(0, system(command));
}

/* Returns the function's coverage, or -1. */
static int find(FIXTURE_DATA(elf) * self, const char *name)
{
	elf_sites_deinit(&self->sites);
	for (size_t i = 0; i < self->functions.count; i++)
		if (elf_function_matches(&self->functions.items[i], name) &&
		    !elf_sites_init(&self->sites, &self->functions, &self->functions.items[i]))
			return self->sites.coverage;
	return -1;
}

TEST_F(elf, exits)
{
	const struct elf_site *exits;

	ASSERT_EQ(ELF_COVER_ALL, find(self, "tails"));
	ASSERT_EQ(3, self->sites.exit_count);
	exits = self->sites.exits;
	EXPECT_EQ(ELF_SITE_TAIL_IF, exits[0].kind);
	EXPECT_TRUE(elf_site_taken(&exits[0], 0x80));
	EXPECT_FALSE(elf_site_taken(&exits[0], 0x880));
	EXPECT_EQ(ELF_SITE_TAIL, exits[1].kind);
	EXPECT_TRUE(exits[2].fetch.base == X86_RDI && exits[2].fetch.index == X86_RSI &&
		    exits[2].fetch.shift == 2 && exits[2].fetch.offset == 8);
	EXPECT_EQ(ELF_GOES_INSIDE, elf_sites_destination(&self->sites, &exits[2], -2));
	EXPECT_EQ(ELF_GOES_OUTSIDE, elf_sites_destination(&self->sites, &exits[2], 4));
	ASSERT_EQ(ELF_COVER_ALL, find(self, "loops"));
	EXPECT_EQ(ELF_SITE_LOOP_IF, self->sites.exits[0].kind);
	ASSERT_EQ(ELF_COVER_ALL, find(self, "bare"));
	EXPECT_EQ(self->sites.entry.offset, self->sites.exits[0].offset);
	EXPECT_EQ(ELF_COVER_SOME, find(self, "untracked"));
}

TEST_F(elf, entries_avoid_unsafe_instructions)
{
	ASSERT_EQ(ELF_COVER_ALL, find(self, "vex_first"));
	EXPECT_EQ(self->sites.start + 5, self->sites.entry.address);
	EXPECT_TRUE(self->sites.entry.has_args);
	ASSERT_EQ(ELF_COVER_ALL, find(self, "vex_clobbers"));
	EXPECT_FALSE(self->sites.entry.has_args);
	ASSERT_EQ(ELF_COVER_ALL, find(self, "xchg_first"));
	EXPECT_EQ(self->sites.start + 2, self->sites.entry.address);
	ASSERT_EQ(ELF_COVER_ALL, find(self, "pushf_first"));
	EXPECT_EQ(8, self->sites.entry.sp_adjust);
	EXPECT_EQ(ELF_COVER_NONE, find(self, "trap"));
}

TEST_F(elf, doubt_leaves_the_entry_only)
{
	static const char *const names[] = { "data_skipped", "data_after", "data_read",
					     "data_swallows", "restartable" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		EXPECT_EQ(ELF_COVER_ENTRY, find(self, names[i]));
		EXPECT_EQ(0, self->sites.exit_count);
	}
}

TEST_F(elf, operands)
{
	struct usdt_sites sites;
	const struct usdt_arg *args;
	u32 value = 0;

	ASSERT_EQ(0, usdt_sites_init(&sites, self->file));
	ASSERT_EQ(3, sites.count);
	args = sites.items[0].args;
	EXPECT_EQ(-1ULL, usdt_arg_value(&args[0], 0xffffffff));
	EXPECT_EQ(0x12, usdt_arg_value(&args[1], 0x1234));
	EXPECT_TRUE(args[2].known && args[2].fetch.base == IOTRACE_REG_VECTOR);
	EXPECT_TRUE(args[3].known && args[3].high.base == IOTRACE_REG_HIGH_VECTOR + 31);
	EXPECT_FALSE(args[4].known);
	args = sites.items[1].args;
	EXPECT_TRUE(args[0].fetch.offset == -16 && args[0].fetch.index == X86_RDX);
	EXPECT_EQ(200, usdt_arg_value(&args[1], args[1].fetch.offset));
	args = sites.items[2].args;
	elf_file_read(self->file, sites.items[2].address + args[0].fetch.offset, &value, 4);
	EXPECT_EQ(2, value);
	EXPECT_TRUE(args[1].fetch.base == IOTRACE_REG_SITE && args[1].fetch.index == X86_RDI);
	EXPECT_FALSE(args[2].known);
	EXPECT_EQ(-16, args[3].fetch.offset);
	EXPECT_EQ(IOTRACE_FETCH_MEMORY | IOTRACE_FETCH_THREAD, args[3].fetch.flags);
	usdt_sites_deinit(&sites);
}

TEST_F(elf, libraries_of_a_command)
{
	struct elf_file *named, *by_path;

	ASSERT_EQ(0, elf_target_find(&self->target, "libown", &named));
	EXPECT_EQ(4, self->target.count);
	EXPECT_EQ(0, self->target.missed.count);
	ASSERT_EQ(0, elf_target_find(&self->target, "libc", &named));
	ASSERT_EQ(0,
		  elf_target_find(&self->target, "/usr/lib/x86_64-linux-gnu/libc.so.6", &by_path));
	EXPECT_EQ(named, by_path);
	EXPECT_EQ(0, elf_target_find(&self->target, "libsqlite3", &named));
	EXPECT_NE(0, elf_target_find(&self->target, "libow", &named));
}

/* Returns how many functions it decoded. */
static size_t read_everything(struct elf_file *file)
{
	struct elf_functions functions;
	struct usdt_sites probes;
	struct elf_landings landings;
	struct elf_sites sites;
	size_t count = 0;

	if (!usdt_sites_init(&probes, file))
		usdt_sites_deinit(&probes);
	if (elf_functions_init(&functions, file))
		return 0;
	for (; count < functions.count; count++)
		if (!elf_sites_init(&sites, &functions, &functions.items[count]))
			elf_sites_deinit(&sites);
	elf_landings_find(&functions, &(struct elf_callee){ count ? functions.items->address : 1 },
			  1, count, &landings);
	free(landings.items);
	elf_functions_deinit(&functions);
	return count;
}

TEST_F_TIMEOUT(elf, corruption, 600)
{
	static u8 good[1 << 16], bad[1 << 16];
	int fd = open(self->path, O_RDWR);
	ssize_t size = read(fd, good, sizeof(good));
	size_t decoded = 0, refused = 0;
	struct elf_file *file;

	ASSERT_GT(size, 0);
	srandom(1);
	for (int round = 0; round < 3000; round++) {
		memcpy(bad, good, size);
		for (int i = 0; i <= round % 200; i++)
			bad[random() % size] = random() % 4 ? random() : 0xff;
		ASSERT_EQ(size, pwrite(fd, bad, size, 0));
		if (elf_file_open(&self->target.root, self->path, &file)) {
			refused++;
			continue;
		}
		decoded += read_everything(file);
		elf_file_close(file);
	}
	EXPECT_GT(refused, 0);
	EXPECT_GT(decoded, 3000);
	close(fd);
}

static bool has_landing(const struct elf_landings *landings, u64 offset, bool *is_exact)
{
	for (size_t i = 0; i < landings->count; i++) {
		*is_exact = landings->items[i].is_exact;
		if (landings->items[i].offset == offset)
			return true;
	}
	return false;
}

/* Judge: objdump. In this library an address is its offset. */
TEST_F(elf, each_landing_follows_a_call)
{
	size_t found = 0, exact = 0, missed = 0;
	bool after_call = false, is_named = false;
	struct elf_functions functions;
	struct elf_landings landings;
	struct elf_callee callee = { 0 };
	struct elf_file *file;
	char line[PATH_MAX + 64];
	FILE *listing;

	ASSERT_EQ(0, elf_target_find(&self->target, "libsqlite3", &file));
	ASSERT_EQ(0, elf_functions_init(&functions, file));
	callee.address = elf_symbols_named(&functions.symbols, "sqlite3_free")->address;
	ASSERT_EQ(0, elf_landings_find(&functions, &callee, 1, 10000, &landings));
	snprintf(line, sizeof(line), "objdump -d --no-show-raw-insn %s", file->name);
	for (listing = popen(line, "r"); fgets(line, sizeof(line), listing);) {
		char *text;
		u64 address = strtoull(line, &text, 16), offset;
		bool is_exact;

		if (strncmp(text, ":\t", 2))
			continue;
		if (has_landing(&landings, address, &is_exact)) {
			EXPECT_TRUE(after_call && (is_named || !is_exact));
			found++;
			exact += is_exact;
		} else if (is_named) {
			EXPECT_EQ(0, elf_landing_at(&functions, address, &offset));
			missed += !!offset;
		}
		after_call = strstr(text, "\tcall");
		is_named = after_call && strstr(text, "<sqlite3_free@");
	}
	EXPECT_EQ(0, pclose(listing));
	EXPECT_EQ(landings.count, found);
	EXPECT_TRUE(exact > 50 && exact < found);
	EXPECT_EQ(0, missed);
	free(landings.items);
	elf_functions_deinit(&functions);
}

TEST(short_names)
{
	static const char *const pairs[][2] = {
		{ "_ZNSt6vectorIiSaIiEED2Ev", "std::vector::~vector" },
		{ "_ZN1AltERKS_", "A::operator<" },
		{ "_ZZ4mainENKUlvE_clEv", "main::$_0::operator()" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
		{ "_RNvNtCs1234_5store3log5flush", "store::log::flush" },
	};
	char name[DEMANGLED_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		ASSERT_TRUE(demangle(pairs[i][0], name));
		EXPECT_STREQ(pairs[i][1], name);
	}
	EXPECT_FALSE(demangle("_Z", name));
}

TEST_HARNESS_MAIN
