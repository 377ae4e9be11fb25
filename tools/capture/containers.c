// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <stdio.h>

#include "base/error.h"
#include "base/hot.h"
#include "base/table.h"
#include "base/units.h"
#include "capture/containers.h"
#include "sys/cgroups.h"
#include "sys/containers.h"
#include "sys/errand.h"
#include "sys/paths.h"
#include "sys/tasks.h"

#define CGROUPS_MAX	4096
#define VIEWS_BYTES_MAX (64U << 20)
#define PATHS_CACHED	1024
/* For this long, a cgroup may be that of a container which is still being set up. */
#define YOUNG_NS       (10 * NSEC_PER_SEC)
#define YOUNG_EVERY_NS (50 * NSEC_PER_MSEC)
/* One that was seen to be made is looked at in every batch for this long. */
#define HURRY_NS (3 * NSEC_PER_SEC)
/* Of those that were there before the trace, and are idle. */
#define FIRST_LOOKS_AT_ONCE 8
/* Later, a container may still be renamed, or get another mount. */
#define OLD_EVERY_NS (2 * NSEC_PER_SEC)

struct findings {
	struct container_facts facts; /* its ID is empty if it is none */
	struct mount_view view;
	bool has_own_root; /* else the runtime may not have changed the root yet */
	bool is_gone;
};

struct look {
	struct errand errand;
	const struct host *host;
	char cgroup[IOTRACE_CGROUP_PATH_SIZE];
	struct findings found;
};

struct watched_cgroup {
	u64 key;
	UT_hash_handle hh;
	struct look *look; /* one that is late, or NULL */
	u64 hurry_until_ns, young_until_ns, looked_ns;
	bool is_named;	/* by the module, and so in the stream */
	bool is_active; /* since the last look */
	struct findings known;
	u64 view_id;	/* differs whenever the view may give other paths */
	u64 generation; /* of the paths that it shows */
	char path[];
};

struct inner_path {
	u64 view_id, file;
	struct name_ref name; /* owns its text, which is NULL if the file is out of sight */
};

/* A runtime's helpers join the cgroup before they leave the host's root. */
static u32 look_choose_thread(struct look *look, const u32 *tids, int count)
{
	char root[32];

	for (int i = 0; i < count; i++) {
		snprintf(root, sizeof(root), "/proc/%u/root", tids[i]);
		look->found.has_own_root = is_same_file(root, root) && !is_same_file(root, "/") &&
					   !is_same_file(root, "/proc/1/root");
		if (look->found.has_own_root)
			return tids[i];
	}
	return count > 0 ? tids[count - 1] : 0;
}

static void look_run(struct errand *errand)
{
	struct look *look = (void *)errand;
	struct findings *found = &look->found;
	bool is_container = container_identify(&look->host->root, look->cgroup, &found->facts);
	u32 tids[16], tid;
	int count = cgroup_threads(look->host, look->cgroup, tids, ARRAY_SIZE(tids));

	found->is_gone = count < 0;
	tid = is_container && tasks_proc_is_ours() ? look_choose_thread(look, tids, count) : 0;
	if (tid)
		mount_view_read(&found->view, tid);
	for (size_t i = 0; i < found->view.count; i++)
		mount_view_settle(&found->view, &found->view.mounts[i]);
}

static void look_deinit(struct errand *errand)
{
	mount_view_deinit(&((struct look *)errand)->found.view);
}

static int containers_put_record(struct containers *containers, const struct watched_cgroup *cgroup)
{
	const struct container_facts *facts = &cgroup->known.facts;
	struct record_container record = { .cgroup = cgroup->key };

	if (!*facts->id || !cgroup->is_named)
		return 0;
	record.rec = RECORD_HEADER(RECORD_CONTAINER, record, containers->stream->totals.end_ns);
#define COPY(member) \
	memcpy(record.member, facts->member, strnlen(facts->member, sizeof(record.member) - 1))
	COPY(id);
	COPY(runtime);
	COPY(name);
	COPY(pod);
	COPY(pod_namespace);
#undef COPY
	return stream_put(containers->stream, &record.rec);
}

/* What a container's end has removed stays known, for its writeback. */
static int containers_take_look(struct containers *containers, struct watched_cgroup *cgroup)
{
	struct findings *found = &cgroup->look->found, *known = &cgroup->known;

	if (*found->facts.id && (*found->facts.name || !*known->facts.name))
		known->facts = found->facts;
	if ((found->has_own_root && found->view.count) || !known->has_own_root) {
		containers->bytes += found->view.bytes - known->view.bytes;
		mount_view_deinit(&known->view);
		known->view = found->view;
		known->has_own_root = found->has_own_root && found->view.count;
		found->view = (struct mount_view){ 0 };
		cgroup->generation = 0;
	}
	known->is_gone = found->is_gone;
	errand_drop(&cgroup->look->errand);
	cgroup->look = NULL;
	return containers_put_record(containers, cgroup);
}

