// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile.h"
#include "base/error.h"

/* A call with no duration adds none, and hands on what the calls inside it took. */
int profile_add_call(struct groups *groups, struct context *context, const struct record_hit *call,
		     const struct call_node *node)
{
	struct group *group = group_of_name(groups, context, 0, call->name);
	u64 took_ns = 0;

	if (!group)
		return ERR_FAILED;
	group->calls++;
	if ((node || (call->flags & HIT_KEYED)) && call_is_timed(call)) {
		took_ns = call->rec.time_ns - call->start_ns;
		group->total_ns += took_ns - min_u64(took_ns, node ? node->counted_ns : 0);
		group->self_ns += took_ns - min_u64(took_ns, node ? node->callees_ns : 0);
		if (histogram_add(&group->times[TIME_CALL], took_ns, &groups->bytes))
			return ERR_FAILED;
	} else {
		group->untimed++;
	}
	if (node && node->caller)
		node->caller->callees_ns += took_ns ?: node->callees_ns;
	if (node && node->same)
		node->same->counted_ns += took_ns ?: node->counted_ns;
	return groups_trim(groups);
}

static int charge(struct groups *groups, struct context *context, u64 name,
		  const struct iotrace_rec_io *io)
{
	struct group *group = group_of_name(groups, context, 0, name);

	return group ? group_add_io(group, io, GROUP_WHOLE, &groups->bytes) : ERR_FAILED;
}

int profile_add_io(struct groups *groups, struct context *context, const struct iotrace_rec_io *io,
		   const struct origin *origin)
{
	u64 function = io_detail(io)->function;
	int err = 0;

	/* The tree may lack the function that the record names, or have seen it return. */
	if (!origin->call || (origin->inferred && function && origin->call->name != function))
		err = charge(groups, context, function, io);
	for (const struct call_node *node = origin->call; node && !err; node = node->caller)
		if (!node->same)
			err = charge(groups, context, node->name, io);
	return err ?: groups_trim(groups);
}
