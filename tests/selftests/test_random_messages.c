// SPDX-License-Identifier: GPL-2.0
/*
 * Seeded random and malformed messages; MESSAGES says how many. Each must get an answer,
 * and the module must have nothing left afterwards. The guest's runner watches the kernel's log.
 */
#include <sys/socket.h>

#include "client.h"
#include "kselftest_harness.h"

#define SCRATCH_SIZE 8192

static struct client client;
static uint32_t last_id;
static int scratch; /* the only file to probe: nobody runs it */

static uint64_t some_number(void)
{
	const uint64_t numbers[] = {
		0,
		1,
		random() % 16,
		1ULL << random() % 64,
		UINT64_MAX,
		getpid(),
		IOTRACE_DEV(8, 0),
		random() % SCRATCH_SIZE,
		(uint64_t)random() << 33 ^ random(),
	};

	return numbers[random() % ARRAY_SIZE(numbers)];
}

static void put_bytes(int type, size_t len)
{
	char bytes[IOTRACE_LABEL_SIZE + 16];

	for (size_t i = 0; i < len; i++)
		bytes[i] = random() % 2 ? random() : "*[\\a"[random() % 5];
	if (len && random() % 4)
		bytes[len - 1] = '\0';
	mnl_attr_put(client.request, type, len, bytes);
}

static void put_site(void)
{
	struct nlattr *nest = mnl_attr_nest_start(client.request, IOTRACE_A_SITE);
	struct iotrace_fetch fetches[IOTRACE_MAX_VALUES + 1];

	for (size_t i = 0; i < ARRAY_SIZE(fetches); i++)
		fetches[i] =
			(struct iotrace_fetch){ some_number(), random() % 36,	  random() % 4,
						random() % 5,  1 << random() % 4, random() % 9 };
	mnl_attr_put_u64(client.request, IOTRACE_SITE_A_OFFSET,
			 random() % 2 ? random() % SCRATCH_SIZE : some_number());
	if (!(random() % 4))
		mnl_attr_put_u64(client.request, IOTRACE_SITE_A_SEMAPHORE, some_number());
	if (!(random() % 4))
		mnl_attr_put_u32(client.request, IOTRACE_SITE_A_LUA, some_number());
	mnl_attr_put(client.request, IOTRACE_SITE_A_FETCHES,
		     random() % 4 ? random() % 3 * sizeof(fetches[0]) : random() % sizeof(fetches),
		     fetches);
	mnl_attr_nest_end(client.request, nest);
}

static void put_anything(void)
{
	int type = random() % (IOTRACE_A_MAX + 3);

	switch (random() % 8) {
	case 0:
		put_bytes(type | (random() % 4) << 14, random() % 24);
		break;
	case 1:
		put_bytes(type, random() % (IOTRACE_LABEL_SIZE + 16));
		break;
	case 2:
	case 3:
		mnl_attr_put_u64(client.request, type, some_number());
		break;
	default:
		mnl_attr_put_u32(client.request, type, some_number());
	}
}

/* Mostly right, so that it gets past the policy, and then spoilt. */
static void make_message(uint8_t cmd)
{
	struct nlmsghdr *header = client_begin(&client, cmd);

	if (cmd == IOTRACE_CMD_NEW) {
		mnl_attr_put_u32(header, IOTRACE_A_FLAGS,
				 random() % (IOTRACE_F_FILE_OPS * 2) |
					 (random() % 4 ? 0 :
							 IOTRACE_F_PLACES | IOTRACE_F_DEFERRED |
								 IOTRACE_F_DELTAS) |
					 (random() & IOTRACE_F_PYTHON) |
					 (random() % 2 ? IOTRACE_F_MIRROR : 0) |
					 (random() % 4 ? 0 : random() % 16 * IOTRACE_F_TALLIES) |
					 (random() % 4 ? IOTRACE_F_PROBES : 0));
		mnl_attr_put_u32(header, IOTRACE_A_BUFFER_SIZE, 4096);
		mnl_attr_put_u32(header, IOTRACE_A_TABLE_SIZE, 8);
	} else if (cmd == IOTRACE_CMD_MARK) {
		put_bytes(IOTRACE_A_TEXT, random() % (IOTRACE_NOTE_SIZE + 16));
	} else if (cmd != IOTRACE_CMD_INFO && random() % 8) {
		mnl_attr_put_u32(header, IOTRACE_A_ID, random() % 4 ? last_id : some_number());
	}
	if (cmd == IOTRACE_CMD_AUDIT)
		put_bytes(IOTRACE_A_DISK_STATS, random() % 8 * sizeof(struct iotrace_disk_stats));
	if (cmd == IOTRACE_CMD_OUTCOME && random() % 2)
		put_bytes(IOTRACE_A_RECORD, random() % (IOTRACE_MAX_OUTCOME + 16));
	if (cmd == IOTRACE_CMD_PLACE)
		mnl_attr_put_u64(header, IOTRACE_A_PLACE, some_number());
	if (cmd == IOTRACE_CMD_DISMISS)
		mnl_attr_put_u32(header, IOTRACE_A_COOKIE, some_number());
	if (cmd == IOTRACE_CMD_TALLIES)
		mnl_attr_put_u32(header, IOTRACE_A_CURSOR, some_number());
	if (cmd == IOTRACE_CMD_PROBE) {
		mnl_attr_put_u32(header, IOTRACE_A_FD, random() % 8 ? scratch : some_number());
		for (int i = random() % 4; i; i--)
			put_site();
	}
	/* Making and ending a trace take long, so most such messages are spoilt. */
	for (int i = random() % (cmd == IOTRACE_CMD_NEW ? 16 : 2); i; i--)
		put_anything();
	if (header->nlmsg_len > NLMSG_HDRLEN + GENL_HDRLEN && !(random() % 8))
		client.out[NLMSG_HDRLEN + random() % (header->nlmsg_len - NLMSG_HDRLEN)] = random();
	if (!(random() % 16))
		header->nlmsg_len -= random() % (header->nlmsg_len - NLMSG_HDRLEN + 1);
	if (cmd == IOTRACE_CMD_FLIGHT || cmd == IOTRACE_CMD_SLEEPERS || !(random() % 16))
		header->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
}

