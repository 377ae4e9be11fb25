// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "event/totals.h"

static u64 whole_ns(const struct iotrace_rec_io *io)
{
	return io->flags & IOTRACE_IO_NO_START ? 0 : io->rec.time_ns - io_submit_ns(io);
}

void totals_add_covered(struct totals *totals, const struct iotrace_rec_io *io)
{
	if (!io_has_origin(io)) {
		totals->covered++;
		return;
	}
	totals->beneath.count++;
	totals->beneath.errors += !!io->error;
	totals->beneath.max_ns = max_u64(totals->beneath.max_ns, whole_ns(io));
}

void totals_add_held(struct totals *totals, const struct iotrace_rec_io *io)
{
	u64 held_ns = io_origin(io)->held_ns;

	totals->held.count++;
	totals->held.sum_ns += held_ns;
	totals->held.max_ns = max_u64(totals->held.max_ns, held_ns);
	totals->held.max_whole_ns = max_u64(totals->held.max_whole_ns, whole_ns(io));
}

void totals_add_tally(struct totals *totals, const struct iotrace_tally *tally)
{
	u64 max_ns = tally->times[IOTRACE_TALLY_LATENCY].max_ns;

	totals->events += tally->count;
	totals->end_ns = max_u64(totals->end_ns, tally->io.rec.time_ns);
	if (io_is_beneath(&tally->io)) {
		totals->beneath.count += tally->count;
		totals->beneath.max_ns = max_u64(totals->beneath.max_ns, max_ns);
		return;
	}
	totals->ios += tally->count;
	totals->bytes += tally->bytes;
	if (tally_add_times(tally, IOTRACE_TALLY_LATENCY, &totals->latency, NULL))
		totals->out_of_memory = true;
}

void totals_add_lost(struct totals *totals, const struct record_lost *lost)
{
	size_t i;

	totals->lost += lost->count;
	/* Causes that are new to us share the name "other", so there is always room. */
	for (i = 0; i < totals->nr_losses; i++)
		if (!strcmp(loss_name(totals->losses[i].cause), loss_name(lost->cause)))
			break;
	if (i == totals->nr_losses)
		totals->losses[totals->nr_losses++].cause = lost->cause;
	totals->losses[i].count += lost->count;
}

int totals_copy(struct totals *copy, const struct totals *totals)
{
	const struct dirty *dirty = &totals->dirty;
	int err;

	*copy = *totals;
	copy->latency = (struct histogram){ 0 };
	copy->dirty.nr_files = 0;
	err = histogram_merge(&copy->latency, &totals->latency, NULL);
	for (size_t i = 0; i < dirty->nr_files && !err; i++)
		err = dirty_add(&copy->dirty, dirty->files[i].path, dirty->files[i].bytes);
	copy->dirty.bytes = dirty->bytes;
	return err;
}

void totals_deinit(struct totals *totals)
{
	histogram_deinit(&totals->latency, NULL);
	dirty_deinit(&totals->dirty);
	*totals = (struct totals){ 0 };
}
