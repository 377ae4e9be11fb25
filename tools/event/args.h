/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The values of a hit. Each is a byte, with its role above its kind, and then eight
 * bytes, or text that ends in NUL, or nothing. A zero or the record's end closes the list.
 */
#ifndef EVENT_ARGS_H
#define EVENT_ARGS_H

#include <string.h>

#include "event/record.h"

enum arg_kind {
	ARG_UNKNOWN = 1,
	ARG_INT,
	ARG_UINT,
	ARG_HEX,
	ARG_CHAR,
	ARG_FLOAT, /* the bits of a double */
	ARG_STRING,
	ARG_WORD, /* text that is shown without quotes, such as Lua's nil */
};

enum arg_role {
	ROLE_ARGUMENT,
	ROLE_RESULT,
	ROLE_CALLER,	/* the line that called it */
	ROLE_RETURN_AT, /* the line from which it returned */
	ROLE_END_TID,	/* the thread that ended a span, if another began it */
	/* These two only keep the places of the values that follow. */
	ROLE_SKIPPED_ARGUMENT,
	ROLE_SKIPPED_RESULT,
	ROLE_LEG_START,	     /* from when the thread that ended a matched span worked for it */
	ROLE_LOCAL = 13,     /* a variable at its end, as NAME = VALUE */
	ROLE_REQUEST,	     /* see event/script_place.h */
	ROLE_COROUTINE = 15, /* see event/coroutine.h */
};

static inline enum arg_role arg_skipped_role(enum arg_role role)
{
	return role == ROLE_RESULT ? ROLE_SKIPPED_RESULT : ROLE_SKIPPED_ARGUMENT;
}

#define ARG_ROLE_SHIFT 4
#define ARG_TEXT_MAX   1023
/* Of one hit. With the above, it makes any hit fit in a record. */
#define ARGS_MAX 48

struct arg {
	enum arg_role role;
	enum arg_kind kind;
	u64 number;
	const char *text;
};

struct args {
	const u8 *at, *end;
};

static inline struct args args_of(const struct record_hit *hit)
{
	return (struct args){ (const u8 *)hit + hit_args_offset(hit),
			      (const u8 *)hit + hit->rec.size };
}

/* These take a valid record. The second passes over other roles. */
bool args_next(struct args *args, struct arg *arg);
bool args_next_in(struct args *args, enum arg_role role, struct arg *arg);
bool args_are_valid(const struct record_hit *hit);

/* A value as a user names it: argN, or ret or retN for a result. */
struct arg_place {
	enum arg_role role;
	unsigned int number; /* from 1; 0 if the user's is out of range */
};

/* Returns what follows it in @text, or NULL if @text does not begin with one. */
const char *arg_place_parse(const char *text, struct arg_place *place);
/* False if @hit has no such value, or it could not be read. */
bool args_at(const struct record_hit *hit, struct arg_place place, struct arg *arg);

/* Whether @glob matches the name of a function, or PROVIDER:NAME or its NAME. */
bool hit_name_matches(const char *glob, const char *name);

/* Each returns the end of what it wrote. */
static inline u8 *arg_put_unknown(u8 *to, enum arg_role role)
{
	*to = role << ARG_ROLE_SHIFT | ARG_UNKNOWN;
	return to + 1;
}

static inline u8 *arg_put_number(u8 *to, enum arg_role role, enum arg_kind kind, u64 number)
{
	*to = role << ARG_ROLE_SHIFT | kind;
	return mempcpy(to + 1, &number, sizeof(number));
}

u8 *arg_put_text(u8 *to, enum arg_role role, enum arg_kind kind, const char *text);

static inline u8 *arg_put(u8 *to, enum arg_role role, struct arg arg)
{
	if (arg.kind == ARG_UNKNOWN)
		return arg_put_unknown(to, role);
	return arg.kind >= ARG_STRING ? arg_put_text(to, role, arg.kind, arg.text) :
					arg_put_number(to, role, arg.kind, arg.number);
}

#endif
