// SPDX-License-Identifier: GPL-2.0
#include "wait/settings.h"

#include "event/compose.h"
#include "sys/paths.h"
#include "wait/survey.h"

#define FRESH_NS     NSEC_PER_SEC
#define SURVEYED_MAX 4096
/* A thread also waits for a CPU for a shorter time while its cgroup has some left. */
#define THROTTLED_LEAST_NS (5 * NSEC_PER_MSEC)

struct surveyed {
	struct surveyed_key {
		u64 cgroup;
		u32 dev;
		u16 cause, limit;
	} key;
	UT_hash_handle hh;
	u64 until_ns;
	struct survey *pending; /* or NULL */
	struct survey_result result;
	bool is_recent; /* the limit has been met since the survey before */
	struct name_ref text;
};

static void surveyed_free(struct surveyed *surveyed)
{
	errand_drop(surveyed->pending ? &surveyed->pending->errand : NULL);
	free(surveyed);
}

/* A cgroup can be gone before its last waits are explained, and then the last result stands. */
static void surveyed_collect(struct surveyed *surveyed)
{
	struct survey *survey = surveyed->pending;

	if (!survey || errand_is_running(&survey->errand))
		return;
	if (errand_is_done(&survey->errand) && (*survey->result.text || !*surveyed->result.text)) {
		surveyed->is_recent = survey->result.times_met > surveyed->result.times_met;
		surveyed->result = survey->result;
		surveyed->text = (struct name_ref){ .text = surveyed->result.text };
	}
	errand_drop(&survey->errand);
	surveyed->pending = NULL;
}

static int surveyed_refresh(struct surveyed *surveyed, struct context *context, u64 time_ns)
{
	const struct surveyed_key *key = &surveyed->key;

	if (!surveyed->pending && time_ns >= surveyed->until_ns) {
		surveyed->until_ns = time_ns + FRESH_NS;
		surveyed->pending = survey_start(key->cause, key->limit, key->dev,
						 context_cgroup(context, key->cgroup));
		if (!surveyed->pending)
			return fail_memory();
	}
	surveyed_collect(surveyed);
	return 0;
}

/* Finds or makes it. NULL for want of memory. */
static struct surveyed *settings_get(struct settings *settings, struct surveyed_key key)
{
	struct surveyed *surveyed = table_find(settings->table, key);

	if (surveyed)
		return surveyed;
	if (HASH_COUNT(settings->table) == SURVEYED_MAX) {
		surveyed = settings->table;
		table_remove(settings->table, surveyed);
		surveyed_free(surveyed);
	}
	return table_get(settings->table, key);
}

/* The module names only the cgroups that tasks are in. */
static int put_cgroup(struct stream *stream, u64 time_ns, const struct survey_result *result)
{
	u64 space[(sizeof(struct iotrace_rec_cgroup) + IOTRACE_CGROUP_PATH_SIZE) / sizeof(u64)];
	struct iotrace_rec_cgroup *cgroup = (void *)space;

	cgroup->rec = RECORD_HEADER(IOTRACE_REC_CGROUP, *cgroup, time_ns);
	cgroup->id = result->cgroup_id;
	record_close(&cgroup->rec, stpcpy(cgroup->path, result->cgroup) + 1);
	return stream_put(stream, &cgroup->rec);
}

static noinline int put_mount(struct stream *stream, u64 time_ns, u32 dev, u64 *id)
{
	const struct iotrace_rec_file *file;
	union record_space space;
	char path[PATH_MAX];
	size_t len;

	paths_name(dev, "/", path);
	len = strlen(path);
	if (len > 1 && path[len - 1] == '/')
		path[len - 1] = '\0';
	file = file_record(&space, time_ns, path);
	*id = file->id;
	return stream_put(stream, &file->rec);
}

static bool is_limits_doing(const struct surveyed *surveyed, const struct draft_part *part)
{
	if (!surveyed->result.cgroup_id)
		return false;
	return part->limit != LIMIT_CPU ||
	       (surveyed->is_recent && part->chain_ns >= THROTTLED_LEAST_NS);
}

/* A limit on the culprit's cgroup would help, unless the waiter is in it too. */
static u64 cgroup_to_survey(const struct draft_part *part, u64 waiter_cgroup)
{
	if (part->limit)
		return part->limited;
	return part->culprit.cgroup != waiter_cgroup ? part->culprit.cgroup : 0;
}

int settings_apply(struct settings *settings, struct stream *stream, const struct record_wait *wait,
		   const struct draft_part *part, struct wait_part *to)
{
	u64 time_ns = wait->rec.time_ns;
	struct surveyed_key key = { cgroup_to_survey(part, wait->cgroup), part->dev, part->root,
				    part->limit };
	struct surveyed *surveyed;
	int err = 0;

	if (part->mount && !to->file)
		err = put_mount(stream, time_ns, part->mount, &to->file);
	if (err || (!part->limit && !part->dev && part->root != CAUSE_DIRTY_LIMIT))
		return err;
	surveyed = settings_get(settings, key);
	err = surveyed ? surveyed_refresh(surveyed, &stream->context, time_ns) : fail_memory();
	if (err)
		return err;
	to->dev = context_disk(&stream->context, part->dev) ? part->dev : surveyed->result.disk;
	if (is_limits_doing(surveyed, part)) {
		*to = (struct wait_part){ .ns = to->ns,
					  .chain = to->chain,
					  .cgroup = surveyed->result.cgroup_id,
					  .dev = to->dev,
					  .waker_tid = to->waker_tid,
					  .cause = to->cause,
					  .root = to->root };
		err = put_cgroup(stream, time_ns, &surveyed->result);
	} else if (part->root == CAUSE_THROTTLE && part->limit && !to->cgroup) {
		/* It has been removed, or cannot be seen from here. */
		to->cgroup = part->limited;
	} else if (part->limit == LIMIT_CPU) {
		return 0;
	}
	if (err || !*surveyed->result.text)
		return err;
	err = stream_use_name(stream, &surveyed->text);
	to->settings = surveyed->text.id;
	return err;
}

void settings_deinit(struct settings *settings)
{
	table_clear(settings->table, surveyed_free);
}
