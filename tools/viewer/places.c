// SPDX-License-Identifier: GPL-2.0
/* Changes of the pane, the stretch of time and the filters, and the way back from them. */
#include "base/error.h"
#include "viewer/state.h"

static void chosen_destroy(struct chosen *chosen)
{
	if (!chosen)
		return;
	filter_deinit(&chosen->filter);
	filter_spec_deinit(&chosen->spec);
	strings_deinit(&chosen->words);
	free(chosen);
}

static bool has_flag(const char *typed, const char *other)
{
	size_t len = strcspn(typed, " ");

	return len == strcspn(other, " ") && !strncmp(typed, other, len);
}

static bool is_of_time(const char *typed)
{
	return has_flag(typed, "--from") || has_flag(typed, "--to") || has_flag(typed, "--around");
}

static int list_filters(struct strings *filters, const struct filter_spec *spec)
{
	int err = 0;

	for (size_t i = 0; i < spec->disks.count && !err; i++)
		err = strings_add(filters, "--disk %s", spec->disks.items[i]);
	for (size_t i = 0; i < spec->typed.count && !err; i++)
		if (!is_of_time(spec->typed.items[i]))
			err = strings_add(filters, "%s", spec->typed.items[i]);
	return err;
}

/* With an = in it, a value cannot be taken for a flag. */
static int add_word(struct strings *words, const char *typed)
{
	int len = (int)strcspn(typed, " ");

	return strings_add(words, "%.*s%s%s", len, typed, typed[len] ? "=" : "",
			   typed + len + !!typed[len]);
}

/* From @words, which it takes over, or else from @given. The caller destroys *@made anyway. */
static int chosen_create(struct viewer *viewer, struct strings *words,
			 const struct filter_spec *given, struct chosen **made)
{
	struct chosen *chosen = *made = calloc(1, sizeof(*chosen));
	int err = 0;

	if (!chosen)
		return fail_memory();
	if (words) {
		chosen->words = *words;
		*words = (struct strings){ 0 };
		err = viewer->spec->read_filters(&chosen->words, &chosen->spec);
	}
	err = err ?: filter_init(&chosen->filter, given ?: &chosen->spec);
	return err ?: source_prepare(&viewer->source, &chosen->filter);
}

static void viewer_choose(struct viewer *viewer, struct chosen *chosen)
{
	chosen_destroy(viewer->chosen);
	viewer->chosen = chosen;
	viewer->source.filter = &chosen->filter;
}

static void scope_changed(struct viewer *viewer)
{
	viewer->scope++;
	viewer->overview.mark_ns = 0;
	viewer->is_stale = true;
}

int place_remember(struct viewer *viewer)
{
	const struct strings *filters = &viewer->place.filters;
	struct place *earlier = viewer->earlier, *kept;
	int err = 0;

	/* The first stays, so that there is always a way back to it. */
	if (viewer->nr_earlier == PLACES_MAX) {
		strings_deinit(&earlier[1].filters);
		memmove(earlier + 1, earlier + 2, (--viewer->nr_earlier - 1) * sizeof(*earlier));
	}
	kept = &earlier[viewer->nr_earlier++];
	*kept = viewer->place;
	kept->filters = (struct strings){ 0 };
	for (size_t i = 0; i < filters->count && !err; i++)
		err = strings_add(&kept->filters, "%s", filters->items[i]);
	return err;
}

static bool are_same(const struct strings *one, const struct strings *other)
{
	for (size_t i = 0; one->count == other->count && i < one->count; i++)
		if (strcmp(one->items[i], other->items[i]) != 0)
			return false;
	return one->count == other->count;
}

static int choose_again(struct viewer *viewer, const struct strings *filters)
{
	struct strings words = { 0 };
	struct chosen *chosen = NULL;
	int ret = 0;

	for (size_t i = 0; i < filters->count && !ret; i++)
		ret = add_word(&words, filters->items[i]);
	ret = ret ?: chosen_create(viewer, &words, NULL, &chosen);
	strings_deinit(&words);
	if (ret)
		chosen_destroy(chosen);
	else
		viewer_choose(viewer, chosen);
	return ret;
}

