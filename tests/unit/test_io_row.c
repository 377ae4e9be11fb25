// SPDX-License-Identifier: GPL-2.0
#include <kselftest_harness.h>

#include "seeded.h"
#include "output/io_row.h"

#define BEGIN_NS 5000

static struct out out;
static struct rows rows;
static struct stream stream;

/* Of any length, and often just beside a power of ten. */
static u64 any_number(unsigned int most_digits)
{
	u64 power = 1;

	for (u64 digits = seeded_below(most_digits + 1); digits; digits--)
		power *= 10;
	return seeded_below(2) ? power - 1 + seeded_below(2) :
				 (seeded_below(1U << 31) << 31 | seeded_below(1U << 31)) % power;
}

static int name_disk(u32 dev)
{
	struct iotrace_rec_disk disk = { .dev = dev };

	disk.rec = RECORD_HEADER(IOTRACE_REC_DISK, disk, 0);
	snprintf(disk.name, sizeof(disk.name), "d%llu", any_number(19));
	return stream_put(&stream, &disk.rec);
}

static int begin(struct strings *lists)
{
	struct record_begin begin = { .rec = RECORD_HEADER(RECORD_BEGIN, begin, BEGIN_NS) };

	out_init(&out, -1, "nowhere");
	rows_init(&rows, FORMAT_TEXT, lists, false, &out);
	stream = (struct stream){ .view = &rows.view };
	return stream_put(&stream, &begin.rec);
}

/* Changes one thing that a row repeats, so that an earlier row's text would be wrong. */
static void change_one(struct iotrace_rec_io *io)
{
	static const char comms[][IOTRACE_COMM_SIZE] = { "fio", "postgres", "caf\xc3\xa9",
							 "\1\2\3\4\5\6\7\10" };

	switch (seeded_below(12)) {
	case 0:
		io->dev = IOTRACE_DEV(8, seeded_below(3));
		break;
	case 1:
		io->pid = seeded_below(3);
		break;
	case 2:
		io->tid = seeded_below(3);
		break;
	case 3:
		memcpy(io->comm, comms[seeded_below(ARRAY_SIZE(comms))], sizeof(io->comm));
		break;
	case 4:
		io->flags = seeded_below(2) ? 0 : (1U << seeded_below(12)) & ~IOTRACE_IO_DETAIL;
		break;
	case 5:
		io->op = seeded_below(3);
		break;
	case 6:
		io->partition = seeded_below(2);
		break;
	default:
		break;
	}
}

static void change_numbers(struct iotrace_rec_io *io)
{
	io->start_ns = any_number(18);
	io->issue_ns = io->start_ns + any_number(12) + 500 * seeded_below(2);
	io->rec.time_ns = io->issue_ns + any_number(12);
	io->sector = any_number(19);
	io->bytes = any_number(9);
}

TEST(a_row_is_what_its_cells_are)
{
	static const char *const choices[] = {
		"+dev",
		"+flags,cpu,tid,partition",
		"lat,op,sector",
		"bytes,comm,time",
		"que,wall,disk,dev,pid",
		"time,start,disk,id,major,minor,comm,task,alias,stacked,cgroup,bytes",
	};
	static char wanted[CELL_SIZE + 4096];

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
		struct iotrace_rec_io io = { .rec = RECORD_HEADER(IOTRACE_REC_IO, io, 0) };
		struct strings lists = { 0 };

		ASSERT_EQ(0, strings_add(&lists, "%s", choices[i]));
		ASSERT_EQ(0, begin(&lists));
		for (int round = 0; round < 20000; round++) {
			char *end = wanted;

			if (!seeded_below(100))
				ASSERT_EQ(0, name_disk(io.dev));
			change_one(&io);
			change_numbers(&io);
			for (size_t column = 0; column < rows.columns.count; column++)
				end = text_cell(end, &rows, column, &stream.context, &io.rec);
			stpcpy(end, "\n");
			out.len = 0;
			io_row_put(&rows, &stream, &io);
			out.data[out.len] = '\0';
			ASSERT_STREQ(wanted, out.data);
		}
		rows_deinit(&rows);
		stream_deinit(&stream);
		strings_deinit(&lists);
	}
}

TEST(numbers_are_what_printf_makes_of_them)
{
	for (int round = 0; round < 100000; round++) {
		u64 number = round ? any_number(19) + 500 * seeded_below(2) : UINT64_MAX;
		u64 us = number / 1000 + (number % 1000 >= 500);
		char wanted[NUMBER_SIZE], got[NUMBER_SIZE];

		snprintf(wanted, sizeof(wanted), "%llu", number);
		*put_decimal(got, number) = '\0';
		ASSERT_STREQ(wanted, got);
		snprintf(wanted, sizeof(wanted), "%llu.%03llu", us / 1000, us % 1000);
		*put_ms(got, number) = '\0';
		ASSERT_STREQ(wanted, got);
	}
}

TEST_HARNESS_MAIN
