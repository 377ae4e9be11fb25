// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile.h"
#include "base/error.h"

/* Until their results are known, no two calls can be said to have one row. */
static u64 profile_row_of(struct calltree *tree, const struct record_hit *enter)
{
	if (grouping_has_result(&tree->groups->by))
		return enter->depth;
	tree->groups->call = (struct charged_call){ .name = enter->name, .hit = enter };
	return call_row_hash(tree->groups, tree->context);
}

void profile_attach(struct groups *groups, struct calltree *tree, struct stream *stream)
{
	groups->calls_are_chosen = stream_has_filter(stream, "--where --frame");
	tree->keeps_unplaced = stream->context.begin.flags & BEGIN_FILE_OPS;
	if (groups->by.counts == COUNTS_HITS || grouping_bits(&groups->by) == BY_BIT(BY_FUNCTION))
		return;
	tree->row_of = profile_row_of;
	tree->groups = groups;
	tree->context = &stream->context;
}

/* NULL is a failure. */
static struct group *profile_row(struct groups *groups, struct context *context,
				 const struct record_hit *call)
{
	groups->call = (struct charged_call){ .name = call->name, .hit = call };
	return group_of_call(groups, context);
}

static int profile_add_hit(struct groups *groups, struct context *context,
			   const struct record_hit *hit)
{
	struct group *group;

	groups->call = (struct charged_call){ hit->scope, hit->name, hit };
	group = group_of_call(groups, context);
	if (!group)
		return ERR_FAILED;
	group->hits++;
	return groups_trim(groups);
}

/* Of the spans that outlast @ended, the time so far was inside it. */
static void profile_part_with_callees(struct calltree *tree, struct call_node *ended,
				      const struct record_hit *call)
{
	struct thread_node *thread = calltree_thread_of(tree, call);

	for (struct call_node *node = thread->newest; node != ended; node = node->older) {
		if (!call_outlasts(node, ended))
			continue;
		ended->callees_ns += call->rec.time_ns -
				     min_u64(call->rec.time_ns, node->lifted_ns ?: node->start_ns);
		node->lifted_ns = call->rec.time_ns;
	}
}

/* A call with no duration adds none, and hands on what the calls inside it took. */
static int profile_add_call(struct groups *groups, struct calltree *tree, struct context *context,
			    const struct record_hit *call)
{
	struct call_node *node = calltree_ended_by(tree, call);
	struct call_node *around = call->flags & HIT_WHOLE ? calltree_around(tree, call) : NULL;
	struct group *group;
	u64 took_ns = 0;

	group = profile_row(groups, context, call);
	if (!group)
		return ERR_FAILED;
	group->calls++;
	if (node)
		profile_part_with_callees(tree, node, call);
	if ((node || (call->flags & HIT_NO_ENTER)) && call_is_timed(call)) {
		took_ns = call->rec.time_ns - call->start_ns;
		group->total_ns += took_ns - min_u64(took_ns, node ? node->counted_ns : 0);
		group->self_ns += took_ns - min_u64(took_ns, node ? node->callees_ns : 0);
		if (histogram_add(&group->times[TIME_CALL], took_ns, &groups->bytes))
			return ERR_FAILED;
	} else {
		group->untimed++;
	}
	if (node && node->caller && node->lifted_ns)
		node->caller->callees_ns +=
			took_ns - min_u64(took_ns, node->lifted_ns - node->start_ns);
	else if (node && node->caller)
		node->caller->callees_ns += took_ns ?: node->callees_ns;
	else if (around)
		around->callees_ns += took_ns;
	if (node && node->same)
		node->same->counted_ns += took_ns ?: node->counted_ns;
	return groups_trim(groups);
}

static int profile_charge(struct groups *groups, struct stream *stream,
			  const struct iotrace_rec *rec, u64 name, const struct record_hit *enter)
{
	groups->call = (struct charged_call){ .name = name, .hit = enter };
	if (rec->type == RECORD_FILE_OP || rec->type == IOTRACE_REC_CANCEL)
		return charge_file_use(groups, &stream->context, rec);
	return rec->type == RECORD_WAIT ? charge_wait(groups, &stream->context, (const void *)rec) :
					  charge_io_slowly(groups, stream, (const void *)rec);
}

