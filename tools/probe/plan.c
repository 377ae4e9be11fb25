// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/array.h"
#include "probe/plan.h"

/* One file may be reached through several targets. */
static struct plan_file *plan_file(struct plan *plan, struct elf_file *elf)
{
	struct plan_file **link = &plan->files;

	for (; *link; link = &(*link)->next)
		if ((*link)->file->dev == elf->dev && (*link)->file->inode == elf->inode)
			return *link;
	*link = calloc(1, sizeof(**link));
	if (!*link) {
		error_set("out of memory");
		return NULL;
	}
	(*link)->file = elf;
	(*link)->name.text = basename(elf->name);
	return *link;
}

static void plan_file_destroy(struct plan_file *file)
{
	if (file->has_functions)
		elf_functions_deinit(&file->functions);
	if (file->has_usdt)
		usdt_sites_deinit(&file->usdt);
	signatures_destroy(file->signatures);
	free(file->function_chosen);
	free(file->usdt_chosen);
	free(file->providers);
	free(file);
}

static void point_destroy(struct point *point)
{
	elf_sites_deinit(&point->sites);
	free(point->own_name);
	free(point);
}

static int target_files(struct elf_target *target, const struct pattern *pattern, bool libraries,
			struct elf_file **one, struct elf_file ***files, size_t *count)
{
	int err;

	*files = one;
	*count = 1;
	if (pattern->file)
		return elf_target_find(target, pattern->file, one);
	if (!target->pid && !target->command)
		return fail_usage("'%s' does not say where to look; add @FILE, --pid or a COMMAND",
				  pattern->typed);
	if (!libraries)
		return elf_target_program(target, one);
	err = elf_target_load(target);
	*files = target->files;
	*count = target->count;
	return err;
}

int plan_each_file(struct plan *plan, const struct pattern *pattern, bool libraries,
		   int (*each)(struct plan *plan, struct plan_file *file, void *data), void *data)
{
	int err = 0;

	if (plan->newcomer)
		return pattern->file || !libraries ? 0 : each(plan, plan->newcomer, data);
	for (size_t i = 0; i < plan->targets.count && !err; i++) {
		struct elf_file *one, **files;
		size_t count;

		err = target_files(&plan->targets.items[i], pattern, libraries, &one, &files,
				   &count);
		for (size_t at = 0; at < count && !err; at++) {
			struct plan_file *file = plan_file(plan, files[at]);

			if (!file)
				return ERR_FAILED;
			file->is_searched |= libraries && !pattern->file;
			err = each(plan, file, data);
		}
	}
	return err;
}

int plan_each_known_file(struct plan *plan,
			 int (*each)(struct plan *plan, struct plan_file *file, void *data),
			 void *data)
{
	int err = 0;

	for (size_t i = 0; i < plan->targets.count && !err; i++) {
		struct elf_target *target = &plan->targets.items[i];

		if ((!target->pid && !target->command) || elf_target_load(target))
			continue;
		for (size_t at = 0; at < target->count && !err; at++) {
			struct plan_file *file = plan_file(plan, target->files[at]);

			err = file ? each(plan, file, data) : ERR_FAILED;
		}
	}
	return err;
}

bool plan_is_loaded(const struct plan *plan, const struct plan_file *file)
{
	for (size_t i = 0; i < plan->targets.count; i++) {
		const struct elf_target *target = &plan->targets.items[i];

		for (size_t at = 0; target->pid && at < target->count; at++)
			if (target->files[at]->dev == file->file->dev &&
			    target->files[at]->inode == file->file->inode)
				return true;
	}
	return false;
}

/* A symbol's version follows an @ too, and a path may hold one. */
static char *find_file_mark(char *text)
{
	char *slash = strchr(text, '/'), *mark = NULL;

	for (char *at = strchr(text, '@'); at && (!slash || at < slash || !mark);
	     at = strchr(at + 1, '@'))
		mark = at;
	return mark;
}

int pattern_init(struct pattern *pattern, const char *typed)
{
	char *mark;

	*pattern = (struct pattern){ typed, strdup(typed), NULL };
	if (!pattern->glob)
		return fail_memory();
	mark = find_file_mark(pattern->glob);
	if (mark) {
		*mark = '\0';
		pattern->file = mark + 1;
	}
	if (!*pattern->glob || (mark && !mark[1]))
		return fail_usage("'%s' lacks a name or a file; give GLOB or GLOB@FILE", typed);
	return 0;
}

