// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "elf/cpu.h"
#include "probe/goroutines.h"

/* Where the runtime's struct g has the end of its stack. cgo relies on that, so it stays. */
#define G_STACK_END 8
#define STACK_MAX   (1ULL << 32)
/* Where every goroutine's stack is taken to end. No other is near. */
#define STACK_END (IOTRACE_SIGNAL_STACK / 2)

static const struct runtime_site {
	const char *name;
	enum role_kind kind;
	bool takes_goroutine; /* as its first argument */
} runtime_sites[] = {
	/* A function that has recovered from a panic goes on by calling this. */
	{ "runtime.deferreturn", ROLE_CATCH, false },
	{ "runtime.Goexit", ROLE_ABANDON, false },
	{ "runtime.execute", ROLE_RESUME, true },
	/* In these a thread has let go of its goroutine. */
	{ "runtime.schedule", ROLE_RESUME, false },
	{ "runtime.stopm", ROLE_RESUME, false },
	{ "runtime.stoplockedm", ROLE_RESUME, false },
	{ "runtime.dropm", ROLE_RESUME, false },
};

static u8 site_fetch_member(struct site *site, u8 base, s64 offset)
{
	return site_fetch(site, (struct iotrace_fetch){ .base = base,
							.offset = offset,
							.size = sizeof(u64),
							.flags = IOTRACE_FETCH_MEMORY });
}

/* @g is the register that points to it. */
static void site_fetch_id(struct site *site, struct role *role, const struct plan_file *file, u8 g)
{
	u32 id_offset = file->functions.go_id_offset;

	role->goroutine = (struct goroutine_values){
		.is_fetched = true,
		.is_address = !id_offset,
		.id = id_offset ? site_fetch_member(site, g, id_offset) :
				  site_fetch(site, (struct iotrace_fetch){ .base = g, .size = 8 }),
		.missed = site_fetch(site, (struct iotrace_fetch){ .base = IOTRACE_REG_MISSED,
								   .size = 4 }),
		.stack_end = NO_VALUE,
	};
}

void site_fetch_goroutine(struct site *site, struct role *role, struct plan_file *file)
{
	site_fetch_id(site, role, file, cpu.go_register);
	role->goroutine.stack_end = site_fetch_member(site, cpu.go_register, G_STACK_END);
	file->has_goroutines = true;
}

static int goroutines_add_role(struct plan *plan, struct plan_file *file,
			       const struct runtime_site *runtime, const struct elf_site *entry)
{
	struct point *point = plan_add_point(plan, runtime->name, &file->name);
	struct site *site = point ? plan_site(plan, file, entry->offset) : NULL;
	struct role *role = site ? site_add_role(site, runtime->kind, point, 0) : NULL;

	if (!role)
		return ERR_FAILED;
	if (runtime->takes_goroutine) {
		site_fetch_id(site, role, file, cpu.go_arguments[0]);
	} else if (runtime->kind == ROLE_RESUME) {
		role->goroutine =
			(struct goroutine_values){ true, false, NO_VALUE, NO_VALUE, NO_VALUE };
	} else {
		role->stack = site_fetch(site, fetch_stack(entry->sp_adjust));
		site_fetch_goroutine(site, role, file);
	}
	return 0;
}

static int goroutines_add_site(struct plan *plan, struct plan_file *file,
			       const struct runtime_site *runtime)
{
	const struct elf_symbol *symbol =
		elf_symbols_named(&file->functions.symbols, runtime->name);
	const struct elf_function *function = NULL;
	struct elf_sites sites;
	int err;

	if (symbol)
		function = elf_functions_at(&file->functions, symbol->address);
	/* If it is traced, its own entry shows what lies above it to be gone. */
	if (!function || (runtime->kind == ROLE_CATCH &&
			  file->function_chosen[function - file->functions.items]))
		return 0;
	err = elf_sites_init(&sites, &file->functions, function);
	if (!err && sites.coverage != ELF_COVER_NONE)
		err = goroutines_add_role(plan, file, runtime, &sites.entry);
	elf_sites_deinit(&sites);
	return err;
}

static bool plan_has_hits_of_threads(const struct plan *plan)
{
	for (size_t i = 0; i < plan->nr_sites; i++)
		for (const struct role *role = plan->sites[i]->roles; role; role = role->next)
			if (role_begins(role) && !role->goroutine.is_fetched)
				return true;
	return false;
}

/* To follow the scheduler costs two hits at each switch, and only other events need it. */
int plan_goroutines(struct plan *plan, bool with_storage)
{
	bool follows = with_storage || plan_has_hits_of_threads(plan);
	int err = 0;

	for (struct plan_file *file = plan->files; file; file = file->next)
		for (size_t i = 0; file->has_goroutines && i < ARRAY_SIZE(runtime_sites); i++)
			if (!err && (follows || runtime_sites[i].kind != ROLE_RESUME))
				err = goroutines_add_site(plan, file, &runtime_sites[i]);
	return err;
}

int goroutine_arrive(struct calls *calls, const struct role *role, const struct values *values,
		     struct moment *moment)
{
	const struct goroutine_values *places = &role->goroutine;
	struct coroutine_id id = { .is_address = places->is_address };
	u64 missed, end, used;

	/* The stacks on which the runtime schedules and takes signals have 0, and never move. */
	if (values_get(values, places->missed, &missed))
		values_get(values, places->id, &id.number);
	if (id.number && moment->stack) {
		values_get(values, places->stack_end, &end);
		used = end - (moment->stack & ~IOTRACE_SIGNAL_STACK);
		/* Assembly may have put the register to another use. */
		if (used < STACK_MAX)
			moment->stack = STACK_END - used;
		else
			id.number = 0;
	}
	return calls_resume(calls, moment->probe, id, missed);
}