static int containers_look(struct containers *containers, struct watched_cgroup *cgroup)
{
	struct look *look;

	cgroup->looked_ns = clock_ns(CLOCK_MONOTONIC);
	cgroup->is_active = false;
	if (cgroup->look || !cgroup->path[1])
		return 0;
	look = errand_create(sizeof(*look), look_run, look_deinit);
	if (!look)
		return fail_memory();
	look->host = host_get();
	snprintf(look->cgroup, sizeof(look->cgroup), "%s", cgroup->path);
	cgroup->look = look;
	return errand_run(&look->errand) ? containers_take_look(containers, cgroup) : 0;
}

static void watched_cgroup_destroy(struct watched_cgroup *cgroup)
{
	errand_drop(cgroup->look ? &cgroup->look->errand : NULL);
	mount_view_deinit(&cgroup->known.view);
	free(cgroup);
}

static void containers_make_room(struct containers *containers)
{
	while (containers->cgroups && (HASH_COUNT(containers->cgroups) >= CGROUPS_MAX ||
				       containers->bytes > VIEWS_BYTES_MAX)) {
		struct watched_cgroup *oldest = containers->cgroups;

		containers->bytes -= oldest->known.view.bytes;
		containers->last = NULL;
		table_remove(containers->cgroups, oldest);
		watched_cgroup_destroy(oldest);
	}
}

/* No runtime makes these, and a machine has many. */
static bool is_a_unit(const char *path)
{
	return !fnmatch("*.service", path, 0) || !fnmatch("*.slice", path, 0) ||
	       !fnmatch("*/session-*.scope", path, 0);
}

/* NULL for want of memory. */
static struct watched_cgroup *containers_add(struct containers *containers, u64 id,
					     const char *path)
{
	struct watched_cgroup *cgroup = calloc(1, sizeof(*cgroup) + strlen(path) + 1);

	if (!cgroup)
		return NULL;
	containers_make_room(containers);
	cgroup->key = id;
	memcpy(cgroup->path, path, strlen(path) + 1);
	if (table_add(containers->cgroups, cgroup))
		return cgroup;
	free(cgroup);
	return NULL;
}

/* Sets last to it, or to NULL if the cgroup has no name. */
static noinline int containers_find(struct containers *containers, u64 id)
{
	struct watched_cgroup *cgroup = table_find(containers->cgroups, id);
	const char *path;

	containers->last = cgroup;
	if (cgroup && cgroup->is_named)
		return 0;
	path = context_cgroup(&containers->stream->context, id);
	if (!path)
		return 0;
	cgroup = cgroup ?: containers_add(containers, id, path);
	if (!cgroup)
		return fail_memory();
	cgroup->is_named = true;
	cgroup->young_until_ns = is_a_unit(path) ? 0 : clock_ns(CLOCK_MONOTONIC) + YOUNG_NS;
	containers->last = cgroup;
	return containers_look(containers, cgroup);
}

int containers_put(struct containers *containers, u64 id)
{
	int err = containers_find(containers, id);

	if (err || !containers->last)
		return err;
	containers->last->is_active = true;
	return containers_put_record(containers, containers->last);
}

struct discovery {
	struct containers *containers;
	u64 known_id; /* IDs only grow; 0 in the first search */
	u64 now_ns;
	int err;
};

static bool discover_cgroup(void *data, const char *path, u64 id)
{
	struct discovery *discovery = data;
	struct containers *containers = discovery->containers;
	struct watched_cgroup *cgroup;

	containers->highest_id = max_u64(containers->highest_id, id);
	if (id <= discovery->known_id || is_a_unit(path) || table_find(containers->cgroups, id))
		return false;
	cgroup = containers_add(containers, id, path);
	if (!cgroup) {
		discovery->err = fail_memory();
	} else if (discovery->known_id) {
		cgroup->hurry_until_ns = discovery->now_ns + HURRY_NS;
		cgroup->young_until_ns = discovery->now_ns + YOUNG_NS;
	}
	return false;
}

/* It takes a fiftieth of our time at most. */
int containers_discover(struct containers *containers)
{
	u64 now_ns = clock_ns(CLOCK_MONOTONIC);
	struct discovery discovery = { containers, containers->highest_id, now_ns, 0 };
	u64 stamp = now_ns < containers->next_search_ns ? 0 : cgroups_stamp(host_get());

	if (!stamp || stamp == containers->stamp)
		return 0;
	containers->stamp = stamp;
	containers->highest_id = containers->highest_id ?: 1;
	cgroups_each(host_get(), discover_cgroup, &discovery);
	containers->next_search_ns = now_ns + 50 * (clock_ns(CLOCK_MONOTONIC) - now_ns);
	return discovery.err;
}

