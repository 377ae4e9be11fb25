// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <netlink/attr.h>
#include <poll.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "kernel/module.h"
#include "sys/load.h"

#define SYSFS_MODULE "/sys/module/iotrace"
#define RETRY_MS     10

/* Either width; 0 if it is missing or malformed. */
static u64 attr_number(const struct nlattr *attr)
{
	if (attr && nla_len(attr) == sizeof(u32))
		return nla_get_u32(attr);
	return attr && nla_len(attr) == sizeof(u64) ? nla_get_u64(attr) : 0;
}

static u64 nested_number(const struct nlattr *nest, int type)
{
	return attr_number(nla_find(nla_data(nest), nla_len(nest), type));
}

static void attr_string(const struct nlattr *attr, char *to, size_t size)
{
	snprintf(to, size, "%.*s", attr ? nla_len(attr) : 0, attr ? nla_get_string(attr) : "");
}

static int read_module(struct nlattr *attrs, int len, void *data)
{
	struct module *module = data;

	attr_string(nla_find(attrs, len, IOTRACE_A_VERSION), module->version,
		    sizeof(module->version));
	module->features = attr_number(nla_find(attrs, len, IOTRACE_A_FEATURES));
	module->max_traces = attr_number(nla_find(attrs, len, IOTRACE_A_MAX_TRACES));
	module->max_memory = attr_number(nla_find(attrs, len, IOTRACE_A_MAX_MEMORY));
	module->memory = attr_number(nla_find(attrs, len, IOTRACE_A_MEMORY));
	return 0;
}

static int explain_absence(void)
{
	char version[32];

	if (access(SYSFS_MODULE, F_OK))
		return fail(
			"the iotrace module is not loaded; as root, run 'modprobe iotrace', or 'insmod iotrace.ko' where it was built");
	read_line(version, sizeof(version), SYSFS_MODULE "/version");
	return fail(
		"the loaded iotrace module (version %s) is another project's, probably Open-CAS's; run 'rmmod iotrace' and load the one that came with iotracectl %s",
		*version ? version : "unknown", IOTRACE_VERSION);
}

int module_open(struct module *module)
{
	struct link *link = &module->link;
	int err;

	memset(module, 0, sizeof(*module));
	if (load_is_needed()) {
		link->error = ENOENT;
		return explain_absence();
	}
	err = link_open(link);
	if (err)
		return link->error == ENOENT ? explain_absence() : err;
	err = link_request(link, link_message(link, IOTRACE_CMD_INFO, 0), read_module, module);
	if (link->error == EPERM)
		return fail(
			"no permission to use the module, which needs CAP_SYS_ADMIN outside any user namespace; run this as root");
	if (err)
		return fail(
			"the module does not answer iotracectl %s: %s; install both from one release",
			IOTRACE_VERSION, error_text());
	if (link->their_version != IOTRACE_GENL_VERSION)
		return fail(
			"the module is %s and speaks protocol %u, but iotracectl is %s and speaks %u; install both from one release",
			module->version, link->their_version, IOTRACE_VERSION,
			IOTRACE_GENL_VERSION);
	return 0;
}

void module_close(struct module *module)
{
	link_close(&module->link);
}

int module_require(const struct module *module, u64 feature, const char *what)
{
	if (module->features & feature)
		return 0;
	if (!strcmp(module->version, IOTRACE_VERSION))
		return fail("this kernel does not support %s; see 'iotracectl doctor'", what);
	return fail(
		"the module is %s and does not support %s, which iotracectl %s asks for; load the module of the same release",
		module->version, what, IOTRACE_VERSION);
}

