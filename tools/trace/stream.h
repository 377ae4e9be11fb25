/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Takes the records of a trace, live or recorded, keeps its context and totals,
 * and passes on what the filter keeps. No sink can tell where they came from.
 */
#ifndef TRACE_STREAM_H
#define TRACE_STREAM_H

#include "trace/brief.h"
#include "trace/context.h"
#include "trace/filter.h"
#include "trace/totals.h"
#include "trace/writer.h"

struct stream;

/*
 * Shows a stream. Only put is needed. It gets BEGIN, once begin has accepted the context,
 * and then the momentary records and losses in time order. end follows, even after a cut.
 */
struct view {
	int (*begin)(struct view *view, struct stream *stream);
	void (*put)(struct view *view, struct stream *stream, const struct iotrace_rec *rec);
	/* Live, ten times a second: nothing from before @now_ns is still to come. */
	void (*tick)(struct view *view, struct stream *stream, u64 now_ns);
	void (*end)(struct view *view, struct stream *stream);
	struct out *out; /* or NULL */
	/* A view sets one of these to get no more: the second to what fail() returned. */
	bool done;
	int error;
};

/* Zero it, then set any of the first four. */
struct stream {
	struct filter *filter;
	struct writer *writer;
	struct view *view;
	u64 slow_ns; /* an I/O or call that takes this long sets slow_at_ns */

	struct context context;
	struct totals totals;
	struct brief brief;
	u64 events_seen; /* before the filter */
	u64 slow_at_ns;
};

/* A name that is used again and again. Set only the text, which must last. */
struct name_ref {
	const char *text;
	u64 id;
	u64 good_until; /* in bytes of names added */
};

/* @rec has passed record_is_valid(). */
int stream_put(struct stream *stream, const struct iotrace_rec *rec);
int stream_put_fact(struct stream *stream, enum fact_key key, const char *text);
int stream_put_lost(struct stream *stream, u64 time_ns, u32 cpu, u32 cause, u64 count);
/* Puts a NAME, unless there was one of late, and gives the ID for the records that follow. */
int stream_put_name(struct stream *stream, const char *text, u64 *id);
int stream_renew_name(struct stream *stream, struct name_ref *ref);

/* Makes ref->id good for the next record. */
static inline int stream_use_name(struct stream *stream, struct name_ref *ref)
{
	return stream->context.names.added < ref->good_until ? 0 : stream_renew_name(stream, ref);
}

/* Whether a total across disks must leave this I/O out, so as to count no byte twice. */
static inline bool stream_is_covered(struct stream *stream, const struct iotrace_rec_io *io)
{
	const struct device_facts *device =
		stream->context.devices ? context_device(&stream->context, io->dev) : NULL;

	return device && device->covered;
}

/* Says that nothing from before @now_ns is still to come. */
int stream_tick(struct stream *stream, u64 now_ns);
void stream_flush(struct stream *stream);
/* Whether a sink can take no more. */
bool stream_is_blocked(const struct stream *stream);
/* Call after the last record. Fails if the view has. */
int stream_end(struct stream *stream);
void stream_deinit(struct stream *stream);

#endif
