// SPDX-License-Identifier: GPL-2.0
#include "probe/tails.h"
#include "base/array.h"
#include "elf/cpu.h"
#include "elf/imports.h"
#include "elf/landings.h"

/* The longest run of tail calls along which a plan looks for one that is not traced. */
#define JUMPS_FOLLOWED 8

struct tail_plan {
	struct plan *plan;
	struct timed_function *timed;
	size_t count;
};

/* A direct jump between two of those. */
struct jump {
	struct timed_function *from;
	const struct timed_function *to;
};

static int compare_timed(const void *left, const void *right)
{
	const struct timed_function *a = left, *b = right;

	if (a->file != b->file)
		return (uintptr_t)a->file < (uintptr_t)b->file ? -1 : 1;
	return compare_u64(&a->function.address, &b->function.address);
}

/* As that, but any address inside the second will do. */
static int compare_inside(const void *left, const void *right)
{
	const struct timed_function *key = left, *item = right;

	if (key->file == item->file &&
	    key->function.address - item->function.address < item->function.size)
		return 0;
	return compare_timed(key, item);
}

static bool exports(const struct elf_function *function, const char *name)
{
	for (size_t i = 0; i < function->symbol_count; i++)
		if (function->symbols[i].exported && !function->symbols[i].outdated &&
		    !strcmp(function->symbols[i].name, name))
			return true;
	return false;
}

/* What the direct jump @exit of @from leads to, perhaps through the PLT, if that is timed. */
static const struct timed_function *tails_target(const struct tail_plan *tails,
						 const struct timed_function *from,
						 const struct elf_site *exit)
{
	const struct timed_function key = { .file = from->file, .function.address = exit->target };
	const struct timed_function *found =
		bsearch(&key, tails->timed, tails->count, sizeof(key), compare_inside);
	const char *name = found || elf_functions_at(&from->file->functions, exit->target) ?
				   NULL :
				   elf_import_at(from->file->file, exit->target);

	for (size_t i = 0; name && !found && i < tails->count; i++)
		if (exports(&tails->timed[i].function, name))
			found = &tails->timed[i];
	return found;
}

static bool is_tail(const struct elf_site *exit)
{
	return exit->kind == ELF_SITE_TAIL || exit->kind == ELF_SITE_TAIL_IF ||
	       exit->kind == ELF_SITE_INDIRECT;
}

static const struct site *plan_find_site(const struct plan *plan, const struct elf_file *file,
					 u64 offset)
{
	return table_find(plan->by_place, ((struct site_key){ file, offset }));
}

static struct role *role_of_exit(const struct site *site, const struct elf_site *exit)
{
	struct role *role = site->roles;

	while (role->exit != exit)
		role = role->next;
	return role;
}

static int tails_find_targets(const struct tail_plan *tails, struct timed_function *from,
			      struct jump **jumps, size_t *count)
{
	const struct elf_sites *sites = &from->point->sites;
	int err = 0;

	for (size_t i = 0; i < sites->exit_count && !err; i++) {
		const struct elf_site *exit = &sites->exits[i];
		struct jump jump = { from, NULL };

		if (!is_tail(exit))
			continue;
		jump.to = exit->target ? tails_target(tails, from, exit) : NULL;
		role_of_exit(plan_find_site(tails->plan, from->file->file, exit->offset), exit)
			->tail = (struct tail_values){ .file = from->file->file,
						       .callee = jump.to ? jump.to->point : NULL,
						       .back = NO_VALUE };
		from->may_vanish |= !jump.to;
		if (jump.to)
			err = array_add(jumps, count, &jump, sizeof(jump));
	}
	return err;
}

