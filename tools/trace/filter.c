// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "trace/filter.h"
#include "util/error.h"
#include "util/units.h"

void filter_spec_deinit(struct filter_spec *spec)
{
	strings_deinit(&spec->disks);
	strings_deinit(&spec->comms);
	strings_deinit(&spec->cgroups);
	strings_deinit(&spec->typed);
}

bool parse_dev(const char *text, u32 *dev)
{
	const char *colon = strchr(text, ':');
	u64 major, minor;
	char first[8];

	if (!colon || colon - text >= (int)sizeof(first))
		return false;
	snprintf(first, sizeof(first), "%.*s", (int)(colon - text), text);
	if (!parse_u64(first, &major) || !parse_u64(colon + 1, &minor) ||
	    major > IOTRACE_DEV_MAJOR(UINT32_MAX) || minor > IOTRACE_DEV_MINOR(UINT32_MAX))
		return false;
	*dev = IOTRACE_DEV(major, minor);
	return true;
}

/* Returns what follows the folder @prefix in @path, or NULL if it is not in there. */
static const char *path_under(const char *path, const char *prefix)
{
	size_t len = strlen(prefix);

	return !strncmp(path, prefix, len) && (!path[len] || path[len] == '/') ? path + len : NULL;
}

bool disk_matches(const char *typed, u32 dev, const char *name)
{
	u32 typed_dev;

	if (parse_dev(typed, &typed_dev))
		return typed_dev == dev;
	if (!strncmp(typed, "/dev/", 5))
		typed += 5;
	return name && !strcmp(typed, name);
}

/* The machine of the recording is not at hand, so its mount point is taken to be the usual one. */
static int filter_add_cgroup(struct filter *filter, const char *typed)
{
	const char *at = path_under(typed, "/sys/fs/cgroup/unified");
	char path[PATH_MAX] = "";
	size_t len = 0;

	at = at ?: path_under(typed, "/sys/fs/cgroup") ?: typed;
	for (at += strspn(at, "/"); *at && len < sizeof(path); at += strspn(at, "/")) {
		int part = (int)strcspn(at, "/");

		len += snprintf(path + len, sizeof(path) - len, "/%.*s", part, at);
		at += part;
	}
	return strings_add(&filter->cgroups, "%s", path);
}

static bool has_id(const u32 *ids, size_t count, u32 id)
{
	for (size_t i = 0; i < count; i++)
		if (ids[i] == id)
			return true;
	return false;
}

static bool family_has(const struct filter *filter, u32 pid)
{
	return pid < PID_LIMIT && (filter->family[pid / 8] >> pid % 8 & 1);
}

static void family_set(struct filter *filter, u32 pid, bool member)
{
	if (pid < PID_LIMIT && family_has(filter, pid) != member)
		filter->family[pid / 8] ^= 1U << pid % 8;
}

int filter_init(struct filter *filter, const struct filter_spec *spec)
{
	int err = 0;

	*filter = (struct filter){ .spec = spec, .all_disks = filter_spec_all_disks(spec) };
	if (spec->nr_pids && !spec->all_owners) {
		filter->family = calloc(PID_LIMIT / 8, 1);
		if (!filter->family)
			return fail_memory();
		for (size_t i = 0; i < spec->nr_pids; i++)
			family_set(filter, spec->pids[i], true);
	}
	for (size_t i = 0; i < spec->cgroups.count && !err; i++)
		err = filter_add_cgroup(filter, spec->cgroups.items[i]);
	return err;
}

void filter_deinit(struct filter *filter)
{
	strings_deinit(&filter->cgroups);
	free(filter->family);
}

void filter_fork(struct filter *filter, const struct iotrace_rec_fork *fork)
{
	const struct filter_spec *spec = filter->spec;

	/* A process that was asked for may be born during the recording. */
	if (filter->family && !spec->no_children && !has_id(spec->pids, spec->nr_pids, fork->pid))
		family_set(filter, fork->pid, family_has(filter, fork->parent));
}

static bool filter_disk(const struct filter *filter, struct context *context, u32 dev)
{
	const struct strings *disks = &filter->spec->disks;

	for (size_t i = 0; !filter->all_disks && i < disks->count; i++)
		if (disk_matches(disks->items[i], dev, context_disk(context, dev)))
			return true;
	return filter->all_disks;
}

static bool filter_comm(const struct filter_spec *spec, const char *comm)
{
	for (size_t i = 0; i < spec->comms.count; i++)
		if (!fnmatch(spec->comms.items[i], comm, 0))
			return true;
	return !spec->comms.count;
}

static bool filter_cgroup(const struct filter *filter, struct context *context, u64 id)
{
	const char *path = filter->cgroups.count ? context_cgroup(context, id) : NULL;

	for (size_t i = 0; path && i < filter->cgroups.count; i++)
		if (path_under(path, filter->cgroups.items[i]))
			return true;
	return !filter->cgroups.count;
}

static bool filter_task(const struct filter *filter, const struct iotrace_rec_io *io)
{
	const struct filter_spec *spec = filter->spec;

	if (io->flags & IOTRACE_IO_NO_OWNER)
		return !filter->family && !spec->nr_tids && !spec->comms.count;
	return (!filter->family || family_has(filter, io->pid)) &&
	       (!spec->nr_tids || has_id(spec->tids, spec->nr_tids, io->tid)) &&
	       filter_comm(spec, io->comm);
}

enum verdict filter_io(const struct filter *filter, struct context *context,
		       const struct iotrace_rec_io *io)
{
	u64 start_ns = io->flags & IOTRACE_IO_NO_START ? context->begin.rec.time_ns : io->start_ns;
	const struct filter_spec *spec = filter->spec;

	if (!filter_disk(filter, context, io->dev))
		return VERDICT_OTHER_DISK;
	if (!filter_task(filter, io) || !filter_cgroup(filter, context, io->cgroup))
		return VERDICT_HIDDEN;
	if ((spec->ops && !(spec->ops >> min_u64(io->op, IOTRACE_OP_OTHER) & 1)) ||
	    io->bytes < spec->min_bytes || io->rec.time_ns - start_ns < spec->min_latency ||
	    (spec->errors && !io->error))
		return VERDICT_FILTERED;
	return VERDICT_KEEP;
}
