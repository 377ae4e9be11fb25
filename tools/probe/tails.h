/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A call that leaves by a jump goes on until what it jumped to returns. That is seen if the target
 * is traced too, or if there is a site where the return lands. Else the call ends at its jump.
 */
#ifndef PROBE_TAILS_H
#define PROBE_TAILS_H

#include "probe/fetched.h"
#include "probe/plan.h"

/* A function that has sites on its exits. */
struct timed_function {
	struct plan_file *file;
	struct elf_function function;
	struct point *point;
	bool may_vanish; /* into code that is not traced, by one jump or by several */
};

/* Adds what is needed to follow the tail calls of @timed, which it sorts. */
int plan_tails(struct plan *plan, struct timed_function *timed, size_t count);

/* A trace that fits without landings is not refused for their sake. */
static inline bool plan_has_room_to_land(const struct plan *plan)
{
	return plan->nr_sites < IOTRACE_MAX_SITES / 2;
}

/* From plan_funcs.c. */
int plan_add_exit(struct plan *plan, struct plan_file *file, struct point *point,
		  const struct elf_site *exit, enum role_kind kind);

/* The exit @role is taken, and is a jump. */
int tails_leave(const struct plan *plan, struct importer_places *places, struct calls *calls,
		const struct role *role, const struct values *values, const struct moment *moment);

#endif
