// SPDX-License-Identifier: GPL-2.0
/*
 * The part of a plan that watches a thread leave frames without passing their exits.
 * Stack pointers alone cannot show that: coroutines' stacks may lie side by side, and a
 * call made after a longjmp may lie deeper than the frames that were abandoned.
 *
 * Only files that have sites anyway are probed. A uprobe in libc would have the kernel lock
 * every process on the machine, so a jump of libc's is caught as it is called.
 */
#include "base/error.h"
#include "elf/cpu.h"
#include "elf/imports.h"
#include "probe/plan.h"

static const struct jump {
	const char *symbol;
	enum role_kind kind;
	bool saves; /* in its first argument, so that the destination is its second */
} jumps[] = {
	{ "swapcontext", ROLE_SWITCH, true },	    { "setcontext", ROLE_SWITCH, false },
	{ "longjmp", ROLE_LONGJMP, false },	    { "_longjmp", ROLE_LONGJMP, false },
	{ "siglongjmp", ROLE_LONGJMP, false },	    { "__longjmp_chk", ROLE_LONGJMP, false },
	{ "__cxa_begin_catch", ROLE_CATCH, false },
};

struct jump_search {
	struct plan *plan;
	struct plan_file *file;
	/* Of the jumps, or NULL for one that is probed in its own library and would come twice. */
	const char *imports[ARRAY_SIZE(jumps)];
};

static int jumps_add(const struct jump_search *search, const struct jump *jump,
		     const struct elf_site *entry)
{
	const struct elf_function function = { .abi = ELF_ABI_C };
	struct iotrace_fetch next;
	struct point *point;
	struct site *site;
	struct role *role;

	if (!elf_fetch_argument(&function, entry, jump->saves, &next))
		return 0;
	point = plan_add_point(search->plan, jump->symbol, &search->file->name);
	site = point ? plan_site(search->plan, search->file, entry->offset) : NULL;
	role = site ? site_add_role(site, jump->kind, point, 0) : NULL;
	if (!role)
		return ERR_FAILED;
	role->stack = site_fetch(site, fetch_stack(entry->sp_adjust));
	role->saves = jump->saves;
	next.flags = IOTRACE_FETCH_MEMORY;
	next.offset = jump->kind == ROLE_SWITCH ? cpu.context_stack : cpu.jump_stack;
	if (jump->kind != ROLE_CATCH)
		role->test = site_fetch(site, next);
	if (jump->kind == ROLE_LONGJMP)
		role->guard = site_fetch(site, cpu.jump_guard);
	return 0;
}

static int jumps_add_function(struct jump_search *search, const struct elf_function *function)
{
	const struct jump *jump = NULL;
	struct elf_sites sites;
	int err;

	for (size_t i = 0; i < function->symbol_count; i++) {
		for (size_t at = 0; at < ARRAY_SIZE(jumps); at++) {
			if (strcmp(function->symbols[i].name, jumps[at].symbol) != 0)
				continue;
			jump = &jumps[at];
			if (!search->file->file->is_program)
				search->imports[at] = NULL;
		}
	}
	if (!jump)
		return 0;
	err = elf_sites_init(&sites, &search->file->functions, function);
	if (err)
		return err;
	if (sites.coverage != ELF_COVER_NONE)
		err = jumps_add(search, jump, &sites.entry);
	elf_sites_deinit(&sites);
	return err;
}

static int jumps_add_import(void *search, size_t name, const struct elf_site *site)
{
	return jumps_add(search, &jumps[name], site);
}

int plan_jumps(struct plan *plan)
{
	struct jump_search search = { .plan = plan };
	struct plan_file *file;
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(jumps); i++)
		search.imports[i] = jumps[i].symbol;
	for (file = plan->files; file && !err; file = file->next) {
		search.file = file;
		/* A file with USDT sites was not asked to have functions that can be read. */
		if (!file->has_sites || plan_read_functions(file))
			continue;
		for (size_t i = 0; i < file->functions.count && !err; i++)
			err = jumps_add_function(&search, &file->functions.items[i]);
	}
	for (file = plan->files; file && !err; file = file->next) {
		search.file = file;
		if (file->has_sites)
			err = elf_imports_each(file->file, search.imports, ARRAY_SIZE(jumps),
					       jumps_add_import, &search);
	}
	return err;
}
