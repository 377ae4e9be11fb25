// SPDX-License-Identifier: GPL-2.0
/* The commands to a trace that exists. */
#include <errno.h>
#include <poll.h>

#include "kernel/message.h"

#define RETRY_MS 10

/* A command that names a trace, and may have an attribute of @type. */
struct request {
	u8 cmd;
	u32 id;
	int type;
	const void *bytes;
	size_t size;
	link_reply_fn reply;
	void *data;
};

/* All but START and DEL can be repeated, so no want of memory in the kernel ends a trace. */
static int module_request(struct module *module, struct request request)
{
	bool repeats = request.cmd != IOTRACE_CMD_START && request.cmd != IOTRACE_CMD_DEL;
	int err;

	do {
		struct nl_msg *msg = link_message(&module->link, request.cmd, 0);
		bool whole = msg && !nla_put_u32(msg, IOTRACE_A_ID, request.id) &&
			     (!request.type ||
			      !nla_put(msg, request.type, (int)request.size, request.bytes));

		err = module_send(module, msg, whole, request.reply, request.data);
	} while (repeats && (module->link.error == ENOMEM || module->link.error == ETIMEDOUT) &&
		 poll(NULL, 0, RETRY_MS) <= 0);
	return module->link.error ? fail("trace %u: %s", request.id, error_text()) : err;
}

int module_command(struct module *module, enum iotrace_cmd cmd, u32 id, struct trace_info *info)
{
	return module_request(module,
			      (struct request){ cmd, id, .reply = info ? trace_info_read : NULL,
						.data = info });
}

static u32 loss_cpu(const struct nlattr *nest)
{
	const struct nlattr *cpu = nla_find(nla_data(nest), nla_len(nest), IOTRACE_LOSS_A_CPU);

	return cpu ? attr_number(cpu) : RECORD_NO_CPU;
}

static int read_sync(struct nlattr *attrs, int len, void *data)
{
	struct trace_sync *sync = data;
	struct nlattr *attr;
	int left, err = 0;

	sync->state = attr_number(nla_find(attrs, len, IOTRACE_A_STATE));
	sync->watermark = attr_number(nla_find(attrs, len, IOTRACE_A_HORIZON));
	sync->buffers = attr_number(nla_find(attrs, len, IOTRACE_A_BUFFERS));
	nla_for_each_attr(attr, attrs, len, left)
		if (!err && nla_type(attr) == IOTRACE_A_LOSS)
			err = sync->on_loss(sync->data, loss_cpu(attr),
					    nested_number(attr, IOTRACE_LOSS_A_CAUSE),
					    nested_number(attr, IOTRACE_LOSS_A_COUNT));
	return err;
}

int module_sync(struct module *module, u32 id, struct trace_sync *sync)
{
	return module_request(module, (struct request){ IOTRACE_CMD_SYNC, id, .reply = read_sync,
							.data = sync });
}

static int read_held(struct nlattr *attrs, int len, void *data)
{
	struct held *held = data;

	held->tid = attr_number(nla_find(attrs, len, IOTRACE_A_TID));
	held->unheld = attr_number(nla_find(attrs, len, IOTRACE_A_UNHELD));
	return 0;
}

int module_dismiss(struct module *module, u32 id, u32 cookie)
{
	return module_request(module, (struct request){ IOTRACE_CMD_DISMISS, id, IOTRACE_A_COOKIE,
							&cookie, .size = sizeof(cookie) });
}

int module_release(struct module *module, u32 id, struct held *held)
{
	return module_request(module, (struct request){ IOTRACE_CMD_RELEASE, id, IOTRACE_A_RELEASED,
							&held->released, sizeof(held->released),
							read_held, held });
}

static int read_findings(struct nlattr *attrs, int len, void *data)
{
	struct audit_findings *findings = data;
	struct nlattr *attr;
	int left;

	findings->unchecked += attr_number(nla_find(attrs, len, IOTRACE_A_UNCHECKED));
	nla_for_each_attr(attr, attrs, len, left)
		if (nla_type(attr) == IOTRACE_A_DISK && !findings->gaps++)
			findings->dev = attr_number(attr);
	return 0;
}

int module_audit(struct module *module, u32 id, const struct iotrace_disk_stats *stats,
		 size_t count, struct audit_findings *findings)
{
	return module_request(module,
			      (struct request){ IOTRACE_CMD_AUDIT, id, IOTRACE_A_DISK_STATS, stats,
						count * sizeof(*stats), read_findings, findings });
}

int module_put_outcome(struct module *module, u32 id, const struct trace_outcome *outcome)
{
	return module_request(module, (struct request){ IOTRACE_CMD_OUTCOME, id, IOTRACE_A_RECORD,
							outcome, .size = sizeof(*outcome) });
}

static int read_outcome(struct nlattr *attrs, int len, void *outcome)
{
	nla_memcpy(outcome, nla_find(attrs, len, IOTRACE_A_RECORD), sizeof(struct trace_outcome));
	return 0;
}

