// SPDX-License-Identifier: GPL-2.0
/* The part of a plan that --span asks for, and the spans between the pairs that --usdt names. */
#include "base/array.h"
#include "event/args.h"
#include "probe/pairs.h"
#include "probe/plan.h"

/* A site of a USDT probe, or the entry of a function. */
struct end {
	struct plan_file *file;
	const struct usdt_site *usdt;
	const struct elf_function *function;
	bool is_last;  /* it ends the span */
	bool has_hits; /* they are shown beside the span, which then needs no results */
};

struct ends {
	const struct span_spec *spec;
	struct end *items;
	size_t count;
	const char *glob; /* these two are of the search in hand */
	bool is_last;
};

static const char *end_name(const struct end *end)
{
	return end->usdt ? end->usdt->name : end->function->name;
}

/* The last --args that matches the probe, or for a BEGIN the span. */
static const struct formats *end_formats(struct plan *plan, const struct end *end,
					 const struct point *span)
{
	const struct formats *found = NULL;

	for (struct formats *at = plan->args; at->glob; at++) {
		if ((end->usdt ? usdt_site_matches(end->usdt, at->glob) :
				 elf_function_matches(end->function, at->glob)) ||
		    (!end->is_last && hit_name_matches(at->glob, span->name.text))) {
			at->used = true;
			found = at;
		}
	}
	return found;
}

static bool site_has_role(const struct site *site, enum role_kind kind, const struct point *point)
{
	for (const struct role *role = site->roles; role; role = role->next)
		if (role->kind == kind && role->point == point)
			return true;
	return false;
}

/* What matches the ends of a span. Both read it as BEGIN shows it, but a descriptor as a number. */
struct key {
	unsigned int number; /* from 1, or 0 for none */
	unsigned int length; /* likewise, of the argument that has its length */
	enum shown_as as;
};

static int span_add_usdt(struct plan *plan, struct point *span, const struct end *end,
			 struct key key)
{
	enum role_kind kind = end->is_last ? ROLE_ENDS_SPAN : ROLE_BEGINS_SPAN;
	const struct formats *formats = end_formats(plan, end, span);
	struct site *site = plan_usdt_site(plan, end->file, end->usdt);
	const struct usdt_site *usdt = end->usdt;
	struct iotrace_fetch fetch;
	struct role *role;

	if (site && key.number && !site_usdt_argument(site, usdt, key.number, key.length, &fetch))
		return fail("%s:%s has no arg%u that can be read; see 'iotracectl list usdt'",
			    usdt->provider, usdt->name, key.number);
	if (site && site_has_role(site, kind, span))
		return 0;
	role = site ? site_add_role(site, kind, span, usdt->arg_count) : NULL;
	if (!role)
		return ERR_FAILED;
	if (key.number)
		site_match_by(site, role, &fetch, key.as, &usdt->args[key.number - 1]);
	else
		role->stack = site_fetch(site, fetch_stack(0));
	if (!end->is_last || (formats && !end->has_hits))
		return site_show_usdt(plan, site, role, usdt, formats);
	return 0;
}

static int span_add_entry(struct plan *plan, struct point *span, const struct end *end,
			  const struct elf_site *entry, struct key key)
{
	enum role_kind kind = end->is_last ? ROLE_ENTRY_ENDS_SPAN : ROLE_ENTRY_BEGINS_SPAN;
	const struct formats *formats = end_formats(plan, end, span);
	struct site *site = plan_site(plan, end->file, entry->offset);
	struct iotrace_fetch fetch;
	struct role *role;

	if (site && key.number &&
	    !site_argument(site, end->function, entry, key.number, key.length, &fetch))
		return fail("arg%u of %s cannot be read; match the span by another", key.number,
			    end->function->name);
	if (!key.number && end->function->abi != ELF_ABI_C)
		return fail(
			"%s is Go's, which moves between threads; match the span by an argument",
			end->function->name);
	if (site && site_has_role(site, kind, span))
		return 0;
	role = site ? site_add_role(site, kind, span, formats ? formats->count : 0) : NULL;
	if (!role)
		return ERR_FAILED;
	if (key.number)
		site_match_by(site, role, &fetch, key.as, NULL);
	else
		role->stack = site_fetch(site, fetch_stack(entry->sp_adjust));
	site_show_arguments(site, role, end->function, entry, formats);
	return 0;
}

static int span_add_end(struct plan *plan, struct point *span, const struct end *end,
			struct key key)
{
	struct elf_sites sites;
	int err;

	if (end->usdt)
		return span_add_usdt(plan, span, end, key);
	err = elf_sites_init(&sites, &end->file->functions, end->function);
	if (err)
		return err;
	if (sites.coverage == ELF_COVER_NONE)
		err = fail("%s cannot be probed: it %s; choose its caller", end->function->name,
			   sites.reason);
	else
		err = span_add_entry(plan, span, end, &sites.entry, key);
	elf_sites_deinit(&sites);
	return err;
}

