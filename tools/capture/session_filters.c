// SPDX-License-Identifier: GPL-2.0
#include "capture/session_filters.h"

#include "base/error.h"
#include "capture/devices.h"
#include "capture/doubts.h"
#include "event/match.h"
#include "sys/cgroups.h"
#include "sys/tasks.h"

/* A call's first sleeps are left out while they come to less than this part of --min-wait. */
#define MIN_SLEEP_PART 32

struct disk_choice {
	struct session *session;
	const char *typed;
};

static int session_add_disk(void *data, const struct disk *disk, u8 partition)
{
	const struct disk_choice *choice = data;
	struct session *session = choice->session;
	struct filter_spec *filter = session->spec->filter;
	struct trace_request *request = &session->request;
	char name[PARTITION_NAME_SIZE];

	if (filter_spec_all_disks(filter))
		return 0;
	if (session->spec->waits) {
		const char *label = partition_name(name, disk->name, partition) ?: disk_label(disk);

		return strings_add(&session->local_spec.disks, "%s", label) ?:
			       strings_add(&filter->typed, "--disk %s", label);
	}
	if (request->nr_disks == IOTRACE_MAX_DISKS)
		return fail_usage("--disk names over %d devices; use --disk all",
				  IOTRACE_MAX_DISKS);
	session->chosen[request->nr_disks] = (struct chosen_disk){
		.disk = disk,
		.sequence = disk->bytes ? disk_sequence(disk->name) : 0,
		.by_alias = *disk->alias && !disk_match(choice->typed, 0, NULL, disk->alias),
	};
	request->disks[request->nr_disks++] = IOTRACE_PARTITION(disk->dev, partition);
	request->flags |= disk->has_requests ? 0 : IOTRACE_F_STACKED;
	/* The header names only whole disks. */
	if (!partition)
		return 0;
	return strings_add(&filter->typed, "--disk %s",
			   partition_name(name, disk->name, partition));
}

/* The module knows a cgroup by its ID, and so cannot match a glob. */
static int session_plan_cgroups(struct session *session, const struct filter_spec *filter)
{
	struct trace_request *request = &session->request;
	int err = filter->cgroups.count ? cgroups_require("--cgroup") : 0;

	for (size_t i = 0; i < filter->cgroups.count && !err; i++) {
		if (cgroup_is_glob(filter->cgroups.items[i]))
			session->local_spec.cgroups = filter->cgroups;
		else
			err = cgroup_find(filter->cgroups.items[i],
					  &request->cgroups[request->nr_cgroups++]);
	}
	if (session->local_spec.cgroups.count)
		request->nr_cgroups = 0;
	return err || !filter->containers.count ? err : cgroups_require("--container");
}

/* Any I/O can be in a wait's way, so the module must keep it all. */
static void session_take_all_filters(struct session *session, const struct filter_spec *filter)
{
	struct strings disks = session->local_spec.disks;

	session->local_spec = *filter;
	session->local_spec.disks = disks;
	session->local_spec.dirty_is_chosen = !filter->nr_tids && !filter->comms.count &&
					      !filter->cgroups.count && !filter->containers.count;
	session->request.min_sleep = filter->min_wait / MIN_SLEEP_PART;
}

static int session_init_local_filter(struct session *session)
{
	const struct filter_spec *local = &session->local_spec;
	int err = filter_init(&session->local_filter, local);

	session->stream.filter = &session->local_filter;
	if (!err && local->paths.count)
		err = aliases_init(&session->local_filter.paths.aliases, &local->paths);
	return err;
}

int session_filters_plan(struct session *session)
{
	const struct filter_spec *filter = session->spec->filter;
	int err = session->begin_flags & BEGIN_NO_DISKS ? 0 : disks_init(&session->disks);
	struct filter_spec *local = &session->local_spec;

	*local = (struct filter_spec){
		.containers = filter->containers,
		.paths = filter->paths,
		.where = filter->where,
		.frames = filter->frames,
		.depth = filter->depth,
		.min_call = filter->min_call,
		.from = filter->from,
		.to = filter->to,
	};
	/* The module applies these to I/O alone. */
	if (session->spec->file_ops) {
		local->ops = filter->ops;
		local->file_ops = filter->file_ops;
		local->errors = filter->errors;
	}
	for (size_t i = 0; i < filter->disks.count && !err; i++)
		if (strcmp(filter->disks.items[i], "all") != 0)
			err = devices_resolve(
				&session->disks, filter->disks.items[i], session_add_disk,
				&(struct disk_choice){ session, filter->disks.items[i] });
	err = err ?: session_plan_cgroups(session, filter);
	err = err ?: tasks_check(filter->pids, filter->nr_pids, filter->tids, filter->nr_tids);
	if (!err && filter->nr_pids && (session->begin_flags & BEGIN_PROBES) &&
	    !tasks_proc_is_ours())
		err = fail(
			"probes find the files of --pid in /proc, which is another PID namespace's; mount this one's");
	if (session->spec->waits)
		session_take_all_filters(session, filter);
	if (err || !(local->cgroups.count || local->containers.count || local->paths.count ||
		     local->where.count || local->frames.count || local->depth || local->min_call ||
		     local->from || local->to || local->ops || local->file_ops || local->errors ||
		     (session->spec->waits && filter->typed.count)))
		return err;
	return session_init_local_filter(session) ?:
		       doubts_say(&session->local_filter, &session->request);
}

int session_filters_start(struct session *session)
{
	struct filter_spec *local = &session->local_spec, *given = &session->module_spec;

	*given = *session->spec->filter;
	session->request.filter = given;
	if (!session->spec->waits)
		return 0;
	given->ops = 0;
	given->min_latency = 0;
	given->min_bytes = 0;
	given->errors = false;
	if (!session->command.pid)
		return 0;
	if (local->nr_pids == IOTRACE_MAX_PIDS)
		return fail_usage("--pid and COMMAND name over %d processes", IOTRACE_MAX_PIDS);
	local->pids[local->nr_pids++] = session->command.pid;
	filter_deinit(&session->local_filter);
	return session_init_local_filter(session);
}

void session_filters_deinit(struct session *session)
{
	filter_deinit(&session->local_filter);
	strings_deinit(&session->local_spec.disks);
}