/* For the messages that name one. */
static int make_trace(void)
{
	int err;

	client_begin(&client, IOTRACE_CMD_NEW);
	mnl_attr_put_u32(client.request, IOTRACE_A_FLAGS, IOTRACE_F_PROBES);
	mnl_attr_put_u32(client.request, IOTRACE_A_BUFFER_SIZE, 4096);
	mnl_attr_put_u32(client.request, IOTRACE_A_TABLE_SIZE, 8);
	err = client_send(&client);
	last_id = client_number(&client, IOTRACE_A_ID);
	return err;
}

static bool has_each(const int *accepted)
{
	for (int cmd = IOTRACE_CMD_INFO; cmd < IOTRACE_CMD_PLACE; cmd++)
		if (!accepted[cmd])
			return false;
	return true;
}

FIXTURE(module)
{
	char unused;
};

FIXTURE_SETUP(module)
{
	ASSERT_EQ(0, load_module());
	ASSERT_EQ(0, client_open(&client));
}

FIXTURE_TEARDOWN(module)
{
	client_close(&client);
}

TEST_F_TIMEOUT(module, random_messages, 3000)
{
	int count = atoi(getenv("MESSAGES") ?: "2000"), accepted[IOTRACE_CMD_TALLIES + 2] = { 0 };
	struct timeval patience = { .tv_sec = 120 };
	char path[] = "/dev/shm/scratch.XXXXXX";

	setsockopt(mnl_socket_get_fd(client.socket), SOL_SOCKET, SO_RCVTIMEO, &patience,
		   sizeof(patience));
	scratch = mkstemp(path);
	ASSERT_EQ(0, unlink(path) || ftruncate(scratch, SCRATCH_SIZE));

	srandom(1);
	for (int i = 0; i < count || (i < 8 * count && !has_each(accepted)); i++) {
		uint8_t cmd = random() % ARRAY_SIZE(accepted);
		uint32_t id;
		int err;

		/* Ending a trace takes long. */
		if ((cmd == IOTRACE_CMD_STOP || cmd == IOTRACE_CMD_DEL) && accepted[cmd] &&
		    random() % 16)
			cmd = IOTRACE_CMD_PROBE;
		if (!last_id)
			ASSERT_EQ(0, make_trace());
		make_message(cmd);
		err = client_send(&client);
		ASSERT_NE(EAGAIN, err);
		/* Numbers above these are the kernel's own, and mean nothing to a program. */
		ASSERT_LE(err, EHWPOISON);
		accepted[cmd] += !err;
		if (err ||
		    (cmd != IOTRACE_CMD_NEW && cmd != IOTRACE_CMD_STOP && cmd != IOTRACE_CMD_DEL))
			continue;
		id = cmd == IOTRACE_CMD_NEW ? client_number(&client, IOTRACE_A_ID) : 0;
		client_command(&client, IOTRACE_CMD_DEL, last_id);
		last_id = id;
	}
	/* Nobody can guess a place. */
	for (int cmd = IOTRACE_CMD_INFO; cmd < IOTRACE_CMD_PLACE; cmd++) {
		TH_LOG("command %d was accepted %d times", cmd, accepted[cmd]);
		EXPECT_GT(accepted[cmd], 0);
	}

	client_close(&client);
	ASSERT_EQ(0, client_open(&client));
	client_begin(&client, IOTRACE_CMD_INFO);
	ASSERT_EQ(0, client_send(&client));
	EXPECT_EQ(0, client_number(&client, IOTRACE_A_MEMORY));
}

TEST_HARNESS_MAIN
