// SPDX-License-Identifier: GPL-2.0
/* The module's interface, as <linux/iotrace.h> describes it, from a second client. */
#include <elf.h>
#include <linux/capability.h>
#include <linux/iotrace_tally.h>
#include <poll.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "client.h"
#include "kselftest_harness.h"

static struct client one, two;

FIXTURE(netlink)
{
	char unused;
};

FIXTURE_SETUP(netlink)
{
	ASSERT_EQ(0, load_module());
	ASSERT_EQ(0, client_open(&one));
	ASSERT_EQ(0, client_open(&two));
}

FIXTURE_TEARDOWN(netlink)
{
	client_close(&one);
	client_close(&two);
}

static int unload_module(void)
{
	return syscall(SYS_delete_module, "iotrace", O_NONBLOCK) ? errno : 0;
}

/* Reads @count blocks of sda on CPU 0, and returns how many it got. */
static int read_blocks(int count)
{
	static char block[4096] __attribute__((aligned(4096)));
	int fd = open("/dev/sda", O_RDONLY | O_DIRECT), done = 0;
	cpu_set_t first = { { 1 } };

	sched_setaffinity(0, sizeof(first), &first);
	while (done < count && read(fd, block, sizeof(block)) == sizeof(block))
		done++;
	close(fd);
	return done;
}

TEST_F(netlink, info)
{
	client_begin(&one, IOTRACE_CMD_INFO);
	ASSERT_EQ(0, client_send(&one));
	EXPECT_EQ(15, client_number(&one, IOTRACE_A_FEATURES) & 15);
	EXPECT_EQ(16, client_number(&one, IOTRACE_A_MAX_TRACES));
	EXPECT_EQ(0, client_number(&one, IOTRACE_A_MEMORY));
}

TEST_F(netlink, life_of_a_trace)
{
	uint32_t id = client_new(&one), sectors = 0;
	static uint64_t data[2048];

	ASSERT_NE(0, id);
	ASSERT_EQ(2, read_blocks(2));
	ASSERT_EQ(0, client_command(&one, IOTRACE_CMD_START, id));
	EXPECT_EQ(EALREADY, client_command(&one, IOTRACE_CMD_START, id));
	ASSERT_EQ(10, read_blocks(10));
	ASSERT_EQ(0, client_command(&one, IOTRACE_CMD_STOP, id));
	EXPECT_EQ(10, client_number(&one, IOTRACE_A_DELIVERED));

	for (int cpu = 0; cpu < 2; cpu++) {
		int fd = open_buffer(id, cpu), len = read(fd, data, sizeof(data));
		const struct iotrace_rec_io *io;

		ASSERT_GE(len, 0);
		for (int at = 0; at < len; at += io->rec.size) {
			io = (void *)data + at;
			ASSERT_GE(io->rec.size, sizeof(io->rec));
			if (io->rec.type != IOTRACE_REC_IO)
				continue;
			EXPECT_EQ(getpid(), io->pid);
			EXPECT_EQ(IOTRACE_DEV(8, 0), io->dev);
			sectors |= 1U << io->sector / 8;
		}
		EXPECT_EQ(0, read(fd, data, sizeof(data)));
		close(fd);
	}
	EXPECT_EQ(0x3ff, sectors);
	EXPECT_EQ(0, client_command(&one, IOTRACE_CMD_DEL, id));
	EXPECT_EQ(ENOENT, client_command(&one, IOTRACE_CMD_GET, id));
}

