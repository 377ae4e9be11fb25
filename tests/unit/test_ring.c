// SPDX-License-Identifier: GPL-2.0
/* --max-size, from the writer to a replay. */
#include <kselftest_harness.h>
#include <sys/mman.h>

#include "seeded.h"
#include "recording/playback.h"
#include "recording/writer.h"

#define MAX_SIZE (1U << 20)
#define PIDS	 40
#define FILES	 300
#define IOS	 150000
#define IO_SIZE	 32 /* at most, in the file */
#define WANTED	 7  /* a PID */

/* What was written. The I/O with index N has the sector N. */
static struct {
	int fd;
	char path[32];
	struct out out;
	struct writer writer;
	struct stream stream;
	u64 count, lost;
	bool in_family[PIDS + 1];
	bool is_wanted[IOS];
} trace;

struct outcome {
	struct view view;
	u64 first, next; /* sectors */
	u64 wrong;	 /* I/Os that lack a name, or should not be there, or are missing */
	bool only_wanted;
	u64 damaged_parts, events, dropped, lost;
	bool ended;
};

static void put_fork(u32 pid, u32 parent)
{
	struct iotrace_rec_fork fork = { .pid = pid, .parent = parent };

	fork.rec = RECORD_HEADER(IOTRACE_REC_FORK, fork, trace.count + 1);
	trace.in_family[pid] = pid == WANTED || trace.in_family[parent];
	stream_put(&trace.stream, &fork.rec);
}

/* Every name comes once, at the start, where it is soon overwritten. */
static int begin_trace(bool compress)
{
	struct writer_options options = { .compress = compress, .max_size = MAX_SIZE };
	struct record_begin begin = { .rec = RECORD_HEADER(RECORD_BEGIN, begin, 1) };
	union record_space space = { 0 };
	struct iotrace_rec_file *file = (void *)&space;

	trace.fd = memfd_create("ring", 0);
	snprintf(trace.path, sizeof(trace.path), "/proc/self/fd/%d", trace.fd);
	out_init(&trace.out, trace.fd, trace.path);
	if (writer_init_with(&trace.writer, &trace.out, &options))
		return -1;
	trace.stream.recorder = &trace.writer.recorder;
	stream_put(&trace.stream, &begin.rec);
	for (u32 pid = 1; pid <= PIDS; pid++)
		put_fork(pid, pid - 1);
	for (u64 id = 1; id <= FILES; id++) {
		file->rec = RECORD_HEADER(IOTRACE_REC_FILE, *file, 1);
		file->id = id;
		record_close(&file->rec, file->path + sprintf(file->path, "/%llu", id) + 1);
		stream_put(&trace.stream, &file->rec);
	}
	return 0;
}

/* Each fork reuses a PID, often that of an ancestor. */
static void put_ios(u64 count, u64 fork_every)
{
	for (; count--; trace.count++) {
		struct iotrace_rec_io_detail io = {
			.io = { .sector = trace.count, .flags = IOTRACE_IO_DETAIL },
			.detail = { .file = 1 + seeded_below(FILES), .offset = seeded() },
		};

		if (!seeded_below(fork_every))
			put_fork(1 + seeded_below(PIDS), 1 + seeded_below(PIDS));
		if (!seeded_below(5000)) {
			stream_put_lost(&trace.stream, trace.count + 1, 0, 0, 3);
			trace.lost += 3;
		}
		io.io.rec = RECORD_HEADER(IOTRACE_REC_IO, io, trace.count + 1);
		io.io.cgroup = seeded();
		io.io.pid = 1 + seeded_below(PIDS);
		trace.is_wanted[trace.count] = trace.in_family[io.io.pid];
		stream_put(&trace.stream, &io.io.rec);
	}
}

static void check_io(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
	struct outcome *outcome = (struct outcome *)view;
	const struct iotrace_rec_io *io = (const void *)rec;
	const char *path;

	if (rec->type != IOTRACE_REC_IO)
		return;
	if (!outcome->next)
		outcome->first = outcome->next = io->sector;
	while (outcome->only_wanted && outcome->next < io->sector &&
	       !trace.is_wanted[outcome->next])
		outcome->next++;
	path = context_file(&stream->context, io, NULL);
	outcome->wrong += io->sector != outcome->next || !path ||
			  strtoull(path + 1, NULL, 10) != io_detail(io)->file ||
			  (outcome->only_wanted && !trace.is_wanted[io->sector]);
	outcome->next = io->sector + 1;
}

static struct outcome replay(bool only_wanted)
{
	struct outcome outcome = { .view.put = check_io, .only_wanted = only_wanted };
	struct filter_spec spec = { .nr_pids = only_wanted, .pids = { WANTED } };
	struct stream *stream = calloc(1, sizeof(*stream));
	struct reader reader;
	struct filter filter;

