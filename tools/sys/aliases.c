// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/units.h"
#include "sys/aliases.h"
#include "sys/errand.h"
#include "sys/mounts.h"
#include "sys/paths.h"
#include "sys/root.h"
#include "sys/tasks.h"

#define WILDCARDS  "*?[\\"
#define SCOPES_MAX 256
/* Of the search of a folder for links. */
#define ENTRIES_MAX 20000
#define DEPTH_MAX   16
#define SEARCH_NS   (500 * NSEC_PER_MSEC)
#define TARGETS_MAX 256

struct hard_link {
	u64 inode;
	char *path; /* from our root */
};

bool globs_match(const struct strings *globs, const char *path)
{
	for (size_t i = 0; i < globs->count; i++) {
		const char *glob = globs->items[i];

		if (!strcmp(glob, path) || !fnmatch(glob, path, FNM_LEADING_DIR) ||
		    (*path == '/' && !strcmp(glob, "/")) ||
		    (!strchr(glob, '/') && *path != '[' && !fnmatch(glob, basename(path), 0)))
			return true;
	}
	return false;
}

/* Adds a glob for just @path, followed by the glob @rest. */
static int globs_add(struct strings *globs, const char *path, const char *rest)
{
	char glob[2 * PATH_MAX], *end = glob;

	for (; *path; *end++ = *path++)
		if (strchr(WILDCARDS, *path))
			*end++ = '\\';
	*end = '\0';
	return strings_add(globs, "%s%s", glob, *glob || *rest ? rest : "/");
}

/* Of the folders at its start that have no wildcard. */
static size_t literal_length(const char *glob)
{
	size_t len = strcspn(glob, WILDCARDS);

	while (glob[len] && len && glob[len] != '/')
		len--;
	return len;
}

static bool exists_for(u32 pid, const char *path)
{
	char whole[PROC_ROOT_PATH_MAX];
	struct stat st;

	return !lstat(path_from_our_root(pid, path, whole), &st);
}

/* Looks through a folder for hard links that match, and symbolic ones that a wildcard names. */
struct link_search {
	struct errand errand;
	u32 pid;
	struct strings glob; /* just one */
	char path[PROC_ROOT_PATH_MAX];
	size_t start; /* of the namespace's own path, in that */
	u64 until_ns;
	size_t entries;
	bool is_cut_short;
	struct hard_link *links;
	size_t nr_links;
	struct strings targets;
};

/* NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX bounds it. */
static void link_search_visit(struct link_search *search, dev_t dev, unsigned int depth)
{
	const char *own = search->path + search->start;
	size_t len = strlen(search->path);
	const struct dirent *entry;
	char target[PATH_MAX];
	struct stat st;
	DIR *folder;

	if (lstat(search->path, &st))
		return;
	if (S_ISLNK(st.st_mode) && search->targets.count < TARGETS_MAX &&
	    !fnmatch(search->glob.items[0], own, FNM_PATHNAME)) {
		path_follow(search->pid, own, target);
		globs_add(&search->targets, target, "");
	}
	if (S_ISREG(st.st_mode) && st.st_nlink > 1 && globs_match(&search->glob, own)) {
		struct hard_link link = { st.st_ino, strdup(search->path) };

		if (!link.path || array_add(&search->links, &search->nr_links, &link, sizeof(link)))
			free(link.path);
	}
	if (!S_ISDIR(st.st_mode) || (depth && st.st_dev != dev) || depth == DEPTH_MAX ||
	    len + NAME_MAX + 1 >= PATH_MAX)
		return;
	folder = opendir(search->path);
	while (folder && !search->is_cut_short && (entry = readdir(folder))) {
		snprintf(search->path + len, sizeof(search->path) - len, "/%s", entry->d_name);
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			link_search_visit(search, st.st_dev, depth + 1);
		search->is_cut_short |= ++search->entries == ENTRIES_MAX ||
					clock_ns(CLOCK_MONOTONIC) > search->until_ns;
	}
	if (folder)
		closedir(folder);
}

static void link_search_run(struct errand *errand)
{
	link_search_visit((void *)errand, 0, 0);
}

static void link_search_deinit(struct errand *errand)
{
	struct link_search *search = (void *)errand;

	for (size_t i = 0; i < search->nr_links; i++)
		free(search->links[i].path);
	free(search->links);
	strings_deinit(&search->glob);
	strings_deinit(&search->targets);
}

