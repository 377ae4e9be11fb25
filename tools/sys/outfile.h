/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where rows or a recording go. Opening changes nothing that exists; only
 * destination_commit() does, so a start that fails leaves all as it was.
 */
#ifndef SYS_OUTFILE_H
#define SYS_OUTFILE_H

#include "base/out.h"

#define OLD_SUFFIX ".old"

/* Zeroed, it is closed. */
struct outfile {
	struct out *out;
	char *path;	 /* absolute; NULL for standard output */
	char *temporary; /* a recording's name until it is committed */
	bool created;	 /* by us, and not yet committed */
	bool truncates;
};

/* NULL and "-" are, and so is its name in /dev or /proc. */
bool path_is_stdout(const char *path);

/* @path may be NULL or "-" for standard output. Close it in either case. */
int outfile_open_rows(struct outfile *outfile, const char *path);
/* Private to its owner. An older file becomes PATH.old, and one of that name gets a number. */
int outfile_open_recording(struct outfile *outfile, const char *path);

/* Whether committing a recording would take the name of the file that is open as @fd. */
bool outfile_replaces(const struct outfile *outfile, int fd);

int outfile_commit(struct outfile *outfile);
/* Fails if any write to it has. */
int outfile_close(struct outfile *outfile);

#endif