/* @rec is an I/O or a wait, and says that it was inside @function. */
static int profile_add_inside(struct groups *groups, struct stream *stream,
			      const struct iotrace_rec *rec, u64 function, struct origin origin)
{
	int err = 0;

	/* The tree may lack that function, or have seen it return. A call that was not chosen has no row. */
	function = groups->calls_are_chosen ? 0 : function;
	/* What is in no call now may yet prove to be in a span, or will be in its operation. */
	if (!origin.call && !function &&
	    ((stream->context.begin.flags & BEGIN_KEYED) ||
	     (rec->type == IOTRACE_REC_IO && io_detail((const void *)rec)->file_op)))
		return 0;
	if (!origin.call || (origin.inferred && function && origin.call->name != function))
		err = profile_charge(groups, stream, rec, function, NULL);
	for (const struct call_node *node = origin.call; node && !err; node = node->caller)
		if (!node->same)
			err = profile_charge(groups, stream, rec, node->name, node->enter);
	return err;
}

/* An operation is in its own row, and in those of the calls around it. */
static int profile_add_file_op(struct groups *groups, struct calltree *tree, struct stream *stream,
			       const struct record_hit *op)
{
	int err = profile_charge(groups, stream, &op->rec, op->name, op);

	for (const struct call_node *node = calltree_around(tree, op); node && !err;
	     node = node->caller)
		if (!node->same && !node->file_op)
			err = profile_charge(groups, stream, &op->rec, node->name, node->enter);
	return err;
}

/* @span is a matched span, or an operation of AIO or io_uring. */
static int profile_add_leg(struct groups *groups, struct calltree *tree, struct stream *stream,
			   const struct record_hit *span)
{
	const struct iotrace_rec *rec;
	struct group *group;
	struct leg leg;
	int err = 0;

	if (hit_file_op(span))
		leg_init_under(&leg, &tree->unplaced, hit_file_op(span)->id, span->start_ns,
			       span->rec.time_ns);
	else if (!leg_init(&leg, &stream->context.legs, span))
		return 0;
	while (!err && (rec = leg_next(&leg)))
		err = profile_charge(groups, stream, rec, span->name, span);
	if (err || !leg.is_partial || !groups->by.counts)
		return err;
	group = profile_row(groups, &stream->context, span);
	if (group)
		group->partial = true;
	return group ? 0 : ERR_FAILED;
}

int profile_count(struct groups *groups, struct context *context, const struct record_hit *hit)
{
	struct group *group;

	if (hit->rec.type == RECORD_USDT)
		return profile_add_hit(groups, context, hit);
	group = profile_row(groups, context, hit);
	if (!group)
		return ERR_FAILED;
	group->calls++;
	if (hit_file_op(hit))
		file_use_add(&group->files, hit_file_op(hit));
	if (call_is_timed(hit) && histogram_add(&group->times[TIME_CALL],
						hit->rec.time_ns - hit->start_ns, &groups->bytes))
		return ERR_FAILED;
	return groups_trim(groups);
}

int profile_put(struct groups *groups, struct calltree *tree, struct stream *stream,
		const struct iotrace_rec *rec)
{
	const struct iotrace_rec_io *io = (const void *)rec;
	const struct record_wait *wait = (const void *)rec;
	const struct record_hit *hit = (const void *)rec;
	const struct grouping *by = &groups->by;

	if (record_ends_call(rec) && (hit->flags & HIT_KEYED) && grouping_takes_storage(by) &&
	    profile_add_leg(groups, tree, stream, hit))
		return ERR_FAILED;
	if (rec->type == RECORD_USDT && (by->counts & COUNTS_HITS))
		return profile_add_hit(groups, &stream->context, hit);
	if (record_ends_call(rec) && (by->counts & COUNTS_CALLS))
		return profile_add_call(groups, tree, &stream->context, hit);
	if (rec->type == RECORD_FILE_OP && by->of_file_use)
		return profile_add_file_op(groups, tree, stream, hit);
	if (rec->type == IOTRACE_REC_CANCEL)
		return profile_charge(groups, stream, rec, 0, NULL);
	if (rec->type == IOTRACE_REC_IO && grouping_takes_storage(by))
		return profile_add_inside(groups, stream, rec, io_detail(io)->function,
					  calltree_origin(tree, io));
	if (rec->type == RECORD_WAIT && grouping_takes_storage(by))
		return profile_add_inside(groups, stream, rec, wait->function,
					  calltree_wait_origin(tree, wait));
	return 0;
}
