/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A file or folder that the tool writes. Opening one changes nothing that exists. Only
 * outfile_commit() does, so a run that fails before then leaves everything as it was.
 */
#ifndef SYS_OUTFILE_H
#define SYS_OUTFILE_H

#include <sys/types.h>

#include "base/out.h"

#define OLD_SUFFIX ".old"

/* Zeroed, it is closed. Call outfile_close() whether or not opening it succeeded. */
struct outfile {
	struct out *out; /* of the file, or of the folder's latest member */
	char *path;	 /* absolute; NULL for standard output */
	char *temporary; /* the name of a replacement until it is committed */
	mode_t mode;	 /* of a replacement */
	bool created;	 /* by us */
	bool committed;
	bool truncates;
	/* If set, the commit renames an older file to PATH.old, and numbers one of that name. */
	bool keeps_older;
	const char *companion; /* or NULL. A file with this after such a name is renamed with it */
};

/* NULL and "-" are, and so is its name in /dev or /proc. */
bool path_is_stdout(const char *path);
/* Whether @path names a file that is there and is not a regular one, such as a pipe. */
bool path_is_special(const char *path);
/* Fails if @path is a disk, a folder, or a file that another trace is writing. */
int outfile_check(const char *path);

/* Writes to @path itself, which may mean standard output. The commit empties a regular file. */
int outfile_open(struct outfile *outfile, const char *path);
/*
 * Writes a new file beside @path, which the commit renames to it, so no reader sees half of it.
 * With S_IFDIR in @mode it is a folder, and the commit deletes the files of an older one.
 */
int outfile_open_replacement(struct outfile *outfile, const char *path, mode_t mode);
/* The same, and Ctrl-C and its kin remove it as they end the tool. For one at a time. */
int outfile_open_interruptible(struct outfile *outfile, const char *path, mode_t mode);
/* Ends the folder's latest member, and points outfile->out at a new one. */
int outfile_add_member(struct outfile *outfile, const char *format, ...) __printf(2, 3);

/* Whether the commit would take the name of the file that is open as @fd. */
bool outfile_replaces(const struct outfile *outfile, int fd);

/* A replacement is committed only if every write to it has succeeded. A file stays open. */
int outfile_commit(struct outfile *outfile);
/* Drops what was never committed. Returns @ret, unless that is no failure and a write failed. */
int outfile_close(struct outfile *outfile, int ret);

#endif
