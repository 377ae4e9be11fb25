// SPDX-License-Identifier: GPL-2.0
/*
 * The rate at which one reader runs out. Generated buffers go through the tool's
 * own merge and stream into a file in memory, as a recording or as rows. Prints
 * I/Os for each second of CPU time, as JSON.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernel/merge.h"
#include "capture/resolver.h"
#include "base/error.h"
#include "output/rows.h"
#include "recording/writer.h"

#define EVENTS	 (1 << 20)
#define CPUS_MAX 128
#define BEGIN_NS NSEC_PER_SEC
#define RUNS	 5
#define CGROUP	 1

static int buffers[CPUS_MAX];

static int memory_file(void)
{
	int fd = memfd_create("reader", 0);

	if (fd < 0)
		err(1, "cannot make a file in memory");
	return fd;
}

/* Ten million I/Os a second in all, each CPU's at random times: the worst case for a merge. */
static int generate(u32 cpu, u32 cpus)
{
	struct iotrace_rec_io_origin whole = {
		.io = { .dev = IOTRACE_DEV(259, 0), .bytes = 4096, .comm = "fio" },
		.origin = { .process = "fio" },
	};
	struct iotrace_rec_io *io = &whole.io;
	static struct out out;

	out_init(&out, memory_file(), "a buffer");
	io->rec = RECORD_HEADER(IOTRACE_REC_IO, whole, BEGIN_NS);
	io->rec.cpu = cpu;
	io->flags = IOTRACE_IO_DETAIL | IOTRACE_IO_ORIGIN;
	io->cgroup = CGROUP;
	io->pid = 10000 + cpu;
	io->tid = io->pid;
	for (u32 i = 0; i < EVENTS / cpus; i++) {
		io->rec.time_ns += random() % (200 * cpus);
		io->issue_ns = io->rec.time_ns - 20000 - random() % 100000;
		io->start_ns = io->issue_ns - random() % 5000;
		io->sector = random();
		out_bytes(&out, &whole, sizeof(whole));
	}
	if (out_finish(&out))
		errx(1, "%s", error_text());
	return out.fd;
}

static int put_header(struct stream *stream)
{
	struct iotrace_rec_disk disk = { .dev = IOTRACE_DEV(259, 0), .name = "nvme0n1" };
	struct record_begin begin = { .rec = RECORD_HEADER(RECORD_BEGIN, begin, BEGIN_NS) };
	u64 space[sizeof(struct iotrace_rec_cgroup) / sizeof(u64) + 1];
	struct iotrace_rec_cgroup *cgroup = (void *)space;

	cgroup->rec = RECORD_HEADER(IOTRACE_REC_CGROUP, *cgroup, BEGIN_NS);
	cgroup->id = CGROUP;
	record_close(&cgroup->rec, stpcpy(cgroup->path, "/") + 1);
	disk.rec = RECORD_HEADER(IOTRACE_REC_DISK, disk, 0);
	return stream_put(stream, &disk.rec)	      ?:
		       stream_put(stream, &begin.rec) ?:
							stream_put(stream, &cgroup->rec);
}

static int put_in_order(void *resolver, const struct iotrace_rec *rec)
{
	if (rec->time_ns < ((struct resolver *)resolver)->stream->totals.end_ns)
		return fail("the merge is out of order");
	return resolver_put(resolver, rec);
}

static u64 time_one_run(u32 cpus, bool print)
{
	struct strings no_fields = { 0 };
	struct stream stream = { 0 };
	struct trace_info info = { 0 };
	struct resolver resolver = { .stream = &stream, .info = &info };
	struct merge merge = { 0 };
	static struct out out;
	struct writer writer = { 0 };
	struct rows rows;
	u64 spent;
	int ret;

	out_init(&out, memory_file(), "the output");
	rows_init(&rows, FORMAT_TEXT, &no_fields, false, &out);
	if (print) {
		stream.view = &rows.view;
	} else {
		if (writer_init_with(&writer, &out, &(struct writer_options){ 0 }))
			errx(1, "%s", error_text());
		stream.recorder = &writer.recorder;
	}
	ret = put_header(&stream) ?: resolver_prepare(&resolver);
	for (u32 cpu = 0; cpu < cpus && !ret; cpu++) {
		lseek(buffers[cpu], 0, SEEK_SET);
		ret = merge_add(&merge, cpu, dup(buffers[cpu]));
	}

	spent = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	ret = ret ?: merge_drain(&merge, UINT64_MAX, put_in_order, &resolver);
	ret = ret ?: stream_end(&stream);
	spent = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - spent;

	if (ret || out_finish(&out))
		errx(1, "%s", error_text());
	if (stream.totals.events != EVENTS)
		errx(1, "%llu of %d I/Os arrived", stream.totals.events, EVENTS);
	close(out.fd);
	merge_deinit(&merge);
	resolver_deinit(&resolver);
	writer_deinit(&writer);
	rows_deinit(&rows);
	stream_deinit(&stream);
	return spent;
}

static u64 best_rate(u32 cpus, bool print)
{
	u64 least = UINT64_MAX;

	for (int run = 0; run < RUNS; run++)
		least = min_u64(least, time_one_run(cpus, print));
	return EVENTS * NSEC_PER_SEC / least;
}

int main(void)
{
	static const u32 sizes[] = { 2, CPUS_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		u32 cpus = sizes[i];

		for (u32 cpu = 0; cpu < cpus; cpu++)
			buffers[cpu] = generate(cpu, cpus);
		printf("%c\"record %u\": %llu, \"print %u\": %llu", i ? ',' : '{', cpus,
		       best_rate(cpus, false), cpus, best_rate(cpus, true));
		for (u32 cpu = 0; cpu < cpus; cpu++)
			close(buffers[cpu]);
	}
	puts("}");
	return 0;
}
