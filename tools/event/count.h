/* SPDX-License-Identifier: GPL-2.0 */
/* Adds what the filter has kept to a stream's totals. For stream.c and count.c. */
#ifndef EVENT_COUNT_H
#define EVENT_COUNT_H

#include "event/stream.h"

static inline void count_span(struct stream *stream, u64 start_ns, u64 end_ns)
{
	if (unlikely(stream->slow_ns) && end_ns - start_ns >= stream->slow_ns &&
	    !stream->slow_at_ns)
		stream->slow_at_ns = end_ns;
}

/* @covered is what stream_is_covered() says. */
static inline void count_io(struct stream *stream, const struct iotrace_rec_io *io, bool covered)
{
	bool has_start = !(io->flags & IOTRACE_IO_NO_START);
	u64 start_ns = io->start_ns, end_ns = io->rec.time_ns;
	struct totals *totals = &stream->totals;

	totals->events++;
	if (likely(has_start))
		count_span(stream, start_ns, end_ns);
	if (covered) {
		totals->covered++;
		return;
	}
	totals->ios++;
	totals->bytes += io->bytes;
	if (unlikely(io->error))
		totals->errors++;
	if (likely(has_start) && histogram_add(&totals->latency, end_ns - start_ns, NULL))
		totals->out_of_memory = true;
}

static inline void count_hit(struct stream *stream, const struct record_hit *hit)
{
	struct totals *totals = &stream->totals;

	if (hit->rec.type == RECORD_USDT) {
		totals->events++;
		totals->hits++;
	} else if (hit->rec.type == RECORD_CALL) {
		totals->events++;
		totals->calls++;
		if (unlikely(stream->slow_ns) && call_is_timed(hit))
			count_span(stream, hit->start_ns, hit->rec.time_ns);
	}
}

#endif
