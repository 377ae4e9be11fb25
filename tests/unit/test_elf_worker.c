// SPDX-License-Identifier: GPL-2.0
/* What a worker may do, and the unwind tables that it makes, judged by readelf. */
#include <fcntl.h>
#include <kselftest_harness.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#undef ARRAY_SIZE
#undef __printf
#include "base/error.h"
#include "elf/frames.h"
#include "elf/target.h"
#include "elf/worker.h"

struct powers {
	uid_t user;
	int open_error, inherited_error;
	struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3];
};

static void find_powers(const void *inherited, void *result)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct powers *powers = result;

	powers->user = geteuid();
	powers->open_error = open("/dev/null", O_RDONLY) < 0 ? errno : 0;
	powers->inherited_error = fcntl(*(const int *)inherited, F_GETFD) < 0 ? errno : 0;
	memset(powers->capabilities, 0xff, sizeof(powers->capabilities));
	syscall(SYS_capget, &header, powers->capabilities);
}

TEST(a_worker_has_no_privileges_and_no_files)
{
	int fd = open("/dev/null", O_RDONLY);
	struct powers *powers;

	ASSERT_EQ(0, worker_run("file", find_powers, &fd, sizeof(*powers), (void **)&powers));
	EXPECT_EQ(geteuid() ?: 65534, powers->user);
	EXPECT_EQ(EMFILE, powers->open_error);
	EXPECT_EQ(EBADF, powers->inherited_error);
	EXPECT_EQ(0, powers->capabilities[0].permitted | powers->capabilities[1].permitted);
}

static bool reserve(u64 gibibytes)
{
	return mmap(NULL, gibibytes << 30, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED;
}

static void find_room(const void *input, void *result)
{
	*(int *)result = reserve(1) + 2 * reserve(2);
}

TEST(a_worker_has_the_same_room_however_large_the_tool_is)
{
	int *found;

	ASSERT_TRUE(reserve(1) && reserve(1) && reserve(1));
	ASSERT_EQ(0, worker_run("file", find_room, NULL, sizeof(*found), (void **)&found));
	EXPECT_EQ(1, *found);
}

static void die(const void *input, void *result)
{
	raise(SIGKILL);
}

TEST(a_worker_that_dies_is_an_error)
{
	void *result;

	EXPECT_NE(0, worker_run("file", die, NULL, 1, &result));
	EXPECT_NE(NULL, strstr(error_text(), "'file' died"));
}

static s64 depth_of_rule(const char *rule)
{
	if (!strncmp(rule, "rsp+", 4))
		return atoi(rule + 4) < 8 ? FRAME_UNKNOWN : atoi(rule + 4) - 8;
	return strchr(rule, '+') && atoi(strchr(rule, '+')) >= 8 ? FRAME_POINTER : FRAME_UNKNOWN;
}

TEST(depths_equal_readelf)
{
	u64 address, start = 0, end = 0, last = 0;
	char line[PATH_MAX + 64], rule[32];
	struct elf_target target;
	struct elf_frames frames;
	struct elf_file *file;
	s64 depth = 0;
	size_t rows = 0;
	FILE *listing;

	/* The runner preloads a library of its own. */
	unsetenv("LD_PRELOAD");
	ASSERT_EQ(0, elf_target_init(&target, 0, NULL));
	ASSERT_EQ(0, elf_target_find(&target, "libc.so.6", &file));
	ASSERT_EQ(0, elf_frames_init(&frames, file));
	sprintf(line, "readelf -wN -wF %s", file->name);
	listing = popen(line, "r");
	ASSERT_NE(NULL, listing);
	while (fgets(line, sizeof(line), listing)) {
		if (strstr(line, " CIE") || strstr(line, " FDE ")) {
			last = 0;
			if (sscanf(strstr(line, "pc=") ?: "", "pc=%llx..%llx", &start, &end) != 2)
				end = 0;
		} else if (strspn(line, "0123456789abcdef") == 16 &&
			   sscanf(line, "%llx %31s", &address, rule) == 2 && address < end) {
			if (last && last < address)
				ASSERT_EQ(depth, elf_frames_depth(&frames, address - 1));
			last = address;
			depth = depth_of_rule(rule);
			ASSERT_EQ(depth, elf_frames_depth(&frames, address)) TH_LOG("%s", line);
			rows++;
		}
	}
	EXPECT_EQ(0, pclose(listing));
	EXPECT_LT(1000, rows);
	elf_frames_deinit(&frames);
	elf_target_deinit(&target);
}

TEST_HARNESS_MAIN
