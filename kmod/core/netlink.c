// SPDX-License-Identifier: GPL-2.0
/*
 * The generic netlink family; <linux/iotrace.h> is its manual. Commands run in
 * the sender's context and in parallel, so one trace's setup never holds up
 * another's reader.
 *
 * The family has no module alias, with which any user's lookup would load the module.
 */
#include <linux/module.h>
#include <net/genetlink.h>

#include "compat/kernel.h"
#include "core/describe.h"
#include "core/netlink.h"
#include "core/note.h"
#include "core/outcome.h"
#include "core/source.h"
#include "core/teardown.h"

#define MAX_COMMANDS 32
#define KNOWN_FLAGS                                                                    \
	((IOTRACE_F_FILE_OPS * 2 - 1) | IOTRACE_F_LUA_LOCALS | IOTRACE_F_PLACES |      \
	 IOTRACE_F_PYTHON | IOTRACE_F_DEFERRED | IOTRACE_F_DELTAS | IOTRACE_F_MIRROR | \
	 IOTRACE_F_TALLIES | IOTRACE_F_TALLY_OWNERS | IOTRACE_F_TALLY_FILES | IOTRACE_F_BEGUN)
#define KNOWN_OPS (BIT(__IOTRACE_OP_COUNT) - 1)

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
	[IOTRACE_A_MIN_SLEEP] = { .type = NLA_U64 },
	[IOTRACE_A_TALLY_INTERVAL] = { .type = NLA_U64 },
};

