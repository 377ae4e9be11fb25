// SPDX-License-Identifier: GPL-2.0
/*
 * usage: maker EVENTS FILES plain|compress [ios]
 *
 * Writes a made-up recording to standard output, with the tool's own writer: 32 threads make calls,
 * each with three I/Os and a wait, at 100,000 events a second. They go through so many files in turn.
 *
 * With "ios" there are only I/Os. 32 processes of four programs move among 16 CPUs. They read and
 * write 4 to 32 KiB at random places in those files, each of which is 1 GiB on a disk of 1 TiB.
 */
#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/units.h"
#include "event/compose.h"
#include "event/stream.h"
#include "event/wait.h"
#include "recording/writer.h"

#define BEGIN_NS      (100 * NSEC_PER_SEC)
#define CALL_NS	      (50 * NSEC_PER_USEC)
#define EVENTS_A_CALL 5
#define CALLS_A_FILE  4
/* One I/O in this many takes a second. */
#define RARE 1000003
#define DISK IOTRACE_DEV(259, 0)

static struct stream stream;
static union record_space space;

static void check(int ret)
{
	if (ret)
		errx(1, "%s", error_text());
}

static __printf(1, 2) u64 name(const char *format, ...)
{
	char text[128];
	va_list args;
	u64 id;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	check(stream_put_name(&stream, text, &id));
	return id;
}

static void put_io(const struct record_hit *call, u64 file, u64 stack, u64 end_ns)
{
	static u64 count;
	struct iotrace_rec_io_origin row = {
		.io = { .dev = DISK, .bytes = 4096, .comm = "server", .op = random() % 2 },
		.detail = { .file = file, .content = IOTRACE_CONTENT_FILE, .stack = stack },
		.origin = { .process = "server" },
	};

	row.io.rec = RECORD_HEADER(IOTRACE_REC_IO, row, end_ns);
	row.io.flags = IOTRACE_IO_DETAIL | IOTRACE_IO_ORIGIN;
	row.io.pid = call->pid;
	row.io.tid = call->tid;
	row.io.sector = random();
	row.io.start_ns = end_ns - (++count % RARE ? 20000ULL + (random() % 30000 << random() % 6) :
						     NSEC_PER_SEC);
	row.io.issue_ns = row.io.start_ns + 1000;
	row.detail.function = call->name;
	check(stream_put(&stream, &row.io.rec));
}

static void put_wait(const struct record_hit *call, u64 file, u64 end_ns)
{
	struct record_wait *wait = (void *)&space;

	*wait = (struct record_wait){ .start_ns = call->start_ns,
				      .duration_ns = 1000 + random() % 30000,
				      .file = file,
				      .syscall = name("pread64"),
				      .pid = call->pid,
				      .tid = call->tid,
				      .comm = "server",
				      .process = "server",
				      .nr_parts = 1 };
	wait->rec = RECORD_HEADER(RECORD_WAIT, *wait, end_ns);
	wait->parts[0] =
		(struct wait_part){ .ns = wait->duration_ns, .dev = DISK, .cause = CAUSE_DEVICE };
	record_close(&wait->rec, wait->parts + 1);
	check(stream_put(&stream, &wait->rec));
}

static void put_call(u64 number, u64 files)
{
	u64 start_ns = BEGIN_NS + number * CALL_NS, which = number / CALLS_A_FILE % files;
	struct record_hit call = { .start_ns = start_ns, .pid = 100, .comm = "server" };
	const struct iotrace_rec_file *named;
	u64 file, stack;
	char path[64];

	snprintf(path, sizeof(path), "/srv/data/table_%llu.db", which);
	named = file_record(&space, start_ns, path);
	file = named->id;
	check(stream_put(&stream, &named->rec));
	stack = name("pread64 [libc.so.6]\nread_block_%llu (table.c:7)\nserve (main.c:40)", which);
	call.rec = RECORD_HEADER(RECORD_ENTER, call, start_ns);
	call.tid = 100 + random() % 32;
	call.name = name("function_%ld", random() % 200);
	check(stream_put(&stream, &call.rec));
	for (u64 i = 1; i <= 3; i++)
		put_io(&call, file, stack, start_ns + i * CALL_NS / 5);
	put_wait(&call, file, start_ns + 4 * CALL_NS / 5);
	call.rec = RECORD_HEADER(RECORD_CALL, call, start_ns + 4 * CALL_NS / 5);
	check(stream_put(&stream, &call.rec));
}

