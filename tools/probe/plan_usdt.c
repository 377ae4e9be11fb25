// SPDX-License-Identifier: GPL-2.0
/* The part of a plan that --usdt asks for. */
#include "probe/plan.h"
#include "util/error.h"

struct search {
	const char *glob;
	size_t matched, usable, sites;
	const char *unusable;
	struct strings near;
};

/* The last --args that matches. */
static const struct formats *usdt_formats(struct plan *plan, const struct usdt_site *usdt)
{
	const struct formats *found = NULL;

	for (struct formats *at = plan->args; at->glob; at++) {
		if (usdt_site_matches(usdt, at->glob)) {
			at->used = true;
			found = at;
		}
	}
	return found;
}

static int usdt_add(struct plan *plan, struct plan_file *file, size_t index)
{
	const struct usdt_site *usdt = &file->usdt.items[index];
	const struct formats *formats = usdt_formats(plan, usdt);
	struct point *point = plan_add_point(plan, usdt->name, &file->providers[index]);
	struct site *site = point ? plan_site(plan, file, usdt->offset) : NULL;
	struct role *role = site ? site_add_role(site, ROLE_USDT, point, usdt->arg_count) : NULL;

	if (!role)
		return ERR_FAILED;
	file->providers[index].text = usdt->provider;
	site->request.semaphore = site->request.semaphore ?: usdt->semaphore_offset;
	role->address = site_fetch(site, fetch_address());
	if (plan->spec->funcs.count)
		role->stack = site_fetch(site, fetch_stack(0));
	for (size_t i = 0; i < usdt->arg_count; i++)
		site_show(site, role, usdt->args[i].known ? &usdt->args[i].fetch : NULL,
			  formats && i < formats->count ? formats->items[i] : SHOWN_AS_DECLARED,
			  &usdt->args[i]);
	plan->nr_usdt++;
	return 0;
}

static int usdt_read(struct plan_file *file)
{
	int err = file->has_usdt ? 0 : usdt_sites_init(&file->usdt, file->file);

	if (err || file->has_usdt)
		return err;
	file->has_usdt = true;
	file->usdt_chosen = calloc(file->usdt.count + 1, sizeof(*file->usdt_chosen));
	file->providers = calloc(file->usdt.count + 1, sizeof(*file->providers));
	return file->usdt_chosen && file->providers ? 0 : fail_memory();
}

static int usdt_search(struct plan *plan, struct plan_file *file, void *data)
{
	struct search *search = data;
	int err = usdt_read(file);

	for (size_t i = 0; !err && i < file->usdt.count; i++) {
		const struct usdt_site *usdt = &file->usdt.items[i];

		search->sites++;
		if (!usdt_site_matches(usdt, search->glob))
			continue;
		search->matched++;
		search->usable += !usdt->unusable;
		search->unusable = usdt->unusable ?: search->unusable;
		if (!usdt->unusable && !file->usdt_chosen[i])
			err = usdt_add(plan, file, i);
		file->usdt_chosen[i] = true;
	}
	return err || search->matched ?
		       err :
		       usdt_sites_suggest(&file->usdt, search->glob, &search->near);
}

static int usdt_refuse(struct plan *plan, const struct pattern *pattern,
		       const struct search *search)
{
	struct elf_file *program;

	if (search->matched)
		return fail("'%s' cannot be probed: it %s", pattern->typed, search->unusable);
	if (search->near.count)
		return fail("no USDT probe matches '%s'; near names are %s", pattern->typed,
			    strings_summary(&search->near));
	/* A script's own message says what would help. */
	if (!pattern->file && elf_target_program(&plan->targets[0], &program))
		return ERR_FAILED;
	return fail("no USDT probe matches '%s'%s; see 'iotracectl list usdt'%s", pattern->typed,
		    search->sites ? "" : ", and there are none",
		    pattern->file ?
			    "" :
			    ", and add @FILE for a library or program that is loaded later");
}

static int usdt_pattern(struct plan *plan, const struct pattern *pattern)
{
	struct search search = { .glob = pattern->glob };
	int err = plan_each_file(plan, pattern, true, usdt_search, &search);

	if (!err && !search.usable)
		err = usdt_refuse(plan, pattern, &search);
	else if (!err && search.usable < search.matched)
		say("left out %zu of the sites of '%s', since one %s",
		    search.matched - search.usable, pattern->typed, search.unusable);
	strings_deinit(&search.near);
	return err;
}

int plan_usdt(struct plan *plan)
{
	int err = plan_each_pattern(plan, &plan->spec->usdt, usdt_pattern);

	for (size_t i = 0; i < plan->nr_targets && !err; i++)
		if (plan->targets[i].missed.count)
			say("did not look for probes in %s, which cannot be read",
			    strings_summary(&plan->targets[i].missed));
	return err;
}
