// SPDX-License-Identifier: GPL-2.0
/* How much of a stack the module copies. Each stack here has more memory right above it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/iotrace_mirror.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "client.h"
#include "kselftest_harness.h"

#define STACK_SIZE  (256 << 10)
#define BUFFER_SIZE (1 << 20)
#define BLOCK	    4096

#ifdef __aarch64__
#define DWARF_STACK 31
#else
#define DWARF_STACK 7
#endif

/* What the module has copied of one stack. */
struct copied {
	char *start, *end;
	size_t bytes;
	size_t written; /* with a mirror: how many of those the records held */
	const char *data;
};

static struct client client;
static char *stack;
static uint32_t id;
static int disk;

FIXTURE(copy)
{
	char unused;
};

FIXTURE_VARIANT(copy)
{
	uint32_t flags;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(copy, whole) { 0 };
FIXTURE_VARIANT_ADD(copy, mirrored) { IOTRACE_F_MIRROR };
/* clang-format on */

FIXTURE_SETUP(copy)
{
	cpu_set_t first = { { 1 } };

	ASSERT_EQ(0, load_module());
	ASSERT_EQ(0, client_open(&client));
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(first), &first));
	stack = mmap(NULL, 16 * STACK_SIZE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	disk = open("/dev/sda", O_RDONLY | O_DIRECT);

	client_begin(&client, IOTRACE_CMD_NEW);
	mnl_attr_put_u32(client.request, IOTRACE_A_FLAGS, IOTRACE_F_ALL_DISKS | variant->flags);
	mnl_attr_put_u32(client.request, IOTRACE_A_PID, getpid());
	mnl_attr_put_u32(client.request, IOTRACE_A_STACK_SIZE, STACK_SIZE);
	mnl_attr_put_u32(client.request, IOTRACE_A_BUFFER_SIZE, BUFFER_SIZE);
	ASSERT_EQ(0, client_send(&client));
	id = client_number(&client, IOTRACE_A_ID);
	ASSERT_EQ(0, client_command(&client, IOTRACE_CMD_START, id));
}

FIXTURE_TEARDOWN(copy)
{
	client_close(&client);
}

static char mirror[IOTRACE_MAX_MIRROR_SIZE];

static void take_changes(struct copied *copied, const struct iotrace_rec_mirror *rec)
{
	for (const struct iotrace_mirror_run *run = (void *)rec->runs;
	     (void *)run < (void *)rec + rec->rec.size; run = (void *)run->data + run->bytes) {
		memcpy(mirror + run->at, run->data, run->bytes);
		copied->written += run->bytes;
	}
}

static void take_mirrored(struct copied *copied, const struct iotrace_rec_mirrored *rec)
{
	static char data[STACK_SIZE];

	copied->start = (char *)rec->words[DWARF_STACK];
	copied->end = copied->start + rec->bytes;
	copied->bytes = rec->bytes;
	for (const __u64 *holes = rec->words + rec->nr_regs;
	     (void *)holes < (void *)rec + rec->rec.size; holes++)
		copied->bytes -= __builtin_popcountll(*holes) * IOTRACE_MIRROR_BLOCK;
	for (size_t i = 0; i < rec->bytes; i++)
		data[i] = mirror[(rec->at + i) % rec->mirror.size];
	copied->data = data;
}

/* Stops the trace at the first call. Gives its next stack, or zeros. */
static struct copied next_stack(void)
{
	static uint64_t data[BUFFER_SIZE / sizeof(uint64_t)];
	static int size = -1, at;
	struct copied copied = { 0 };

	if (size < 0 && !client_command(&client, IOTRACE_CMD_STOP, id))
		size = read(open_buffer(id, 0), data, sizeof(data));
	while (at < size && !copied.start) {
		const struct iotrace_rec_stack_part *part = (void *)data + at;
		const struct iotrace_rec_stack *first = (void *)data + at;

		at += first->rec.size;
		if (part->rec.type == IOTRACE_REC_STACK_PART) {
			copied.end = (char *)part->address + part->bytes;
			copied.bytes += part->bytes;
		} else if (first->rec.type == IOTRACE_REC_STACK) {
			copied.start = (char *)first->regs[DWARF_STACK];
			copied.end = copied.end ?: copied.start + first->bytes;
			copied.bytes += first->bytes;
			copied.data = (char *)first->data;
		} else if (first->rec.type == IOTRACE_REC_MIRROR) {
			take_changes(&copied, (void *)first);
		} else if (first->rec.type == IOTRACE_REC_MIRRORED) {
			take_mirrored(&copied, (void *)first);
		}
	}
	return copied;
}

static void read_a_block(void)
{
	static char block[BLOCK] __attribute__((aligned(BLOCK)));

	pread(disk, block, sizeof(block), 0);
}

static void read_in_handler(int number)
{
	read_a_block();
}

struct descent {
	size_t depth;
	int reads;
	bool has_hole, has_hidden_page, changes;
};

