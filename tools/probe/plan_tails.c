// SPDX-License-Identifier: GPL-2.0
/* The part of a plan that sees the end of a call which has left by a jump. */
#include "base/array.h"
#include "elf/cpu.h"
#include "elf/imports.h"
#include "probe/tails.h"

/* The longest run of tail calls along which a plan looks for one that is not traced. */
#define JUMPS_FOLLOWED 8
/* How many functions that are not traced may get sites on their exits. */
#define LOOKOUT_FUNCTIONS_MAX 1024

/* A jump by name between two traced functions. */
struct jump {
	struct timed_function *from;
	const struct timed_function *to;
};

struct tail_plan {
	struct plan *plan;
	struct jump *jumps;
	size_t nr_jumps;
	struct timed_function *followed; /* the lookouts, until they join the plan's */
	size_t nr_followed;
};

/* Where a jump leads, as far as its file says. */
struct destination {
	u64 address;	      /* in that file, or 0 */
	struct elf_slot slot; /* its address is 0 unless the jump goes through the GOT */
};

static int compare_timed(const void *left, const void *right)
{
	const struct timed_function *a = left, *b = right;

	if (a->file != b->file)
		return (uintptr_t)a->file < (uintptr_t)b->file ? -1 : 1;
	return compare_u64(&a->function.address, &b->function.address);
}

/* As that, but any address inside the second will do, if it is traced. */
static int compare_inside(const void *left, const void *right)
{
	const struct timed_function *key = left, *item = right;

	if (key->file == item->file && !item->point->is_lookout &&
	    key->function.address - item->function.address < item->function.size)
		return 0;
	return compare_timed(key, item);
}

const struct timed_function *plan_timed_at(const struct plan *plan, const struct plan_file *file,
					   u64 address)
{
	const struct timed_function key = { .file = (struct plan_file *)file,
					    .function.address = address };

	return bsearch(&key, plan->timed, plan->nr_timed, sizeof(key), compare_inside);
}

static bool exports(const struct elf_function *function, const char *name)
{
	for (size_t i = 0; i < function->symbol_count; i++)
		if (function->symbols[i].exported && !function->symbols[i].outdated &&
		    (!name || !strcmp(function->symbols[i].name, name)))
			return true;
	return false;
}

static struct destination destination_of(const struct plan_file *file, const struct elf_site *exit)
{
	const struct iotrace_fetch *fetch = &exit->fetch;
	struct destination to = { .address = exit->target };
	struct elf_stubs stubs;
	u64 slot = 0;

	if (exit->target && !elf_functions_at(&file->functions, exit->target)) {
		elf_stubs_init(&stubs, file->file);
		slot = elf_stub_slot(&stubs, exit->target);
	} else if (!exit->target && fetch->base == IOTRACE_REG_SITE && !fetch->index) {
		slot = exit->address + fetch->offset;
	}
	if (slot && elf_slot_at(file->file, slot, &to.slot))
		to.address = to.slot.own;
	return to;
}

static const struct timed_function *plan_traced_at(const struct plan *plan,
						   const struct plan_file *file,
						   const struct destination *to)
{
	const struct timed_function *found = plan_timed_at(plan, file, to->address);

	for (size_t i = 0; to->slot.address && !found && i < plan->nr_timed; i++)
		if (exports(&plan->timed[i].function, to->slot.name))
			found = &plan->timed[i];
	return found;
}

static bool is_tail(const struct elf_site *exit)
{
	return exit->kind == ELF_SITE_TAIL || exit->kind == ELF_SITE_TAIL_IF ||
	       exit->kind == ELF_SITE_INDIRECT;
}

static struct role *role_of_exit(const struct site *site, const struct elf_site *exit)
{
	struct role *role = site->roles;

	while (role->exit != exit)
		role = role->next;
	return role;
}

