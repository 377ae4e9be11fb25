/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Takes the records of a trace, live or recorded, keeps its context and totals,
 * and passes on what the filter keeps. No sink can tell where they came from.
 * stages.h lists the stages on the way.
 */
#ifndef EVENT_STREAM_H
#define EVENT_STREAM_H

#include "event/context.h"
#include "event/filter.h"
#include "event/lineage.h"
#include "event/min_call.h"
#include "event/notes.h"
#include "event/sink.h"
#include "event/totals.h"

/* Zero it, then set any of the first seven. */
struct stream {
	struct filter *filter;
	struct recorder *recorder;
	struct view *view;
	u64 slow_ns; /* an I/O, call or wait that takes this long in all sets slow_at_ns */
	struct notes *notes;
	const struct strings *more_filters; /* facts for the recorder alone */
	bool is_glimpse; /* it gets too little of the trace to say what that lacks */

	struct context context;
	struct totals totals;
	struct lineage lineage;
	struct min_call_filter min_call;
	u64 events_seen; /* before the filter */
	u64 lost_seen;
	struct record_since since;	/* the recording's, or all zero */
	bool past_range;		/* an event has come after --to */
	const struct record_hit *noted; /* while a note on a function is put: the call */
	u64 slow_at_ns;
	u64 disk_changes; /* grows when a disk's name or facts may have changed */
	bool is_open;	  /* from BEGIN to END */
};

/* A name that is used again and again. Set only the text, which must last. */
struct name_ref {
	const char *text;
	u64 id;
	u64 good_until; /* in bytes of names added */
};

/* @rec has passed record_is_valid(). */
int stream_put(struct stream *stream, const struct iotrace_rec *rec);
/* For an open stream that has a view and nothing else. */
int stream_put_tally(struct stream *stream, const struct iotrace_tally *tally);
int stream_put_fact(struct stream *stream, enum fact_key key, const char *text);
/* Says @text, of less than IOTRACE_NOTE_SIZE bytes, and puts it as a note for later readers. */
int stream_say(struct stream *stream, u64 time_ns, const char *text);
int stream_put_lost(struct stream *stream, u64 time_ns, u32 cpu, u32 cause, u64 count);
/* Puts a NAME, unless there was one of late, and gives the ID for the records that follow. */
int stream_put_name(struct stream *stream, const char *text, u64 *id);
int stream_renew_name(struct stream *stream, struct name_ref *ref);

/* Whether it, or the recording that it reads, has a filter among the @flags, which spaces part. */
bool stream_has_filter(const struct stream *stream, const char *flags);

/* Stands for momentary records and losses that were passed over, the latest from @last_ns. */
void stream_skip(struct stream *stream, u64 events, u64 lost, u64 last_ns);

/* Where the time that the totals cover begins. It ends at totals.end_ns. */
static inline u64 stream_start_ns(const struct stream *stream)
{
	return stream->totals.from_ns ?: stream->context.begin.rec.time_ns;
}

/* Makes ref->id good for the next record. */
static inline int stream_use_name(struct stream *stream, struct name_ref *ref)
{
	return stream->context.names.added < ref->good_until ? 0 : stream_renew_name(stream, ref);
}

/*
 * Whether a total across disks must leave this I/O out, so as to count no byte twice. Totals count
 * the top of a stack of devices; the filter has taken the devices that it drops out of above_devs.
 * An I/O with no origin does not say what it is a part of, so there they count the bottom.
 */
static inline bool stream_is_covered(struct stream *stream, const struct iotrace_rec_io *io)
{
	const struct device_facts *device;

	if (likely(io_has_origin(io)))
		return io_is_beneath(io);
	device = stream->context.devices ? context_device(&stream->context, io->dev) : NULL;
	return device && device->covered;
}

/* These two are all that an open stream does with an I/O, a hit or a call, but for its options. */
static __always_inline void stream_tally(struct stream *stream, enum record_kind kind,
					 const struct iotrace_rec *rec)
{
	/* These may lie beyond the trace, or come ahead of their time. */
	if (kind != KIND_NOTE && kind != KIND_SINCE && kind != KIND_CLOCK && kind != KIND_TRIGGER)
		stream->totals.end_ns = max_u64(stream->totals.end_ns, rec->time_ns);
	stream->events_seen += kind_class(kind) == CLASS_EVENT;
	if (kind == KIND_LOST)
		stream->lost_seen += ((const struct record_lost *)rec)->count;
}

static __always_inline void stream_count_event(struct stream *stream, enum record_kind kind,
					       const struct iotrace_rec *rec)
{
	if (kind_class(kind) != CLASS_EVENT)
		return;
	if (kind == KIND_IO)
		totals_add_io(&stream->totals, (const void *)rec,
			      stream_is_covered(stream, (const void *)rec));
	else
		stream->totals.of_kind[kind]++;
	stream->totals.events++;
}

/* Says that nothing from before @now_ns is still to come. */
int stream_tick(struct stream *stream, u64 now_ns);
void stream_flush(struct stream *stream);
/* Whether a sink that is needed can take no more. */
bool stream_is_blocked(const struct stream *stream);
/* Call after the last record. Fails if the view has. */
int stream_end(struct stream *stream);
void stream_deinit(struct stream *stream);

#endif