TEST_F(netlink, tallies_are_handed_over_once)
{
	const uint32_t flags = IOTRACE_F_ALL_DISKS | IOTRACE_F_FILES | IOTRACE_F_TALLIES;
	struct iotrace_tally tally = { 0 };
	const struct nlattr *attr;
	uint32_t id;

	EXPECT_EQ(EINVAL, client_command(&one, IOTRACE_CMD_TALLIES, client_new(&one)));
	mnl_attr_put_u32(client_begin(&one, IOTRACE_CMD_NEW), IOTRACE_A_FLAGS,
			 flags | IOTRACE_F_SUBMITS);
	EXPECT_EQ(EINVAL, client_send(&one));
	mnl_attr_put_u32(client_begin(&one, IOTRACE_CMD_NEW), IOTRACE_A_FLAGS, flags);
	ASSERT_EQ(0, client_send(&one));
	id = client_number(&one, IOTRACE_A_ID);
	ASSERT_EQ(0, client_command(&one, IOTRACE_CMD_START, id));
	ASSERT_EQ(200, read_blocks(200));
	ASSERT_EQ(0, client_command(&one, IOTRACE_CMD_STOP, id));
	EXPECT_EQ(200, client_number(&one, IOTRACE_A_DELIVERED));

	EXPECT_EQ(EACCES, client_command(&two, IOTRACE_CMD_TALLIES, id));
	mnl_attr_put_u32(client_begin(&one, IOTRACE_CMD_TALLIES), IOTRACE_A_ID, id);
	mnl_attr_put_u32(one.request, IOTRACE_A_CURSOR, UINT32_MAX);
	EXPECT_EQ(ERANGE, client_send(&one));
	for (int round = 0; round < 2; round++) {
		tally.count = 0;
		ASSERT_EQ(0, client_command(&one, IOTRACE_CMD_TALLIES, id));
		mnl_attr_for_each(attr, (struct nlmsghdr *)one.reply, GENL_HDRLEN)
			if (mnl_attr_get_type(attr) == IOTRACE_A_RECORD)
				memcpy(&tally, mnl_attr_get_payload(attr), sizeof(tally));
		EXPECT_EQ(round ? 0 : 200 - IOTRACE_TALLY_AFTER, tally.count);
	}
	EXPECT_EQ((200 - IOTRACE_TALLY_AFTER) * 4096, tally.bytes);
	EXPECT_EQ(getpid(), tally.io.pid);
	EXPECT_EQ(IOTRACE_TALLY_AFTER * 8, tally.io.sector);
}

