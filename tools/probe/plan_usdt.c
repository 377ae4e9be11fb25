// SPDX-License-Identifier: GPL-2.0
/* The part of a plan that --usdt asks for. */
#include <fnmatch.h>
#include <stdio.h>

#include "base/error.h"
#include "elf/hook.h"
#include "probe/plan.h"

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

/* It comes first, so that it is armed first, and no load falls between the two. */
static bool usdt_add_load_site(struct plan *plan, struct plan_file *file,
			       const struct usdt_site *usdt)
{
	u64 address, offset;
	struct site *site;

	plan->later.has_semaphores = true;
	if (!elf_hook_first_run(file->file, &address, &offset))
		return true;
	site = plan_site(plan, file, offset);
	if (site && !site->request.semaphore) {
		site->request.loads = true;
		site->request.semaphore = usdt->semaphore_offset;
		site->request.distance = usdt->semaphore - address;
	}
	return site;
}

struct site *plan_usdt_site(struct plan *plan, struct plan_file *file, const struct usdt_site *usdt)
{
	struct site *site = usdt->only_once_loaded && !usdt_add_load_site(plan, file, usdt) ?
				    NULL :
				    plan_site(plan, file, usdt->offset);

	if (site && !site->request.semaphore) {
		site->request.semaphore = usdt->semaphore_offset;
		site->request.loaded_only = usdt->only_once_loaded;
		site->request.distance = usdt->only_once_loaded ? usdt->semaphore - usdt->address :
								  0;
	}
	return site;
}

bool site_usdt_argument(struct site *site, const struct usdt_site *usdt, unsigned int number,
			unsigned int length_number, struct iotrace_fetch *fetch)
{
	const struct usdt_arg *length;

	if (number > usdt->arg_count || length_number > usdt->arg_count ||
	    !usdt->args[number - 1].known)
		return false;
	*fetch = usdt->args[number - 1].fetch;
	if (!length_number)
		return true;
	length = &usdt->args[length_number - 1];
	return length->known && !length->shift && site_count_by(site, fetch, length->fetch);
}

static void usdt_tell_unknown(struct plan *plan, const struct usdt_site *usdt, unsigned int number)
{
	if (!plan->told_unknown)
		say("arg%u of %s:%s will show as ?, since its operand %s; 'iotracectl list usdt' marks each such one",
		    number, usdt->provider, usdt->name, usdt->args[number - 1].reason);
	plan->told_unknown = true;
}

int site_show_usdt(struct plan *plan, struct site *site, struct role *role,
		   const struct usdt_site *usdt, const struct formats *formats)
{
	for (unsigned int i = 0; i < usdt->arg_count; i++) {
		enum shown_as as = formats ? formats->items[i] : SHOWN_AS_DECLARED;
		unsigned int length = formats ? formats->lengths[i] : 0;
		struct iotrace_fetch fetch;

		if (length > usdt->arg_count)
			return fail_usage(
				"--args '%s' takes a length from arg%u, but %s:%s has %u arguments; see 'iotracectl list usdt'",
				formats->glob, length, usdt->provider, usdt->name, usdt->arg_count);
		if (!usdt->args[i].known && as != SHOWN_NOT)
			usdt_tell_unknown(plan, usdt, i + 1);
		site_show(site, role,
			  site_usdt_argument(site, usdt, i + 1, length, &fetch) ? &fetch : NULL, as,
			  &usdt->args[i]);
	}
	return 0;
}

