// SPDX-License-Identifier: GPL-2.0
#include "wait/settings.h"

#include "event/compose.h"
#include "sys/paths.h"
#include "wait/survey.h"

#define FRESH_NS     NSEC_PER_SEC
#define FINDINGS_MAX 4096
/* A thread also waits for a CPU for a shorter time while its cgroup has some left. */
#define THROTTLED_LEAST_NS (5 * NSEC_PER_MSEC)

struct finding {
	struct finding_key {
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

static void finding_free(struct finding *finding)
{
	errand_drop(finding->pending ? &finding->pending->errand : NULL);
	free(finding);
}

/* A cgroup can be gone before its last waits are explained, and then the last result stands. */
static void finding_collect(struct finding *finding)
{
	struct survey *survey = finding->pending;

	if (!survey || errand_is_running(&survey->errand))
		return;
	if (errand_is_done(&survey->errand) && (*survey->result.text || !*finding->result.text)) {
		finding->is_recent = survey->result.times_met > finding->result.times_met;
		finding->result = survey->result;
		finding->text = (struct name_ref){ finding->result.text };
	}
	errand_drop(&survey->errand);
	finding->pending = NULL;
}

static int finding_refresh(struct finding *finding, struct context *context, u64 time_ns)
{
	const struct finding_key *key = &finding->key;

	if (!finding->pending && time_ns >= finding->until_ns) {
		finding->until_ns = time_ns + FRESH_NS;
		finding->pending = survey_start(key->cause, key->limit, key->dev,
						context_cgroup(context, key->cgroup));
		if (!finding->pending)
			return fail_memory();
	}
	finding_collect(finding);
	return 0;
}

/* Finds or makes it. NULL for want of memory. */
static struct finding *settings_get(struct settings *settings, struct finding_key key)
{
	struct finding *finding = table_find(settings->table, key);

	if (finding)
		return finding;
	if (HASH_COUNT(settings->table) == FINDINGS_MAX) {
		finding = settings->table;
		table_remove(settings->table, finding);
		finding_free(finding);
	}
	finding = calloc(1, sizeof(*finding));
	if (finding)
		finding->key = key;
	if (finding && table_add(settings->table, finding))
		return finding;
	free(finding);
	return NULL;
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

static bool is_limits_doing(const struct finding *finding, const struct part *part)
{
	if (!finding->result.cgroup_id)
		return false;
	return part->limit != LIMIT_CPU || (finding->is_recent && part->chain_ns >= THROTTLED_LEAST_NS);
}

int settings_apply(struct settings *settings, struct stream *stream, u64 time_ns,
		   const struct part *part, struct wait_part *to)
{
	struct finding_key key = { part->limit ? part->limited : 0, part->dev, part->root,
				   part->limit };
	struct finding *finding;
	int err = 0;

	if (part->mount && !to->file)
		err = put_mount(stream, time_ns, part->mount, &to->file);
	if (err || (!part->limit && !part->dev && part->root != CAUSE_DIRTY_LIMIT))
		return err;
	finding = settings_get(settings, key);
	err = finding ? finding_refresh(finding, &stream->context, time_ns) : fail_memory();
	if (err)
		return err;
	to->dev = context_disk(&stream->context, part->dev) ? part->dev : finding->result.disk;
	if (is_limits_doing(finding, part)) {
		*to = (struct wait_part){ .ns = to->ns,
					  .chain = to->chain,
					  .cgroup = finding->result.cgroup_id,
					  .dev = to->dev,
					  .waker_tid = to->waker_tid,
					  .cause = to->cause,
					  .root = to->root };
		err = put_cgroup(stream, time_ns, &finding->result);
	} else if (part->root == CAUSE_THROTTLE && part->limit && !to->cgroup) {
		/* It has been removed, or cannot be seen from here. */
		to->cgroup = part->limited;
	} else if (part->limit == LIMIT_CPU) {
		return 0;
	}
	if (err || !*finding->result.text)
		return err;
	err = stream_use_name(stream, &finding->text);
	to->settings = finding->text.id;
	return err;
}

void settings_deinit(struct settings *settings)
{
	table_clear(settings->table, finding_free);
}