TEST_F(netlink, bad_attributes_are_refused_and_pointed_at)
{
	static const struct {
		int type, len;
		uint64_t value;
	} bad[] = {
		{ 999, 4, 0 },
		{ IOTRACE_A_ID, 4, 1 },
		{ IOTRACE_A_FLAGS, 4, 1U << 31 },
		{ IOTRACE_A_FLAGS, 2, 1 },
		{ IOTRACE_A_FLAGS, 8, 1 },
		{ IOTRACE_A_ENGINE, 4, 3 },
		{ IOTRACE_A_OPS, 4, 1U << 31 },
		{ IOTRACE_A_BUFFER_SIZE, 4, 1 },
		{ IOTRACE_A_BUFFER_SIZE, 4, UINT32_MAX },
		{ IOTRACE_A_TABLE_SIZE, 4, 0 },
		{ IOTRACE_A_TABLE_SIZE, 4, UINT32_MAX },
		{ IOTRACE_A_TALLY_INTERVAL, 8, UINT64_MAX },
		{ IOTRACE_A_COMM, 4, 0x61616161 },
		{ IOTRACE_A_LABEL, 0, 0 },
		{ IOTRACE_A_PID, 4, 0 },
		{ IOTRACE_A_PID, 4, UINT32_MAX },
		{ IOTRACE_A_TID, 4, 4000000 },
		{ IOTRACE_A_CGROUP, 8, 123456789 },
		{ IOTRACE_A_DISK, 4, IOTRACE_DEV(8, 0) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		uint32_t offset = client_begin_new(&one)->nlmsg_len;

		mnl_attr_put(one.request, bad[i].type, bad[i].len, &bad[i].value);
		EXPECT_NE(0, client_send(&one));
		EXPECT_EQ(offset, one.ack_offset);
		EXPECT_STRNE("", one.ack_text);
	}
	client_begin_new(&one)->nlmsg_len -= 2;
	EXPECT_EQ(EINVAL, client_send(&one));
	client_begin(&one, IOTRACE_CMD_STOP);
	EXPECT_EQ(EINVAL, client_send(&one));
	client_begin(&one, 200);
	EXPECT_EQ(EOPNOTSUPP, client_send(&one));
	EXPECT_EQ(EINVAL, client_command(&one, IOTRACE_CMD_INFO, 1));
	ASSERT_EQ(0, client_dump(&one));
	EXPECT_EQ(0, one.replies);
}

TEST_F(netlink, lists_are_bounded)
{
	client_begin_new(&one);
	for (int i = 0; i < IOTRACE_MAX_PIDS; i++)
		mnl_attr_put_u32(one.request, IOTRACE_A_PID, getpid());
	EXPECT_EQ(0, client_send(&one));
	mnl_attr_put_u32(one.request, IOTRACE_A_PID, getpid());
	EXPECT_EQ(E2BIG, client_send(&one));

	client_begin(&one, IOTRACE_CMD_NEW);
	for (int i = 0; i < IOTRACE_MAX_DISKS; i++)
		mnl_attr_put_u32(one.request, IOTRACE_A_DISK, i);
	EXPECT_EQ(0, client_send(&one));
	mnl_attr_put_u32(one.request, IOTRACE_A_DISK, 0);
	EXPECT_EQ(E2BIG, client_send(&one));
}

TEST_F(netlink, ceilings)
{
	mnl_attr_put_u32(client_begin_new(&one), IOTRACE_A_BUFFER_SIZE, IOTRACE_MAX_BUFFER_SIZE);
	EXPECT_EQ(EDQUOT, client_send(&one));
	for (int i = 0; i < 16; i++)
		ASSERT_NE(0, client_new(&one));
	client_begin_new(&two);
	EXPECT_EQ(EBUSY, client_send(&two));
	ASSERT_EQ(0, client_dump(&two));
	EXPECT_EQ(16, two.replies);

	client_close(&one);
	client_begin(&two, IOTRACE_CMD_INFO);
	ASSERT_EQ(0, client_send(&two));
	EXPECT_EQ(0, client_number(&two, IOTRACE_A_MEMORY));
}

TEST_F(netlink, a_trace_belongs_to_its_socket)
{
	uint32_t id = client_new(&one), other = client_new(&two);
	int status;

	EXPECT_EQ(EACCES, client_command(&two, IOTRACE_CMD_START, id));
	EXPECT_EQ(EACCES, client_command(&two, IOTRACE_CMD_SYNC, id));
	EXPECT_EQ(EACCES, client_command(&two, IOTRACE_CMD_DEL, id));
	EXPECT_EQ(0, client_command(&two, IOTRACE_CMD_GET, id));
	if (!fork())
		_exit(open_buffer(id, 0) < 0 ? errno : 0);
	wait(&status);
	EXPECT_EQ(EPERM, WEXITSTATUS(status));

	client_close(&one);
	EXPECT_EQ(ENOENT, client_command(&two, IOTRACE_CMD_GET, id));
	EXPECT_EQ(0, client_command(&two, IOTRACE_CMD_GET, other));
}

TEST_F(netlink, rmmod_with_a_buffer_open_and_polled)
{
	uint32_t id = client_new(&one);
	int fd = open_buffer(id, 0), poller = epoll_create1(0);
	struct epoll_event event = { .events = EPOLLIN };
	char byte;

	ASSERT_EQ(0, epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event));
	EXPECT_EQ(EAGAIN, read(fd, &byte, 1) < 0 ? errno : 0);
	EXPECT_EQ(EWOULDBLOCK, unload_module());
	client_close(&one);
	EXPECT_EQ(EWOULDBLOCK, unload_module());
	EXPECT_EQ(1, epoll_wait(poller, &event, 1, 0));
	EXPECT_EQ(-1, read(fd, &byte, 1));
	close(fd);
	EXPECT_EQ(0, unload_module());
	EXPECT_EQ(0, epoll_wait(poller, &event, 1, 0));
}

static int send_outcome(struct client *client, uint32_t id, uint64_t value)
{
	mnl_attr_put_u32(client_begin(client, IOTRACE_CMD_OUTCOME), IOTRACE_A_ID, id);
	mnl_attr_put_u64(client->request, IOTRACE_A_RECORD, value);
	return client_send(client);
}

TEST_F(netlink, outcome_outlives_its_trace)
{
	uint32_t id = client_new(&one);

	EXPECT_EQ(ENOENT, client_command(&two, IOTRACE_CMD_OUTCOME, id));
	EXPECT_EQ(EACCES, send_outcome(&two, id, 1));
	EXPECT_EQ(0, send_outcome(&one, id, 2));
	client_close(&one);
	ASSERT_EQ(0, client_command(&two, IOTRACE_CMD_OUTCOME, id));
	EXPECT_EQ(2, client_number(&two, IOTRACE_A_RECORD));
}

