// SPDX-License-Identifier: GPL-2.0
#include "analysis/charge.h"
#include "analysis/shares.h"
#include "base/error.h"

/* A rename waits for the next record, which may make it half of an exchange. */
static int charge_renames(struct groups *groups)
{
	const struct rename *rename;
	int err = 0;

	while (!err && (rename = renames_take(&groups->renames)))
		err = groups_move(groups, rename->from, rename->to);
	return err;
}

int charge_rename(struct groups *groups, struct context *context,
		  const struct iotrace_rec_rename *rename)
{
	const char *from = context_content(context, IOTRACE_CONTENT_FILE, rename->from, NULL);
	const char *to = context_content(context, IOTRACE_CONTENT_FILE, rename->to, NULL);
	int err = 0;

	if (!from || !to || !(grouping_bits(&groups->by) & BY_BIT(BY_FILE)))
		return 0;
	if (!renames_is_exchange(&groups->renames, rename->rec.time_ns, from, to))
		err = charge_renames(groups);
	return err ?: renames_add(&groups->renames, rename->rec.time_ns, from, to);
}

static int charge_whole(struct groups *groups, struct stream *stream,
			const struct iotrace_rec_io *io, bool covered)
{
	struct group *group;
	int err = group_of_io(groups, &stream->context, io, !covered, &group);

	if (err || !group)
		return err;
	group->covered = covered && !io_has_origin(io);
	if (grouping_is_of_disks(&groups->by)) {
		*charge_cache_slot(groups, charge_cache_key(io)) =
			(struct cached_group){ charge_cache_key(io), stream->disk_changes, group };
		groups->has_cached = true;
	}
	return group_add_io(group, io, groups_timing(groups), &groups->bytes);
}

static int charge_shares(struct groups *groups, struct context *context,
			 const struct iotrace_rec_io *io)
{
	unsigned int how = groups_timing(groups), count = io_nr_shares(io), own = io_own_share(io);
	int err = 0;

	groups->serial++;
	for (unsigned int i = 0; i < count && !err; i++) {
		unsigned int at = (own + i) % count;
		struct iotrace_share share = io_share(io, at);
		struct group *group = group_of_share(groups, context, io, &share);

		if (!group)
			return ERR_FAILED;
		group_add_bytes(group, io, share.bytes, share.content);
		group->sum_ns += io_share_of(io, at, own, io_main_ns(io, how));
		group->held_ns += io_share_of(io, at, own, io_held_ns(io));
		if (group->last_shared == groups->serial)
			continue;
		group->last_shared = groups->serial;
		if (at == own)
			group_count_ios(group, io, 1);
		else
			group->shared++;
		err = group_time_io(group, io, how, &groups->bytes);
	}
	return err;
}

int charge_io_slowly(struct groups *groups, struct stream *stream, const struct iotrace_rec_io *io)
{
	bool covered = stream_is_covered(stream, io);
	int err;

	if (grouping_has_cause(&groups->by) || (covered && !grouping_has_disks(&groups->by)))
		return 0;
	err = groups->renames.untaken ? charge_renames(groups) : 0;
	if (err)
		return err;
	if (io_nr_shares(io) == 1 || grouping_is_of_disks(&groups->by))
		err = charge_whole(groups, stream, io, covered);
	else
		err = charge_shares(groups, &stream->context, io);
	return err ?: groups_trim(groups);
}

int charge_tally(struct groups *groups, struct stream *stream, const struct iotrace_tally *tally)
{
	struct group *group;
	int err;

	if (stream_is_covered(stream, &tally->io) && !grouping_has_disks(&groups->by))
		return 0;
	err = charge_renames(groups) ?:
		      group_of_io(groups, &stream->context, &tally->io, false, &group);
	err = err ?: group_add_tally(group, tally, groups_timing(groups), &groups->bytes);
	return err ?: groups_trim(groups);
}

/* One row's part of a wait. */
struct waited {
	struct group *group;
	u64 ns;
};

static int charge_waited(struct groups *groups, const struct waited *rows, size_t count)
{
	size_t largest = 0;
	int err = 0;

	for (size_t i = 0; i < count; i++)
		largest = rows[i].ns > rows[largest].ns ? i : largest;
	for (size_t i = 0; i < count && !err; i++) {
		struct group *group = rows[i].group;

		group->waits += i == largest;
		group->shared += i != largest && grouping_has_cause(&groups->by);
		err = histogram_add(&group->times[TIME_WAIT], rows[i].ns, &groups->bytes);
	}
	return err;
}

int charge_wait(struct groups *groups, struct context *context, const struct record_wait *wait)
{
	struct waited rows[WAIT_PARTS_MAX];
	int err = charge_renames(groups);
	size_t count = 0;

	for (size_t i = 0; i < wait->nr_parts && !err; i++) {
		const struct wait_part *part = &wait->parts[i];
		struct group *group = group_of_wait(groups, context, wait, part);
		size_t at = 0;

		if (!group)
			return ERR_FAILED;
		while (at < count && rows[at].group != group)
			at++;
		if (at == count)
			rows[count++] = (struct waited){ group, 0 };
		rows[at].ns += part->ns;
		err = group_add_cause(group, cause_known(part->cause), part->ns, &groups->bytes);
	}
	return err ?: charge_waited(groups, rows, count) ?: groups_trim(groups);
}

/* Its time, less that of the operations inside it which the same row has counted. */
static u64 file_op_own_ns(struct groups *groups, const struct group *group,
			  const struct record_file_op *op)
{
	u64 key = group->hh.hashv ^ (u64)op->hit.tid << 32, ns = file_op_ns(op);
	struct inner_ops *inner = &groups->inner[table_hash(&key, sizeof(key)) % GROUPS_CACHED];

	if (op->flags & FILE_OP_INNER) {
		if (inner->key != key)
			*inner = (struct inner_ops){ key, op->hit.start_ns, 0 };
		inner->ns += ns;
	} else if (inner->key == key && !(op->hit.flags & HIT_KEYED)) {
		ns -= inner->start_ns >= op->hit.start_ns ? min_u64(ns, inner->ns) : 0;
		inner->key = 0;
	}
	return ns;
}

static int charge_file_op(struct groups *groups, struct context *context,
			  const struct record_file_op *op)
{
	struct group *group = group_of_file_op(groups, context, op);

	if (!group)
		return ERR_FAILED;
	file_use_add(&group->files, op);
	group->files.is_thinned = context->has_some_ops || context->has_some_ios;
	if (!file_op_has_ended(op))
		return 0;
	group->files.ns += file_op_own_ns(groups, group, op);
	return histogram_add(&group->times[TIME_CALL], file_op_ns(op), &groups->bytes);
}

static int charge_cancel(struct groups *groups, struct context *context,
			 const struct iotrace_rec_cancel *cancel)
{
	struct group *group = group_of_cancel(groups, context, cancel);

	if (!group)
		return ERR_FAILED;
	group->files.cancelled += cancel->bytes;
	return 0;
}

int charge_file_use(struct groups *groups, struct context *context, const struct iotrace_rec *rec)
{
	int err;

	if (!groups->by.of_file_use)
		return 0;
	err = charge_renames(groups);
	if (!err && rec->type == RECORD_FILE_OP)
		err = charge_file_op(groups, context, (const void *)rec);
	else if (!err)
		err = charge_cancel(groups, context, (const void *)rec);
	return err ?: groups_trim(groups);
}

int charge_finish(struct groups *groups, struct context *context)
{
	int err = charge_renames(groups) ?: groups_settle(groups);

	err = err ?: groups_refresh(groups, context);
	groups_sort(groups);
	return err;
}
