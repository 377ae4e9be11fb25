/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A file or folder that is made from a recording. It is written under another name and
 * moved into place once whole, so a failure or a signal leaves what was there. It is
 * private to its owner, unless everyone can read the recording.
 */
#ifndef OUTPUT_EXPORT_PRODUCT_H
#define OUTPUT_EXPORT_PRODUCT_H

#include <sys/types.h>

#include "recording/reading.h"
#include "sys/outfile.h"

/* How to know a folder that an earlier export made. */
struct folder_kind {
	const char *mark; /* a member that it always has */
	bool (*is_own)(const char *member);
};

/* Zeroed, it is closed. Only one may be open at a time. */
struct product {
	struct out *out; /* of the file, or of the folder's latest member */
	char *path;	 /* NULL if it is a pipe, say */

	struct outfile direct;
	char *temporary;
	const struct folder_kind *kind; /* NULL for a file */
	const struct options *options;	/* for a folder */
	mode_t mode;			/* of a folder; files get no x */
};

/* @path may be NULL or "-" for standard output. Close it in either case. */
int product_open_file(struct product *product, const char *path, const struct reading *source);
/* Replaces a folder only if it is empty, or of this @kind. */
int product_open_folder(struct product *product, const char *path, const struct reading *source,
			const struct folder_kind *kind);
/* Ends the folder's latest member, and points product->out at a new one. */
int product_add_member(struct product *product, const char *format, ...) __printf(2, 3);

/* Puts it in place unless @ret is a failure. Returns @ret, or its own failure. */
int product_close(struct product *product, int ret);

#endif