static int usdt_add(struct plan *plan, struct plan_file *file, size_t index, void *unused)
{
	const struct usdt_site *usdt = &file->usdt.items[index];
	struct point *point;
	struct site *site;
	struct role *role;

	if (file->usdt_chosen[index])
		return 0;
	point = plan_add_point(plan, usdt->name, &file->providers[index]);
	site = point ? plan_usdt_site(plan, file, usdt) : NULL;
	role = site ? site_add_role(site, ROLE_USDT, point, usdt->arg_count) : NULL;
	if (!role)
		return ERR_FAILED;
	file->usdt_chosen[index] = true;
	file->providers[index].text = usdt->provider;
	role->address = site_fetch(site, fetch_address());
	if (plan->spec->funcs.count)
		role->stack = site_fetch(site, fetch_stack(0));
	plan->nr_usdt++;
	return site_show_usdt(plan, site, role, usdt, usdt_formats(plan, usdt));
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

static bool names_provider(const char *glob, const char *provider)
{
	char own[ELF_MAX_NAME];

	if (!strncmp(glob, "sdt_", 4))
		glob += 4;
	snprintf(own, sizeof(own), "%.*s", (int)strcspn(glob, ":"), glob);
	return !fnmatch(own, provider, 0) || !strncmp(own, provider, strlen(own)) ||
	       is_near(own, provider);
}

static int usdt_search(struct plan *plan, struct plan_file *file, void *data)
{
	struct usdt_search *search = data;
	int err = usdt_read(file);

	for (size_t i = 0; !err && i < file->usdt.count; i++) {
		const struct usdt_site *usdt = &file->usdt.items[i];
		const char *unusable = usdt->unusable;
		u64 address, offset;
		bool is_fragile;

		search->sites++;
		search->knows_provider = search->knows_provider ||
					 names_provider(search->glob, usdt->provider);
		if (search->matches ? !search->matches(file, usdt, search->glob) :
				      !usdt_site_matches(usdt, search->glob))
			continue;
		is_fragile = usdt->only_once_loaded &&
			     !elf_hook_first_run(file->file, &address, &offset);
		if (is_fragile && plan_is_loaded(plan, file))
			search->fragile = file->name.text;
		else if (is_fragile)
			unusable =
				"has a semaphore in a page that is mapped twice while its file loads, and the file has no .init to show when that is over; attach later with --pid, or " USDT_RELINK;
		search->matched++;
		search->usable += !unusable;
		search->unusable = unusable ?: search->unusable;
		if (!unusable)
			err = search->take(plan, file, i, search->data);
	}
	return err || search->matched || plan->newcomer ?
		       err :
		       usdt_sites_suggest(&file->usdt, search->glob, &search->near);
}

static int usdt_refuse(struct plan *plan, const struct pattern *pattern,
		       const struct usdt_search *search)
{
	const char *later =
		pattern->file ? "" : "; add @FILE for a library or program that is loaded later";
	struct elf_file *program;

	if (search->matched)
		return fail("'%s' cannot be probed: it %s", pattern->typed, search->unusable);
	if (search->near.count)
		return fail("no USDT probe matches '%s'; near names are %s%s", pattern->typed,
			    strings_summary(&search->near), later);
	/* A script's own message says what would help. */
	if (!pattern->file && elf_target_program(&plan->targets.items[0], &program))
		return ERR_FAILED;
	return fail("no USDT probe matches '%s'%s; see 'iotracectl list usdt'%s", pattern->typed,
		    search->sites ? "" : ", and there are none", later);
}

/* Not if it seems to be a slip for a probe that is there. */
static bool usdt_waits(struct plan *plan, const struct pattern *pattern,
		       const struct usdt_search *search)
{
	bool has_provider = *pattern->glob != '*' && strchr(pattern->glob, ':');

	return search->may_wait && !pattern->file && !search->matched &&
	       !(has_provider ? search->knows_provider : search->near.count) && later_turn_on(plan);
}

static int usdt_conclude(struct plan *plan, const struct pattern *pattern,
			 const struct usdt_search *search)
{
	if (search->matched)
		later_found(&plan->later, pattern->typed);
	if (!search->usable && !plan->newcomer) {
		if (!usdt_waits(plan, pattern, search))
			return usdt_refuse(plan, pattern, search);
		say("no USDT probe matches '%s' yet; each file that is loaded will be searched",
		    pattern->typed);
		return strings_add(&plan->later.awaited, "%s", pattern->typed);
	}
	if (search->usable < search->matched)
		say("left out %zu of the sites of '%s', since one %s",
		    search->matched - search->usable, pattern->typed, search->unusable);
	/* It means the probes of every provider, and so also of those to come. */
	if (search->may_wait && !pattern->file && *pattern->glob == '*')
		later_turn_on(plan);
	return 0;
}

int plan_search_usdt(struct plan *plan, const struct pattern *pattern, struct usdt_search *search)
{
	int err;

	search->glob = pattern->glob;
	err = plan_each_file(plan, pattern, true, usdt_search, search);
	plan->searched_libraries |= !pattern->file;
	err = err ?: usdt_conclude(plan, pattern, search);
	if (!err && search->fragile)
		say("'%s' will stay off in a child that loads %s anew, since its semaphore's page is mapped twice; " USDT_RELINK,
		    pattern->typed, search->fragile);
	strings_deinit(&search->near);
	return err;
}

static int usdt_pattern(struct plan *plan, const struct pattern *pattern)
{
	return plan_search_usdt(plan, pattern,
				&(struct usdt_search){ .take = usdt_add, .may_wait = true });
}

int plan_usdt(struct plan *plan)
{
	return plan_each_pattern(plan, &plan->spec->usdt, usdt_pattern);
}
