// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/hot.h"
#include "event/culprit.h"
#include "event/file_op.h"
#include "event/filter.h"
#include "event/frames.h"
#include "event/match.h"
#include "event/script_place.h"
#include "sys/root.h"

void filter_spec_deinit(struct filter_spec *spec)
{
	strings_deinit(&spec->disks);
	strings_deinit(&spec->comms);
	strings_deinit(&spec->cgroups);
	strings_deinit(&spec->containers);
	strings_deinit(&spec->paths);
	strings_deinit(&spec->where);
	strings_deinit(&spec->frames);
	strings_deinit(&spec->typed);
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
	/* A glob with no slash may match at any depth. */
	return strings_add(&filter->cgroups, "%s%s",
			   cgroup_is_glob(typed) && !strchr(typed, '/') ? "*" : "", path);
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

int filter_begin(struct filter *filter, const struct record_begin *begin)
{
	const struct filter_spec *spec = filter->spec;

	if (spec->where.count && begin_lacks(begin, BEGIN_PROBES | BEGIN_FILE_OPS))
		return fail(
			"--where filters hits, calls and spans, and this trace has none; trace with --usdt, --func, --span or --file-ops");
	if (filter_spec_needs_file_ops(spec) && begin_lacks(begin, BEGIN_FILE_OPS))
		return fail(
			"--op names a file operation, and this trace has none; trace with --file-ops");
	filter->awaits_file_ops = !begin_lacks(begin, BEGIN_FILE_OPS) &&
				  (spec->errors || spec->paths.count || spec->where.count);
	if (spec->frames.count && begin_lacks(begin, BEGIN_ANY_STACKS))
		return fail(
			"--frame filters by stacks, and this trace has none; trace with --stack");
	if (spec->min_wait && begin_lacks(begin, BEGIN_WAITS))
		return fail(
			"--min-wait filters waits, and this trace has none; trace with --waits");
	if (filter->is_restarted)
		return 0;
	return range_place(&filter->range, begin, &filter->from_ns, &filter->to_ns);
}

static void filter_reset_pids(struct filter *filter)
{
	for (size_t i = 0; i < filter->spec->nr_pids; i++)
		pid_set_set(filter, filter->spec->pids[i], true);
}

void filter_restart(struct filter *filter, u64 from_ns, u64 to_ns)
{
	if (filter->pid_set) {
		memset(filter->pid_set, 0, PID_LIMIT / 8);
		filter_reset_pids(filter);
	}
	if (!filter->paths.has_read_ahead) {
		name_history_deinit(&filter->paths.history);
		filter->paths.generation++;
	}
	filter->from_ns = from_ns;
	filter->to_ns = to_ns;
	filter->is_restarted = true;
}

static bool has_only_time(const struct filter_spec *spec)
{
	return filter_spec_all_disks(spec) && !spec->comms.count && !spec->cgroups.count &&
	       !spec->nr_pids && !spec->nr_tids && !spec->errors && !spec->ops && !spec->file_ops &&
	       !spec->min_latency && !spec->min_bytes && !spec->paths.count && !spec->depth &&
	       !spec->min_call && !spec->min_wait && !spec->containers.count &&
	       !spec->where.count && !spec->frames.count;
}

int filter_init(struct filter *filter, const struct filter_spec *spec)
{
	int err;

	*filter = (struct filter){
		.spec = spec,
		.all_disks = filter_spec_all_disks(spec),
		.only_time = has_only_time(spec),
		.has_owners = (spec->nr_pids && !spec->all_owners) || spec->nr_tids ||
			      spec->comms.count || spec->cgroups.count || spec->containers.count,
		.paths.globs = &spec->paths,
		.space = malloc(sizeof(*filter->space)),
		.to_ns = UINT64_MAX,
	};
	if (!filter->space)
		return fail_memory();
	err = range_init(&filter->range, spec->from, spec->to, spec->around);
	if (err)
		return err;
	if (spec->nr_pids) {
		filter->pid_set = calloc(PID_LIMIT / 8, 1);
		if (!filter->pid_set)
			return fail_memory();
		filter_reset_pids(filter);
	}
	for (size_t i = 0; i < spec->cgroups.count && !err; i++)
		err = filter_add_cgroup(filter, spec->cgroups.items[i]);
	for (size_t i = 0; i < spec->where.count && !err; i++)
		err = where_add(&filter->where, spec->where.items[i]);
	return err;
}

void filter_deinit(struct filter *filter)
{
	strings_deinit(&filter->cgroups);
	path_filter_deinit(&filter->paths);
	where_deinit(&filter->where);
	range_deinit(&filter->range);
	free(filter->named_later);
	free(filter->space);
	free(filter->pid_set);
}

static void filter_fork(struct filter *filter, const struct iotrace_rec_fork *fork)
{
	const struct filter_spec *spec = filter->spec;

	/* A process that was asked for may be born during the recording. */
	if (filter->pid_set && !spec->no_children && !has_id(spec->pids, spec->nr_pids, fork->pid))
		pid_set_set(filter, fork->pid, pid_set_has(filter, fork->parent));
}

static bool filter_has_pin(const struct filter *filter, u32 dev, u32 sequence)
{
	for (size_t i = 0; i < filter->nr_pins; i++)
		if (filter->pins[i] == ((u64)sequence << 32 | dev))
			return true;
	return false;
}

/* Without a sequence, nothing tells a renamed device from its successor. */
void filter_pin_disk(struct filter *filter, u32 dev, u32 sequence)
{
	if (sequence && filter->nr_pins < FILTER_PINS_MAX && !filter_has_pin(filter, dev, sequence))
		filter->pins[filter->nr_pins++] = (u64)sequence << 32 | dev;
}

bool filter_disk(struct filter *filter, struct context *context, u32 dev, const char *name,
		 int partition)
{
	const struct strings *disks = &filter->spec->disks;
	const struct device_facts *device;

	if (filter->all_disks)
		return true;
	device = context_device(context, dev);
	name = name ?: context_disk(context, dev);
	for (size_t i = 0; i < disks->count; i++) {
		int match = disk_match(disks->items[i], dev, name, NULL);

		if (!match || (match > 0 && (match == partition || partition == ANY_PARTITION)))
			return true;
		if (device && !disk_match(disks->items[i], dev, NULL, device->alias)) {
			filter_pin_disk(filter, dev, context_disk_sequence(context, dev));
			return true;
		}
	}
	return filter->nr_pins && filter_has_pin(filter, dev, context_disk_sequence(context, dev));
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
		if (cgroup_match(filter->cgroups.items[i], path))
			return true;
	return !filter->cgroups.count;
}

static bool filter_container(const struct filter *filter, struct context *context, u64 cgroup)
{
	const struct strings *typed = &filter->spec->containers;
	size_t rank = array_rank(filter->named_later, filter->nr_named_later, sizeof(u64), cgroup);
	struct container container;

	if (!typed->count || (rank && filter->named_later[rank - 1] == cgroup))
		return true;
	if (!context_container(context, cgroup, &container))
		return false;
	for (size_t i = 0; i < typed->count; i++)
		if (container_match(typed->items[i], &container))
			return true;
	return false;
}

/* With @any_pid, --pid does not apply. A task that is not known matches no filter of tasks. */
static bool filter_owner(const struct filter *filter, struct context *context, struct owner owner,
			 bool any_pid)
{
	const struct filter_spec *spec = filter->spec;
	bool by_pid = filter->pid_set && !any_pid;

	if (!filter_cgroup(filter, context, owner.cgroup) ||
	    !filter_container(filter, context, owner.cgroup))
		return false;
	if (!owner.comm)
		return !by_pid && !spec->nr_tids && !spec->comms.count;
	return (!by_pid || pid_set_has(filter, owner.pid)) &&
	       (!spec->nr_tids || has_id(spec->tids, spec->nr_tids, owner.tid)) &&
	       filter_comm(spec, owner.comm);
}

static bool filter_share_owner(const struct filter *filter, struct context *context,
			       const struct iotrace_share *share)
{
	struct owner owner = { share->pid, share->tid,
			       share->flags & IOTRACE_IO_NO_OWNER ? NULL : share->comm,
			       share->cgroup };

	return filter_owner(filter, context, owner, filter->spec->all_owners);
}

/* As in the module, one share is enough. */
static bool filter_any_owner(const struct filter *filter, struct context *context,
			     const struct iotrace_rec_io *io)
{
	if (!filter->has_owners)
		return true;
	for (unsigned int i = 0; i < io_nr_shares(io); i++) {
		struct iotrace_share share = io_share(io, i);

		if (filter_share_owner(filter, context, &share))
			return true;
	}
	return false;
}

static bool filter_path(struct filter *filter, struct context *context,
			const struct iotrace_rec_io *io)
{
	return !filter->spec->paths.count || path_filter_io(&filter->paths, context, io);
}

static enum filter_result filter_origin(struct filter *filter, struct context *context,
					const struct iotrace_rec_io *io)
{
	if (!filter_disk(filter, context, io->dev, NULL, io->partition))
		return FILTER_OTHER_DISK;
	return filter_any_owner(filter, context, io) ? FILTER_KEEP : FILTER_HIDE;
}

static void io_take_share(struct iotrace_rec_io_origin *row, const struct iotrace_share *share)
{
	struct iotrace_detail *detail = &row->detail;
	struct iotrace_rec_io *io = &row->io;

	if (!share_has_stacks(io, share)) {
		detail->function = detail->stack = detail->lua_stack = 0;
		detail->has_script = false;
		io->rec.size = io_script_offset(io);
	}
	if (!io_has_submitter(io) && share->tid != io->tid && !(io->flags & IOTRACE_IO_NO_OWNER)) {
		detail->flags |= IOTRACE_DETAIL_SUBMITTER;
		detail->submitter_pid = io->pid;
		detail->submitter_tid = io->tid;
		memcpy(detail->submitter_comm, io->comm, sizeof(io->comm));
	}
	if (detail->flags & IOTRACE_DETAIL_WRITEBACK && share->via != IOTRACE_VIA_WRITEBACK)
		detail->flags = (detail->flags & ~IOTRACE_DETAIL_WRITEBACK) |
				IOTRACE_DETAIL_SUBMITTER;
	if (share->file != detail->file) {
		detail->flags &= ~IOTRACE_DETAIL_OFFSET;
		detail->offset = 0;
	}
	if (share->file != detail->file || share->cgroup != io->cgroup)
		row->origin.container_file = 0;
	detail->file = share->file;
	detail->content = share->content;
	io->flags &= ~(IOTRACE_IO_KERNEL | IOTRACE_IO_NO_OWNER);
	io->flags |= share->flags & (IOTRACE_IO_KERNEL | IOTRACE_IO_NO_OWNER);
	io->cgroup = share->cgroup;
	io->pid = share->pid;
	io->tid = share->tid;
	memcpy(io->comm, share->comm, sizeof(io->comm));
	memcpy(row->origin.process, share->process, sizeof(share->process));
	row->origin.ns_pid = share->ns_pid;
	row->origin.via = share->via;
	row->origin.unknown = share->unknown;
}

/* A row is headed by a share that the filters keep: by its owner, and if it can be, its file. */
static noinline void filter_recast(struct filter *filter, struct context *context,
				   const struct iotrace_rec_io_origin *row)
{
	const struct iotrace_share *best = NULL;
	unsigned int best_rank = 0;

	for (const struct iotrace_share *share = row->shares;
	     share < row->shares + row->origin.nr_shares; share++) {
		bool has_path = !filter->spec->paths.count ||
				path_filter_share(&filter->paths, context, &row->io, share);
		bool is_own = share->tid == row->io.tid && share->file == row->detail.file &&
			      share->cgroup == row->io.cgroup;
		unsigned int rank =
			4 * filter_share_owner(filter, context, share) + 2 * has_path + is_own;

		if (rank > best_rank) {
			best = is_own ? NULL : share;
			best_rank = rank;
		}
	}
	if (!best)
		return;
	filter->recast = memcpy(filter->space, row, row->io.rec.size);
	io_take_share((void *)filter->space, best);
}

static bool filter_op(const struct filter_spec *spec, unsigned int op)
{
	return !(spec->ops | spec->file_ops) || (spec->ops >> min_u64(op, IOTRACE_OP_OTHER) & 1);
}

/* A SUBMIT comes before its stacks are known. */
static bool filter_frames(const struct filter_spec *spec, struct context *context,
			  const struct iotrace_rec *rec)
{
	struct stack_ids ids;

	if (!spec->frames.count || !kind_info(rec)->stacks || rec->type == IOTRACE_REC_SUBMIT)
		return true;
	ids = record_stack_ids(rec);
	return frames_match(context_name(context, ids.user), &spec->frames) ||
	       frames_match(context_name(context, ids.lua), &spec->frames);
}

static enum filter_result filter_io(struct filter *filter, struct context *context,
				    const struct iotrace_rec_io *io)
{
	u64 start_ns = io->flags & IOTRACE_IO_NO_START ? context->begin.rec.time_ns :
							 io_submit_ns(io);
	enum filter_result result = filter_origin(filter, context, io);
	const struct filter_spec *spec = filter->spec;

	if (result != FILTER_KEEP)
		return result;
	if (!filter_op(spec, io->op) || io->bytes < spec->min_bytes ||
	    io->rec.time_ns - start_ns < spec->min_latency || (spec->errors && !io->error) ||
	    !filter_frames(spec, context, &io->rec))
		return FILTER_DROP;
	if (!filter_path(filter, context, io)) {
		path_filter_count_missed(&filter->paths, io, 1);
		filter->missed_by_path++;
		return FILTER_DROP;
	}
	if (io_origin(io)->nr_shares && (filter->has_owners || spec->paths.count))
		filter_recast(filter, context, (const void *)io);
	/* The frames that have matched may be another owner's. */
	if (spec->frames.count && filter->recast && !filter_frames(spec, context, filter->recast)) {
		filter->recast = NULL;
		return FILTER_DROP;
	}
	return FILTER_KEEP;
}

bool filter_unfinished(struct filter *filter, struct context *context,
		       const struct iotrace_rec_io *io)
{
	/* A write may bring a flush with it. */
	bool may_flush = io->rec.type == IOTRACE_REC_SUBMIT && io->op == IOTRACE_OP_WRITE;

	return filter_origin(filter, context, io) == FILTER_KEEP &&
	       filter_path(filter, context, io) &&
	       (filter_op(filter->spec, io->op) ||
		(may_flush && filter_op(filter->spec, IOTRACE_OP_FLUSH)));
}

static bool filter_file(struct filter *filter, struct context *context, u64 file, u64 time_ns)
{
	return !filter->spec->paths.count ||
	       path_filter_file(&filter->paths, context, file, time_ns);
}

/* It does not say whose the bytes are, so it cannot be shown to match a filter of owners. */
static bool filter_dirty(struct filter *filter, struct context *context,
			 const struct iotrace_rec_dirty *dirty)
{
	return (!filter->has_owners || filter->spec->dirty_is_chosen) &&
	       !filter->spec->frames.count &&
	       filter_file(filter, context, dirty->file, dirty->rec.time_ns);
}

static bool filter_wait_disks(struct filter *filter, struct context *context,
			      const struct record_wait *wait)
{
	bool has_disk = false;

	for (size_t i = 0; i < wait->nr_parts; i++) {
		u32 dev = wait->parts[i].dev;

		if (dev && filter_disk(filter, context, dev, NULL, ANY_PARTITION))
			return true;
		has_disk |= !!dev;
	}
	return !has_disk;
}

/* A stall is told only once, and may yet prove long enough. */
static bool filter_wait(struct filter *filter, struct context *context,
			const struct record_wait *wait)
{
	const struct filter_spec *spec = filter->spec;

	return (wait->rec.type == RECORD_STALL || wait->duration_ns >= spec->min_wait) &&
	       filter_wait_disks(filter, context, wait) &&
	       filter_file(filter, context, wait->file, wait->start_ns);
}

/* An open may find its file by another name than it was given, so only the end has the path. */
static bool filter_awaits_file_op(const struct filter *filter, const struct record_file_op *op)
{
	return filter->awaits_file_ops &&
	       (filter->spec->errors || filter->where.has_others || op->op == IOTRACE_FILE_OPEN ||
		op->op == IOTRACE_FILE_RENAME || !op->file || (op->flags & FILE_OP_NAMED_LATE));
}

static bool filter_file_op(struct filter *filter, struct context *context,
			   const struct record_file_op *op)
{
	const struct filter_spec *spec = filter->spec;

	if ((spec->ops | spec->file_ops) &&
	    (op->op >= __IOTRACE_FILE_OP_COUNT || !(spec->file_ops >> op->op & 1)))
		return false;
	if (op->hit.rec.type == RECORD_ENTER && filter_awaits_file_op(filter, op))
		return true;
	return (!spec->errors || op->error) && where_keeps(&filter->where, context, &op->hit) &&
	       (!spec->paths.count || path_filter_file_op(&filter->paths, context, op));
}

bool filter_awaits(const struct filter *filter, struct context *context,
		   const struct record_hit *hit)
{
	return hit_file_op(hit) ? filter_awaits_file_op(filter, hit_file_op(hit)) :
				  where_awaits(&filter->where, context, hit);
}

bool filter_values(struct filter *filter, struct context *context, const struct record_hit *hit)
{
	return hit_file_op(hit) ? filter_file_op(filter, context, hit_file_op(hit)) :
				  where_keeps(&filter->where, context, hit);
}

/* Every RENAME is kept, whoever made it, since it may concern a file that is. */
static void filter_learn(struct filter *filter, struct context *context, enum record_kind kind,
			 const struct iotrace_rec *rec)
{
	bool has_paths = filter->spec->paths.count;

	if (kind == KIND_FORK)
		filter_fork(filter, (const void *)rec);
	if (kind == KIND_CLOCK || kind == KIND_TRIGGER)
		range_learn(&filter->range, rec);
	if (has_paths && (kind == KIND_FILE || kind == KIND_RENAME) &&
	    path_filter_learn(&filter->paths, context, rec))
		say("--path may miss a file: %s", error_text());
	if (has_paths && kind == KIND_RENAME)
		path_filter_tell(&filter->paths, context, (const void *)rec);
}

/* Whether it meets the filters that only its kind has. */
static bool filter_particulars(struct filter *filter, struct context *context,
			       enum record_kind kind, const struct iotrace_rec *rec)
{
	const struct record_older *older = (const void *)rec;
	const struct record_hit *call = (const void *)rec;

	if (kind == KIND_USDT)
		return where_keeps(&filter->where, context, call);
	if (kind == KIND_ENTER || record_ends_call(rec))
		return (!filter->spec->depth || call->depth < filter->spec->depth) &&
		       filter_values(filter, context, call);
	if (kind == KIND_CANCEL)
		return !filter->spec->errors && filter_op(filter->spec, IOTRACE_OP_WRITE) &&
		       filter_file(filter, context, ((const struct iotrace_rec_cancel *)rec)->file,
				   rec->time_ns);
	if (kind == KIND_DIRTY)
		return filter_dirty(filter, context, (const void *)rec);
	if (wait_of(rec))
		return filter_wait(filter, context, wait_of(rec));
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

	filter->recast = NULL;
	if (kind == KIND_IO)
		return filter_io(filter, context, (const void *)rec);
	filter_learn(filter, context, kind, rec);
	if (kind == KIND_SUBMIT || kind == KIND_WAITING)
		keep = filter_unfinished(filter, context, (const void *)rec);
	else
		keep = filter_particulars(filter, context, kind, rec) &&
		       (!record_kinds[kind].owner ||
			filter_owner(filter, context, record_kinds[kind].owner(rec), false));
	return keep && filter_frames(filter->spec, context, rec) ? FILTER_KEEP : FILTER_DROP;
}
