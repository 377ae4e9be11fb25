// SPDX-License-Identifier: GPL-2.0
/* The decoder, judged by objdump: on the C library, and on bytes at random. */
#include <kselftest_harness.h>
#include <unistd.h>

#include "arch/x86_64/insn.h"
#include "seeded.h"

#define OBJDUMP "objdump --insn-width=15 "
#define SLOT	32

struct line {
	u64 address;
	u8 code[INSN_MAX_LENGTH];
	size_t size;
	char *text;
};

static bool read_line(FILE *from, struct line *line)
{
	static char text[512];
	char *at;

	do {
		if (!fgets(text, sizeof(text), from))
			return false;
		line->address = strtoull(text, &at, 16);
	} while (strncmp(at, ":\t", 2));
	line->text = strchrnul(at + 2, '\t');
	for (line->size = 0, at += 2; at < line->text && *at != ' '; at += 3)
		line->code[line->size++] = strtoul(at, NULL, 16);
	return true;
}

static bool has_word(const char *text, const char *word)
{
	const char *at = strstr(text, word);

	return at && strchr("\t ", at[-1]) && strchr("\n ", at[strlen(word)]);
}

TEST(the_c_library)
{
	FILE *from = popen(OBJDUMP "-d -j .text $(cc -print-file-name=libc.so.6)", "r");
	size_t count = 0, refused = 0;
	struct insn_effects effects;
	struct insn insn;
	struct line line;

	for (; read_line(from, &line); count++) {
		const char *last = strrchr(line.text, ',');

		if (!insn_decode(line.code, line.size, line.address, &insn)) {
			refused++;
			continue;
		}
		ASSERT_EQ(line.size, insn.length);
		ASSERT_EQ(has_word(line.text, "ret"), insn.kind == INSN_RETURN);
		ASSERT_EQ(has_word(line.text, "call"), insn.kind == INSN_CALL);
		ASSERT_EQ(has_word(line.text, "jmp"),
			  insn.kind == INSN_JUMP || insn.kind == INSN_INDIRECT);
		ASSERT_TRUE(insn_decode_effects(line.code, line.size, &effects));
		ASSERT_EQ(has_word(line.text, "push") ? 8 : 0, effects.pushed);
		if (!last || strstr(line.text, "cmp") || strstr(line.text, "test") ||
		    has_word(line.text, "bt"))
			continue;
		if (!strncmp(last, ",%rsp\n", 6))
			ASSERT_TRUE(effects.written & REG_BIT(X86_RSP));
		if (!strncmp(last, ",%edi\n", 6) || !strncmp(last, ",%rdi\n", 6))
			ASSERT_TRUE(effects.written & REG_BIT(X86_RDI));
	}
	EXPECT_EQ(0, pclose(from));
	EXPECT_GT(count, 100000);
	EXPECT_LT(refused, count / 10000);
}

/* Each has a slot that is filled up with nop. objdump shows a stray prefix or a wait alone. */
TEST(bytes_at_random)
{
	static const u8 likely[] = { 0x0f, 0x38, 0x3a, 0x66, 0xf3, 0xc4, 0xc5, 0x62, 0x8f };
	char path[] = "/tmp/iotrace-x86-XXXXXX", command[128];
	static u8 code[20000][SLOT];
	size_t compared = 0;
	struct insn insn;
	struct line line;
	FILE *from;

	memset(code, 0x90, sizeof(code));
	for (size_t i = 0; i < ARRAY_SIZE(code); i++)
		for (size_t at = 0; at < INSN_MAX_LENGTH; at++)
			code[i][at] = at < 2 && seeded_below(2) ?
					      likely[seeded_below(sizeof(likely))] :
					      seeded_below(256);
	ASSERT_EQ(sizeof(code), write(mkstemp(path), code, sizeof(code)));
	sprintf(command, OBJDUMP "-D -b binary -m i386:x86-64 %s", path);
	for (from = popen(command, "r"); read_line(from, &line);) {
		if (line.address % SLOT || strstr(line.text, "bad") || strstr(line.text, "rex") ||
		    memchr(line.code, 0x9b, line.size < 3 ? line.size : 3) ||
		    !insn_decode(code[line.address / SLOT], SLOT, 0, &insn))
			continue;
		ASSERT_EQ(line.size, insn.length)
		TH_LOG("%s", line.text);
		compared++;
	}
	EXPECT_EQ(0, pclose(from));
	EXPECT_GT(compared, ARRAY_SIZE(code) / 4);
	unlink(path);
}

TEST_HARNESS_MAIN
