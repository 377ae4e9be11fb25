// SPDX-License-Identifier: GPL-2.0
#include "analysis/unended.h"

#define SECTOR_BYTES 512

/* 0 for one from before the trace. */
static u64 submit_ns(const struct iotrace_rec_io *io)
{
	return io->flags & IOTRACE_IO_NO_START ? 0 : io_submit_ns(io);
}

int unended_add(struct unended *unended, struct context *context, const struct iotrace_rec *rec)
{
	unended->stuck.limit = UNENDED_MAX;
	unended->has_overflowed |= unended->stuck.count == UNENDED_MAX;
	if (rec->type == IOTRACE_REC_WAITING)
		unended->latest_ns = max_u64(unended->latest_ns, submit_ns((const void *)rec));
	return samples_offer(&unended->stuck, context, rec, 0);
}

/* A merged request has the sectors of all its parts, and the earliest of their starts. */
static bool io_contains(const struct iotrace_rec_io *io, const struct iotrace_rec_io *part)
{
	return !((io->flags | part->flags) & IOTRACE_IO_NO_SECTOR) && io->dev == part->dev &&
	       io->op == part->op && submit_ns(io) <= submit_ns(part) &&
	       part->sector - io->sector < io->bytes / SECTOR_BYTES;
}

/* Whether @sample may be the same I/O, by what stays while an I/O gets its request. */
static bool io_resembles(const struct iotrace_rec_io *io, const struct sample *sample)
{
	const struct record_older *older = (const void *)sample->rec;
	const struct iotrace_rec_io *stuck = (const void *)sample->rec;

	if (sample->rec->type == RECORD_OLDER)
		return older->dev == io->dev && (io->flags & IOTRACE_IO_NO_START);
	return stuck->dev == io->dev && submit_ns(stuck) == submit_ns(io) &&
	       stuck->tid == io->tid && stuck->op == io->op;
}

static bool unended_end_parts(struct samples *stuck, const struct iotrace_rec_io *io)
{
	size_t before = stuck->count;

	for (size_t i = stuck->count; i--;) {
		const struct iotrace_rec *rec = stuck->items[i]->rec;

		if (rec->type == IOTRACE_REC_WAITING && io_contains(io, (const void *)rec))
			samples_remove(stuck, i);
	}
	return stuck->count < before;
}

void unended_end(struct unended *unended, const struct iotrace_rec_io *io)
{
	struct samples *stuck = &unended->stuck;

	if (!stuck->count || submit_ns(io) > unended->latest_ns || unended_end_parts(stuck, io))
		return;
	for (size_t i = 0; i < stuck->count; i++) {
		struct record_older *older = (void *)stuck->items[i]->rec;

		if (!io_resembles(io, stuck->items[i]))
			continue;
		if (older->rec.type == RECORD_OLDER && older->count > 1)
			older->count--;
		else
			samples_remove(stuck, i);
		return;
	}
}

void unended_deinit(struct unended *unended)
{
	samples_clear(&unended->stuck);
	*unended = (struct unended){ 0 };
}
