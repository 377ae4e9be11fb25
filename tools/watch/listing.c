// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/array.h"
#include "event/trigger.h"
#include "event/wait.h"
#include "watch/listing.h"
#include "watch/storm.h"

/* Hosts' clocks differ, and a stall reaches each at its next I/O. */
#define SKEW_NS (2 * NSEC_PER_SEC)

const char *listed_cause(const struct listed *listed)
{
	const struct record_trigger *trigger = &listed->trigger;

	return trigger->flags & TRIGGER_HAS_CAUSE ? cause_name(trigger->cause) :
						    trigger_name(trigger->kind);
}

static int listing_add(struct listing *listing, const char *folder, size_t place, const char *name)
{
	struct listed listed = { .folder = place };
	struct stat st;
	int ret = 0;

	if (asprintf(&listed.path, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
		     name) < 0)
		return fail_memory();
	/* A watch may have dropped it since it was listed. */
	if (!stat(listed.path, &st) && S_ISREG(st.st_mode))
		ret = incident_read(listed.path, &listed.trigger, listed.host);
	if (ret < 0) {
		say("%s", error_text());
		listing->nr_unreadable++;
	}
	if (ret > 0 && !array_add(&listing->items, &listing->count, &listed, sizeof(listed)))
		return 0;
	free(listed.path);
	return ret > 0 ? ERR_FAILED : 0;
}

static int listing_add_folder(struct listing *listing, const char *folder, size_t place)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, NULL, alphasort), err = 0;

	if (count < 0)
		return fail(
			"cannot list %s: %m; name a folder that 'iotracectl watch' has filled, and run this as its owner",
			folder);
	for (int i = 0; i < count; i++) {
		if (!err && !fnmatch("*.iot", entries[i]->d_name, FNM_PERIOD))
			err = listing_add(listing, folder, place, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return err;
}

static int compare_times(const void *first, const void *second)
{
	const struct listed *a = first, *b = second;
	int order = compare_u64(&a->trigger.wall_ns, &b->trigger.wall_ns);

	order = order ?: strcmp(a->host, b->host);
	return order ?: strcmp(a->path, b->path);
}

/* A copy of an incident, or a folder that is named twice, adds nothing. */
static void listing_drop_copies(struct listing *listing)
{
	size_t kept = 0;

	for (struct listed *at = listing->items; at < listing->items + listing->count; at++) {
		const struct listed *last = kept ? &listing->items[kept - 1] : NULL;

		if (last && !strcmp(last->host, at->host) &&
		    !memcmp(&last->trigger, &at->trigger, sizeof(at->trigger)))
			free(at->path);
		else
			listing->items[kept++] = *at;
	}
	listing->count = kept;
}

/* Returns the incident that has the end of what @stuck has as stuck, or NULL. */
static struct listed *listing_find_sequel(const struct listing *listing, const struct listed *stuck)
{
	for (struct listed *at = listing->items; at < listing->items + listing->count; at++)
		if ((at->trigger.flags & TRIGGER_SEQUEL) && !at->began_in &&
		    at->folder == stuck->folder && !strcmp(at->host, stuck->host) &&
		    at->trigger.wall_ns <= stuck->trigger.wall_ns + SKEW_NS &&
		    at->trigger.wall_ns + SKEW_NS >= stuck->trigger.wall_ns)
			return at;
	return NULL;
}

/* A stall that has two recordings is listed once, with its whole length. */
static void listing_join_sequels(struct listing *listing)
{
	struct listed *sequel, *at, *end = listing->items + listing->count;

	for (at = listing->items; at < end; at++) {
		sequel = at->trigger.flags & TRIGGER_STUCK ? listing_find_sequel(listing, at) :
							     NULL;
		if (sequel && sequel != at) {
			sequel->began_in = at->path;
			at->path = NULL;
		}
	}
	listing->count = 0;
	for (at = listing->items; at < end; at++)
		if (at->path)
			listing->items[listing->count++] = *at;
}

static bool are_alike(const struct listed *a, const struct listed *b)
{
	return !strcmp(listed_cause(a), listed_cause(b)) &&
	       !strcmp(a->trigger.culprit, b->trigger.culprit);
}

static int compare_groups(const void *first, const void *second)
{
	const struct likeness *a = first, *b = second;
	int order = compare_u64(b, a) ?: compare_u64(&b->count, &a->count);

	return order ?: compare_times(a->worst, b->worst);
}

static int listing_group(struct listing *listing)
{
	for (const struct listed *at = listing->items; at < listing->items + listing->count; at++) {
		struct likeness *group = listing->groups, first = { .worst = at };
		size_t i = 0;

		while (i < listing->nr_groups && !are_alike(group[i].worst, at))
			i++;
		if (i == listing->nr_groups &&
		    array_add(&listing->groups, &listing->nr_groups, &first, sizeof(first)))
			return ERR_FAILED;
		group = &listing->groups[i];
		group->count++;
		group->last = at;
		if (trigger_has_duration(&at->trigger))
			group->sum_ns += trigger_duration_ns(&at->trigger);
		if (trigger_severity(&at->trigger) > trigger_severity(&group->worst->trigger))
			group->worst = at;
	}
	array_sort(listing->groups, listing->nr_groups, sizeof(*listing->groups), compare_groups);
	return 0;
}

/* Machines that were cloned have one name, so their folders tell them apart too. */
static bool has_other_host(const struct listed *a, const struct listed *b)
{
	return a->folder != b->folder || strcmp(a->host, b->host) != 0;
}

static int listing_find_coincidences(struct listing *listing)
{
	const struct listed *end = listing->items + listing->count;
	struct coincidence run = { .end = listing->items };
	int err = 0;

	while (run.end < end && !err) {
		bool has_hosts = false;
		u64 until_ns = 0;

		run.first = run.end;
		listing->has_hosts |= has_other_host(run.first, listing->items);
		do {
			has_hosts |= has_other_host(run.first, run.end);
			until_ns =
				max_u64(until_ns, run.end->trigger.wall_ns +
							  trigger_duration_ns(&run.end->trigger));
		} while (++run.end < end && run.end->trigger.wall_ns <= until_ns + SKEW_NS);
		listing->has_hosts |= has_hosts;
		if (has_hosts)
			err = array_add(&listing->coincidences, &listing->nr_coincidences, &run,
					sizeof(run));
	}
	return err;
}

int listing_read(struct listing *listing, const struct strings *folders)
{
	int err = 0;

	for (size_t i = 0; i < folders->count && !err; i++)
		err = listing_add_folder(listing, folders->items[i], i);
	if (err || !listing->count)
		return err;
	array_sort(listing->items, listing->count, sizeof(*listing->items), compare_times);
	listing_drop_copies(listing);
	listing_join_sequels(listing);
	return listing_group(listing) ?: listing_find_coincidences(listing);
}

void listing_deinit(struct listing *listing)
{
	for (size_t i = 0; i < listing->count; i++) {
		free(listing->items[i].path);
		free(listing->items[i].began_in);
	}
	free(listing->items);
	free(listing->groups);
	free(listing->coincidences);
}