/* With every kind of record that the block layer can cause. */
TEST_F(netlink, no_kernel_address_reaches_a_record)
{
	static uint64_t data[1 << 17];
	uint32_t id, types = 0;

	client_begin(&one, IOTRACE_CMD_NEW);
	mnl_attr_put_u32(one.request, IOTRACE_A_FLAGS,
			 IOTRACE_F_ALL_DISKS | IOTRACE_F_STACKED | IOTRACE_F_FILES |
				 IOTRACE_F_FORKS | IOTRACE_F_PROBES | IOTRACE_F_LUA_STACKS);
	mnl_attr_put_u32(one.request, IOTRACE_A_STACK_SIZE, 512);
	mnl_attr_put_u32(one.request, IOTRACE_A_BUFFER_SIZE, sizeof(data));
	ASSERT_EQ(0, client_send(&one));
	id = client_number(&one, IOTRACE_A_ID);
	ASSERT_EQ(0, client_command(&one, IOTRACE_CMD_START, id));
	ASSERT_EQ(0, system("mkfs.ext4 -qF /dev/vda 8M && mount /dev/vda /mnt"));
	ASSERT_EQ(0, system("echo a >/mnt/a && sync /mnt/a && umount /mnt"));
	ASSERT_EQ(0, client_command(&one, IOTRACE_CMD_STOP, id));

	for (int cpu = 0; cpu < 2; cpu++) {
		int fd = open_buffer(id, cpu), words = read(fd, data, sizeof(data)) / 8;

		for (int at = 0, size; at < words; at += size) {
			const struct iotrace_rec *rec = (void *)&data[at];

			size = rec->size / 8;
			ASSERT_GT(size, 0);
			types |= 1U << rec->type;
			/* A user's own registers and stack may hold anything. */
			for (int i = 0; i < size && rec->type != IOTRACE_REC_STACK; i++)
				EXPECT_NE(0x1ffff, data[at + i] >> 47);
		}
		close(fd);
	}
	for (int type = IOTRACE_REC_IO; type <= IOTRACE_REC_STACK; type++)
		EXPECT_TRUE(type == IOTRACE_REC_WAITING || (types & 1U << type));
}

static int become_a_user(void)
{
	return setresuid(65534, 65534, 65534);
}

static int enter_a_user_namespace(void)
{
	return unshare(CLONE_NEWUSER | CLONE_NEWNET);
}

static int keep_only_net_admin(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[2] = { { 1U << CAP_NET_ADMIN, 1U << CAP_NET_ADMIN } };

	return syscall(SYS_capset, &header, data);
}

static __attribute__((noipa)) int kept(int number)
{
	return number + 1;
}

static __attribute__((noipa)) int guarded(int number)
{
	return number + 2;
}

static __attribute__((noipa)) int dismissed(int number)
{
	return number + 3;
}

static __attribute__((noipa)) uint32_t code_of(int (*function)(int))
{
	uint32_t code;

	memcpy(&code, function, sizeof(code));
	return code;
}

static void put_site(int (*function)(int), uint32_t cookie, uint64_t semaphore)
{
	struct nlattr *nest = mnl_attr_nest_start(one.request, IOTRACE_A_SITE);

	mnl_attr_put_u32(one.request, IOTRACE_SITE_A_COOKIE, cookie);
	mnl_attr_put_u64(one.request, IOTRACE_SITE_A_OFFSET,
			 (uintptr_t)function - (getauxval(AT_PHDR) - sizeof(Elf64_Ehdr)));
	mnl_attr_put_u64(one.request, IOTRACE_SITE_A_SEMAPHORE, semaphore);
	mnl_attr_nest_end(one.request, nest);
}

static int dismiss(struct client *client, uint32_t id, uint32_t cookie)
{
	mnl_attr_put_u32(client_begin(client, IOTRACE_CMD_DISMISS), IOTRACE_A_ID, id);
	mnl_attr_put_u32(client->request, IOTRACE_A_COOKIE, cookie);
	return client_send(client);
}