int plan_each_pattern(struct plan *plan, const struct strings *patterns,
		      int (*each)(struct plan *plan, const struct pattern *pattern))
{
	int err = 0;

	for (size_t i = 0; i < patterns->count && !err; i++) {
		struct pattern pattern;

		err = pattern_init(&pattern, patterns->items[i]) ?: each(plan, &pattern);
		free(pattern.glob);
	}
	return err;
}

struct point *plan_add_point(struct plan *plan, const char *name, struct name_ref *scope)
{
	struct point *point = calloc(1, sizeof(*point));

	if (!point || array_add(&plan->points, &plan->nr_points, &point, sizeof(struct point *))) {
		free(point);
		error_set("out of memory");
		return NULL;
	}
	point->name.text = name;
	point->scope = scope;
	return point;
}

struct site *plan_site(struct plan *plan, struct plan_file *file, u64 offset)
{
	struct site_key key = { file->file, offset };
	struct site *site = table_find(plan->by_place, key);

	if (site)
		return site;
	if (plan->nr_sites == IOTRACE_MAX_SITES) {
		error_set("that takes more than %u probes, which is the limit; narrow the globs",
			  IOTRACE_MAX_SITES);
		return NULL;
	}
	site = calloc(1, sizeof(*site));
	if (site && !array_add(&plan->sites, &plan->nr_sites, &site, sizeof(struct site *))) {
		file->has_sites = true;
		site->key = key;
		site->request.cookie = plan->nr_sites - 1;
		site->request.offset = offset;
		if (table_add(plan->by_place, site))
			return site;
	} else {
		free(site);
	}
	error_set("out of memory");
	return NULL;
}

const struct role *plan_find_role(const struct plan *plan, const struct elf_file *file, u64 offset,
				  enum role_kind kind)
{
	const struct site *site = table_find(plan->by_place, ((struct site_key){ file, offset }));
	const struct role *role = site ? site->roles : NULL;

	while (role && role->kind != kind)
		role = role->next;
	return role;
}

static int formats_init(struct formats **formats, const struct strings *texts)
{
	int err = 0;

	*formats = calloc(texts->count + 1, sizeof(**formats));
	if (!*formats)
		return fail_memory();
	for (size_t i = 0; i < texts->count && !err; i++)
		err = probe_formats_parse(texts->items[i], &(*formats)[i]);
	return err;
}

static void formats_deinit(struct formats *formats)
{
	for (struct formats *at = formats; at && at->glob; at++)
		free(at->glob);
	free(formats);
}

static int plan_check_formats(const struct plan *plan)
{
	for (const struct formats *at = plan->args; at->glob; at++)
		if (!at->used && !plan->later.is_on)
			return fail_usage(
				"--args '%s' matches nothing that is traced; name it in --func, --usdt or --span too",
				at->glob);
	for (const struct formats *at = plan->retvals; at->glob; at++) {
		if (at->count != 1)
			return fail_usage("--retval '%s' has %zu formats; give one", at->glob,
					  at->count);
		if (at->lengths[0])
			return fail_usage(
				"--retval '%s' cannot take its length from an argument; give str",
				at->glob);
		if (!at->used)
			return fail_usage(
				"--retval '%s' matches no function that is traced; name it in --func too",
				at->glob);
	}
	return 0;
}

static int plan_search_newcomer(struct plan *plan, struct plan_file *file)
{
	int err;

	plan->newcomer = file;
	err = plan_usdt(plan) ?: plan_spans(plan);
	plan->newcomer = NULL;
	return err;
}

/* A site cannot change once it is armed, so a file that @FILE has named is searched now. */
static int plan_search_named(struct plan *plan)
{
	int err = 0;

	for (struct plan_file *file = plan->files; file && !err; file = file->next)
		if (!file->is_searched)
			err = plan_search_newcomer(plan, file);
	return err;
}

int plan_add_later(struct plan *plan, struct elf_file *elf)
{
	struct plan_file *file = plan_file(plan, elf), **link = &plan->files;
	size_t nr_points = plan->nr_points;
	int err;

	if (!file || file->file != elf)
		return file ? 0 : ERR_FAILED;
	err = plan_search_newcomer(plan, file);
	if (file->has_sites)
		return err;
	while (plan->nr_points > nr_points)
		point_destroy(plan->points[--plan->nr_points]);
	while (*link != file)
		link = &(*link)->next;
	*link = file->next;
	plan_file_destroy(file);
	return err;
}

