// SPDX-License-Identifier: GPL-2.0
#include "probe/tails.h"

/* Wherever a file is mapped, its addresses stay the same modulo this. */
#define SMALLEST_PAGE 4096

/* Gives the address that @role's hit has at @place, as it would be if it were in the same file. */
static bool address_in_file(const struct role *role, const struct values *values, u8 place,
			    u64 *address)
{
	u64 here, there;

	if (!values_get(values, role->address, &here) || !values_get(values, place, &there))
		return false;
	*address = role->exit->address + (there - here);
	return true;
}

/* A name only says what the loader should have chosen. Another library may have taken it. */
static struct point *tails_callee(const struct plan *plan, const struct role *role,
				  const struct values *values)
{
	const struct plan_file *file = role->tail.file;
	struct point *named = role->tail.callee;
	const struct timed_function *timed;
	u64 address;

	if (role->tail.target == NO_VALUE)
		return named;
	if (!address_in_file(role, values, role->tail.target, &address))
		return NULL;
	timed = plan_timed_at(plan, file, address);
	if (timed || !named || named->is_lookout)
		return timed ? timed->point : NULL;
	/* Until its first use, a word of the GOT leads back into the PLT. */
	if (elf_file_locate_code(file->file, address, 1, NULL))
		return elf_functions_at(&file->functions, address) ? NULL : named;
	if (named->scope == &file->name)
		return NULL;
	/* Any variant of an IFUNC will do. */
	return named->sites.is_shared || !((address - named->sites.start) % SMALLEST_PAGE) ? named :
											     NULL;
}

static struct point *tails_landing(struct tails *tails, const struct plan *plan,
				   const struct role *role, const struct values *values)
{
	const struct elf_file *file = role->tail.file->file;
	const struct role *landing = NULL;
	u64 address, offset;

	if (address_in_file(role, values, role->tail.back, &address) &&
	    elf_file_locate_code(file, address, 1, &offset))
		landing = plan_find_role(plan, file, offset, ROLE_LANDING);
	else if (values_get(values, role->tail.back, &address))
		landing = importers_landing(&tails->importers, plan, values->probe->pid, address);
	return landing ? landing->point : NULL;
}

static bool point_is_watched(const struct point *point, const struct moment *moment)
{
	return point && (!point->is_lookout ||
			 lookout_is_posted(&point->lookout, moment->probe->rec.time_ns));
}

static struct lookout *lookout_of(struct point *point)
{
	return point->is_lookout ? &point->lookout : NULL;
}

int tails_leave(struct tails *tails, const struct plan *plan, struct calls *calls,
		const struct role *role, const struct values *values, const struct moment *moment)
{
	struct point *callee = tails_callee(plan, role, values), *landing = NULL;
	u64 address;

	lookouts_count_jump(&tails->lookouts);
	if (!callee || callee->is_lookout)
		landing = tails_landing(tails, plan, role, values);
	if (point_is_watched(landing, moment))
		return calls_tail(calls, moment, (struct tail_call){ NULL, lookout_of(landing) });
	if (point_is_watched(callee, moment))
		return calls_tail(calls, moment, (struct tail_call){ callee, lookout_of(callee) });
	if (!landing && address_in_file(role, values, role->tail.back, &address))
		lookouts_want(&tails->lookouts, role->tail.file, address, role->point);
	return calls_exit(calls, moment, CALL_TAIL);
}