/* The scope's last glob begins with @place. */
static int aliases_search(struct aliases *aliases, struct alias_scope *scope, const char *place)
{
	struct link_search *search =
		errand_create(sizeof(*search), link_search_run, link_search_deinit);
	bool is_done;
	int err;

	if (!search)
		return fail_memory();
	search->pid = scope->pid;
	search->start = strlen(path_from_our_root(scope->pid, place, search->path)) - strlen(place);
	search->until_ns = clock_ns(CLOCK_MONOTONIC) + SEARCH_NS;
	err = strings_add(&search->glob, "%s", scope->globs.items[scope->globs.count - 1]);
	is_done = !err && errand_run(&search->errand);
	if (!err && (!is_done || (search->is_cut_short && search->nr_links)))
		say("%s could not all be searched for hard links; I/O under their other names may be missed",
		    place);
	for (size_t i = 0; is_done && i < search->targets.count && !err; i++)
		err = strings_add(&scope->globs, "%s", search->targets.items[i]);
	while (is_done && search->nr_links && !err) {
		err = array_add(&aliases->links, &aliases->nr_links,
				&search->links[search->nr_links - 1], sizeof(*search->links));
		search->nr_links -= !err;
	}
	errand_drop(&search->errand);
	return err;
}

/* Finds or makes it. NULL for want of memory. */
static struct alias_scope *aliases_scope(struct aliases *aliases, u32 pid)
{
	struct alias_scope scope = { .pid = pid };

	for (size_t i = 0; i < aliases->nr_scopes; i++)
		if (aliases->scopes[i].pid == pid)
			return &aliases->scopes[i];
	if (array_add(&aliases->scopes, &aliases->nr_scopes, &scope, sizeof(scope)))
		return NULL;
	return &aliases->scopes[aliases->nr_scopes - 1];
}

struct reading {
	struct aliases *aliases;
	size_t index;
	const char *glob;
	bool must_exist;
};

/* Reads a glob as the process @pid would. */
static int aliases_add(void *data, u32 pid)
{
	const struct reading *reading = data;
	struct aliases *aliases = reading->aliases;
	const char *glob = reading->glob;
	size_t len = exists_for(pid, glob) ? strlen(glob) : literal_length(glob);
	struct alias_place place = { reading->index, pid, NULL };
	char literal[PATH_MAX], path[PATH_MAX];
	struct alias_scope *scope;
	bool exists;
	int err;

	snprintf(literal, sizeof(literal), "%.*s", (int)len, glob);
	path_follow(pid, literal, path);
	exists = exists_for(pid, path);
	if (reading->must_exist && (!exists || aliases->nr_scopes >= SCOPES_MAX))
		return 0;
	scope = aliases_scope(aliases, pid);
	err = scope ? globs_add(&scope->globs, path, glob + len) : fail_memory();
	if (err || !exists)
		return err;
	place.path = strdup(path);
	err = place.path ? array_add(&aliases->places, &aliases->nr_places, &place, sizeof(place)) :
			   fail_memory();
	if (err)
		free(place.path);
	/* Each of many containers may have a large folder of that name. */
	return err || !*path || aliases->nr_scopes > 4 ? err : aliases_search(aliases, scope, path);
}

int aliases_init(struct aliases *aliases, const struct strings *typed)
{
	int err = paths_refresh();

	for (size_t i = 0; i < typed->count && !err; i++) {
		struct reading reading = { aliases, i, typed->items[i], false };
		size_t nr_places = aliases->nr_places;
		const char *rest;
		u32 pid = tasks_root_in(reading.glob, &rest);

		if (*reading.glob == '*' && strchr(reading.glob, '/'))
			err = aliases_scope(aliases, 0) ?
				      strings_add(&aliases_scope(aliases, 0)->globs, "%s",
						  reading.glob) :
				      fail_memory();
		if (*reading.glob != '/')
			continue;
		reading.glob = pid ? rest : reading.glob;
		err = aliases_add(&reading, pid);
		/* What is not here may be a container's. */
		reading.must_exist = true;
		if (!err && !pid && aliases->nr_places == nr_places)
			err = tasks_each_other_namespace(aliases_add, &reading);
	}
	return err ?: aliases_refresh(aliases);
}

