/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The recording behind the viewer, with its index. Whatever is shown comes from a scan, which
 * plays a stretch of it through a new stream, as 'replay --from --to' would.
 */
#ifndef VIEWER_SOURCE_H
#define VIEWER_SOURCE_H

#include "recording/indexer.h"
#include "recording/reading.h"
#include "recording/writer.h"
#include "viewer/feed.h"

/* What a scan, or anything that needs one, returns if the user has stopped it. */
#define STOPPED 1

struct scan {
	struct view *view;
	u64 from_ns, to_ns;
	bool is_unfiltered;
	bool is_nameless; /* the view asks for no name of a file, function or stack */
	bool is_whole;	  /* the view gets all of the range; otherwise it sets done, or has wants */
	bool (*wants)(struct scan *scan, const struct segment *segment); /* or NULL */
	struct stream *stream;						 /* while it runs */
};

/* It is large. Zero it, then set the first four. */
struct source {
	struct feed *feed; /* or NULL */
	u64 history_size;  /* of a feed in memory */
	/* Is called often during long work, with how far that has come. It returns false to stop it. */
	bool (*goes_on)(void *data, u64 done, u64 total);
	void *data;

	struct reading reading; /* has the reader and the notes, and a filter that keeps all */
	struct reading_spec spec;
	struct filter_spec no_filter;
	struct filter *filter; /* the user's, or NULL */
	struct record_begin begin;
	struct index *index;
	struct overview *whole; /* of all that is indexed, with no filter */
	struct heatmap heat;	/* its heat map, as it was when that was summed up */
	u64 first_ns, last_ns;	/* of what is there to see */
	u64 generation;		/* grows when there is more */
	bool is_damaged;

	/* For a recording with no index of its own. source_grow.c keeps these. */
	struct indexer *indexer;
	struct reader follower;
	struct store {
		struct writer writer;
		struct out out;
	} stores[2];
	bool is_growing;
	bool is_behind;	    /* there is more to index right now */
	bool is_paused;	    /* what is there to see stays as it is */
	bool has_forgotten; /* the start of a feed */
	u64 gap_to;	    /* what came during a pause has been dropped up to this offset */

	struct scan *scan;
	bool is_stopped;
};

/* @spec is copied. Close it in either case. */
int source_open(struct source *source, const struct reading_spec *spec);
void source_close(struct source *source);

/* Makes @filter ready for source->filter. Its range is then in its from_ns and to_ns. */
int source_prepare(struct source *source, struct filter *filter);
int source_scan(struct source *source, struct scan *scan);
/* Reads a time as --from does, a number of seconds since the start, or a time of day. */
int source_parse_time(struct source *source, const char *text, u64 *time_ns);

/* source_grow.c has the rest. */
int source_start_index(struct source *source);
void source_end_index(struct source *source);
/* Indexes what has come, for about @budget_ns. */
int source_grow(struct source *source, u64 budget_ns);
/* Indexes a file until @time_ns or its end. */
int source_reach(struct source *source, u64 time_ns);
/* Makes all that is indexed there to see, unless it is paused. */
int source_publish(struct source *source);
/* Empties a feed's pipe, as far as there is room. Returns the pipe, or -1. */
int source_pump(struct source *source);

#endif
