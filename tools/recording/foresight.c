// SPDX-License-Identifier: GPL-2.0
#include <sys/utsname.h>

#include "base/array.h"
#include "event/culprit.h"
#include "event/match.h"
#include "recording/foresight.h"

#define NAMED_LATER_MAX 65536

/* Links and mounts can be followed only on the machine that has them. */
static bool is_from_here(const struct context *context)
{
	const char *host = context_fact(context, FACT_HOST);
	struct utsname machine;

	return host && !uname(&machine) && !strcmp(host, machine.nodename);
}

/* Gives the filter the files, the renames if it has room, and the I/O until one matches. */
static int foresight_see(struct path_filter *paths, struct context *context,
			 const struct iotrace_rec *rec)
{
	const struct iotrace_rec_cancel *cancel = (const void *)rec;
	const struct iotrace_rec_dirty *dirty = (const void *)rec;
	enum record_kind kind = record_kind(rec);
	int ret = kind_is_ordered(kind) ? 1 : context_update(context, rec);

	if (ret <= 0)
		return ret;
	if (kind == KIND_BEGIN)
		context->begin = *(const struct record_begin *)rec;
	if (kind == KIND_BEGIN && !paths->aliases.generation && is_from_here(context))
		return aliases_init(&paths->aliases, paths->globs);
	if (kind == KIND_FILE || (kind == KIND_RENAME && !name_history_is_full(&paths->history)))
		return path_filter_learn(paths, context, rec);
	if (!paths->has_matched && (kind == KIND_IO || kind == KIND_WAITING))
		path_filter_io(paths, context, (const void *)rec);
	if (!paths->has_matched && wait_of(rec))
		path_filter_file(paths, context, wait_of(rec)->file, wait_of(rec)->start_ns);
	if (!paths->has_matched && kind == KIND_DIRTY)
		path_filter_file(paths, context, dirty->file, rec->time_ns);
	if (!paths->has_matched && kind == KIND_CANCEL)
		path_filter_file(paths, context, cancel->file, rec->time_ns);
	if (!paths->has_matched && kind == KIND_FILE_OP)
		path_filter_file_op(paths, context, (const void *)rec);
	return 0;
}

static int foresight_pass(struct reader *reader, struct path_filter *paths, u32 *flags)
{
	struct context context = { 0 };
	const struct iotrace_rec *rec;
	int ret = 0;

	while (ret >= 0 && !(paths->has_read_ahead && paths->has_matched) &&
	       (ret = reader_next(reader, &rec)) > 0)
		ret = foresight_see(paths, &context, rec);
	*flags = context.begin.flags;
	context_deinit(&context);
	return ret < 0 ? ret : 0;
}

int foresight_find_renames(struct reader *reader, struct filter *filter)
{
	struct path_filter *paths = &filter->paths;
	u32 flags;
	int err = foresight_pass(reader, paths, &flags);

	/* With too many, the filter learns them as they come, and says what it has missed. */
	paths->has_read_ahead = !name_history_is_full(&paths->history);
	if (!paths->has_read_ahead)
		name_history_deinit(&paths->history);
	paths->generation++;
	return err;
}

int foresight_find_files(struct reader *reader, struct filter *filter)
{
	struct path_filter *paths = &filter->paths;
	u32 flags;
	int err;

	if (paths->has_matched || !paths->has_read_ahead)
		return 0;
	err = foresight_pass(reader, paths, &flags);
	if (!err && !paths->has_matched && (flags & (BEGIN_FILES | BEGIN_ORIGINS)))
		say("no file in %s matches --path %s", reader->name, strings_summary(paths->globs));
	return err;
}

static int foresight_see_container(struct filter *filter, const struct record_container *record,
				   u64 *found, struct strings *names)
{
	const struct strings *typed = &filter->spec->containers;
	const struct container container = { record->id, record->runtime, record->name, record->pod,
					     record->pod_namespace };
	u64 matched = 0;

	for (size_t i = 0; i < typed->count; i++)
		matched |= (u64)container_match(typed->items[i], &container) << i;
	*found |= matched;
	if (!matched || filter->nr_named_later == NAMED_LATER_MAX)
		return container_list(names, &container);
	return array_add(&filter->named_later, &filter->nr_named_later, &record->cgroup, sizeof(record->cgroup)) ?:
		       container_list(names, &container);
}

int foresight_find_cgroups(struct reader *reader, struct filter *filter)
{
	const struct filter_spec *spec = filter->spec;
	u64 containers = 0, cgroups = 0; /* a bit for each that has matched */
	struct strings names = { 0 };
	const struct iotrace_rec *rec;
	int ret = 0;

	/* Passes over every chunk that has only events. */
	reader->from_ns = UINT64_MAX;
	reader->all_names = true;
	while (ret >= 0 && (ret = reader_next(reader, &rec)) > 0) {
		const struct iotrace_rec_cgroup *cgroup = (const void *)rec;

		if (rec->type == RECORD_CONTAINER)
			ret = foresight_see_container(filter, (const void *)rec, &containers,
						      &names);
		for (size_t i = 0; rec->type == IOTRACE_REC_CGROUP && i < filter->cgroups.count;
		     i++)
			cgroups |= (u64)cgroup_match(filter->cgroups.items[i], cgroup->path) << i;
		if (!spec->containers.count && cgroups + 1 == 1ULL << filter->cgroups.count)
			break;
	}
	array_sort(filter->named_later, filter->nr_named_later, sizeof(u64), compare_u64);
	for (size_t i = 0; i < spec->containers.count && ret >= 0; i++)
		if (!(containers >> i & 1))
			say("no container in %s matches --container %s; it has %s", reader->name,
			    spec->containers.items[i], strings_summary(&names));
	for (size_t i = 0; i < spec->cgroups.count && ret >= 0; i++)
		if (!(cgroups >> i & 1))
			say("no cgroup in %s matches --cgroup %s", reader->name,
			    spec->cgroups.items[i]);
	strings_deinit(&names);
	return ret < 0 ? ret : 0;
}
