// SPDX-License-Identifier: GPL-2.0
/*
 * The generic netlink family; <linux/iotrace.h> is its manual. Commands run in
 * the sender's context and in parallel, so one trace's setup never holds up
 * another's reader.
 *
 * The family has no module alias, with which any user's lookup would load the module.
 */
#include <linux/iotrace_probe.h>
#include <linux/module.h>
#include <net/genetlink.h>

#include "block/inflight_list.h"
#include "compat/kernel.h"
#include "core/describe.h"
#include "core/netlink.h"
#include "core/note.h"
#include "core/outcome.h"
#include "core/teardown.h"
#include "user/probe_file.h"

#define KNOWN_FLAGS (IOTRACE_F_LUA_STACKS * 2 - 1)
#define KNOWN_OPS   (BIT(__IOTRACE_OP_COUNT) - 1)

static struct genl_family family;

static const struct nla_policy new_policy[] = {
	[IOTRACE_A_FLAGS] = NLA_POLICY_MASK(NLA_U32, KNOWN_FLAGS),
	[IOTRACE_A_DISK] = { .type = NLA_U32 },
	[IOTRACE_A_ENGINE] = NLA_POLICY_MAX(NLA_U32, IOTRACE_ENGINE_KPROBE),
	[IOTRACE_A_BUFFER_SIZE] = { .type = NLA_U32 },
	[IOTRACE_A_TABLE_SIZE] = { .type = NLA_U32 },
	[IOTRACE_A_LABEL] = { .type = NLA_NUL_STRING, .len = IOTRACE_LABEL_SIZE - 1 },
	[IOTRACE_A_PID] = { .type = NLA_U32 },
	[IOTRACE_A_TID] = { .type = NLA_U32 },
	[IOTRACE_A_COMM] = { .type = NLA_NUL_STRING, .len = IOTRACE_GLOB_SIZE - 1 },
	[IOTRACE_A_CGROUP] = { .type = NLA_U64 },
	[IOTRACE_A_OPS] = NLA_POLICY_MASK(NLA_U32, KNOWN_OPS),
	[IOTRACE_A_MIN_LATENCY] = { .type = NLA_U64 },
	[IOTRACE_A_MIN_BYTES] = { .type = NLA_U64 },
	[IOTRACE_A_PARTITION] = { .type = NLA_U64 },
	[IOTRACE_A_STACK_SIZE] = { .type = NLA_U32 },
	[IOTRACE_A_SOURCES] = { .type = NLA_NUL_STRING, .len = IOTRACE_LABEL_SIZE - 1 },
	[IOTRACE_A_LUA_LINE] = { .type = NLA_U32 },
};

static const struct nla_policy site_policy[] = {
	[IOTRACE_SITE_A_COOKIE] = { .type = NLA_U32 },
	[IOTRACE_SITE_A_OFFSET] = { .type = NLA_U64 },
	[IOTRACE_SITE_A_SEMAPHORE] = { .type = NLA_U64 },
	[IOTRACE_SITE_A_FETCHES] = { .type = NLA_BINARY,
				     .len = IOTRACE_MAX_VALUES * sizeof(struct iotrace_fetch) },
	[IOTRACE_SITE_A_LUA] = NLA_POLICY_MAX(NLA_U32, IOTRACE_LUA_TAIL),
	[IOTRACE_SITE_A_LOADED_ONLY] = { .type = NLA_FLAG },
};

static const struct nla_policy probe_policy[] = {
	[IOTRACE_A_ID] = { .type = NLA_U32 },
	[IOTRACE_A_FD] = { .type = NLA_U32 },
	[IOTRACE_A_SITE] = NLA_POLICY_NESTED(site_policy),
};

static const struct nla_policy inflight_policy[] = {
	[IOTRACE_A_ID] = { .type = NLA_U32 },
	[IOTRACE_A_MIN_LATENCY] = { .type = NLA_U64 },
};

static const struct nla_policy mark_policy[] = {
	[IOTRACE_A_TEXT] = { .type = NLA_NUL_STRING, .len = IOTRACE_NOTE_SIZE - 1 },
};

static const struct nla_policy audit_policy[] = {
	[IOTRACE_A_ID] = { .type = NLA_U32 },
	[IOTRACE_A_DISK_STATS] = { .type = NLA_BINARY,
				   .len = IOTRACE_MAX_DISK_STATS *
					  sizeof(struct iotrace_disk_stats) },
};

static const struct nla_policy outcome_policy[] = {
	[IOTRACE_A_ID] = { .type = NLA_U32 },
	[IOTRACE_A_RECORD] = { .type = NLA_BINARY, .len = IOTRACE_MAX_OUTCOME },
};

