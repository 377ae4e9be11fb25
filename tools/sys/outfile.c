// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "recording/reader.h"
#include "sys/outfile.h"

bool path_is_stdout(const char *path)
{
	return !path || !strcmp(path, "-") || !strcmp(path, "/dev/stdout") ||
	       !strcmp(path, "/dev/fd/1") || !strcmp(path, "/proc/self/fd/1");
}

/* A detached trace leaves its working folder, and status shows the name to others. */
static int outfile_set_path(struct outfile *outfile, const char *path)
{
	char *folder = path[0] == '/' ? NULL : get_current_dir_name();
	const char *slash = folder && strcmp(folder, "/") != 0 ? "/" : "";
	int len = asprintf(&outfile->path, "%s%s%s", folder ?: "", slash, path);

	free(folder);
	if (len >= 0)
		return 0;
	outfile->path = NULL;
	return fail_memory();
}

static int outfile_take(struct outfile *outfile, int fd)
{
	if (fd < 0)
		return fail("cannot write %s: %m; choose another place", outfile->path);
	outfile->out = malloc(sizeof(*outfile->out));
	if (!outfile->out) {
		close(fd);
		return fail_memory();
	}
	out_init(outfile->out, fd, outfile->path);
	return 0;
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

/* Sets *@type to what is at @path now, or to 0. */
static int outfile_begin(struct outfile *outfile, const char *path, mode_t *type)
{
	struct stat st;

	*outfile = (struct outfile){ 0 };
	*type = stat(path, &st) ? 0 : st.st_mode & S_IFMT;
	if (S_ISBLK(*type))
		return fail_usage(
			"%s is a disk, and writing there would destroy its data; to trace it, use --disk",
			path);
	if (S_ISDIR(*type))
		return fail("%s is a folder; name a file in it", path);
	return (S_ISREG(*type) ? check_not_in_use(path) : 0) ?: outfile_set_path(outfile, path);
}

int outfile_open_rows(struct outfile *outfile, const char *path)
{
	mode_t type;
	int err, fd;

	if (path_is_stdout(path)) {
		*outfile = (struct outfile){ .out = out_stdout() };
		return 0;
	}
	err = outfile_begin(outfile, path, &type);
	if (err)
		return err;
	if (recording_state(path) != RECORDING_NONE)
		return fail("%s is a recording, which -o would overwrite; choose another name",
			    path);

	fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_CREAT | (type ? 0 : O_EXCL), 0666);
	outfile->created = fd >= 0 && !type;
	err = outfile_take(outfile, fd);
	if (!err && (!type || S_ISREG(type))) {
		outfile->truncates = true;
		outfile->out->whole_lines = true;
		flock(fd, LOCK_EX | LOCK_NB);
	}
	return err;
}

int outfile_open_recording(struct outfile *outfile, const char *path)
{
	mode_t type;
	int err, fd;

	if (path_is_stdout(path)) {
		if (isatty(STDOUT_FILENO))
			return fail_usage(
				"a recording is binary, and standard output is a terminal; give -w a file");
		return outfile_open_rows(outfile, NULL);
	}
	err = outfile_begin(outfile, path, &type);
	if (err)
		return err;
	if (type && !S_ISREG(type))
		return outfile_take(outfile, open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY));

	/* A new file, with mode 0600, whatever the old one was or pointed to. */
	if (asprintf(&outfile->temporary, "%s.XXXXXX", outfile->path) < 0) {
		outfile->temporary = NULL;
		return fail_memory();
	}
	fd = mkostemp(outfile->temporary, O_CLOEXEC);
	outfile->created = fd >= 0;
	if (fd >= 0)
		flock(fd, LOCK_EX | LOCK_NB);
	return outfile_take(outfile, fd);
}

static bool is_same_file(const char *path, int fd)
{
	struct stat named, opened;

	return !stat(path, &named) && !fstat(fd, &opened) && named.st_dev == opened.st_dev &&
	       named.st_ino == opened.st_ino;
}

bool outfile_replaces(const struct outfile *outfile, int fd)
{
	return outfile->temporary && is_same_file(outfile->path, fd);
}

static bool exists(const char *path)
{
	struct stat st;

	return !lstat(path, &st);
}

/* Moves @old to the first name with a number that is free. Making that name claims it. */
static int keep_numbered(const char *old)
{
	char name[PATH_MAX + NUMBER_SIZE];
	unsigned int number = 0;
	int fd, err;

	do {
		snprintf(name, sizeof(name), "%s.%u", old, ++number);
		fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	} while (fd < 0 && errno == EEXIST);
	if (fd >= 0 && !close(fd) && !rename(old, name)) {
		say("the earlier %s is kept as %s", old, name);
		return 0;
	}
	err = fail("cannot keep the earlier %s as %s: %m; move it yourself", old, name);
	if (fd >= 0)
		unlink(name);
	return err;
}

static int keep_older(const char *path, const char *old)
{
	/* Another trace may have taken the name while this one was being armed. */
	int err = check_not_in_use(path);

	if (!err && exists(old))
		err = keep_numbered(old);
	if (!err && rename(path, old))
		err = fail("cannot keep the older %s as %s: %m; move it yourself", path, old);
	return err;
}

static int outfile_replace(struct outfile *outfile)
{
	const char *path = outfile->path;
	bool has_older = exists(path);
	char *old;
	int err;

	if (asprintf(&old, "%s" OLD_SUFFIX, path) < 0)
		return fail_memory();
	err = has_older ? keep_older(path, old) : 0;
	if (!err && rename(outfile->temporary, path)) {
		err = fail("cannot write %s: %m; choose another place", path);
		if (has_older)
			rename(old, path);
	}
	free(old);
	return err;
}

int outfile_commit(struct outfile *outfile)
{
	int err = 0;

	if (outfile->temporary)
		err = outfile_replace(outfile);
	else if (outfile->truncates && ftruncate(outfile->out->fd, 0))
		err = fail("cannot empty %s: %m; choose another name", outfile->path);
	if (!err)
		outfile->created = false;
	return err;
}

int outfile_close(struct outfile *outfile)
{
	struct out *out = outfile->out;
	int err = 0;

	if (outfile->created)
		unlink(outfile->temporary ?: outfile->path);
	if (out)
		out_end_spool(out);
	if (out && outfile->path) {
		out_flush(out);
		if (close(out->fd) && !out->error)
			out->error = errno;
	}
	if (out)
		err = out_finish(out);
	if (outfile->path)
		free(out);
	free(outfile->path);
	free(outfile->temporary);
	*outfile = (struct outfile){ 0 };
	return err;
}
