// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "kernel/message.h"
#include "sys/load.h"

static int read_module(struct nlattr *attrs, int len, void *data)
{
	struct module *module = data;
	struct nlattr *attr;
	int left;

	nla_for_each_attr(attr, attrs, len, left)
		if (nla_type(attr) == IOTRACE_A_OUTCOME_ID && module->nr_outcomes < OUTCOMES_MAX)
			module->outcomes[module->nr_outcomes++] = attr_number(attr);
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

int module_open_to_trace(struct module *module)
{
	int err = load_module() ?: module_open(module);

	/* The first release could lose an I/O silently, and charge one to a bystander. */
	if (err || (module->features & IOTRACE_FEATURE_ORIGINS))
		return err;
	return fail(
		"the module is %s and does not support the traces of iotracectl %s; stop its traces, run 'rmmod iotrace', and load the module of the same release",
		module->version, IOTRACE_VERSION);
}

const char *module_feature_name(u64 feature)
{
	switch (feature) {
	case IOTRACE_FEATURE_TRACEPOINT:
		return "--hook tracepoint";
	case IOTRACE_FEATURE_KPROBE:
		return "--hook kprobe";
	case IOTRACE_FEATURE_CGROUP:
		return "--cgroup";
	case IOTRACE_FEATURE_STACKED:
		return "partitions, stacked devices and stuck I/O";
	case IOTRACE_FEATURE_FILES:
		return "--files";
	case IOTRACE_FEATURE_STACKS:
		return "--stack";
	case IOTRACE_FEATURE_PLACES:
		return "--kernel-stack";
	case IOTRACE_FEATURE_PROBES:
		return "--usdt and --func";
	case IOTRACE_FEATURE_LUA:
	case IOTRACE_FEATURE_LUA_EXTRAS:
		return "--lua-stack and --lua-func";
	case IOTRACE_FEATURE_PYTHON:
		return "--python-stack";
	case IOTRACE_FEATURE_SPANS:
		return "--span, the format fd, and the stacks of probes";
	case IOTRACE_FEATURE_VALUES:
		return "values in vector registers, and the format str:argN";
	case IOTRACE_FEATURE_HIGH_VECTORS:
		return "values in xmm16 to xmm31";
	case IOTRACE_FEATURE_HOLD:
		return "probes in files that are loaded later, without @FILE";
	case IOTRACE_FEATURE_LOADS:
		return "semaphores as lld and mold lay them out";
	case IOTRACE_FEATURE_WAITS:
		return "why and --waits";
	case IOTRACE_FEATURE_FILE_OPS:
		return "--file-ops";
	default:
		return NULL;
	}
}

/* The option of the kernel's that it needs; NULL if only the processor matters. */
static const char *feature_option(u64 feature)
{
	switch (feature) {
	case IOTRACE_FEATURE_KPROBE:
		return "CONFIG_KPROBES";
	case IOTRACE_FEATURE_CGROUP:
		return "CONFIG_CGROUPS";
	case IOTRACE_FEATURE_PROBES:
	case IOTRACE_FEATURE_SPANS:
	case IOTRACE_FEATURE_VALUES:
	case IOTRACE_FEATURE_HOLD:
	case IOTRACE_FEATURE_LOADS:
	case IOTRACE_FEATURE_HIGH_VECTORS:
		return "CONFIG_UPROBES";
	case IOTRACE_FEATURE_STACKS:
	case IOTRACE_FEATURE_PLACES:
	case IOTRACE_FEATURE_LUA:
	case IOTRACE_FEATURE_LUA_EXTRAS:
	case IOTRACE_FEATURE_PYTHON:
		return NULL;
	default:
		return "CONFIG_TRACEPOINTS";
	}
}

const char *module_feature_lack(u64 feature)
{
	const char *option = feature_option(feature);

	error_set("this kernel does not support %s%s%s", module_feature_name(feature),
		  option ? ": that needs " : "", option ?: "");
	return error_text();
}

int module_require(const struct module *module, u64 features)
{
	u64 missing = features & ~module->features;

	if (!missing)
		return 0;
	return fail("%s; see 'iotracectl doctor'", module_feature_lack(missing & -missing));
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
