// SPDX-License-Identifier: GPL-2.0
#include "probe/importers.h"
#include "base/array.h"
#include "elf/imports.h"
#include "probe/tails.h"

/* A name that a library exports. */
struct offer {
	const char *name;
	const struct timed_function *timed;
};

struct search {
	struct plan *plan;
	struct offer *offers;
	size_t nr_offers;
	size_t added;

	/* The functions that the present file imports. The data of each is its offer. */
	struct plan_file *file;
	struct elf_callee imports[ELF_IMPORTS_MAX];
	size_t nr_imports;
};

static int compare_offers(const void *left, const void *right)
{
	return strcmp(((const struct offer *)left)->name, ((const struct offer *)right)->name);
}

static int search_add_slot(void *data, const struct elf_slot *slot)
{
	struct search *search = data;
	struct offer *offer = bsearch(&(struct offer){ .name = slot->name }, search->offers,
				      search->nr_offers, sizeof(*offer), compare_offers);

	if (offer && slot->imported && search->nr_imports < ELF_IMPORTS_MAX)
		search->imports[search->nr_imports++] =
			(struct elf_callee){ .address = slot->address, .data = offer };
	return 0;
}

static int search_add_way_out(void *data, size_t index, const struct elf_site *way)
{
	struct search *search = data;
	const struct offer *offer = search->imports[index].data;
	struct site *site = plan_site(search->plan, search->file, way->offset);
	struct role *role = site ? site_add_role(site, ROLE_IMPORT, offer->timed->point, 0) : NULL;

	if (!role)
		return ERR_FAILED;
	role->address = site_fetch(site, fetch_address());
	role->tail.file = search->file;
	role->tail.offset = way->offset;
	return 0;
}

static int search_add_sites(struct search *search, const struct elf_landings *landings)
{
	const char *names[ELF_IMPORTS_MAX];
	struct plan *plan = search->plan;
	size_t before = search->added;
	int err = 0;

	for (size_t i = 0; i < landings->count && !err && search->added < ELF_MAX_FILE_LANDINGS;
	     i++) {
		const struct elf_landing *landing = &landings->items[i];
		const struct offer *offer = landing->callee->data;
		struct point *added;

		err = plan_add_landing(plan, search->file, landing->offset, offer->timed->point,
				       landing->is_exact, &added);
		search->added += !!added;
	}
	if (err || search->added == before)
		return err;
	for (size_t i = 0; i < search->nr_imports; i++)
		names[i] = ((const struct offer *)search->imports[i].data)->name;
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
	struct search *search = data;
	const char *soname = elf_file_string(file->file, DT_SONAME);
	struct elf_landings landings;
	int err;

	/* Every process maps libc, whose imports another library may happen to define. */
	if (plan->nr_importers == IMPORTERS_MAX || plan_has_importer(plan, file->file) ||
	    search->added == ELF_MAX_FILE_LANDINGS || (soname && !strncmp(soname, "libc.so", 7)))
		return 0;
	search->file = file;
	search->nr_imports = 0;
	elf_slots_each(file->file, search_add_slot, search);
	if (!search->nr_imports || plan_read_functions(file))
		return 0;
	err = elf_landings_find(&file->functions, search->imports, search->nr_imports, 0, &landings) ?:
		      search_add_sites(search, &landings);
	free(landings.items);
	return err;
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

int plan_importers(struct plan *plan)
{
	struct search search = { .plan = plan };
	int err = 0;

	for (size_t i = 0; i < plan->nr_timed && !err; i++)
		err = search_add_offers(&search, &plan->timed[i]);
	array_sort(search.offers, search.nr_offers, sizeof(*search.offers), compare_offers);
	if (!err && search.nr_offers)
		err = plan_each_known_file(plan, search_file, &search);
	free(search.offers);
	return err;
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
	const struct elf_file *file = role->tail.file->file;
	u32 pid = values->probe->pid;
	u64 address;

	if (values_get(values, role->address, &address))
		*place_of(places, file, pid) =
			(struct importer_place){ file, address - role->tail.offset, pid };
}

void importers_forget(struct importer_places *places, const struct plan *plan, u32 pid)
{
	for (size_t i = 0; i < plan->nr_importers; i++) {
		struct importer_place *place = place_of(places, plan->importers[i], pid);

		if (place->pid == pid)
			place->file = NULL;
	}
}

const struct role *importers_landing(struct importer_places *places, const struct plan *plan,
				     u32 pid, u64 address)
{
	const struct role *landing = NULL;

	for (size_t i = 0; i < plan->nr_importers && !landing; i++) {
		const struct importer_place *place = place_of(places, plan->importers[i], pid);

		if (place->pid == pid && place->file == plan->importers[i])
			landing = plan_find_role(plan, place->file, address - place->start,
						 ROLE_LANDING);
	}
	return landing;
}
