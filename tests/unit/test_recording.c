// SPDX-License-Identifier: GPL-2.0
#include <kselftest_harness.h>
#include <sys/mman.h>

#include "seeded.h"
#include "recording/reader.h"
#include "recording/writer.h"
#include "base/error.h"

#define RECORDS_MAX 4000

/* What was written. The record with index N has the time N. */
static struct {
	int fd;
	char path[32];
	size_t count, size;
	struct iotrace_rec *records[RECORDS_MAX];
	size_t ends[RECORDS_MAX]; /* in the file */
} file;

struct outcome {
	size_t count;
	u64 damaged_parts;
	bool refused;
	bool altered; /* a record is not as it was written, or is out of order */
	bool has_gap;
};

/* An I/O, an I/O with fields appended, or a type from the future. */
static struct iotrace_rec *make_record(size_t index, size_t largest, bool last)
{
	size_t kind = seeded_below(4), size = sizeof(struct iotrace_rec_io);
	struct iotrace_rec_io *io;

	if (kind < 2 && !last)
		size += 8 * seeded_below(seeded_below(50) ? 4 : (largest - size) / 8 + 1);
	io = malloc(size);
	for (size_t i = 0; i < size; i++)
		((u8 *)io)[i] = seeded();
	io->rec = (struct iotrace_rec){ kind ? IOTRACE_REC_IO : 0x3000, size, 0, index };
	io->start_ns = index / 2;
	io->issue_ns = index;
	io->flags &= ~IOTRACE_IO_DETAIL;
	io->comm[IOTRACE_COMM_SIZE - 1] = '\0';
	if (last)
		io->rec.type = RECORD_END;
	return &io->rec;
}

static int write_file(size_t count, size_t largest, size_t flush_every)
{
	static struct out out;
	struct writer writer;

	file.fd = memfd_create("recording", 0);
	snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
	out_init(&out, file.fd, file.path);
	if (writer_init(&writer, &out))
		return -ENOMEM;
	for (file.count = 0; file.count < count; file.count++) {
		file.records[file.count] =
			make_record(file.count, largest, file.count + 1 == count);
		writer_put(&writer, file.records[file.count]);
		file.ends[file.count] = writer.offset;
		if (writer.chunk.raw_size)
			file.ends[file.count] += sizeof(writer.chunk) + (writer.end - writer.data);
		if ((file.count + 1) % flush_every == 0)
			writer_flush(&writer);
	}
	writer_flush(&writer);
	writer_deinit(&writer);
	file.size = lseek(file.fd, 0, SEEK_END);
	return out.error;
}

static struct outcome read_file(void)
{
	struct outcome outcome = { 0 };
	const struct iotrace_rec *rec;
	struct reader reader;
	u64 next = 0;
	int ret;

	if (reader_open(&reader, file.path))
		return (struct outcome){ .refused = true };
	reader.quiet = true;
	while ((ret = reader_next(&reader, &rec)) > 0) {
		outcome.altered |= rec->time_ns < next || rec->time_ns >= file.count ||
				   memcmp(rec, file.records[rec->time_ns], rec->size);
		outcome.has_gap |= rec->time_ns != next;
		next = rec->time_ns + 1;
		outcome.count++;
	}
	outcome.refused = ret;
	outcome.damaged_parts = reader.damaged_parts;
	reader_close(&reader);
	return outcome;
}

static bool flip_bit(off_t at, int bit)
{
	u8 byte;

	if (pread(file.fd, &byte, 1, at) != 1)
		return false;
	byte ^= 1 << bit;
	return pwrite(file.fd, &byte, 1, at) == 1;
}

TEST(round_trip_with_unknown_types_and_longer_records)
{
	struct outcome got;

	ASSERT_EQ(0, write_file(RECORDS_MAX, RECORD_SIZE_MAX, 1500));
	ASSERT_LT(2 * OUT_SIZE, file.size);
	got = read_file();
	EXPECT_EQ(RECORDS_MAX, got.count);
	EXPECT_FALSE(got.refused || got.altered || got.damaged_parts);
	EXPECT_EQ(RECORDING_ENDED, recording_state(file.path));
}

TEST(a_cut_at_every_byte_keeps_each_whole_record)
{
	size_t whole = 13, end;

	ASSERT_EQ(0, write_file(whole, 128, 4));
	end = file.ends[whole - 1];
	ASSERT_EQ(file.size, end);
	while (end--) {
		struct outcome got;

		ASSERT_EQ(0, ftruncate(file.fd, end));
		whole -= whole && file.ends[whole - 1] > end;
		got = read_file();
		ASSERT_EQ(end < sizeof(struct file_header), got.refused);
		ASSERT_EQ(whole, got.count);
		ASSERT_FALSE(got.altered || got.has_gap || got.damaged_parts);
		ASSERT_EQ(end < 8 ? RECORDING_NONE : RECORDING_CUT, recording_state(file.path));
	}
}

TEST(damage_at_every_byte_is_found_and_costs_one_chunk)
{
	size_t last_chunk;

	ASSERT_EQ(0, write_file(13, 128, 4));
	last_chunk = file.ends[11];
	for (size_t at = 0; at < file.size; at++) {
		int bit = seeded_below(8);
		struct outcome got;

		ASSERT_TRUE(flip_bit(at, bit));
		got = read_file();
		ASSERT_TRUE(flip_bit(at, bit));
		ASSERT_EQ(at < sizeof(struct file_header), got.refused);
		if (got.refused)
			continue;
		ASSERT_FALSE(got.altered);
		ASSERT_EQ(1, got.damaged_parts);
		ASSERT_EQ(at < last_chunk ? 9 : 12, got.count);
	}
}

TEST(a_checksum_does_not_make_a_record_valid)
{
	struct iotrace_rec_io io = { .rec = { IOTRACE_REC_IO, sizeof(io), 0, 10 } };
	struct iotrace_rec_disk disk = { .rec = { IOTRACE_REC_DISK, sizeof(disk) } };

	EXPECT_TRUE(record_is_valid(&io.rec));
	io.issue_ns = 11;
	EXPECT_FALSE(record_is_valid(&io.rec));
	io.issue_ns = 5;
	io.start_ns = 6;
	EXPECT_FALSE(record_is_valid(&io.rec));
	io.start_ns = 5;
	memset(io.comm, 'x', sizeof(io.comm));
	EXPECT_FALSE(record_is_valid(&io.rec));

	EXPECT_TRUE(record_is_valid(&disk.rec));
	memset(disk.name, 'x', sizeof(disk.name));
	EXPECT_FALSE(record_is_valid(&disk.rec));
}

TEST(no_known_type_is_valid_without_its_fields)
{
	static const u16 types[] = {
		IOTRACE_REC_IO,	  IOTRACE_REC_DISK,    IOTRACE_REC_CGROUP, IOTRACE_REC_FORK,
		RECORD_FACT,	  RECORD_BEGIN,	       RECORD_LOST,	   RECORD_END,
		RECORD_SINCE,	  RECORD_NAME,	       RECORD_DEVICE,	   RECORD_OLDER,
		RECORD_USDT,	  RECORD_ENTER,	       RECORD_CALL,	   IOTRACE_REC_SUBMIT,
		IOTRACE_REC_DROP, IOTRACE_REC_WAITING, IOTRACE_REC_FILE,   IOTRACE_REC_NOTE,
	};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		struct iotrace_rec rec = { types[i], sizeof(rec) };

		EXPECT_FALSE(record_is_valid(&rec));
	}
}

TEST_HARNESS_MAIN
