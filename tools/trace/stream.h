/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Takes the records of a trace, live or recorded, keeps its context and totals,
 * and passes on what the filter keeps. No sink can tell where they came from.
 */
#ifndef TRACE_STREAM_H
#define TRACE_STREAM_H

#include "trace/context.h"
#include "trace/filter.h"
#include "trace/totals.h"
#include "trace/writer.h"

struct stream;

/* Shows a stream. It gets BEGIN, then events and losses; any @end follows, even after a cut. */
struct view {
	void (*put)(struct view *view, struct stream *stream, const struct iotrace_rec *rec);
	void (*end)(struct view *view, struct stream *stream);
	struct out *out;
};

/* Zero it, then set any of the first three. */
struct stream {
	struct filter *filter;
	struct writer *writer;
	struct view *view;

	struct context context;
	struct totals totals;
	u64 events_seen; /* before the filter */
};

/* @rec has passed record_is_valid(). */
int stream_put(struct stream *stream, const struct iotrace_rec *rec);
int stream_put_fact(struct stream *stream, enum fact_key key, const char *text);
int stream_put_lost(struct stream *stream, u64 time_ns, u32 cpu, u32 cause, u64 count);

void stream_flush(struct stream *stream);
/* Whether a sink can take no more. */
bool stream_is_blocked(const struct stream *stream);
/* Call after the last record. */
void stream_end(struct stream *stream);
void stream_deinit(struct stream *stream);

#endif
