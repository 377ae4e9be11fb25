// SPDX-License-Identifier: GPL-2.0
/* The tool's knowledge of arm64, on any machine. Judges: objdump and nm. */
#include <kselftest_harness.h>

#undef ARRAY_SIZE
#undef __printf
#include "elf/imports.h"
#include "elf/namesakes.h"
#include "elf/target.h"
#include "elf/usdt.h"

/* These take the place of this machine's own, which the linker then leaves in the library. */
#include "arch/aarch64/cpu.c"
#include "arch/aarch64/imports.c"
#include "arch/aarch64/insn.c"
#include "arch/aarch64/operand.c"

#define TOOLS "aarch64-linux-gnu-"
#define LIBC  "$(" TOOLS "gcc -print-file-name=libc.so.6)"

TEST_NEEDS("a compiler for arm64")

static bool is_one_of(const char *word, const char *words)
{
	char spaced[40];

	snprintf(spaced, sizeof(spaced), " %s ", word);
	return strstr(words, spaced);
}

static enum insn_kind kind_by_name(const char *name, const char *operands)
{
	if (is_one_of(name, " bl blr "))
		return INSN_CALL;
	if (is_one_of(name, " cbz cbnz tbz tbnz ") || !strncmp(name, "b.", 2))
		return INSN_JUMP_IF;
	if (is_one_of(name, " brk udf "))
		return INSN_STOP;
	if (!strcmp(name, "ret"))
		return *operands ? INSN_INDIRECT : INSN_RETURN;
	return !strcmp(name, "br") ? INSN_INDIRECT : !strcmp(name, "b") ? INSN_JUMP : INSN_PLAIN;
}

/* What objdump's text says that it does to the stack pointer, or 0. */
static int pushed_by_text(const char *name, const char *operands)
{
	const char *base = strstr(operands, "[sp");
	int amount = 0, end = 0;

	if (is_one_of(name, " add sub ") && sscanf(operands, "sp, sp, #%i", &amount) == 1)
		return (*name == 's' ? amount : -amount) * (strstr(operands, "lsl #12") ? 4096 : 1);
	if (base && sscanf(base, "[sp, #%i]!%n", &amount, &end) == 1 && end)
		return -amount;
	return base && sscanf(base, "[sp], #%i", &amount) == 1 ? -amount : 0;
}

static bool agrees(u64 address, u32 word, const char *name, const char *operands)
{
	const char *label = strstr(operands, " <");
	struct insn_effects effects;
	struct insn insn;
	unsigned int first;
	bool reads_first;

	if (!insn_decode((u8 *)&word, sizeof(word), address, &insn) ||
	    !insn_decode_effects((u8 *)&word, sizeof(word), &effects) ||
	    insn.kind != kind_by_name(name, operands) ||
	    effects.pushed != pushed_by_text(name, operands))
		return false;
	while (label && label > operands && label[-1] != ' ')
		label--;
	if (label && strcmp(name, "adrp") != 0 &&
	    (insn.target ?: insn.reference) != strtoull(label, NULL, 16))
		return false;
	/* The kernel refuses these, or they would not do the same out of line. */
	if (insn.safe && (is_one_of(name, " bl blr svc brk udf msr dc ic autiasp ") ||
			  strstr(name, "xr") || (label && *name == 'l')))
		return false;
	reads_first = insn.kind != INSN_PLAIN || !strncmp(name, "st", 2) ||
		      is_one_of(name, " cmp cmn tst ccmp ccmn ");
	if (!reads_first && sscanf(operands, "%*1[xw]%u", &first) == 1)
		return effects.written >> first & 1;
	return reads_first || strncmp(operands, "sp,", 3) != 0 || (effects.written >> A64_SP & 1);
}

