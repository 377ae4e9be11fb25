// SPDX-License-Identifier: GPL-2.0
#include "probe/importers.h"
#include "base/array.h"
#include "elf/imports.h"
#include "elf/landings.h"
#include "probe/tails.h"

/* A name that a library exports. */
struct offer {
	const char *name;
	const struct timed_function *timed;
};

/* A function that the present file imports. */
struct import {
	const struct offer *offer;
	u64 slot;
	struct point *holder; /* of its landings in that file */
};

struct search {
	struct plan *plan;
	struct offer *offers;
	size_t nr_offers;
	size_t added;

	struct plan_file *file;
	struct import imports[ELF_IMPORTS_MAX];
	size_t nr_imports;
};

static int compare_offers(const void *left, const void *right)
{
	return strcmp(((const struct offer *)left)->name, ((const struct offer *)right)->name);
}

static int search_add_slot(void *data, const struct elf_slot *slot)
{
	struct search *search = data;
	const struct offer *offer = bsearch(&(struct offer){ .name = slot->name }, search->offers,
					    search->nr_offers, sizeof(*offer), compare_offers);

	if (offer && slot->imported && search->nr_imports < ELF_IMPORTS_MAX)
		search->imports[search->nr_imports++] =
			(struct import){ offer, slot->address, NULL };
	return 0;
}

static int search_add_way_out(void *data, size_t index, const struct elf_site *way)
{
	struct search *search = data;
	struct site *site = plan_site(search->plan, search->file, way->offset);
	struct role *role =
		site ? site_add_role(site, ROLE_IMPORT, search->imports[index].holder, 0) : NULL;

	if (!role)
		return ERR_FAILED;
	role->address = site_fetch(site, fetch_address());
	role->tail.file = search->file->file;
	role->tail.offset = way->offset;
	return 0;
}

static int search_add_sites(struct search *search)
{
	const char *names[ELF_IMPORTS_MAX] = { 0 };
	struct plan *plan = search->plan;
	size_t before = search->added;
	int err = 0;

	for (size_t i = 0; i < search->nr_imports && !err; i++) {
		const struct import *import = &search->imports[i];
		const struct elf_sites *sites = &import->holder->sites;

		for (size_t at = 0;
		     at < sites->landing_count && !err && plan_has_room_to_land(plan) &&
		     search->added < ELF_MAX_FILE_LANDINGS;
		     at++, search->added++) {
			names[i] = import->offer->name;
			err = plan_add_exit(plan, search->file, import->offer->timed->point,
					    &sites->landings[at], ROLE_LANDING);
		}
	}
	if (err || search->added == before)
		return err;
	plan->importers[plan->nr_importers++] = search->file->file;
	return elf_imports_each(search->file->file, names, search->nr_imports, search_add_way_out,
				search);
}

static bool plan_has_importer(const struct plan *plan, const struct elf_file *file)
{
	for (size_t i = 0; i < plan->nr_importers; i++)
		if (plan->importers[i] == file)
			return true;
	return false;
}

static int search_file(struct plan *plan, struct plan_file *file, void *data)
{
	struct elf_callee callees[ELF_IMPORTS_MAX];
	struct search *search = data;
	const char *soname = elf_file_string(file->file, DT_SONAME);

	/* Every process maps libc, whose imports another library may happen to define. */
	if (plan->nr_importers == IMPORTERS_MAX || plan_has_importer(plan, file->file) ||
	    search->added == ELF_MAX_FILE_LANDINGS || (soname && !strncmp(soname, "libc.so", 7)))
		return 0;
	search->file = file;
	search->nr_imports = 0;
	elf_slots_each(file->file, search_add_slot, search);
	if (!search->nr_imports || plan_read_functions(file))
		return 0;
	for (size_t i = 0; i < search->nr_imports; i++) {
		struct import *import = &search->imports[i];

		import->holder = plan_add_point(plan, import->offer->name, &file->name);
		if (!import->holder)
			return ERR_FAILED;
		callees[i] = (struct elf_callee){ import->slot, &import->holder->sites };
	}
	return elf_landings_find_imported(&file->functions, callees, search->nr_imports) ?:
		       search_add_sites(search);
}

static int search_add_offers(struct search *search, const struct timed_function *timed)
{
	const struct elf_function *function = &timed->function;
	int err = 0;

	if (!timed->may_vanish || function->abi != ELF_ABI_C || timed->file->file->is_program)
		return 0;
	for (size_t i = 0; i < function->symbol_count && !err; i++)
		if (function->symbols[i].exported)
			err = array_add(&search->offers, &search->nr_offers,
					&(struct offer){ function->symbols[i].name, timed },
					sizeof(*search->offers));
	return err;
}

int plan_importers(struct plan *plan, const struct timed_function *timed, size_t count)
{
	struct search search = { .plan = plan };
	int err = 0;

	for (size_t i = 0; i < count && !err; i++)
		err = search_add_offers(&search, &timed[i]);
	array_sort(search.offers, search.nr_offers, sizeof(*search.offers), compare_offers);
	if (!err && search.nr_offers)
		err = plan_each_known_file(plan, search_file, &search);
	free(search.offers);
	return err ?: (int)search.added;
}

static struct importer_place *place_of(struct importer_places *places, const struct elf_file *file,
				       u32 pid)
{
	const u64 key[] = { file->inode, pid };

	return &places->items[table_hash(key, sizeof(key)) % IMPORTER_PLACES];
}

void importers_note(struct importer_places *places, const struct role *role,
		    const struct values *values)
{
	u32 pid = values->probe->pid;
	u64 address;

	if (values_get(values, role->address, &address))
		*place_of(places, role->tail.file, pid) =
			(struct importer_place){ role->tail.file, address - role->tail.offset,
						 pid };
}

void importers_forget(struct importer_places *places, const struct plan *plan, u32 pid)
{
	for (size_t i = 0; i < plan->nr_importers; i++) {
		struct importer_place *place = place_of(places, plan->importers[i], pid);

		if (place->pid == pid)
			place->file = NULL;
	}
}

bool importers_have_landing(struct importer_places *places, const struct plan *plan, u32 pid,
			    u64 address)
{
	for (size_t i = 0; i < plan->nr_importers; i++) {
		const struct importer_place *place = place_of(places, plan->importers[i], pid);

		if (place->pid == pid && place->file == plan->importers[i] &&
		    plan_find_role(plan, place->file, address - place->start, ROLE_LANDING))
			return true;
	}
	return false;
}
