// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "sys/outfile.h"
#include "sys/signals.h"

/* The interruptible replacement, and the signal mask from before it was opened. */
static const struct outfile *_Atomic interruptible;
static sigset_t usual_mask;

bool path_is_stdout(const char *path)
{
	return !path || !strcmp(path, "-") || !strcmp(path, "/dev/stdout") ||
	       !strcmp(path, "/dev/fd/1") || !strcmp(path, "/proc/self/fd/1");
}

bool path_is_special(const char *path)
{
	struct stat st;

	return !stat(path, &st) && !S_ISREG(st.st_mode);
}

static bool exists(const char *path)
{
	struct stat st;

	return !lstat(path, &st);
}

static int cannot_write(const char *path)
{
	return fail("cannot write %s: %m; choose another place", path);
}

/* A writer holds a lock on its file for as long as it runs. */
static int check_not_in_use(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	bool busy = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;

	if (fd >= 0)
		close(fd);
	return busy ? fail("%s is being written by another trace; stop that, or choose another name",
			   path) :
		      0;
}

int outfile_check(const char *path)
{
	struct stat st;

	if (stat(path, &st))
		return 0;
	if (S_ISBLK(st.st_mode))
		return fail_usage(
			"%s is a disk, and writing there would destroy its data; to trace it, use --disk",
			path);
	if (S_ISDIR(st.st_mode))
		return fail("%s is a folder; name a file in it", path);
	return S_ISREG(st.st_mode) ? check_not_in_use(path) : 0;
}

/* The path is made absolute, since a detached trace leaves its folder and 'status' shows it. */
static int outfile_init(struct outfile *outfile, const char *path)
{
	char *folder = path[0] == '/' ? NULL : get_current_dir_name();
	const char *slash = folder && strcmp(folder, "/") != 0 ? "/" : "";

	*outfile = (struct outfile){ 0 };
	if (asprintf(&outfile->path, "%s%s%s", folder ?: "", slash, path) < 0)
		outfile->path = NULL;
	free(folder);
	outfile->out = outfile->path ? malloc(sizeof(*outfile->out)) : NULL;
	if (!outfile->out)
		return fail_memory();
	out_init(outfile->out, -1, outfile->path);
	return 0;
}

int outfile_open(struct outfile *outfile, const char *path)
{
	struct stat st;
	bool is_new;
	int err, fd;

	if (path_is_stdout(path)) {
		*outfile = (struct outfile){ .out = out_stdout() };
		return 0;
	}
	err = outfile_check(path) ?: outfile_init(outfile, path);
	if (err)
		return err;
	is_new = stat(path, &st);
	fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_CREAT | (is_new ? O_EXCL : 0), 0666);
	if (fd < 0)
		return cannot_write(outfile->path);
	outfile->out->fd = fd;
	outfile->created = is_new;
	if (is_new || S_ISREG(st.st_mode)) {
		outfile->truncates = true;
		outfile->out->whole_lines = true;
		flock(fd, LOCK_EX | LOCK_NB);
	}
	return 0;
}

/* Some file systems have no modes, and that is no reason to fail. */
static void outfile_take(struct outfile *outfile, int fd)
{
	out_init(outfile->out, fd, outfile->path);
	fchmod(fd, outfile->mode & 0666);
	flock(fd, LOCK_EX | LOCK_NB);
}

int outfile_open_replacement(struct outfile *outfile, const char *path, mode_t mode)
{
	int fd, err = outfile_init(outfile, path);

	if (err)
		return err;
	outfile->mode = mode;
	for (size_t len = strlen(outfile->path);
	     S_ISDIR(mode) && --len && outfile->path[len] == '/';)
		outfile->path[len] = '\0';
	if (asprintf(&outfile->temporary, "%s.XXXXXX", outfile->path) < 0) {
		outfile->temporary = NULL;
		return fail_memory();
	}
	if (S_ISDIR(mode)) {
		outfile->created = mkdtemp(outfile->temporary);
	} else {
		fd = mkostemp(outfile->temporary, O_CLOEXEC);
		outfile->created = fd >= 0;
		if (outfile->created)
			outfile_take(outfile, fd);
	}
	return outfile->created ? 0 : cannot_write(path);
}

static bool is_unfinished(const struct outfile *outfile)
{
	return outfile->created && !outfile->committed;
}

static void on_interrupt(int number)
{
	if (interruptible && is_unfinished(interruptible) && unlink(interruptible->temporary))
		rmdir(interruptible->temporary);
	signal(number, SIG_DFL);
	raise(number);
}

int outfile_open_interruptible(struct outfile *outfile, const char *path, mode_t mode)
{
	int err;

	signals_hold(&usual_mask);
	err = outfile_open_replacement(outfile, path, mode);
	interruptible = outfile;
	signals_handle_stops(on_interrupt);
	signals_release(&usual_mask);
	return err;
}

