// SPDX-License-Identifier: GPL-2.0
/* A program has a device's registers mapped, right above its stack. Nothing may read them. */
#include <glob.h>
#include <linux/iotrace_probe.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "client.h"
#include "kselftest_harness.h"

#define PAGE	   getpagesize()
#define STACK_SIZE (16 << 10)
#define BLOCK	   4096

#ifdef __aarch64__
#define DWARF_ARGUMENT 0
#define DWARF_STACK    31
#else
#define DWARF_ARGUMENT 5
#define DWARF_STACK    7
#endif

static struct client client;
static char *stack, *device;
static uint32_t id;

/* Any PCI window that its driver lets us map. */
static int map_device(void)
{
	glob_t found;

	if (glob("/sys/bus/pci/devices/*/resource[0-5]", 0, NULL, &found))
		return -1;
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (mmap(device, PAGE, PROT_READ, MAP_SHARED | MAP_FIXED,
			 open(found.gl_pathv[i], O_RDWR), 0) == device)
			return 0;
	return -1;
}

FIXTURE(device)
{
	char unused;
};

FIXTURE_SETUP(device)
{
	cpu_set_t first = { { 1 } };

	ASSERT_EQ(0, load_module());
	ASSERT_EQ(0, client_open(&client));
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(first), &first));
	device = (char *)mmap(NULL, 5 * PAGE, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) +
		 4 * PAGE;
	stack = device - STACK_SIZE;
	ASSERT_EQ(0, map_device());

	client_begin(&client, IOTRACE_CMD_NEW);
	mnl_attr_put_u32(client.request, IOTRACE_A_FLAGS, IOTRACE_F_ALL_DISKS | IOTRACE_F_PROBES);
	mnl_attr_put_u32(client.request, IOTRACE_A_STACK_SIZE, STACK_SIZE);
	mnl_attr_put_u32(client.request, IOTRACE_A_BUFFER_SIZE, 1 << 18);
	ASSERT_EQ(0, client_send(&client));
	id = client_number(&client, IOTRACE_A_ID);
}

FIXTURE_TEARDOWN(device)
{
	client_close(&client);
}

/* Stops the trace at the first call, and returns its next record of @type, or NULL. */
static const void *next_record(int type)
{
	static uint64_t data[1 << 15];
	static int size = -1, at;

	if (size < 0 && !client_command(&client, IOTRACE_CMD_STOP, id))
		size = read(open_buffer(id, 0), data, sizeof(data));
	while (at < size) {
		const struct iotrace_rec *rec = (void *)data + at;

		at += rec->size;
		if (rec->type == type)
			return rec;
	}
	return NULL;
}

static void read_a_block(void)
{
	static char block[BLOCK] __attribute__((aligned(BLOCK)));

	read(open("/dev/sda", O_RDONLY | O_DIRECT), block, sizeof(block));
}

TEST_F(device, stack_copy_ends_before_it)
{
	const struct iotrace_rec_stack *copy;
	ucontext_t inner, outer;

	getcontext(&inner);
	inner.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE };
	inner.uc_link = &outer;
	makecontext(&inner, read_a_block, 0);
	ASSERT_EQ(0, client_command(&client, IOTRACE_CMD_START, id));
	swapcontext(&outer, &inner);

	copy = next_record(IOTRACE_REC_STACK);
	ASSERT_NE(NULL, copy);
	EXPECT_EQ((uint64_t)device, copy->regs[DWARF_STACK] + copy->bytes);
}

static __attribute__((noipa)) const void *point_at(const void *pointer)
{
	/* A return alone is no safe site on arm64. */
	asm volatile("nop");
	return pointer;
}

TEST_F(device, probe_does_not_fetch_from_it)
{
	const struct iotrace_fetch fetch = { .base = IOTRACE_REG_CPU + DWARF_ARGUMENT,
					     .size = 8,
					     .flags = IOTRACE_FETCH_MEMORY };
	struct nlattr *site;

	mnl_attr_put_u32(client_begin(&client, IOTRACE_CMD_PROBE), IOTRACE_A_ID, id);
	mnl_attr_put_u32(client.request, IOTRACE_A_FD, open("/proc/self/exe", O_RDONLY));
	site = mnl_attr_nest_start(client.request, IOTRACE_A_SITE);
	mnl_attr_put_u64(client.request, IOTRACE_SITE_A_OFFSET,
			 (unsigned long)point_at - (getauxval(AT_PHDR) & ~(PAGE - 1UL)));
	mnl_attr_put(client.request, IOTRACE_SITE_A_FETCHES, sizeof(fetch), &fetch);
	mnl_attr_nest_end(client.request, site);
	ASSERT_EQ(0, client_send(&client));
	ASSERT_EQ(0, client_command(&client, IOTRACE_CMD_START, id));
	for (int i = 0; i < 3; i++)
		point_at(device - 8 + 4 * i);

	for (int i = 0; i < 3; i++) {
		const struct iotrace_rec_probe *hit = next_record(IOTRACE_REC_PROBE);

		ASSERT_NE(NULL, hit);
		EXPECT_EQ(i > 0, hit->unread);
	}
}

TEST_HARNESS_MAIN
