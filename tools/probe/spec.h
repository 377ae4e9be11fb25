/* SPDX-License-Identifier: GPL-2.0 */
/* What the user asked to have probed, as typed, and how its values are to be shown. */
#ifndef PROBE_SPEC_H
#define PROBE_SPEC_H

#include "base/text.h"
#include "elf/usdt.h"

struct probe_spec {
	struct strings usdt;  /* GLOB[@FILE] */
	struct strings funcs; /* likewise */
	struct strings no_funcs;
	struct strings spans;	/* see struct span_spec */
	struct strings args;	/* GLOB=FORMAT,... */
	struct strings retvals; /* GLOB=FORMAT */
	bool auto_args;
};

void probe_spec_deinit(struct probe_spec *spec);

enum shown_as {
	SHOWN_AS_DECLARED,
	SHOWN_AS_INT, /* of a register: as 32 bits if the upper half is clear */
	SHOWN_AS_INT32,
	SHOWN_AS_INT64,
	SHOWN_AS_UINT,
	SHOWN_AS_UINT32,
	SHOWN_AS_HEX,
	SHOWN_AS_CHAR,
	SHOWN_AS_STRING,
	SHOWN_AS_FILE, /* the one behind a descriptor */
	SHOWN_NOT,
	/* No format gives these. */
	SHOWN_AS_TYPED, /* as DWARF declares it */
	SHOWN_AS_MORE,	/* stands for further arguments */
};

struct formats {
	char *glob;
	size_t count;
	u8 items[USDT_MAX_ARGS];   /* enum shown_as */
	u8 lengths[USDT_MAX_ARGS]; /* of a string: the argument that has it, from 1; or 0 */
	bool used;
};

/* The caller frees the glob, if this succeeds. */
int probe_formats_parse(const char *text, struct formats *formats);
int probe_formats_check(const char *text);

/* BEGIN,END or the name of a pair, and then perhaps ,argN or ,argN=argM. */
struct span_spec {
	const char *typed;
	struct strings ends; /* GLOB[@FILE]; one for a pair */
	u8 keys[2];	     /* BEGIN's argument and END's, from 1; or both 0 */
};

/* The caller frees the ends, in either case. */
int span_spec_parse(const char *text, struct span_spec *span);
int span_spec_check(const char *text);

#endif