/* Looks among the first @count points. */
static struct point *span_find(const struct plan *plan, const char *name, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (plan->points[i]->own_name && !strcmp(plan->points[i]->own_name, name))
			return plan->points[i];
	return NULL;
}

/* NULL for want of memory. */
static struct point *span_create(struct plan *plan, const char *name, const struct end *end,
				 bool is_keyed)
{
	struct point *span = plan_add_point(plan, NULL, &end->file->name);
	struct pair_end pair;

	if (!span)
		return NULL;
	span->name.text = span->own_name = strdup(name);
	span->hit_flags = HIT_SPAN | (is_keyed ? HIT_KEYED : 0);
	span->recurs = pair_end_of(end_name(end), &pair) && pair.recurs;
	span->bit = plan->nr_spans++ % 64;
	return span->own_name ? span : NULL;
}

/* @begin is one of the span's BEGINs. */
static struct key span_key(struct plan *plan, const struct point *span, const struct end *begin,
			   const struct span_spec *spec, bool is_last)
{
	const struct formats *formats = end_formats(plan, begin, span);
	struct key key = { spec->keys[is_last], 0, SHOWN_AS_DECLARED };
	size_t at = spec->keys[0] - 1U;

	if (key.number && formats && at < formats->count && formats->items[at] < SHOWN_AS_FILE)
		key.as = formats->items[at];
	/* An END's length is as far from its string as BEGIN's is. */
	if (key.as == SHOWN_AS_STRING && formats->lengths[at])
		key.length = key.number + formats->lengths[at] > spec->keys[0] ?
				     key.number + formats->lengths[at] - spec->keys[0] :
				     UINT_MAX;
	return key;
}

static int ends_take_usdt(struct plan *plan, struct plan_file *file, size_t index, void *data)
{
	struct ends *ends = data;
	struct end end = { file, &file->usdt.items[index], .is_last = ends->is_last };

	return array_add(&ends->items, &ends->count, &end, sizeof(end));
}

static int ends_take_functions(struct plan *plan, struct plan_file *file, void *data)
{
	struct ends *ends = data;
	int err = plan_read_named_functions(file);

	for (size_t i = 0; !err && i < file->functions.count; i++) {
		struct end end = { file, NULL, &file->functions.items[i], ends->is_last, false };

		if (elf_function_matches(end.function, ends->glob))
			err = array_add(&ends->items, &ends->count, &end, sizeof(end));
	}
	return err;
}

/* A name is a function's only if it is no USDT probe's. */
static int ends_search(struct plan *plan, struct ends *ends, const struct pattern *pattern)
{
	const char *colon = strchr(pattern->glob, ':');
	/* Only a provider's name tells that it is no function's. An END waits with its BEGIN. */
	struct usdt_search search = { .take = ends_take_usdt,
				      .data = ends,
				      .may_wait = ends->is_last ? !ends->count :
								  colon && colon[1] != ':' };
	int err = plan_search_usdt(plan, pattern, &search);
	size_t before = ends->count;
	char *refusal;

	if (err != ERR_FAILED || search.matched || plan->newcomer)
		return err;
	refusal = strdup(error_text());
	ends->glob = pattern->glob;
	err = refusal ? plan_each_file(plan, pattern, false, ends_take_functions, ends) :
			fail_memory();
	if (!err && ends->count == before)
		err = fail("no function, and %s", refusal);
	free(refusal);
	return err;
}

/* @ends has the BEGINs, and then the ENDs. A newcomer's may belong to a span that there is. */
static int span_between(struct plan *plan, const struct ends *ends, struct point **span)
{
	const struct end *begin = &ends->items[0], *last = &ends->items[ends->count - 1];
	const char *provider = begin->usdt ? begin->usdt->provider : NULL;
	char name[SPAN_NAME_SIZE];

	for (size_t i = 0; i < plan->nr_points; i++) {
		*span = plan->points[i];
		if ((*span)->typed == ends->spec->typed)
			return 0;
	}
	span_name(name, provider, end_name(begin), end_name(last), false);
	if (span_find(plan, name, plan->nr_points))
		span_name(name, provider, end_name(begin), end_name(last), true);
	if (span_find(plan, name, plan->nr_points))
		return fail_usage("two spans would be named %s; give only one of them", name);
	*span = span_create(plan, name, begin, ends->spec->keys[0]);
	if (!*span)
		return fail_memory();
	(*span)->typed = ends->spec->typed;
	return 0;
}

