/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A call that leaves by a jump goes on until what it jumped to returns. That is seen if the target
 * has sites on its exits, or if there is one where the return lands. Else the call ends at its jump.
 * plan_tails.c chooses those sites, and tails.c decides at each jump.
 */
#ifndef PROBE_TAILS_H
#define PROBE_TAILS_H

#include "elf/landings.h"
#include "probe/lookouts.h"

/* A function that has sites on its exits. It is traced, or else its point is a lookout. */
struct timed_function {
	struct plan_file *file;
	struct elf_function function;
	struct point *point;
	bool may_vanish; /* into code that is not traced, by one jump or by several */
	bool lands;	 /* as far as can be told, every call of it has an exact landing */
};

/* Adds what is needed to follow the tail calls of the plan's timed functions. */
int plan_tails(struct plan *plan);
/* The one that a jump to @address enters, or NULL. */
const struct timed_function *plan_timed_at(const struct plan *plan, const struct plan_file *file,
					   u64 address);

/* A trace that fits without the sites for its tail calls is not refused for their sake. */
static inline bool plan_has_room_to_land(const struct plan *plan)
{
	return plan->nr_sites < IOTRACE_MAX_SITES / 2;
}

/*
 * A landing for the calls of @callee, unless there is one, or the site is armed and cannot serve.
 * One that is not exact is a lookout. @added gets its point, or NULL.
 */
int plan_add_landing(struct plan *plan, struct plan_file *file, u64 offset, struct point *callee,
		     bool is_exact, struct point **added);

/* From plan_funcs.c. */
int plan_add_exits(struct plan *plan, struct plan_file *file, struct point *point);
bool plan_excludes(const struct plan *plan, const struct elf_function *function);

/* Zeroed, it knows nothing yet. */
struct tails {
	struct importer_places importers;
	struct lookouts lookouts;
};

/* The exit @role is taken, and is a jump. */
int tails_leave(struct tails *tails, const struct plan *plan, struct calls *calls,
		const struct role *role, const struct values *values, const struct moment *moment);

#endif
