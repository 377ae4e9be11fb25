// SPDX-License-Identifier: GPL-2.0
#include <linux/netlink.h>

#include "block/engine.h"
#include "block/hook_points.h"
#include "compat/block.h"
#include "core/tasks.h"

#define MAX_WAYS 4

/* The ways to see one moment, best first. A way is a list of points that ends with NULL. */
struct moment {
	const struct iotrace_hook_point *const *ways[MAX_WAYS];
};

static const struct iotrace_hook_point *const start_accounting[] = {
	&iotrace_kp_account_io_start,
	&iotrace_kp_insert_cloned_unaccounted,
	NULL,
};

/* Where that is inlined: exactly one of these gets each new request from its submitter. */
static const struct iotrace_hook_point *const start_insertions[] = {
	&iotrace_kp_sched_insert_request,
	&iotrace_kp_add_rq_to_plug,
	&iotrace_kp_try_issue_directly,
	&iotrace_kp_insert_flush,
	&iotrace_kp_execute_rq,
	&iotrace_kp_execute_rq_nowait,
	&iotrace_kp_insert_cloned_request,
	NULL,
};

static const struct iotrace_hook_point *const start_tracepoint[] = { &iotrace_tp_io_start, NULL };

/* Before block_io_start, a request that no bio made had no tracepoint. */
static const struct iotrace_hook_point *const start_bio[] = {
	&iotrace_tp_getrq,
	&iotrace_kp_execute_rq,
	&iotrace_kp_execute_rq_nowait,
	&iotrace_kp_insert_cloned_request,
	NULL,
};

static const struct iotrace_hook_point *const rest_kprobes[] = {
	&iotrace_kp_start_request,	 &iotrace_kp_update_request, &iotrace_kp_end_request_batch,
	&iotrace_tp_rq_complete_skipped, &iotrace_tp_rq_merge,	     NULL,
};

static const struct iotrace_hook_point *const rest_tracepoints[] = {
	&iotrace_tp_rq_issue,
	&iotrace_tp_rq_complete,
	&iotrace_tp_rq_merge,
	NULL,
};

static const struct {
	struct moment start, rest;
} engines[] = {
	[IOTRACE_ENGINE_TRACEPOINT] = {
		/* If its submitter names it, only the accounting sees the disk of a command. */
		.start = { { IOTRACE_RQ_NAMES_DISK ? start_accounting : start_tracepoint, start_bio } },
		.rest = { { rest_tracepoints } },
	},
	[IOTRACE_ENGINE_KPROBE] = {
		.start = { { start_accounting, start_insertions, start_tracepoint, start_bio } },
		.rest = { { rest_kprobes } },
	},
};

static int engine_attach_moment(struct iotrace_trace *trace, const struct moment *moment)
{
	unsigned int i;

	for (i = 0; i < MAX_WAYS && moment->ways[i]; i++) {
		int err = iotrace_hooks_attach(&trace->hooks, trace, moment->ways[i]);

		if (!err || err == -ENOMEM)
			return err;
	}
	return -EOPNOTSUPP;
}

static int engine_attach(struct iotrace_trace *trace, enum iotrace_engine kind)
{
	struct iotrace_hooks *hooks = &trace->hooks;
	struct iotrace_engine_state *engine = &iotrace_block(trace)->engine;
	unsigned int first = hooks->count;
	int err;

	err = engine_attach_moment(trace, &engines[kind].start);
	if (!err)
		err = engine_attach_moment(trace, &engines[kind].rest);
	if (err) {
		iotrace_hooks_detach(hooks, first);
		hooks->count = first;
		return err;
	}

	engine->kind = kind;
	engine->starts_by_bio = iotrace_hooks_find(hooks, &iotrace_tp_getrq);
	if (kind == IOTRACE_ENGINE_KPROBE) {
		engine->can_miss_ends = !iotrace_hooks_find(hooks, &iotrace_tp_rq_complete_skipped);
		WRITE_ONCE(engine->single_end,
			   iotrace_hooks_find(hooks, &iotrace_kp_update_request));
		WRITE_ONCE(engine->batch_end,
			   iotrace_hooks_find(hooks, &iotrace_kp_end_request_batch));
	}
	return 0;
}