TEST(every_instruction_of_the_c_library)
{
	char line[512], name[32], operands[256];
	size_t count = 0, wrong = 0;
	FILE *listing;
	u64 address;
	u32 word;

	listing = popen(TOOLS "objdump -d -j .text " LIBC, "r");
	while (fgets(line, sizeof(line), listing)) {
		*operands = '\0';
		if (sscanf(line, " %llx: %x %31s %255[^\n]", &address, &word, name, operands) < 3)
			continue;
		count++;
		if (!agrees(address, word, name, operands) && wrong++ < 20)
			printf("# %s", line);
	}
	EXPECT_EQ(0, pclose(listing));
	EXPECT_GT(count, 200000);
	EXPECT_EQ(0, wrong);
}

FIXTURE(shapes)
{
	char path[32];
	struct elf_target target;
	struct elf_file *file;
	struct elf_functions functions;
	struct elf_sites sites;
};

/* The suite runs in a folder of build/tests. */
FIXTURE_SETUP(shapes)
{
	char command[256];

	sprintf(self->path, "/tmp/iotrace-elf-XXXXXX");
	ASSERT_EQ(0, close(mkstemp(self->path)));
	sprintf(command,
		TOOLS "gcc -shared -nostdlib ../../../tests/fixtures/elf/shapes_aarch64.S -o %s",
		self->path);
	ASSERT_EQ(0, system(command));
	ASSERT_EQ(0, elf_target_init(&self->target, 0, self->path));
	ASSERT_EQ(0, elf_target_program(&self->target, &self->file));
	ASSERT_EQ(0, elf_functions_init(&self->functions, self->file));
}

FIXTURE_TEARDOWN(shapes)
{
	elf_sites_deinit(&self->sites);
	elf_functions_deinit(&self->functions);
	elf_target_deinit(&self->target);
	EXPECT_EQ(0, unlink(self->path));
}

/* Returns the function's coverage, or -1. */
static int find(FIXTURE_DATA(shapes) * self, const char *name)
{
	elf_sites_deinit(&self->sites);
	for (size_t i = 0; i < self->functions.count; i++)
		if (elf_function_matches(&self->functions.items[i], name) &&
		    !elf_sites_init(&self->sites, &self->functions, &self->functions.items[i]))
			return self->sites.coverage;
	return -1;
}

/* The number, in hexadecimal, that begins the line of @command's output that has @text. */
static u64 judged(const char *command, const char *path, const char *text)
{
	char line[256];
	u64 value = 0;
	FILE *output;

	snprintf(line, sizeof(line), TOOLS "%s %s", command, path);
	output = popen(line, "r");
	while (fgets(line, sizeof(line), output))
		if (strstr(line, text))
			value = strtoull(line, NULL, 16);
	pclose(output);
	return value;
}

TEST_F(shapes, tail_calls)
{
	const struct elf_site *exits;

	ASSERT_EQ(ELF_COVER_ALL, find(self, "tails"));
	ASSERT_EQ(4, self->sites.exit_count);
	exits = self->sites.exits;
	EXPECT_EQ(IOTRACE_REG_FLAGS, exits[0].fetch.base);
	EXPECT_TRUE(elf_site_taken(&exits[0], 0x80000000));
	EXPECT_FALSE(elf_site_taken(&exits[0], 0x90000000));
	EXPECT_EQ(A64_X(1), exits[1].fetch.base);
	EXPECT_TRUE(elf_site_taken(&exits[1], 1ULL << 32));
	EXPECT_FALSE(elf_site_taken(&exits[1], 1));
	EXPECT_TRUE(elf_site_taken(&exits[2], 1ULL << 40));
	EXPECT_FALSE(elf_site_taken(&exits[2], ~(1ULL << 40)));
	EXPECT_TRUE(exits[3].kind == ELF_SITE_INDIRECT && exits[3].fetch.base == A64_X(3));
	/* Clang 14's unwind tables say nothing of epilogues. */
	ASSERT_EQ(ELF_COVER_ALL, find(self, "tail_after_frame"));
	EXPECT_TRUE(self->sites.exit_count == 1 && self->sites.exits->kind == ELF_SITE_INDIRECT);
	ASSERT_EQ(ELF_COVER_ALL, find(self, "stubbed"));
	EXPECT_TRUE(self->sites.exit_count == 1 && self->sites.exits->kind == ELF_SITE_RETURN);
	ASSERT_EQ(ELF_COVER_ALL, find(self, "switches"));
	EXPECT_EQ(3, self->sites.exit_count);
}

