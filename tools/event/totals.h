/* SPDX-License-Identifier: GPL-2.0 */
/* What a stream came to. Zeroed, it is empty. */
#ifndef EVENT_TOTALS_H
#define EVENT_TOTALS_H

#include "base/histogram.h"
#include "base/hot.h"
#include "event/dirty.h"
#include "event/kinds.h"
#include "event/tally.h"

#define TOTALS_CAUSES 8

/* What was lost besides events. */
struct lacks {
	u64 context;	      /* names, stacks, forks and marks */
	u64 writeback_owners; /* that were needed, and had been forgotten */
	u64 files;	      /* that were written, and so lost their probes */
	u64 sleeps;	      /* each of which may have been a part of a wait */
	u64 file_ops;	      /* IOTRACE_UNSEEN_*: the kinds of which some were not even counted */
};

/* Whether @lost events and @lacks fail --strict. */
static inline bool has_loss(u64 lost, const struct lacks *lacks)
{
	return lost || lacks->context || lacks->writeback_owners || lacks->files || lacks->sleeps ||
	       lacks->file_ops;
}

struct totals {
	u64 events; /* that the filters kept: the sum of ios, covered, beneath and of_kind */
	u64 ios;
	u64 covered; /* I/Os with no origin, of stacked devices; the devices beneath count them */
	struct {
		u64 count, errors;
		u64 max_ns; /* of the whole time */
	} beneath;	    /* parts of I/Os that are counted on the devices above */
	struct {
		u64 count, sum_ns, max_ns;
		u64 max_whole_ns;
	} held;			      /* those of ios that were held before the disk */
	u64 of_kind[NR_RECORD_KINDS]; /* the events other than I/O */
	u64 bytes;		      /* this, errors and latency are of ios */
	u64 errors;
	u64 stuck;
	u64 waited_ns, stalls;
	u64 filtered;
	u64 hidden;
	u64 lost;
	u64 in_flight;
	struct lacks lacks;
	u64 dropped; /* events and losses that --max-size pushed out */
	u64 from_ns; /* where --from or --max-size makes it begin after BEGIN; else 0 */
	u64 end_ns;  /* if cut short, the time of the last record. stream_end() cuts it to --to */
	u64 reason;  /* an enum end_reason */
	bool ended;  /* else filtered, hidden and in_flight lack the module's part */

	struct {
		u32 cause;
		u64 count;
	} losses[TOTALS_CAUSES];
	size_t nr_losses;

	struct dirty dirty;

	struct histogram latency; /* of those whose start is known */
	bool out_of_memory;	  /* latency lacks a value, so stream_end() fails */
};

void totals_add_covered(struct totals *totals, const struct iotrace_rec_io *io);
void totals_add_held(struct totals *totals, const struct iotrace_rec_io *io);

/* @covered is what stream_is_covered() says. */
static inline void totals_add_io(struct totals *totals, const struct iotrace_rec_io *io,
				 bool covered)
{
	if (covered) {
		totals_add_covered(totals, io);
		return;
	}
	totals->ios++;
	totals->bytes += io->bytes;
	if (unlikely(io->error))
		totals->errors++;
	if (unlikely(io_origin(io)->held_ns))
		totals_add_held(totals, io);
	if (likely(!(io->flags & IOTRACE_IO_NO_START)) &&
	    histogram_add(&totals->latency, io->rec.time_ns - io->start_ns, NULL))
		totals->out_of_memory = true;
}

void totals_add_tally(struct totals *totals, const struct iotrace_tally *tally);

/* The longest of ios, with the time for which it was held. */
static inline u64 totals_max_whole_ns(const struct totals *totals)
{
	return max_u64(totals->latency.max, totals->held.max_whole_ns);
}

void totals_add_lost(struct totals *totals, const struct record_lost *lost);
/* @copy is empty. */
int totals_copy(struct totals *copy, const struct totals *totals);
/* Leaves it empty. */
void totals_deinit(struct totals *totals);

#endif
