// SPDX-License-Identifier: GPL-2.0
#include <xxhash.h>

#include "analysis/naming.h"
#include "base/error.h"

/* It has been through name_row(). @group is its row, or NULL if that has not been found. */
static struct group *group_named(struct naming *naming, struct group *group)
{
	struct groups *groups = naming->groups;
	struct part *parts = naming->parts;

	group = group ?: groups_get(groups, naming->row_key);
	if (!group || (group->is_named && !naming->may_change))
		return group;
	/* Only an I/O has the PID in the container, and one may have given it. */
	for (size_t i = 0; naming->op == PART_OP_WAIT && i < grouping_count(&groups->by); i++)
		if (groups->by.keys[i] == BY_PROCESS && group->parts[i].inner)
			parts[i] = group->parts[i];
	return groups_name(groups, group, parts) ? NULL : group;
}

static struct group *group_of(struct naming *naming)
{
	return name_row(naming) ? NULL : group_named(naming, NULL);
}

/* An initializer would clear the path too. */
static inline void naming_init_share(struct naming *naming, struct groups *groups,
				     struct context *context, const struct iotrace_rec_io *io,
				     const struct iotrace_share *share)
{
	naming->groups = groups;
	naming->context = context;
	naming->share = share;
	naming->start_ns = io_submit_ns(io);
	naming->stack = share_has_stacks(io, share) ? io_detail(io)->stack : 0;
	naming->lua_stack = share_has_stacks(io, share) ? io_detail(io)->lua_stack : 0;
	naming->dev = io->dev;
	naming->op = min_u64(io->op, IOTRACE_OP_OTHER);
	naming->cause = CAUSE_UNKNOWN;
	naming->has_origin = io_has_origin(io);
	naming->innermost = io_detail(io)->in_fault ? INNERMOST_FAULT : INNERMOST_SYSCALL;
}

struct group *group_of_share(struct groups *groups, struct context *context,
			     const struct iotrace_rec_io *io, const struct iotrace_share *share)
{
	struct naming naming;

	naming_init_share(&naming, groups, context, io, share);
	return group_of(&naming);
}

int group_of_io(struct groups *groups, struct context *context, const struct iotrace_rec_io *io,
		bool may_defer, struct group **group)
{
	struct iotrace_share share = io_share(io, 0);
	struct naming naming;
	u32 hash;

	naming_init_share(&naming, groups, context, io, &share);
	if (name_row(&naming))
		return ERR_FAILED;
	hash = table_hash(&naming.row_key, sizeof(naming.row_key));
	*group = groups_find(groups, &naming.row_key, hash);
	/* A newcomer keeps the name that it came with. */
	if (!*group && may_defer && groups->newcomers.size &&
	    !(naming.may_change && newcomers_find(&groups->newcomers, &naming.row_key, hash)) &&
	    groups_defer(groups, &naming.row_key, hash, naming.parts, io))
		return 0;
	*group = group_named(&naming, *group);
	return *group ? 0 : ERR_FAILED;
}

/* For a record that has one owner and one @file, and is no I/O. Only a wait has a @part. */
static struct group *group_of_owned(struct groups *groups, struct context *context,
				    const struct iotrace_rec *rec, const char *process, u64 file,
				    const struct wait_part *part)
{
	struct stack_ids stacks = record_stack_ids(rec);
	struct owner owner = record_owner(rec);
	struct iotrace_share share = {
		.file = file,
		.cgroup = owner.cgroup,
		.pid = owner.pid,
		.tid = owner.tid,
		.flags = owner.comm ? 0 : IOTRACE_IO_NO_OWNER,
		.content = file ? IOTRACE_CONTENT_FILE : 0,
		.unknown = owner.comm ? 0 : IOTRACE_UNKNOWN_FORGOTTEN,
	};
	struct naming naming;

	if (owner.comm)
		memcpy(share.comm, owner.comm, sizeof(share.comm));
	memcpy(share.process, process, sizeof(share.process));
	naming.groups = groups;
	naming.context = context;
	naming.share = &share;
	naming.start_ns = rec->time_ns;
	record_span(rec, &naming.start_ns);
	naming.stack = stacks.user;
	naming.lua_stack = stacks.lua;
	naming.dev = part ? part->dev : 0;
	naming.op = PART_OP_WAIT;
	naming.cause = part ? part->cause : CAUSE_UNKNOWN;
	naming.has_origin = true;
	naming.innermost = INNERMOST_SYSCALL;
	if (rec->type == RECORD_FILE_OP)
		naming.innermost = file_op_innermost((const void *)rec);
	else if (part && (((const struct record_wait *)rec)->flags & WAIT_FAULT))
		naming.innermost = INNERMOST_FAULT;
	return group_of(&naming);
}

struct group *group_of_wait(struct groups *groups, struct context *context,
			    const struct record_wait *wait, const struct wait_part *part)
{
	return group_of_owned(groups, context, &wait->rec, wait->process, wait->file, part);
}

struct group *group_of_file_op(struct groups *groups, struct context *context,
			       const struct record_file_op *op)
{
	return group_of_owned(groups, context, &op->hit.rec, op->process, op->file, NULL);
}

struct group *group_of_cancel(struct groups *groups, struct context *context,
			      const struct iotrace_rec_cancel *cancel)
{
	return group_of_owned(groups, context, &cancel->rec, cancel->owner.process, cancel->file,
			      NULL);
}

static void naming_init_call(struct naming *naming, struct groups *groups, struct context *context)
{
	static const struct iotrace_share nobody = { .flags = IOTRACE_IO_NO_OWNER };

	naming->groups = groups;
	naming->context = context;
	naming->share = &nobody;
	naming->start_ns = naming->stack = naming->lua_stack = 0;
	naming->dev = naming->op = naming->cause = 0;
	naming->has_origin = false;
	naming->innermost = INNERMOST_PROBED;
}

struct group *group_of_call(struct groups *groups, struct context *context)
{
	struct naming naming;

	naming_init_call(&naming, groups, context);
	return group_of(&naming);
}

u64 call_row_hash(struct groups *groups, struct context *context)
{
	struct naming naming;

	naming_init_call(&naming, groups, context);
	return name_row(&naming) ? 0 : XXH3_64bits(&naming.row_key, sizeof(naming.row_key));
}