/* @timed are those of one file. Returns how many landings they have, or an error. */
static int tails_add_landings(struct plan *plan, struct timed_function *timed, size_t count)
{
	struct elf_callee *callees = NULL;
	size_t nr_callees = 0;
	int err = 0, added = 0;

	for (size_t i = 0; i < count && !err; i++) {
		struct elf_callee callee = { timed[i].function.address, &timed[i].point->sites };

		if (timed[i].may_vanish && timed[i].function.abi == ELF_ABI_C)
			err = array_add(&callees, &nr_callees, &callee, sizeof(callee));
	}
	err = err ?: elf_landings_find(&timed->file->functions, callees, nr_callees);
	free(callees);
	for (size_t i = 0; i < count; i++) {
		const struct elf_sites *sites = &timed[i].point->sites;

		for (size_t at = 0;
		     !err && at < sites->landing_count && plan_has_room_to_land(plan);
		     at++, added++)
			err = plan_add_exit(plan, timed->file, timed[i].point, &sites->landings[at],
					    ROLE_LANDING);
	}
	return err ?: added;
}

static int tails_fetch_return_addresses(struct plan *plan, const struct timed_function *timed)
{
	const struct elf_sites *sites = &timed->point->sites;

	for (size_t i = 0; timed->may_vanish && i < sites->exit_count; i++) {
		const struct elf_site *exit = &sites->exits[i];
		struct site *site;
		struct role *role;

		if (!is_tail(exit) || exit->sp_adjust)
			continue;
		site = plan_site(plan, timed->file, exit->offset);
		if (!site)
			return ERR_FAILED;
		role = role_of_exit(site, exit);
		if (role->tail.callee)
			continue;
		role->address = site_fetch(site, fetch_address());
		role->tail.back = site_fetch(site, cpu.return_address);
	}
	return 0;
}

int plan_tails(struct plan *plan, struct timed_function *timed, size_t count)
{
	const struct tail_plan tails = { plan, timed, count };
	struct jump *jumps = NULL;
	size_t nr_jumps = 0;
	int err = 0, imported;

	array_sort(timed, count, sizeof(*timed), compare_timed);
	for (size_t i = 0; i < count && !err; i++)
		err = tails_find_targets(&tails, &timed[i], &jumps, &nr_jumps);
	for (int round = 0; round < JUMPS_FOLLOWED; round++)
		for (size_t i = 0; i < nr_jumps; i++)
			jumps[i].from->may_vanish |= jumps[i].to->may_vanish;
	free(jumps);
	imported = err ?: plan_importers(plan, timed, count);
	err = imported < 0 ? imported : 0;
	for (size_t first = 0, end = 0; first < count && !err; first = end) {
		int added;

		while (end < count && timed[end].file == timed[first].file)
			end++;
		added = tails_add_landings(plan, timed + first, end - first);
		err = added < 0 ? added : 0;
		for (size_t i = first; (added || imported) && i < end && !err; i++)
			err = tails_fetch_return_addresses(plan, &timed[i]);
	}
	return err;
}

/* The role of @kind at the address that @role's hit has at @place, if that is in the same file. */
static const struct role *role_at(const struct plan *plan, const struct role *role,
				  const struct values *values, u8 place, enum role_kind kind)
{
	u64 here, there;

	if (!values_get(values, role->address, &here) || !values_get(values, place, &there))
		return NULL;
	return plan_find_role(plan, role->tail.file, role->exit->offset + (there - here), kind);
}

int tails_leave(const struct plan *plan, struct importer_places *places, struct calls *calls,
		const struct role *role, const struct values *values, const struct moment *moment)
{
	struct tail_call tail = { role->tail.callee, false };
	const struct role *entry = role->exit->kind == ELF_SITE_INDIRECT ?
					   role_at(plan, role, values, role->test, ROLE_ENTRY) :
					   NULL;
	u64 back;

	if (entry)
		tail.callee = entry->point;
	else if (!tail.callee)
		tail.lands = role_at(plan, role, values, role->tail.back, ROLE_LANDING) ||
			     (values_get(values, role->tail.back, &back) &&
			      importers_have_landing(places, plan, values->probe->pid, back));
	return calls_tail(calls, moment, tail);
}