static u64 *trace_number(struct trace_info *info, int type)
{
	u64 *const numbers[] = {
		[IOTRACE_A_ID] = &info->id,
		[IOTRACE_A_STATE] = &info->state,
		[IOTRACE_A_FLAGS] = &info->flags,
		[IOTRACE_A_OWNER] = &info->owner,
		[IOTRACE_A_ENGINE] = &info->engine,
		[IOTRACE_A_BUFFER_SIZE] = &info->buffer_size,
		[IOTRACE_A_TABLE_SIZE] = &info->table_size,
		[IOTRACE_A_MEMORY] = &info->memory,
		[IOTRACE_A_START_TIME] = &info->start_ns,
		[IOTRACE_A_STOP_TIME] = &info->stop_ns,
		[IOTRACE_A_DELIVERED] = &info->delivered,
		[IOTRACE_A_FILTERED] = &info->filtered,
		[IOTRACE_A_HIDDEN] = &info->hidden,
		[IOTRACE_A_IN_FLIGHT] = &info->in_flight,
		[IOTRACE_A_CONTEXT_LOST] = &info->lacks.context,
		[IOTRACE_A_DIRTIERS_LOST] = &info->lacks.dirtiers,
		[IOTRACE_A_FILES_CHANGED] = &info->lacks.files,
		[IOTRACE_A_DOOMED] = &info->doomed,
		[IOTRACE_A_BLOCKER] = &info->blocker,
		[IOTRACE_A_SITES] = &info->sites,
	};

	return (size_t)type < ARRAY_SIZE(numbers) ? numbers[type] : NULL;
}

static void read_hook(const struct nlattr *nest, struct trace_info *info)
{
	struct hook_info *hook = &info->hooks[info->nr_hooks++];
	char name[64];

	attr_string(nla_find(nla_data(nest), nla_len(nest), IOTRACE_HOOK_A_NAME), name,
		    sizeof(name));
	snprintf(hook->name, sizeof(hook->name), "%s:%s",
		 engine_name(nested_number(nest, IOTRACE_HOOK_A_KIND)), name);
	hook->skipped = nested_number(nest, IOTRACE_HOOK_A_SKIPPED);
	info->skipped += hook->skipped;
}

static void read_loss(const struct nlattr *nest, struct trace_info *info)
{
	u64 cause = nested_number(nest, IOTRACE_LOSS_A_CAUSE);
	u64 count = nested_number(nest, IOTRACE_LOSS_A_COUNT);

	info->lost += count;
	if (cause < ARRAY_SIZE(info->lost_by_cause))
		info->lost_by_cause[cause] = count;
}

static int read_trace(struct nlattr *attrs, int len, void *data)
{
	struct trace_info *info = data;
	struct nlattr *attr;
	int left;

	memset(info, 0, sizeof(*info));
	nla_for_each_attr(attr, attrs, len, left) {
		int type = nla_type(attr);
		u64 *number = trace_number(info, type);

		if (number)
			*number = attr_number(attr);
		else if (type == IOTRACE_A_LOSS)
			read_loss(attr, info);
		else if (type == IOTRACE_A_SOURCES)
			attr_string(attr, info->sources, sizeof(info->sources));
		else if (type == IOTRACE_A_LABEL)
			attr_string(attr, info->label, sizeof(info->label));
		else if ((type == IOTRACE_A_DISK || type == IOTRACE_A_PARTITION) &&
			 info->nr_disks < ARRAY_SIZE(info->disks))
			info->disks[info->nr_disks++] = attr_number(attr);
		else if (type == IOTRACE_A_HOOK && info->nr_hooks < ARRAY_SIZE(info->hooks))
			read_hook(attr, info);
	}
	return 0;
}

static bool put_u32s(struct nl_msg *msg, int type, const u32 *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (nla_put_u32(msg, type, values[i]))
			return false;
	return true;
}

/* 0 means the module's default, which is to say nothing. */
static bool put_option(struct nl_msg *msg, int type, u32 value)
{
	return put_u32s(msg, type, &value, !!value);
}

