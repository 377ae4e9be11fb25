/* SPDX-License-Identifier: GPL-2.0 */
/* Names to offer for a glob that matches nothing. */
#ifndef ELF_SUGGEST_H
#define ELF_SUGGEST_H

#include "base/text.h"

/* The best first. */
enum likeness {
	LIKE_SLIP,
	LIKE_PART,
	LIKENESS_COUNT,
};

bool looks_like(const char *glob, const char *name, enum likeness how);
/* Adds @name, unless it is there or there are enough. */
int suggest(struct strings *near, const char *name);

#endif
