/* SPDX-License-Identifier: GPL-2.0 */
/* What a timeline keeps of one I/O or wait: its numbers, and a few short texts. */
#ifndef ANALYSIS_SLOW_EVENT_H
#define ANALYSIS_SLOW_EVENT_H

#include "analysis/lasting.h"
#include "analysis/renames.h"

/* What it was, its owner, and its callers. */
#define SLOW_TEXTS 3

struct slow_event {
	u64 whole_ns;
	u64 held_ns;
	u64 end_ns;   /* or when it was last seen */
	u64 queue_ns; /* these two are UINT64_MAX if there is none */
	u64 sector;
	u32 bytes;
	enum lasting_kind kind;
	unsigned int doubts;
	u32 path_len; /* the rest of file is remarks */
	u64 named_ns; /* its file has the name that it had then */
	char *file;   /* not escaped until slow_event_finish() */
	char texts[]; /* escaped, each with a NUL */
};

int slow_event_create(const struct lasting *event, struct slow_event **result);
/* @slow may be NULL. */
void slow_event_destroy(struct slow_event *slow);

/* Gives its file the name that it has after @renames, which is a struct renames. */
int slow_event_follow(struct slow_event *slow, const void *renames);
/* Escapes its file, and cuts it as the other texts are. */
int slow_event_finish(struct slow_event *slow, const void *unused);

#endif