static const struct nla_policy id_policy[] = {
	[IOTRACE_A_ID] = { .type = NLA_U32 },
};

/* With no policy at all, some kernels would accept any attribute. */
static const struct nla_policy empty_policy[IOTRACE_A_PAD + 1];

/* GENL_ADMIN_PERM would ask for CAP_NET_ADMIN, which is the wrong privilege. */
static int netlink_check_access(const struct sk_buff *skb, struct netlink_ext_ack *extack)
{
	if (netlink_capable(skb, CAP_SYS_ADMIN))
		return 0;
	NL_SET_ERR_MSG(extack, "tracing needs CAP_SYS_ADMIN in the initial user namespace");
	return -EPERM;
}

/* Takes over @reply, which is NULL if it could not be allocated. */
static int netlink_send(struct genl_info *info, struct sk_buff *reply,
			int (*describe)(struct sk_buff *skb, void *data), void *data)
{
	void *header;

	if (!reply)
		return -ENOMEM;
	header = genlmsg_put_reply(reply, info, &family, 0, info->genlhdr->cmd);
	if (!header || describe(reply, data)) {
		nlmsg_free(reply);
		return -EMSGSIZE;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

static int netlink_reply(struct genl_info *info, size_t size,
			 int (*describe)(struct sk_buff *skb, void *data), void *data)
{
	return netlink_send(info, genlmsg_new(size, GFP_KERNEL), describe, data);
}

/* It comes ten times a second, so it does not make the kernel work for contiguous pages. */
static int netlink_reply_sync(struct genl_info *info, struct iotrace_trace *trace)
{
	size_t size = iotrace_describe_sync_size(trace);
	struct sk_buff *reply = NULL;

	if (size > GENLMSG_DEFAULT_SIZE)
		reply = genlmsg_new(size, GFP_NOWAIT | __GFP_NOWARN);
	reply = reply ?: genlmsg_new(min(size, GENLMSG_DEFAULT_SIZE), GFP_KERNEL);
	return netlink_send(info, reply, iotrace_describe_sync, trace);
}

struct audit_request {
	struct iotrace_trace *trace;
	const struct nlattr *stats;
};

static int netlink_describe_audit(struct sk_buff *skb, void *data)
{
	const struct audit_request *request = data;
	struct iotrace_disk_stats stats;
	u32 unchecked = 0;
	size_t at;

	for (at = 0; at < nla_len(request->stats); at += sizeof(stats)) {
		enum iotrace_finding finding;

		memcpy(&stats, nla_data(request->stats) + at, sizeof(stats));
		finding = iotrace_audit_disk(request->trace, &stats);
		unchecked += finding == IOTRACE_AUDIT_UNCHECKED;
		if (finding == IOTRACE_AUDIT_GAP && nla_put_u32(skb, IOTRACE_A_DISK, stats.dev))
			return -EMSGSIZE;
	}
	return nla_put_u32(skb, IOTRACE_A_UNCHECKED, unchecked);
}

static int netlink_audit(struct genl_info *info, struct iotrace_trace *trace)
{
	struct audit_request request = { trace, info->attrs[IOTRACE_A_DISK_STATS] };

	if (!request.stats || nla_len(request.stats) % sizeof(struct iotrace_disk_stats))
		return refuse(info->extack, request.stats, -EINVAL, "give whole disk statistics");
	return netlink_reply(info, (IOTRACE_MAX_DISK_STATS + 1) * nla_total_size(sizeof(u32)),
			     netlink_describe_audit, &request);
}

static void netlink_keep_outcome(struct genl_info *info, struct iotrace_trace *trace)
{
	struct iotrace_outcome outcome = { .id = trace->id };

	outcome.size =
		nla_memcpy(outcome.data, info->attrs[IOTRACE_A_RECORD], sizeof(outcome.data));
	iotrace_outcome_keep(&outcome);
}

static int netlink_reply_trace(struct genl_info *info, struct iotrace_trace *trace)
{
	return netlink_reply(info, IOTRACE_DESCRIPTION_SIZE, iotrace_describe_trace, trace);
}

static int netlink_info(struct sk_buff *skb, struct genl_info *info)
{
	return netlink_check_access(skb, info->extack) ?:
		       netlink_reply(info, NLMSG_DEFAULT_SIZE, iotrace_describe_module, NULL);
}

static int netlink_new(struct sk_buff *skb, struct genl_info *info)
{
	struct iotrace_config *config;
	struct iotrace_trace *trace;
	int err;

	err = netlink_check_access(skb, info->extack);
	if (err)
		return err;
	config = iotrace_config_create(info);
	if (IS_ERR(config))
		return PTR_ERR(config);
	trace = iotrace_trace_create(config, skb, info->extack);
	if (IS_ERR(trace))
		return PTR_ERR(trace);

	err = netlink_reply_trace(info, trace);
	if (err)
		iotrace_teardown_delete(trace);
	iotrace_trace_unlock(trace);
	return err;
}

static int netlink_run(struct sk_buff *skb, struct genl_info *info, struct iotrace_trace *trace)
{
	u8 cmd = info->genlhdr->cmd;

	if (cmd != IOTRACE_CMD_GET && cmd != IOTRACE_CMD_STOP && cmd != IOTRACE_CMD_AUDIT &&
	    NETLINK_CB(skb).sk != trace->socket) {
		GENL_SET_ERR_MSG(info, "the trace belongs to another socket");
		return -EACCES;
	}
	switch (cmd) {
	case IOTRACE_CMD_PROBE:
		return iotrace_probe_files_add(trace, info);
	case IOTRACE_CMD_START:
		if (trace->state != IOTRACE_STATE_NEW || trace->stopping) {
			GENL_SET_ERR_MSG(info, "the trace has already been started or stopped");
			return -EALREADY;
		}
		iotrace_trace_start(trace);
		break;
	case IOTRACE_CMD_SYNC:
		return netlink_reply_sync(info, trace);
	case IOTRACE_CMD_AUDIT:
		return netlink_audit(info, trace);
	case IOTRACE_CMD_STOP:
		return iotrace_teardown_stop(trace) ?: netlink_reply_trace(info, trace);
	case IOTRACE_CMD_OUTCOME:
		netlink_keep_outcome(info, trace);
		return 0;
	case IOTRACE_CMD_DEL:
		iotrace_teardown_delete(trace);
		return 0;
	}
	return netlink_reply_trace(info, trace);
}

/* Every command that names a trace. */
static int netlink_on_trace(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *id = info->attrs[IOTRACE_A_ID];
	struct iotrace_trace *trace;
	int err;

	err = netlink_check_access(skb, info->extack);
	if (err)
		return err;
	if (!id) {
		GENL_SET_ERR_MSG(info, "the command needs a trace's ID");
		return -EINVAL;
	}
	trace = iotrace_trace_lock(nla_get_u32(id), nla_get_u32(id));
	if (!trace) {
		NL_SET_ERR_MSG_ATTR(info->extack, id, "no such trace");
		return -ENOENT;
	}
	err = netlink_run(skb, info, trace);
	iotrace_trace_unlock(trace);
	return err;
}

static int netlink_describe_outcome(struct sk_buff *skb, void *data)
{
	const struct iotrace_outcome *outcome = data;

	return nla_put(skb, IOTRACE_A_RECORD, outcome->size, outcome->data);
}

static int netlink_outcome(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *id = info->attrs[IOTRACE_A_ID];
	struct iotrace_outcome outcome = { .id = id ? nla_get_u32(id) : 0 };
	int err;

	if (info->attrs[IOTRACE_A_RECORD])
		return netlink_on_trace(skb, info);
	err = netlink_check_access(skb, info->extack);
	if (err)
		return err;
	if (!iotrace_outcome_find(&outcome))
		return refuse(info->extack, id, -ENOENT, "no outcome is kept for that trace");
	return netlink_reply(info, nla_total_size(outcome.size), netlink_describe_outcome,
			     &outcome);
}

static int netlink_describe_marked(struct sk_buff *skb, void *count)
{
	return nla_put_u32(skb, IOTRACE_A_MARKED, *(u32 *)count);
}

static int netlink_mark(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *text = info->attrs[IOTRACE_A_TEXT];
	int err = netlink_check_access(skb, info->extack);
	u32 count;

	if (err)
		return err;
	if (!text)
		return refuse(info->extack, NULL, -EINVAL, "a mark needs a text");
	count = iotrace_note_all(nla_data(text));
	return netlink_reply(info, NLMSG_DEFAULT_SIZE, netlink_describe_marked, &count);
}

static int netlink_check_dump(struct netlink_callback *cb)
{
	cb->min_dump_alloc = IOTRACE_DESCRIPTION_SIZE;
	return netlink_check_access(cb->skb, cb->extack);
}

/* One trace a call. args[0] is the lowest ID that has not been dumped. */
static int netlink_dump_traces(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct iotrace_trace *trace = iotrace_trace_lock(cb->args[0], U32_MAX);
	void *header;
	int err;

	if (!trace)
		return 0;
	cb->args[0] = trace->id + 1;
	header = genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &family,
			     NLM_F_MULTI, IOTRACE_CMD_GET);
	err = header ? iotrace_describe_trace(skb, trace) : -EMSGSIZE;
	iotrace_trace_unlock(trace);
	if (err) {
		genlmsg_cancel(skb, header);
		return err;
	}
	genlmsg_end(skb, header);
	return skb->len;
}

/* As many as fit, each call. args[0] is the place in the table at which to go on. */
static int netlink_dump_inflight(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct nlattr **attrs = iotrace_dump_attrs(cb);
	const struct nlattr *id = attrs ? attrs[IOTRACE_A_ID] : NULL, *age;
	struct iotrace_rec_io_detail waiting;
	struct iotrace_trace *trace;
	u32 at = cb->args[0], count = 0;
	void *header;

	trace = id ? iotrace_trace_lock(nla_get_u32(id), nla_get_u32(id)) : NULL;
	if (!trace)
		return refuse(cb->extack, id, -ENOENT, "no such trace");
	age = attrs[IOTRACE_A_MIN_LATENCY];
	header = genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &family,
			     NLM_F_MULTI, IOTRACE_CMD_FLIGHT);
	while (header &&
	       iotrace_inflight_list_next(trace, age ? nla_get_u64(age) : 0, &at, &waiting) &&
	       !nla_put(skb, IOTRACE_A_RECORD, sizeof(waiting), &waiting)) {
		at++;
		count++;
	}
	iotrace_trace_unlock(trace);
	cb->args[0] = at;
	if (!count) {
		genlmsg_cancel(skb, header);
		return 0;
	}
	genlmsg_end(skb, header);
	return skb->len;
}