/* The judge is this program's own code. */
TEST_F(netlink, dismiss_takes_all_of_a_cookie_or_none)
{
	uint32_t before[] = { code_of(kept), code_of(dismissed) }, id;
	int fd = open("/proc/self/exe", O_RDONLY);

	mnl_attr_put_u32(client_begin(&one, IOTRACE_CMD_NEW), IOTRACE_A_FLAGS, IOTRACE_F_PROBES);
	ASSERT_EQ(0, client_send(&one));
	id = client_number(&one, IOTRACE_A_ID);
	mnl_attr_put_u32(client_begin(&one, IOTRACE_CMD_PROBE), IOTRACE_A_ID, id);
	mnl_attr_put_u32(one.request, IOTRACE_A_FD, fd);
	put_site(kept, 1, 0);
	/* No writable mapping has that part of the file, so nothing is raised. */
	put_site(guarded, 1, EI_PAD + 1);
	put_site(dismissed, 2, 0);
	ASSERT_EQ(0, client_send(&one));
	EXPECT_NE(before[1], code_of(dismissed));

	EXPECT_EQ(EINVAL, client_command(&one, IOTRACE_CMD_DISMISS, id));
	EXPECT_EQ(EINVAL, dismiss(&one, id, 1));
	EXPECT_EQ(ENOENT, dismiss(&one, id, 3));
	EXPECT_EQ(EACCES, dismiss(&two, id, 2));
	EXPECT_EQ(0, dismiss(&one, id, 2));
	EXPECT_EQ(6, kept(guarded(dismissed(0))));
	EXPECT_NE(before[0], code_of(kept));
	EXPECT_EQ(before[1], code_of(dismissed));
	close(fd);
}

/* Even the owner of a trace, with its socket and a buffer already open, is then refused. */
static void check_no_access(struct __test_metadata *_metadata, int (*drop)(void))
{
	uint32_t id = client_new(&one);
	int fd = open_buffer(id, 0);
	char byte;

	ASSERT_GE(fd, 0);
	ASSERT_EQ(0, drop());
	client_close(&two);
	ASSERT_EQ(0, client_open(&two));
	for (struct client *client = &one; client; client = client == &one ? &two : NULL) {
		client_begin(client, IOTRACE_CMD_INFO);
		EXPECT_EQ(EPERM, client_send(client));
		client_begin_new(client);
		EXPECT_EQ(EPERM, client_send(client));
		EXPECT_NE(NULL, strstr(client->ack_text, "CAP_SYS_ADMIN"));
		for (int cmd = IOTRACE_CMD_START; cmd <= IOTRACE_CMD_PROBE; cmd++)
			EXPECT_EQ(EPERM, client_command(client, cmd, id));
		for (int cmd = IOTRACE_CMD_AUDIT; cmd <= IOTRACE_CMD_OUTCOME; cmd++)
			EXPECT_EQ(EPERM, client_command(client, cmd, id));
		EXPECT_EQ(EPERM, client_command(client, IOTRACE_CMD_PLACE, id));
		EXPECT_EQ(EPERM, client_command(client, IOTRACE_CMD_RELEASE, id));
		EXPECT_EQ(EPERM, client_command(client, IOTRACE_CMD_DISMISS, id));
		mnl_attr_put_strz(client_begin(client, IOTRACE_CMD_MARK), IOTRACE_A_TEXT, "note");
		EXPECT_EQ(EPERM, client_send(client));
		for (int i = 0; i < 2; i++) {
			client_begin(client, i ? IOTRACE_CMD_SLEEPERS : IOTRACE_CMD_FLIGHT);
			client->request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
			mnl_attr_put_u32(client->request, IOTRACE_A_ID, id);
			EXPECT_EQ(EPERM, client_send(client));
		}
		EXPECT_EQ(EPERM, client_dump(client));
	}
	EXPECT_EQ(-1, open_buffer(id, 0));
	EXPECT_EQ(EPERM, read(fd, &byte, 1) < 0 ? errno : 0);
}

TEST_F(netlink, no_access_for_a_user)
{
	check_no_access(_metadata, become_a_user);
}

TEST_F(netlink, no_access_for_the_root_of_a_user_namespace)
{
	check_no_access(_metadata, enter_a_user_namespace);
}

TEST_F(netlink, no_access_with_only_net_admin)
{
	check_no_access(_metadata, keep_only_net_admin);
}

TEST_HARNESS_MAIN