void module_get_outcome(struct module *module, u32 id, struct trace_outcome *outcome)
{
	module_request(module, (struct request){ IOTRACE_CMD_OUTCOME, id, .reply = read_outcome,
						 .data = outcome });
}

struct waiting_visitor {
	int (*each)(void *data, const struct iotrace_rec_io_origin *io);
	void *data;
};

static int visit_waiting(struct nlattr *attrs, int len, void *data)
{
	struct waiting_visitor *visitor = data;
	struct iotrace_rec_io_origin io;
	struct nlattr *attr;
	int left, err = 0;

	nla_for_each_attr(attr, attrs, len, left) {
		if (err || nla_type(attr) != IOTRACE_A_RECORD ||
		    nla_len(attr) < (int)sizeof(struct iotrace_rec_io_detail))
			continue;
		memset(&io, 0, sizeof(io));
		memcpy(&io, nla_data(attr), min_u64(nla_len(attr), sizeof(io)));
		io.io.rec.size = sizeof(io);
		if (io.io.rec.type == IOTRACE_REC_WAITING && record_is_valid(&io.io.rec))
			err = visitor->each(visitor->data, &io);
	}
	return err;
}

static int module_list(struct module *module, enum iotrace_cmd cmd, u32 id, u64 age_ns,
		       link_reply_fn visit, void *visitor)
{
	struct nl_msg *msg = link_message(&module->link, cmd, NLM_F_DUMP);

	return module_send(module, msg,
			   msg && !nla_put_u32(msg, IOTRACE_A_ID, id) &&
				   !nla_put_u64(msg, IOTRACE_A_MIN_LATENCY, age_ns),
			   visit, visitor);
}

int module_each_waiting(struct module *module, u32 id, u64 age_ns,
			int (*each)(void *data, const struct iotrace_rec_io_origin *io), void *data)
{
	return module_list(module, IOTRACE_CMD_FLIGHT, id, age_ns, visit_waiting,
			   &(struct waiting_visitor){ each, data });
}

struct sleeper_visitor {
	int (*each)(void *data, const struct iotrace_rec_sleep *sleep);
	void *data;
};

static int visit_sleepers(struct nlattr *attrs, int len, void *data)
{
	struct sleeper_visitor *visitor = data;
	struct iotrace_rec_sleep sleep;
	struct nlattr *attr;
	int left, err = 0;

	nla_for_each_attr(attr, attrs, len, left)
		if (!err && nla_type(attr) == IOTRACE_A_RECORD &&
		    nla_memcpy(&sleep, attr, sizeof(sleep)) == sizeof(sleep))
			err = visitor->each(visitor->data, &sleep);
	return err;
}

int module_each_sleeper(struct module *module, u32 id, u64 age_ns,
			int (*each)(void *data, const struct iotrace_rec_sleep *sleep), void *data)
{
	return module_list(module, IOTRACE_CMD_SLEEPERS, id, age_ns, visit_sleepers,
			   &(struct sleeper_visitor){ each, data });
}

struct tally_visitor {
	int (*each)(void *data, const void *bytes, size_t size);
	void *data;
	u32 cursor;
	bool has_more;
};

static int visit_tallies(struct nlattr *attrs, int len, void *data)
{
	struct nlattr *attr = nla_find(attrs, len, IOTRACE_A_CURSOR);
	struct tally_visitor *visitor = data;
	int left, err = 0;

	visitor->has_more = attr;
	visitor->cursor = attr_number(attr);
	nla_for_each_attr(attr, attrs, len, left)
		if (!err && nla_type(attr) == IOTRACE_A_RECORD)
			err = visitor->each(visitor->data, nla_data(attr), nla_len(attr));
	return err;
}

int module_each_tally(struct module *module, u32 id,
		      int (*each)(void *data, const void *bytes, size_t size), void *data)
{
	struct tally_visitor visitor = { each, data, .has_more = true };
	int err = 0;

	while (!err && visitor.has_more)
		err = module_request(module,
				     (struct request){ IOTRACE_CMD_TALLIES, id, IOTRACE_A_CURSOR,
						       &visitor.cursor, sizeof(visitor.cursor),
						       visit_tallies, &visitor });
	return err;
}

static int read_place(struct nlattr *attrs, int len, void *text)
{
	attr_string(nla_find(attrs, len, IOTRACE_A_TEXT), text, PLACE_TEXT_SIZE);
	return 0;
}

int module_name_place(struct module *module, u32 id, u64 place, char text[PLACE_TEXT_SIZE])
{
	int err;

	*text = '\0';
	err = module_request(module, (struct request){ IOTRACE_CMD_PLACE, id, IOTRACE_A_PLACE,
						       &place, sizeof(place), read_place, text });
	return module->link.error == ENOENT ? 0 : err;
}
