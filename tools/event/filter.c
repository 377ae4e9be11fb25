// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"
#include "event/filter.h"

void filter_spec_deinit(struct filter_spec *spec)
{
	strings_deinit(&spec->disks);
	strings_deinit(&spec->comms);
	strings_deinit(&spec->cgroups);
	strings_deinit(&spec->paths);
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

int disk_match(const char *typed, u32 dev, const char *name, const char *alias)
{
	char partition[PARTITION_NAME_SIZE];
	const char *digits;
	u32 typed_dev;
	u64 number;

	if (parse_dev(typed, &typed_dev))
		return typed_dev == dev ? 0 : -1;
	if (!strncmp(typed, "/dev/mapper/", 12))
		typed += 12;
	else if (!strncmp(typed, "/dev/", 5))
		typed += 5;
	if (alias && !strcmp(typed, alias))
		return 0;
	if (!name || strncmp(typed, name, strlen(name)) != 0)
		return -1;
	digits = typed + strlen(name);
	if (!*digits)
		return 0;
	if (!parse_u64(digits + (*digits == 'p'), &number) || number > UINT8_MAX ||
	    !partition_name(partition, name, number))
		return -1;
	return strcmp(partition, typed) ? -1 : (int)number;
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

static bool pid_set_has(const struct filter *filter, u32 pid)
{
	return pid < PID_LIMIT && (filter->pid_set[pid / 8] >> pid % 8 & 1);
}

static void pid_set_set(struct filter *filter, u32 pid, bool member)
{
	if (pid < PID_LIMIT && pid_set_has(filter, pid) != member)
		filter->pid_set[pid / 8] ^= 1U << pid % 8;
}

static int parse_bound(const char *flag, const char *typed, struct when *when)
{
	const char *end = typed ? when_parse(typed, when) : "";

	if (!end || *end)
		return fail_usage("%s '%s': not a time; write " WHEN_EXAMPLES, flag, typed);
	return 0;
}

static int refuse_order(const struct filter_spec *spec)
{
	return fail_usage("--from %s is after --to %s; swap them", spec->from, spec->to);
}

int filter_begin(struct filter *filter, const struct record_begin *begin)
{
	const struct filter_spec *spec = filter->spec;
	s64 from_ns = 0, to_ns = INT64_MAX;
	struct short_text wall;

	if ((spec->from && !when_resolve(&filter->from, begin, &from_ns)) ||
	    (spec->to && !when_resolve(&filter->to, begin, &to_ns)))
		return fail(
			"the recording has lost its wall clock; give --from and --to as +SECONDS");
	if (spec->to && (to_ns < 0 || (u64)to_ns < begin->rec.time_ns)) {
		*put_wall(wall.text, begin->wall_ns, begin->utc_offset) = '\0';
		return fail_usage(
			"--to %s is before the trace began, at %llu.%06llu or %s; a time since then begins with +",
			spec->to, begin->rec.time_ns / NSEC_PER_SEC,
			begin->rec.time_ns % NSEC_PER_SEC / NSEC_PER_USEC, wall.text);
	}
	if (from_ns > to_ns)
		return refuse_order(spec);
	filter->from_ns = from_ns < 0 ? 0 : from_ns;
	filter->to_ns = spec->to ? (u64)to_ns : UINT64_MAX;
	return 0;
}

static bool has_only_time(const struct filter_spec *spec)
{
	return filter_spec_all_disks(spec) && !spec->comms.count && !spec->cgroups.count &&
	       !spec->nr_pids && !spec->nr_tids && !spec->errors && !spec->ops &&
	       !spec->min_latency && !spec->min_bytes && !spec->paths.count && !spec->depth &&
	       !spec->min_call;
}

int filter_init(struct filter *filter, const struct filter_spec *spec)
{
	int err;

	*filter = (struct filter){
		.spec = spec,
		.all_disks = filter_spec_all_disks(spec),
		.only_time = has_only_time(spec),
		.to_ns = UINT64_MAX,
	};
	err = parse_bound("--from", spec->from, &filter->from) ?:
		      parse_bound("--to", spec->to, &filter->to);
	if (err)
		return err;
	if (spec->from && spec->to && filter->from.clock == filter->to.clock &&
	    filter->from.ns > filter->to.ns)
		return refuse_order(spec);
	if (spec->nr_pids) {
		filter->pid_set = calloc(PID_LIMIT / 8, 1);
		if (!filter->pid_set)
			return fail_memory();
		for (size_t i = 0; i < spec->nr_pids; i++)
			pid_set_set(filter, spec->pids[i], true);
	}
	for (size_t i = 0; i < spec->cgroups.count && !err; i++)
		err = filter_add_cgroup(filter, spec->cgroups.items[i]);
	return err;
}

void filter_deinit(struct filter *filter)
{
	strings_deinit(&filter->cgroups);
	free(filter->pid_set);
}

static void filter_fork(struct filter *filter, const struct iotrace_rec_fork *fork)
{
	const struct filter_spec *spec = filter->spec;

	/* A process that was asked for may be born during the recording. */
	if (filter->pid_set && !spec->no_children && !has_id(spec->pids, spec->nr_pids, fork->pid))
		pid_set_set(filter, fork->pid, pid_set_has(filter, fork->parent));
}

bool filter_disk(const struct filter *filter, struct context *context, u32 dev, const char *name,
		 int partition)
{
	const struct strings *disks = &filter->spec->disks;
	const struct device_facts *device;

	if (filter->all_disks)
		return true;
	device = context_device(context, dev);
	name = name ?: context_disk(context, dev);
	for (size_t i = 0; i < disks->count; i++) {
		int match = disk_match(disks->items[i], dev, name, device ? device->alias : NULL);

		if (!match || (match > 0 && (match == partition || partition == ANY_PARTITION)))
			return true;
	}
	return false;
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

/* With @any_pid, --pid does not apply. A task that is not known matches no filter of tasks. */
static bool filter_owner(const struct filter *filter, struct context *context, struct owner owner,
			 bool any_pid)
{
	const struct filter_spec *spec = filter->spec;
	bool by_pid = filter->pid_set && !any_pid;

	if (!filter_cgroup(filter, context, owner.cgroup))
		return false;
	if (!owner.comm)
		return !by_pid && !spec->nr_tids && !spec->comms.count;
	return (!by_pid || pid_set_has(filter, owner.pid)) &&
	       (!spec->nr_tids || has_id(spec->tids, spec->nr_tids, owner.tid)) &&
	       filter_comm(spec, owner.comm);
}

/* A glob may match the whole path, a folder above it, or, if it has no slash, the file's name. */
static bool filter_path(const struct filter_spec *spec, struct context *context,
			const struct iotrace_rec_io *io)
{
	const char *path = spec->paths.count ? context_file(context, io, NULL) : NULL;

	for (size_t i = 0; path && i < spec->paths.count; i++) {
		const char *glob = spec->paths.items[i];

		if (!strcmp(glob, path) || !fnmatch(glob, path, FNM_LEADING_DIR) ||
		    (!strchr(glob, '/') && *path != '[' && !fnmatch(glob, basename(path), 0)))
			return true;
	}
	return !spec->paths.count;
}

static enum filter_result filter_origin(const struct filter *filter, struct context *context,
					const struct iotrace_rec_io *io)
{
	if (!filter_disk(filter, context, io->dev, NULL, io->partition))
		return FILTER_OTHER_DISK;
	if (!filter_owner(filter, context, record_owner(&io->rec), filter->spec->all_owners))
		return FILTER_HIDE;
	return filter_path(filter->spec, context, io) ? FILTER_KEEP : FILTER_DROP;
}

static bool filter_op(const struct filter_spec *spec, unsigned int op)
{
	return !spec->ops || (spec->ops >> min_u64(op, IOTRACE_OP_OTHER) & 1);
}

static enum filter_result filter_io(const struct filter *filter, struct context *context,
				    const struct iotrace_rec_io *io)
{
	u64 start_ns = io->flags & IOTRACE_IO_NO_START ? context->begin.rec.time_ns : io->start_ns;
	enum filter_result result = filter_origin(filter, context, io);
	const struct filter_spec *spec = filter->spec;

	if (result == FILTER_KEEP &&
	    (!filter_op(spec, io->op) || io->bytes < spec->min_bytes ||
	     io->rec.time_ns - start_ns < spec->min_latency || (spec->errors && !io->error)))
		return FILTER_DROP;
	return result;
}

bool filter_unfinished(const struct filter *filter, struct context *context,
		       const struct iotrace_rec_io *io)
{
	/* A write may bring a flush with it. */
	bool may_flush = io->rec.type == IOTRACE_REC_SUBMIT && io->op == IOTRACE_OP_WRITE;

	return filter_origin(filter, context, io) == FILTER_KEEP &&
	       (filter_op(filter->spec, io->op) ||
		(may_flush && filter_op(filter->spec, IOTRACE_OP_FLUSH)));
}

/* Whether it meets the filters that only its kind has. */
static bool filter_particulars(const struct filter *filter, struct context *context,
			       enum record_kind kind, const struct iotrace_rec *rec)
{
	const struct record_older *older = (const void *)rec;
	const struct record_hit *call = (const void *)rec;

	if (kind == KIND_ENTER || kind == KIND_CALL)
		return !filter->spec->depth || call->depth < filter->spec->depth;
	if (kind == KIND_OLDER)
		return filter_disk(filter, context, older->dev, NULL, ANY_PARTITION);
	/* Of an unknown kind only the time is known, so it cannot be shown to match the rest. */
	return kind_is_readable(kind) || filter->only_time;
}

enum filter_result filter_record(struct filter *filter, struct context *context,
				 const struct iotrace_rec *rec)
{
	enum record_kind kind = record_kind(rec);
	bool keep;

	if (kind == KIND_IO)
		return filter_io(filter, context, (const void *)rec);
	if (kind == KIND_FORK)
		filter_fork(filter, (const void *)rec);
	if (kind == KIND_SUBMIT || kind == KIND_WAITING)
		keep = filter_unfinished(filter, context, (const void *)rec);
	else
		keep = filter_particulars(filter, context, kind, rec) &&
		       (!record_kinds[kind].owner ||
			filter_owner(filter, context, record_kinds[kind].owner(rec), false));
	return keep ? FILTER_KEEP : FILTER_DROP;
}
