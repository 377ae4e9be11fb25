// SPDX-License-Identifier: GPL-2.0
/* The part of a plan that --func asks for. */
#include "base/array.h"
#include "elf/debug.h"
#include "elf/inlined.h"
#include "elf/missing.h"
#include "elf/variants.h"
#include "probe/goroutines.h"
#include "probe/tails.h"

/* The functions that get less than full cover. */
struct shortfall {
	struct strings names;
	const char *reason; /* of the first */
};

int plan_read_functions(struct plan_file *file)
{
	int err = file->has_functions ? 0 : elf_functions_init(&file->functions, file->file);

	if (err || file->has_functions)
		return err;
	file->has_functions = true;
	file->function_chosen = calloc(file->functions.count + 1, sizeof(*file->function_chosen));
	return file->function_chosen ? 0 : fail_memory();
}

int plan_read_named_functions(struct plan_file *file)
{
	elf_debug_allow_download(file->file, DOWNLOAD_NOW);
	return plan_read_functions(file);
}

static bool funcs_match(const struct elf_function *function, const char *glob)
{
	return elf_function_matches(function, glob) || elf_function_is_copy(function, glob);
}

bool plan_excludes(const struct plan *plan, const struct elf_function *function)
{
	for (size_t i = 0; i < plan->spec->no_funcs.count; i++)
		if (funcs_match(function, plan->spec->no_funcs.items[i]))
			return true;
	return false;
}

struct search {
	const char *glob;
	size_t matched;
	const struct plan_file *first;
};

static void funcs_tell_of_inlined(const struct plan *plan, const struct plan_file *file,
				  const char *glob)
{
	struct elf_inlined inlined;

	elf_inlined_count(&file->functions, glob, &plan->spec->no_funcs, &inlined);
	if (inlined.count)
		say("%s%s inlined in %s%llu place%s, where the calls go unseen; %s is in %s",
		    inlined.name, inlined.has_others ? " and others are" : " is",
		    inlined.is_partial ? "at least " : "", inlined.count,
		    inlined.count == 1 ? "" : "s", inlined.count == 1 ? "that" : "the first",
		    inlined.caller);
	else if (inlined.is_partial)
		say("'%s' may be inlined, where its calls go unseen: the debug data of '%s' is too large, is damaged, or lacks its .dwo files",
		    glob, file->file->name);
}

static int funcs_search(struct plan *plan, struct plan_file *file, void *data)
{
	struct search *search = data;
	size_t were_chosen = plan->nr_functions;
	int err = plan_read_named_functions(file);

	search->first = search->first ?: file;
	for (size_t i = 0; !err && i < file->functions.count; i++) {
		const struct elf_function *function = &file->functions.items[i];

		if (!funcs_match(function, search->glob))
			continue;
		search->matched++;
		if (!file->function_chosen[i] && !plan_excludes(plan, function)) {
			file->function_chosen[i] = true;
			plan->nr_functions++;
		}
	}
	if (plan->nr_functions > were_chosen && plan->nr_functions <= PLAN_FUNCTIONS_MAX)
		funcs_tell_of_inlined(plan, file, search->glob);
	return err;
}

static int funcs_search_library(struct plan *plan, struct plan_file *file, void *data)
{
	struct search *search = data;

	if (search->matched || plan_read_functions(file))
		return 0;
	search->first = file;
	for (size_t i = 0; i < file->functions.count; i++)
		search->matched += elf_function_matches(&file->functions.items[i], search->glob);
	return 0;
}

static int funcs_refuse(struct plan *plan, const struct pattern *pattern,
			const struct plan_file *file)
{
	const struct pattern anywhere = { pattern->typed, pattern->glob, NULL };
	struct search search = { .glob = pattern->glob };

	/* This fails, and finds nothing, if there is no process and no COMMAND. */
	plan_each_file(plan, &anywhere, true, funcs_search_library, &search);
	if (search.matched)
		return fail("no function in '%s' matches '%s', but one in %s does; give '%s@%s'",
			    file->file->name, pattern->glob,
			    search.first->file->is_program ? "the program" : "a library",
			    pattern->glob, search.first->name.text);
	if (pattern->file)
		return elf_missing_fail(&file->functions, pattern->glob);
	elf_missing_fail(&file->functions, pattern->glob);
	return fail("%s; for a program that it runs or a library that it opens, add @FILE",
		    error_text());
}

static int funcs_pattern(struct plan *plan, const struct pattern *pattern)
{
	struct search search = { .glob = pattern->glob };
	int err = plan_each_file(plan, pattern, false, funcs_search, &search);

	return err || search.matched || !search.first ? err :
							funcs_refuse(plan, pattern, search.first);
}

static bool funcs_any_matches(const struct plan *plan, const char *glob)
{
	for (const struct plan_file *file = plan->files; file; file = file->next)
		for (size_t i = 0; file->has_functions && i < file->functions.count; i++)
			if (funcs_match(&file->functions.items[i], glob))
				return true;
	return false;
}