static int span_add(struct plan *plan, const struct ends *ends)
{
	const struct end *begin = &ends->items[0], *last = &ends->items[ends->count - 1];
	struct point *span;
	int err;

	if (begin->is_last == last->is_last && plan->newcomer)
		return 0;
	if (begin->is_last == last->is_last)
		return fail("'%s' has an END but no BEGIN so far; add @FILE to BEGIN",
			    ends->spec->typed);
	err = span_between(plan, ends, &span);
	for (const struct end *end = begin; end <= last && !err; end++)
		err = span_add_end(plan, span, end,
				   span_key(plan, span, begin, ends->spec, end->is_last));
	return err;
}

static int spans_between(struct plan *plan, const struct span_spec *spec)
{
	struct pattern patterns[2] = { 0 };
	struct ends ends = { .spec = spec };
	int err = pattern_init(&patterns[0], spec->ends.items[0]) ?:
			  pattern_init(&patterns[1], spec->ends.items[1]);

	for (size_t i = 0; i < ARRAY_SIZE(patterns) && !err; i++) {
		patterns[i].file = patterns[i].file ?: patterns[!i].file;
		ends.is_last = i;
		err = ends_search(plan, &ends, &patterns[i]);
	}
	if (!err && ends.count)
		err = span_add(plan, &ends);
	free(patterns[0].glob);
	free(patterns[1].glob);
	free(ends.items);
	return err;
}

/* Takes either end of a pair. @data is a struct span_spec. */
static int pair_take(struct plan *plan, struct plan_file *file, size_t index, void *data)
{
	struct end end = { .file = file, .usdt = &file->usdt.items[index] }, begin = end;
	const struct span_spec *spec = data;
	char name[SPAN_NAME_SIZE];
	struct pair_end pair;
	struct point *span;

	pair_end_of(end.usdt->name, &pair);
	end.is_last = pair.ends;
	end.has_hits = !spec->ends.count;
	if (pair.ends)
		begin.usdt = pair_partner(&file->usdt, NULL, end.usdt);
	pair_name(name, end.usdt);
	span = span_find(plan, name, plan->nr_points) ?:
							span_create(plan, name, &end, spec->keys[0]);
	if (!span)
		return fail_memory();
	if (!(span->hit_flags & HIT_KEYED) != !spec->keys[0])
		return fail_usage("two spans would be named %s; give only one of them", name);
	return span_add_end(plan, span, &end, span_key(plan, span, &begin, spec, pair.ends));
}

static bool pair_matches(const struct plan_file *file, const struct usdt_site *usdt,
			 const char *glob)
{
	char name[SPAN_NAME_SIZE];

	pair_name(name, usdt);
	return hit_name_matches(glob, name) && pair_partner(&file->usdt, NULL, usdt);
}

static int spans_of_pairs(struct plan *plan, struct span_spec *spec)
{
	struct usdt_search search = {
		.matches = pair_matches, .take = pair_take, .data = spec, .may_wait = true
	};
	struct pattern pattern;
	int err = pattern_init(&pattern, spec->ends.items[0]);

	err = err ?: plan_search_usdt(plan, &pattern, &search);
	if (err == ERR_FAILED && search.sites && !search.matched && !plan->newcomer)
		err = fail(
			"no pair of USDT probes, such as NAME__start and NAME__done, matches '%s'; give BEGIN,END, and see 'iotracectl list usdt'",
			pattern.typed);
	free(pattern.glob);
	return err;
}

/* A pair that --span has given a meaning keeps that one alone. */
static int spans_unasked(struct plan *plan, struct plan_file *file, size_t nr_asked)
{
	struct span_spec on_thread = { 0 };
	char name[SPAN_NAME_SIZE];
	int err = 0;

	for (size_t i = 0; file->has_usdt && i < file->usdt.count && !err; i++) {
		const struct usdt_site *usdt = &file->usdt.items[i];

		if (!file->usdt_chosen[i] || !pair_partner(&file->usdt, file->usdt_chosen, usdt))
			continue;
		pair_name(name, usdt);
		if (!span_find(plan, name, nr_asked))
			err = pair_take(plan, file, i, &on_thread);
	}
	return err;
}

int plan_spans(struct plan *plan)
{
	const struct strings *typed = &plan->spec->spans;
	size_t nr_asked;
	int err = 0;

	for (size_t i = 0; i < typed->count && !err; i++) {
		struct span_spec spec;

		err = span_spec_parse(typed->items[i], &spec);
		if (!err)
			err = spec.ends.count == 1 ? spans_of_pairs(plan, &spec) :
						     spans_between(plan, &spec);
		plan->has_keys |= spec.keys[0];
		strings_deinit(&spec.ends);
	}
	/* What a trace shows is fixed at its start, and a later file cannot add spans to that. */
	if (plan->newcomer)
		return err;
	nr_asked = plan->nr_points;
	for (struct plan_file *file = plan->files; file && !err; file = file->next)
		err = spans_unasked(plan, file, nr_asked);
	return err;
}
