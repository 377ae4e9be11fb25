// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "base/digits.h"
#include "base/error.h"
#include "output/io_row.h"

#define MEMO_BITS 9
#define MEMO_SIZE 64
/* The end of a record, from the PID on, says all about the owner and the operation. */
#define TRAITS_AT   offsetof(struct iotrace_rec_io, pid)
#define TRAITS_SIZE (sizeof(struct iotrace_rec_io) - TRAITS_AT)
/* No column of numbers is as wide as this, and no number twice as long. */
#define NUMBER_WIDTH 16
/* Room for one cell of any kind, or for all the steady ones, and for every number. */
#define ROW_ROOM (CELL_SIZE + (size_t)FIELD_COUNT * 3 * NUMBER_WIDTH)

enum step_kind {
	STEP_OTHER,
	STEP_STEADY,
	STEP_TIME,
	STEP_SECTOR,
	STEP_BYTES,
	STEP_QUE,
	STEP_DEV,
	STEP_LAT,
	STEP_END,
};

#define NO_DEVICE_TIME (IOTRACE_IO_NO_START | IOTRACE_IO_NO_ISSUE | IOTRACE_IO_BIO)

static const u8 kinds[FIELD_COUNT] = {
	[FIELD_TIME] = STEP_TIME,      [FIELD_SECTOR] = STEP_SECTOR,	[FIELD_BYTES] = STEP_BYTES,
	[FIELD_QUE] = STEP_QUE,	       [FIELD_DEV] = STEP_DEV,		[FIELD_LAT] = STEP_LAT,
	[FIELD_DISK] = STEP_STEADY,    [FIELD_ID] = STEP_STEADY,	[FIELD_MAJOR] = STEP_STEADY,
	[FIELD_MINOR] = STEP_STEADY,   [FIELD_PARTITION] = STEP_STEADY, [FIELD_ALIAS] = STEP_STEADY,
	[FIELD_STACKED] = STEP_STEADY, [FIELD_COMM] = STEP_STEADY,	[FIELD_TASK] = STEP_STEADY,
	[FIELD_PID] = STEP_STEADY,     [FIELD_TID] = STEP_STEADY,	[FIELD_OP] = STEP_STEADY,
	[FIELD_FLAGS] = STEP_STEADY,
};

/* One column, or a run of steady ones. */
struct step {
	u8 kind;
	u8 first, count;
	size_t width; /* to pad a number to */
	size_t gap;   /* spaces after it */
};

/* What a step's steady cells were made from, and their text. */
struct memo {
	const struct step *step;
	u64 disk_changes;
	size_t len;
	u32 dev;
	char traits[TRAITS_SIZE];
	char text[MEMO_SIZE];
};

struct io_row {
	struct step steps[FIELD_COUNT + 1];
	struct memo memos[1 << MEMO_BITS];
};

int io_row_create(struct rows *rows)
{
	struct io_row *row = calloc(1, sizeof(*row));
	struct step *end;

	if (!row)
		return fail_memory();
	rows->io_row = row;
	end = row->steps;
	for (size_t i = 0; i < rows->columns.count; i++) {
		bool last = i + 1 == rows->columns.count;
		u8 id = rows->columns.ids[i];

		if (i && kinds[id] == STEP_STEADY && end[-1].kind == STEP_STEADY) {
			end[-1].count++;
			continue;
		}
		*end++ = (struct step){
			.kind = kinds[id],
			.first = i,
			.count = 1,
			.width = last && !fields[id].right ? 0 : fields[id].width,
			.gap = !last,
		};
	}
	end->kind = STEP_END;
	return 0;
}

void io_row_destroy(struct rows *rows)
{
	free(rows->io_row);
	rows->io_row = NULL;
}

static noinline char *put_other(char *at, struct rows *rows, struct stream *stream,
				const struct iotrace_rec_io *io, const struct step *step)
{
	out_end(rows->view.out, text_cell(at, rows, step->first, &stream->context, &io->rec));
	return out_begin(rows->view.out, ROW_ROOM);
}

static noinline char *put_and_remember(char *at, struct rows *rows, struct stream *stream,
				       const struct iotrace_rec_io *io, const struct step *step,
				       struct memo *memo)
{
	char *end = at;