/* Has the jump @exit fetch all that tails_leave() needs. @callee may be NULL. */
static int tails_describe(struct plan *plan, struct plan_file *file, const struct elf_site *exit,
			  const struct destination *to, struct point *callee)
{
	struct site *site = plan_site(plan, file, exit->offset);
	struct iotrace_fetch bound = fetch_address();
	struct role *role;

	if (!site)
		return ERR_FAILED;
	role = role_of_exit(site, exit);
	role->tail = (struct tail_values){
		.file = file, .callee = callee, .target = NO_VALUE, .back = NO_VALUE
	};
	if (exit->target && !to->slot.address && callee && !callee->is_lookout)
		return 0;
	role->address = site_fetch(site, fetch_address());
	if (!exit->sp_adjust && role->point->sites.abi == ELF_ABI_C)
		role->tail.back = site_fetch(site, cpu.return_address);
	bound.offset = (s64)(to->slot.address - exit->address);
	bound.flags = IOTRACE_FETCH_MEMORY;
	if (!exit->target)
		role->tail.target = role->test;
	else if (to->slot.address && callee)
		role->tail.target = site_fetch(site, bound);
	return 0;
}

static int tails_find_jumps(struct tail_plan *tails, struct timed_function *from)
{
	const struct elf_sites *sites = &from->point->sites;
	int err = 0;

	for (size_t i = 0; i < sites->exit_count && !err; i++) {
		struct jump jump = { from, NULL };
		struct destination to;

		if (!is_tail(&sites->exits[i]))
			continue;
		to = destination_of(from->file, &sites->exits[i]);
		jump.to = plan_traced_at(tails->plan, from->file, &to);
		from->may_vanish |= !jump.to;
		if (jump.to)
			err = array_add(&tails->jumps, &tails->nr_jumps, &jump, sizeof(jump));
	}
	return err;
}

static struct point *plan_add_lookout(struct plan *plan, struct plan_file *file,
				      const struct point *served)
{
	struct point *point = plan_add_point(plan, "", &file->name);

	if (point) {
		point->is_lookout = true;
		point->retval = served->retval;
	}
	return point;
}

int plan_add_landing(struct plan *plan, struct plan_file *file, u64 offset, struct point *callee,
		     bool is_exact, struct point **added)
{
	const struct iotrace_fetch result = { .base = cpu.result, .size = sizeof(u64) };
	struct site *site;
	struct role *role;
	bool is_armed;

	*added = NULL;
	if (!plan_has_room_to_land(plan) || plan_find_role(plan, file->file, offset, ROLE_LANDING))
		return 0;
	site = plan_site(plan, file, offset);
	if (!site)
		return ERR_FAILED;
	is_armed = site->request.cookie < plan->nr_armed;
	if (site->is_dismissed || (is_armed && !site_has_fetch(site, fetch_stack(0))))
		return 0;
	*added = is_exact ? callee : plan_add_lookout(plan, file, callee);
	role = *added ? site_add_role(site, ROLE_LANDING, *added, 1) : NULL;
	if (!role)
		return ERR_FAILED;
	role->stack = site_fetch(site, fetch_stack(0));
	if (callee->result && !is_armed)
		role->result = site_fetch_shown(site, result);
	if (callee->retval)
		site_show(site, role, is_armed ? NULL : &result, callee->retval->items[0], NULL);
	return 0;
}

/* @timed are those of one file. */
static int tails_add_landings(struct plan *plan, struct timed_function *timed, size_t count,
			      size_t sites)
{
	struct elf_landings landings = { 0 };
	struct elf_callee *callees = NULL;
	size_t nr_callees = 0;
	struct point *added;
	int err = 0;

	for (size_t i = 0; i < count && !err; i++) {
		struct elf_callee callee = { .address = timed[i].function.address,
					     .data = &timed[i] };

		callee.is_public = !timed->file->file->is_program &&
				   exports(&timed[i].function, NULL);
		if (timed[i].may_vanish && timed[i].function.abi == ELF_ABI_C)
			err = array_add(&callees, &nr_callees, &callee, sizeof(callee));
	}
	err = err   ?:
		      elf_landings_find(&timed->file->functions, callees, nr_callees, sites,
					&landings);
	for (size_t i = 0; i < landings.count && !err; i++) {
		const struct elf_landing *landing = &landings.items[i];
		const struct timed_function *callee = landing->callee->data;

		err = plan_add_landing(plan, timed->file, landing->offset, callee->point,
				       landing->is_exact, &added);
	}
	for (size_t i = 0; i < nr_callees; i++)
		((struct timed_function *)callees[i].data)->lands =
			callees[i].exact && !callees[i].has_other && !callees[i].is_public;
	free(landings.items);
	free(callees);
	return err;
}

