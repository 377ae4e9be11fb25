/* SPDX-License-Identifier: GPL-2.0 */
/* The values that the module fetched at a hit, and how a role shows them. */
#ifndef PROBE_FETCHED_H
#define PROBE_FETCHED_H

#include "probe/calls.h"

struct values {
	const struct iotrace_rec_probe *probe;
	const char *strings[IOTRACE_MAX_VALUES]; /* only those that the site asks for are set */
	const struct hit_stacks *stacks;	 /* or NULL */
};

/* False if @probe is too short for what @site asks for. */
bool values_init(struct values *values, const struct site *site,
		 const struct iotrace_rec_probe *probe);

static inline bool values_get(const struct values *values, u8 place, u64 *value)
{
	bool known = place != NO_VALUE && !(values->probe->unread >> place & 1);

	*value = known ? values->probe->values[place] : 0;
	return known;
}

/* Writes what @role shows, as in event/args.h, and returns its end. */
u8 *values_show(u8 to[MOMENT_VALUES_SIZE], const struct role *role, const struct values *values);
struct span_key values_key(const struct role *role, const struct values *values);

#endif