/* The last that matches. */
static const struct formats *funcs_formats(struct formats *list,
					   const struct elf_function *function)
{
	const struct formats *found = NULL;

	for (; list->glob; list++) {
		if (elf_function_matches(function, list->glob)) {
			list->used = true;
			found = list;
		}
	}
	return found;
}

void site_show_arguments(struct site *site, struct role *role, const struct elf_function *function,
			 const struct elf_site *entry, const struct formats *formats)
{
	struct iotrace_fetch fetch;

	for (size_t i = 0; formats && i < formats->count; i++)
		site_show(site, role,
			  site_argument(site, function, entry, i + 1, formats->lengths[i], &fetch) ?
				  &fetch :
				  NULL,
			  formats->items[i], NULL);
}

static int funcs_add_entry(struct plan *plan, struct plan_file *file, struct point *point,
			   const struct elf_function *function, const struct formats *args)
{
	bool lone = point->sites.coverage == ELF_COVER_ENTRY;
	const struct elf_site *entry = &point->sites.entry;
	struct site *site = plan_site(plan, file, entry->offset);
	size_t count = args ? args->count : 0;
	struct role *role =
		site ? site_add_role(site, lone ? ROLE_LONE_ENTRY : ROLE_ENTRY, point, count) :
		       NULL;

	if (!role)
		return ERR_FAILED;
	/* Go moves its stacks, so without the goroutine its stack pointer says nothing. */
	if (function->abi == ELF_ABI_C || function->abi == ELF_ABI_GO)
		role->stack = site_fetch(site, fetch_stack(entry->sp_adjust));
	if (function->abi == ELF_ABI_GO)
		site_fetch_goroutine(site, role, file);
	site_show_arguments(site, role, function, entry, args);
	return 0;
}

static int funcs_add_exit(struct plan *plan, struct plan_file *file, struct point *point,
			  const struct elf_site *exit)
{
	enum role_kind kind = point->is_lookout ? ROLE_PASSAGE : ROLE_EXIT;
	const struct formats *retval = point->retval;
	struct site *site;
	struct role *role;

	if (point->is_lookout && (exit->kind == ELF_SITE_LOOP || exit->kind == ELF_SITE_LOOP_IF))
		return 0;
	site = plan_site(plan, file, exit->offset);
	role = site ? site_add_role(site, kind, point, 1) : NULL;
	if (!role)
		return ERR_FAILED;
	role->exit = exit;
	role->stack = site_fetch(site, fetch_stack(exit->sp_adjust));
	if (point->sites.abi == ELF_ABI_GO)
		site_fetch_goroutine(site, role, file);
	if (exit->fetch.size)
		role->test = site_fetch(site, exit->fetch);
	if (exit->kind == ELF_SITE_INDIRECT)
		role->address = site_fetch(site, fetch_address());
	if (retval && exit->kind == ELF_SITE_RETURN)
		site_show(site, role, exit->has_retval ? &exit->retval : NULL, retval->items[0],
			  NULL);
	return 0;
}

/*
 * Sites are removed last first. On arm64 a return is safe only while each indirect branch that leads
 * to it has a site: see iotrace_arch_enter_site() in the module. So those come first.
 */
static int funcs_add_exits(struct plan *plan, struct plan_file *file, struct point *point,
			   bool indirect)
{
	const struct elf_sites *sites = &point->sites;
	int err = 0;

	for (size_t i = 0; i < sites->exit_count && !err; i++)
		if ((sites->exits[i].kind == ELF_SITE_INDIRECT) == indirect)
			err = funcs_add_exit(plan, file, point, &sites->exits[i]);
	return err;
}

int plan_add_exits(struct plan *plan, struct plan_file *file, struct point *point)
{
	return funcs_add_exits(plan, file, point, true) ?:
							  funcs_add_exits(plan, file, point, false);
}

static int shortfall_add(struct shortfall *shortfall, const struct elf_function *function,
			 const char *reason)
{
	shortfall->reason = shortfall->reason ?: reason;
	return strings_add(&shortfall->names, "%s%s", function->is_variant ? "a variant of " : "",
			   function->name);
}

/* Returns 1 if it has sites, 0 if not, or an error. */
static int funcs_add(struct plan *plan, struct plan_file *file, const struct elf_function *function,
		     struct shortfall *shortfalls)
{
	const struct formats *args = funcs_formats(plan->args, function);
	const struct formats *retval = funcs_formats(plan->retvals, function);
	struct point *point = plan_add_point(plan, function->name, &file->name);
	int err = point ? elf_sites_init(&point->sites, &file->functions, function) : ERR_FAILED;
	const struct timed_function timed = { .file = file, .function = *function, .point = point };
	const struct elf_sites *sites;

	if (err)
		return err;
	sites = &point->sites;
	point->retval = retval;
	if (sites->coverage != ELF_COVER_ALL)
		err = shortfall_add(&shortfalls[sites->coverage], function, sites->reason);
	if (err || sites->coverage == ELF_COVER_NONE)
		return err;
	err = funcs_add_entry(plan, file, point, function, args);
	if (err || sites->coverage == ELF_COVER_ENTRY)
		return err ?: 1;
	err = plan_add_exits(plan, file, point);
	err = err ?: array_add(&plan->timed, &plan->nr_timed, &timed, sizeof(timed));
	return err ?: 1;
}