int place_go_back(struct viewer *viewer)
{
	struct place *place = &viewer->place, *last;
	bool has_same_filters;
	int ret;

	if (!viewer->nr_earlier) {
		viewer_say(viewer, "There is nothing to go back to; q quits");
		return 0;
	}
	last = &viewer->earlier[viewer->nr_earlier - 1];
	has_same_filters = are_same(&last->filters, &place->filters);
	ret = has_same_filters ? 0 : choose_again(viewer, &last->filters);
	if (ret)
		return ret;
	if (!has_same_filters || last->from_ns != place->from_ns || last->to_ns != place->to_ns)
		scope_changed(viewer);
	strings_deinit(&place->filters);
	*place = *last;
	viewer->nr_earlier--;
	viewer->is_stale = true;
	return 0;
}

void place_open(struct viewer *viewer, enum pane_id pane)
{
	struct place *place = &viewer->place;

	if (pane != place->pane) {
		place->spot.nth = 0;
		place->row = 0;
		viewer->list.skip = 0;
	}
	if (panes[pane].kind != &list_pane)
		place->only = ONLY_ANY;
	place->pane = pane;
	viewer->is_stale = true;
}

int place_narrow(struct viewer *viewer, u64 from_ns, u64 to_ns)
{
	struct place *place = &viewer->place;
	int err = place_remember(viewer);

	place->from_ns = max_u64(place->from_ns, from_ns);
	place->to_ns = max_u64(min_u64(place->to_ns, to_ns), place->from_ns);
	scope_changed(viewer);
	return err;
}

/* Takes over @chosen, for which @ret was returned. */
static int place_take(struct viewer *viewer, struct chosen *chosen, int ret)
{
	struct place *place = &viewer->place;
	struct strings filters = { 0 };

	ret = ret ?: list_filters(&filters, chosen->filter.spec) ?: place_remember(viewer);
	if (ret) {
		strings_deinit(&filters);
		chosen_destroy(chosen);
		return ret;
	}
	strings_deinit(&place->filters);
	place->filters = filters;
	if (chosen->filter.spec->from || chosen->filter.spec->to) {
		place->from_ns = chosen->filter.from_ns;
		place->to_ns = chosen->filter.to_ns;
	}
	place->only = ONLY_ANY;
	place->spot.nth = 0;
	viewer_choose(viewer, chosen);
	place_open(viewer, place->pane == PANE_FLIGHT ? PANE_IOS : place->pane);
	scope_changed(viewer);
	return 0;
}

int place_filter(struct viewer *viewer, struct strings *words)
{
	struct chosen *chosen;
	int ret = chosen_create(viewer, words, NULL, &chosen);

	return place_take(viewer, chosen, ret);
}

/* With --all, --pid would not narrow the I/O. */
static bool is_replaced(const char *typed, const struct strings *more)
{
	for (size_t i = 0; i < more->count; i++)
		if (has_flag(typed, more->items[i]) ||
		    (has_flag(typed, "--all") && has_flag(more->items[i], "--pid")))
			return true;
	return false;
}

int place_add_filters(struct viewer *viewer, const struct strings *more)
{
	const struct strings *filters = &viewer->place.filters;
	struct strings words = { 0 };
	int ret = 0;

	for (size_t i = 0; i < filters->count && !ret; i++)
		if (!is_replaced(filters->items[i], more))
			ret = add_word(&words, filters->items[i]);
	for (size_t i = 0; i < more->count && !ret; i++)
		ret = add_word(&words, more->items[i]);
	ret = ret ?: place_filter(viewer, &words);
	strings_deinit(&words);
	return ret;
}

int place_start(struct viewer *viewer, const struct filter_spec *filter)
{
	struct chosen *chosen;
	int ret;

	viewer->place.to_ns = UINT64_MAX;
	scope_changed(viewer);
	if (!filter || (!filter->disks.count && !filter->typed.count))
		return 0;
	ret = chosen_create(viewer, NULL, filter, &chosen);
	return place_take(viewer, chosen, ret);
}

void place_forget_all(struct viewer *viewer)
{
	while (viewer->nr_earlier)
		strings_deinit(&viewer->earlier[--viewer->nr_earlier].filters);
	strings_deinit(&viewer->place.filters);
	chosen_destroy(viewer->chosen);
}
