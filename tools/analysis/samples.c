// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "analysis/samples.h"
#include "base/error.h"
#include "event/compose.h"

static int copy_name(struct names *to, struct names *from, u64 key)
{
	const char *text = names_get(from, key);

	return text && names_set(to, key, text) < 0 ? ERR_FAILED : 0;
}

static int copy_disk(struct context *to, struct context *from, u32 dev)
{
	const struct device_facts *facts = context_device(from, dev);
	struct record_device device = { .dev = dev };

	if (facts) {
		device.rec = RECORD_HEADER(RECORD_DEVICE, device, 0);
		device.flags = facts->stacked ? DEVICE_STACKED : 0;
		memcpy(device.alias, facts->alias, sizeof(device.alias));
		if (context_update(to, &device.rec) < 0)
			return ERR_FAILED;
		if (context_device(to, dev))
			*context_device(to, dev) = *facts;
	}
	return copy_name(&to->disks, &from->disks, dev) ?:
		       copy_name(&to->sequences, &from->sequences, dev);
}

static int copy_cgroup(struct context *to, struct context *from, u64 id)
{
	const char *container = names_get(&from->containers, id);
	size_t size = sizeof(struct record_container) - offsetof(struct record_container, id);

	if (container && names_set_bytes(&to->containers, id, container, size) < 0)
		return ERR_FAILED;
	return copy_name(&to->cgroups, &from->cgroups, id);
}

static int copy_id(struct context *to, struct context *from, enum id_space space, u64 id)
{
	switch (space) {
	case IDS_DISK:
		return copy_disk(to, from, id);
	case IDS_CGROUP:
		return copy_cgroup(to, from, id);
	case IDS_FILE:
		return copy_name(&to->files, &from->files, id);
	case IDS_NAME:
		return copy_name(&to->names, &from->names, id);
	case IDS_NONE:
		break;
	}
	return 0;
}

static int copy_names(struct context *to, struct context *from, const struct iotrace_rec *rec)
{
	const struct kind_info *kind = kind_info(rec);
	size_t size = record_measure(rec);
	int err = 0;

	for (size_t i = 0; i < record_nr_uses(rec) && !err; i++) {
		struct id_field use = record_use(kind, i);

		err = copy_id(to, from, use.space, record_id(rec, size, use));
	}
	return err;
}

static void sample_destroy(struct sample *sample)
{
	context_deinit(&sample->context);
	free(sample);
}

int samples_insert(struct samples *samples, struct context *context, const struct iotrace_rec *rec,
		   u64 weight)
{
	struct sample *sample;
	size_t at;

	samples->items = samples->items ?: calloc(samples->limit, sizeof(struct sample *));
	sample = samples->items ? malloc(sizeof(*sample) + rec->size) : NULL;
	if (!sample)
		return fail_memory();
	sample->weight = weight;
	if (!record_whole_span(rec, &sample->named_ns))
		sample->named_ns = rec->time_ns;
	sample->context = (struct context){ .begun = true, .begin = context->begin };
	sample->context.legs.gone_ns = UINT64_MAX;
	memcpy(sample->rec, rec, rec->size);
	if (copy_names(&sample->context, context, rec)) {
		sample_destroy(sample);
		return ERR_FAILED;
	}
	if (samples->count == samples->limit)
		sample_destroy(samples->items[--samples->count]);
	for (at = samples->count++; at && samples->items[at - 1]->weight < weight; at--)
		samples->items[at] = samples->items[at - 1];
	samples->items[at] = sample;
	return 0;
}

void samples_remove(struct samples *samples, size_t index)
{
	sample_destroy(samples->items[index]);
	memmove(&samples->items[index], &samples->items[index + 1],
		(--samples->count - index) * sizeof(struct sample *));
}

static int follow_file(struct context *to, struct sample *sample, u64 id,
		       const struct renames *renames)
{
	bool deleted;
	const char *path = context_content(&sample->context, IOTRACE_CONTENT_FILE, id, &deleted);
	struct iotrace_rec_file *file;
	char moved[FILE_PATH_MAX + 1];
	union record_space space;

	if (!path)
		return copy_name(&to->files, &sample->context.files, id);
	file_record(&space, 0, renames_follow(renames, moved, path, sample->named_ns));
	file = (void *)&space;
	file->id = id;
	file->flags = deleted ? IOTRACE_FILE_DELETED : 0;
	return context_update(to, &file->rec) < 0 ? ERR_FAILED : 0;
}

/* Into a new table, since several shares may have one file, which must move only once. */
static int sample_follow(struct sample *sample, const struct renames *renames)
{
	const struct kind_info *kind = kind_info(sample->rec);
	size_t size = record_measure(sample->rec);
	struct context moved = { 0 };
	int err = 0;

	for (size_t i = 0; i < record_nr_uses(sample->rec) && !err; i++) {
		struct id_field use = record_use(kind, i);

		if (use.space == IDS_FILE)
			err = follow_file(&moved, sample, record_id(sample->rec, size, use),
					  renames);
	}
	names_deinit(&sample->context.files);
	sample->context.files = moved.files;
	sample->named_ns = max_u64(sample->named_ns, renames_last_ns(renames));
	return err;
}

int samples_follow(struct samples *samples, const struct renames *renames)
{
	int err = 0;

	for (size_t i = 0; i < samples->count && !err; i++)
		err = sample_follow(samples->items[i], renames);
	return err;
}

void samples_clear(struct samples *samples)
{
	for (size_t i = 0; i < samples->count; i++)
		sample_destroy(samples->items[i]);
	free(samples->items);
	*samples = (struct samples){ .limit = samples->limit };
}