void aliases_deinit(struct aliases *aliases)
{
	for (size_t i = 0; i < aliases->nr_scopes; i++) {
		strings_deinit(&aliases->scopes[i].globs);
		mount_view_deinit(&aliases->scopes[i].view);
	}
	for (size_t i = 0; i < aliases->nr_places; i++)
		free(aliases->places[i].path);
	for (size_t i = 0; i < aliases->nr_links; i++)
		free(aliases->links[i].path);
	free(aliases->scopes);
	free(aliases->places);
	free(aliases->links);
}

struct view_errand {
	struct errand errand;
	struct alias_scope scope;
};

/* Whether one of the globs may match something under @point. */
static bool may_reach(const struct strings *globs, const char *point)
{
	for (size_t i = 0; i < globs->count; i++)
		if (!strncmp(globs->items[i], point,
			     min_u64(strcspn(globs->items[i], WILDCARDS), strlen(point))))
			return true;
	return false;
}

static void view_errand_run(struct errand *errand)
{
	struct alias_scope *scope = &((struct view_errand *)errand)->scope;

	mount_view_read(&scope->view, scope->pid);
	for (size_t i = 0; i < scope->view.count; i++) {
		struct view_mount *mount = &scope->view.mounts[i];

		if (may_reach(&scope->globs, mount->point))
			mount_view_settle(&scope->view, mount);
		else
			strings_deinit(&mount->layers);
	}
}

static void view_errand_deinit(struct errand *errand)
{
	struct alias_scope *scope = &((struct view_errand *)errand)->scope;

	strings_deinit(&scope->globs);
	mount_view_deinit(&scope->view);
}

static int alias_scope_read(struct alias_scope *scope)
{
	struct view_errand *job = errand_create(sizeof(*job), view_errand_run, view_errand_deinit);
	int err = 0;

	if (!job)
		return fail_memory();
	job->scope.pid = scope->pid;
	for (size_t i = 0; i < scope->globs.count && !err; i++)
		err = strings_add(&job->scope.globs, "%s", scope->globs.items[i]);
	if (!err && errand_run(&job->errand)) {
		mount_view_deinit(&scope->view);
		scope->view = job->scope.view;
		job->scope.view = (struct mount_view){ 0 };
	}
	errand_drop(&job->errand);
	return err;
}

int aliases_refresh(struct aliases *aliases)
{
	int err = 0;

	if (aliases->generation == paths_generation())
		return 0;
	/* Another's view is read once: its PID may be reused, and its writeback outlasts it. */
	for (struct alias_scope *scope = aliases->scopes;
	     scope < aliases->scopes + aliases->nr_scopes && !err; scope++) {
		err = scope->pid && aliases->generation ? 0 : alias_scope_read(scope);
		err = err ?: paths_show(&scope->view);
	}
	aliases->generation = paths_generation();
	return err;
}

static bool matches_globs(void *globs, const char *path)
{
	return globs_match(globs, path);
}

bool aliases_match(const struct aliases *aliases, const char *shown)
{
	for (size_t i = 0; i < aliases->nr_scopes; i++) {
		struct alias_scope *scope = &aliases->scopes[i];

		if ((!scope->pid && globs_match(&scope->globs, shown)) ||
		    mount_view_each_path(&scope->view, shown, matches_globs, &scope->globs))
			return true;
	}
	return false;
}

/* Inodes are reused, and on Btrfs each subvolume has its own, so the number is only a hint. */
struct link_check {
	struct errand errand;
	char link[PROC_ROOT_PATH_MAX], shown[PATH_MAX];
	u32 dev;
	u64 inode;
	bool is_same;
};

static void link_check_run(struct errand *errand)
{
	struct link_check *check = (void *)errand;
	struct stat st;

	check->is_same =
		!stat(check->link, &st) && st.st_ino == check->inode &&
		(dev_of(st.st_dev) == check->dev || is_same_file(check->link, check->shown));
}

bool aliases_match_link(const struct aliases *aliases, u32 dev, u64 inode, const char *shown)
{
	bool is_same = false;

	for (size_t i = 0; i < aliases->nr_links && !is_same; i++) {
		struct link_check *check = NULL;

		if (aliases->links[i].inode == inode)
			check = errand_create(sizeof(*check), link_check_run, NULL);
		if (!check)
			continue;
		check->dev = dev;
		check->inode = inode;
		snprintf(check->link, sizeof(check->link), "%s", aliases->links[i].path);
		snprintf(check->shown, sizeof(check->shown), "%s", shown);
		is_same = errand_run(&check->errand) && check->is_same;
		errand_drop(&check->errand);
	}
	return is_same;
}