static void *descend(void *data)
{
	const struct descent *descent = data;
	size_t page = getpagesize();
	char room[descent->depth];
	char *inside = room + page - (uintptr_t)room % page;

	if (descent->has_hole)
		madvise(inside, page, MADV_DONTNEED);
	/* Its entry in the page tables is then as NUMA balancing leaves one. */
	if (descent->has_hidden_page)
		mprotect(inside, page, PROT_NONE);
	for (int i = 0; i < descent->reads; i++) {
		if (descent->changes)
			memset(room, i + 1, sizeof(room));
		read_a_block();
	}
	asm volatile("" : : "r"(room) : "memory");
	return NULL;
}

static void run_thread(struct descent descent)
{
	pthread_attr_t attr;
	pthread_t thread;

	memset(stack, 0, STACK_SIZE);
	pthread_attr_init(&attr);
	pthread_attr_setstack(&attr, stack, STACK_SIZE);
	pthread_create(&thread, &attr, descend, &descent);
	pthread_join(thread, NULL);
}

/* The C library keeps a thread's own data at the end of the stack that it is given. */
#define EXPECT_ENDS_WITH_THREAD(copied)                              \
	do {                                                         \
		EXPECT_LE((copied).end, stack + STACK_SIZE);         \
		EXPECT_GT((copied).end, stack + STACK_SIZE - BLOCK); \
	} while (0)

TEST_F(copy, of_the_first_thread_ends_at_its_arguments)
{
	char **arguments = dlsym(RTLD_DEFAULT, "__libc_stack_end");

	read_a_block();
	EXPECT_GE(2 * sizeof(long), labs(next_stack().end - *arguments));
}

TEST_F(copy, of_a_thread_ends_with_its_stack_and_leaves_out_a_hole)
{
	for (int i = 0; i < 4; i++)
		run_thread((struct descent){ i & 2 ? 150 << 10 : 40 << 10, 1, i & 1 });
	for (int i = 0; i < 4; i++) {
		struct copied copied = next_stack();

		EXPECT_ENDS_WITH_THREAD(copied);
		EXPECT_EQ(copied.end - copied.start - (i & 1) * getpagesize(), copied.bytes);
	}
}

TEST_F(copy, has_a_page_that_numa_balancing_has_hidden)
{
	bool is_balanced = !access("/proc/sys/kernel/numa_balancing", F_OK);
	struct copied copied;

	run_thread((struct descent){ 150 << 10, 1, .has_hidden_page = true });
	copied = next_stack();
	EXPECT_ENDS_WITH_THREAD(copied);
	EXPECT_EQ(copied.end - copied.start - !is_balanced * getpagesize(), copied.bytes);
}

TEST_F(copy, of_a_handler_ends_with_its_alternate_stack)
{
	const struct sigaction action = { .sa_handler = read_in_handler, .sa_flags = SA_ONSTACK };

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE }, NULL);
	sigaction(SIGUSR1, &action, NULL);
	raise(SIGUSR1);
	EXPECT_EQ(stack + STACK_SIZE, next_stack().end);
}

TEST_F(copy, of_a_stack_with_no_known_end_is_one_record)
{
	ucontext_t inner, outer;

	getcontext(&inner);
	inner.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE };
	inner.uc_link = &outer;
	makecontext(&inner, read_a_block, 0);
	swapcontext(&outer, &inner);
	EXPECT_EQ(IOTRACE_MAX_STACK_SIZE, next_stack().bytes);
}

TEST_F(copy, has_every_byte_and_with_a_mirror_writes_only_the_new_ones)
{
	static char rooms[8][30000];
	char room[sizeof(*rooms)];

	for (size_t i = 0; i < sizeof(room); i++)
		room[i] = random();
	for (int i = 0; i < 8; i++) {
		for (int j = 0; j < i; j++)
			room[random() % sizeof(room)]++;
		memcpy(rooms[i], room, sizeof(room));
		asm volatile("" : : "r"(room) : "memory");
		read_a_block();
	}
	for (int i = 0; i < 8; i++) {
		struct copied copied = next_stack();

		ASSERT_LE(room + sizeof(room), copied.end);
		EXPECT_EQ(0, memcmp(copied.data + (room - copied.start), rooms[i], sizeof(room)));
		if (variant->flags)
			EXPECT_EQ(i > 0, copied.written < 1024);
	}
}

TEST_F(copy, is_shallow_and_counted_when_the_buffer_fills)
{
	int whole = 0, shallow = 0;

	run_thread((struct descent){ 150 << 10, 10, .changes = true });
	for (struct copied copied; (copied = next_stack()).start;) {
		whole += copied.bytes > 150 << 10;
		shallow += copied.bytes >= 15 << 10 && copied.bytes < 150 << 10;
	}
	EXPECT_LT(0, whole);
	EXPECT_LT(0, shallow);
	EXPECT_EQ(10, whole + shallow);
	ASSERT_EQ(0, client_command(&client, IOTRACE_CMD_GET, id));
	EXPECT_EQ(shallow, client_number(&client, IOTRACE_A_CONTEXT_LOST));
}

TEST_HARNESS_MAIN
