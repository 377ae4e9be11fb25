// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/array.h"
#include "base/units.h"
#include "sys/errand.h"
#include "sys/mounts.h"
#include "sys/paths.h"
#include "sys/root.h"
#include "sys/tasks.h"

/* Of those that are not ours. */
#define OTHERS_MAX 4096

struct mounted {
	u32 dev;
	u32 pid;      /* of a process that sees it, or 0 if it is ours */
	bool is_gone; /* from our table; its number may be another's by now */
	bool is_overlay;
	bool hides_root; /* NFS says that every mount shows its root */
	char *root;
	char *point;
	char *upper; /* of an overlay: NULL until it is needed, and empty if it is not known */
};

static struct {
	struct mounted *mounts;
	size_t count;
	u64 taken; /* the generation of our table that was last taken in */
	u64 generation;
	bool takes_all;
	struct {
		u32 dev;
		u64 next_ns;
	} searched[64];
	u64 search_ns; /* the time spent on searches is paid off by then */
} paths;

static bool has_disk(u32 dev, const char *source)
{
	/* The others, such as tmpfs, cause no I/O under their own number. */
	return IOTRACE_DEV_MAJOR(dev) || *source == '/';
}

/* A host can have thousands of these, and nobody waits for their files. */
static bool has_files(const struct mount_entry *entry)
{
	static const char *const in_memory[] = { "tmpfs",  "nsfs",    "proc",	"sysfs",
						 "cgroup", "cgroup2", "devpts", "mqueue" };

	for (size_t i = 0; i < ARRAY_SIZE(in_memory); i++)
		if (!strcmp(entry->type, in_memory[i]))
			return false;
	return true;
}

static void mounted_deinit(struct mounted *mount)
{
	free(mount->root);
	free(mount->point);
	free(mount->upper);
}

static int paths_add(u32 pid, const struct mount_entry *entry)
{
	struct mounted mount = { entry->dev, pid, .is_overlay = !strcmp(entry->type, "overlay") };
	char through[32] = "";
	int err;

	if (!paths.takes_all && !has_files(entry))
		return 0;
	mount.hides_root = !strcmp(entry->type, "nfs") || !strcmp(entry->type, "nfs4");
	if (pid)
		snprintf(through, sizeof(through), "/proc/%u/root", pid);
	if (asprintf(&mount.point, "%s%s", through, strcmp(entry->point, "/") ? entry->point : "") <
	    0)
		return fail_memory();
	mount.root = strdup(strcmp(entry->root, "/") ? entry->root : "");
	err = mount.root ? array_add(&paths.mounts, &paths.count, &mount, sizeof(mount)) :
			   fail_memory();
	if (err)
		mounted_deinit(&mount);
	return err;
}

static int paths_add_ours(void *data, const struct mount_entry *entry)
{
	return paths_add(0, entry);
}

static bool is_ours(const struct mounted *mount)
{
	return !mount->pid && !mount->is_gone;
}

/* Drops those of the first @old mounts that are not ours, where a later one has their device. */
static void paths_prune(size_t old)
{
	size_t kept = 0, others = 0;

	for (size_t i = 0; i < paths.count; i++)
		others += !is_ours(&paths.mounts[i]);
	for (size_t i = 0; i < paths.count; i++) {
		struct mounted *mount = &paths.mounts[i];
		bool may_go = i < old && !is_ours(mount), goes = false;

		for (size_t now = old; may_go && now < paths.count && !goes; now++)
			goes = paths.mounts[now].dev == mount->dev;
		if (may_go && !goes && mount->pid)
			goes = others > OTHERS_MAX;
		others -= goes;
		if (goes)
			mounted_deinit(mount);
		else
			paths.mounts[kept++] = *mount;
	}
	paths.count = kept;
	paths.generation++;
}

void paths_take_all_mounts(void)
{
	if (!paths.takes_all)
		paths.taken = 0;
	paths.takes_all = true;
}

int paths_refresh(void)
{
	u64 known = paths.taken;
	size_t old = paths.count;
	int err = mounts_refresh(&paths.taken);

	if (err || paths.taken == known)
		return err;
	for (size_t i = 0; i < old; i++)
		paths.mounts[i].is_gone = !paths.mounts[i].pid;
	err = mounts_each(paths_add_ours, NULL);
	paths_prune(old);
	memset(paths.searched, 0, sizeof(paths.searched));
	return err;
}

u64 paths_generation(void)
{
	return paths.generation;
}

struct search {
	u32 dev, pid;
	size_t found;
	bool has_all; /* of the file system */
};

static int search_mount(void *data, const struct mount_entry *entry)
{
	struct search *search = data;

	if (entry->dev != search->dev)
		return 0;
	search->has_all = !strcmp(entry->root, "/");
	return paths_add(search->pid, entry) ?: search->has_all || ++search->found == 64;
}

static int search_namespace(void *data, u32 pid)
{
	struct search *search = data;
	char path[32];

	search->pid = pid;
	snprintf(path, sizeof(path), "/proc/%u/mountinfo", pid);
	return mounts_each_in(path, search_mount, search);
}

