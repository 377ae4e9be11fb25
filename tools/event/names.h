/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Names by number, in bounded memory: past NAMES_BUDGET the oldest go. What is
 * kept depends only on the calls of names_set() that returned 1, so a recording
 * needs no others. Zeroed, it is empty.
 */
#ifndef EVENT_NAMES_H
#define EVENT_NAMES_H

#include "base/base.h"

#define NAMES_BUDGET (4U << 20)
/* What a name costs besides its text. Not sizeof: a replay must not depend on who built the tool. */
#define NAME_OVERHEAD 96

struct name;
struct name_slot;

struct names {
	struct name *table; /* a list, from the oldest on */
	struct name_slot *slots;
	size_t count, nr_slots;
	size_t bytes; /* in the table */
	u64 added;    /* bytes ever added */
};

/* Returns 1 if it stored the name, 0 if it had it from a short while ago, or an error. */
int names_set(struct names *names, u64 key, const char *text);
/* The same for @size bytes, which may hold several NULs, and end in one. */
int names_set_bytes(struct names *names, u64 key, const char *text, size_t size);
/* Whether that would return 0. */
bool names_is_repeat(struct names *names, u64 key, const char *text, size_t size);
/* NULL if there is none. Valid until the next names_set(). */
const char *names_get(struct names *names, u64 key);
/* What names->added was when the name was stored; 0 if there is none. */
u64 names_added_at(struct names *names, u64 key);
void names_deinit(struct names *names);

#endif