static const struct nla_policy mark_policy[] = {
	[IOTRACE_A_TEXT] = { .type = NLA_NUL_STRING, .len = IOTRACE_NOTE_SIZE - 1 },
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

int iotrace_netlink_reply(struct genl_info *info, size_t size,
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

static void netlink_keep_outcome(struct genl_info *info, struct iotrace_trace *trace)
{
	struct iotrace_outcome outcome = { .id = trace->id };

	outcome.size =
		nla_memcpy(outcome.data, info->attrs[IOTRACE_A_RECORD], sizeof(outcome.data));
	iotrace_outcome_keep(&outcome);
}

static int netlink_reply_trace(struct genl_info *info, struct iotrace_trace *trace)
{
	return iotrace_netlink_reply(info, IOTRACE_DESCRIPTION_SIZE, iotrace_describe_trace, trace);
}

static int netlink_info(struct sk_buff *skb, struct genl_info *info)
{
	return netlink_check_access(skb, info->extack) ?:
		       iotrace_netlink_reply(info, NLMSG_DEFAULT_SIZE, iotrace_describe_module,
					     NULL);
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

static int netlink_run(struct genl_info *info, struct iotrace_trace *trace)
{
	switch (info->genlhdr->cmd) {
	case IOTRACE_CMD_START:
		if (trace->state != IOTRACE_STATE_NEW || trace->stopping) {
			GENL_SET_ERR_MSG(info, "the trace has already been started or stopped");
			return -EALREADY;
		}
		iotrace_trace_start(trace);
		break;
	case IOTRACE_CMD_SYNC:
		return netlink_reply_sync(info, trace);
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

int iotrace_netlink_on_trace(struct sk_buff *skb, struct genl_info *info,
			     enum iotrace_access access,
			     int (*run)(struct genl_info *info, struct iotrace_trace *trace))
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
	if (access == IOTRACE_OWNER_ONLY && NETLINK_CB(skb).sk != trace->socket)
		err = refuse(info->extack, NULL, -EACCES, "the trace belongs to another socket");
	else
		err = run(info, trace);
	iotrace_trace_unlock(trace);
	return err;
}

/* Each of the core's commands that names a trace. */
static int netlink_on_trace(struct sk_buff *skb, struct genl_info *info)
{
	u8 cmd = info->genlhdr->cmd;
	bool is_open = cmd == IOTRACE_CMD_GET || cmd == IOTRACE_CMD_STOP;

	return iotrace_netlink_on_trace(
		skb, info, is_open ? IOTRACE_ANY_SOCKET : IOTRACE_OWNER_ONLY, netlink_run);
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
	return iotrace_netlink_reply(info, nla_total_size(outcome.size), netlink_describe_outcome,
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
	return iotrace_netlink_reply(info, NLMSG_DEFAULT_SIZE, netlink_describe_marked, &count);
}

int iotrace_netlink_check_dump(struct netlink_callback *cb)
{
	cb->min_dump_alloc = IOTRACE_DESCRIPTION_SIZE;
	return netlink_check_access(cb->skb, cb->extack);
}

/* Begins one message of a dump. Returns its header, or NULL if there is no room. */
static void *netlink_put_part(struct sk_buff *skb, struct netlink_callback *cb, u8 cmd)
{
	return genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &family,
			   NLM_F_MULTI, cmd);
}

/* As many as fit, each call. args[0] is the place at which to go on. */
int iotrace_netlink_dump_records(struct sk_buff *skb, struct netlink_callback *cb, u8 cmd,
				 struct iotrace_rec *rec,
				 bool (*next)(struct iotrace_trace *trace, u64 age_ns, u32 *at,
					      void *rec))
{
	struct nlattr **attrs = iotrace_dump_attrs(cb);
	const struct nlattr *id = attrs ? attrs[IOTRACE_A_ID] : NULL, *age;
	struct iotrace_trace *trace;
	u32 at = cb->args[0], count = 0;
	void *header;

	trace = id ? iotrace_trace_lock(nla_get_u32(id), nla_get_u32(id)) : NULL;
	if (!trace)
		return refuse(cb->extack, id, -ENOENT, "no such trace");
	age = attrs[IOTRACE_A_MIN_LATENCY];
	header = netlink_put_part(skb, cb, cmd);
	while (header && next(trace, age ? nla_get_u64(age) : 0, &at, rec) &&
	       !nla_put(skb, IOTRACE_A_RECORD, rec->size, rec)) {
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

/* One trace a call. args[0] is the lowest ID that has not been dumped. */
static int netlink_dump_traces(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct iotrace_trace *trace = iotrace_trace_lock(cb->args[0], U32_MAX);
	void *header;
	int err;

	if (!trace)
		return 0;
	cb->args[0] = trace->id + 1;
	header = netlink_put_part(skb, cb, IOTRACE_CMD_GET);
	err = header ? iotrace_describe_trace(skb, trace) : -EMSGSIZE;
	iotrace_trace_unlock(trace);
	if (err) {
		genlmsg_cancel(skb, header);
		return err;
	}
	genlmsg_end(skb, header);
	return skb->len;
}

static const struct genl_ops core_ops[] = {
	{ .cmd = IOTRACE_CMD_INFO, .doit = netlink_info, IOTRACE_POLICY(empty_policy) },
	{ .cmd = IOTRACE_CMD_NEW, .doit = netlink_new, IOTRACE_POLICY(new_policy) },
	{ .cmd = IOTRACE_CMD_START, .doit = netlink_on_trace, IOTRACE_POLICY(id_policy) },
	{ .cmd = IOTRACE_CMD_SYNC, .doit = netlink_on_trace, IOTRACE_POLICY(id_policy) },
	{ .cmd = IOTRACE_CMD_STOP, .doit = netlink_on_trace, IOTRACE_POLICY(id_policy) },
	{ .cmd = IOTRACE_CMD_DEL, .doit = netlink_on_trace, IOTRACE_POLICY(id_policy) },
	{
		.cmd = IOTRACE_CMD_GET,
		.doit = netlink_on_trace,
		.start = iotrace_netlink_check_dump,
		.dumpit = netlink_dump_traces,
		IOTRACE_POLICY(id_policy),
	},
	{ .cmd = IOTRACE_CMD_MARK, .doit = netlink_mark, IOTRACE_POLICY(mark_policy) },
	{ .cmd = IOTRACE_CMD_OUTCOME, .doit = netlink_outcome, IOTRACE_POLICY(outcome_policy) },
};

/* The core's commands, and then those of the sources. */
static struct genl_ops ops[MAX_COMMANDS] __ro_after_init;

static struct genl_family family __ro_after_init = {
	.name = IOTRACE_GENL_NAME,
	.version = IOTRACE_GENL_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = ops,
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

static int __init netlink_add_commands(const struct genl_ops *commands, unsigned int count)
{
	unsigned int i;

	if (count > ARRAY_SIZE(ops) - family.n_ops)
		return -E2BIG;
	for (i = 0; i < count; i++)
		ops[family.n_ops++] = commands[i];
	return 0;
}

int __init iotrace_netlink_init(void)
{
	int err = netlink_add_commands(core_ops, ARRAY_SIZE(core_ops));
	const struct iotrace_source *const *source;

	for (source = iotrace_sources; *source && !err; source++)
		err = netlink_add_commands((*source)->commands, (*source)->nr_commands);
	err = err ?: netlink_register_notifier(&socket_notifier);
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
