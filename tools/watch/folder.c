// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/array.h"
#include "watch/folder.h"
#include "watch/incident.h"
#include "watch/storm.h"

#define UNFINISHED ".saving"

struct saved {
	u64 severity;
	u64 size;
	u64 inode;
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

/* A disk that is full or frozen is no reason not to watch it, so nothing is written yet. */
static int folder_take(struct folder *folder)
{
	int fd = mkdir(folder->path, 0700) && errno != EEXIST ?
			 -1 :
			 open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int err = 0;

	if (fd < 0 || faccessat(fd, ".", W_OK, AT_EACCESS))
		err = fail("cannot use %s for incidents: %m; name a folder that can be written",
			   folder->path);
	else if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		err = fail(
			"another watch saves its incidents in %s; stop that, or name another folder",
			folder->path);
	close(err ? fd : folder->fd);
	folder->fd = err ? folder->fd : fd;
	return err;
}

int folder_open(struct folder *folder, const char *path, u64 max_size)
{
	char whole[PATH_MAX];

	if ((mkdir(path, 0700) && errno != EEXIST) || !realpath(path, whole))
		return fail("cannot make the folder %s: %m; choose another place", path);
	*folder = (struct folder){ .fd = -1, .max_size = max_size };
	if (asprintf(&folder->path, "%s%s", whole, whole[1] ? "/" : "") >= 0)
		return folder_take(folder);
	folder->path = NULL;
	return fail_memory();
}

/* Someone may have removed it, or moved it away to look at. */
static int folder_follow_path(struct folder *folder)
{
	struct stat named, held;

	if (!stat(folder->path, &named) && !fstat(folder->fd, &held) &&
	    named.st_dev == held.st_dev && named.st_ino == held.st_ino)
		return 0;
	return folder_take(folder);
}

void folder_close(struct folder *folder)
{
	if (folder->path && folder->fd >= 0)
		close(folder->fd);
	free(folder->known);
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

	sprintf(name.text + len, ".%03lluZ%s.iot", trigger->wall_ns / NSEC_PER_MSEC % 1000,
		trigger->flags & TRIGGER_SEQUEL ? "-end" : "");
	return name;
}

/* The least severe first, and of equals the oldest. */
static int compare_saved(const void *first, const void *second)
{
	const struct saved *a = first, *b = second;

	return compare_u64(a, b) ?: strcmp(a->name.text, b->name.text);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct saved *)a)->name.text, ((const struct saved *)b)->name.text);
}

/* A file of any other name is the user's. One digit tells incidents of one moment apart. */
static bool is_own_name(const char *name, const struct record_trigger *trigger)
{
	struct short_text own = folder_name(trigger);
	size_t stem = strrchr(own.text, '.') - own.text;

	if (strncmp(name, own.text, stem) != 0)
		return false;
	stem += name[stem] == '~' && name[stem + 1] >= '2' && name[stem + 1] <= '9' ? 2 : 0;
	return !strcmp(name + stem, ".iot");
}

/* One whose head cannot be read is left alone, since nothing tells what it is. */
static bool folder_describe(const struct folder *folder, const char *name, struct saved *saved)
{
	char path[PATH_MAX], host[INCIDENT_HOST_SIZE];
	struct record_trigger trigger;
	const struct saved *known;
	struct stat st;

	snprintf(path, sizeof(path), "/proc/self/fd/%d/%s", folder->fd, name);
	if (strspn(name, "0123456789") != strlen("20260301") ||
	    strlen(name) >= sizeof(saved->name.text) || lstat(path, &st) || !S_ISREG(st.st_mode))
		return false;
	*saved = (struct saved){ .size = st.st_size, .inode = st.st_ino };
	memcpy(saved->name.text, name, strlen(name) + 1);
	known = folder->nr_known ? bsearch(saved, folder->known, folder->nr_known, sizeof(*saved),
					   compare_names) :
				   NULL;
	if (known && known->inode == saved->inode) {
		saved->severity = known->severity;
		return true;
	}
	if (incident_read(path, &trigger, host) <= 0 || !is_own_name(name, &trigger))
		return false;
	saved->severity = trigger_severity(&trigger);
	return true;
}

/* Brings folder->known up to date, with the least severe first. */
static int folder_list(struct folder *folder)
{
	struct dirent **entries;
	int nr_entries = scandirat(folder->fd, ".", &entries, NULL, NULL), err = 0;
	struct saved *list = NULL, saved;
	size_t count = 0;

	if (nr_entries < 0)
		return fail("cannot list %s: %m", folder->path);
	array_sort(folder->known, folder->nr_known, sizeof(saved), compare_names);
	for (int i = 0; i < nr_entries; i++) {
		if (!err && folder_describe(folder, entries[i]->d_name, &saved))
			err = array_add(&list, &count, &saved, sizeof(saved));
		free(entries[i]);
	}
	free(entries);
	free(folder->known);
	array_sort(list, count, sizeof(saved), compare_saved);
	folder->known = list;
	folder->nr_known = count;
	return err;
}

/* The blocks that are kept for root are not taken, since they are what mends a full disk. */
static int folder_check_room(const struct folder *folder, u64 size)
{
	struct statvfs fs;

	if (fstatvfs(folder->fd, &fs) || !fs.f_blocks || fs.f_bavail * fs.f_frsize >= size)
		return 0;
	errno = ENOSPC;
	return folder_fail(folder);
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
	char *suffix = strrchr(name->text, '.');

	for (int n = 2; !faccessat(folder->fd, name->text, F_OK, AT_SYMLINK_NOFOLLOW); n++)
		sprintf(suffix, "~%d.iot", n);
	if (renameat(folder->fd, UNFINISHED, folder->fd, name->text))
		return folder_fail(folder);
	fsync(folder->fd);
	return 0;
}

/* Returns how many must go for @size more bytes to fit; or -1 if one that is worse would. */
static ssize_t folder_plan(const struct folder *folder, u64 size, u64 severity)
{
	const struct saved *list = folder->known;
	size_t count = folder->nr_known;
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
	int err = folder_follow_path(folder) ?: folder_check_room(folder, size);
	ssize_t going;

	err = err ?: folder_list(folder);
	going = err ? -1 : folder_plan(folder, size, severity);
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
		if (unlinkat(folder->fd, folder->known[i].name.text, 0))
			continue;
		say_and_log("dropped %s%s, the least severe incident, to stay within --max-size %s",
			    folder->path, folder->known[i].name.text,
			    size_text(folder->max_size).text);
		++*dropped;
	}
	return err ?: going >= 0;
}