TEST_F(shapes, what_the_kernel_refuses_is_no_site)
{
	ASSERT_EQ(ELF_COVER_ALL, find(self, "signed"));
	EXPECT_EQ(self->sites.start + 12, self->sites.exits->address);
	EXPECT_TRUE(self->sites.exits->sp_adjust == 32 && self->sites.exits->has_retval);
	ASSERT_EQ(ELF_COVER_ALL, find(self, "signed_late"));
	EXPECT_TRUE(!self->sites.exits->sp_adjust && self->sites.exits->retval.offset == -2);
	ASSERT_EQ(ELF_COVER_ALL, find(self, "signed_product"));
	EXPECT_FALSE(self->sites.exits->has_retval);
	EXPECT_EQ(ELF_COVER_SOME, find(self, "signed_joined"));
	EXPECT_EQ(ELF_COVER_SOME, find(self, "signed_jump"));
	ASSERT_EQ(ELF_COVER_ALL, find(self, "signed_with_pc"));
	EXPECT_EQ(self->sites.start + 8, self->sites.entry.address);
	ASSERT_EQ(ELF_COVER_ALL, find(self, "literal_first"));
	EXPECT_TRUE(self->sites.entry.address == self->sites.start + 4 &&
		    !self->sites.entry.has_args);
	EXPECT_EQ(ELF_COVER_NONE, find(self, "exclusive_first"));
	ASSERT_EQ(ELF_COVER_SOME, find(self, "exclusive_exit"));
	EXPECT_EQ(self->sites.start + 16, self->sites.exits->address);
}

TEST_F(shapes, doubt_leaves_the_entry_only)
{
	static const char *const names[] = { "table_inside", "data_after", "restartable" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		EXPECT_EQ(ELF_COVER_ENTRY, find(self, names[i]));
	/* Nor is an entry moved then. */
	EXPECT_EQ(ELF_COVER_NONE, find(self, "data_read"));
}

static int note_import(void *address, size_t name, const struct elf_site *site)
{
	*(u64 *)address = site->address;
	return 0;
}

TEST_F(shapes, imports)
{
	u64 address = 0;

	ASSERT_EQ(0, elf_imports_each(self->file, (const char *[]){ "longjmp" }, 1, note_import,
				      &address));
	EXPECT_EQ(judged("objdump -d", self->path, "<longjmp@plt>:") + 12, address);
}

TEST_F(shapes, operands)
{
	static const char *const unknown[] = {
		"v32",	   "x31",      "[w0]",	   "[x0, w1]",		"[x0, x1, lsl 4]",
		"[x0], 8", "[x0, 8]!", "[x0, sp]", "[x0, #:lo12:.LC0]", "[x0, #:tprel_lo12:table]",
		"[x0",	   "table",    ""
	};
	struct namesakes names = { .file = self->file };
	struct usdt_arg arg;

	for (size_t i = 0; i < ARRAY_SIZE(unknown); i++)
		EXPECT_FALSE(
			cpu_parse_operand(&names, unknown[i], &(struct usdt_arg){ .size = 8 }));
	arg = (struct usdt_arg){ .size = 4 };
	ASSERT_TRUE(cpu_parse_operand(&names, "[x3, #:lo12:table+4]", &arg));
	EXPECT_EQ((judged("nm", self->path, " table\n") + 4) % 4096, arg.fetch.offset);
	arg = (struct usdt_arg){ .size = 8 };
	ASSERT_TRUE(cpu_parse_operand(&names, "[sp, w30, sxtw #3]", &arg));
	EXPECT_TRUE(arg.fetch.base == A64_X(31) && arg.fetch.index == A64_X(30) &&
		    arg.fetch.shift == 3);
	EXPECT_EQ(IOTRACE_FETCH_MEMORY | IOTRACE_FETCH_INDEX_S32, arg.fetch.flags);
	namesakes_deinit(&names);
}

TEST_HARNESS_MAIN