#define POLICY(table) .policy = (table), .maxattr = ARRAY_SIZE(table) - 1

static const struct genl_ops ops[] = {
	{ .cmd = IOTRACE_CMD_INFO, .doit = netlink_info, POLICY(empty_policy) },
	{ .cmd = IOTRACE_CMD_NEW, .doit = netlink_new, POLICY(new_policy) },
	{ .cmd = IOTRACE_CMD_START, .doit = netlink_on_trace, POLICY(id_policy) },
	{ .cmd = IOTRACE_CMD_SYNC, .doit = netlink_on_trace, POLICY(id_policy) },
	{ .cmd = IOTRACE_CMD_STOP, .doit = netlink_on_trace, POLICY(id_policy) },
	{ .cmd = IOTRACE_CMD_DEL, .doit = netlink_on_trace, POLICY(id_policy) },
	{
		.cmd = IOTRACE_CMD_GET,
		.doit = netlink_on_trace,
		.start = netlink_check_dump,
		.dumpit = netlink_dump_traces,
		POLICY(id_policy),
	},
	{ .cmd = IOTRACE_CMD_PROBE, .doit = netlink_on_trace, POLICY(probe_policy) },
	{
		.cmd = IOTRACE_CMD_FLIGHT,
		.start = netlink_check_dump,
		.dumpit = netlink_dump_inflight,
		POLICY(inflight_policy),
	},
	{ .cmd = IOTRACE_CMD_MARK, .doit = netlink_mark, POLICY(mark_policy) },
	{ .cmd = IOTRACE_CMD_AUDIT, .doit = netlink_on_trace, POLICY(audit_policy) },
	{ .cmd = IOTRACE_CMD_OUTCOME, .doit = netlink_outcome, POLICY(outcome_policy) },
};

static struct genl_family family __ro_after_init = {
	.name = IOTRACE_GENL_NAME,
	.version = IOTRACE_GENL_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
};

/* Process context, when any netlink socket is closed. Only the owner of a trace waits. */
static int netlink_socket_closed(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *notify = data;

	if (event == NETLINK_URELEASE && notify->protocol == NETLINK_GENERIC)
		iotrace_trace_reap(notify->net, notify->portid);
	return NOTIFY_DONE;
}

static struct notifier_block socket_notifier = {
	.notifier_call = netlink_socket_closed,
};

int __init iotrace_netlink_init(void)
{
	int err = netlink_register_notifier(&socket_notifier);

	if (err)
		return err;
	err = genl_register_family(&family);
	if (err)
		netlink_unregister_notifier(&socket_notifier);
	return err;
}

void iotrace_netlink_exit(void)
{
	genl_unregister_family(&family);
	netlink_unregister_notifier(&socket_notifier);
}
