/* SPDX-License-Identifier: GPL-2.0 */
/* Every flag: its spelling, its help, and how its value is read. */
#ifndef CMD_FLAGS_H
#define CMD_FLAGS_H

#include "cmd/options.h"

#define FLAGS_MAX 64

struct flag {
	const char *name;
	char letter; /* or 0 */
	unsigned int groups;
	const char *value; /* what its help calls it, or NULL if it takes none */
	/* A failure's text is put after the flag and its value. */
	int (*set)(void *options, const char *value);
	const char *help;
};

/* Ends with a flag that has no name. */
extern const struct flag flags[];

#endif