static bool is_being_set_up(const struct watched_cgroup *cgroup, u64 now_ns)
{
	const struct findings *known = &cgroup->known;

	return now_ns < cgroup->young_until_ns && !(known->facts.has_files && known->has_own_root);
}

int containers_prepare(struct containers *containers)
{
	struct watched_cgroup *cgroup, *stalest = NULL;
	u64 now_ns = clock_ns(CLOCK_MONOTONIC);
	size_t first_looks = 0;
	int err = 0;

	containers->is_hurried = false;
	containers->plain = 0;
	containers_make_room(containers);
	for (cgroup = containers->cgroups; cgroup && !err; cgroup = cgroup->hh.next) {
		if (cgroup->look && errand_is_running(&cgroup->look->errand))
			continue;
		if (cgroup->look && errand_is_done(&cgroup->look->errand)) {
			err = containers_take_look(containers, cgroup);
		} else if (cgroup->look) {
			errand_drop(&cgroup->look->errand);
			cgroup->look = NULL;
		} else if (cgroup->known.is_gone) {
			continue;
		} else if (is_being_set_up(cgroup, now_ns)) {
			containers->is_hurried |= now_ns < cgroup->hurry_until_ns;
			if (now_ns < cgroup->hurry_until_ns ||
			    now_ns >= cgroup->looked_ns + YOUNG_EVERY_NS)
				err = containers_look(containers, cgroup);
		} else if (!cgroup->looked_ns) {
			if (first_looks++ < FIRST_LOOKS_AT_ONCE)
				err = containers_look(containers, cgroup);
		} else if (cgroup->is_active && now_ns >= cgroup->looked_ns + OLD_EVERY_NS &&
			   (!stalest || cgroup->looked_ns < stalest->looked_ns)) {
			stalest = cgroup;
		}
	}
	return err || !stalest ? err : containers_look(containers, stalest);
}

/* Of several ways to a file, a container is likeliest to use the shortest. */
static bool take_shortest(void *data, const char *path)
{
	char *shortest = data;

	if (strlen(path) < PATH_MAX && (!*shortest || strlen(path) < strlen(shortest)))
		memcpy(shortest, path, strlen(path) + 1);
	return false;
}

static noinline int containers_name_file(struct containers *containers,
					 struct watched_cgroup *cgroup, u64 file, u64 *name)
{
	struct inner_path *cached;
	int err = 0;

	containers->paths = containers->paths ?: calloc(PATHS_CACHED, sizeof(*cached));
	if (!containers->paths)
		return fail_memory();
	if (cgroup->generation != paths_generation()) {
		err = paths_show(&cgroup->known.view);
		cgroup->generation = paths_generation();
		cgroup->view_id = ++containers->views;
	}
	cached = &containers->paths[(file + cgroup->key) % PATHS_CACHED];
	if (!err && (cached->file != file || cached->view_id != cgroup->view_id)) {
		const char *shown = context_content(&containers->stream->context,
						    IOTRACE_CONTENT_FILE, file, NULL);
		char path[PATH_MAX] = "";

		if (!shown)
			return 0;
		mount_view_each_path(&cgroup->known.view, shown, take_shortest, path);
		free((char *)cached->name.text);
		*cached = (struct inner_path){ .view_id = cgroup->view_id, .file = file };
		cached->name.text = *path ? strdup(path) : NULL;
	}
	if (err || !cached->name.text)
		return err;
	err = stream_use_name(containers->stream, &cached->name);
	*name = cached->name.id;
	return err;
}

static inline int containers_touch(struct containers *containers, u64 id)
{
	int err = containers->last && containers->last->key == id ? 0 :
								    containers_find(containers, id);

	if (containers->last)
		containers->last->is_active = true;
	return err;
}

int containers_see_file(struct containers *containers, u64 cgroup, u64 file, u64 *name)
{
	int err = containers_touch(containers, cgroup);

	*name = 0;
	if (!err && containers->last && !containers->last->known.view.count)
		containers->plain = cgroup;
	if (err || !containers->last || !containers->last->known.view.count || !file)
		return err;
	return containers_name_file(containers, containers->last, file, name);
}

int containers_look_at_io(struct containers *containers, const struct iotrace_rec_io *io, u64 *name)
{
	int err = 0;

	for (unsigned int i = 0; i < io_origin(io)->nr_shares && !err; i++)
		err = containers_touch(containers, io_share(io, i).cgroup);
	return err   ?:
		       containers_see_file(containers, io->cgroup,
					   io_has_origin(io) ? io_detail(io)->file : 0, name);
}

void containers_deinit(struct containers *containers)
{
	for (size_t i = 0; containers->paths && i < PATHS_CACHED; i++)
		free((char *)containers->paths[i].name.text);
	free(containers->paths);
	table_clear(containers->cgroups, watched_cgroup_destroy);
}
