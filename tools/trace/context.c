// SPDX-License-Identifier: GPL-2.0
#include "trace/context.h"

static int context_list(struct context *context, struct strings *list, const char *text)
{
	if (context->begun || list->count == CONTEXT_LIST_MAX)
		return 0;
	return strings_add(list, "%s", text);
}

int context_update(struct context *context, const struct iotrace_rec *rec)
{
	const struct iotrace_rec_cgroup *cgroup = (const void *)rec;
	const struct iotrace_rec_disk *disk = (const void *)rec;
	const struct record_fact *fact = (const void *)rec;

	switch (rec->type) {
	case IOTRACE_REC_DISK:
		return context_list(context, &context->first_disks, disk->name) ?:
			       names_set(&context->disks, disk->dev, disk->name);
	case IOTRACE_REC_CGROUP:
		return names_set(&context->cgroups, cgroup->id, cgroup->path);
	case RECORD_FACT:
		if (fact->key >= FACT_COUNT)
			return 1;
		return context_list(context, &context->facts[fact->key], fact->text) ?: 1;
	case RECORD_BEGIN:
		if (!context->begun)
			context->begin = *(const struct record_begin *)rec;
		context->begun = true;
		return 1;
	default:
		return 1;
	}
}

void context_deinit(struct context *context)
{
	for (size_t i = 0; i < FACT_COUNT; i++)
		strings_deinit(&context->facts[i]);
	strings_deinit(&context->first_disks);
	names_deinit(&context->disks);
	names_deinit(&context->cgroups);
}

const char *context_fact(const struct context *context, enum fact_key key)
{
	return context->facts[key].count ? context->facts[key].items[0] : NULL;
}

const char *context_disk(struct context *context, u32 dev)
{
	return names_get(&context->disks, dev);
}

const char *context_cgroup(struct context *context, u64 id)
{
	const char *path = id ? names_get(&context->cgroups, id) : NULL;

	return path && *path ? path : NULL;
}
