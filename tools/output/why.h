/* SPDX-License-Identifier: GPL-2.0 */
/* The view of 'why': stalls as they come, and the verdict at the end. */
#ifndef OUTPUT_WHY_H
#define OUTPUT_WHY_H

#include "analysis/verdict.h"

struct why {
	struct view view; /* first, so that it can be cast back */
	enum format format;
	bool color;
	const char *source; /* for a message */
	struct verdict verdict;
};

void why_init(struct why *why, enum format format, bool color, struct out *out, const char *source);
/* Also if it is only zeroed. */
void why_deinit(struct why *why);

#endif
