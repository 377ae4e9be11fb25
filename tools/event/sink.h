/* SPDX-License-Identifier: GPL-2.0 */
/* The two ends of a stream. Higher layers supply them, each as the first member of its own state. */
#ifndef EVENT_SINK_H
#define EVENT_SINK_H

#include "base/out.h"
#include "event/kinds.h"

struct iotrace_tally;
struct stream;

/*
 * Shows a stream. Only put is needed. It gets BEGIN, once begin has accepted the context,
 * and then the momentary records and losses in time order. end follows, even after a cut.
 * A note may be from before BEGIN, or from after the end of the trace.
 */
struct view {
	int (*begin)(struct view *view, struct stream *stream);
	void (*put)(struct view *view, struct stream *stream, const struct iotrace_rec *rec);
	/* Only if the trace was asked for tallies. */
	void (*put_tally)(struct view *view, struct stream *stream,
			  const struct iotrace_tally *tally);
	/* Live, ten times a second: nothing from before @now_ns is still to come. */
	void (*tick)(struct view *view, struct stream *stream, u64 now_ns);
	void (*end)(struct view *view, struct stream *stream);
	struct out *out;     /* or NULL */
	bool prints_rows;    /* to out, all along */
	bool is_about_waits; /* so the summary need not go into the I/O */
	/* A view sets one of these to get no more: the second to what fail() returned. */
	bool done;
	int error;
};

/* Stores a stream. It gets records of every kind. Its failures stick in out. */
struct recorder {
	/* @class is that of the record's kind. */
	void (*put)(struct recorder *recorder, const struct iotrace_rec *rec,
		    enum record_class class);
	/* Hands all that was put to the kernel, so that it survives the tool. */
	void (*flush)(struct recorder *recorder);
	struct out *out;
};

#endif