static bool put_request(struct nl_msg *msg, const struct trace_request *request)
{
	const struct filter_spec *filter = request->filter;
	u32 flags = request->flags | (filter->no_children ? IOTRACE_F_NO_CHILDREN : 0) |
		    (filter->errors ? IOTRACE_F_ERRORS : 0);

	if (filter->all_owners && (flags & IOTRACE_F_PROBES))
		flags |= IOTRACE_F_ALL_OWNERS;
	if ((!filter->all_owners || (flags & IOTRACE_F_PROBES)) &&
	    !(put_u32s(msg, IOTRACE_A_PID, filter->pids, filter->nr_pids) &&
	      put_option(msg, IOTRACE_A_PID, request->command_pid)))
		return false;
	for (size_t i = 0; i < filter->comms.count; i++)
		if (nla_put_string(msg, IOTRACE_A_COMM, filter->comms.items[i]))
			return false;
	for (size_t i = 0; i < request->nr_disks; i++)
		if (request->disks[i] >> 32 ?
			    nla_put_u64(msg, IOTRACE_A_PARTITION, request->disks[i]) :
			    nla_put_u32(msg, IOTRACE_A_DISK, request->disks[i]))
			return false;
	for (size_t i = 0; i < request->nr_cgroups; i++)
		if (nla_put_u64(msg, IOTRACE_A_CGROUP, request->cgroups[i]))
			return false;
	return put_option(msg, IOTRACE_A_FLAGS, flags) &&
	       put_option(msg, IOTRACE_A_ENGINE, request->engine) &&
	       put_option(msg, IOTRACE_A_BUFFER_SIZE, request->buffer_size) &&
	       put_option(msg, IOTRACE_A_TABLE_SIZE, request->table_size) &&
	       put_option(msg, IOTRACE_A_OPS, filter->ops) &&
	       put_option(msg, IOTRACE_A_STACK_SIZE, request->stack_size) &&
	       put_u32s(msg, IOTRACE_A_LUA_LINE, request->lines, request->nr_lines) &&
	       (!request->sources || !nla_put_string(msg, IOTRACE_A_SOURCES, request->sources)) &&
	       put_u32s(msg, IOTRACE_A_TID, filter->tids, filter->nr_tids) &&
	       !nla_put_u64(msg, IOTRACE_A_MIN_LATENCY, filter->min_latency) &&
	       !nla_put_u64(msg, IOTRACE_A_MIN_BYTES, filter->min_bytes) &&
	       !nla_put_string(msg, IOTRACE_A_LABEL, request->label ?: "");
}

static int explain_refusal(const struct module *module)
{
	switch (module->link.error) {
	case EBUSY:
		return fail("%s (the limit is %llu); see 'iotracectl status', and stop one",
			    error_text(), module->max_traces);
	case EDQUOT:
		return fail(
			"%s (%s, with %s in use); lower --buffer-size, which is for each CPU, or raise " SYSFS_MODULE
			"/parameters/max_memory_mb",
			error_text(), size_text(module->max_memory).text,
			size_text(module->memory).text);
	case ENOMEM:
		return fail("the kernel has no memory for the trace; lower --buffer-size");
	default:
		return fail("the module refused the trace: %s; see 'iotracectl doctor'",
			    error_text());
	}
}

int module_new(struct module *module, const struct trace_request *request, struct trace_info *info)
{
	struct nl_msg *msg = link_message(&module->link, IOTRACE_CMD_NEW, 0);
	int err;

	if (msg && !put_request(msg, request)) {
		nlmsg_free(msg);
		return fail("the request is too large for a netlink message; use fewer filters");
	}
	err = link_request(&module->link, msg, read_trace, info);
	return module->link.error ? explain_refusal(module) : err;
}

