/* SPDX-License-Identifier: GPL-2.0 */
/* --where: conditions on the values of hits, calls and spans, which must all hold. */
#ifndef EVENT_WHERE_H
#define EVENT_WHERE_H

#include "event/args.h"
#include "event/context.h"

#define WHERE_MAX 16

/* [GLOB:]PLACE OPERATOR OPERAND */
struct condition {
	long double number; /* the operand's; this type holds any 64-bit integer exactly */
	const char *typed, *operand;
	char *glob; /* for the names that it applies to, or NULL for all */
	struct arg_place place;
	u8 orders; /* of the value to the operand, those that meet it */
	bool is_number;
	bool applied, found; /* to some event, and the value in one */
};

/* Zeroed, it is empty. */
struct where {
	size_t count;
	bool has_results;
	bool has_others; /* than the first argument */
	struct condition items[WHERE_MAX];
};

/* @typed must last. Call where_deinit() in either case. */
int where_add(struct where *where, const char *typed);
void where_deinit(struct where *where);

/* An ENTER meets every condition on a result. */
bool where_keeps(struct where *where, struct context *context, const struct record_hit *hit);
/* Whether a condition on a result applies to @hit's call. */
bool where_awaits(const struct where *where, struct context *context, const struct record_hit *hit);
/* Says which conditions never had a value to compare. */
void where_doubt(const struct where *where);

#endif
