// SPDX-License-Identifier: GPL-2.0
/* What no test can afford at its real size, and an index that lies under sound checksums. */
#include <kselftest_harness.h>
#include <sys/mman.h>

#include "seeded.h"
#include "event/compose.h"
#include "recording/indexer.h"
#include "recording/playback.h"
#include "recording/writer.h"

#define BEGIN_NS 1000

static char path[32];
/* One in this many bytes of the index is changed; 0 for none. */
static size_t lies_one_in;

typeof(part_add) __real_part_add, __wrap_part_add;

int __wrap_part_add(struct index_part *part, const void *bytes, size_t size)
{
	u8 *copy = malloc(size + 1);
	int err;

	for (size_t i = 0; i < size; i++)
		copy[i] = lies_one_in && !seeded_below(lies_one_in) ? seeded() : ((u8 *)bytes)[i];
	err = __real_part_add(part, copy, size);
	free(copy);
	return err;
}

/* I/O number N ends N after BEGIN, and has a segment to itself. Every tenth names its file. */
static int write_file(u64 count)
{
	struct record_begin begin = { .rec = RECORD_HEADER(RECORD_BEGIN, begin, BEGIN_NS) };
	struct record_end end = { .rec = RECORD_HEADER(RECORD_END, end, BEGIN_NS + count) };
	struct iotrace_rec_io_detail row = { .io.flags = IOTRACE_IO_DETAIL };
	static union record_space space;
	int fd = memfd_create("recording", 0);
	static struct out out;
	struct writer writer;
	char name[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	out_init(&out, fd, path);
	writer_init_with(&writer, &out, &(struct writer_options){ 0 });
	writer.indexer->bytes = INDEXED_SIZE;
	writer.indexer->segment_size = 1;
	writer_put(&writer, &begin.rec);
	for (; end.events < count; end.events++) {
		row.io.rec = RECORD_HEADER(IOTRACE_REC_IO, row, BEGIN_NS + end.events);
		row.io.sector = end.events;
		if (end.events % 10 == 0) {
			snprintf(name, sizeof(name), "/%llu", end.events / 10);
			row.detail.file = file_record(&space, row.io.rec.time_ns, name)->id;
			writer_put(&writer, &space.rec);
		}
		writer_put(&writer, &row.io.rec);
		writer_flush(&writer);
	}
	writer_put(&writer, &end.rec);
	writer_flush(&writer);
	writer_deinit(&writer);
	return fd;
}

struct seen {
	struct view view;
	u64 ios, misnamed;
	size_t nr_segments;
};

static void see(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
	const struct iotrace_rec_io *io = (const void *)rec;
	struct seen *seen = (struct seen *)view;

	if (rec->type != IOTRACE_REC_IO)
		return;
	seen->ios++;
	seen->misnamed += strtoull((context_file(&stream->context, io, NULL) ?: "/-1") + 1, NULL,
				   10) != io->sector / 10;
}

static struct seen read_range(u64 first, u64 count)
{
	struct seen seen = { .view.put = see };
	struct filter_spec spec = { 0 };
	struct filter filter;
	struct stream stream = { .filter = &filter, .view = &seen.view };
	struct reader reader;

	filter_init(&filter, &spec);
	filter_restart(&filter, BEGIN_NS + first, BEGIN_NS + first + count - 1);
	if (!reader_open(&reader, path)) {
		struct overview *overview = calloc(1, sizeof(*overview));

		reader.quiet = true;
		playback_part(&reader, &stream);
		if (reader_index(&reader) && index_load_overview(reader.index, overview))
			seen.nr_segments = reader.index->nr_segments;
		histogram_quantile(&overview->totals.latency, 990);
		overview_deinit(overview);
		free(overview);
		reader_close(&reader);
	}
	stream_deinit(&stream);
	filter_deinit(&filter);
	return seen;
}

TEST(segments_merge_and_still_lead_to_every_event)
{
	const u64 count = SEGMENTS_MAX + 1000;
	int fd = write_file(count);

	for (int i = 0; i < 6; i++) {
		struct seen seen = read_range(i ? seeded_below(count - 25) : count - 25, 25);

		EXPECT_EQ(25, seen.ios);
		EXPECT_EQ(0, seen.misnamed);
		EXPECT_GT(seen.nr_segments, SEGMENTS_MAX / 2);
		EXPECT_LT(seen.nr_segments, SEGMENTS_MAX / 2 + 2000);
	}
	close(fd);
}

/* The sanitizers judge this too. */
TEST(an_index_that_lies_is_harmless)
{
	size_t taken = 0, refused = 0;

	for (int i = 0; i < 150; i++) {
		struct seen seen;
		int fd;

		lies_one_in = 200 << seeded_below(6);
		fd = write_file(40);
		seen = read_range(seeded_below(35), 5);
		EXPECT_LE(seen.ios, 5);
		taken += !!seen.nr_segments;
		refused += !seen.nr_segments;
		close(fd);
	}
	EXPECT_GT(taken, 10);
	EXPECT_GT(refused, 10);
}

TEST_HARNESS_MAIN
