/* SPDX-License-Identifier: GPL-2.0 */
/* A view that gathers what the page draws, and passes everything on to another. */
#ifndef ANALYSIS_PICTURES_H
#define ANALYSIS_PICTURES_H

#include "analysis/flame.h"
#include "analysis/timeline.h"
#include "event/stream.h"

/* It is large. Zero it before pictures_init(). */
struct pictures {
	struct view view; /* first, so that it can be cast back */
	struct view *next;

	struct timeline timeline;
	struct flame *flame; /* of latency: one of the two below */
	u64 flame_ns;	     /* its sum, with the stacks that had to go */
	u64 flame_ios;

	struct flame with_files, without_files;
	struct nest nest;
};

/* @next has begin, put and end. */
void pictures_init(struct pictures *pictures, struct view *next);
void pictures_deinit(struct pictures *pictures);

#endif