static int engine_choose(struct iotrace_trace *trace, struct netlink_ext_ack *extack)
{
	enum iotrace_engine kind = trace->config->engine;
	int err = -EOPNOTSUPP;

	/* Tracepoints cost less, and the kernel never skips one. */
	if (kind != IOTRACE_ENGINE_KPROBE)
		err = engine_attach(trace, IOTRACE_ENGINE_TRACEPOINT);
	if (kind != IOTRACE_ENGINE_TRACEPOINT && err == -EOPNOTSUPP)
		err = engine_attach(trace, IOTRACE_ENGINE_KPROBE);
	if (err == -EOPNOTSUPP && trace->hooks.ftrace_is_off)
		NL_SET_ERR_MSG(extack, "kprobes do not fire while kernel.ftrace_enabled is 0");
	else if (err == -EOPNOTSUPP)
		NL_SET_ERR_MSG(extack, "the block layer cannot be hooked that way on this kernel");
	return err;
}

/* A kprobe would miss chained bios, so both engines use these tracepoints. */
static const struct iotrace_hook_point *const bio_points[] = {
	&iotrace_tp_bio_queue,
	&iotrace_tp_bio_complete,
	&iotrace_kp_bio_endio,
	NULL,
};

/* The bios of a request end in the engine's own handler of block_rq_complete. */
static int engine_attach_bios(struct iotrace_trace *trace)
{
	if (iotrace_block(trace)->engine.can_miss_ends)
		return -EOPNOTSUPP;
	return iotrace_hooks_attach(&trace->hooks, trace, bio_points);
}

static const struct iotrace_hook_point *const driver_points[] = { &iotrace_tp_nvme_complete, NULL };

static const struct iotrace_hook_point *const throttle_some[] = { &iotrace_kp_throttle, NULL };
static const struct iotrace_hook_point *const throttle_all[] = { &iotrace_kp_throttle_all, NULL };
static const struct moment throttle = { { throttle_some, throttle_all } };

/* Without these, an origin is found when its request is made, and is unknown if a worker makes it. */
static int engine_attach_origins(struct iotrace_trace *trace)
{
	struct iotrace_hooks *hooks = &trace->hooks;
	int err = 0;

	if (!(trace->config->flags & IOTRACE_F_STACKED))
		err = engine_attach_bios(trace);
	if (!err && iotrace_block(trace)->engine.kind == IOTRACE_ENGINE_KPROBE)
		err = iotrace_hooks_attach(hooks, trace, iotrace_origin_issue_points);
	err = err ?: iotrace_hooks_attach(hooks, trace, iotrace_origin_points);
	WRITE_ONCE(iotrace_block(trace)->engine.follows_bios, !err);
	iotrace_block(trace)->engine.has_plain =
		!err && iotrace_block(trace)->engine.kind == IOTRACE_ENGINE_TRACEPOINT &&
		!IOTRACE_RQ_NAMES_DISK && !IOTRACE_CHAINS_END_UNTRACED;
	err = err ?: engine_attach_moment(trace, &throttle);
	iotrace_block(trace)->engine.sees_throttle = !err;
	if (err == -ENOMEM)
		return err;
	return iotrace_hooks_attach(hooks, trace, iotrace_direct_points) ?:
		       iotrace_hooks_attach(hooks, trace, iotrace_btrfs_points);
}

int iotrace_engine_attach(struct iotrace_trace *trace, struct netlink_ext_ack *extack)
{
	u32 flags = trace->config->flags;
	int err;

	if (!iotrace_config_has_disks(trace->config))
		return 0;
	err = flags & IOTRACE_F_FILES ? iotrace_tasks_need_table(trace, extack) : 0;
	err = err ?: engine_choose(trace, extack);
	if (err)
		return err;
	err = iotrace_hooks_attach(&trace->hooks, trace, driver_points);
	if (!err && (flags & IOTRACE_F_STACKED))
		err = engine_attach_bios(trace) ?:
			      iotrace_hooks_attach(&trace->hooks, trace, iotrace_page_points);
	if (!err && (flags & IOTRACE_F_FILES))
		err = engine_attach_origins(trace);
	return iotrace_hooks_refuse(extack, err,
				    "this kernel lacks a tracepoint for stacked devices");
}
