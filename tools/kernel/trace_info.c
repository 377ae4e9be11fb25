// SPDX-License-Identifier: GPL-2.0
/* Reads the module's description of a trace. */
#include "kernel/message.h"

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
		[IOTRACE_A_DIRTIERS_LOST] = &info->lacks.writeback_owners,
		[IOTRACE_A_FILES_CHANGED] = &info->lacks.files,
		[IOTRACE_A_SLEEPS_LOST] = &info->lacks.sleeps,
		[IOTRACE_A_FILE_OPS_UNSEEN] = &info->lacks.file_ops,
		[IOTRACE_A_DOOMED] = &info->doomed,
		[IOTRACE_A_BLOCKER] = &info->blocker,
		[IOTRACE_A_SITES] = &info->sites,
	};

	return (size_t)type < ARRAY_SIZE(numbers) ? numbers[type] : NULL;
}

/* Two of a trace's handlers can be on one hook, which is listed once. */
static void read_hook(const struct nlattr *nest, struct trace_info *info)
{
	struct hook_info hook = { .skipped = nested_number(nest, IOTRACE_HOOK_A_SKIPPED) };
	char name[64];

	attr_string(nla_find(nla_data(nest), nla_len(nest), IOTRACE_HOOK_A_NAME), name,
		    sizeof(name));
	snprintf(hook.name, sizeof(hook.name), "%s:%s",
		 engine_name(nested_number(nest, IOTRACE_HOOK_A_KIND)), name);
	info->skipped += hook.skipped;
	for (size_t i = 0; i < info->nr_hooks; i++) {
		if (!strcmp(info->hooks[i].name, hook.name)) {
			info->hooks[i].skipped += hook.skipped;
			return;
		}
	}
	if (info->nr_hooks < ARRAY_SIZE(info->hooks))
		info->hooks[info->nr_hooks++] = hook;
}

static void read_loss(const struct nlattr *nest, struct trace_info *info)
{
	u64 cause = nested_number(nest, IOTRACE_LOSS_A_CAUSE);
	u64 count = nested_number(nest, IOTRACE_LOSS_A_COUNT);

	info->lost += count;
	if (cause < ARRAY_SIZE(info->lost_by_cause))
		info->lost_by_cause[cause] = count;
}

int trace_info_read(struct nlattr *attrs, int len, void *data)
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
		else if (type == IOTRACE_A_HOOK)
			read_hook(attr, info);
	}
	return 0;
}

bool trace_has_disk(const struct trace_info *info, u32 dev, int partition)
{
	for (size_t i = 0; i < info->nr_disks; i++) {
		int number = (int)(info->disks[i] >> 32);

		if ((u32)info->disks[i] == dev &&
		    (!number || number == partition || partition == ANY_PARTITION))
			return true;
	}
	return info->flags & IOTRACE_F_ALL_DISKS;
}

struct trace_visitor {
	int (*each)(void *data, const struct trace_info *info);
	void *data;
};

static int visit_trace(struct nlattr *attrs, int len, void *data)
{
	struct trace_visitor *visitor = data;
	struct trace_info info;

	return trace_info_read(attrs, len, &info) ?: visitor->each(visitor->data, &info);
}

int module_each_trace(struct module *module, int (*each)(void *data, const struct trace_info *info),
		      void *data)
{
	struct trace_visitor visitor = { .each = each, .data = data };

	return link_request(&module->link, link_message(&module->link, IOTRACE_CMD_GET, NLM_F_DUMP),
			    visit_trace, &visitor);
}
