/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a file or folder that is made from a recording may replace, and who may read it. It takes
 * its name only once it is whole. It is private to its owner, unless everyone can read the
 * recording. Only one may be open at a time.
 */
#ifndef OUTPUT_EXPORT_FILES_H
#define OUTPUT_EXPORT_FILES_H

#include "recording/reading.h"
#include "sys/outfile.h"

/* How to know a folder that an earlier export made. */
struct folder_kind {
	const char *mark; /* a member that it always has */
	bool (*is_own)(const char *member);
};

/* The most that anyone is allowed of what is made from @source. */
mode_t export_mode(const struct reading *source);

/* @path may be NULL or "-" for standard output. Call outfile_close() in either case. */
int export_file_open(struct outfile *outfile, const char *path, const struct reading *source);
int export_file_commit(struct outfile *outfile);

/* Likewise. It replaces a folder only if that is empty, or of this @kind. */
int export_folder_open(struct outfile *outfile, const char *path, const struct reading *source,
		       const struct folder_kind *kind);
int export_folder_commit(struct outfile *outfile, const struct reading *source,
			 const struct folder_kind *kind);

#endif
