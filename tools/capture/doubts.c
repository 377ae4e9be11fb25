// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "capture/doubts.h"
#include "event/match.h"
#include "sys/cgroups.h"
#include "sys/containers.h"
#include "sys/disks.h"
#include "sys/errand.h"
#include "sys/file_disks.h"

/* Deeper than any real stack of devices. */
#define LAYERS_MAX 16

struct descent {
	const struct trace_request *request;
	unsigned int layers;
};

/* Returns 1 if the trace has @part, or a device beneath it. */
static int reaches_trace(void *data, const struct disk_part *part)
{
	const struct descent *descent = data;
	struct descent lower = { descent->request, descent->layers + 1 };

	for (size_t i = 0; i < lower.request->nr_disks; i++) {
		u64 traced = lower.request->disks[i];

		if ((u32)traced == part->dev &&
		    (!(traced >> 32) || !part->partition || traced >> 32 == part->partition))
			return 1;
	}
	return lower.layers < LAYERS_MAX && disk_each_lower(part->name, reaches_trace, &lower);
}

static int doubt_path(const struct path_filter *paths, size_t index,
		      const struct trace_request *request)
{
	const struct aliases *aliases = &paths->aliases;
	const char *typed = paths->globs->items[index];
	struct file_disks disks = { 0 };
	struct disk_part part = { 0 };

	for (size_t at = 0; at < aliases->nr_places; at++) {
		const struct alias_place *place = &aliases->places[at];
		int err;

		if (place->glob != index)
			continue;
		err = file_disks_find(place->pid, place->path, true, &disks);
		if (err || disks.is_partial || (disks.count && !request->nr_disks))
			return err;
		for (size_t i = 0; i < disks.count; i++)
			if (disk_locate(disks.devs[i], &part) &&
			    reaches_trace(&(struct descent){ request, 0 }, &part))
				return 0;
	}
	/* File operations need no disk. */
	if ((request->flags & IOTRACE_F_FILE_OPS) && (*part.name || *disks.type))
		return 0;
	if (*part.name)
		say("--path %s is on %s, which is not traced, so it matches nothing; add --disk %s",
		    typed, part.name, typed);
	else if (*disks.type)
		say("--path %s is on %s, which names no disk, so it matches only in a container that has such a path",
		    typed, disks.type);
	else if (*typed == '/')
		say("--path %s matches nothing yet, here or in a container", typed);
	return 0;
}

struct census {
	struct errand errand;
	const struct host *host;
	struct container_facts *containers;
	size_t count;
	bool is_whole;
};

static bool census_visit(void *data, const char *cgroup, u64 id)
{
	struct census *census = data;
	struct container_facts facts;

	return container_identify(&census->host->root, cgroup, &facts) &&
	       !array_add(&census->containers, &census->count, &facts, sizeof(facts));
}

static void census_run(struct errand *errand)
{
	struct census *census = (void *)errand;

	census->is_whole = cgroups_each(census->host, census_visit, census);
}

static void census_deinit(struct errand *errand)
{
	free(((struct census *)errand)->containers);
}

static int doubt_container(const struct census *census, const char *typed)
{
	struct strings names = { 0 };
	bool found = false;
	int err = 0;

	for (size_t i = 0; i < census->count && !found && !err; i++) {
		const struct container_facts *facts = &census->containers[i];
		struct container container = { facts->id, facts->runtime, facts->name, facts->pod,
					       facts->pod_namespace };

		found = container_match(typed, &container);
		err = container_list(&names, &container);
	}
	if (!found && !err)
		say("--container %s matches nothing yet; running now: %s", typed,
		    strings_summary(&names));
	strings_deinit(&names);
	return err;
}

static int doubt_containers(const struct strings *typed)
{
	struct census *census = errand_create(sizeof(*census), census_run, census_deinit);
	bool is_whole;
	int err = 0;

	if (!census)
		return fail_memory();
	census->host = host_get();
	is_whole = errand_run(&census->errand) && census->is_whole;
	for (size_t i = 0; is_whole && i < typed->count && !err; i++)
		err = doubt_container(census, typed->items[i]);
	errand_drop(&census->errand);
	return err;
}

struct cgroup_search {
	const char *glob;
	bool found;
};

static bool search_cgroup(void *data, const char *cgroup, u64 id)
{
	struct cgroup_search *search = data;

	search->found |= cgroup_match(search->glob, cgroup);
	return search->found;
}

int doubts_say(const struct filter *filter, const struct trace_request *request)
{
	const struct filter_spec *spec = filter->spec;
	int err = spec->containers.count ? doubt_containers(&spec->containers) : 0;

	for (size_t i = 0; i < filter->cgroups.count; i++) {
		struct cgroup_search search = { .glob = filter->cgroups.items[i] };

		if (*search.glob && cgroups_each(host_get(), search_cgroup, &search) &&
		    !search.found)
			say("--cgroup %s matches nothing yet", spec->cgroups.items[i]);
	}
	for (size_t i = 0; i < spec->paths.count && !err; i++)
		err = doubt_path(&filter->paths, i, request);
	return err;
}