/* Gives the exits of the function at @address sites, if all of them can have one. */
static int tails_follow(struct tail_plan *tails, const struct timed_function *from, u64 address,
			struct point **found)
{
	struct timed_function next = { .file = from->file };
	struct elf_functions *functions = &from->file->functions;
	const struct elf_function *function =
		elf_functions_around(functions, address, &next.function);
	struct plan *plan = tails->plan;
	int err;

	for (size_t i = 0; i < tails->nr_followed && !*found; i++)
		if (tails->followed[i].file == from->file &&
		    tails->followed[i].function.address == address)
			*found = tails->followed[i].point;
	if (*found || !function || function->address != address || function->abi != ELF_ABI_C ||
	    tails->nr_followed == LOOKOUT_FUNCTIONS_MAX || !plan_has_room_to_land(plan) ||
	    plan_excludes(plan, function))
		return 0;
	next.function = *function;
	next.point = plan_add_lookout(plan, from->file, from->point);
	err = next.point ? elf_sites_init(&next.point->sites, functions, function) : ERR_FAILED;
	if (err || next.point->sites.coverage != ELF_COVER_ALL)
		return err;
	*found = next.point;
	return plan_add_exits(plan, from->file, next.point) ?:
		       array_add(&tails->followed, &tails->nr_followed, &next, sizeof(next));
}

/* It takes a copy, since the followed functions may move. */
static int tails_describe_all(struct tail_plan *tails, struct timed_function from)
{
	const struct elf_sites *sites = &from.point->sites;
	int err = 0;

	for (size_t i = 0; i < sites->exit_count && !err; i++) {
		const struct elf_site *exit = &sites->exits[i];
		const struct timed_function *traced;
		struct point *callee = NULL;
		struct destination to;

		if (!is_tail(exit))
			continue;
		to = destination_of(from.file, exit);
		traced = plan_traced_at(tails->plan, from.file, &to);
		if (traced)
			callee = traced->point;
		else if (to.address && !from.lands && !exit->sp_adjust && sites->abi == ELF_ABI_C)
			err = tails_follow(tails, &from, to.address, &callee);
		err = err ?: tails_describe(tails->plan, from.file, exit, &to, callee);
	}
	return err;
}

static int tails_find_vanishing(struct tail_plan *tails)
{
	int err = 0;

	for (size_t i = 0; i < tails->plan->nr_timed && !err; i++)
		err = tails_find_jumps(tails, &tails->plan->timed[i]);
	for (int round = 0; round < JUMPS_FOLLOWED; round++)
		for (size_t i = 0; i < tails->nr_jumps; i++)
			tails->jumps[i].from->may_vanish |= tails->jumps[i].to->may_vanish;
	return err;
}

int plan_tails(struct plan *plan)
{
	struct timed_function *timed = plan->timed;
	struct tail_plan tails = { .plan = plan };
	size_t count = plan->nr_timed, sites = plan->nr_sites;
	int err;

	array_sort(timed, count, sizeof(*timed), compare_timed);
	err = tails_find_vanishing(&tails) ?: plan_importers(plan);
	for (size_t first = 0, end = 0; first < count && !err; first = end) {
		while (end < count && timed[end].file == timed[first].file)
			end++;
		err = tails_add_landings(plan, timed + first, end - first, sites);
	}
	for (size_t i = 0; i < count && !err; i++)
		err = tails_describe_all(&tails, timed[i]);
	for (size_t i = 0; i < tails.nr_followed && !err; i++)
		err = tails_describe_all(&tails, tails.followed[i]);
	for (size_t i = 0; i < tails.nr_followed && !err; i++)
		err = array_add(&plan->timed, &plan->nr_timed, &tails.followed[i], sizeof(*timed));
	array_sort(plan->timed, plan->nr_timed, sizeof(*timed), compare_timed);
	free(tails.jumps);
	free(tails.followed);
	return err;
}
