// SPDX-License-Identifier: GPL-2.0
/* Fails each allocation of each command in turn, with the kernel's fault injection. */
#include <sys/syscall.h>

#include "client.h"
#include "kselftest_harness.h"

static struct client client;
static int fail_nth, scratch;

FIXTURE(faults)
{
	char unused;
};

FIXTURE_SETUP(faults)
{
	char path[] = "/dev/shm/scratch.XXXXXX";

	ASSERT_EQ(0, load_module());
	ASSERT_EQ(0, chdir("/sys/kernel/debug"));
	ASSERT_EQ(0, system("echo 0 | tee fail*/ignore-gfp-* fail*/verbose fail*/min-order"));
	ASSERT_EQ(0, client_open(&client));
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	scratch = mkstemp(path);
	ASSERT_EQ(0, fail_nth < 0 || unlink(path) || ftruncate(scratch, 4096));
}

FIXTURE_TEARDOWN(faults)
{
	client_close(&client);
}

/* Sends the request with allocation @nth failing. Returns whether there was such a one. */
static bool send_failing(int nth, int *err)
{
	struct mnl_socket *socket = client.socket;
	char text[16];
	bool failed;

	pwrite(fail_nth, text, snprintf(text, sizeof(text), "%d", nth), 0);
	*err = mnl_socket_sendto(socket, client.request, client.request->nlmsg_len) < 0 ? errno : 0;
	failed = pread(fail_nth, text, sizeof(text), 0) > 0 && text[0] == '0';
	pwrite(fail_nth, "0", 1, 0);
	if (!*err)
		*err = client_receive(&client);
	/* If it was the ack that had no memory, a reply may still be waiting. */
	while (recv(mnl_socket_get_fd(socket), client.out, sizeof(client.out), MSG_DONTWAIT) > 0)
		;
	return failed;
}

static void begin_new(enum iotrace_engine engine)
{
	struct nlmsghdr *header = client_begin(&client, IOTRACE_CMD_NEW);

	mnl_attr_put_u32(
		header, IOTRACE_A_FLAGS,
		IOTRACE_F_ALL_DISKS | IOTRACE_F_FORKS | IOTRACE_F_STACKED | IOTRACE_F_PROBES |
			(engine ? 0 : IOTRACE_F_FILES | IOTRACE_F_WAITS | IOTRACE_F_FILE_OPS));
	mnl_attr_put_u32(header, IOTRACE_A_ENGINE, engine);
	mnl_attr_put_u32(header, IOTRACE_A_BUFFER_SIZE, 4096);
	mnl_attr_put_u32(header, IOTRACE_A_TABLE_SIZE, 8);
	if (!engine)
		mnl_attr_put_u32(header, IOTRACE_A_PID, getpid());
}

static void check_nothing_is_left(struct __test_metadata *_metadata)
{
	client_close(&client);
	ASSERT_EQ(0, client_open(&client));
	client_begin(&client, IOTRACE_CMD_INFO);
	ASSERT_EQ(0, client_send(&client));
	ASSERT_EQ(0, client_number(&client, IOTRACE_A_MEMORY));
}

TEST_F_TIMEOUT(faults, new_trace, 2400)
{
	for (int engine = IOTRACE_ENGINE_AUTO; engine <= IOTRACE_ENGINE_KPROBE; engine += 2) {
		int nth, err, refused = 0;
		bool failed = true;

		for (nth = 1; failed; nth++) {
			begin_new(engine);
			failed = send_failing(nth, &err);
			refused += !!err;
			ASSERT_TRUE(failed || !err);
			check_nothing_is_left(_metadata);
		}
		TH_LOG("%d allocations, of which %d failed the command", nth - 2, refused);
		EXPECT_GT(refused, 10);
	}
	EXPECT_EQ(0, syscall(SYS_delete_module, "iotrace", O_NONBLOCK));
}

static void begin_command(uint8_t cmd, uint32_t id)
{
	struct nlmsghdr *header = client_begin(&client, cmd);

	if (cmd == IOTRACE_CMD_MARK)
		mnl_attr_put_strz(header, IOTRACE_A_TEXT, "note");
	else if (cmd != IOTRACE_CMD_INFO)
		mnl_attr_put_u32(header, IOTRACE_A_ID, id);
	if (cmd == IOTRACE_CMD_FLIGHT || cmd == IOTRACE_CMD_SLEEPERS)
		header->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	if (cmd == IOTRACE_CMD_AUDIT || cmd == IOTRACE_CMD_OUTCOME)
		mnl_attr_put(header,
			     cmd == IOTRACE_CMD_AUDIT ? IOTRACE_A_DISK_STATS : IOTRACE_A_RECORD,
			     sizeof(struct iotrace_disk_stats), &(struct iotrace_disk_stats){ 0 });
	if (cmd == IOTRACE_CMD_PROBE)
		mnl_attr_put_u32(header, IOTRACE_A_FD, scratch);
	for (int offset = 16; cmd == IOTRACE_CMD_PROBE && offset <= 48; offset += 16) {
		struct nlattr *nest = mnl_attr_nest_start(header, IOTRACE_A_SITE);

		mnl_attr_put_u64(header, IOTRACE_SITE_A_OFFSET, offset);
		mnl_attr_nest_end(header, nest);
	}
}

TEST_F_TIMEOUT(faults, other_commands, 2400)
{
	for (int cmd = IOTRACE_CMD_INFO; cmd <= IOTRACE_CMD_SLEEPERS; cmd++) {
		bool failed = cmd != IOTRACE_CMD_NEW;
		int nth, err;

		for (nth = 1; failed; nth++) {
			begin_new(IOTRACE_ENGINE_TRACEPOINT);
			ASSERT_EQ(0, client_send(&client));
			begin_command(cmd, client_number(&client, IOTRACE_A_ID));
			failed = send_failing(nth, &err);
			ASSERT_TRUE(failed || !err);
			check_nothing_is_left(_metadata);
		}
		EXPECT_TRUE(cmd == IOTRACE_CMD_NEW || nth > 2);
	}
	EXPECT_EQ(0, syscall(SYS_delete_module, "iotrace", O_NONBLOCK));
}

TEST_HARNESS_MAIN
