/* SPDX-License-Identifier: GPL-2.0 */
/* The incidents in some folders: each, those that are alike, and those of one moment. */
#ifndef WATCH_LISTING_H
#define WATCH_LISTING_H

#include "base/out.h"
#include "base/text.h"
#include "watch/incident.h"

struct listed {
	struct record_trigger trigger;
	char host[INCIDENT_HOST_SIZE];
	char *path;
	char *began_in; /* the recording that has it as stuck, or NULL */
	size_t folder;	/* its place among those given */
};

/* Those that have one cause and one culprit. */
struct likeness {
	u64 sum_ns; /* first, for sorting */
	u64 count;
	const struct listed *worst, *last;
};

/* A run of the listing's incidents that overlap, on more than one host. */
struct coincidence {
	const struct listed *first, *end;
};

/* Zeroed, it is empty. */
struct listing {
	struct listed *items; /* by the wall clock */
	size_t count;
	struct likeness *groups; /* the costliest first */
	size_t nr_groups;
	struct coincidence *coincidences;
	size_t nr_coincidences;
	bool has_hosts;	   /* more than one */
	u64 nr_unreadable; /* each has had a message */
};

int listing_read(struct listing *listing, const struct strings *folders);
void listing_deinit(struct listing *listing);

/* What it is grouped by: its cause, or else its kind of trigger. */
const char *listed_cause(const struct listed *listed);

/* listing_print.c has these. */
void listing_text(struct out *out, const struct listing *listing);
void listing_json(struct out *out, const struct listing *listing);

#endif
