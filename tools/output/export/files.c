// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "output/export/files.h"
#include "output/overlap.h"

mode_t export_mode(const struct reading *source)
{
	mode_t mask = umask(0);
	struct stat st;

	umask(mask);
	return !fstat(source->reader.fd, &st) && S_ISREG(st.st_mode) && (st.st_mode & 0004) ?
		       0777 & ~mask :
		       0700;
}

/* A link is written through, as a shell would. */
static int export_open(struct outfile *outfile, const char *path, mode_t mode)
{
	char real[PATH_MAX];

	return outfile_open_interruptible(outfile, realpath(path, real) ?: path, mode);
}

static int check_file(const char *path)
{
	if (access(path, F_OK))
		return 0;
	if (access(path, R_OK))
		return fail("%s cannot be read, so it may be a recording; choose another name",
			    path);
	if (recording_state(path) != RECORDING_NONE)
		return fail("%s is a recording, which would be lost; choose another name", path);
	return access(path, W_OK) ? fail("cannot write %s: %m; choose another place", path) : 0;
}

int export_file_open(struct outfile *outfile, const char *path, const struct reading *source)
{
	int err;

	path = path ?: "-";
	if (!*path)
		return fail_usage("the output's name is empty; name a file");
	if (path_is_stdout(path) || path_is_special(path))
		return overlap_check_output(source->spec, path) ?: outfile_open(outfile, path);
	err = check_file(path) ?: overlap_check_output(source->spec, path);
	err = err ?: outfile_check(path);
	return err ?: export_open(outfile, path, export_mode(source));
}

/* Both commits check again, since reading may take long enough for something to be put there. */
int export_file_commit(struct outfile *outfile)
{
	return (outfile->temporary ? check_file(outfile->path) : 0) ?: outfile_commit(outfile);
}

static bool is_dots(const char *name)
{
	return !strcmp(name, ".") || !strcmp(name, "..");
}

static int check_folder(const char *path, const struct reading *source,
			const struct folder_kind *kind)
{
	bool empty = true, marked = false, foreign = false;
	DIR *folder = opendir(path);
	int err = 0;

	if (!folder && errno == ENOTDIR)
		return fail("%s is a file, and this format is a folder; choose another name", path);
	if (!folder)
		return errno == ENOENT ? 0 : fail("cannot read %s: %m; choose another place", path);
	for (struct dirent *entry; (entry = readdir(folder));) {
		char member[PATH_MAX];
		struct stat st;

		if (is_dots(entry->d_name))
			continue;
		snprintf(member, sizeof(member), "%s/%s", path, entry->d_name);
		empty = false;
		marked |= !strcmp(entry->d_name, kind->mark);
		foreign |= !kind->is_own(entry->d_name) || lstat(member, &st) ||
			   !S_ISREG(st.st_mode) || recording_state(member) != RECORDING_NONE;
		err = err ?: overlap_check_output(source->spec, member);
	}
	closedir(folder);
	if (empty || (marked && !foreign))
		return err;
	return fail("%s holds files that no export wrote, which would be lost; name a new folder",
		    path);
}

int export_folder_open(struct outfile *outfile, const char *path, const struct reading *source,
		       const struct folder_kind *kind)
{
	return check_folder(path, source, kind) ?:
		       export_open(outfile, path, S_IFDIR | export_mode(source));
}

int export_folder_commit(struct outfile *outfile, const struct reading *source,
			 const struct folder_kind *kind)
{
	return check_folder(outfile->path, source, kind) ?: outfile_commit(outfile);
}
