// SPDX-License-Identifier: GPL-2.0
/*
 * The part of a plan that watches a thread leave frames without passing their exits.
 * Stack pointers alone cannot show that: coroutines' stacks may lie side by side, and a
 * call made after a longjmp may lie deeper than the frames that were abandoned.
 */
#include <fnmatch.h>

#include "elf/cpu.h"
#include "probe/plan.h"
#include "util/error.h"

static const struct jump {
	const char *symbol;
	enum role_kind kind;
	bool saves; /* in its first argument, so that the destination is its second */
} jumps[] = {
	{ "swapcontext", ROLE_SWITCH, true },	    { "setcontext", ROLE_SWITCH, false },
	{ "longjmp", ROLE_LONGJMP, false },	    { "__longjmp_chk", ROLE_LONGJMP, false },
	{ "__cxa_begin_catch", ROLE_CATCH, false },
};

static const char *const runtimes[] = { "libc.so*", "libc-*", "libstdc++.so*", "libc++abi.so*" };

static const struct jump *jump_of(const struct elf_function *function)
{
	for (size_t i = 0; i < function->symbol_count; i++)
		for (size_t at = 0; at < ARRAY_SIZE(jumps); at++)
			if (!strcmp(function->symbols[i].name, jumps[at].symbol))
				return &jumps[at];
	return NULL;
}

static int jumps_add(struct plan *plan, struct plan_file *file, const struct elf_function *function,
		     const struct jump *jump)
{
	const struct iotrace_fetch guard = { .offset = cpu.jump_guard,
					     .size = sizeof(u64),
					     .flags = IOTRACE_FETCH_MEMORY | IOTRACE_FETCH_THREAD };
	struct point *point = plan_add_point(plan, function->name, &file->name);
	int err = point ? elf_sites_init(&point->sites, &file->functions, function) : ERR_FAILED;
	struct iotrace_fetch next;
	struct site *site;
	struct role *role;

	if (err || point->sites.coverage == ELF_COVER_NONE ||
	    !elf_fetch_argument(function, &point->sites.entry, jump->saves, &next))
		return err;
	site = plan_site(plan, file, point->sites.entry.offset);
	role = site ? site_add_role(site, jump->kind, point, 0) : NULL;
	if (!role)
		return ERR_FAILED;
	role->stack = site_fetch(site, fetch_stack(point->sites.entry.sp_adjust));
	role->saves = jump->saves;
	next.flags = IOTRACE_FETCH_MEMORY;
	next.offset = jump->kind == ROLE_SWITCH ? cpu.context_stack : cpu.jump_stack;
	if (jump->kind != ROLE_CATCH)
		role->test = site_fetch(site, next);
	if (jump->kind == ROLE_LONGJMP)
		role->guard = site_fetch(site, guard);
	return 0;
}

static int jumps_search(struct plan *plan, struct plan_file *file, void *data)
{
	bool wanted = file->has_functions || file->file->is_program;
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		wanted |= !fnmatch(runtimes[i], file->name.text, 0);
	/* A file that cannot be read was not asked for either. */
	if (!wanted || file->has_jumps || plan_read_functions(file))
		return 0;
	file->has_jumps = true;
	for (size_t i = 0; i < file->functions.count && !err; i++) {
		const struct jump *jump = jump_of(&file->functions.items[i]);

		if (jump)
			err = jumps_add(plan, file, &file->functions.items[i], jump);
	}
	return err;
}

int plan_jumps(struct plan *plan)
{
	if (!plan->targets.items[0].pid && !plan->targets.items[0].command)
		return 0;
	/* A wrapper that is itself refused leaves its program's libraries unknown. */
	if (elf_target_load(&plan->targets.items[0]))
		return 0;
	return plan_each_file(plan, &(struct pattern){ 0 }, true, jumps_search, NULL);
}