int plan_init(struct plan *plan, const struct probe_spec *spec, const u32 *pids, size_t nr_pids,
	      const char *command)
{
	int err;

	*plan = (struct plan){ .spec = spec };
	if (spec->no_funcs.count && !spec->funcs.count)
		return fail_usage("--no-func narrows --func; give that too");
	if (spec->auto_args && !spec->funcs.count)
		return fail_usage("--auto-args shows the values of functions; add --func");
	err = formats_init(&plan->args, &spec->args);
	err = err ?: formats_init(&plan->retvals, &spec->retvals);
	if (!err && (spec->usdt.count || spec->funcs.count || spec->spans.count))
		err = targets_init(&plan->targets, pids, nr_pids, command);
	err = err ?: plan_usdt(plan);
	err = err ?: plan_funcs(plan);
	err = err ?: plan_spans(plan);
	if (!err && plan->later.is_on)
		err = plan_search_named(plan);
	if (!err && spec->auto_args)
		err = plan_types(plan);
	for (size_t i = 0; i < plan->targets.count && !err && plan->searched_libraries; i++)
		if (plan->targets.items[i].missed.count)
			say("did not look for probes in %s, which cannot be read",
			    strings_summary(&plan->targets.items[i].missed));
	return err ?: plan_check_formats(plan);
}

void plan_deinit(struct plan *plan)
{
	HASH_CLEAR(hh, plan->by_place);
	for (size_t i = 0; i < plan->nr_sites; i++)
		site_destroy(plan->sites[i]);
	free(plan->sites);
	for (size_t i = 0; i < plan->nr_points; i++)
		point_destroy(plan->points[i]);
	free(plan->points);
	free(plan->timed);
	for (struct plan_file *file = plan->files, *next; file; file = next) {
		next = file->next;
		plan_file_destroy(file);
	}
	later_deinit(&plan->later);
	targets_deinit(&plan->targets);
	formats_deinit(plan->args);
	formats_deinit(plan->retvals);
}

static bool role_shows(const struct role *role, const char *glob, struct arg_place place)
{
	const struct point *point = role->point;
	char name[2 * ELF_MAX_NAME + 2];

	if (place.number > role->nr_shown || role->shown[place.number - 1].as == SHOWN_NOT ||
	    role_begins(role) != (place.role == ROLE_ARGUMENT))
		return false;
	snprintf(name, sizeof(name), "%s:%s", point->scope->text, point->name.text);
	return !glob || hit_name_matches(glob, role->kind == ROLE_USDT ? name : point->name.text);
}

bool plan_shows(const struct plan *plan, const char *glob, struct arg_place place)
{
	for (size_t at = 0; at < plan->nr_sites; at++)
		for (const struct role *role = plan->sites[at]->roles; role; role = role->next)
			if (role_shows(role, glob, place))
				return true;
	return plan->later.is_on;
}

bool plan_fetches(const struct plan *plan, u32 flags)
{
	for (size_t at = 0; at < plan->nr_sites; at++)
		for (size_t i = 0; i < plan->sites[at]->request.nr_fetches; i++)
			if (plan->sites[at]->request.fetches[i].flags & flags)
				return true;
	return false;
}

bool plan_fetches_from(const struct plan *plan, enum iotrace_reg first)
{
	for (size_t at = 0; at < plan->nr_sites; at++)
		for (size_t i = 0; i < plan->sites[at]->request.nr_fetches; i++)
			if (plan->sites[at]->request.fetches[i].base >= first)
				return true;
	return false;
}

bool site_argument(struct site *site, const struct elf_function *function,
		   const struct elf_site *entry, unsigned int number, unsigned int length_number,
		   struct iotrace_fetch *fetch)
{
	struct iotrace_fetch length;

	if (!elf_fetch_argument(function, entry, number - 1, fetch))
		return false;
	if (!length_number)
		return true;
	if (length_number > USDT_MAX_ARGS ||
	    !elf_fetch_argument(function, entry, length_number - 1, &length))
		return false;
	/* If it is an int, the rest of its register may hold anything. */
	length.size = sizeof(u32);
	return site_count_by(site, fetch, length);
}

int plan_arm(struct plan *plan, struct armed *armed, bool with_stacks)
{
	const struct site_request *batch[SITES_AT_ONCE];
	int err = 0;

	plan->with_stacks = with_stacks;
	for (size_t at = plan->nr_armed; with_stacks && at < plan->nr_sites; at++)
		for (const struct role *role = plan->sites[at]->roles; role; role = role->next)
			plan->sites[at]->request.with_stacks |= role_begins(role);
	for (size_t at = plan->nr_armed; at < plan->nr_sites && !err;) {
		const struct elf_file *file = plan->sites[at]->key.file;
		size_t count = 0;

		while (at < plan->nr_sites && count < SITES_AT_ONCE &&
		       plan->sites[at]->key.file == file)
			batch[count++] = &plan->sites[at++]->request;
		err = armed_add(armed, file, batch, count);
	}
	plan->nr_armed = plan->nr_sites;
	return err;
}