static bool funcs_has_entry(const struct plan *plan, const struct plan_file *file, u64 address)
{
	const struct elf_function *named = elf_functions_at(&file->functions, address);

	if (named && file->function_chosen[named - file->functions.items])
		return true;
	for (size_t i = 0; i < plan->nr_points; i++)
		if (plan->points[i]->scope == &file->name &&
		    plan->points[i]->sites.start == address)
			return true;
	return false;
}

static int add_sharer(void *names, const struct elf_function *sharer)
{
	return strings_has(names, sharer->name) ? 0 : strings_add(names, "%s", sharer->name);
}

static int funcs_tell_of_sharers(struct plan_file *file, const struct elf_variants *variants)
{
	struct strings names = { 0 };
	int err = elf_variants_sharers(&file->functions, variants, add_sharer, &names);

	if (!err && names.count)
		say("%s may run the same code as %s, whose calls are then shown under that name too",
		    variants->items->name, strings_summary(&names));
	strings_deinit(&names);
	return err;
}

/* As funcs_add(). A variant that is traced under another name keeps that. */
static int funcs_add_variants(struct plan *plan, struct plan_file *file,
			      const struct elf_function *resolver, struct shortfall *shortfalls)
{
	struct elf_variants variants;
	int ret = elf_variants_find(&file->functions, resolver, &variants);
	bool has_own = false, has_any = false;

	if (!ret && variants.reason)
		return shortfall_add(&shortfalls[ELF_COVER_NONE], resolver, variants.reason);
	for (size_t i = 0; i < variants.count && ret >= 0; i++) {
		bool is_traced = funcs_has_entry(plan, file, variants.items[i].address);

		ret = is_traced ? 0 : funcs_add(plan, file, &variants.items[i], shortfalls);
		has_own |= ret > 0;
		has_any |= ret > 0 || is_traced;
	}
	if (ret >= 0 && has_own)
		ret = funcs_tell_of_sharers(file, &variants);
	return ret < 0 ? ret : has_any;
}

static int funcs_add_chosen(struct plan *plan, struct plan_file *file,
			    const struct elf_function *function, struct shortfall *shortfalls)
{
	int ret = function->is_resolver ? funcs_add_variants(plan, file, function, shortfalls) :
					  funcs_add(plan, file, function, shortfalls);

	plan->nr_functions -= !ret;
	return ret < 0 ? ret : 0;
}

static int funcs_report(const struct plan *plan, const struct shortfall *shortfalls)
{
	static const char *const effects[] = {
		[ELF_COVER_NONE] = "not traced",
		[ELF_COVER_ENTRY] = "only entries are shown",
		[ELF_COVER_SOME] = "some exits will show as unwound",
	};
	const struct shortfall *none = &shortfalls[ELF_COVER_NONE];

	if (!plan->nr_functions && none->names.count)
		return fail("%s cannot be traced: it %s; trace its callers", none->names.items[0],
			    none->reason);
	if (!plan->nr_functions)
		return fail("--no-func leaves no function; narrow it");
	for (size_t i = 0; i < plan->spec->no_funcs.count; i++)
		if (!funcs_any_matches(plan, plan->spec->no_funcs.items[i]))
			say("--no-func '%s' matches none of the functions; see 'iotracectl list funcs', and give no @FILE",
			    plan->spec->no_funcs.items[i]);
	for (size_t i = 0; i < ARRAY_SIZE(effects); i++) {
		const struct strings *names = &shortfalls[i].names;

		if (names->count == 1)
			say("%s: %s, since it %s", names->items[0], effects[i],
			    shortfalls[i].reason);
		else if (names->count)
			say("%s and %zu more: %s; the first %s, and 'iotracectl list funcs' has each reason",
			    names->items[0], names->count - 1, effects[i], shortfalls[i].reason);
	}
	return 0;
}

int plan_funcs(struct plan *plan)
{
	struct shortfall shortfalls[ELF_COVER_ALL] = { 0 };
	int err = plan_each_pattern(plan, &plan->spec->funcs, funcs_pattern);

	if (err || !plan->spec->funcs.count)
		return err;
	if (plan->nr_functions > PLAN_FUNCTIONS_MAX)
		return fail(
			"--func matches %zu functions, and the limit is %u; narrow it, or add --no-func",
			plan->nr_functions, PLAN_FUNCTIONS_MAX);
	for (struct plan_file *file = plan->files; file; file = file->next)
		for (size_t i = 0; file->has_functions && i < file->functions.count && !err; i++)
			if (file->function_chosen[i])
				err = funcs_add_chosen(plan, file, &file->functions.items[i],
						       shortfalls);
	err = err ?: funcs_report(plan, shortfalls);
	err = err ?: plan_tails(plan);
	for (size_t i = 0; i < ARRAY_SIZE(shortfalls); i++)
		strings_deinit(&shortfalls[i].names);
	return err ?: plan_jumps(plan);
}