/* Sends @msg if it is @whole. */
static int module_send(struct module *module, struct nl_msg *msg, bool whole, link_reply_fn reply,
		       void *data)
{
	if (whole)
		return link_request(&module->link, msg, reply, data);
	nlmsg_free(msg);
	module->link.error = 0;
	return fail_memory();
}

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
	return module_request(module, (struct request){ cmd, id, .reply = info ? read_trace : NULL,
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

static bool put_site(struct nl_msg *msg, const struct site_request *site)
{
	struct nlattr *nest = nla_nest_start(msg, IOTRACE_A_SITE | NLA_F_NESTED);

	return nest && !nla_put_u32(msg, IOTRACE_SITE_A_COOKIE, site->cookie) &&
	       !nla_put_u64(msg, IOTRACE_SITE_A_OFFSET, site->offset) &&
	       !nla_put_u64(msg, IOTRACE_SITE_A_SEMAPHORE, site->semaphore) &&
	       put_option(msg, IOTRACE_SITE_A_LUA, site->lua) &&
	       (!site->loaded_only || !nla_put_flag(msg, IOTRACE_SITE_A_LOADED_ONLY)) &&
	       (!site->nr_fetches ||
		!nla_put(msg, IOTRACE_SITE_A_FETCHES,
			 (int)(site->nr_fetches * sizeof(site->fetches[0])), site->fetches)) &&
	       !nla_nest_end(msg, nest);
}

int module_probe(struct module *module, u32 id, int fd, const struct site_request *const *sites,
		 size_t count)
{
	struct nl_msg *msg = link_message(&module->link, IOTRACE_CMD_PROBE, 0);
	bool whole = msg && !nla_put_u32(msg, IOTRACE_A_ID, id) &&
		     !nla_put_u32(msg, IOTRACE_A_FD, fd);
	int err;

	for (size_t i = 0; i < count && whole; i++)
		whole = put_site(msg, sites[i]);
	err = module_send(module, msg, whole, NULL, NULL);
	return err && module->link.error == EDQUOT ? explain_refusal(module) : err;
}

static int read_marked(struct nlattr *attrs, int len, void *marked)
{
	*(u64 *)marked = attr_number(nla_find(attrs, len, IOTRACE_A_MARKED));
	return 0;
}

int module_mark(struct module *module, const char *text, u64 *marked)
{
	struct nl_msg *msg = link_message(&module->link, IOTRACE_CMD_MARK, 0);

	return module_send(module, msg, msg && !nla_put_string(msg, IOTRACE_A_TEXT, text),
			   read_marked, marked);
}

struct waiting_visitor {
	int (*each)(void *data, const struct iotrace_rec_io_detail *io);
	void *data;
};

static int visit_waiting(struct nlattr *attrs, int len, void *data)
{
	struct waiting_visitor *visitor = data;
	struct iotrace_rec_io_detail io;
	struct nlattr *attr;
	int left, err = 0;

	nla_for_each_attr(attr, attrs, len, left) {
		if (err || nla_type(attr) != IOTRACE_A_RECORD || nla_len(attr) < (int)sizeof(io))
			continue;
		memcpy(&io, nla_data(attr), sizeof(io));
		io.io.rec.size = sizeof(io);
		if (io.io.rec.type == IOTRACE_REC_WAITING && record_is_valid(&io.io.rec))
			err = visitor->each(visitor->data, &io);
	}
	return err;
}

int module_each_waiting(struct module *module, u32 id, u64 age_ns,
			int (*each)(void *data, const struct iotrace_rec_io_detail *io), void *data)
{
	struct nl_msg *msg = link_message(&module->link, IOTRACE_CMD_FLIGHT, NLM_F_DUMP);
	struct waiting_visitor visitor = { .each = each, .data = data };

	return module_send(module, msg,
			   msg && !nla_put_u32(msg, IOTRACE_A_ID, id) &&
				   !nla_put_u64(msg, IOTRACE_A_MIN_LATENCY, age_ns),
			   visit_waiting, &visitor);
}

struct trace_visitor {
	int (*each)(void *data, const struct trace_info *info);
	void *data;
};

static int visit_trace(struct nlattr *attrs, int len, void *data)
{
	struct trace_visitor *visitor = data;
	struct trace_info info;

	return read_trace(attrs, len, &info) ?: visitor->each(visitor->data, &info);
}

int module_each_trace(struct module *module, int (*each)(void *data, const struct trace_info *info),
		      void *data)
{
	struct trace_visitor visitor = { .each = each, .data = data };

	return link_request(&module->link, link_message(&module->link, IOTRACE_CMD_GET, NLM_F_DUMP),
			    visit_trace, &visitor);
}
