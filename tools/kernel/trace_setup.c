// SPDX-License-Identifier: GPL-2.0
/* The commands that build a trace, NEW and PROBE, and why the module refuses them. */
#include <errno.h>

#include "base/units.h"
#include "kernel/message.h"
#include "sys/load.h"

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

	/* With --all, PIDs still narrow the probes, and COMMAND's what was left dirty. */
	if (filter->all_owners && ((flags & IOTRACE_F_PROBES) || request->command_pid))
		flags |= IOTRACE_F_ALL_OWNERS;
	if ((!filter->all_owners || (flags & IOTRACE_F_PROBES)) &&
	    !put_u32s(msg, IOTRACE_A_PID, filter->pids, filter->nr_pids))
		return false;
	if (!put_option(msg, IOTRACE_A_PID, request->command_pid))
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
	       (!request->min_sleep ||
		!nla_put_u64(msg, IOTRACE_A_MIN_SLEEP, request->min_sleep)) &&
	       (!request->tally_interval ||
		!nla_put_u64(msg, IOTRACE_A_TALLY_INTERVAL, request->tally_interval)) &&
	       !nla_put_string(msg, IOTRACE_A_LABEL, request->label ?: "");
}

/* The buffers' default shrinks to fit, so a size that was given is the likelier cause. */
static const char *memory_remedy(const struct trace_request *request)
{
	if (!request)
		return "probe fewer sites";
	if (request->table_size && request->buffer_size)
		return "lower --table-size or --buffer-size, which is for each CPU";
	if (request->table_size)
		return "lower --table-size";
	if (request->buffer_size)
		return "lower --buffer-size, which is for each CPU";
	return "give a small --buffer-size and --table-size";
}

/* @request is NULL for PROBE. */
static int explain_refusal(const struct module *module, const struct trace_request *request)
{
	switch (module->link.error) {
	case EBUSY:
		return fail("%s (the limit is %llu); see 'iotracectl status', and stop one",
			    error_text(), module->max_traces);
	case EDQUOT:
		return fail("%s (%s, with %s in use); %s, or raise " SYSFS_MODULE
			    "/parameters/max_memory_mb",
			    error_text(), size_text(module->max_memory).text,
			    size_text(module->memory).text, memory_remedy(request));
	case ENOMEM:
		return fail("the kernel has no memory for the trace; %s", memory_remedy(request));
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
	err = link_request(&module->link, msg, trace_info_read, info);
	return module->link.error ? explain_refusal(module, request) : err;
}

static bool put_site(struct nl_msg *msg, const struct site_request *site)
{
	struct nlattr *nest = nla_nest_start(msg, IOTRACE_A_SITE | NLA_F_NESTED);

	return nest && !nla_put_u32(msg, IOTRACE_SITE_A_COOKIE, site->cookie) &&
	       !nla_put_u64(msg, IOTRACE_SITE_A_OFFSET, site->offset) &&
	       !nla_put_u64(msg, IOTRACE_SITE_A_SEMAPHORE, site->semaphore) &&
	       put_option(msg, IOTRACE_SITE_A_LUA, site->lua) &&
	       (!site->loaded_only || !nla_put_flag(msg, IOTRACE_SITE_A_LOADED_ONLY)) &&
	       (!site->distance || !nla_put_u64(msg, IOTRACE_SITE_A_DISTANCE, site->distance)) &&
	       (!site->loads || !nla_put_flag(msg, IOTRACE_SITE_A_LOADS)) &&
	       (!site->with_stacks || !nla_put_flag(msg, IOTRACE_SITE_A_STACKS)) &&
	       (!site->holds || !nla_put_flag(msg, IOTRACE_SITE_A_HOLD)) &&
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
	return err && module->link.error == EDQUOT ? explain_refusal(module, NULL) : err;
}