static void put_random_io(u64 end_ns, u64 files)
{
	static const char programs[][IOTRACE_COMM_SIZE] = { "postgres", "java", "redis-server",
							    "clickhouse-serv" };
	static u32 cpus[32];
	u64 task = random() % ARRAY_SIZE(cpus), which = random() % files;
	struct iotrace_rec_io_origin row = {
		.io = { .dev = DISK, .op = !(random() % 3), .pid = 20000 + 37 * task },
		.detail = { .content = IOTRACE_CONTENT_FILE, .flags = IOTRACE_DETAIL_OFFSET },
	};
	const struct iotrace_rec_file *named;
	char path[64];

	snprintf(path, sizeof(path), "/srv/data/table_%llu.db", which);
	named = file_record(&space, end_ns, path);
	check(stream_put(&stream, &named->rec));
	if (!(random() % 10))
		cpus[task] = random() % 16;
	row.io.rec = RECORD_HEADER(IOTRACE_REC_IO, row, end_ns);
	row.io.rec.cpu = cpus[task];
	row.io.flags = IOTRACE_IO_DETAIL | IOTRACE_IO_ORIGIN | (row.io.op ? IOTRACE_IO_SYNC : 0);
	row.io.tid = row.io.pid;
	row.io.cgroup = 5000 + 81 * (task % 4);
	row.io.bytes = random() % 4 ? 8192 : 4096 << random() % 4;
	memcpy(row.io.comm, programs[task % 4], sizeof(row.io.comm));
	memcpy(row.origin.process, row.io.comm, sizeof(row.io.comm));
	row.detail.file = named->id;
	row.detail.offset = random() % (1 << 18) * 4096;
	row.io.sector = ((named->id % 1024 << 30) + row.detail.offset) / 512;
	row.io.issue_ns = end_ns - 20000 - (random() % 60000 << random() % 6);
	row.io.start_ns = row.io.issue_ns - 500 - (random() % 2000 << random() % 5);
	check(stream_put(&stream, &row.io.rec));
}

int main(int argc, char **argv)
{
	struct iotrace_rec_disk disk = { .dev = DISK, .name = "nvme0n1" };
	struct record_begin begin = { .rec = RECORD_HEADER(RECORD_BEGIN, begin, BEGIN_NS),
				      .wall_ns = 1700000000 * NSEC_PER_SEC,
				      .flags = BEGIN_ORIGINS | BEGIN_CALLS | BEGIN_WAITS |
					       BEGIN_STACKS };
	struct record_end end = { 0 };
	struct writer writer;
	bool only_ios = argc == 5 && !strcmp(argv[4], "ios");
	const u64 gap_ns = CALL_NS / EVENTS_A_CALL;
	u64 calls, files;

	if (argc != 4 + only_ios || !parse_u64(argv[1], &calls) || !parse_u64(argv[2], &files) ||
	    !files)
		errx(2, "usage: maker EVENTS FILES plain|compress [ios]");
	if (only_ios)
		begin.flags = BEGIN_ORIGINS;
	calls /= EVENTS_A_CALL;
	check(writer_init_with(&writer, out_stdout(),
			       &(struct writer_options){ .compress =
								 !strcmp(argv[3], "compress") }));
	stream.recorder = &writer.recorder;
	disk.rec = RECORD_HEADER(IOTRACE_REC_DISK, disk, 0);
	check(stream_put(&stream, &disk.rec) ?: stream_put(&stream, &begin.rec));
	for (u64 i = 0; !only_ios && i < calls; i++)
		put_call(i, files);
	for (u64 i = 0; only_ios && i < calls * EVENTS_A_CALL; i++)
		put_random_io(BEGIN_NS + i * gap_ns + random() % gap_ns, files);
	end.rec = RECORD_HEADER(RECORD_END, end, BEGIN_NS + calls * CALL_NS);
	end.events = calls * EVENTS_A_CALL;
	check(stream_put(&stream, &end.rec) ?: stream_end(&stream) ?: out_finish(out_stdout()));
	return 0;
}
