// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "watch/folder.h"
#include "watch/incident.h"
#include "watch/storm.h"

/* A file of any other name is the user's, so a renamed incident is kept. */
#define OWN_NAMES  "[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]T*.[0-9][0-9][0-9]Z*(-[0-9]*).iot"
#define UNFINISHED ".saving"

struct saved {
	u64 severity;
	u64 size;
	struct short_text name;
};

static int folder_fail(const struct folder *folder)
{
	return fail("cannot write in %s: %m", folder->path);
}

/* It makes the file anew, so that a link that another has left there leads nowhere. */
static int folder_create(const struct folder *folder)
{
	unlinkat(folder->fd, UNFINISHED, 0);
	return openat(folder->fd, UNFINISHED, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

int folder_open(struct folder *folder, const char *path, u64 max_size)
{
	char whole[PATH_MAX];

	if ((mkdir(path, 0700) && errno != EEXIST) || !realpath(path, whole))
		return fail("cannot make the folder %s: %m; choose another place", path);
	if (asprintf(&folder->path, "%s%s", whole, whole[1] ? "/" : "") < 0) {
		folder->path = NULL;
		return fail_memory();
	}
	folder->max_size = max_size;
	folder->fd = open(whole, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	/* A disk that is full or frozen is no reason not to watch it, so nothing is written yet. */
	if (folder->fd < 0 || faccessat(folder->fd, ".", W_OK, AT_EACCESS))
		return fail("cannot use %s for incidents: %m; name a folder that can be written",
			    path);
	if (flock(folder->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return fail(
			"another watch saves its incidents in %s; stop that, or name another folder",
			path);
	return 0;
}

void folder_close(struct folder *folder)
{
	if (folder->path && folder->fd >= 0)
		close(folder->fd);
	free(folder->path);
	folder->path = NULL;
}

struct short_text folder_name(const struct record_trigger *trigger)
{
	time_t seconds = (time_t)(trigger->wall_ns / NSEC_PER_SEC);
	struct short_text name;
	struct tm tm;
	size_t len =
		strftime(name.text, sizeof(name.text), "%Y%m%dT%H%M%S", gmtime_r(&seconds, &tm));

	sprintf(name.text + len, ".%03lluZ.iot", trigger->wall_ns / NSEC_PER_MSEC % 1000);
	return name;
}

/* The least severe first, and of equals the oldest. */
static int compare_saved(const void *first, const void *second)
{
	const struct saved *a = first, *b = second;

	return compare_u64(a, b) ?: strcmp(a->name.text, b->name.text);
}

/* One whose head cannot be read is left alone, since nothing tells what it is. */
static int folder_add_saved(const struct folder *folder, const char *name, struct saved **list,
			    size_t *count)
{
	char path[PATH_MAX], host[INCIDENT_HOST_SIZE];
	struct record_trigger trigger;
	struct saved saved;
	struct stat st;

	snprintf(path, sizeof(path), "/proc/self/fd/%d/%s", folder->fd, name);
	if (fnmatch(OWN_NAMES, name, FNM_EXTMATCH) || strlen(name) >= sizeof(saved.name.text) ||
	    lstat(path, &st) || !S_ISREG(st.st_mode) || incident_read(path, &trigger, host) <= 0)
		return 0;
	saved = (struct saved){ .severity = trigger_severity(&trigger), .size = st.st_size };
	memcpy(saved.name.text, name, strlen(name) + 1);
	return array_add(list, count, &saved, sizeof(saved));
}

static int folder_list(const struct folder *folder, struct saved **list, size_t *count)
{
	struct dirent **entries;
	int nr_entries = scandirat(folder->fd, ".", &entries, NULL, NULL), err = 0;

	if (nr_entries < 0)
		return fail("cannot list %s: %m", folder->path);
	for (int i = 0; i < nr_entries; i++) {
		err = err ?: folder_add_saved(folder, entries[i]->d_name, list, count);
		free(entries[i]);
	}
	free(entries);
	array_sort(*list, *count, sizeof(**list), compare_saved);
	return err;
}

static int folder_write(const struct folder *folder, int from, off_t size)
{
	int fd = folder_create(folder), err;
	off_t at = 0;

	if (fd < 0)
		return folder_fail(folder);
	while (at < size && sendfile(fd, from, &at, size - at) > 0)
		;
	err = at < size || fsync(fd) ? folder_fail(folder) : 0;
	close(fd);
	return err;
}

/* Only the holder of the folder's lock makes such names. A clock that is set back repeats them. */
static int folder_give_name(const struct folder *folder, struct short_text *name)
{
	char *suffix = strchr(name->text, 'Z') + 1;

	for (unsigned int n = 2; !faccessat(folder->fd, name->text, F_OK, AT_SYMLINK_NOFOLLOW); n++)
		sprintf(suffix, "-%u.iot", n);
	if (renameat(folder->fd, UNFINISHED, folder->fd, name->text))
		return folder_fail(folder);
	fsync(folder->fd);
	return 0;
}

/* Returns how many of @list must go for @size more bytes to fit; or -1 if one that is worse would. */
static ssize_t folder_plan(const struct folder *folder, const struct saved *list, size_t count,
			   u64 size, u64 severity)
{
	size_t going = 0;

	for (size_t i = 0; i < count; i++)
		size += list[i].size;
	while (size > folder->max_size && going < count && list[going].severity <= severity)
		size -= list[going++].size;
	return size > folder->max_size ? -1 : (ssize_t)going;
}

int folder_save(struct folder *folder, struct short_text *name, int fd, u64 severity, u64 *dropped)
{
	off_t size = lseek(fd, 0, SEEK_END);
	struct saved *list = NULL;
	size_t count = 0;
	int err = folder_list(folder, &list, &count);
	ssize_t going = err ? -1 : folder_plan(folder, list, count, size, severity);

	if (going >= 0) {
		err = folder_write(folder, fd, size) ?: folder_give_name(folder, name);
		if (err)
			unlinkat(folder->fd, UNFINISHED, 0);
	} else if (!err) {
		say_and_log(
			"dropped %s, of %s: it does not fit in --max-size %s beside the more severe incidents in %s",
			name->text, size_text(size).text, size_text(folder->max_size).text,
			folder->path);
		++*dropped;
	}
	for (ssize_t i = 0; !err && i < going; i++) {
		if (unlinkat(folder->fd, list[i].name.text, 0))
			continue;
		say_and_log("dropped %s%s, the least severe incident, to stay within --max-size %s",
			    folder->path, list[i].name.text, size_text(folder->max_size).text);
		++*dropped;
	}
	free(list);
	return err ?: going >= 0;
}