	*stream = (struct stream){ .view = &outcome.view, .filter = &filter };
	if (filter_init(&filter, &spec) || reader_open(&reader, trace.path) ||
	    playback(&reader, stream))
		abort();
	outcome.damaged_parts = reader.damaged_parts;
	outcome.events = stream->totals.events;
	outcome.dropped = stream->totals.dropped;
	outcome.lost = stream->totals.lost;
	outcome.ended = stream->totals.ended;
	reader_close(&reader);
	filter_deinit(&filter);
	stream_deinit(stream);
	free(stream);
	return outcome;
}

/* What is in the file between two writes is what kill -9 leaves. */
static void check_whole(struct __test_metadata *_metadata, bool compress)
{
	struct outcome got = { 0 };

	ASSERT_EQ(0, begin_trace(compress));
	while (trace.count + 9000 <= IOS) {
		put_ios(4000 + seeded_below(5000), 200);
		ASSERT_GE(MAX_SIZE, lseek(trace.fd, 0, SEEK_END));
		got = replay(false);
		ASSERT_EQ(0, got.wrong + got.damaged_parts + got.ended);
		ASSERT_GT(got.next + WRITER_DATA_SIZE / 16, trace.count);
		ASSERT_LE(got.first, got.dropped);
		got = replay(true);
		ASSERT_EQ(0, got.wrong);
		ASSERT_EQ(RECORDING_CUT, recording_state(trace.path));
	}
	EXPECT_LT(0, got.dropped);
}

TEST(is_whole_wherever_it_is_left)
{
	check_whole(_metadata, false);
}

TEST(is_whole_when_compressed)
{
	check_whole(_metadata, true);
}

TEST(keeps_the_newest_and_counts_the_rest)
{
	struct record_end end = { .rec = RECORD_HEADER(RECORD_END, end, IOS) };
	struct outcome got;

	ASSERT_EQ(0, begin_trace(false));
	put_ios(IOS, 20000);
	stream_put(&trace.stream, &end.rec);
	stream_flush(&trace.stream);
	got = replay(false);
	EXPECT_EQ(0, got.wrong + got.damaged_parts + trace.out.error);
	EXPECT_TRUE(got.ended);
	EXPECT_EQ(IOS, got.next);
	EXPECT_EQ(IOS + trace.lost, got.events + got.lost + got.dropped);
	EXPECT_LT(MAX_SIZE * 2 / 3, got.events * IO_SIZE);
	EXPECT_EQ(got.first, writer_dropped(&trace.writer)->events);
	EXPECT_EQ(RECORDING_ENDED, recording_state(trace.path));
}

static void check_origin(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
	struct outcome *outcome = (struct outcome *)view;
	const struct iotrace_rec_io *io = (const void *)rec;
	struct context *context = &stream->context;
	struct container container;
	struct iotrace_share share;

	if (rec->type != IOTRACE_REC_IO)
		return;
	share = io_share(io, 1);
	outcome->next++;
	outcome->wrong += !context_content(context, share.content, share.file, NULL) ||
			  !context_container(context, share.cgroup, &container) ||
			  context_disk_sequence(context, io_origin(io)->above_devs[0]) != 9 ||
			  context_wall(context, rec->time_ns).ns != 1000 + rec->time_ns;
}

TEST(keeps_the_clock_and_the_names_that_origins_use)
{
	struct record_clock clock = { RECORD_HEADER(RECORD_CLOCK, clock, 1), .wall_ns = 1001 };
	struct iotrace_rec_disk disk = { RECORD_HEADER(IOTRACE_REC_DISK, disk, 1), .dev = 3,
					 .sequence = 9, .name = "dm-0" };
	struct record_container container = { RECORD_HEADER(RECORD_CONTAINER, container, 1), 5 };
	struct outcome got = { .view.put = check_origin };
	struct stream stream = { .view = &got.view };
	union record_space space = { 0 };
	struct iotrace_rec_io_origin *io = (void *)&space;
	struct reader reader;

	ASSERT_EQ(0, begin_trace(false));
	stream_put(&trace.stream, &clock.rec);
	stream_put(&trace.stream, &disk.rec);
	stream_put(&trace.stream, &container.rec);
	io->io.flags = IOTRACE_IO_DETAIL | IOTRACE_IO_ORIGIN;
	io->origin = (struct iotrace_origin){ .above_devs = { disk.dev }, .nr_shares = 2 };
	for (u64 time_ns = 1; time_ns < IOS; time_ns++) {
		io->io.rec = RECORD_HEADER(IOTRACE_REC_IO, *io, time_ns);
		io->shares[1].file = 1 + seeded_below(FILES);
		io->shares[1].cgroup = container.cgroup;
		record_close(&io->io.rec, io->shares + 2);
		stream_put(&trace.stream, &io->io.rec);
	}
	stream_flush(&trace.stream);
	ASSERT_EQ(0, reader_open(&reader, trace.path));
	EXPECT_EQ(0, playback(&reader, &stream));
	EXPECT_LT(0, stream.totals.dropped);
	EXPECT_LT(0, got.next);
	EXPECT_EQ(0, got.wrong);
	reader_close(&reader);
	stream_deinit(&stream);
}

TEST_HARNESS_MAIN