/* NFS reports a failed write only when a descriptor is closed, and a copy serves for that. */
static int outfile_check_writes(struct outfile *outfile)
{
	struct out *out = outfile->out;
	int copy;

	if (out->fd < 0)
		return 0;
	out_flush(out);
	copy = fcntl(out->fd, F_DUPFD_CLOEXEC, 0);
	if ((copy < 0 || close(copy)) && !out->error)
		out->error = errno;
	errno = out->error;
	return errno ? fail("cannot write %s: %m; make room, or write elsewhere", out->name) : 0;
}

int outfile_add_member(struct outfile *outfile, const char *format, ...)
{
	int fd, err = outfile_check_writes(outfile);
	char name[NAME_MAX], path[PATH_MAX];
	va_list args;

	if (err)
		return err;
	va_start(args, format);
	vsnprintf(name, sizeof(name), format, args);
	va_end(args);
	snprintf(path, sizeof(path), "%s/%s", outfile->temporary, name);
	/* A handler cannot list a folder, so from here a signal waits for outfile_close(). */
	if (outfile == interruptible)
		signals_hold(NULL);
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return cannot_write(outfile->path);
	if (outfile->out->fd >= 0)
		close(outfile->out->fd);
	outfile_take(outfile, fd);
	return 0;
}

bool outfile_replaces(const struct outfile *outfile, int fd)
{
	struct stat named, opened;

	return outfile->temporary && !stat(outfile->path, &named) && !fstat(fd, &opened) &&
	       named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

static void remove_folder(const char *path)
{
	DIR *folder = opendir(path);

	if (!folder)
		return;
	for (struct dirent *entry; (entry = readdir(folder));)
		unlinkat(dirfd(folder), entry->d_name, 0);
	closedir(folder);
	rmdir(path);
}

static int rename_kept(const char *from, const char *to, const char *companion)
{
	char names[2][2 * PATH_MAX];

	if (rename(from, to))
		return -1;
	snprintf(names[0], sizeof(names[0]), "%s%s", from, companion ?: "");
	snprintf(names[1], sizeof(names[1]), "%s%s", to, companion ?: "");
	if (companion && !exists(names[1]))
		rename(names[0], names[1]);
	return 0;
}

/* Moves @old to the first name with a number that is free. Making that name claims it. */
static int keep_numbered(const char *old, const char *companion)
{
	char name[PATH_MAX + NUMBER_SIZE];
	unsigned int number = 0;
	int fd, err;

	do {
		snprintf(name, sizeof(name), "%s.%u", old, ++number);
		fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	} while (fd < 0 && errno == EEXIST);
	if (fd >= 0 && !close(fd) && !rename_kept(old, name, companion)) {
		say("the earlier %s is kept as %s", old, name);
		return 0;
	}
	err = fail("cannot keep the earlier %s as %s: %m; move it yourself", old, name);
	if (fd >= 0)
		unlink(name);
	return err;
}

static int keep_older(const char *path, const char *old, const char *companion)
{
	/* Another trace may have taken the name while this one was being armed. */
	int err = check_not_in_use(path);

	if (!err && exists(old))
		err = keep_numbered(old, companion);
	if (!err && rename_kept(path, old, companion))
		err = fail("cannot keep the older %s as %s: %m; move it yourself", path, old);
	return err;
}

static int outfile_replace(struct outfile *outfile)
{
	const char *path = outfile->path;
	bool moves_older = outfile->keeps_older && exists(path);
	char old[PATH_MAX + sizeof(OLD_SUFFIX)];
	int err = outfile_check_writes(outfile);

	snprintf(old, sizeof(old), "%s" OLD_SUFFIX, path);
	if (!err && moves_older)
		err = keep_older(path, old, outfile->companion);
	if (err)
		return err;
	if (S_ISDIR(outfile->mode)) {
		chmod(outfile->temporary, outfile->mode & 0777);
		remove_folder(path);
	}
	if (!rename(outfile->temporary, path))
		return 0;
	err = cannot_write(path);
	if (moves_older)
		rename_kept(old, path, outfile->companion);
	return err;
}

int outfile_commit(struct outfile *outfile)
{
	int err = 0;

	if (outfile->temporary)
		err = outfile_replace(outfile);
	else if (outfile->truncates && ftruncate(outfile->out->fd, 0))
		err = fail("cannot empty %s: %m; choose another name", outfile->path);
	outfile->committed = !err;
	return err;
}

int outfile_close(struct outfile *outfile, int ret)
{
	struct out *out = outfile->out;

	if (is_unfinished(outfile) && S_ISDIR(outfile->mode) && outfile->temporary)
		remove_folder(outfile->temporary);
	else if (is_unfinished(outfile))
		unlink(outfile->temporary ?: outfile->path);
	if (outfile == interruptible) {
		interruptible = NULL;
		signals_release(&usual_mask);
	}
	if (out) {
		if (!outfile->committed)
			out->len = 0;
		out_end_spool(out);
		out_flush(out);
		if (outfile->path && out->fd >= 0 && close(out->fd) && !out->error)
			out->error = errno;
		if (ret >= 0)
			ret = out_finish(out) ?: ret;
	}
	if (outfile->path)
		free(out);
	free(outfile->path);
	free(outfile->temporary);
	*outfile = (struct outfile){ 0 };
	return ret;
}