	for (size_t i = 0; i < step->count; i++)
		end = text_cell(end, rows, step->first + i, &stream->context, &io->rec);
	if (end - at <= MEMO_SIZE) {
		*memo = (struct memo){
			.step = step,
			.disk_changes = stream->disk_changes,
			.dev = io->dev,
			.len = end - at,
		};
		memcpy(memo->traits, (const char *)io + TRAITS_AT, TRAITS_SIZE);
		memcpy(memo->text, at, memo->len);
	}
	out_end(rows->view.out, end);
	return out_begin(rows->view.out, ROW_ROOM);
}

static char *put_steady(char *at, struct rows *rows, struct stream *stream,
			const struct iotrace_rec_io *io, const struct step *step)
{
	struct memo *memo;
	u64 mixed;

	/* The flags, the operation and the partition are in the last eight bytes. */
	memcpy(&mixed, (const char *)(io + 1) - sizeof(mixed), sizeof(mixed));
	mixed += ((u64)io->tid << 16) + io->dev + (uintptr_t)step;
	memo = &rows->io_row->memos[mixed * 0x9e3779b97f4a7c15ULL >> (64 - MEMO_BITS)];
	if (unlikely(memo->step != step || memo->disk_changes != stream->disk_changes ||
		     memo->dev != io->dev ||
		     memcmp(memo->traits, (const char *)io + TRAITS_AT, TRAITS_SIZE) != 0))
		return put_and_remember(at, rows, stream, io, step, memo);
	memcpy(at, memo->text, sizeof(memo->text));
	return at + memo->len;
}

/* Pads the cell whose text goes from @at to @end, and returns where the next begins. */
static char *pad_left_aligned(char *at, char *end, const struct step *step)
{
	memset(end, ' ', NUMBER_WIDTH);
	return (end > at + step->width ? end : at + step->width) + step->gap;
}

static noinline char *put_long_span(char *at, u64 ns, const struct step *step)
{
	char text[NUMBER_SIZE];
	size_t len = put_ms(text, ns) - text;
	char *end = at + max_u64(len, step->width);

	memcpy(end - len, text, len);
	*end = ' ';
	return end + step->gap;
}

/* Right-aligned, in a column that has room for 999.999. */
static char *put_span(char *at, u64 ns, const struct step *step)
{
	u32 us = ((u32)ns + 500) / 1000, ms = us / 1000;
	char *end = at + step->width;

	memset(at, ' ', NUMBER_WIDTH);
	if (unlikely(ns >= 999 * NSEC_PER_MSEC))
		return put_long_span(at, ns, step);
	if (ms < 10)
		end[-5] = (char)('0' + ms);
	else
		digits_put_first(end - 7 + (ms < 100), ms);
	return digits_put_fraction(end - 4, us - 1000 * ms) + step->gap;
}

__flatten void io_row_put(struct rows *rows, struct stream *stream, const struct iotrace_rec_io *io)
{
	char *at = out_begin(rows->view.out, ROW_ROOM);
	u64 ns;

	for (const struct step *step = rows->io_row->steps;; step++) {
		switch (step->kind) {
		case STEP_END:
			*at = '\n';
			out_end(rows->view.out, at + 1);
			return;
		case STEP_STEADY:
			at = put_steady(at, rows, stream, io, step);
			continue;
		case STEP_TIME:
			if (unlikely(__builtin_sub_overflow(
				    io->rec.time_ns, stream->context.begin.rec.time_ns, &ns)))
				break;
			at = pad_left_aligned(at, digits_put_ms(at, ns), step);
			continue;
		case STEP_SECTOR:
			if (unlikely(io->flags & IOTRACE_IO_NO_SECTOR))
				break;
			at = pad_left_aligned(at, digits_put(at, io->sector), step);
			continue;
		case STEP_BYTES:
			at = pad_left_aligned(at, digits_put(at, io->bytes), step);
			continue;
		case STEP_QUE:
			if (unlikely(io->flags & NO_DEVICE_TIME))
				break;
			at = put_span(at, io->issue_ns - io->start_ns, step);
			continue;
		case STEP_DEV:
			if (unlikely(io->flags & NO_DEVICE_TIME))
				break;
			at = put_span(at, io->rec.time_ns - io->issue_ns, step);
			continue;
		case STEP_LAT:
			if (unlikely(io->flags & IOTRACE_IO_NO_START))
				break;
			at = put_span(at, io->rec.time_ns - io->start_ns, step);
			continue;
		case STEP_OTHER:
			break;
		default:
			__builtin_unreachable();
		}
		at = put_other(at, rows, stream, io, step);
	}
}