/* Looks for @dev in the other namespaces: once a second at most, and for a tenth of our time. */
static void paths_search(u32 dev)
{
	typeof(&paths.searched[0]) last = &paths.searched[dev % ARRAY_SIZE(paths.searched)];
	u64 now_ns = clock_ns(CLOCK_MONOTONIC);
	size_t old = paths.count;

	if ((last->dev == dev && now_ns < last->next_ns) ||
	    paths.search_ns > now_ns + 2 * NSEC_PER_SEC)
		return;
	tasks_each_other_namespace(search_namespace, &(struct search){ .dev = dev });
	paths.search_ns =
		max_u64(paths.search_ns, now_ns) + 10 * (clock_ns(CLOCK_MONOTONIC) - now_ns);
	last->dev = dev;
	last->next_ns = now_ns + NSEC_PER_SEC;
	if (paths.count > old)
		paths_prune(old);
}

/* The mount that shows most of the file system is its own; the others are binds. */
static struct mounted *paths_find(u32 dev, const char *path)
{
	struct mounted *best = NULL;

	for (struct mounted *mount = paths.mounts; mount < paths.mounts + paths.count; mount++) {
		if (mount->dev != dev || !path_under(path, mount->root) ||
		    strlen(mount->point) >= PATH_MAX / 2)
			continue;
		if (!best || is_ours(mount) > is_ours(best) ||
		    (is_ours(mount) == is_ours(best) && strlen(mount->root) < strlen(best->root)))
			best = mount;
	}
	return best;
}

struct upper_errand {
	struct errand errand;
	u32 pid, dev;
	char upper[PATH_MAX];
};

static void upper_errand_run(struct errand *errand)
{
	struct upper_errand *job = (void *)errand;
	struct mount_view view = { 0 };

	mount_view_read(&view, job->pid);
	for (size_t i = 0; i < view.count && !*job->upper; i++) {
		if (view.mounts[i].dev != job->dev || !view.mounts[i].has_upper)
			continue;
		mount_view_settle(&view, &view.mounts[i]);
		snprintf(job->upper, sizeof(job->upper), "%s", view.mounts[i].layers.items[0]);
	}
	mount_view_deinit(&view);
}

static const char *mounted_upper(struct mounted *mount)
{
	struct upper_errand *job =
		mount->upper ? NULL : errand_create(sizeof(*job), upper_errand_run, NULL);

	if (job) {
		job->pid = mount->pid;
		job->dev = mount->dev;
		mount->upper = strdup(errand_run(&job->errand) ? job->upper : "");
		errand_drop(&job->errand);
	}
	return mount->upper ?: "";
}

static void name_by_device(u32 dev, const char *path, char to[PATH_MAX])
{
	snprintf(to, PATH_MAX, "[%u:%u]%s", IOTRACE_DEV_MAJOR(dev), IOTRACE_DEV_MINOR(dev), path);
}

static struct mounted *paths_name_plainly(u32 dev, const char *path, char to[PATH_MAX])
{
	struct mounted *mount = paths_find(dev, path);

	if (!mount || !is_ours(mount)) {
		paths_search(dev);
		mount = paths_find(dev, path);
	}
	if (mount)
		snprintf(to, PATH_MAX, "%s%s", mount->point, path + strlen(mount->root));
	else
		name_by_device(dev, path, to);
	return mount;
}

bool paths_name(u32 dev, const char *path, char to[PATH_MAX])
{
	struct mounted *mount = paths_name_plainly(dev, path, to);
	char upper[2 * PATH_MAX];

	if (mount && mount->hides_root)
		name_by_device(dev, path, to);
	if (!mount || !mount->is_overlay || !*mounted_upper(mount))
		return false;
	snprintf(upper, sizeof(upper), "%s%s", mount->upper, path);
	return paths_name_ours(upper, to);
}

bool paths_name_ours(const char *path, char to[PATH_MAX])
{
	const struct mounted *holder = NULL;
	char within[2 * PATH_MAX];

	for (struct mounted *mount = paths.mounts; mount < paths.mounts + paths.count; mount++)
		if (is_ours(mount) && path_under(path, mount->point) &&
		    (!holder || strlen(mount->point) >= strlen(holder->point)))
			holder = mount;
	if (!holder || holder->is_overlay)
		return false;
	snprintf(within, sizeof(within), "%s%s", holder->root, path + strlen(holder->point));
	return paths_name_plainly(holder->dev, within, to);
}

static int paths_show_mount(struct view_mount *mount)
{
	char shown[PATH_MAX];
	int err = 0;

	strings_deinit(&mount->shown);
	for (size_t i = 0; i < mount->layers.count && !err; i++)
		if (*mount->layers.items[i] == '/' &&
		    paths_name_ours(mount->layers.items[i], shown))
			err = strings_add(&mount->shown, "%s%s", shown, mount->root);
	if (mount->layers.count || !has_disk(mount->dev, mount->source))
		return err;
	paths_name_plainly(mount->dev, mount->root, shown);
	return strings_add(&mount->shown, "%s", shown);
}

int paths_show(struct mount_view *view)
{
	int err = 0;

	for (size_t i = 0; i < view->count && !err; i++)
		err = paths_show_mount(&view->mounts[i]);
	return err;
}
